"""Puts the chat page together, and keeps it in step with the services."""

import time
from dataclasses import replace
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QKeyEvent, QShortcut, QTextCursor
from PySide6.QtWidgets import (
    QApplication,
    QFrame,
    QScrollArea,
    QSizePolicy,
    QStackedWidget,
    QWidget,
)

from bonsai_desktop.chat.conversation import Conversation
from bonsai_desktop.chat.records import TEMPORARY, Chat, Message, Project, ReplyState, Role
from bonsai_desktop.chat.reply.read_ahead import Focus
from bonsai_desktop.chat.store.queries import NEW_CHAT
from bonsai_desktop.chat.store.search import Hit
from bonsai_desktop.chat.store.words import places
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.attachments.thumbnails import PictureLoader
from bonsai_desktop.ui.capture.offer import screen_offer
from bonsai_desktop.ui.chat.chat_settings import ChatSettings
from bonsai_desktop.ui.chat.draft_check import DraftCheck
from bonsai_desktop.ui.chat.engine_notices import EngineNotices
from bonsai_desktop.ui.chat.find_bar import FindBar
from bonsai_desktop.ui.chat.message_actions import MessageActions
from bonsai_desktop.ui.chat.problem_actions import ProblemActions
from bonsai_desktop.ui.chat.session import Session
from bonsai_desktop.ui.chat.top_bar import TopBar
from bonsai_desktop.ui.chat.web_switch import WebSwitch
from bonsai_desktop.ui.chat.welcome import Welcome
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.notice import Notice, Offer
from bonsai_desktop.ui.common.widgets import centred, column, frame
from bonsai_desktop.ui.composer.attachment_strip import AttachmentStrip
from bonsai_desktop.ui.composer.composer import Composer
from bonsai_desktop.ui.transcript.scroller import SIDE
from bonsai_desktop.ui.transcript.view import Transcript

if TYPE_CHECKING:
    from bonsai_desktop.ui.projects.page import ProjectPage


class _Middle(QStackedWidget):
    """Takes what the composer leaves, however little."""

    def __init__(self) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)

    def hasHeightForWidth(self) -> bool:
        return False


