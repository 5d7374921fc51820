"""Tells a slow engine from a stuck one."""

import contextlib
import time

from bonsai_desktop.system.units import MIB

# Answering health checks alone stays well under this share of a core.
BUSY_SHARE = 0.05


class ProcessActivity:
    """A first load that compiles kernels is silent for minutes, but it is not idle."""

    def __init__(self) -> None:
        self._last = (time.monotonic(), 0.0, 0)

    def is_working(self, pid: int | None) -> bool:
        """Whether the process computed or read anything since the last call. Blocking."""
        then, computed_before, moved_before = self._last
        now, (computed, moved) = time.monotonic(), _totals(pid)
        self._last = now, computed, moved
        busy = computed - computed_before > BUSY_SHARE * (now - then)
        return busy or abs(moved - moved_before) > MIB


def _totals(pid: int | None) -> tuple[float, int]:
    """Processor seconds, and bytes held, read or written, of a process and its children."""
    import psutil

    seconds, moved = 0.0, 0
    if pid is None:
        return seconds, moved
    with contextlib.suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in (root, *root.children(recursive=True)):
            times = process.cpu_times()
            seconds += times.user + times.system
            moved += process.memory_info().rss
            if hasattr(process, "io_counters"):
                counters = process.io_counters()
                moved += counters.read_bytes + counters.write_bytes
    return seconds, moved
