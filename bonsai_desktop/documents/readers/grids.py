"""Finds the tables among a sheet's rows: their headings, and neither titles nor footnotes."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from bonsai_desktop.documents.readers.headings import SAMPLE, has_figures, heading_rows
from bonsai_desktop.documents.tables.columns import amount_in, day_in
from bonsai_desktop.documents.tables.grid import Cell, Grid
from bonsai_desktop.documents.tables.table import Cause, Doubt

Row = list[Cell]

# A title, and a few lines about an account or a report.
_LONGEST_PREAMBLE = 8
_COMMENT = re.compile(r"[#*]|\w+: ")


def grids_in(sheet: str, rows: Sequence[Row]) -> Iterator[Grid]:
    """The rows are of one length, and empty ones part them into runs."""
    runs: list[list[Row]] = [[]]
    for row in rows:
        if any(row):
            runs[-1].append(row)
        elif runs[-1]:
            runs.append([])
    runs = [run for run in runs if run]
    while len(runs) > 1 and all(map(_is_footnote, runs[-1])) and _width(runs[-2]) > 1:
        runs.pop()
    tables: list[list[Row]] = []
    for run in runs:
        if not tables or _begins_table(run, tables[-1]):
            tables.append([])
        tables[-1] += run
    for table in tables:
        if (grid := _grid(sheet, table)).rows:
            yield grid


def _begins_table(run: list[Row], above: list[Row]) -> bool:
    """Words above figures, after rows that are a table already."""
    first = next((at for at, row in enumerate(run[:3]) if _filled(row) > 1), None)
    if first is None or len(run) - first < 2 or not _heads(run[first], run[first + 1 :]):
        return False
    is_preamble = len(above) <= _LONGEST_PREAMBLE and _width(above) < _filled(run[first])
    if len(above) < 2 or (is_preamble and not _heads(above[0], above[1:])):
        return False
    if first == 0 and _has_odd_figure(run, above):
        return False
    # The same headings again go on with the same table, unless they have a title.
    return _width(above) > 1 and (first > 0 or run[0] not in above[:SAMPLE])


def _has_odd_figure(run: list[Row], above: list[Row]) -> bool:
    """Whether the first row is like those above, but for a word in place of its one figure."""
    figures, headings = _figure_columns(run[1:]), above[_heading_rows(above[:SAMPLE]).start]
    is_alike = figures == _figure_columns(above) and _filled(run[0]) == _width(above)
    return is_alike and len(figures) == 1 and not {*run[0]} & {*headings} - {""}


def _heads(row: Row, below: list[Row]) -> bool:
    """Whether it has words above all the columns of figures."""
    tops = [row[at] for at in _figure_columns(below)]
    is_worded = not has_figures(_texts(row)) and _filled(row) > 1
    return is_worded and sum(map(bool, tops)) * 2 > len(tops) and not _continues(row, below)


def _continues(row: Row, below: list[Row]) -> bool:
    """A row of data that has only a year, or `n/a` for its figures, has no `figures` either."""
    labels = [(at, cell) for at, cell in enumerate(row) if cell and not _is_figure(cell)]
    repeats = any(
        other[at] == cell for at, cell in labels for other in below[:SAMPLE] if other != row
    )
    is_blank = any(str(cell).lower() in ("-", "n/a", "na", "?", "tbd") for cell in row[1:])
    return repeats or is_blank or any(map(day_in, row[:1]))


def _grid(sheet: str, rows: list[Row]) -> Grid:
    top = _heading_rows(rows[:SAMPLE])
    if top and _holds_units(rows[top.stop : top.stop + SAMPLE]):
        top = range(top.start, top.stop + 1)
    headings = [
        _heading([row[at] for row in rows[top.start : top.stop]]) for at in range(len(rows[0]))
    ]
    # Printed reports repeat their headings on each page.
    repeated = rows[top.start : top.stop]
    body = [row for row in rows[top.stop :] if row not in repeated]
    if _width(body) > 1:
        figures = _figure_columns(body)
        body = [row for row in body if not _is_remark(row, figures)]
    return Grid(sheet, headings, body, doubts=[] if top else [Doubt(Cause.NO_HEADINGS)])


def _heading_rows(rows: list[Row]) -> range:
    """An empty range says where the data begin."""
    width = _width(rows)
    if width == 1:
        words = next((at for at, row in enumerate(rows) if any(map(_is_figure, row))), 1)
        return range(max(0, words - 1), words) if words <= _LONGEST_PREAMBLE else range(1)
    full = next(at for at, row in enumerate(rows) if _filled(row) * 2 > width)
    top = heading_rows([*map(_texts, rows)])
    # Rows as wide as the table, above what looks like headings, are the table's own.
    is_below_data = any(_filled(row) == width > 2 for row in rows[: top.start])
    # With words alone, a row that is merely fuller than the first is no likelier to be headings.
    if top and not is_below_data and _figure_columns(rows[top.stop :]):
        start = top.start
        while start < top[-1] and _is_title(rows[start], rows[top[-1]]):
            start += 1
        stop = top.stop
        while stop - 1 > start and _continues(rows[stop - 1], rows[stop:]):
            stop -= 1
        if not any(map(day_in, rows[start][:1])):
            return range(start, stop)
    figures = _figure_columns(rows[full + 1 :])
    is_data = figures and all(_is_figure(rows[full][at]) or not rows[full][at] for at in figures)
    # Dates may head columns of numbers.
    is_dated = any(day_in(rows[full][at]) and amount_in(rows[full + 1][at]) for at in figures)
    return range(full, full + (is_dated or not is_data))


def _holds_units(rows: list[Row]) -> bool:
    """Whether the first has words above figures only, and no label of its own."""
    figures = _figure_columns(rows[1:])
    used = [at for at, cell in enumerate(rows[0]) if str(cell).strip("-")] if figures else []
    return bool(used) and all(at in figures and not _is_figure(rows[0][at]) for at in used)


def _is_title(row: Row, headings: Row) -> bool:
    """As against a row that groups the headings below it, which are then not unique."""
    names = [cell for cell in headings if cell]
    is_grouping = len(set(names)) < len(names) or any(
        c and not headings[at] for at, c in enumerate(row)
    )
    has_merges = any(left and left == right for left, right in pairwise(row))
    return len({*row} - {""}) == 1 or not (is_grouping or has_merges)


def _heading(cells: Row) -> str:
    return " ".join(" ".join(dict.fromkeys(map(str, cells))).split())


def _is_note(row: Row) -> bool:
    return len({*row} - {""}) == 1 and not any(map(_is_figure, row))


def _is_footnote(row: Row) -> bool:
    """A single name may be a row whose other cells are still to be filled."""
    words = str(next(filter(None, row)))
    return _is_note(row) and (len(words.split()) > 2 or bool(_COMMENT.match(words)))


def _is_remark(row: Row, figures: list[int]) -> bool:
    """Words alone, where figures belong or marked as a comment."""
    if _filled(row) > 1:
        return False
    return _is_note(row) and (any(row[at] for at in figures) or bool(_COMMENT.match(str(row[0]))))


def _figure_columns(rows: list[Row]) -> list[int]:
    columns = ([*filter(None, column)] for column in zip(*rows[:SAMPLE], strict=True))
    return [at for at, cells in enumerate(columns) if sum(map(_is_figure, cells)) * 2 > len(cells)]


def _is_figure(cell: Cell) -> bool:
    return bool(cell and (amount_in(cell) or day_in(cell)))


def _texts(row: Row) -> list[str]:
    return [*map(str, row)]


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _width(rows: list[Row]) -> int:
    return max(map(_filled, rows[:SAMPLE]), default=0)
