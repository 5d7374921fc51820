"""The tables of a chat, by the names that a model uses."""

import json
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.documents.attachments import Attachments
from bonsai_desktop.documents.tables.doubts import explained
from bonsai_desktop.documents.tables.names import sql_name
from bonsai_desktop.documents.tables.table import Column, ColumnKind, Field, Table

# What a model is told of one file must stay short.
MOST_TABLES = 8
MOST_COLUMNS = 40
_LONGEST_VALUE = 40


class NamedTable(NamedTuple):
    name: str
    table: Table
    document: Attachment
    # Its place among the document's tables.
    number: int


async def named_tables(documents: Sequence[Attachment], files: Attachments) -> list[NamedTable]:
    """A name depends on earlier documents only, so what a model was told stays true."""
    named: dict[str, NamedTable] = {}
    seen: set[str] = set()
    for document in documents:
        if document.sha256 in seen or not document.rows:
            continue
        seen.add(document.sha256)
        tables, stem = await files.tables(document), PurePosixPath(document.name).stem
        has_sheets = len({table.sheet for table in tables}) > 1
        for number, table in enumerate(tables):
            name = sql_name(table.sheet if has_sheets else stem, named, "data")
            named[name] = NamedTable(name, table, document, number)
    return [*named.values()]


async def rows_of(tables: Sequence[NamedTable], files: Attachments) -> list[bytes]:
    documents = {each.document.sha256: each.document for each in tables}
    rows = {sha256: await files.table_rows(document) for sha256, document in documents.items()}
    return [rows[each.document.sha256][each.number] for each in tables]


def described(tables: Sequence[NamedTable]) -> str:
    """Of one document, for the model."""
    texts = [*map(_description, tables[:MOST_TABLES])]
    if others := tables[MOST_TABLES:]:
        texts.append("More tables: " + ", ".join(each.name for each in others))
    return "\n\n".join(texts)


def listed(tables: Sequence[NamedTable]) -> str:
    """As a reminder, after a mistake."""
    return "; ".join(
        f"{each.name}({', '.join(column.name for column in each.table.columns)})" for each in tables
    )


def _description(named: NamedTable) -> str:
    name, table = named.name, named.table
    columns, others = table.columns[:MOST_COLUMNS], table.columns[MOST_COLUMNS:]
    lines = [
        f"Table {name} (in Python, the file {name}.csv). Rows: {table.row_count}.",
        "Columns: " + ", ".join(map(_column, columns)),
    ]
    if others:
        lines.append(f"And {len(others)} more columns, up to {others[-1].name}.")
    lines += ["First rows:", *(_values(row[:MOST_COLUMNS]) for row in table.first_rows)]
    if table.totals:
        lines.append(f"Rows of totals that are not in the table: {table.totals}.")
    return "\n".join(lines + explained(table, columns))


def _column(column: Column) -> str:
    facts: list[str] = ["date as YYYY-MM-DD" if column.kind == ColumnKind.DATE else column.kind]
    if column.unit:
        facts.append(column.unit)
    if column.heading.lower().replace(" ", "_") != column.name:
        facts.append(f"headed {_values([column.heading])}")
    if column.choices:
        facts.append(f"one of {_values(column.choices)}")
    return f"{column.name} ({'; '.join(facts)})"


def _values(row: Sequence[Field]) -> str:
    short = [
        f"{value[:_LONGEST_VALUE]}…" if isinstance(value, str) and value[_LONGEST_VALUE:] else value
        for value in row
    ]
    return json.dumps(short, ensure_ascii=False)[1:-1]
