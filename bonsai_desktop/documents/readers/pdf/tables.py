"""Writes a block of rows as a table if it is one, with its headings if they are further up."""

import re
from itertools import pairwise
from typing import NamedTuple

from bonsai_desktop.documents.readers.pdf.blocks import TIGHT, has_values, in_line, is_figure
from bonsai_desktop.documents.readers.pdf.grid import Cell, Column, cells_of, columns_of
from bonsai_desktop.documents.readers.pdf.rows import MARKER, Phrase, Row
from bonsai_desktop.documents.readers.pdf.rules import Rules, rules_of

# Aligned, and yet no table: a list of contents, a program, a formula and tagged lines.
_NO_CELL = re.compile(r"(?:\. ?){5}|[;{}]$|/\*|\*/|^(?://|# |=)|=$|^\[[A-Za-z ]+]$|^\ufffd+(?: |$)")
_LABEL = re.compile(r".*[:\uff1a]|\d+(?:\.\d+)+")
_NO_RULES = rules_of([])

# The text of each heading, as wide as its column.
Headings = list[Phrase]


class Table(NamedTuple):
    rows: list[list[Cell]]
    headings: Headings | None


def cell_text(cell: Cell) -> str:
    return "\n".join([" ".join([phrase.text for phrase in line]) for line in cell])


def table_of(rows: list[Row], rules: Rules) -> Table | None:
    if len(rows) < 2:
        return None
    head = _head(rows)
    columns = columns_of(rows, rules, head)
    if not _is_table(rows, columns, rules, head):
        return None
    cells = cells_of(rows, columns, rules, head)
    if not head or len(columns) < 3 or not _has_figures(rows[head:]):
        return Table(cells, None)
    headings = [
        Phrase(column.left, column.right, cell_text(cell), [])
        for column, cell in zip(columns, cells[0], strict=True)
    ]
    return Table(cells, headings)


def may_go_on(rows: list[Row]) -> bool:
    """Whether it has figures, and no headings of its own."""
    return any(len(row.phrases) > 2 for row in rows) and _has_figures(rows) and not _head(rows)


def _has_figures(rows: list[Row]) -> bool:
    return any(is_figure(phrase.text) for row in rows for phrase in row.phrases)


def continued(rows: list[Row], rules: Rules, headings: Headings) -> Table | None:
    """The rows under the headings of an earlier table, if they fit its columns exactly."""
    above = Row(rows[0].base - 3 * rows[0].size, rows[0].size, headings)
    columns = columns_of([above, *rows], _NO_RULES, 1)
    if len(columns) != len(headings) or any(len(each.lines.get(0, [])) != 1 for each in columns):
        return None
    # Facing pages may have different margins, which would put an amount under the wrong heading.
    anchored = 0
    for heading, column in zip(headings, columns, strict=True):
        column.lines = {index - 1: line for index, line in column.lines.items() if index}
        if any(len(line) > 1 and is_figure(line[0].text) for line in column.lines.values()):
            return None
        anchored += any(in_line(line[0], heading) for line in column.lines.values())
    if anchored < max(2, sum(bool(column.lines) for column in columns) / 2):
        return None
    return Table([[[[each]] for each in headings], *cells_of(rows, columns, rules, 0)], headings)


def _head(rows: list[Row]) -> int:
    """How many of the first lines are headings: words, or years, over the figures."""
    count = 0
    for index, row in enumerate(rows[:4]):
        if has_values(row.phrases):
            break
        apart = index and row.base - rows[index - 1].base > TIGHT * row.size
        if apart and len(row.phrases) <= max(len(each.phrases) for each in rows[:index]):
            break
        count = index + 1
    else:
        count = 1
    widest = max((len(row.phrases) for row in rows[:count]), default=0)
    if widest < max(2, 0.6 * max(len(row.phrases) for row in rows)):
        return 0
    return next(index for index, row in enumerate(rows, 1) if len(row.phrases) == widest)


def _is_table(rows: list[Row], columns: list[Column], rules: Rules, head: int) -> bool:
    if len(columns) < 2:
        return False
    top, bottom = rows[0].base - rows[0].size / 2, rows[1].base - rows[1].size / 2
    x = columns[-1].left
    if rules.horizontal.cross(top, rows[-1].base, x, x) and any(
        rules.vertical.cross(a.right - 1, b.left + 1, top, bottom) for a, b in pairwise(columns)
    ):
        return True
    if sum(any(_NO_CELL.search(each.text) for each in row.phrases) for row in rows) > len(rows) / 3:
        return False
    first = [line[0].text for line in columns[0].lines.values()]
    labels = sum(bool(MARKER.fullmatch(text) or _LABEL.fullmatch(text)) for text in first)
    if len(columns) == 2 and (labels > len(first) / 2 or len(first) < 2):
        return False
    # The gaps of prose meet by chance, but the words after them are not in line.
    aligned = sum(_aligned(list(column.lines.values())) for column in columns[1:])
    later = sum(len(row.phrases) for row in rows) - len(columns[0].lines)
    gaps = [b.left - a.right for row in rows for a, b in pairwise(row.phrases)]
    wide = sum(gap > 2 * rows[0].size for gap in gaps) > len(gaps) / 2
    if len(columns) > 2 and head and _has_figures(rows[head:]) and wide:
        return True
    bridging = sum(
        line[-1].right > after.left and index >= head - 1
        for column, after in pairwise(columns)
        for index, line in column.lines.items()
    )
    return aligned >= 0.55 * later and bridging <= len(rows) / 4 and (wide or aligned > 2)


def _aligned(lines: list[list[Phrase]]) -> int:
    """How many are in line with a neighbour. Any justified line ends where the last one did."""
    pairs = [
        abs(one[0].left - other[0].left) < 1.5
        or (
            in_line(one[-1], other[-1])
            and any(_stands_alone(each[-1].text) for each in (one, other))
        )
        for one, other in pairwise(lines)
    ]
    return sum(map(any, pairwise([False, *pairs, False])))


def _stands_alone(text: str) -> bool:
    return is_figure(text) or (len(text) < 30 and text[0].isalnum() and not text[0].islower())
