"""How each piece looks: fonts, colours and the space around it."""

import math
import re

from PySide6.QtCore import Qt
from PySide6.QtGui import (
    QColor,
    QFontMetrics,
    QFontMetricsF,
    QTextBlockFormat,
    QTextCharFormat,
    QTextFrameFormat,
    QTextTableCellFormat,
    QTextTableFormat,
)

from bonsai_desktop.markdown.direction import has_right_to_left, reads_right_to_left
from bonsai_desktop.markdown.pieces import LINE_BREAK, Kind, Piece, Run, Runs, Style, prose
from bonsai_desktop.ui.common import theme

TEXT_SIZE, CODE_SIZE, TABLE_SIZE, CHIP_SIZE = 15, 13, 14, 12
HEADING_SIZES = {1: 22, 2: 19, 3: 16}
LINE_HEIGHT = 1.6
INDENT = 26
MOST_INDENTS = 8
# Of the digits by which long list numbers widen an indent.
MOST_DIGITS = 14
GAP = 10
# A longer word in a table may break.
LONGEST_WORD = 40
# A table that scrolls gives a column of sentences this width.
READABLE_COLUMN = 200
# Above a table, for its buttons.
TABLE_HEADER = 24
CODE_PADDING, CODE_HEADER = 14, 32
# The height of the scroll bar under a wide table or formula.
BAR = 12
CELL_PADDING, CELL_MARGINS = 4, 28
# A cell's padding on the side where its text starts, and on the other.
CELL_START, CELL_END = 10, 14

# Chinese and Japanese break anywhere, but a column of fewer signs is hard to read.
_UNSPACED = re.compile("[\u3000-\u9fff\uff00-\uffef]{5}")
# Any space but those that hold two words together.
_SPACE = re.compile("[^\\S\u00a0\u2007\u202f]")
_LINE_END = re.compile(LINE_BREAK)
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignAbsolute
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignAbsolute
_CENTRE = Qt.AlignmentFlag.AlignHCenter


def left_edge(depth: int) -> int:
    return theme.px(INDENT) * min(depth, MOST_INDENTS)


def indent(piece: Piece, depth: int | None = None) -> int:
    """With room for long list numbers. `depth` if not of all its lists and quotes."""
    depth = piece.depth if depth is None else depth
    if not (digits := min(sum(level < depth for level in piece.digits), MOST_DIGITS)):
        return left_edge(depth)
    # Two digits only just fit the usual indent, so a space is added as well.
    more = QFontMetrics(theme.font(TEXT_SIZE)).horizontalAdvance("0" * digits + " ")
    return left_edge(depth) + more


def margins(piece: Piece) -> tuple[int, int]:
    """Left and right."""
    return (0, indent(piece)) if piece.mirrored else (indent(piece), 0)


def direction(right_to_left: bool) -> Qt.LayoutDirection:
    return Qt.LayoutDirection.RightToLeft if right_to_left else Qt.LayoutDirection.LeftToRight


def table_side(right: bool) -> Qt.AlignmentFlag:
    return Qt.AlignmentFlag.AlignRight if right else Qt.AlignmentFlag.AlignLeft


def guard(run: Run, piece: Piece) -> str:
    """Unseen, on each side: a chip's padding, and a mark for code in right-to-left text, or f()
    would read ()f.
    """
    if Style.CHIP in run.style:
        return "\u00a0" * 3
    return "\u200e" * (piece.mirrored and Style.CODE in run.style)


def has_maths(runs: Runs) -> bool:
    return any(Style.MATHS in run.style for run in runs)


def space_above(piece: Piece, previous: Piece | None) -> int:
    opens_code = piece.kind is Kind.CODE and piece.first
    header = theme.px(CODE_HEADER) if opens_code else 0
    if not previous or piece.kind is Kind.LINE or (piece.kind is Kind.CODE and not opens_code):
        return header
    gap = GAP * 2 if piece.kind is Kind.HEADING else GAP if piece.first else GAP // 3
    return theme.px(gap) + header + space_below(previous)


def space_below(piece: Piece) -> int:
    return {Kind.CODE: CODE_PADDING - 2, Kind.FORMULA: 4}.get(piece.kind, 0)


