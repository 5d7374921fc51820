"""The card at the foot of a chat: attachments, text, and Send or Stop."""

from collections.abc import Iterable

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QHideEvent, QMouseEvent, QResizeEvent, QTextCursor
from PySide6.QtWidgets import QFrame

from bonsai_desktop.chat.drafts.draft import ChatDraft
from bonsai_desktop.chat.records import Draft
from bonsai_desktop.documents.attachments import FILE_PATTERNS
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _, ngettext
from bonsai_desktop.system.units import pages
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.dialogs import choose_files
from bonsai_desktop.ui.common.mirroring import drop_menu
from bonsai_desktop.ui.common.notice import Notice, Offer
from bonsai_desktop.ui.common.widgets import (
    Button,
    ElidedLabel,
    Label,
    add_item,
    column,
    popup_menu,
    set_tip,
)
from bonsai_desktop.ui.composer.attachment_strip import AttachmentStrip
from bonsai_desktop.ui.composer.button_row import ButtonRow
from bonsai_desktop.ui.composer.dictation import Dictation
from bonsai_desktop.ui.composer.editor import Editor
from bonsai_desktop.ui.composer.incoming import Incoming
from bonsai_desktop.ui.composer.page_offer import PageOffer
from bonsai_desktop.ui.composer.spelling import Spelling

SHOWN_REFUSALS = 4
ROOM_FOR_WORDS = 380


