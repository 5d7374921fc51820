"""The widgets of one message. They exist only while it is in view."""

from typing import Protocol

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QGridLayout, QLayout, QScrollBar, QWidget

from bonsai_desktop.chat.records import Attachment, Message, Role, State
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _, ngettext
from bonsai_desktop.ui.notice import Notice, Offer
from bonsai_desktop.ui.pictures import PictureLoader, Thumbnail
from bonsai_desktop.ui.transcript.body import Body
from bonsai_desktop.ui.transcript.document import MessageDocument
from bonsai_desktop.ui.widgets import (
    Button,
    ElidedLabel,
    Label,
    clear,
    column,
    copy_button,
    fill,
    frame,
    icon_button,
    row,
)

BUBBLE_SHARE = 0.85
BUBBLE_PADDING = 14
LONE_PICTURE = QSize(240, 160)
TILE = 96


class Desk(Protocol):
    """What a row asks of the page around it."""

    pictures: PictureLoader

    def waiting_text(self, reply: Message) -> str: ...
    def offers(self, reply: Message) -> list[Offer]: ...
    def versions(self, message: Message) -> list[Message]: ...
    def show_version(self, message: Message) -> None: ...
    def try_again(self, reply: Message) -> None: ...


class Row(QWidget):
    # It wants to be measured again.
    resized = Signal()

    def __init__(self, message: Message, text: MessageDocument, desk: Desk) -> None:
        super().__init__()
        self.message = message
        self.body = Body(text)
        self._desk = desk

    def fit(self, width: int) -> int:
        """Show the message as it is now, and return the height that takes."""
        self._update(width)
        # Inside out and at once: Qt would do it over several turns of the event loop.
        for inner in reversed(self.findChildren(QLayout)):
            inner.activate()
        layout = self.layout()
        assert layout
        wraps = layout.hasHeightForWidth()
        self.resize(
            width, layout.totalHeightForWidth(width) if wraps else layout.sizeHint().height()
        )
        return self.height()

    def _update(self, width: int) -> None:
        raise NotImplementedError


