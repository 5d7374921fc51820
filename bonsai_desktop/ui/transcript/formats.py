"""How each piece looks: fonts, colours and the space around it."""

from PySide6.QtCore import Qt
from PySide6.QtGui import (
    QColor,
    QFontMetrics,
    QTextBlockFormat,
    QTextCharFormat,
    QTextFrameFormat,
    QTextTableCellFormat,
    QTextTableFormat,
)

from bonsai_desktop.ui import theme
from bonsai_desktop.ui.markdown.pieces import Kind, Piece, Run, Runs, Style

TEXT_SIZE, CODE_SIZE, TABLE_SIZE = 15, 13, 14
HEADING_SIZES = {1: 22, 2: 19, 3: 16}
LINE_HEIGHT = 1.6
INDENT = 26
MOST_INDENTS = 8
GAP = 10
# A longer word in a table may break.
LONGEST_WORD = 20
CODE_PADDING, CODE_HEADER = 14, 32

_ALIGNMENTS = {"right": Qt.AlignmentFlag.AlignRight, "center": Qt.AlignmentFlag.AlignHCenter}


def left_edge(depth: int) -> int:
    return theme.px(INDENT) * min(depth, MOST_INDENTS)


def space_above(piece: Piece, previous: Piece | None) -> int:
    opens_code = piece.kind is Kind.CODE and piece.first
    header = theme.px(CODE_HEADER) if opens_code else 0
    if not previous or piece.kind is Kind.LINE or (piece.kind is Kind.CODE and not opens_code):
        return header
    gap = GAP * 2 if piece.kind is Kind.HEADING else GAP if piece.first else GAP // 3
    return theme.px(gap) + header + space_below(previous)


def space_below(piece: Piece) -> int:
    return CODE_PADDING - 2 if piece.kind is Kind.CODE else 0


class Formats:
    """For the theme as it is when this is made."""

    def __init__(self) -> None:
        self._colours = theme.colours()
        self._cell_metrics = QFontMetrics(theme.font(TABLE_SIZE, weight=600))
        self._characters: dict[tuple[object, ...], QTextCharFormat] = {}

    def block(self, piece: Piece, previous: Piece | None) -> QTextBlockFormat:
        block = self._line(self._size(piece))
        padding = CODE_PADDING if piece.kind is Kind.CODE else 0
        block.setTopMargin(space_above(piece, previous) if previous else 0)
        block.setLeftMargin(left_edge(piece.depth) + padding)
        block.setRightMargin(padding)
        if piece.kind is Kind.CODE:
            # A wrapped line hangs, so that it is not taken for a new one.
            code = "".join(run.text for run in piece.runs[:1])
            hang = theme.px(8) * min(24, len(code) - len(code.lstrip(" ")) + 2)
            block.setLeftMargin(block.leftMargin() + hang)
            block.setTextIndent(-hang)
            block.setLayoutDirection(Qt.LayoutDirection.LeftToRight)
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
        table.setLeftMargin(left_edge(piece.depth))
        return table

    def cell(self) -> QTextTableCellFormat:
        cell = QTextTableCellFormat()
        cell.setPadding(4)
        cell.setLeftPadding(10)
        cell.setRightPadding(14)
        cell.setBottomBorder(1)
        cell.setBottomBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
        cell.setBottomBorderBrush(QColor(self._colours.line))
        return cell

    def least_width(self, runs: Runs) -> int:
        word = max("".join(run.text for run in runs).split(), key=len, default="")
        return self._cell_metrics.horizontalAdvance(word[:LONGEST_WORD]) + 28

    def cell_block(self, alignment: str) -> QTextBlockFormat:
        block = self._line(TABLE_SIZE)
        block.setAlignment(_ALIGNMENTS.get(alignment, Qt.AlignmentFlag.AlignLeft))
        return block

    def _line(self, size: int) -> QTextBlockFormat:
        block = QTextBlockFormat()
        fixed = QTextBlockFormat.LineHeightTypes.FixedHeight
        block.setLineHeight(theme.px(size * LINE_HEIGHT), fixed.value)
        return block

    def _size(self, piece: Piece) -> int:
        if piece.kind is Kind.HEADING:
            return HEADING_SIZES.get(piece.level, TEXT_SIZE)
        return {Kind.CODE: CODE_SIZE, Kind.ROW: TABLE_SIZE}.get(piece.kind, TEXT_SIZE)

    def _character(self, run: Run, piece: Piece, heavy: bool, quiet: bool) -> QTextCharFormat:
        inline_code = Style.CODE in run.style
        font = theme.font(
            self._size(piece) - 2 * inline_code,
            mono=inline_code or piece.kind is Kind.CODE,
            weight=600 if heavy or Style.BOLD in run.style else 400,
        )
        font.setItalic(Style.ITALIC in run.style)
        font.setStrikeOut(Style.STRUCK in run.style)
        font.setUnderline(bool(run.link))
        result = QTextCharFormat()
        result.setFont(font)
        colour = run.colour or ("accent" if run.link else "quiet" if quiet else "text")
        result.setForeground(QColor(getattr(self._colours, colour)))
        if inline_code:
            result.setBackground(QColor(self._colours.hover))
        if run.link:
            result.setAnchor(True)
            result.setAnchorHref(run.link)
        return result
