"""Starts a process that cannot outlive this one, even after `kill -9`."""

import contextlib
import ctypes
import importlib
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

Process = subprocess.Popen[bytes]

_starting = threading.Lock()


@contextlib.contextmanager
def tethered(
    argv: Sequence[str],
    env: Mapping[str, str],
    cwd: Path | None,
    *,
    piped: bool,
    stderr: int = subprocess.STDOUT,
) -> Iterator[Process]:
    """By default all output comes on `stdout`. The calling thread must outlive the process:
    Linux sends its parent-death signal when the thread that forked ends.
    """
    with _starting:
        process = subprocess.Popen(
            _spelled(argv),
            env=env,
            cwd=cwd,
            stdin=subprocess.PIPE if piped else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=stderr,
            **_start_options(),
        )
    with process, contextlib.ExitStack() as stack:
        stack.callback(process.kill)
        stack.enter_context(_tie(process))
        yield process


def import_between_forks(name: str) -> None:
    """For a library with fork hooks. Imported during a fork, only its second hook would run."""
    with _starting:
        importlib.import_module(name)


if sys.platform == "win32":
    from ctypes import wintypes

    from bonsai_desktop.system.processes.ascii_paths import ascii_spelling

    class JobLimits(ctypes.Structure):
        """JOBOBJECT_EXTENDED_LIMIT_INFORMATION."""

        _fields_ = (
            ("time_limits", ctypes.c_int64 * 2),
            ("flags", wintypes.DWORD),
            ("working_set", ctypes.c_size_t * 2),
            ("process_limit", wintypes.DWORD),
            ("affinity", ctypes.c_size_t),
            ("scheduling", wintypes.DWORD * 2),
            ("io_counters", ctypes.c_uint64 * 6),
            ("memory_limits", ctypes.c_size_t * 4),
        )

    EXTENDED_LIMITS = 9
    _KILL_ON_JOB_CLOSE = 0x2000
    _SET_QUOTA_AND_TERMINATE = 0x0101
    _NO_ERROR_DIALOGS = 0x8003

    kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    kernel.CreateJobObjectW.restype = wintypes.HANDLE
    kernel.OpenProcess.restype = wintypes.HANDLE

    def _spelled(argv: Sequence[str]) -> list[str]:
        """The engine opens some files by the code page, which cannot spell every profile."""
        if argv[0] == sys.executable:
            return list(argv)
        paths = {word: Path(word) for word in argv[1:] if not word.isascii()}
        short = {word: str(ascii_spelling(p)) for word, p in paths.items() if p.is_absolute()}
        return [short.get(word, word) for word in argv]

    def _start_options() -> dict[str, Any]:
        # Children inherit this mode. Without it a missing DLL opens a dialog and waits there.
        kernel.SetErrorMode(_NO_ERROR_DIALOGS)
        return {"creationflags": subprocess.CREATE_NO_WINDOW}

    @contextlib.contextmanager
    def _tie(process: Process) -> Iterator[None]:
        job = wintypes.HANDLE(kernel.CreateJobObjectW(None, None))
        child = wintypes.HANDLE(kernel.OpenProcess(_SET_QUOTA_AND_TERMINATE, False, process.pid))
        limits = JobLimits(flags=_KILL_ON_JOB_CLOSE)
        try:
            tied = kernel.SetInformationJobObject(
                job, EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits)
            ) and kernel.AssignProcessToJobObject(job, child)
            if not tied and process.poll() is None:
                raise ctypes.WinError(ctypes.get_last_error())
            yield
        finally:
            kernel.CloseHandle(child)
            kernel.CloseHandle(job)

    def end(process: Process, *, force: bool) -> None:
        # A process without a console cannot be asked politely.
        process.kill()

else:
    _SET_PARENT_DEATH_SIGNAL = 1
    # The guard reads a pipe that only this process holds open, and the kernel closes it at death.
    _GUARD = 'read line; kill -s KILL -- "-$1"'

    def _spelled(argv: Sequence[str]) -> list[str]:
        return list(argv)

    def _start_options() -> dict[str, Any]:
        return {"start_new_session": True, "preexec_fn": _parent_death_signal()}

    def _parent_death_signal() -> Callable[[], None] | None:
        if sys.platform != "linux":
            return None
        # Looked up before the fork: another thread may hold the loader's lock during it.
        prctl, parent = ctypes.CDLL(None).prctl, os.getpid()

        def arm() -> None:
            prctl(_SET_PARENT_DEATH_SIGNAL, int(signal.SIGKILL), 0, 0, 0)
            if os.getppid() != parent:
                os._exit(1)

        return arm

    @contextlib.contextmanager
    def _tie(process: Process) -> Iterator[None]:
        """The only tie on macOS. On Linux it also reaches what a wrapper script started."""
        with subprocess.Popen(
            ["/bin/sh", "-c", _GUARD, "bonsai-guard", str(process.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ):
            yield

    def end(process: Process, *, force: bool) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL if force else signal.SIGTERM)
