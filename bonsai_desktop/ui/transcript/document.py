"""One message as a QTextDocument, changed only from the first piece that differs."""

import bisect
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, cast

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import (
    QFontMetricsF,
    QTextBlockFormat,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextLength,
    QTextOption,
    QTextTable,
)

from bonsai_desktop.chat.store.words import places
from bonsai_desktop.markdown.columns import Needs, column_widths, widest
from bonsai_desktop.markdown.pieces import Kind, Piece, Run, Runs, Style
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.markdown.chips import with_chips
from bonsai_desktop.ui.markdown.incremental import Growing, GrowingMarkdown, GrowingPlainText
from bonsai_desktop.ui.transcript import formats
from bonsai_desktop.ui.transcript.formulas import (
    OBJECT,
    OBJECT_TYPE,
    Formulas,
    Key,
    formula_format,
    key_of,
)

# A long stored message is taken in over several turns of the event loop.
CHARACTERS_PER_STEP = 4_000
# Qt would start a new block or frame at these.
_STRUCTURAL = re.compile("[\n\r\u2029\ufdd0\ufdd1]")
_DOUBLE = re.compile("[\U00010000-\U0010ffff]")


class Placed(NamedTuple):
    """A piece, and where it stands in the document."""

    piece: Piece
    # Where the document ended before this piece, and where its own text starts.
    cut: int
    position: int
    table: QTextTable | None = None


