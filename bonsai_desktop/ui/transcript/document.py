"""One message as a QTextDocument, changed only from the first piece that differs."""

import bisect
import re
from typing import NamedTuple, cast

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import (
    QFontMetricsF,
    QTextBlockFormat,
    QTextCursor,
    QTextDocument,
    QTextLength,
    QTextOption,
    QTextTable,
)

from bonsai_desktop.chat.store.words import places
from bonsai_desktop.ui import theme
from bonsai_desktop.ui.markdown.growing import Growing, GrowingMarkdown, GrowingPlainText
from bonsai_desktop.ui.markdown.pieces import Kind, Piece, Run, Runs
from bonsai_desktop.ui.transcript import formats

# A long stored message is taken in over several turns of the event loop.
CHARACTERS_PER_STEP = 4_000
# Qt would start a new block or frame at these.
_STRUCTURAL = re.compile("[\n\r\u2029\ufdd0\ufdd1]")
_DOUBLE = re.compile("[\U00010000-\U0010ffff]")


class Placed(NamedTuple):
    piece: Piece
    # Where the document ended before this piece, and where its own text starts.
    cut: int
    position: int
    table: QTextTable | None = None


class MessageDocument:
    def __init__(self, *, markdown: bool) -> None:
        self.document = QTextDocument()
        self.placed: list[Placed] = []
        # How far the widest table sticks out.
        self.overflow = 0
        # Each column's longest word, by the index of the table's first row.
        self._least_widths: dict[int, list[int]] = {}
        self._markdown = markdown
        self._formats = formats.Formats()
        self._parser = self._new_parser()
        self._finished = 0
        self._text, self._whole = "", False
        font = theme.font(formats.TEXT_SIZE)
        option = QTextOption()
        option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        option.setTabStopDistance(QFontMetricsF(font).horizontalAdvance("0000"))
        self.document.setDefaultTextOption(option)
        self.document.setDefaultFont(font)
        self.document.setDocumentMargin(0)
        self.document.setUndoRedoEnabled(False)

    def advance(self, text: str, *, whole: bool) -> bool:
        """Take a step towards showing this text, and return whether it is all there."""
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        if not text.startswith(self._text):
            self._parser, self._finished, self._text = self._new_parser(), 0, ""
        part = text[: len(self._text) + CHARACTERS_PER_STEP]
        arrived = len(part) == len(text)
        whole = whole and arrived
        if (part, whole) != (self._text, self._whole) or not part:
            self._text, self._whole = part, whole
            finished, unfinished = self._parser.extend(part, whole=whole)
            self._replace_from(self._finished, finished + unfinished if part else [])
            self._finished += len(finished)
        return arrived

    @property
    def top(self) -> int:
        """Room above the document, because Qt ignores the first block's margin."""
        return formats.space_above(self.placed[0].piece, None) if self.placed else 0

    def height(self) -> int:
        if not self.placed:
            return 0
        below = formats.space_below(self.placed[-1].piece)
        return self.top + round(self.rect_of(len(self.placed) - 1).bottom()) + below + 2

    def fit_tables(self, width: int) -> None:
        """A table that cannot fit without breaking its words keeps them, and overflows."""
        self.overflow = 0
        for first, least in self._least_widths.items():
            table, room = (
                self.placed[first].table,
                width - formats.left_edge(self.placed[first].piece.depth),
            )
            assert table
            self.overflow = max(self.overflow, sum(least) + len(least) - room)
            fixed = [
                QTextLength(QTextLength.Type.FixedLength, w) for w in least if sum(least) > room
            ]
            if fixed != (look := table.format()).columnWidthConstraints():
                look.setColumnWidthConstraints(fixed)
                table.setFormat(look)

    def end(self) -> int:
        return self.document.characterCount() - 1

    def rect_of(self, index: int) -> QRectF:
        placed, layout = self.placed[index], self.document.documentLayout()
        if placed.table:
            margin = placed.table.format().bottomMargin()
            return layout.frameBoundingRect(placed.table).adjusted(0, 0, 0, -margin)
        block = self.document.findBlock(placed.position)
        rect = layout.blockBoundingRect(block)
        # Lines have a fixed height, which the block's own rectangle leaves out.
        top = block.layout().position().y()
        height = block.layout().lineCount() * block.blockFormat().lineHeight()
        return QRectF(rect.left(), top, rect.width(), height)

    def position_at(self, point: QPointF) -> int:
        if point.y() < -self.top:
            return 0
        if point.y() > self.height() - self.top:
            return self.end()
        return max(0, self.document.documentLayout().hitTest(point, Qt.HitTestAccuracy.FuzzyHit))

    def rect_at(self, position: int) -> QRectF:
        """Of the caret at that position, in the body's coordinates."""
        position = max(0, min(position, self.end()))
        block = self.document.findBlock(position)
        corner = self.document.documentLayout().blockBoundingRect(block).topLeft()
        line = block.layout().lineForTextPosition(position - block.position())
        if not line.isValid():
            return QRectF(corner.x(), corner.y() + self.top, 1, 0)
        x = cast("tuple[float, int]", line.cursorToX(position - block.position()))[0]
        return QRectF(corner.x() + x, corner.y() + line.y() + self.top, 1, line.height())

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

    def _new_parser(self) -> Growing:
        return GrowingMarkdown() if self._markdown else GrowingPlainText()

    def _replace_from(self, index: int, pieces: list[Piece]) -> None:
        same = 0
        for placed, piece in zip(self.placed[index:], pieces, strict=False):
            if placed.piece != piece:
                break
            same += 1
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
        self._least_widths = {at: least for at, least in self._least_widths.items() if at < index}
        cursor.movePosition(QTextCursor.MoveOperation.End)
        spare = not self.placed or self.placed[-1].table
        cursor.setBlockFormat(QTextBlockFormat() if spare else kept)

    def _add_block(self, piece: Piece, cursor: QTextCursor) -> None:
        previous, cut = self.placed[-1] if self.placed else None, cursor.position()
        block = self._formats.block(piece, previous.piece if previous else None)
        characters = self._formats.character(Run(""), piece)
        if previous and previous.table:
            # Qt ignores the margin of a block that follows a table.
            _set_space_below(previous.table, block.topMargin())
        if previous and not previous.table:
            cursor.insertBlock(block, characters)
        else:
            # Qt keeps an empty block at the start, and after each table.
            cursor.setBlockFormat(block)
            cursor.setBlockCharFormat(characters)
        self.placed.append(Placed(piece, cut, cursor.position()))
        self._write(piece.runs, piece, cursor)

    def _add_row(self, piece: Piece, cursor: QTextCursor) -> None:
        previous, cut = self.placed[-1] if self.placed else None, cursor.position()
        if previous and previous.table and not piece.first:
            table = previous.table
            table.appendRows(1)
        else:
            if previous and previous.table:
                _set_space_below(previous.table, 0)
            look = self._formats.table(piece, previous.piece if previous else None)
            table = cursor.insertTable(1, len(piece.cells), look)
        row = table.rows() - 1
        self.placed.append(Placed(piece, cut, table.cellAt(row, 0).firstPosition(), table))
        least = self._least_widths.setdefault(len(self.placed) - 1 - row, [0] * len(piece.cells))
        for column, runs in enumerate(piece.cells):
            least[column] = max(least[column], self._formats.least_width(runs))
            cell = table.cellAt(row, column)
            cell.setFormat(self._formats.cell())
            inside = cell.firstCursorPosition()
            inside.setBlockFormat(self._formats.cell_block(piece.alignments[column]))
            self._write(runs, piece, inside)

    def _write(self, runs: Runs, piece: Piece, cursor: QTextCursor) -> None:
        for run in runs:
            cursor.insertText(_STRUCTURAL.sub(" ", run.text), self._formats.character(run, piece))


def _set_space_below(table: QTextTable, space: float) -> None:
    look = table.format()
    look.setBottomMargin(space)
    table.setFormat(look)


def _continues_code(piece: Piece) -> bool:
    return piece.kind is Kind.CODE and not piece.first
