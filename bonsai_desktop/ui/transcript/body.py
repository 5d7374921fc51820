"""A message's document as a widget, with the buttons of its code and tables, and their bars."""

import asyncio
import math
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QEvent, QLocale, QPoint, QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QGuiApplication,
    QHelpEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QLayout, QScrollBar, QToolTip, QWidget
from shiboken6 import isValid

from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.files import write_atomically
from bonsai_desktop.system.i18n import _, pgettext
from bonsai_desktop.system.tasks import Tasks
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.dialogs import choose_destination, show_text
from bonsai_desktop.ui.common.widgets import Button, copy_button, frame, plain_tip, row
from bonsai_desktop.ui.markdown.chips import source_number
from bonsai_desktop.ui.transcript import formats
from bonsai_desktop.ui.transcript.clipboard import table_data
from bonsai_desktop.ui.transcript.document import MessageDocument
from bonsai_desktop.ui.transcript.painting import Ground, paint

NEARLY_ALL = 0.9
FORMULA_CHECK_MS = 30

Span = tuple[int, int]


class Body(QWidget):
    """The widget that draws one message's text."""

    # A formula has arrived and changed the height.
    resized = Signal()
    failed = Signal(BonsaiError)
    # With a path.
    saved = Signal(object)

    def __init__(self, text: MessageDocument) -> None:
        super().__init__()
        self.text = text
        self._selection: Span | None = None
        self._marks: list[Span] = []
        # By the index of the block's first line. Made when the block is first in view.
        self._code_tools: dict[int, QWidget] = {}
        self._table_tools: dict[int, QWidget] = {}
        # By the index of the table or formula that is too wide.
        self._bars: dict[int, QScrollBar] = {}
        self._in_view = (0, 0)
        self._formula_check = QTimer(self, interval=FORMULA_CHECK_MS)
        self._formula_check.timeout.connect(self._take_formulas)
        self.setMouseTracking(True)
        # Growing does not paint again what is there.
        self.setAttribute(Qt.WidgetAttribute.WA_StaticContents)
        self.setCursor(Qt.CursorShape.IBeamCursor)

    def fit(self, width: int, *, shrink: bool = False) -> None:
        self.text.take_formulas()
        self.text.fit(width)
        if shrink and (needed := self.text.ideal_width()) < width * NEARLY_ALL:
            # The document narrows too, or right-to-left text would stay at the far edge.
            self.text.fit(width := needed)
        if width != self.width():
            # Their labels depend on the width.
            self._place_table_tools([])
        self.setFixedSize(width, height := self.text.height())
        self._place_bars()
        if self.text.awaits_formulas and not self._formula_check.isActive():
            self._formula_check.start()
        if (changed := self.text.take_change()) is not None:
            self.update(0, changed, width, height - changed)

    def select(self, selection: Span | None) -> None:
        if selection != self._selection:
            self._selection = selection
            if selection and self._bars:
                self._reveal(selection)
            self.update()

    def mark(self, spans: list[Span]) -> None:
        """What Find has found."""
        if spans != self._marks:
            self._marks = list(spans)
            self.update()

    def position_at(self, point: QPoint) -> int:
        return self.text.position_at(self._in_document(point))

    def link_at(self, point: QPoint) -> str:
        return self.text.document.documentLayout().anchorAt(self._in_document(point))

    def place_code_tools(self, top: int, bottom: int) -> None:
        """For the code blocks and tables between those heights."""
        text, self._in_view = self.text, (top, bottom)
        indices = text.indices_between(top - text.top, bottom - text.top)
        starts = [lines.start for lines in text.code_blocks(indices)]
        for index in self._code_tools.keys() - starts:
            self._code_tools.pop(index).deleteLater()
        for index in starts:
            if index not in self._code_tools:
                self._code_tools[index] = self._make_code_tools(index)
            header = theme.px(formats.CODE_HEADER)
            left, right = text.edges(text.placed[index].piece)
            y = round(text.rect_of(index).top()) + text.top - header
            self._code_tools[index].setGeometry(left, y, right - left, header)
        self._place_table_tools(text.tables(indices))

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (link := self.link_at(event.pos())):
            tip = _("Show this passage") if source_number(link) else link
            QToolTip.showText(event.globalPos(), plain_tip(tip), self)
            return True
        return super().event(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        on_link = self.link_at(event.position().toPoint())
        self.setCursor(Qt.CursorShape.PointingHandCursor if on_link else Qt.CursorShape.IBeamCursor)
        event.ignore()

    def wheelEvent(self, event: QWheelEvent) -> None:
        turn = event.pixelDelta() if not event.pixelDelta().isNull() else event.angleDelta() / 2
        shifted = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        sideways = turn.x() if abs(turn.x()) > abs(turn.y()) else turn.y() if shifted else 0
        if sideways and (bar := self._bar_at(event.position().y())):
            bar.setValue(bar.value() - sideways)
        else:
            event.ignore()

    def paintEvent(self, event: QPaintEvent) -> None:
        text, area = self.text, QRectF(event.rect()).translated(0, -self.text.top)
        shifts = {index: self._shift(index) for index in text.overflows}
        with QPainter(self) as painter:
            painter.translate(0, text.top)
            paint(painter, text, area, shifts, self._grounds(area))

    def _grounds(self, area: QRectF) -> list[Ground]:
        text, grounds = self.text, []
        if self._marks and (indices := text.indices_between(area.top(), area.bottom())):
            first = text.placed[indices.start].position
            beyond = (
                text.placed[indices.stop].position if indices.stop < len(text.placed) else math.inf
            )
            in_view = (span for span in self._marks if span[1] >= first and span[0] <= beyond)
            grounds = [(*span, text.colours.warning_ground) for span in in_view]
        if self._selection:
            grounds.append((*self._selection, text.colours.selection))
        return grounds

    def _in_document(self, point: QPoint) -> QPointF:
        bar = self._bar_at(point.y())
        return QPointF(point.x() + (bar.value() if bar else 0), point.y() - self.text.top)

    def _take_formulas(self) -> None:
        height = self.height()
        if self.text.take_formulas():
            self.fit(self.width())
            self.place_code_tools(*self._in_view)
        if not self.text.awaits_formulas:
            self._formula_check.stop()
        if self.height() != height:
            self.resized.emit()

    def _reveal(self, span: Span) -> None:
        """Scroll a wide table to words that are selected out of sight, as Find's are."""
        start, end = (self.text.rect_at(position) for position in span)
        if start.y() == end.y() and (bar := self._bar_at(start.center().y())):
            left, right = sorted(round(rect.x()) - bar.value() for rect in (start, end))
            if right < 0 or left > self.width():
                bar.setValue(bar.value() + left - self.width() // 3)

    def _shift(self, index: int) -> int:
        return self._bars[index].value() if index in self._bars else 0

    def _bar_at(self, y: float) -> QScrollBar | None:
        for index in self._bars.keys() & self.text.overflows.keys():
            strip = self.text.strip(index)
            if strip.top() <= y - self.text.top <= strip.bottom():
                return self._bars[index]
        return None

    def _place_bars(self) -> None:
        for index in self._bars.keys() - self.text.overflows.keys():
            self._bars.pop(index).deleteLater()
        for index, overflow in self.text.overflows.items():
            bar = self._bars.get(index) or self._bars.setdefault(index, self._make_bar())
            # A table that reads from the right begins at the bar's far end.
            at_start = self.text.placed[index].piece.cells and bar.value() == bar.maximum()
            bar.setMaximum(overflow)
            if at_start and self.text.placed[index].piece.mirrored:
                bar.setValue(overflow)
            strip = self.text.strip(index).translated(0, self.text.top).toRect()
            bar.setPageStep(strip.width())
            bar.setGeometry(strip.left(), strip.bottom() + 1, strip.width(), formats.BAR)

    def _make_bar(self) -> QScrollBar:
        bar = QScrollBar(Qt.Orientation.Horizontal, self)
        bar.setMaximum(0)
        bar.setSingleStep(theme.px(24))
        bar.setAccessibleName(_("Scroll sideways"))
        bar.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        bar.setCursor(Qt.CursorShape.ArrowCursor)
        bar.valueChanged.connect(lambda: self.update())
        bar.show()
        return bar

    def _place_table_tools(self, tables: list[int]) -> None:
        for index in self._table_tools.keys() - tables:
            self._table_tools[index].hide()
            self._table_tools.pop(index).deleteLater()
        for index in tables:
            if index not in self._table_tools:
                self._table_tools[index] = self._make_table_tools(index)
            tools, room = self._table_tools[index], self.text.table_header(index).toRect()
            width = tools.sizeHint().width()
            # Over a table that is narrower than they are, they begin where it does.
            left = min(max(room.left(), room.right() - width), max(0, self.width() - width))
            tools.setGeometry(left, room.top() + self.text.top, width, room.height())

    def _make_table_tools(self, index: int) -> QWidget:
        copy = Button(_("Copy"), kind="quiet")
        copy.setAccessibleName(_("Copy table"))
        copy.clicked.connect(lambda: self._copy_table(index, copy))
        save = Button(_("Save as spreadsheet"), lambda: self._save_table(index), "quiet")
        tools = self._tools(row(copy, save, spacing=2))
        if tools.sizeHint().width() > self.width():
            save.setText(_("Save"))
        return tools

    def _make_code_tools(self, index: int) -> QWidget:
        copy = copy_button(_("Copy"), lambda: self.text.code(index))
        copy.setAccessibleName(_("Copy code"))
        save = Button(_("Save"), lambda: self._save_code(index), "quiet")
        save.setAccessibleName(_("Save code"))
        return self._tools(row(None, copy, save, spacing=2, margins=(0, 4, 8, 0)))

    def _tools(self, buttons: QLayout) -> QWidget:
        tools = frame("", buttons)
        tools.setParent(self)
        tools.setCursor(Qt.CursorShape.ArrowCursor)
        tools.show()
        return tools

    def _copy_table(self, index: int, button: Button) -> None:
        QGuiApplication.clipboard().setMimeData(table_data(self.text.table_rows(index)))
        button.say_copied()
        # The longer word needs room.
        self.place_code_tools(*self._in_view)

    def _save_table(self, index: int) -> None:
        rows, decimal_point = self.text.table_rows(index), QLocale.system().decimalPoint()

        def content() -> bytes:
            from bonsai_desktop.chat.transfer.spreadsheet import as_xlsx
            from bonsai_desktop.chat.transfer.table_cells import cells_of

            return as_xlsx(cells_of(rows, decimal_point))

        self._save(_("Save as spreadsheet"), _("Table") + ".xlsx", content)

    def _save_code(self, index: int) -> None:
        from bonsai_desktop.markdown.highlight import file_name_for, language_in

        text = self.text
        name = file_name_for(
            language_in(text.placed[index].piece.language), pgettext("a file's name", "code")
        )
        self._save(_("Save code"), name, lambda: f"{text.code(index)}\n".encode(errors="replace"))

    def _save(self, title: str, name: str, content: Callable[[], bytes]) -> None:
        # The message may scroll out of view, and lose this widget, while the dialog is open.
        window = self.window()

        def report(problem: BonsaiError) -> None:
            if isValid(self):
                self.failed.emit(problem)
            elif isValid(window):
                show_text(window, title, str(problem))

        async def save(path: Path) -> None:
            await asyncio.to_thread(lambda: write_atomically(path, content()))
            if isValid(self):
                self.saved.emit(path)

        choose_destination(self, title, name, lambda path: Tasks(report).start(save(path)))