class Formats:
    """For the text size as it is when this is made."""

    def __init__(self, colours: theme.Colours) -> None:
        self._colours = colours
        self._cell_metrics = QFontMetricsF(theme.font(TABLE_SIZE, weight=600))
        self._code_metrics = QFontMetricsF(theme.font(TABLE_SIZE - 2, mono=True, weight=600))
        self._characters: dict[tuple[object, ...], QTextCharFormat] = {}

    def block(self, piece: Piece, previous: Piece | None) -> QTextBlockFormat:
        block = self._line(self._size(piece), piece.runs, piece.mirrored)
        left, right = margins(piece)
        padding = CODE_PADDING if piece.kind is Kind.CODE else 0
        block.setTopMargin(space_above(piece, previous) if previous else 0)
        block.setLeftMargin(left + padding)
        block.setRightMargin(right + padding)
        if piece.kind is Kind.FORMULA:
            block.setAlignment(_CENTRE)
        if piece.kind is Kind.CODE:
            # A wrapped line hangs, so that it is not taken for a new one.
            code = "".join(run.text for run in piece.runs[:1])
            hang = theme.px(8) * min(24, len(code) - len(code.lstrip(" ")) + 2)
            block.setLeftMargin(block.leftMargin() + hang)
            block.setTextIndent(-hang)
            block.setLayoutDirection(Qt.LayoutDirection.LeftToRight)
            block.setAlignment(_LEFT)
        return block

    def character(self, run: Run, piece: Piece) -> QTextCharFormat:
        heavy = piece.kind is Kind.HEADING or (piece.kind is Kind.ROW and piece.first)
        quiet = bool(piece.quotes)
        key = (run[1:], piece.kind, piece.level, heavy, quiet)
        if key not in self._characters:
            self._characters[key] = self._character(run, piece, heavy, quiet)
        return self._characters[key]

    def table(self, piece: Piece, previous: Piece | None) -> QTextTableFormat:
        table = QTextTableFormat()
        table.setBorder(0)
        table.setCellSpacing(0)
        table.setBorderCollapse(True)
        table.setTopMargin(space_above(piece, previous) // 2)
        left, right = margins(piece)
        table.setLeftMargin(left)
        table.setRightMargin(right)
        table.setAlignment(table_side(piece.mirrored))
        return table

    def cell(self, runs: Runs, row: Piece) -> QTextTableCellFormat:
        cell, mirrored = QTextTableCellFormat(), row.mirrored
        if any(map(has_maths, row.cells)):
            cell.setVerticalAlignment(QTextCharFormat.VerticalAlignment.AlignMiddle)
        cell.setPadding(CELL_PADDING)
        if has_maths(runs):
            # Text stands low in a line of fixed height, and a formula in the middle of its own.
            cell.setTopPadding(CELL_PADDING + theme.px(6))
        cell.setLeftPadding(CELL_END if mirrored else CELL_START)
        cell.setRightPadding(CELL_START if mirrored else CELL_END)
        cell.setBottomBorder(1)
        cell.setBottomBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
        cell.setBottomBorderBrush(QColor(self._colours.line))
        return cell

    def least_width(self, runs: Runs) -> int:
        """Of the cell's longest word."""
        return self._widest(runs, _SPACE, LONGEST_WORD)

    def full_width(self, runs: Runs) -> int:
        """Of the cell's longest line."""
        return self._widest(runs, _LINE_END, None)

    def cell_block(self, runs: Runs, alignment: str, mirrored: bool) -> QTextBlockFormat:
        block = self._line(TABLE_SIZE, runs, mirrored)
        if alignment == "center":
            block.setAlignment(_CENTRE)
        elif alignment == "right":
            block.setAlignment(_RIGHT)
        return block

    def _widest(self, runs: Runs, separator: re.Pattern[str], longest: int | None) -> int:
        """Of the stretches between separators, which may span runs. All is measured as bold."""
        widths = [0.0]
        for run in runs:
            if Style.CHIP in run.style:
                text = f"  {run.text}  ".replace(" ", "\u00a0")
            else:
                text = " " if Style.MATHS in run.style else _UNSPACED.sub(r"\g<0> ", run.text)
            metrics = self._code_metrics if Style.CODE in run.style else self._cell_metrics
            first, *rest = (metrics.horizontalAdvance(s[:longest]) for s in separator.split(text))
            widths[-1] += first
            widths += rest
        return math.ceil(max(widths)) + CELL_MARGINS

    def _line(self, size: int, runs: Runs, mirrored: bool) -> QTextBlockFormat:
        block, heights = QTextBlockFormat(), QTextBlockFormat.LineHeightTypes
        # A fixed height keeps lines even where an emoji or another script brings a taller font.
        height = heights.MinimumHeight if has_maths(runs) else heights.FixedHeight
        block.setLineHeight(theme.px(size * LINE_HEIGHT), height.value)
        words = prose(runs)
        own = reads_right_to_left([words]) if mirrored or has_right_to_left(words) else False
        block.setLayoutDirection(direction(mirrored if own is None else own))
        block.setAlignment(_RIGHT if mirrored else _LEFT)
        return block

    def _size(self, piece: Piece) -> int:
        if piece.kind is Kind.HEADING:
            return HEADING_SIZES.get(piece.level, TEXT_SIZE)
        return {Kind.CODE: CODE_SIZE, Kind.ROW: TABLE_SIZE}.get(piece.kind, TEXT_SIZE)

    def _character(self, run: Run, piece: Piece, heavy: bool, quiet: bool) -> QTextCharFormat:
        inline_code, is_chip = Style.CODE in run.style, Style.CHIP in run.style
        font = theme.font(
            CHIP_SIZE if is_chip else self._size(piece) - 2 * inline_code,
            mono=inline_code or piece.kind is Kind.CODE,
            weight=600 if heavy or Style.BOLD in run.style else 400,
        )
        font.setItalic(Style.ITALIC in run.style)
        font.setStrikeOut(Style.STRUCK in run.style)
        font.setUnderline(bool(run.link) and not is_chip)
        result = QTextCharFormat()
        result.setFont(font)
        colour = run.colour or ("accent" if run.link else "quiet" if quiet else "text")
        result.setForeground(QColor(getattr(self._colours, colour)))
        if run.style & (Style.RAISED | Style.LOWERED):
            places = QTextCharFormat.VerticalAlignment
            raised = Style.RAISED in run.style
            result.setVerticalAlignment(
                places.AlignSuperScript if raised else places.AlignSubScript
            )
        if inline_code:
            result.setBackground(QColor(self._colours.hover))
        if run.link:
            result.setAnchor(True)
            result.setAnchorHref(run.link)
        return result
