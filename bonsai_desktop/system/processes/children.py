"""Child processes, each kept by a thread of its own so that the event loop never waits."""

import asyncio
import contextlib
import os
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bonsai_desktop.system.processes import tether
from bonsai_desktop.system.tasks import in_daemon_thread

LONGEST_LINE = 16_384
KEPT_LINES = 2_000
SECONDS_TO_DIE = 5.0


class Child:
    """Starts at once. `exited` gives the exit code, or the OSError that kept it from starting."""

    def __init__(
        self,
        argv: Sequence[str],
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        on_line: Callable[[str], None] | None = None,
        stdin: bytes = b"",
    ) -> None:
        """`on_line` is called on the child's thread. The child must read `stdin` first."""
        self._stdin = stdin
        self.line_count = 0
        self._lines: deque[str] = deque(maxlen=KEPT_LINES)
        self._process: tether.Process | None = None
        self._unwanted = False
        self._lock = threading.Lock()
        environment = dict(os.environ if env is None else env)
        self.exited = in_daemon_thread(lambda: self._keep(argv, environment, cwd, on_line))

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    @property
    def output(self) -> str:
        with self._lock:
            return "\n".join(self._lines)

    async def wait(self, seconds: float | None = None) -> bool:
        """Whether it has ended within that time."""
        await asyncio.wait([self.exited], timeout=seconds)
        return self.exited.done()

    async def stop(self, grace: float = 0) -> None:
        """Terminate, then kill once `grace` seconds have passed."""
        try:
            if grace:
                self._end(force=False)
                await self.wait(grace)
        finally:
            self._end(force=True)
        # Bounded, because a process stuck inside a driver cannot even be killed.
        if await self.wait(SECONDS_TO_DIE):
            self.exited.exception()

    def _end(self, *, force: bool) -> None:
        with self._lock:
            self._unwanted = True
            if self._process and self._process.returncode is None:
                tether.end(self._process, force=force)

    def _keep(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        cwd: Path | None,
        on_line: Callable[[str], None] | None,
    ) -> int:
        with tether.tethered(argv, env, cwd, piped=bool(self._stdin)) as process:
            with self._lock:
                self._process = process
                if self._unwanted:
                    tether.end(process, force=True)
            if process.stdin:
                with contextlib.suppress(OSError), process.stdin:
                    process.stdin.write(self._stdin)
                self._stdin = b""
            assert process.stdout
            while raw := process.stdout.readline(LONGEST_LINE):
                line = raw.decode(errors="replace").rstrip("\r\n")
                with self._lock:
                    self._lines.append(line)
                    self.line_count += 1
                if on_line:
                    on_line(line)
            return process.wait()


@dataclass(frozen=True)
class ProcessResult:
    """`code` is None for a program that could not start or did not end in time."""

    code: int | None
    output: str


async def run(
    argv: Sequence[str],
    seconds: float,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
) -> ProcessResult:
    child = Child(argv, env, cwd)
    try:
        if not await child.wait(seconds):
            return ProcessResult(None, child.output)
        with contextlib.suppress(OSError):
            return ProcessResult(child.exited.result(), child.output)
        return ProcessResult(None, repr(child.exited.exception()))
    finally:
        await child.stop()
