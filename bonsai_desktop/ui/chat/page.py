"""Puts the chat page together, and keeps it in step with the services."""

import time

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent, QShortcut
from PySide6.QtWidgets import QApplication, QFrame, QScrollArea, QSizePolicy, QStackedWidget

from bonsai_desktop.chat.conversation import Conversation
from bonsai_desktop.chat.records import TEMPORARY, Chat, Message, ReplyState, Role
from bonsai_desktop.chat.reply.read_ahead import Focus
from bonsai_desktop.chat.store.queries import NEW_CHAT
from bonsai_desktop.chat.store.search import Hit
from bonsai_desktop.chat.store.words import places
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.attachments.thumbnails import PictureLoader
from bonsai_desktop.ui.chat.chat_settings import ChatSettings
from bonsai_desktop.ui.chat.draft_check import DraftCheck
from bonsai_desktop.ui.chat.engine_notices import EngineNotices
from bonsai_desktop.ui.chat.find_bar import FindBar
from bonsai_desktop.ui.chat.message_actions import MessageActions
from bonsai_desktop.ui.chat.problem_actions import ProblemActions
from bonsai_desktop.ui.chat.session import Session
from bonsai_desktop.ui.chat.top_bar import TopBar
from bonsai_desktop.ui.chat.welcome import Welcome
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.notice import Notice
from bonsai_desktop.ui.common.widgets import centred, column, frame, row
from bonsai_desktop.ui.composer.attachment_strip import AttachmentStrip
from bonsai_desktop.ui.composer.composer import Composer
from bonsai_desktop.ui.transcript.scroller import SIDE
from bonsai_desktop.ui.transcript.view import Transcript


class _Middle(QStackedWidget):
    """Takes what the composer leaves, however little."""

    def __init__(self) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)

    def hasHeightForWidth(self) -> bool:
        return False


