"""Turns a grid of cells into a table with typed columns and no totals."""

from collections.abc import Iterable, Sequence

from bonsai_desktop.documents.tables.columns import Reading, habits_of, read_column
from bonsai_desktop.documents.tables.grid import Grid
from bonsai_desktop.documents.tables.names import sql_name
from bonsai_desktop.documents.tables.table import Cause, Column, ColumnKind, Field, Table
from bonsai_desktop.documents.tables.totals import totals_in

FIRST_ROWS = 3
MOST_CHOICES = 12
_LONGEST_CHOICE = 30
_LONGEST_NOTE = 5
# After these, the numbers or dates alone no longer say all that the column did.
_LOSSES = (Cause.NO_NUMBER, Cause.NO_DATE, Cause.UNITS)


Loaded = tuple[Table, list[list[Field]]]


def loaded_tables(grids: Iterable[Grid]) -> list[Loaded]:
    """A cover sheet with a few lines of text is no table, unless it is all there is."""
    tables = [*map(_loaded, grids)]
    return [each for each in tables if not _is_note(each[0])] or tables


def _is_note(table: Table) -> bool:
    kinds = [column.kind for column in table.columns]
    return kinds == [ColumnKind.TEXT] and table.row_count <= _LONGEST_NOTE


def _loaded(grid: Grid) -> Loaded:
    habits = habits_of(grid)
    totals = totals_in(grid.rows, habits)
    kept = [row for at, row in enumerate(grid.rows) if at not in totals.rows]
    readings: list[tuple[str, Reading]] = []
    originals: list[tuple[str, Reading]] = []
    for at, heading in enumerate(grid.headings):
        cells = [row[at] for row in kept]
        if not heading and not any(cells):
            continue
        heading = heading or f"Column {len(readings) + 1}"
        reading = read_column(heading, cells, habits)
        readings.append((heading, reading))
        if any(doubt.cause in _LOSSES for doubt in reading.doubts):
            written = Reading(ColumnKind.TEXT, [str(cell) or None for cell in cells])
            originals.append((f"{heading} as written", written))
    readings += originals
    columns: dict[str, Column] = {}
    for heading, (kind, values, unit, doubts) in readings:
        name = sql_name(heading, columns, f"column_{len(columns) + 1}")
        choices = _choices(values) if kind == ColumnKind.TEXT else ()
        columns[name] = Column(name, heading, kind, unit, tuple(doubts), choices)
    rows = [[*row] for row in zip(*(each.values for _heading, each in readings), strict=True)]
    doubts = (*grid.doubts, *totals.doubts)
    table = Table(
        grid.sheet, tuple(columns.values()), len(rows), rows[:FIRST_ROWS], len(totals.rows), doubts
    )
    return table, rows


def _choices(values: Sequence[Field]) -> tuple[str, ...]:
    """A model that must guess how a category is spelt finds no rows."""
    texts = tuple(str(value) for value in dict.fromkeys(values) if value)
    are_few = len(texts) <= MOST_CHOICES and len(texts) * 2 <= len(values)
    return texts if are_few and all(len(text) <= _LONGEST_CHOICE for text in texts) else ()
