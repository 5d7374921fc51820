"""The transcript for the keyboard and for screen readers: step through messages, and find."""

from PySide6.QtCore import QPoint, QRectF, Qt
from PySide6.QtGui import (
    QAccessible,
    QColor,
    QFocusEvent,
    QPainter,
    QPaintEvent,
    QPen,
)
from PySide6.QtWidgets import QAbstractButton, QApplication, QWidget

from bonsai_desktop.chat.records import Message, ReplyState
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.accessibility import announce
from bonsai_desktop.ui.transcript.clipboard import shown_text
from bonsai_desktop.ui.transcript.footer import VERSION_ARROW
from bonsai_desktop.ui.transcript.row_actions import RowActions
from bonsai_desktop.ui.transcript.rows import Row, problem_of
from bonsai_desktop.ui.transcript.scroller import Scroller


class Readable(Scroller):
    """The transcript's support for Find, the keyboard and screen readers."""

    def __init__(self, actions: RowActions) -> None:
        super().__init__(actions)
        self._marked = ""
        self._by_key = False
        self.setAccessibleName(_("Messages"))
        self.setAccessibleDescription(
            _(
                "The up and down keys go from message to message. "
                "Enter opens a message's menu, with its links."
            )
        )
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        app = QApplication.instance()
        assert isinstance(app, QApplication)
        app.focusChanged.connect(self._on_focus)

    def show_messages(self, messages: list[Message]) -> int:
        """The focus on a version's arrow passes to that of the version which takes its place."""
        index, focus = self.focused_row(), self.window().focusWidget() or self
        same, is_arrow = super().show_messages(messages), focus.objectName() == VERSION_ARROW
        if is_arrow and index is not None and same <= index < len(messages):
            self._focus_arrow(index, focus.accessibleName())
        return same

    def _focus_arrow(self, index: int, name: str) -> None:
        row = self.rows.get(index) or self.reveal(index)
        arrows = [a for a in row.findChildren(QAbstractButton, VERSION_ARROW) if a.isEnabled()]
        if arrow := max(arrows, key=lambda it: it.accessibleName() == name, default=None):
            arrow.setFocus(Qt.FocusReason.TabFocusReason)

    def mark(self, wanted: str) -> None:
        """Highlights these words wherever they are in view."""
        if wanted != self._marked:
            self._marked = wanted
            for row in self.rows.values():
                row.body.mark(row.body.text.find(wanted))

    def match(self, index: int, nth: int) -> tuple[int, int] | None:
        """Brings that match of the marked words into view, or the message if it has none."""
        row = self.reveal(index)
        if not (spans := row.body.text.find(self._marked)):
            return None
        span = spans[min(nth, len(spans) - 1)]
        y = row.body.mapTo(row, QPoint(0, round(row.body.text.rect_at(span[0]).top()))).y()
        self.reveal(index, y - self.viewport().height() // 3)
        return span

    def step(self, by: int) -> None:
        """Gives the focus to the next or the previous message."""
        if self.messages:
            focused = self.focused_row()
            index = max(self.rows, default=0) if focused is None else focused + by
            index = max(0, min(len(self.messages) - 1, index))
            row = self.rows.get(index)
            if not row or not self.viewport().rect().contains(row.geometry()):
                row = self.reveal(index)
            row.setFocus(Qt.FocusReason.TabFocusReason)

    def is_stepping(self) -> bool:
        """Whether the focus came here by keyboard. After a click, the arrow keys scroll."""
        return self.focused_row() is not None or self._by_key

    def focusInEvent(self, event: QFocusEvent) -> None:
        self._by_key = event.reason() in (
            Qt.FocusReason.TabFocusReason,
            Qt.FocusReason.BacktabFocusReason,
        )
        super().focusInEvent(event)

    def announce(self, reply: Message) -> None:
        if QAccessible.isActive() and reply.state is not ReplyState.STOPPED:
            announce(self, " ".join([shown_text(reply), str(problem_of(reply) or "")]).strip())

    def arranged(self) -> None:
        if self._marked:
            for row in self.rows.values():
                row.body.mark(row.body.text.find(self._marked))
        if self._ringed():
            self.viewport().update()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if ringed := self._ringed():
            area = QRectF(self.viewport().rect()).adjusted(2, 2, -2, -2)
            if ringed is not self:
                area = QRectF(ringed.geometry()).adjusted(-8, -5, 8, 5)
            with QPainter(self.viewport()) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(QPen(QColor(theme.colours().accent), 1.5))
                painter.drawRoundedRect(area, 10, 10)

    def _ringed(self) -> QWidget | None:
        focus = QApplication.focusWidget()
        if isinstance(focus, Row) and self.isAncestorOf(focus):
            return focus
        return self if focus is self and self._by_key else None

    def focused_row(self) -> int | None:
        focus = self.window().focusWidget() or self
        return next((index for index, row in self.rows.items() if row.isAncestorOf(focus)), None)

    def _on_focus(self, old: QWidget | None, new: QWidget | None) -> None:
        if any(widget and self.isAncestorOf(widget) for widget in (old, new)):
            self.viewport().update()
        if isinstance(new, QAbstractButton) and self.viewport().isAncestorOf(new):
            self.bring_into_view(new, new.rect())