class UserRow(Row):
    def __init__(self, message: Message, text: MessageDocument, desk: Desk) -> None:
        super().__init__(message, text, desk)
        self._grid = QGridLayout()
        self._grid.setSpacing(6)
        self._tiles = [self._tile(attachment) for attachment in message.attachments]
        self._columns = 0
        inside = column(spacing=6, margins=(BUBBLE_PADDING, 10, BUBBLE_PADDING, 10))
        if self._tiles:
            inside.addLayout(row(self._grid, None, spacing=0))
        inside.addWidget(self.body)
        self.body.setVisible(bool(message.text))
        self._bubble = frame("bubble", inside)
        self.setLayout(row(None, self._bubble, spacing=0))

    def _tile(self, attachment: Attachment) -> Thumbnail:
        size = QSize(TILE, TILE)
        if len(self.message.attachments) == 1:
            size = QSize(attachment.width, attachment.height)
            size.scale(LONE_PICTURE.boundedTo(size), Qt.AspectRatioMode.KeepAspectRatio)
        tile = Thumbnail(attachment.name, size.expandedTo(QSize(48, 48)))
        self._desk.pictures.fill(tile, attachment)
        return tile

    def _update(self, width: int) -> None:
        room = int(width * BUBBLE_SHARE) - 2 * BUBBLE_PADDING
        self.body.fit(room, shrink=True)
        if (columns := max(1, room // (TILE + 6))) != self._columns:
            self._columns = columns
            for index, tile in enumerate(self._tiles):
                self._grid.removeWidget(tile)
                self._grid.addWidget(tile, *divmod(index, columns))
                tile.show()


class ReplyRow(Row):
    def __init__(self, message: Message, text: MessageDocument, desk: Desk) -> None:
        super().__init__(message, text, desk)
        self.status = Label(kind="lead", wrap=True)
        self.notice = Notice()
        self._footer = row(spacing=2)
        self._shown: object = None
        self._thought = Label(kind="quiet", wrap=True)
        self._thought.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._thought.hide()
        self._unfold = Button("", self._flip_thought, "quiet", "chevron-right")
        self._sideways = QScrollBar(Qt.Orientation.Horizontal)
        self._sideways.valueChanged.connect(self.body.shift_by)
        self.setLayout(
            column(
                row(self._unfold, None),
                self._thought,
                self.body,
                self._sideways,
                self.status,
                self.notice,
                self._footer,
                spacing=6,
            )
        )

    def _update(self, width: int) -> None:
        reply = self.message
        self.body.fit(width)
        self.body.setVisible(bool(reply.text))
        self._sideways.setRange(0, self.body.text.overflow)
        self._sideways.setPageStep(width)
        self._sideways.setVisible(bool(self.body.text.overflow))
        self._unfold.setVisible(bool(reply.thinking))
        seconds = max(1, round(reply.thinking_seconds))
        thought = ngettext("Thought for {count} second", "Thought for {count} seconds", seconds)
        thinking = reply.state is State.WRITING and not reply.text and bool(reply.thinking)
        self._unfold.set_label(_("Thinking…") if thinking else thought.format(count=seconds))
        self._thought.setText("" if self._thought.isHidden() else reply.thinking.strip())
        waiting = reply.state is State.WRITING and (
            not (reply.text or reply.thinking) or reply.reading
        )
        self.status.show_text(self._desk.waiting_text(reply) if waiting else "")
        offers, versions = self._desk.offers(reply), self._desk.versions(reply)
        now = (reply.state, reply.problem, [label for label, _action in offers], len(versions))
        if now != self._shown:
            self._shown = now
            self._show_ending(offers, versions)
        self.notice.arrange(width)

    def _flip_thought(self) -> None:
        self._thought.setVisible(self._thought.isHidden())
        self._unfold.set_icon_name("chevron-right" if self._thought.isHidden() else "chevron-down")
        self.resized.emit()

    def _show_ending(self, offers: list[Offer], versions: list[Message]) -> None:
        reply = self.message
        clear(self._footer)
        self.notice.hide()
        if reply.state is State.WRITING:
            return
        buttons: list[QWidget] = []
        if reply.text:
            buttons.append(copy_button(_("Copy"), lambda: reply.text))
        if problem := _problem(reply):
            self.notice.warn(problem, offers, closable=False)
        elif reply.state is State.STOPPED:
            buttons.insert(0, Label(_("Stopped"), "state"))
            buttons += [Button(label, action, "quiet") for label, action in offers]
        if reply.text or reply.thinking:
            buttons.append(Button(_("Try again"), lambda: self._desk.try_again(reply), "quiet"))
        fill(self._footer, *buttons, *self._stepper(versions), None)
        if reply.tokens_per_second:
            speed = _("{speed:.0f} tokens/s").format(speed=max(1, reply.tokens_per_second))
            fill(self._footer, ElidedLabel(speed, "quiet"))

    def _stepper(self, versions: list[Message]) -> list[QWidget]:
        if len(versions) < 2:
            return []
        at, show = versions.index(self.message), self._desk.show_version
        back = icon_button("chevron-left", _("Earlier version"), lambda: show(versions[at - 1]))
        ahead = icon_button("chevron-right", _("Later version"), lambda: show(versions[at + 1]))
        back.setEnabled(at > 0)
        ahead.setEnabled(at < len(versions) - 1)
        count = _("{number} / {count}").format(number=at + 1, count=len(versions))
        return [back, Label(count, "quiet"), ahead]


def make_row(message: Message, text: MessageDocument, desk: Desk) -> Row:
    return (UserRow if message.role is Role.USER else ReplyRow)(message, text, desk)


def _problem(reply: Message) -> BonsaiError | None:
    if reply.state is State.INTERRUPTED:
        return BonsaiError(_("Bonsai closed before this reply was finished."))
    if reply.state is State.HIT_LIMIT:
        return BonsaiError(_("The reply ends here: it reached the longest that is allowed."))
    if reply.state is State.DONE and not reply.text:
        return BonsaiError(_("The model wrote nothing."))
    return reply.problem