class MessageDocument:
    def __init__(self, *, markdown: bool, paper: theme.Colours | None = None) -> None:
        """`paper` has the colours of a document that is made for printing."""
        self.colours, self.for_paper = paper or theme.colours(), bool(paper)
        self.document = QTextDocument()
        self.placed: list[Placed] = []
        # What a reply's numbered passages are called, and where each chip starts and ends.
        self.labels: Sequence[str] = ()
        self.chips: list[tuple[int, int]] = []
        # How far each wide table or formula sticks out, by the index of its first piece.
        self.overflows: dict[int, int] = {}
        # What the cells of each row need, by the index of the table's first row.
        self._needs: dict[int, list[list[Needs]]] = {}
        self._table_header = 0 if self.for_paper else theme.px(formats.TABLE_HEADER)
        self._markdown = markdown
        self._formats = formats.Formats(self.colours)
        self._formulas: Formulas | None = None
        # The indices of the pieces that hold each formula, and of the displayed ones.
        self._holders: defaultdict[Key, set[int]] = defaultdict(set)
        self._displayed: list[int] = []
        # Tables and displayed formulas that have changed since they were fitted to the width.
        self._unmeasured: set[int] = set()
        self._width = 0
        # The first piece that has changed since `take_change`.
        self._changed: int | None = None
        self._parser = self._new_parser()
        self._finished = 0
        self._text, self._whole = "", False
        # How much text had been taken in when a piece was last finished.
        self._settled = 0
        font = theme.font(formats.TEXT_SIZE)
        option = QTextOption()
        option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        option.setTabStopDistance(QFontMetricsF(font).horizontalAdvance("0000"))
        self.document.setDefaultTextOption(option)
        self.document.setDefaultFont(font)
        # Letters spaced for the screen's pixels look uneven on paper.
        self.document.setUseDesignMetrics(self.for_paper)
        self.document.setDocumentMargin(0)
        self.document.setUndoRedoEnabled(False)
        self._layout = self.document.documentLayout()

    def advance(self, text: str, *, whole: bool) -> bool:
        """Take a step towards showing this text, and return whether it is all there."""
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        if not text.startswith(self._text):
            self._parser, self._text = self._new_parser(), ""
            self._finished = self._settled = 0
        part = text[: self._end_of_step(text)]
        arrived = len(part) == len(text)
        whole = whole and arrived
        if (part, whole) != (self._text, self._whole) or not part:
            self._text, self._whole = part, whole
            finished, unfinished = self._parser.extend(part, whole=whole)
            if finished or arrived:
                pieces = with_chips(finished + unfinished, self.labels) if part else []
                self._replace_from(self._finished, pieces)
            if finished:
                self._finished, self._settled = self._finished + len(finished), len(part)
        return arrived

    def show_pieces(self, pieces: list[Piece]) -> None:
        """In place of any text."""
        self._replace_from(0, pieces)

    def take_change(self) -> int | None:
        """The height from which it may look different since the last call, if it does at all."""
        changed, self._changed = self._changed, None
        if not changed:
            return changed
        before = min(changed, len(self.placed)) - 1
        rect, kind = self.rect_of(before), self.placed[before].piece.kind
        # It may have been the end of a box, or a row of the same table.
        return self.top + int(rect.top() if kind in (Kind.CODE, Kind.ROW) else rect.bottom())

    @property
    def top(self) -> int:
        """Room above the document, because Qt ignores the first block's margin."""
        return formats.space_above(self.placed[0].piece, None) if self.placed else 0

    def height(self) -> int:
        if not self.placed:
            return 0
        below = formats.space_below(self.placed[-1].piece)
        last = len(self.placed) - 1
        below += formats.BAR * (self._first_row(last) in self.overflows)
        return self.top + round(self.rect_of(last).bottom()) + below + 2

    def ideal_width(self) -> int:
        return math.ceil(self.document.idealWidth()) + 1

    def fit(self, width: int) -> None:
        if self.document.textWidth() != width:
            self.document.setTextWidth(width)
        self.fit_tables(width)

    def fit_tables(self, width: int) -> None:
        """A table that cannot fit without breaking its words keeps them, and overflows."""
        if width != self._width:
            self._width, self._changed = width, 0
            self._unmeasured.update(self._needs, self._displayed)
        for index in sorted(self._unmeasured):
            piece = self.placed[index].piece
            room = width - formats.indent(piece)
            if piece.kind is Kind.FORMULA:
                beyond = self._formula_width(piece.runs[0], piece, width) - room
            else:
                beyond = self._fit_table(index, room)
            if (table := self.placed[index].table) and (beyond > 0) != (index in self.overflows):
                look = table.format()
                look.setBottomMargin(look.bottomMargin() + formats.BAR * (1 if beyond > 0 else -1))
                table.setFormat(look)
            self.overflows.pop(index, None)
            if beyond > 0:
                self.overflows[index] = beyond
        self._unmeasured.clear()

    @property
    def awaits_formulas(self) -> bool:
        return bool(self._formulas and self._formulas.waiting)

    def take_formulas(self) -> bool:
        """Make room for those that have been typeset since, and return whether there were any."""
        if not self._formulas or not (arrived := self._formulas.collect()):
            return False
        self._changed = 0
        for index in sorted({index for key in arrived for index in self._holders.pop(key, ())}):
            if index >= len(self.placed):
                continue
            placed = self.placed[index]
            if placed.table:
                self._measure_row(index)
            elif placed.piece.kind is Kind.FORMULA:
                self._unmeasured.add(index)
            end = self.placed[index + 1].position if index + 1 < len(self.placed) else self.end()
            self.document.markContentsDirty(placed.position, end - placed.position)
        return True

    def edges(self, piece: Piece) -> tuple[int, int]:
        left, right = formats.margins(piece)
        return left, round(self.document.textWidth()) - right

    def strip(self, index: int) -> QRectF:
        """What is in view of a wide table or formula."""
        rect, (left, right) = self.rect_of(index), self.edges(self.placed[index].piece)
        return QRectF(left, round(rect.top()), right - left, math.ceil(rect.height()))

    def indices_between(self, top: float, bottom: float) -> range:
        """The pieces between those heights, and one more at each end for its margins."""
        first = self.index_at(self._nearest(QPointF(0, top))) if top > 0 else 0
        below = self.placed and bottom >= self.rect_of(len(self.placed) - 1).top()
        last = len(self.placed) if below else self.index_at(self._nearest(QPointF(0, bottom)))
        return range(max(0, first - 1), min(len(self.placed), last + 2))

    def code_blocks(self, indices: range) -> list[range]:
        blocks: list[range] = []
        for index in indices:
            if self.placed[index].piece.kind is Kind.CODE and not (blocks and index in blocks[-1]):
                blocks.append(self.code_lines(index))
        return blocks

    def tables(self, indices: range) -> list[int]:
        """The first row of each table that begins there."""
        return [index for index in indices if index in self._needs]

    def table_rows(self, first: int) -> list[Piece]:
        return [placed.piece for placed in self.placed[first : first + len(self._needs[first])]]

    def table_header(self, first: int) -> QRectF:
        """The room for its buttons, above what is in view of the table."""
        rect, indent = self.rect_of(first), formats.indent(self.placed[first].piece)
        seen = rect.adjusted(-formats.CELL_START, 0, -indent, 0) & self.strip(first)
        return QRectF(
            seen.left(), rect.top() - self._table_header, seen.width(), self._table_header
        )

    def end(self) -> int:
        return self.document.characterCount() - 1

    def rect_of(self, index: int) -> QRectF:
        placed, layout = self.placed[index], self._layout
        if placed.table:
            # Qt's rectangle begins at the first cell, yet is as tall as both margins too.
            margin = placed.table.format().bottomMargin() + self._table_header
            return layout.frameBoundingRect(placed.table).adjusted(0, 0, 0, -margin)
        block = self.document.findBlock(placed.position)
        rect, lines = layout.blockBoundingRect(block), block.layout()
        # Lines have a fixed height, which the block's own rectangle leaves out.
        top, height = lines.position().y(), lines.lineCount() * block.blockFormat().lineHeight()
        if self._formulas and formats.has_maths(placed.piece.runs) and height:
            last = lines.lineAt(lines.lineCount() - 1)
            height = last.y() + last.height()
        return QRectF(rect.left(), top, rect.width(), height)

    def position_at(self, point: QPointF) -> int:
        if point.y() < -self.top:
            return 0
        if point.y() > self.height() - self.top:
            return self.end()
        return self._nearest(point)

    def rect_at(self, position: int) -> QRectF:
        """Of the caret at that position, in the body's coordinates."""
        position = max(0, min(position, self.end()))
        block = self.document.findBlock(position)
        corner = self._layout.blockBoundingRect(block).topLeft()
        line = block.layout().lineForTextPosition(position - block.position())
        if not line.isValid():
            return QRectF(corner.x(), corner.y() + self.top, 1, 0)
        x = cast("tuple[float, int]", line.cursorToX(position - block.position()))[0]
        return QRectF(corner.x() + x, corner.y() + line.y() + self.top, 1, line.height())

    def rects_of(self, start: int, end: int) -> list[QRectF]:
        """Of a few words in one paragraph, one for each line, standing on its baseline."""
        block, rects = self.document.findBlock(start), []
        corner, lines = self._layout.blockBoundingRect(block).topLeft(), block.layout()
        for line in map(lines.lineAt, range(lines.lineCount())):
            first = max(start - block.position(), line.textStart())
            last = min(end - block.position(), line.textStart() + line.textLength())
            if first < last:
                left, right = sorted(
                    cast("tuple[float, int]", line.cursorToX(at))[0] for at in (first, last)
                )
                rect = QRectF(left, line.y() + line.ascent(), right - left, 0)
                rects.append(rect.translated(corner))
        return rects

    def find(self, wanted: str) -> list[tuple[int, int]]:
        """The start and end of each place, whatever its accents and letter case."""
        text, spans = self.document.toPlainText(), []
        # Qt counts an emoji as two and Python as one.
        doubles = [match.start() for match in _DOUBLE.finditer(text)]
        for start, end in places(text, wanted):
            before, through = (bisect.bisect_left(doubles, at) for at in (start, end))
            spans.append((start + before, end + through))
        return spans

    def index_at(self, position: int) -> int:
        return max(0, bisect.bisect_right(self.placed, position, key=lambda p: p.position) - 1)

    def code_lines(self, index: int) -> range:
        """The whole block that this line of code is in."""
        first = end = index
        while not self.placed[first].piece.first:
            first -= 1
        for end in range(index + 1, len(self.placed) + 1):
            if end == len(self.placed) or not _continues_code(self.placed[end].piece):
                break
        return range(first, end)

    def code(self, index: int) -> str:
        lines = (self.placed[line].piece.runs for line in self.code_lines(index))
        return "\n".join("".join(run.text for run in runs) for runs in lines)

    def cursor(self, start: int, end: int) -> QTextCursor:
        cursor = QTextCursor(self.document)
        cursor.setPosition(min(start, self.end()))
        cursor.setPosition(min(end, self.end()), QTextCursor.MoveMode.KeepAnchor)
        return cursor

    def _end_of_step(self, text: str) -> int:
        """Each step parses the open block again, so within a long one the steps grow with it."""
        taken = len(self._text)
        most = taken + 3 * (taken - self._settled)
        blank_line = text.find("\n\n", taken, most)
        return (most if blank_line < 0 else blank_line) + CHARACTERS_PER_STEP

    def _nearest(self, point: QPointF) -> int:
        return max(0, self._layout.hitTest(point, Qt.HitTestAccuracy.FuzzyHit))

    def _new_parser(self) -> Growing:
        return GrowingMarkdown() if self._markdown else GrowingPlainText()

    def _replace_from(self, index: int, pieces: list[Piece]) -> None:
        same = 0
        for placed, piece in zip(self.placed[index:], pieces, strict=False):
            if placed.piece != piece:
                break
            same += 1
        if same == len(pieces) == len(self.placed) - index:
            return
        self._changed = min(index + same, index + same if self._changed is None else self._changed)
        cursor = QTextCursor(self.document)
        cursor.beginEditBlock()
        self._cut(index + same, cursor)
        for piece in pieces[same:]:
            cursor.movePosition(QTextCursor.MoveOperation.End)
            (self._add_row if piece.kind is Kind.ROW else self._add_block)(piece, cursor)
        cursor.endEditBlock()

    def _cut(self, index: int, cursor: QTextCursor) -> None:
        if index >= len(self.placed):
            return
        first = self.placed[index]
        table = first.table if not first.piece.first else None
        cursor.setPosition(table.lastPosition() + 1 if table else first.cut)
        # An empty block would take on the format of the one that is removed after it.
        kept = cursor.blockFormat()
        cursor.movePosition(QTextCursor.MoveOperation.End, QTextCursor.MoveMode.KeepAnchor)
        cursor.removeSelectedText()
        if table:
            row = table.cellAt(first.position).row()
            table.removeRows(row, table.rows() - row)
        del self.placed[index:]
        del self.chips[bisect.bisect_left(self.chips, (first.position, 0)) :]
        self._forget_from(index)
        cursor.movePosition(QTextCursor.MoveOperation.End)
        spare = not self.placed or self.placed[-1].table
        cursor.setBlockFormat(QTextBlockFormat() if spare else kept)

    def _forget_from(self, index: int) -> None:
        while self._needs and next(reversed(self._needs)) >= index:
            self._needs.popitem()
        if self.placed and self.placed[-1].table:
            first = self._first_row(index - 1)
            del self._needs[first][index - first :]
            self._unmeasured.add(first)
        del self._displayed[bisect.bisect_left(self._displayed, index) :]
        self._unmeasured = {at for at in self._unmeasured if at < index}
        self.overflows = {at: beyond for at, beyond in self.overflows.items() if at < index}

    def _add_block(self, piece: Piece, cursor: QTextCursor) -> None:
        previous, cut = self.placed[-1] if self.placed else None, cursor.position()
        block = self._formats.block(piece, previous.piece if previous else None)
        characters = self._formats.character(Run(""), piece)
        if previous and previous.table:
            # Qt ignores the margin of a block that follows a table.
            self._set_space_below_table(block.topMargin())
        if previous and not previous.table:
            cursor.insertBlock(block, characters)
        else:
            # Qt keeps an empty block at the start, and after each table.
            cursor.setBlockFormat(block)
            cursor.setBlockCharFormat(characters)
        self.placed.append(Placed(piece, cut, cursor.position()))
        self._write(piece.runs, piece, cursor)
        if piece.kind is Kind.FORMULA:
            self._displayed.append(len(self.placed) - 1)
            self._unmeasured.add(len(self.placed) - 1)

    def _add_row(self, piece: Piece, cursor: QTextCursor) -> None:
        previous, cut = self.placed[-1] if self.placed else None, cursor.position()
        if previous and previous.table and not piece.first:
            table = previous.table
            table.appendRows(1)
        else:
            if previous and previous.table:
                self._set_space_below_table(0)
            look = self._formats.table(piece, previous.piece if previous else None)
            look.setTopMargin(look.topMargin() + self._table_header)
            table = cursor.insertTable(1, len(piece.cells), look)
        row = table.rows() - 1
        self.placed.append(Placed(piece, cut, table.cellAt(row, 0).firstPosition(), table))
        for column, (runs, alignment) in enumerate(_columns(piece)):
            cell = table.cellAt(row, column)
            cell.setFormat(self._formats.cell(runs, piece))
            inside = cell.firstCursorPosition()
            inside.setBlockFormat(self._formats.cell_block(runs, alignment, piece.mirrored))
            self._write(runs, piece, inside)
        self._measure_row(len(self.placed) - 1)

    def _write(self, runs: Runs, piece: Piece, cursor: QTextCursor) -> None:
        for run in runs:
            if Style.MATHS in run.style:
                self._request(run)
                cursor.insertText(OBJECT, self._formula_format(run, piece))
            else:
                guard = formats.guard(run, piece)
                text = guard + _STRUCTURAL.sub(" ", run.text) + guard
                start, is_chip = cursor.position(), Style.CHIP in run.style
                text = text.replace(" ", "\u00a0") if is_chip else text
                cursor.insertText(text, self._formats.character(run, piece))
                self.chips += [(start, cursor.position())] * is_chip

    def _request(self, run: Run) -> None:
        if not self._formulas:
            self._formulas = Formulas(self.document)
            self._layout.registerHandler(OBJECT_TYPE, self._formulas)
        if not self._formulas.request(run):
            self._holders[key_of(run)].add(len(self.placed) - 1)

    def _formula_format(self, run: Run, piece: Piece) -> QTextCharFormat:
        indent = None if piece.kind is Kind.ROW else formats.indent(piece)
        text = self._formats.character(run, piece)
        return formula_format(run, text, indent, piece.kind is Kind.FORMULA)

    def _formula_width(self, run: Run, piece: Piece, width: int) -> int:
        assert self._formulas
        return self._formulas.width(self._formula_format(run, piece), width)

    def _first_row(self, index: int) -> int:
        placed = self.placed[index]
        return index - placed.table.cellAt(placed.position).row() if placed.table else index

    def _measure_row(self, index: int) -> None:
        piece, first = self.placed[index].piece, self._first_row(index)
        row = [self._needs_of(runs, piece) for runs, _alignment in _columns(piece)]
        self._needs.setdefault(first, [])[index - first : index - first + 1] = [row]
        self._unmeasured.add(first)

    def _needs_of(self, runs: Runs, row: Piece) -> Needs:
        typeset = (
            run for run in runs if Style.MATHS in run.style and key_of(run) not in self._holders
        )
        formulas = [self._formula_width(run, row, 0) for run in typeset]
        least = max(
            self._formats.least_width(runs), max(formulas, default=0) + formats.CELL_MARGINS
        )
        return Needs(least, max(least, self._formats.full_width(runs) + sum(formulas)))

    def _fit_table(self, first: int, room: int) -> int:
        """Returns how far it sticks out."""
        piece, _cut, _position, table = self.placed[first]
        assert table
        columns = [widest(cells) for cells in zip(*self._needs[first], strict=True)]
        # Qt adds a pixel to each column.
        room -= len(columns)
        # On paper a wide table is shrunk instead, so every pixel counts.
        readable = 0 if self.for_paper else theme.px(formats.READABLE_COLUMN)
        widths = column_widths(columns, room, readable)
        beyond = sum(widths) - room if widths else 0
        fixed = [QTextLength(QTextLength.Type.FixedLength, width) for width in widths]
        if fixed != (look := table.format()).columnWidthConstraints():
            look.setColumnWidthConstraints(fixed)
            look.setAlignment(formats.table_side(piece.mirrored and beyond <= 0))
            table.setFormat(look)
        return beyond

    def _set_space_below_table(self, space: float) -> None:
        table = self.placed[-1].table
        assert table
        look = table.format()
        has_bar = self._first_row(len(self.placed) - 1) in self.overflows
        look.setBottomMargin(space + formats.BAR * has_bar)
        table.setFormat(look)


def _columns(row: Piece) -> list[tuple[Runs, str]]:
    """Each cell and its alignment from left to right, since Qt does not mirror a table."""
    columns = list(zip(row.cells, row.alignments, strict=True))
    return columns[::-1] if row.mirrored else columns


def _continues_code(piece: Piece) -> bool:
    return piece.kind is Kind.CODE and not piece.first