class ChatPage(QFrame):
    def __init__(self, context: Context, own_draft: str = NEW_CHAT) -> None:
        super().__init__()
        self._context = context
        self._services = services = context.services
        self._warmed: Model | None = None
        self._activity: tuple[Message, ReplyState] | None = None
        pictures = PictureLoader(services.chats.attachments, context.tasks)
        self.top_bar = TopBar(context)
        self.composer = Composer(AttachmentStrip(context, pictures))
        self._check = DraftCheck(context, self.composer)
        self.caveat = self._check.caveat
        self.session = Session(context, self.composer, self._check.measure, own_draft)
        problem_actions = ProblemActions(context, self.top_bar.show_models)
        self.transcript = Transcript(
            MessageActions(context, self.session, problem_actions, pictures)
        )
        self.find_bar = FindBar(self.transcript, context.tasks, self.composer.editor.setFocus)
        self.engine_notices = EngineNotices(context, problem_actions)
        self.notice = Notice()
        self.chat_settings = ChatSettings(context, self.session, self.composer.think)
        self._editing = Notice()
        self._welcome = Welcome(
            self._suggest, lambda chat_id: context.start(self.session.open(chat_id))
        )
        self._middle = _Middle()
        self._middle.addWidget(self.transcript)
        self._middle.addWidget(self._welcome)
        foot = column(
            self.caveat,
            row(self._check.way_back, None),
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

    async def land_on(self, hit: Hit, typed: str) -> None:
        """The chat of a search's hit is open: go to its message, on whatever branch that is."""
        conversation = self.session.conversation
        if not conversation or not (message := conversation.find(hit.message_id)):
            return
        if message not in self.transcript.messages:
            await self._services.chats.show(conversation, message)
        terms = (typed.strip(), *typed.replace('"', " ").split())
        self.transcript.mark(next((term for term in terms if places(message.text, term)), ""))
        self.transcript.go_to(self.transcript.messages.index(message), 0)

    def try_again(self) -> None:
        if (conversation := self.session.conversation) and (reply := self.last(Role.ASSISTANT)):
            self._context.start(self._services.chats.try_again(conversation, reply))

    def drop_news(self) -> None:
        """A problem stays until it is dismissed."""
        if self.notice.property("kind") == "info":
            self.notice.hide()

    def last(self, role: Role) -> Message | None:
        return next((m for m in reversed(self.transcript.messages) if m.role is role), None)

    def _connect(self) -> None:
        services = self._services
        self.session.switched.connect(self._show_branch)
        self.session.switched.connect(self._show_editing)
        self.session.editing_changed.connect(self._show_editing)
        self.session.sent.connect(self.transcript.follow)
        self.session.sent.connect(self.notice.hide)
        self.composer.stop.clicked.connect(self._stop)
        self.composer.editor.textChanged.connect(self._keep_engine_awake)
        self.composer.changed.connect(self._read_ahead)
        self.session.answers_changed.connect(self._read_ahead)
        self.composer.editor.edit_wanted.connect(self._edit_last)
        self.top_bar.chat_settings.clicked.connect(self.chat_settings.edit)
        self.transcript.typed.connect(self._type)
        self.transcript.failed.connect(self.notice.warn)
        QShortcut(Qt.Key.Key_Escape, self).activated.connect(self._escape)
        self.session.sent.connect(self._show_editing)
        services.chats.chat_list.purged.listen(lambda gone: self.drop_news())
        services.chats.reshaped.listen(self._on_reshaped)
        services.chats.reply_changed.listen(self._on_reply_changed)
        services.chats.reply_ended.listen(self._on_reply_ended)
        services.engine.changed.listen(self._on_engine)
        services.library.changed.listen(self._on_models)

    def _show_branch(self) -> None:
        conversation = self.session.conversation
        self._welcome.set_temporary(self.session.temporary)
        self._middle.setCurrentWidget(self.transcript if conversation else self._welcome)
        self.transcript.mark("")
        self.transcript.show_messages(conversation.branch() if conversation else [])
        self._show_activity()
        self._check_draft()
        self.find_bar.look()

    def _check_draft(self) -> None:
        conversation, editing = self.session.conversation, self.session.editing
        history = (
            conversation.path_to(editing.parent_id)
            if conversation and editing
            else self.transcript.messages
        )
        self._check.follow(history, temporary=self.session.temporary and bool(conversation))
        self._read_ahead()

    def _read_ahead(self) -> None:
        session, draft = self.session, self.composer.draft
        if session.editing:
            return
        now = time.time()
        chat = (
            session.conversation.chat
            if session.conversation
            else Chat(TEMPORARY, "", now, now, session.answers)
        )
        self._services.chats.read_ahead.follow(
            Focus(chat, self.transcript.messages, draft.attachments, bool(draft))
        )

    def _show_editing(self) -> None:
        editing = self.session.editing
        self.composer.send.set_label(
            _("Save") if editing and editing.role is Role.ASSISTANT else _("Send")
        )
        self._editing.hide()
        if editing:
            cancel = (_("Cancel"), self._cancel_editing)
            self._editing.tell(
                _("Editing. The earlier version is kept."),
                [cancel],
                closable=False,
            )
            self.composer.editor.setFocus()
        self._check_draft()

    def _edit_last(self) -> None:
        if asked := self.last(Role.USER):
            self._context.start(self.session.edit(asked))

    def _suggest(self, text: str) -> None:
        self.composer.editor.insertPlainText(text)
        self.composer.editor.setFocus()

    def _show_activity(self) -> None:
        conversation, messages = self.session.conversation, self.transcript.messages
        self.composer.set_busy(bool(conversation and self._services.chats.is_busy(conversation)))
        self.engine_notices.set_last_message(messages[-1] if messages else None)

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

    def _on_models(self) -> None:
        model, before = self._context.model(), self._warmed
        self._warmed = model
        if model and model != before:
            self._services.engine.warm(model)

    def _keep_engine_awake(self) -> None:
        if self._warmed and not self.composer.editor.document().isEmpty():
            self._services.engine.keep_awake(self._warmed)

    def _escape(self) -> None:
        if not self.find_bar.isHidden():
            self.find_bar.dismiss()
        elif self.session.editing and self.composer.stop.isHidden():
            self._cancel_editing()
        else:
            self._stop()
            self.composer.editor.setFocus()

    def _cancel_editing(self) -> None:
        message, begun = self.session.editing, self.composer.draft
        self.session.stop_editing()
        if message and begun.text != message.text:
            undo = (_("Undo"), lambda: self._context.start(self.session.edit(message, begun)))
            self._editing.tell(_("Your changes were left out."), [undo])

    def _stop(self) -> None:
        if conversation := self.session.conversation:
            self._services.chats.stop(conversation)

    def _type(self, event: QKeyEvent) -> None:
        self.composer.editor.setFocus()
        key = QKeyEvent(QEvent.Type.KeyPress, event.key(), event.modifiers(), event.text())
        QApplication.sendEvent(self.composer.editor, key)
