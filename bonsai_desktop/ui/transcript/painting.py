"""Draws a message's document, with what Qt's text layout cannot: boxes, bars, bullets, chips."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import (
    QAbstractTextDocumentLayout,
    QColor,
    QPainter,
    QPen,
    QTextCharFormat,
    QTextOption,
)

from bonsai_desktop.markdown.pieces import DONE, TO_DO, Kind, Piece
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.transcript import formats
from bonsai_desktop.ui.transcript.document import MessageDocument

# The start and end of some text, and the colour behind it.
Ground = tuple[int, int, str]

MARKER_GAP = 7
BOX = 14
# From the baseline.
CHIP_ABOVE, CHIP_BELOW = 14, 5
# Kept free for a code block's buttons.
CODE_TOOLS = 170


def paint(
    painter: QPainter,
    text: MessageDocument,
    area: QRectF,
    shifts: Mapping[int, int] | None = None,
    grounds: Sequence[Ground] = (),
) -> None:
    """In the document's coordinates. Later grounds cover earlier ones.

    `shifts` says how far each piece that is too wide is scrolled; one that it lacks is not drawn.
    """
    indices = text.indices_between(area.top(), area.bottom())
    for lines in text.code_blocks(indices):
        _code_box(painter, text, lines)
    for index in indices:
        _marks(painter, text, index)
    top = area.top()
    for index in sorted(text.overflows):
        strip = text.strip(index)
        if strip.bottom() > area.top() and strip.top() < area.bottom():
            draw_text(painter, text, _between(area, top, strip.top()), 0, grounds)
            if shifts and index in shifts:
                draw_text(painter, text, strip & area, shifts[index], grounds)
            top = strip.bottom()
    draw_text(painter, text, _between(area, top, area.bottom()), 0, grounds)


def draw_text(
    painter: QPainter,
    text: MessageDocument,
    area: QRectF,
    shift: int = 0,
    grounds: Sequence[Ground] = (),
) -> None:
    if area.isEmpty():
        return
    context = QAbstractTextDocumentLayout.PaintContext()
    context.clip = _own_lines(text, area) if text.for_paper else area.translated(shift, 0)
    selections = []
    for start, end, colour in grounds:
        selection, look = QAbstractTextDocumentLayout.Selection(), QTextCharFormat()
        look.setBackground(QColor(colour))
        selection.cursor, selection.format = text.cursor(start, end), look
        selections.append(selection)
    context.selections = selections
    painter.save()
    painter.setClipRect(area, Qt.ClipOperation.IntersectClip)
    painter.translate(-shift, 0)
    _chips(painter, text)
    text.document.documentLayout().draw(painter, context)
    painter.restore()


def _chips(painter: QPainter, text: MessageDocument) -> None:
    above, below = theme.px(CHIP_ABOVE), theme.px(CHIP_BELOW)
    radius = (above + below) / 2
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(text.colours.soft))
    for rect in (rect for span in text.chips for rect in text.rects_of(*span)):
        painter.drawRoundedRect(rect.adjusted(0, -above, 0, below), radius, radius)
    painter.restore()


def _own_lines(text: MessageDocument, area: QRectF) -> QRectF:
    """Qt also draws the lines beside an area. Unseen, a PDF would hold them on two pages."""
    inset = min(theme.px(7), area.height() / 3)
    inner = area.adjusted(0, inset, 0, -inset)
    placed = text.placed[text.index_at(text.position_at(inner.topLeft()))]
    if not placed.table:
        layout = text.document.findBlock(placed.position).layout()
        lines = (
            layout.lineAt(at).rect().translated(layout.position())
            for at in range(1, layout.lineCount() - 1)
        )
        # Within a paragraph it begins one line early, so it is told of the second.
        first = next((line for line in lines if abs(line.top() - area.top()) <= 1), None)
        if first and first.bottom() + 1 < inner.bottom():
            inner.setTop(first.bottom() + 1)
    return inner


def _between(area: QRectF, top: float, bottom: float) -> QRectF:
    return QRectF(area.left(), top, area.width(), bottom - top)


def _code_box(painter: QPainter, text: MessageDocument, lines: range) -> None:
    colours, piece = text.colours, text.placed[lines.start].piece
    header, (left, right) = theme.px(formats.CODE_HEADER), text.edges(piece)
    top = round(text.rect_of(lines.start).top()) - header
    bottom = round(text.rect_of(lines[-1]).bottom()) + formats.space_below(piece)
    box = QRectF(left, top, right - left, bottom - top)
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QColor(colours.line))
    painter.setBrush(QColor(colours.sidebar))
    painter.drawRoundedRect(box.adjusted(0.5, 0.5, -0.5, -0.5), 10, 10)
    room = max(box.width() / 2, box.width() - theme.px(CODE_TOOLS))
    title = QRectF(left + formats.CODE_PADDING, top + 4, room, header - 4)
    if not painter.hasClipping() or painter.clipBoundingRect().intersects(title):
        painter.setPen(QColor(colours.quiet))
        painter.setFont(theme.font(13))
        name = piece.language or _("Code")
        name = painter.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, int(room))
        painter.drawText(title, Qt.AlignmentFlag.AlignVCenter, name)
    painter.restore()


def _marks(painter: QPainter, text: MessageDocument, index: int) -> None:
    piece = text.placed[index].piece
    if not (piece.quotes or piece.marker or piece.kind is Kind.RULE):
        return
    rect, line = text.rect_of(index), QColor(text.colours.line)
    for level in piece.quotes:
        joined = index > 0 and level in text.placed[index - 1].piece.quotes
        top = text.rect_of(index - 1).bottom() if joined else rect.top() + 2
        bar = QRectF(formats.indent(piece, level) + 6, top, 3, rect.bottom() - top)
        painter.fillRect(_on_its_side(bar, piece, text), line)
    if piece.kind is Kind.RULE:
        left, right = text.edges(piece)
        painter.fillRect(QRectF(left, round(rect.center().y()), right - left, 1), line)
    if piece.marker:
        layout = text.document.findBlock(text.placed[index].position).layout()
        baseline = rect.top() + layout.lineAt(0).y() + layout.lineAt(0).ascent()
        if not painter.hasClipping() or _reaches(painter.clipBoundingRect(), baseline):
            painter.save()
            _marker(painter, text, piece, baseline)
            painter.restore()


def _reaches(area: QRectF, baseline: float) -> bool:
    return area.top() - theme.px(3) < baseline < area.bottom() + theme.px(BOX)


def _marker(painter: QPainter, text: MessageDocument, piece: Piece, baseline: float) -> None:
    end = formats.indent(piece) - theme.px(MARKER_GAP)
    if piece.marker in (TO_DO, DONE):
        side = theme.px(BOX)
        box = QRectF(end - side, round(baseline) + theme.px(2) - side, side, side)
        _box(painter, _on_its_side(box, piece, text), text.colours, piece.marker == DONE)
        return
    painter.setPen(QColor(text.colours.quiet if piece.quotes else text.colours.text))
    painter.setFont(theme.font(formats.TEXT_SIZE))
    metrics, option = painter.fontMetrics(), QTextOption()
    option.setWrapMode(QTextOption.WrapMode.NoWrap)
    option.setTextDirection(formats.direction(piece.mirrored))
    width = metrics.horizontalAdvance(piece.marker) + 1
    place = QRectF(max(0, end - width), baseline - metrics.ascent(), width, 2 * metrics.height())
    painter.drawText(_on_its_side(place, piece, text), piece.marker, option)


def _box(painter: QPainter, box: QRectF, colours: theme.Colours, ticked: bool) -> None:
    side = box.width()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(QColor(colours.accent if ticked else colours.quiet), side / 12))
    painter.setBrush(QColor(colours.accent) if ticked else Qt.BrushStyle.NoBrush)
    painter.drawRoundedRect(box.adjusted(0.5, 0.5, -0.5, -0.5), side / 4, side / 4)
    if ticked:
        painter.setPen(QPen(QColor(colours.on_accent), side / 8, c=Qt.PenCapStyle.RoundCap))
        corners = ((0.27, 0.52), (0.44, 0.69), (0.74, 0.33))
        painter.drawPolyline([box.topLeft() + QPointF(x, y) * side for x, y in corners])


def _on_its_side(rect: QRectF, piece: Piece, text: MessageDocument) -> QRectF:
    across = text.document.textWidth() - rect.right() - rect.left()
    return rect.translated(across, 0) if piece.mirrored else rect
