"""Lays messages out on pages, black on white, a little in each turn of the event loop."""

import asyncio
import dataclasses
import math
from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QImage, QPagedPaintDevice, QPainter, QTextTable

from bonsai_desktop.markdown.pieces import Kind, Piece, Run, Style
from bonsai_desktop.system.resources import read_toml
from bonsai_desktop.tools.chart import Chart
from bonsai_desktop.ui.charts.picture import chart_image
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.transcript import formats
from bonsai_desktop.ui.transcript.document import MessageDocument
from bonsai_desktop.ui.transcript.painting import draw_text, paint

# A message's 15 pixels become 10.5 points, whatever the text size on screen.
PIXELS_AN_INCH = 103
FOOTER = 36
GAP = 18
PICTURE = QSizeF(320, 240)
# A speaker's name or a heading goes to the next page unless this much fits after it.
KEPT_TOGETHER = 60
# Of its width.
CHART_HEIGHT = 0.4
FORMULA_CHECK_SECONDS = 0.01


def paper_colours() -> theme.Colours:
    light = theme.Colours(**read_toml("theme.toml")["light"])
    return dataclasses.replace(light, text="#000000", sidebar="#F6F6F4", line="#CCCCCC")


class PrintLayout:
    """Lengths are the transcript's pixels."""

    def __init__(self, device: QPagedPaintDevice, painter: QPainter) -> None:
        self._device, self._painter = device, painter
        self._scale = device.logicalDpiX() / theme.px(PIXELS_AN_INCH)
        self._width = int(device.width() / self._scale)
        self._height = int(device.height() / self._scale) - theme.px(FOOTER)
        self._colours = paper_colours()
        self._page, self._y = 1, 0.0
        # A chosen range of pages is drawn, and the rest only measured.
        self._wanted = device.pageRanges()
        self._drawn_page = 0
        painter.scale(self._scale, self._scale)

    @property
    def pages(self) -> int:
        return self._page

    async def title(self, title: str) -> None:
        await self._pieces([Piece(Kind.HEADING, (Run(title),), level=1)])

    async def speaker(self, name: str, pictures: list[QImage]) -> None:
        sizes = [self._picture_size(picture) for picture in pictures]
        self._y += theme.px(GAP)
        self._make_room(theme.px(KEPT_TOGETHER + 24) + sum(size.height() for size in sizes[:1]))
        await self._pieces([Piece(Kind.LINE, (Run(name, Style.BOLD, colour="accent"),))])
        x = tallest = 0.0
        for picture, size in zip(pictures, sizes, strict=True):
            if x + size.width() > self._width or self._y + size.height() > self._height:
                self._y, x, tallest = self._y + tallest, 0, 0
                self._make_room(size.height())
            if self._begin_drawing():
                self._painter.drawImage(QRectF(QPointF(x, self._y), size), picture)
            x, tallest = x + size.width() + theme.px(8), max(tallest, size.height() + theme.px(8))
            await asyncio.sleep(0)
        self._y += tallest

    async def chart(self, chart: Chart) -> None:
        size = QSizeF(self._width, self._width * CHART_HEIGHT)
        self._make_room(size.height())
        if self._begin_drawing():
            image = chart_image(chart, self._colours, round(size.width()), round(size.height()))
            self._painter.drawImage(QRectF(QPointF(0, self._y), size), image)
        self._y += size.height()
        await asyncio.sleep(0)

    async def note(self, text: str) -> None:
        lines = text.splitlines()
        await self._pieces([Piece(Kind.LINE, (Run(line, colour="quiet"),)) for line in lines])

    async def text(self, source: str, *, markdown: bool, labels: Sequence[str] = ()) -> None:
        text = self._document(markdown)
        text.labels = labels
        while not text.advance(source, whole=True):
            text.height()
            await asyncio.sleep(0)
        while text.awaits_formulas:
            await asyncio.sleep(FORMULA_CHECK_SECONDS)
            text.take_formulas()
        await self._flow(text)

    def finish(self) -> None:
        if self._begin_drawing():
            self._painter.setPen(QColor(self._colours.quiet))
            self._painter.setFont(theme.font(12))
            footer = QRectF(0, self._height, self._width, theme.px(FOOTER))
            place = Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignBottom
            self._painter.drawText(footer, place, str(self._page))

    def _document(self, markdown: bool) -> MessageDocument:
        text = MessageDocument(markdown=markdown, paper=self._colours)
        text.fit(self._width)
        return text

    async def _pieces(self, pieces: list[Piece]) -> None:
        text = self._document(markdown=False)
        text.show_pieces(pieces)
        await self._flow(text)

    async def _flow(self, text: MessageDocument) -> None:
        text.fit(self._width)
        top, end = float(-text.top), float(text.height() - text.top)
        for index in sorted(text.overflows):
            strip = text.strip(index)
            await self._stretch(text, top, strip.top())
            await self._stretch(text, strip.top(), strip.bottom() + 1, index)
            top = strip.bottom() + formats.BAR
        await self._stretch(text, top, end)

    async def _stretch(
        self, text: MessageDocument, top: float, end: float, wide: int | None = None
    ) -> None:
        """`wide` is the index of a table or formula that is shrunk to the page's width."""
        width = self._width + (0 if wide is None else text.overflows[wide])
        scale = self._width / width
        while top < end:
            limit = top + (self._height - self._y) / scale
            bottom = end if end <= limit else _break_above(text, top, limit)
            if bottom <= top + 1 and bottom < end:
                if self._y:
                    self._turn()
                    continue
                # One line that is taller than a page.
                bottom = limit
            if self._begin_drawing():
                self._draw(text, QRectF(0, top, width, bottom - top), scale, wide is not None)
            self._y += (bottom - top) * scale
            if (top := bottom) < end:
                self._turn()
            await asyncio.sleep(0)

    def _draw(self, text: MessageDocument, area: QRectF, scale: float, wide: bool) -> None:
        painter = self._painter
        painter.save()
        painter.translate(0, self._y)
        painter.scale(scale, scale)
        painter.translate(0, -area.top())
        painter.setClipRect(area.adjusted(-2, 0, 2, 0))
        (draw_text if wide else paint)(painter, text, area)
        painter.restore()

    def _picture_size(self, picture: QImage) -> QSizeF:
        size = QSizeF(picture.size())
        fitted = size.scaled(PICTURE.boundedTo(size), Qt.AspectRatioMode.KeepAspectRatio)
        return fitted * (theme.px(100) / 100)

    def _make_room(self, height: float) -> None:
        if self._y and self._y + height > self._height:
            self._turn()

    def _turn(self) -> None:
        self.finish()
        self._page, self._y = self._page + 1, 0

    def _begin_drawing(self) -> bool:
        """Whether this page is wanted."""
        if not (self._wanted.isEmpty() or self._wanted.contains(self._page)):
            return False
        if self._drawn_page not in (0, self._page):
            self._device.newPage()
        self._drawn_page = self._page
        return True