class ChatPage(QFrame):
    # With a project, and the paths of files and folders for it.
    adding = Signal(object, object)
    # Esc, with nothing on this page to end.
    escaped = Signal()

    def __init__(self, context: Context, own_draft: str = NEW_CHAT) -> None:
        super().__init__()
        self._context = context
        self._services = services = context.services
        self._model: Model | None = None
        self._activity: tuple[Message, ReplyState] | None = None
        pictures = PictureLoader(services.chats.attachments, context.tasks)
        self.top_bar = TopBar(context)
        self.composer = Composer(AttachmentStrip(context, pictures))
        self.composer.attach_offers.append(screen_offer(context, self.composer))
        self._check = DraftCheck(context, self.composer)
        self.caveat = self._check.caveat
        self.session = Session(context, self.composer, self._check.measure, own_draft)
        problem_actions = ProblemActions(context, self.top_bar.show_models)
        actions = MessageActions(context, self.session, problem_actions, pictures)
        context.listen(actions.quoted, self._quote)
        self.transcript = Transcript(actions)
        self.read_aloud = actions.read_aloud
        for changed in (self.read_aloud.changed, actions.changed):
            context.listen(changed, self.transcript.refresh)
        self.find_bar = FindBar(self.transcript, context.tasks, self._focus_editor)
        self.engine_notices = EngineNotices(context, problem_actions)
        self.notice = Notice()
        self.chat_settings = ChatSettings(context, self.session, self.composer.think)
        WebSwitch(context, self.composer.web)
        self._editing = Notice()
        self._welcome = Welcome(self._suggest, self.session.switch)
        self.project_page: ProjectPage | None = None
        self._middle = _Middle()
        self._middle.addWidget(self.transcript)
        self._middle.addWidget(self._welcome)
        foot = column(
            self.caveat,
            self.notice,
            self.engine_notices.layout,
            self._editing,
            self.composer,
        )
        layout = column(self.top_bar, self.find_bar, self._middle, spacing=0)
        layout.addLayout(centred(foot, theme.px(theme.COLUMN), (SIDE, 4, SIDE, 16)))
        layout.setStretch(2, 1)
        # With large text in a small window, notices and the composer may not fit at all.
        inside = frame("page", layout)
        inside.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        scrolling = QScrollArea(widgetResizable=True)
        scrolling.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        scrolling.setWidget(inside)
        self.setLayout(column(scrolling))
        self._connect()

    @property
    def project(self) -> Project | None:
        return self._services.chats.projects.find(self.session.draft.chat.project)

    def look_at_folders(self) -> None:
        """The person may have changed a file in another program."""
        if project := self.project:
            self._services.chats.projects.refresh([project])

    async def land_on(self, hit: Hit, typed: str) -> None:
        """The chat of a search's hit is open: go to its message, on whatever branch that is."""
        conversation = self.session.conversation
        if hit.source:
            self._context.show_source(hit.source)
        if not conversation or not (message := conversation.find(hit.message_id)):
            return
        if message not in self.transcript.messages:
            await self._services.chats.show(conversation, message)
        terms = (typed.strip(), *typed.replace('"', " ").split())
        self.transcript.mark(next((term for term in terms if places(message.text, term)), ""))
        self.transcript.go_to(self.transcript.messages.index(message), 0)

    def try_again(self) -> None:
        if (conversation := self.session.conversation) and (reply := self.last(Role.ASSISTANT)):
            again = self._services.chats.try_again(conversation, reply, self._context.model())
            self._context.start(again)

    def warm(self) -> None:
        """Has the model of the chat on show loaded."""
        self._note_model()
        if self._model:
            self._services.engine.warm(self._model)

    def drop_news(self) -> None:
        """A problem stays until it is dismissed."""
        if self.notice.property("kind") == "info":
            self.notice.hide()

    def last(self, role: Role) -> Message | None:
        return next((m for m in reversed(self.transcript.messages) if m.role is role), None)

    def _connect(self) -> None:
        services = self._services
        self.session.switched.connect(self._note_model)
        self.session.switched.connect(self._show_branch)
        self.session.switched.connect(self._show_editing)
        self.session.switched.connect(self.look_at_folders)
        self._context.listen(services.chats.projects.changed, self._show_project)
        self._context.listen(services.chats.listed, self._show_project)
        self.session.editing_changed.connect(self._show_editing)
        self.session.sent.connect(self.transcript.follow)
        self.composer.submitted.connect(self.notice.hide)
        self._context.listen(services.chats.about_you.remembered, self._on_remembered)
        self._context.listen(services.chats.about_you.refused, self._on_not_remembered)
        self.composer.stop.clicked.connect(self._stop)
        self.composer.typed.connect(self._keep_engine_awake)
        self.composer.typed.connect(self.notice.release_undo_key)
        self.composer.editor.undo_elsewhere = self.notice.undo
        self.composer.changed.connect(self._fit_suggestions)
        self.session.switched.connect(self._fit_suggestions)
        self.composer.changed.connect(self._read_ahead)
        self.session.answers_changed.connect(self._read_ahead)
        self.composer.editor.edit_wanted.connect(self._edit_last)
        self.top_bar.chat_settings.clicked.connect(self.chat_settings.edit)
        self.transcript.typed.connect(self._type)
        self.transcript.failed.connect(self.notice.warn)
        QShortcut(Qt.Key.Key_Escape, self).activated.connect(self._escape)
        self.session.sent.connect(self._show_editing)
        self._context.listen(services.chats.chat_list.purged, lambda gone: self.drop_news())
        self._context.listen(services.chats.reshaped, self._on_reshaped)
        self._context.listen(services.chats.reply_changed, self._on_reply_changed)
        self._context.listen(services.chats.reply_ended, self._on_reply_ended)
        self._context.listen(services.engine.changed, self._on_engine)
        self._context.listen(services.library.changed, self._on_models)

    def _show_branch(self) -> None:
        conversation = self.session.conversation
        self._welcome.set_temporary(self.session.temporary)
        self._show_project()
        self.transcript.mark("")
        self.transcript.show_messages(conversation.branch() if conversation else [])
        if self.read_aloud.reply and self.read_aloud.reply not in self.transcript.messages:
            self.read_aloud.stop()
        self._show_activity()
        self._check_draft()
        self.find_bar.look()

    def _show_project(self) -> None:
        project, is_new = self.project, self.session.draft.is_new
        self.top_bar.show_project(project.title if project and not is_new else "")
        self.composer.set_subject(project.title if project else "")
        if project and is_new and not self.project_page:
            from bonsai_desktop.ui.projects.page import ProjectPage

            self.project_page = ProjectPage(self._context, self.adding.emit)
            self._middle.addWidget(self.project_page)
        if self.project_page:
            self.project_page.show_project(project if is_new else None)
        empty = self.project_page if project and self.project_page else self._welcome
        self._middle.setCurrentWidget(empty if is_new else self.transcript)

    def _check_draft(self) -> None:
        draft = self.session.draft
        self._check.follow(draft.history(), temporary=draft.temporary and not draft.is_new)
        self._read_ahead()

    def _read_ahead(self) -> None:
        draft = self.session.draft
        if draft.editing or not (draft.is_new or draft.conversation):
            return
        chat = draft.chat
        if draft.is_new:
            chat = replace(chat, id=TEMPORARY, created=time.time())
        attached, content = draft.delivered().attachments, draft.content
        focus = Focus(chat, draft.history(), attached, bool(content), content.text)
        self._services.chats.read_ahead.follow(focus)

    def _show_editing(self) -> None:
        draft = self.session.draft
        reply, was_in_place = draft.edited_reply, self.composer.isHidden()
        self.composer.setEnabled(not reply)
        self.composer.setVisible(not reply)
        self._editing.hide()
        if draft.editing:
            offers: list[Offer] = [(_("Save"), draft.submit)] if reply else []
            offers.append((_("Cancel"), draft.cancel_edit))
            self._editing.tell(_("Editing. The earlier version is kept."), offers, closable=False)
        elif draft.can_undo_cancel:
            self._editing.tell(_("Edit cancelled."), [(_("Undo"), draft.undo_cancel)])
        if draft.editing or was_in_place:
            self.transcript.refresh()
            self._focus_editor()
        self._check_draft()

    def _focus_editor(self) -> QWidget | None:
        if reply := self.session.draft.edited_reply:
            return self.transcript.focus_editor(reply)
        self.composer.editor.setFocus()
        return self.composer.editor

    def _edit_last(self) -> None:
        if asked := self.last(Role.USER):
            self.session.draft.edit(asked)

    def _suggest(self, text: str) -> None:
        self.composer.editor.insertPlainText(text)
        self.composer.editor.setFocus()

    def _quote(self, text: str) -> None:
        if self.session.draft.edited_reply:
            self.session.draft.cancel_edit()
        editor = self.composer.editor
        editor.moveCursor(QTextCursor.MoveOperation.End)
        self._suggest("\n\n" * bool(editor.toPlainText().strip()) + text)

    def _fit_suggestions(self) -> None:
        if self.session.draft.is_new:
            self._welcome.fit_to(self.composer.draft)

    def _show_activity(self) -> None:
        conversation, messages = self.session.conversation, self.transcript.messages
        self.composer.set_busy(bool(conversation and self._services.chats.is_busy(conversation)))
        self.engine_notices.set_last_message(messages[-1] if messages else None)

    def _on_remembered(self, chat: Chat, line: str) -> None:
        def undo() -> None:
            self.notice.hide()
            self._context.start(self._services.chats.about_you.forget(line))

        if self._is_for_this_window(chat):
            show = (_("Show all"), lambda: self._context.show_settings("about-you"))
            self.notice.tell(_("Remembered: {line}").format(line=line), [show, (_("Undo"), undo)])

    def _on_not_remembered(self, chat: Chat, problem: BonsaiError) -> None:
        if self._is_for_this_window(chat):
            self.notice.tell(str(problem))

    def _is_for_this_window(self, chat: Chat) -> bool:
        """The person may have gone to another chat meanwhile."""
        return chat is self.session.draft.chat or self.isActiveWindow()

    def _on_reshaped(self, conversation: Conversation) -> None:
        if conversation is self.session.conversation:
            self._show_branch()

    def _on_reply_changed(self, conversation: Conversation, reply: Message) -> None:
        if conversation is self.session.conversation:
            self.transcript.refresh(reply)
            if (activity := (reply, reply.state)) != self._activity:
                self._activity = activity
                self._show_activity()

    def _on_engine(self) -> None:
        running = self._services.engine.running
        self.transcript.sparing = bool(running and not running.attempt.plan.gpu_layers)
        self.transcript.refresh()

    def _on_reply_ended(self, conversation: Conversation, reply: Message) -> None:
        if conversation is self.session.conversation:
            self._check_draft()
            self.find_bar.look()
            self.transcript.announce(reply)

    def _note_model(self) -> None:
        """Looking at a chat does not load its model. Typing there does."""
        self._model = self._context.model()

    def _on_models(self) -> None:
        if self._context.model() != self._model:
            self.warm()

    def _keep_engine_awake(self) -> None:
        if (model := self._context.model()) and self.session.draft.content:
            self._services.engine.keep_awake(model)

    def _escape(self) -> None:
        if not self.find_bar.isHidden():
            self.find_bar.dismiss()
        elif self.read_aloud.reply:
            self.read_aloud.stop()
        elif self.session.editing and self.composer.stop.isHidden():
            self.session.draft.cancel_edit()
        else:
            if self.composer.stop.isHidden():
                self.escaped.emit()
            self._stop()
            self.composer.editor.setFocus()

    def _stop(self) -> None:
        if conversation := self.session.conversation:
            self._services.chats.stop(conversation)

    def _type(self, event: QKeyEvent) -> None:
        if editor := self._focus_editor():
            key = QKeyEvent(QEvent.Type.KeyPress, event.key(), event.modifiers(), event.text())
            QApplication.sendEvent(editor, key)
