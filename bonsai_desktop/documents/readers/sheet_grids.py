"""The tables of a workbook's sheet."""

import datetime
import math
from collections.abc import Container, Iterator, Mapping

from bonsai_desktop.documents.readers.cell_values import Value
from bonsai_desktop.documents.readers.grids import Row, grids_in
from bonsai_desktop.documents.readers.headings import MERGED_ABOVE, MERGED_LEFT
from bonsai_desktop.documents.tables import dates, numbers
from bonsai_desktop.documents.tables.grid import Cell, Grid, Typed, tidied
from bonsai_desktop.documents.tables.table import Cause, Doubt


def sheet_grids(
    name: str, used: Mapping[int, Mapping[int, tuple[Value, str]]], hidden_rows: Container[int]
) -> Iterator[Grid]:
    """`used` has each cell's value and text, by row and column."""
    columns = sorted(set().union(*used.values()))
    rows: list[Row] = []
    # Rows are known by identity, since two may be equal.
    marked: dict[Cause, set[int]] = {Cause.HIDDEN_ROWS: set(), Cause.STRUCK: set()}
    for number, cells in sorted(used.items()):
        if number - 1 not in used:
            rows.append([""] * len(columns))
        rows.append([_cell(*cells[at]) if at in cells else "" for at in columns])
        if number in hidden_rows:
            marked[Cause.HIDDEN_ROWS].add(id(rows[-1]))
        if any("~~" in text for _value, text in cells.values()):
            marked[Cause.STRUCK].add(id(rows[-1]))
    for grid in grids_in(name, rows):
        for cause, which in marked.items():
            if count := sum(id(row) in which for row in grid.rows):
                grid.doubts.append(Doubt(cause, cells=count))
        yield grid


def _cell(value: Value, text: str) -> Cell:
    text = text.strip("~")
    if text.startswith((MERGED_ABOVE, MERGED_LEFT)):
        return ""
    if isinstance(value, str):
        return tidied(value)
    if isinstance(value, datetime.date):
        written = dates.as_text(value)
        return Typed(written, dates.Day(written, written))
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        return text
    unit = "%" if text.endswith("%") else "" if text.startswith("[") else text.partition(" ")[2]
    # Excel keeps 15 digits. The rest is the noise of binary fractions.
    number = float(f"{value:.15g}")
    number = int(number) if number.is_integer() and abs(number) < 1e15 else number
    return Typed(text, numbers.Amount(number, number, unit))