def _break_above(text: MessageDocument, top: float, limit: float) -> float:
    """The lowest place between two lines that is not past the limit."""
    index = next(
        (i for i in reversed(text.indices_between(limit, limit)) if _top_of(text, i) <= limit), 0
    )
    placed, start = text.placed[index], _top_of(text, index)
    if placed.table:
        # A row is split only if it is too tall for any page.
        tall = start <= top and limit - top > theme.px(4 * KEPT_TOGETHER)
        place = _line_in_row(text, placed.table, placed.position, limit) if tall else start
    else:
        # A paragraph's last line never goes to the next page alone.
        lines = _line_starts(text, placed.position)
        ends = text.rect_of(index).bottom() <= limit and len(lines) > 1
        inside = max((y for y in lines[1:-1] if y <= limit), default=start)
        place = text.rect_of(index).bottom() if ends else inside
    previous = text.placed[index - 1].piece if index else None
    if (
        place == start
        and previous
        and (previous.kind is Kind.HEADING or (previous.cells and previous.first))
    ):
        kept = _top_of(text, index - 1)
        place = kept if kept > top or limit - top < theme.px(4 * KEPT_TOGETHER) else place
    return place


def _top_of(text: MessageDocument, index: int) -> float:
    placed = text.placed[index]
    if placed.table:
        row = placed.table.cellAt(placed.position).row()
        cells = (placed.table.cellAt(row, at) for at in range(placed.table.columns()))
        return min(_block_top(text, cell.firstPosition()) for cell in cells) - formats.CELL_PADDING
    opens_code = placed.piece.kind is Kind.CODE and placed.piece.first
    return text.rect_of(index).top() - theme.px(formats.CODE_HEADER) * opens_code


def _block_top(text: MessageDocument, position: int) -> float:
    return text.document.documentLayout().blockBoundingRect(text.document.findBlock(position)).top()


def _line_starts(text: MessageDocument, position: int) -> list[float]:
    layout, top = text.document.findBlock(position).layout(), _block_top(text, position)
    lines = (top + layout.lineAt(at).y() for at in range(layout.lineCount()))
    return [math.floor(y) for y in lines]


def _line_in_row(text: MessageDocument, table: QTextTable, position: int, limit: float) -> float:
    row = table.cellAt(position).row()
    cells = (table.cellAt(row, at).firstPosition() for at in range(table.columns()))
    lines = (y for cell in cells for y in _line_starts(text, cell))
    return max((y for y in lines if y <= limit), default=limit)
