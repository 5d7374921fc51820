"""Plain text, which may be a table of delimited values. Its pages then repeat the headings."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import accumulate, islice, pairwise
from typing import NamedTuple

from bonsai_desktop.documents.readers.document import Allowance, Document, Page, cut, flowing
from bonsai_desktop.documents.readers.headings import (
    SAMPLE,
    Row,
    begins_table,
    heading_rows,
    holds_figures,
)
from bonsai_desktop.documents.readers.layout import CONTINUED, Table, with_headings

_DELIMITERS = "\t;,|"
_SAMPLE_LENGTH = 500_000
# What a heading looks like when only words follow it. Prose and code do not pass.
_NAME = re.compile(r"[^\W\d][\w /#%&().?'-]{0,39}")
_MARKDOWN = re.compile(r"\|.*\|$")


class _Record(NamedTuple):
    fields: list[str]
    source: str


def opened(text: str) -> Document:
    Allowance().spend(text)
    try:
        columns = {each: _columns(text[:_SAMPLE_LENGTH], each) for each in _DELIMITERS}
        delimiter = max(columns, key=columns.__getitem__)
        if not columns[delimiter]:
            return flowing(text)
        sources, tables = _tables(text, delimiter)
    except csv.Error:
        return flowing(text)
    # A line break within quotes is no place to end a page.
    lines = "".join(source[:-1].replace("\n", " ") + source[-1] for source in sources)
    ends = accumulate(map(len, cut(lines)), initial=0)
    pages = with_headings([text[start:end] for start, end in pairwise(ends)], tables)
    return Document(lambda: [Page(page) for page in pages])


def _records(text: str, delimiter: str) -> Iterator[_Record]:
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for line in io.StringIO(text):
            taken.append(line)
            yield line

    for fields in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True):
        yield _Record([field.strip() for field in fields], "".join(taken))
        taken.clear()


def _columns(text: str, delimiter: str) -> int:
    """How many the text has with this delimiter, or 0 if that makes no table of it."""
    records = list(islice((r for r in _records(text, delimiter) if any(r.fields)), SAMPLE * 4))
    if not (headings := heading_rows([record.fields for record in records])):
        return 0
    names, source = records[headings[-1]]
    body = [record.fields for record in records[headings.stop :]]
    if len(names) < 2 or not any(names[1:]) or _MARKDOWN.match(source):
        return 0
    if any(holds_figures(body, column) for column, name in enumerate(names) if name):
        # Some programs leave out the empty fields at a row's end, or add one.
        fitting = sum(2 <= len(row) <= len(names) + 1 for row in body)
    elif _are_names(names) and names not in body and f"{delimiter} " not in source:
        fitting = sum(len(row) == len(names) for row in body)
    else:
        return 0
    return len(names) if fitting >= len(body) * 0.8 else 0


def _are_names(fields: list[str]) -> bool:
    names = set(fields) - {""}
    return len(names) > 1 and all(map(_NAME.fullmatch, names))


def _tables(text: str, delimiter: str) -> tuple[list[str], list[Table]]:
    """The source of each record, and the tables: an empty row and new headings begin another."""
    sources: list[str] = []
    # By the first record of each run of filled rows, its first few rows.
    runs: dict[int, list[Row]] = {}
    run: list[Row] = []
    for fields, source in _records(text, delimiter):
        if not any(fields):
            run = []
        elif len(run) < SAMPLE:
            runs.setdefault(len(sources) - len(run), run).append(fields)
        sources.append(source)
    offsets = list(accumulate(map(len, sources), initial=0))
    starts = [at for at, rows in runs.items() if at > SAMPLE and begins_table(rows)]
    tables = []
    for start, end in pairwise([0, *starts, len(sources)]):
        top = _records(text[offsets[start] : offsets[min(end, start + SAMPLE)]], delimiter)
        if rows := heading_rows([record.fields for record in top]):
            heading = "".join(sources[start + rows.start : start + rows.stop])
            tables.append(Table(offsets[start + rows.stop], offsets[end], CONTINUED + heading))
    return sources, tables