class Composer(QFrame):
    submitted = Signal()
    changed = Signal()
    # By the person, unlike `changed`.
    typed = Signal()
    # With the paths of folders.
    project_wanted = Signal(object)

    def __init__(self, strip: AttachmentStrip) -> None:
        super().__init__()
        self.strip = strip
        self.editor = Editor()
        self.spelling = Spelling(self.editor, strip.context.tasks)
        # Why the message cannot go as it is.
        self.obstacle = Notice()
        self.refusals = Notice()
        # How documents will go that are too long to send.
        self.long_documents = Notice()
        self.page_offer = PageOffer(strip.context)
        self.dictation = Dictation(strip.context)
        # With any, Attach opens a menu that has them after "Files…".
        self.attach_offers: list[Offer] = []
        self._said_of_long: object = None
        self._subject, self._percent = "", 0
        self.send = Button(_("Send"), self._submit, "accent")
        self.stop = Button(_("Stop"))
        self._refused: list[BonsaiError] = []
        self._obstructed: object = None
        self._busy = self._drawing = False
        self._text = ""
        self.waiting = Label(kind="quiet", wrap=True)
        self.waiting.hide()
        self.fullness = ElidedLabel(kind="quiet")
        self._attach = attach = Button(_("Attach"), self._on_attach, icon_name="paperclip")
        self.think = Button("", kind="switch")
        self.think.setCheckable(True)
        self.think.hide()
        self.web = Button(_("Web: off"), kind="switch")
        self.web.setCheckable(True)
        self.web.hide()
        at_end = self.fullness, self.dictation.button, self.stop, self.send
        buttons = ButtonRow(attach, (self.think, self.web), at_end)
        parts = (
            self.refusals,
            self.obstacle,
            self.long_documents,
            self.page_offer,
            self.dictation.notice,
            strip,
            self.editor,
            self.waiting,
            self.dictation,
            buttons,
        )
        self.setLayout(column(*parts, spacing=10, margins=(16, 14, 16, 14)))
        self.setProperty("kind", "composer")
        self.editor.submitted.connect(self._submit)
        self.editor.attached.connect(self.attach)
        self.editor.textChanged.connect(self._on_typing)
        self.dictation.heard.connect(self._take_dictation)
        self.dictation.changed.connect(self._update_buttons)
        self.refusals.dismissed.connect(lambda: self.chat_draft.dismiss_refusals())
        strip.context.listen(strip.context.services.drafts.changed, self._on_change)
        self._update_buttons()

    @property
    def chat_draft(self) -> ChatDraft:
        """All that the composer shows is this draft's, and all that is entered goes to it."""
        return self.strip.draft

    @property
    def draft(self) -> Draft:
        return Draft(self.chat_draft.content.text, self.chat_draft.content.attachments)

    def show_draft(self, draft: ChatDraft) -> None:
        self.dictation.finish()
        self.dictation.notice.hide()
        # Also for the same text: Undo must not bring up what another chat had.
        self._show_text(draft.content.text)
        self._draw(draft)

    def set_busy(self, busy: bool) -> None:
        if busy != self._busy:
            self._busy = busy
            self._update_buttons()

    def attach(self, incoming: Iterable[Incoming]) -> None:
        self.chat_draft.attach(incoming)
        self.editor.setFocus()

    def choose_files(self) -> None:
        kinds = _("Pictures and documents") + f" ({' '.join(FILE_PATTERNS)})"
        choose_files(self, _("Attach"), kinds, self.attach)

    def show_fullness(self, used: int, context: int) -> None:
        """Both in tokens."""
        self._percent = max(1, min(100, round(100 * used / context))) if used and context else 0
        self._fit_words()
        tip = _(
            "The model holds about {pages} pages at once. "
            "Past that, the oldest messages are summarised for it."
        )
        set_tip(self.fullness, tip.format(pages=pages(context)))

    def set_subject(self, project: str) -> None:
        self._subject = project
        self._fit_words()

    def say_of_long_documents(self, text: str, offers: list[Offer]) -> None:
        said = text, [label for label, _action in offers], self.chat_draft, self.strip.attachments
        if not text:
            self.long_documents.hide()
        elif self.long_documents.isHidden() or said != self._said_of_long:
            self.long_documents.tell(text, offers, kind="plain", closable=False)
        self._said_of_long = said

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_words()

    def hideEvent(self, event: QHideEvent) -> None:
        # The microphone is never open out of sight.
        self.dictation.finish()

    def _on_attach(self) -> None:
        if not self.attach_offers:
            self.choose_files()
            return
        menu = popup_menu(self)
        for label, action in [(_("Files…"), self.choose_files), *self.attach_offers]:
            add_item(menu, label, action)
        drop_menu(menu, self._attach, above=True)

    def _take_dictation(self, draft: ChatDraft, text: str) -> None:
        if draft is not self.chat_draft:
            draft.set_text(draft.content.text + _gap(draft.content.text[-1:]) + text)
            return
        # Beside a selection, not over it, and in one step that Undo takes back.
        cursor = self.editor.textCursor()
        cursor.setPosition(at := cursor.selectionEnd())
        before, after = map(self.editor.document().characterAt, (at - 1, at))
        cursor.beginEditBlock()
        cursor.insertText(_gap(before) + text + _gap(after))
        cursor.endEditBlock()
        self.editor.setTextCursor(cursor)
        self.editor.setFocus()

    def _fit_words(self) -> None:
        roomy = self.width() >= theme.px(ROOM_FOR_WORDS)
        invitation = _("Ask anything, or drop a picture or document here")
        if self._subject:
            name = self.fontMetrics().elidedText(
                self._subject, Qt.TextElideMode.ElideRight, self.width() // 2
            )
            invitation = _("Ask about {project}").format(project=name)
        self.editor.setPlaceholderText(invitation if roomy else _("Ask anything"))
        self._attach.set_label(_("Attach") if roomy else "")
        self._attach.setAccessibleName(_("Attach"))
        fullness = _("Chat {percent}% full") if roomy else _("{percent}%")
        self.fullness.show_text(fullness.format(percent=self._percent) if self._percent else "")

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.editor.setFocus()

    def _on_typing(self) -> None:
        if not self._drawing:
            self._text = self.editor.toPlainText()
            self.chat_draft.set_text(self._text)
            self.spelling.on_typing()
            self.typed.emit()

    def _on_change(self, draft: ChatDraft) -> None:
        if draft is self.chat_draft:
            self._draw(draft)

    def _draw(self, draft: ChatDraft) -> None:
        if draft.content.text != self._text:
            self._show_text(draft.content.text)
        self.strip.draw(draft)
        self.page_offer.draw(draft)
        self.waiting.show_text(_("It will be sent once its files are read.") * draft.is_waiting)
        if draft.refusals != self._refused:
            self._show_refusals(draft.refusals)
        self._update_buttons()
        self.changed.emit()

    def _show_text(self, text: str) -> None:
        self._text, self._drawing = text, True
        self.editor.setPlainText(text)
        self.editor.moveCursor(QTextCursor.MoveOperation.End)
        self._drawing = False

    def _submit(self) -> None:
        if self.dictation.draft is self.chat_draft:
            self.dictation.finish()
        elif self.chat_draft.content:
            self.dictation.notice.hide()
            self.submitted.emit()

    def _update_buttons(self) -> None:
        content = bool(self.chat_draft.content)
        self.stop.setVisible(self._busy)
        self.send.setVisible(content or not self._busy)
        is_dictating = self.dictation.draft is self.chat_draft
        self.send.setEnabled(content and self.obstacle.isHidden() and not is_dictating)

    def set_obstacle(self, text: str, offers: list[Offer]) -> None:
        if not text:
            self.obstacle.hide()
        elif self.obstacle.isHidden() or (text, self.strip.attachments) != self._obstructed:
            self._obstructed = text, self.strip.attachments
            self.obstacle.tell(text, offers, kind="warning", closable=False)
        self._update_buttons()

    def _show_refusals(self, problems: list[BonsaiError]) -> None:
        self._refused = list(problems)
        if not problems:
            self.refusals.hide()
            return
        sentences = [refused.what for refused in self._refused[:SHOWN_REFUSALS]]
        if more := len(self._refused[SHOWN_REFUSALS:]):
            text = ngettext(
                "{count} more file was left out.", "{count} more files were left out.", more
            )
            sentences.append(text.format(count=more))
        advice = self._refused[0].advice if len(self._refused) == 1 else _("These were left out.")
        advice *= not more
        folders = [path for p in problems if (path := self.chat_draft.folders.get(p))]
        label = _("Add it to this project") if self._subject else _("Make a project of it")
        offers: list[Offer] = (
            [(label, lambda: self.project_wanted.emit(folders))] if folders else []
        )
        draft = self.chat_draft
        if recordings := [path for p in problems if (path := draft.recordings.get(p))]:
            download = self.dictation.download
            offers.append(download.offer(draft.dismiss_refusals, lambda: draft.attach(recordings)))
        if len(recordings) == len(problems):
            sentences, advice = sentences[:1], _("It runs on this computer.")
        kind = "info" if len(folders) + len(recordings) == len(problems) else "warning"
        self.refusals.tell(" ".join([*sentences, advice]).strip(), offers, kind=kind)


def _gap(neighbour: str) -> str:
    return " " * bool(neighbour.strip("\0").strip())
