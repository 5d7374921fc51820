"""System memory."""

import contextlib
import re
import warnings
from pathlib import Path

from bonsai_desktop.engine.survey import kernel
from bonsai_desktop.system.units import MIB


def mib(root: Path = Path("/")) -> tuple[int, int, int]:
    """Total, free and free swap, within a container's limit if there is one."""
    import psutil

    memory = psutil.virtual_memory()
    total, free, swap = memory.total, memory.available, 0
    # On Windows this needs performance counters, which can be switched off.
    with contextlib.suppress(OSError, RuntimeError), warnings.catch_warnings(action="ignore"):
        swap = psutil.swap_memory().free
    for group in kernel.control_groups(root):
        limit = kernel.read(group / "memory.max")
        # File pages can be dropped, so only anonymous memory counts as taken.
        taken = re.search(r"^anon (\d+)", kernel.read(group / "memory.stat"), re.MULTILINE)
        if limit.isdecimal() and taken:
            total, free = min(total, int(limit)), min(free, max(0, int(limit) - int(taken[1])))
    return total // MIB, free // MIB, swap // MIB
