"""The widgets of one message. They exist only while it is in view."""

import functools
from pathlib import Path

from PySide6.QtCore import QEvent, QSize, Qt, Signal
from PySide6.QtWidgets import QFrame, QGridLayout, QLayout, QSizePolicy
from shiboken6 import isValid

from bonsai_desktop.chat.records import Message, ReplyState, Role
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.markdown.as_text import as_text
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _, ngettext
from bonsai_desktop.ui.attachments.document_chip import FOLDED_FROM, DocumentChip, files_text
from bonsai_desktop.ui.attachments.thumbnails import Thumbnail
from bonsai_desktop.ui.common.notice import Notice, Offer
from bonsai_desktop.ui.common.widgets import (
    Button,
    ElidedLabel,
    Label,
    column,
    fill,
    frame,
    plain_tip,
    row,
)
from bonsai_desktop.ui.transcript.asides import Aside
from bonsai_desktop.ui.transcript.body import Body
from bonsai_desktop.ui.transcript.document import MessageDocument
from bonsai_desktop.ui.transcript.footer import ReplyFooter, copy_and_edit, version_stepper
from bonsai_desktop.ui.transcript.reply_editor import ReplyEditor
from bonsai_desktop.ui.transcript.row_actions import RowActions
from bonsai_desktop.ui.transcript.stamp import stamp_of
from bonsai_desktop.ui.transcript.steps import StepViews

BUBBLE_SHARE = 0.85
BUBBLE_PADDING = 14
LONE_PICTURE = QSize(240, 160)
TILE = 96
# While it grows, a thought shows only its end: a label lays all its text out again each time.
SHOWN_OF_THOUGHT = 1_500


class Row(QFrame):
    """One message on screen."""

    # It wants to be measured again.
    resized = Signal()
    caret_moved = Signal()

    def __init__(self, message: Message, text: MessageDocument, actions: RowActions) -> None:
        super().__init__()
        self.message = message
        self.body = Body(text)
        self._actions = actions
        self._column = column(spacing=6)
        self._summary: Aside | None = None
        self._spoken: tuple[str, int] | None = None
        # It takes what room the buttons leave, so that nothing moves when the time appears.
        self._facts, self._model_name = ElidedLabel(kind="quiet"), ""
        self._facts.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._facts.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.setLayout(self._column)
        self.setAttribute(Qt.WidgetAttribute.WA_StaticContents)
        self.body.resized.connect(self.resized)

    def fit(self, width: int) -> int:
        """Show the message as it is now, and return the height that takes."""
        self._update(width)
        self._show_summary()
        self._name_for_screen_readers()
        # Inside out and at once: Qt would do it over several turns of the event loop.
        for inner in reversed(self.findChildren(QLayout)):
            inner.activate()
        layout = self._column
        wraps = layout.hasHeightForWidth()
        self.resize(
            width, layout.totalHeightForWidth(width) if wraps else layout.sizeHint().height()
        )
        return self.height()

    def spoken(self) -> str:
        names = [attachment.name for attachment in self.message.attachments]
        who = _("You said:") if self.message.role is Role.USER else _("Bonsai said:")
        return " ".join([who, *names, self._words()])

    def enterEvent(self, event: QEvent) -> None:
        self._show_facts()

    def leaveEvent(self, event: QEvent) -> None:
        self._show_facts()

    def focusInEvent(self, event: QEvent) -> None:
        self._show_facts()

    def focusOutEvent(self, event: QEvent) -> None:
        self._show_facts()

    def _show_facts(self) -> None:
        stamp = stamp_of(self.message) if self.underMouse() or self.hasFocus() else ""
        self._facts.setText(facts := " · ".join(filter(None, (stamp, self._model_name))))
        # In a narrow window there may be no room for them.
        self._facts.setToolTip(facts and plain_tip(facts))

    def _words(self) -> str:
        return self.message.text

    def _update(self, width: int) -> None:
        raise NotImplementedError

    def _name_for_screen_readers(self) -> None:
        # Not while it grows: each change would be read out from the start.
        if self.message.state is ReplyState.WRITING:
            self.setAccessibleName(_("Bonsai is answering"))
            self._spoken = None
        elif self._spoken != (now := (self.message.text, self.body.text.end())):
            self._spoken = now
            self.setAccessibleName(self.spoken())
            self.setAccessibleDescription(stamp_of(self.message))

    def _show_summary(self) -> None:
        message = self.message
        summary = (
            message.summary if message.summary and self._actions.is_summary_in_use(message) else ""
        )
        if summary and not self._summary:
            self._summary = Aside()
            self._summary.setProperty("kind", "marker")
            self._summary.flipped.connect(self.resized)
            fill(self._column, self._summary)
        if self._summary:
            self._summary.say(_("Summarised up to here, to make room"), summary)


