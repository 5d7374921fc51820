"""Starting programs, and what a tree of processes has used. Linux only."""

import asyncio
import contextlib
import os
import signal
import subprocess
import time

import psutil

PATIENCE_SECONDS = 300
_NOT_INHERITED = ("BONSAI_", "LLAMA_", "GGML_", "OLLAMA_")


def environment(**variables):
    kept = {
        name: text
        for name, text in os.environ.items()
        if not name.startswith(_NOT_INHERITED) and not name.lower().endswith("_proxy")
    }
    return kept | {name: str(value) for name, value in variables.items()}


@contextlib.asynccontextmanager
async def running(*command, env, **streams):
    """In a process group of its own, which ends with the block."""
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    process = await asyncio.create_subprocess_exec(
        *map(str, command), env=env, start_new_session=True, **quiet | streams
    )
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError, TimeoutError):
            if process.returncode is None:
                os.kill(process.pid, signal.SIGTERM)
            await asyncio.wait_for(process.wait(), 20)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()


async def eventually(attempt, errors=(), every=0.01):
    """The first true result."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with contextlib.suppress(*errors):
            if result := await attempt():
                return result
        await asyncio.sleep(every)
    raise TimeoutError(f"{attempt.__qualname__} did not come true")


class Tree:
    """A process and its descendants, the engine aside."""

    def __init__(self, pid):
        self._root = psutil.Process(pid)

    def processor_seconds(self):
        return self._sum(lambda process: sum(process.cpu_times()[:4]))

    def megabytes(self):
        return self._sum(lambda process: process.memory_full_info().pss) / 1e6

    def _sum(self, amount):
        total = 0
        for process in (self._root, *self._root.children(recursive=True)):
            with contextlib.suppress(psutil.NoSuchProcess):
                total += amount(process) if process.name() != "llama-server" else 0
        return total
