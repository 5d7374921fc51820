"""The tables of a file that is named as CSV."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from bonsai_desktop.documents.readers.grids import Row, grids_in
from bonsai_desktop.documents.readers.refusals import MAX_CHARACTERS
from bonsai_desktop.documents.tables.grid import Cell, Grid, tidied
from bonsai_desktop.documents.tables.numbers import amount
from bonsai_desktop.documents.tables.table import Cause, Doubt

# Of two that fit, the first is taken: a comma may also be a decimal mark.
_DELIMITERS = "\t;|,"
_NO_DELIMITER = "\x1f"
_SAMPLE = 200
# Excel reads this first line, and some programs write it.
_DECLARED = re.compile(r'"?sep=(.)"?[;,\t]*\n', re.IGNORECASE)
# How exports keep Excel from dropping zeros.
_GUARDED = re.compile(r'="([^"]*)"')


def delimited_grids(text: str) -> Iterator[Grid]:
    csv.field_size_limit(MAX_CHARACTERS)
    text = text.lstrip("\ufeff")
    if declared := _DECLARED.match(text):
        delimiter, text = declared[1], text[declared.end() :]
    else:
        delimiter = _delimiter(text)
    records, doubts = _records(text, delimiter)
    width = max(map(len, records), default=0)
    # One very long row would make every other as long.
    if width * len(records) > MAX_CHARACTERS:
        return
    rows: list[Row] = [[*map(_cell, record), *[""] * (width - len(record))] for record in records]
    lengths = {id(row): len(record) for row, record in zip(rows, records, strict=True)}
    for grid in grids_in("", rows):
        grid.is_continental = delimiter == ";"
        grid.doubts += doubts + _long_rows(grid, lengths, delimiter)
        yield grid


def _reader(text: str, delimiter: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)


def _delimiter(text: str) -> str:
    """The one that gives most rows the same number of fields."""

    def fit(delimiter: str) -> float:
        records = [*islice(filter(any, _reader(text, delimiter)), _SAMPLE)]
        split = [record for record in records if len(record) > 1]
        if len(split) * 2 <= len(records):
            return 0
        # One column of amounts with commas, below a heading that has none.
        if delimiter == "," and len(records[0]) == 1 and all(amount(",".join(r)) for r in split):
            return 0
        [(_length, count)] = Counter(map(len, split)).most_common(1)
        return (count + 3 * len(split)) / len(records)

    best = max(_DELIMITERS, key=fit)
    return best if fit(best) else _NO_DELIMITER


def _records(text: str, delimiter: str) -> tuple[list[list[str]], list[Doubt]]:
    """A quotation mark that is never closed would swallow the rows after it."""
    try:
        return [*_reader(text, delimiter, strict=True)], []
    except csv.Error:
        records = [*_reader(text, delimiter)]
    if not any(delimiter in field.partition("\n")[2] for record in records for field in record):
        return records, []
    lines = (line.replace('"', "") if line.count('"') % 2 else line for line in text.split("\n"))
    return [next(_reader(line, delimiter), []) for line in lines], [Doubt(Cause.OPEN_QUOTE)]


def _cell(field: str) -> Cell:
    guarded = _GUARDED.fullmatch(field) if field.startswith("=") else None
    return tidied(guarded[1] if guarded else field)


def _long_rows(grid: Grid, lengths: dict[int, int], delimiter: str) -> list[Doubt]:
    """A delimiter within a value that has no quotes moves all that follows it."""
    named = max((at + 1 for at, heading in enumerate(grid.headings) if heading), default=0)
    long = [row for row in grid.rows if named and any(row[named:])]
    examples = (delimiter.join(map(str, row[: lengths[id(row)]]))[:60] for row in long[:1])
    return [Doubt(Cause.LONG_ROWS, example, cells=len(long)) for example in examples]
