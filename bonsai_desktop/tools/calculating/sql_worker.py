"""A worker: runs one query that can only read, on tables in its own memory."""

import contextlib
import csv
import io
import json
import re
import sqlite3
from dataclasses import asdict
from typing import Any

from bonsai_desktop.documents.tables.table import ColumnKind, Field
from bonsai_desktop.system.processes.workers import Report
from bonsai_desktop.tools.calculating.jobs import STARTED, Job, Result, received, shortened
from bonsai_desktop.tools.calculating.sql_functions import add_functions

_ALLOWED = (
    *(sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ),
    *(sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE),
)
# People write both "Car" and "car".
_TYPES = {ColumnKind.NUMBER: "NUMERIC", ColumnKind.DATE: "TEXT"}
_TEXT = "TEXT COLLATE NOCASE"
_TOKEN = re.compile(
    r"""'[^']*'|(?:"[^"]*")+|`[^`]*`|\[[^]]*]|--[^\n]*|/\*.*?(?:\*/|$)|/""", re.DOTALL
)
_DIVIDED = "*1.0/"
_DATE_FORMAT = re.compile(r"strftime\s*\(\s*'([^']*)'", re.IGNORECASE)


def work(arguments: list[str], report: Report) -> None:
    job, rows = received()
    with contextlib.closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        _load(database, job, rows)
        report(STARTED)
        report(asdict(_answer(database, job)))


def _load(database: sqlite3.Connection, job: Job, rows: dict[str, bytes]) -> None:
    # A large sort would spill onto the disk.
    database.execute("PRAGMA temp_store = MEMORY")
    database.execute("BEGIN")
    for table, columns in job.tables.items():
        typed = (f"{name} {_TYPES.get(ColumnKind(kind), _TEXT)}" for name, kind in columns.items())
        database.execute(f"CREATE TABLE {table} ({', '.join(typed)})")
        marks = ", ".join("?" * len(columns))
        database.executemany(f"INSERT INTO {table} VALUES ({marks})", json.loads(rows[table]))
    database.execute("COMMIT")
    size = database.execute(
        "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    )
    database.execute(f"PRAGMA hard_heap_limit = {size.fetchone()[0] * 2 + job.limits.memory}")


def _answer(database: sqlite3.Connection, job: Job) -> Result:
    result, texts = Result(""), list[str]()

    def authorise(action: int, table: str | None, column: str | None, *_where: Any) -> int:
        if action == sqlite3.SQLITE_READ and table:
            result.used.setdefault(table.lower(), []).append(column or "")
        return sqlite3.SQLITE_OK if action in _ALLOWED else sqlite3.SQLITE_DENY

    words = _TOKEN.sub(" ", job.code)
    add_functions(database, bool(re.search(r"\bover\b", words, re.IGNORECASE)), texts)
    database.set_authorizer(authorise)
    try:
        _check_date_formats(database, job.code)
        query = _TOKEN.sub(_strict, job.code)
        _fetch(database.execute(query), job, result)
    except MemoryError:
        return Result("Stopped at the memory limit. Ask for less at once.", failed=True)
    except (sqlite3.Error, ValueError) as error:
        return Result(shortened(_explained(error, texts), job.limits.characters), failed=True)
    # Quarters and medians are often written to rely on what SQLite does otherwise.
    if re.search(rf"{re.escape(_DIVIDED)}\s*\d+(?![\d.])", query):
        result.text += "\nHere 7/2 is 3.5. For a whole number, write CAST(a / b AS INTEGER)."
    return result


def _strict(token: re.Match[str]) -> str:
    """SQLite takes an unknown name in double quotes for text, and 7/2 for 3."""
    text = token[0]
    if text.startswith('"'):
        return "`" + text[1:-1].replace('""', '"').replace("`", "``") + "`"
    return _DIVIDED if text == "/" else text


def _check_date_formats(database: sqlite3.Connection, query: str) -> None:
    """An unknown code gives NULL, which would put all rows in one group."""
    for form in filter(None, _DATE_FORMAT.findall(query)):
        if database.execute("SELECT strftime(?, '2000-01-01')", [form]).fetchone() == (None,):
            raise ValueError(f"strftime does not know '{form}'. Use %Y %m %d %H %M %S %w %W %j")


def _fetch(cursor: sqlite3.Cursor, job: Job, result: Result) -> None:
    if not cursor.description:
        raise ValueError("the query is empty")
    result.headings = [each[0].replace(_DIVIDED, "/") for each in cursor.description]
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(result.headings)
    count = shown = 0
    for count, row in enumerate(cursor, 1):
        if count <= job.data_rows:
            result.rows.append([*map(_field, row)])
        if count == 1 or output.tell() < job.limits.characters * 0.9:
            writer.writerow("NULL" if value is None else _written(value) for value in row)
            shown = count
    result.text = shortened(output.getvalue().rstrip("\n"), job.limits.characters)
    if shown < count:
        result.text += f"\n[Only the first {shown} of {count} rows. Add up or filter in SQL.]"
    elif not count:
        result.text += "\n[No rows.]"


def _written(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _field(value: Field | bytes) -> Field:
    return str(value)[:200] if isinstance(value, str | bytes) else value


def _explained(error: Exception, texts: list[str]) -> str:
    if texts:
        return f"{texts[0][:60]!r} is text, which cannot be added up. Name a column of numbers."
    if "not authorized" in str(error) or "authorization denied" in str(error):
        return "Only SELECT is allowed: the tables cannot be changed."
    if "no such column" in str(error):
        return f"{error}. If it is a text, put it in single quotes."
    if "no such function" in str(error):
        return f"{error}. This is SQLite: for a date's month, write strftime('%Y-%m', date)."
    return f"{str(error).rstrip('.')}."
