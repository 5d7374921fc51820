"""Runs one of the app's own jobs in another process, where it can hang or crash harmlessly.

A worker is a module with `work(arguments, report)`. What it reports must fit JSON.
"""

import asyncio
import importlib
import json
import os
import re
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bonsai_desktop.system import i18n
from bonsai_desktop.system.processes.children import LONGEST_LINE, Child
from bonsai_desktop.system.tasks import call_on

FLAG = "--worker"
# A report is one or more lines: any number of these, then one of those.
_MORE, _LAST = "report+ ", "report. "
_PIECE = LONGEST_LINE // 2
_PACKAGE = "bonsai_desktop"

Report = Callable[[Any], None]


class WorkerFailedError(Exception):
    """Carries the worker's output."""


def own_program() -> tuple[list[str], Path]:
    """What runs `__main__`, and the folder to run it in."""
    if getattr(sys, "frozen", False):
        return [sys.executable], Path(sys.executable).parent
    # `-m` searches the working folder first, so that must not be one of the person's.
    return [sys.executable, "-m", _PACKAGE], Path(__file__).parents[3]


async def run_worker(
    module: str, arguments: list[str], on_report: Report, stdin: bytes = b"", grace: float = 0
) -> None:
    """`module` is named from the package, as `engine.nvml`.

    Cancelling kills the worker, once it has had `grace` seconds to end by itself.
    """
    loop = asyncio.get_running_loop()

    pieces: list[str] = []

    def on_line(line: str) -> None:
        if line.startswith((_MORE, _LAST)):
            pieces.append(line[len(_LAST) :])
        if line.startswith(_LAST):
            call_on(loop, on_report, json.loads("".join(pieces)))
            pieces.clear()

    program, folder = own_program()
    env = os.environ | {"LANGUAGE": i18n.language()}
    child = Child([*program, FLAG, module, *arguments], env, folder, on_line, stdin)
    try:
        await child.wait()
    finally:
        await child.stop(grace)
    if child.exited.exception() or child.exited.result():
        lines = [line for line in child.output.splitlines() if not line.startswith((_MORE, _LAST))]
        raise WorkerFailedError("\n".join(lines) or repr(child.exited))


def read_input() -> bytes:
    with os.fdopen(0, "rb", closefd=False) as source:
        return source.read()


def serve(module: str, arguments: list[str]) -> int:
    """The worker's side."""
    i18n.use_languages()
    writing = threading.Lock()

    def report(value: object) -> None:
        *more, last = re.findall(f".{{1,{_PIECE}}}", json.dumps(value))
        lines = ["", *(_MORE + piece for piece in more), _LAST + last, ""]
        # A windowed program has no sys.stdout, but it has the descriptor.
        with writing, os.fdopen(1, "wb", closefd=False) as output:
            output.write("\n".join(lines).encode())

    importlib.import_module(f"{_PACKAGE}.{module}").work(arguments, report)
    return 0
