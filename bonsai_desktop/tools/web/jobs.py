"""Runs a job of the web in a worker, which ends with Stop or when its time is up."""

import asyncio
import json
from collections.abc import Callable
from typing import Any

from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.processes.memory_cap import cap_memory
from bonsai_desktop.system.processes.workers import (
    Report,
    WorkerFailedError,
    read_input,
    run_worker,
)

JOB_SECONDS = 45.0
MAX_WORKER_BYTES = 2_000_000_000


async def run_job(worker: str, whom: str, **job: object) -> Any:
    """The job goes through a pipe, since other programs can read a command line."""
    reports: list[dict[str, Any]] = []
    try:
        async with asyncio.timeout(JOB_SECONDS):
            await run_worker(f"tools.web.{worker}", [], reports.append, json.dumps(job).encode())
    except TimeoutError as error:
        what = _("{host} took too long.").format(host=whom)
        raise BonsaiError(what, _("Try again in a few minutes.")) from error
    except WorkerFailedError as error:
        raise not_understood(whom, str(error)) from error
    if "problem" in reports[-1]:
        raise BonsaiError.from_dict(reports[-1]["problem"])
    return reports[-1]["result"]


def serve_job(do: Callable[..., object], report: Report) -> None:
    """The worker's side."""
    cap_memory(MAX_WORKER_BYTES)
    try:
        report({"result": do(**json.loads(read_input()))})
    except BonsaiError as problem:
        report({"problem": problem.to_dict()})


def not_understood(whom: str, details: str) -> BonsaiError:
    what = _("Bonsai could not read what {host} sent.").format(host=whom)
    return BonsaiError(what, _("Check the address, or try again later."), details=details)
