"""Runs one of the app's own jobs in another process, where it can hang or crash harmlessly.

A worker is a module with `work(arguments, report)`. What it reports must fit JSON.
"""

import asyncio
import importlib
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bonsai_desktop.system.children import Child
from bonsai_desktop.system.tasks import call_on

FLAG = "--worker"
_MARK = "report "
_PACKAGE = "bonsai_desktop"

Report = Callable[[Any], None]


class WorkerFailedError(Exception):
    """Carries the worker's output."""


async def run_worker(module: str, arguments: list[str], on_report: Report) -> None:
    """Cancelling kills the worker. `module` is named from the package, as `engine.nvml`."""
    loop = asyncio.get_running_loop()

    def on_line(line: str) -> None:
        if line.startswith(_MARK):
            call_on(loop, on_report, json.loads(line.removeprefix(_MARK)))

    program = [sys.executable]
    folder = None
    if not getattr(sys, "frozen", False):
        # `-m` searches the working folder first, so that must not be one of the person's.
        program, folder = [*program, "-m", _PACKAGE], Path(__file__).parents[2]
    child = Child([*program, FLAG, module, *arguments], cwd=folder, on_line=on_line)
    try:
        await child.wait()
    finally:
        await child.stop()
    if child.exited.exception() or child.exited.result():
        lines = [line for line in child.output.splitlines() if not line.startswith(_MARK)]
        raise WorkerFailedError("\n".join(lines) or repr(child.exited))


def serve(module: str, arguments: list[str]) -> int:
    """The worker's side."""

    def report(value: object) -> None:
        # A windowed program has no sys.stdout, but it has the descriptor.
        os.write(1, f"\n{_MARK}{json.dumps(value)}\n".encode())

    importlib.import_module(f"{_PACKAGE}.{module}").work(arguments, report)
    return 0