class UserRow(Row):
    def __init__(self, message: Message, text: MessageDocument, actions: RowActions) -> None:
        super().__init__(message, text, actions)
        self._grid = QGridLayout()
        self._grid.setSpacing(6)
        pictures = [a for a in message.attachments if not a.is_document]
        self._tiles = [self._tile(picture, alone=len(pictures) == 1) for picture in pictures]
        self._chips = [self._chip(a) for a in message.attachments if a.is_document]
        self._columns = 0
        inside = column(spacing=6, margins=(BUBBLE_PADDING, 10, BUBBLE_PADDING, 10))
        if self._tiles:
            inside.addLayout(row(self._grid, None, spacing=0))
        if len(self._chips) >= FOLDED_FROM:
            fold = Button(files_text(len(self._chips)), self._flip_chips, "chip", "file-text")
            inside.addLayout(row(fold, None, spacing=0))
            for chip in self._chips:
                chip.hide()
        fill(inside, *(row(chip, None, spacing=0) for chip in self._chips), self.body)
        self.body.setVisible(bool(message.text))
        tools = (*version_stepper(message, actions), *copy_and_edit(message, actions))
        self._column.setSpacing(2)
        self._facts.setContentsMargins(0, 0, 6, 0)
        footer = row(self._facts, *tools, spacing=2)
        footer.setStretch(0, 1)
        fill(self._column, row(None, frame("bubble", inside), spacing=0), footer)

    def _flip_chips(self) -> None:
        for chip in self._chips:
            chip.setVisible(chip.isHidden())
        self.resized.emit()

    def _tile(self, picture: Attachment, *, alone: bool) -> Thumbnail:
        size = QSize(TILE, TILE)
        if alone:
            size = QSize(picture.width, picture.height)
            size.scale(LONE_PICTURE.boundedTo(size), Qt.AspectRatioMode.KeepAspectRatio)
        tile = Thumbnail(picture.name, size.expandedTo(QSize(48, 48)))
        tile.clicked.connect(lambda: self._actions.show_attachment(picture, self))
        self._actions.pictures.fill(tile, picture)
        return tile

    def _chip(self, document: Attachment) -> DocumentChip:
        chip = DocumentChip(document.name)
        chip.describe(document)
        chip.clicked.connect(lambda: self._actions.show_attachment(document, self))
        return chip

    def _update(self, width: int) -> None:
        room = int(width * BUBBLE_SHARE) - 2 * BUBBLE_PADDING
        self.body.fit(room, shrink=True)
        for chip in self._chips:
            chip.setMaximumWidth(room)
        if (columns := max(1, room // (TILE + 6))) != self._columns:
            self._columns = columns
            for index, tile in enumerate(self._tiles):
                self._grid.removeWidget(tile)
                self._grid.addWidget(tile, *divmod(index, columns))
                tile.show()


class ReplyRow(Row):
    def __init__(self, message: Message, text: MessageDocument, actions: RowActions) -> None:
        super().__init__(message, text, actions)
        self.status = Label(kind="lead", wrap=True)
        self.notice = Notice()
        self._answer_now = Button(_("Answer now"), lambda: actions.answer_now(message), "link")
        self._answer_now.setToolTip(_("Stop thinking, and answer with what it has so far"))
        self.thought = Aside(self._answer_now)
        self.thought.flipped.connect(self.resized)
        # Made with its first step: most replies have none, and Send would wait for them.
        self._steps: StepViews | None = None
        self._footer = ReplyFooter(message, actions, self._facts, self._say_saved)
        self._saved: Notice | None = None
        self.body.saved.connect(self._say_saved)
        self.editor: ReplyEditor | None = None
        self._shown: object = None
        # While only the text grows: what the rest was laid out for, and the height that it takes.
        self._rest: tuple[object, int] = (None, 0)
        fill(self._column, self.thought, self.body, self.status, self.notice, self._footer.layout)

    def fit(self, width: int) -> int:
        """While only its text grows, resizing it is left to the caller."""
        reply = self.message
        growing = reply.state is ReplyState.WRITING and reply.text and not reply.reading
        rest = (
            (width, reply.thinking, len(reply.steps), self.thought.text.isHidden())
            if growing
            else None
        )
        if rest and rest == self._rest[0] and not (reply.summary or self.editor):
            self.body.fit(width)
        else:
            self._rest = (rest, super().fit(width) - self.body.height())
        return self._rest[1] + self.body.height()

    def spoken(self) -> str:
        return f"{super().spoken()} {problem_of(self.message) or ''}".strip()

    def _lay_out_again(self) -> None:
        self._rest = (None, 0)
        self.resized.emit()

    def _words(self) -> str:
        return as_text([placed.piece for placed in self.body.text.placed])

    def _update(self, width: int) -> None:
        reply = self.message
        self.body.fit(width)
        self._show_editor(width)
        self.body.setVisible(bool(reply.text) and not self.editor)
        self._show_thought()
        self._show_steps(width)
        waiting = reply.state is ReplyState.WRITING and (
            not (reply.text or reply.thinking)
            or reply.reading
            or (reply.revision and reply.revision.passage)
        )
        self.status.show_text(
            self._actions.waiting_text(reply) if waiting and not reply.approval else ""
        )
        offers, versions = self._actions.offers(reply), self._actions.versions(reply)
        labels = [label for label, _action in offers]
        now = (reply.state, reply.problem, labels, len(versions), self.editor)
        if now != self._shown:
            self._shown = now
            self._show_ending(offers, versions)
        self.notice.arrange(width)
        if self._saved:
            self._saved.arrange(width)
        self._footer.fit(width)

    def _show_editor(self, width: int) -> None:
        draft = self._actions.draft_editing(self.message)
        if draft and not self.editor:
            self.editor = editor = ReplyEditor(draft.content.text)
            editor.textChanged.connect(lambda: draft.set_text(editor.toPlainText()))
            editor.textChanged.connect(self.resized)
            editor.cursorPositionChanged.connect(self.caret_moved)
            editor.submitted.connect(draft.submit)
            self._column.insertWidget(self._column.indexOf(self.body), editor)
            editor.show()
        if draft and self.editor:
            self.editor.fit(width)
        elif self.editor:
            self.editor.hide()
            self.editor.deleteLater()
            self.editor = None

    def _show_steps(self, width: int) -> None:
        reply, place = self.message, self._column.indexOf
        if not self._steps and (reply.steps or reply.approval):
            self._steps = steps = StepViews(reply, self._actions, self._lay_out_again)
            self._column.insertLayout(place(self.body) + 1, steps.below_text)
            self._column.insertLayout(place(self.thought) + 1, steps.above_text)
            self._column.insertWidget(0, steps.searched)
        if self._steps:
            self._steps.update(width)

    def _show_thought(self) -> None:
        reply, seconds = self.message, max(1, round(self.message.thinking_seconds))
        thinking = reply.state is ReplyState.WRITING and not reply.text
        self._answer_now.setVisible(thinking and self._actions.can_answer_now(reply))
        if thinking:
            cut = len(reply.thinking) > SHOWN_OF_THOUGHT
            self.thought.say(_("Thinking…"), "…" * cut + reply.thinking[-SHOWN_OF_THOUGHT:])
        elif reply.thinking and not reply.thinking_seconds:
            self.thought.say(_("Thoughts"), reply.thinking)
        else:
            title = ngettext("Thought for {count} second", "Thought for {count} seconds", seconds)
            self.thought.say(title.format(count=seconds), reply.thinking)

    def _show_ending(self, offers: list[Offer], versions: list[Message]) -> None:
        reply = self.message
        self._footer.clear()
        self.notice.hide()
        self._facts.setVisible(reply.state is not ReplyState.WRITING and not self.editor)
        if self._facts.isHidden():
            return
        if problem := problem_of(reply):
            self.notice.warn(problem, offers, closable=False)
        self._footer.fill(offers, is_stopped=reply.state is ReplyState.STOPPED and not problem)
        self._model_name = reply.model if len({each.model for each in versions}) > 1 else ""
        self._show_facts()

    def _say_saved(self, path: Path) -> None:
        # The row is gone if it has left the view since.
        if not isValid(self):
            return
        if not self._saved:
            self._saved = Notice()
            self._saved.dismissed.connect(self._lay_out_again)
            # Where the buttons were, which is in view for sure.
            self._column.insertWidget(self._column.indexOf(self.notice) + 1, self._saved)
        show = (_("Show folder"), functools.partial(self._actions.show_folder, path.parent))
        self._saved.tell(_("Saved as {name}.").format(name=path.name), [show])
        self._lay_out_again()


def make_row(message: Message, text: MessageDocument, actions: RowActions) -> Row:
    return (UserRow if message.role is Role.USER else ReplyRow)(message, text, actions)


def problem_of(reply: Message) -> BonsaiError | None:
    if reply.state is ReplyState.INTERRUPTED:
        return BonsaiError(_("Bonsai closed before this reply was finished."))
    if reply.state in (ReplyState.DONE, ReplyState.HIT_LIMIT) and reply.thinking and not reply.text:
        return BonsaiError(_("The model was still thinking when the reply ended."))
    if reply.state is ReplyState.HIT_LIMIT:
        return BonsaiError(_("The reply ends here: it reached the longest that is allowed."))
    if reply.state is ReplyState.DONE and not reply.text:
        return BonsaiError(_("The model wrote nothing."))
    return reply.problem
