"""Runs a calculation in its worker, and words the outcome."""

import asyncio
import re
from collections.abc import Sequence
from typing import Any

from bonsai_desktop.documents.tables.doubts import explained
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _, ngettext
from bonsai_desktop.system.processes.workers import WorkerFailedError, run_worker
from bonsai_desktop.tools.calculating.catalogue import NamedTable
from bonsai_desktop.tools.calculating.charting import NoChartError, chart_of
from bonsai_desktop.tools.calculating.jobs import STARTED, Job, Result
from bonsai_desktop.tools.tool import Arguments, Outcome, ToolError

LOADING_SECONDS = 120.0
# Lets a worker that minds the time itself say how far it came.
GRACE_SECONDS = 0.5
_FENCED = re.compile(r"\s*```\w*\n(.*?)```\s*", re.DOTALL)


def unfenced(code: str) -> str:
    """Models write code as Markdown out of habit."""
    code = code.encode(errors="replace").decode()
    return fenced[1] if (fenced := _FENCED.fullmatch(code)) else code


def columns_of(tables: Sequence[NamedTable]) -> dict[str, dict[str, str]]:
    return {each.name: {c.name: c.kind for c in each.table.columns} for each in tables}


async def calculated(worker: str, job: Job, rows: Sequence[bytes]) -> Result:
    """Cancelling kills the worker, and so does the time limit."""
    results: list[Result] = []
    deadline: asyncio.Timeout | None = None

    def hear(report: Any) -> None:
        if report != STARTED:
            results.append(Result(**report))
        elif deadline and not deadline.expired():
            now = asyncio.get_running_loop().time()
            deadline.reschedule(now + job.limits.seconds + GRACE_SECONDS)

    packed = await asyncio.to_thread(job.packed, rows)
    try:
        async with asyncio.timeout(LOADING_SECONDS) as deadline:
            await run_worker(f"tools.calculating.{worker}", [], hear, packed)
    except TimeoutError:
        if not results:
            stopped = f"Stopped at the time limit of {job.limits.seconds:g} s. Find a quicker way."
            raise ToolError(stopped) from None
    except WorkerFailedError as error:
        what, advice = _("The calculation could not be run."), _("Try again, or restart Bonsai.")
        raise BonsaiError(what, advice, details=str(error)) from error
    finally:
        deadline = None
    return results[0]


def outcome_of(result: Result, arguments: Arguments, tables: Sequence[NamedTable]) -> Outcome:
    used = [each for each in tables if each.name in result.used]
    text, remarks = result.text, []
    for each in used:
        columns = [c for c in each.table.columns if c.name in result.used[each.name]]
        text = "\n".join([text, *explained(each.table, columns)])
        remarks += explained(each.table, columns, _)
    try:
        chart = chart_of(arguments, result.headings, result.rows)
        text += "\nThe user sees this as a chart." * bool(chart)
    except NoChartError as error:
        chart, text = None, f"{text}\nNo chart was drawn: {error}"
    line = _line(sum(each.table.row_count for each in used), result.files)
    text = text.encode(errors="replace").decode()
    return Outcome(text, line, chart, remark=" ".join(dict.fromkeys(remarks)))


def _line(rows: int, files: Sequence[str]) -> str:
    if rows:
        text = ngettext("Calculated from {count:,} row", "Calculated from all {count:,} rows", rows)
        return text.format(count=rows)
    return _("Calculated from {names}").format(names=", ".join(files)) if files else _("Calculated")
