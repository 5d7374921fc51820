"""Draws a message's document, with what Qt's text layout cannot: code boxes, bars and bullets."""

import math

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QAbstractTextDocumentLayout,
    QColor,
    QHelpEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QTextCharFormat,
)
from PySide6.QtWidgets import QToolTip, QWidget

from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui import theme
from bonsai_desktop.ui.markdown.pieces import Kind
from bonsai_desktop.ui.transcript import formats
from bonsai_desktop.ui.transcript.document import MessageDocument
from bonsai_desktop.ui.widgets import copy_button, frame, plain_tip, row

NEARLY_ALL = 0.9


class Body(QWidget):
    # A formula has arrived and changed the height.
    resized = Signal()
    failed = Signal(BonsaiError)

    def __init__(self, text: MessageDocument) -> None:
        super().__init__()
        self.text = text
        self._shift = 0
        self._selection: tuple[int, int] | None = None
        self._marks: list[tuple[int, int]] = []
        # By the index of the block's first line. Made when the block is first in view.
        self._code_tools: dict[int, QWidget] = {}
        self.setMouseTracking(True)
        self.setCursor(Qt.CursorShape.IBeamCursor)

    def fit(self, width: int, *, shrink: bool = False) -> None:
        document = self.text.document
        if document.textWidth() != width:
            document.setTextWidth(width)
        self.text.fit_tables(width)
        if shrink and (needed := math.ceil(document.idealWidth()) + 1) < width * NEARLY_ALL:
            # The document narrows too, or right-to-left text would stay at the far edge.
            document.setTextWidth(width := needed)
        self.setFixedSize(width, self.text.height())
        self.update()

    def shift_by(self, pixels: int) -> None:
        """To reach the far columns of a wide table."""
        self._shift = pixels
        self.update()

    def select(self, selection: tuple[int, int] | None) -> None:
        if selection != self._selection:
            self._selection = selection
            self.update()

    def mark(self, spans: list[tuple[int, int]]) -> None:
        """What Find has found."""
        if spans != self._marks:
            self._marks = list(spans)
            self.update()

    def position_at(self, point: QPoint) -> int:
        return self.text.position_at(self._in_document(point))

    def link_at(self, point: QPoint) -> str:
        return self.text.document.documentLayout().anchorAt(self._in_document(point))

    def place_code_tools(self, top: int, bottom: int) -> None:
        """For the code blocks between those heights."""
        placed = self.text.placed
        starts = {lines.start for lines in self._code_blocks(self._indices(top, bottom))}
        for index in self._code_tools.keys() - starts:
            self._code_tools.pop(index).deleteLater()
        for index in starts:
            if index not in self._code_tools:
                self._code_tools[index] = self._make_code_tools(index)
            header, left = (
                theme.px(formats.CODE_HEADER),
                formats.left_edge(placed[index].piece.depth),
            )
            y = round(self.text.rect_of(index).top()) + self.text.top - header
            self._code_tools[index].setGeometry(left, y, self.width() - left, header)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (link := self.link_at(event.pos())):
            QToolTip.showText(event.globalPos(), plain_tip(link), self)
            return True
        return super().event(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        on_link = self.link_at(event.position().toPoint())
        self.setCursor(Qt.CursorShape.PointingHandCursor if on_link else Qt.CursorShape.IBeamCursor)
        event.ignore()

    def paintEvent(self, event: QPaintEvent) -> None:
        area = event.rect()
        context = QAbstractTextDocumentLayout.PaintContext()
        context.clip = QRectF(area).translated(self._shift, -self.text.top)
        colours, selections = theme.colours(), []
        grounds = [(span, colours.warning_ground) for span in self._marks]
        for span, colour in grounds + [(s, colours.selection) for s in (self._selection,) if s]:
            selection = QAbstractTextDocumentLayout.Selection()
            selection.cursor = self.text.cursor(*span)
            highlight = QTextCharFormat()
            highlight.setBackground(QColor(colour))
            selection.format = highlight
            selections.append(selection)
        context.selections = selections
        with QPainter(self) as painter:
            painter.translate(-self._shift, self.text.top)
            indices = self._indices(area.top(), area.bottom())
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for lines in self._code_blocks(indices):
                self._paint_code_box(painter, lines)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
            for index in indices:
                self._paint_marks(painter, index)
            self.text.document.documentLayout().draw(painter, context)

    def _in_document(self, point: QPoint) -> QPointF:
        return QPointF(point.x() + self._shift, point.y() - self.text.top)

    def _indices(self, top: int, bottom: int) -> range:
        """The pieces between those heights, and one more at each end for its margins."""
        text = self.text
        first, last = (text.index_at(self.position_at(QPoint(0, y))) for y in (top, bottom))
        return range(max(0, first - 1), min(len(text.placed), last + 2))

    def _code_blocks(self, indices: range) -> list[range]:
        blocks: list[range] = []
        for index in indices:
            if self.text.placed[index].piece.kind is Kind.CODE and not (
                blocks and index in blocks[-1]
            ):
                blocks.append(self.text.code_lines(index))
        return blocks

    def _make_code_tools(self, index: int) -> QWidget:
        copy = copy_button(_("Copy"), lambda: self.text.code(index))
        copy.setAccessibleName(_("Copy code"))
        tools = frame("", row(None, copy, margins=(0, 4, 8, 0)))
        tools.setParent(self)
        tools.setCursor(Qt.CursorShape.ArrowCursor)
        tools.show()
        return tools

    def _paint_code_box(self, painter: QPainter, lines: range) -> None:
        colours, piece = theme.colours(), self.text.placed[lines.start].piece
        header, left = theme.px(formats.CODE_HEADER), formats.left_edge(piece.depth)
        top = round(self.text.rect_of(lines.start).top()) - header
        bottom = round(self.text.rect_of(lines[-1]).bottom()) + formats.space_below(piece)
        box = QRectF(left, top, self.width() - left, bottom - top)
        painter.setPen(QColor(colours.line))
        painter.setBrush(QColor(colours.sidebar))
        painter.drawRoundedRect(box.adjusted(0.5, 0.5, -0.5, -0.5), 10, 10)
        painter.setPen(QColor(colours.quiet))
        painter.setFont(theme.font(13))
        title = QRectF(left + formats.CODE_PADDING, top + 4, box.width() / 2, header - 4)
        painter.drawText(title, Qt.AlignmentFlag.AlignVCenter, piece.language or _("Code"))

    def _paint_marks(self, painter: QPainter, index: int) -> None:
        piece = self.text.placed[index].piece
        if not (piece.quotes or piece.marker or piece.kind is Kind.RULE):
            return
        colours, rect = theme.colours(), self.text.rect_of(index)
        left, line = formats.left_edge(piece.depth), QColor(colours.line)
        for level in piece.quotes:
            joined = index > 0 and level in self.text.placed[index - 1].piece.quotes
            top = self.text.rect_of(index - 1).bottom() if joined else rect.top() + 2
            painter.fillRect(
                QRectF(formats.left_edge(level) + 6, top, 3, rect.bottom() - top), line
            )
        if piece.kind is Kind.RULE:
            painter.fillRect(QRectF(left, round(rect.center().y()), self.width() - left, 1), line)
        if piece.marker:
            layout = self.text.document.findBlock(self.text.placed[index].position).layout()
            baseline = rect.top() + layout.lineAt(0).y() + layout.lineAt(0).ascent()
            painter.setPen(QColor(colours.text))
            painter.setFont(theme.font(formats.TEXT_SIZE))
            width = painter.fontMetrics().horizontalAdvance(piece.marker)
            painter.drawText(QPointF(max(0, left - width - 7), baseline), piece.marker)
