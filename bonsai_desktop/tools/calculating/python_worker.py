"""A worker: runs code in Monty, whose only files are copies in this process's memory."""

import ast
import csv
import datetime
import io
import json
import re
import sys
from collections.abc import Callable
from dataclasses import asdict
from decimal import Decimal
from functools import cache, partial
from pathlib import Path, PurePosixPath
from typing import Any

import pydantic_monty as monty

from bonsai_desktop.documents.tables.table import Field
from bonsai_desktop.system.processes.workers import Report
from bonsai_desktop.tools.calculating.jobs import MODULES, STARTED, Job, Result, received, shortened

_CHANGES = re.compile(r"write|append|mkdir|unlink|rmdir|rename|create")
_LONGEST_NUMBER = 100_000


def work(arguments: list[str], report: Report) -> None:
    job, rows = received()
    sys.set_int_max_str_digits(_LONGEST_NUMBER)
    report(asdict(run(job, rows, partial(report, STARTED))))


def run(job: Job, rows: dict[str, bytes], on_start: Callable[[], None]) -> Result:
    result, printed = Result(""), _Printed(job.limits.characters)
    limits: monty.ResourceLimits = {
        "max_feed_duration_secs": job.limits.seconds,
        "max_memory": job.limits.memory,
    }
    offset = datetime.datetime.now().astimezone().utcoffset() or datetime.timedelta()
    zone: monty.TimeZone = {"offset_seconds": int(offset.total_seconds())}
    files = _files(job, rows, result)
    with (
        monty.Monty(binary_path=_program(), max_processes=1) as pool,
        pool.checkout(limits=limits, os_policy={"sleep": "zero", "timezone": zone}) as session,
    ):
        on_start()
        try:
            imports, assigned = _left_unsaid(job.code)
            session.feed_run(imports)
            value = session.feed_run(job.code, print_callback=printed.add, os=files)
            if value is None and assigned and not printed.text:
                value = session.feed_run(assigned)
            last = "" if value is None else _written(value)
            result.headings, result.rows = _as_rows(value, job.data_rows)
        except (monty.MontyRuntimeError, monty.MontySyntaxError) as error:
            last, result.failed = error.display(), True
        except (monty.MontyError, MemoryError, ValueError) as error:
            last, result.failed = f"{type(error).__name__}: {error}", True
    result.text = shortened(printed.text + last, job.limits.characters).rstrip()
    return result


def _left_unsaid(code: str) -> tuple[str, str]:
    """Models forget imports, and end on `result = …`. Returns those imports, and that name."""
    try:
        tree = ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return "pass", ""
    owners = (node.value for node in ast.walk(tree) if isinstance(node, ast.Attribute))
    used = {owner.id for owner in owners if isinstance(owner, ast.Name)} & {*MODULES.split(", ")}
    imports = "".join(f"import {name}\n" for name in sorted(used)) + "pass"
    match tree.body[-1:]:
        case [ast.Assign(targets=[ast.Name(id=name)]) | ast.AugAssign(target=ast.Name(id=name))]:
            return imports, name
    return imports, ""


def _program() -> Path | None:
    """A package carries it among its libraries. Elsewhere Monty finds it."""
    if not getattr(sys, "frozen", False):
        return None
    return Path(vars(sys)["_MEIPASS"], "monty.exe" if sys.platform == "win32" else "monty")


class _Printed:
    """Keeps the start and the end, however much is printed."""

    def __init__(self, limit: int) -> None:
        self.text, self._limit = "", limit

    def add(self, _stream: str, text: str) -> None:
        self.text += text
        if len(self.text) > 2 * self._limit:
            self.text = self.text[: self._limit] + self.text[-self._limit :]


class _ReadOnly(monty.OSAccess):
    def dispatch(
        self,
        function_name: monty.OsFunction,
        args: tuple[Any, ...],
        kwargs: dict[str, Any] | None = None,
        *,
        is_async: bool = False,
    ) -> Any:
        opens_to_write = function_name == "open" and set(args[1]) - set("rbt")
        if opens_to_write or _CHANGES.search(function_name):
            raise PermissionError("files can only be read. Print the result.")
        return super().dispatch(function_name, args, kwargs, is_async=is_async)


def _files(job: Job, rows: dict[str, bytes], result: Result) -> _ReadOnly:
    """Notes in `result` which of them are read."""

    @cache
    def content(path: PurePosixPath) -> str:
        if not (table := job.table_files.get(path.name)):
            result.files.append(path.name)
            return job.text_files[path.name]
        columns = [*job.tables[table]]
        # Code that names no column takes them by their place.
        result.used[table] = [name for name in columns if name in job.code] or columns
        output = io.StringIO()
        csv.writer(output, lineterminator="\n").writerows([columns, *json.loads(rows[table])])
        return output.getvalue()

    names = job.text_files | job.table_files
    files = [monty.CallbackFile(f"/{name}", content, lambda path, data: None) for name in names]
    return _ReadOnly(files, max_total_file_bytes=None)


def _written(value: object) -> str:
    return str(value) if isinstance(value, str | Decimal | datetime.date) else repr(value)


def _as_rows(value: object, most: int) -> tuple[list[str], list[list[Field]]]:
    """The headings and the first rows of what has the shape of a table."""
    if isinstance(value, dict):
        value = _dict_as_rows(value)
    if not isinstance(value, list | tuple) or not (rows := [*value[: most + 1]]):
        return [], []
    if all(isinstance(row, dict) for row in rows):
        keys = [*dict.fromkeys(key for row in rows for key in row)]
        rows = [[*map(str, keys)], *([row.get(key) for key in keys] for row in rows)]
    if not all(isinstance(row, list | tuple) and len(row) == len(rows[0]) for row in rows):
        return [], []
    has_headings = all(isinstance(cell, str) for cell in rows[0])
    headings = [*rows.pop(0)] if has_headings else [""] * len(rows[0])
    return headings, [[*map(_field, row)] for row in rows[:most]]


def _dict_as_rows(value: dict[Any, Any]) -> list[Any]:
    items = [*value.values()]
    if all(isinstance(item, dict) for item in items):
        return [{"": label, **item} for label, item in value.items()]
    if not all(isinstance(item, list | tuple) for item in items):
        return [*value.items()]
    # Columns by their headings, if the first holds labels.
    if len(set(map(len, items))) == 1 and all(isinstance(cell, str) for cell in items[0]):
        return [[*map(str, value)], *zip(*items, strict=True)]
    return [(label, *item) for label, item in value.items()]


def _field(value: object) -> Field:
    if value is None or isinstance(value, float):
        return value
    if isinstance(value, Decimal) and not value.is_finite():
        return None
    if isinstance(value, int | Decimal) and not isinstance(value, bool) and -1e300 < value < 1e300:
        return float(value)
    return str(value)[:200]
