"""Lets a worker run out of memory before the computer does."""

import contextlib
import sys

if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    from bonsai_desktop.system.processes.tether import EXTENDED_LIMITS, JobLimits, kernel

    _LIMIT_PROCESS_MEMORY = 0x0100
    _THIS_PROCESS = wintypes.HANDLE(-1)

    def cap_memory(size: int) -> None:
        job = wintypes.HANDLE(kernel.CreateJobObjectW(None, None))
        limits = JobLimits(flags=_LIMIT_PROCESS_MEMORY)
        limits.memory_limits[0] = size
        kernel.SetInformationJobObject(
            job, EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits)
        )
        kernel.AssignProcessToJobObject(job, _THIS_PROCESS)

else:
    import resource

    def cap_memory(size: int) -> None:
        """macOS has no such limit. Everywhere, a crash leaves no dump of the memory on disk."""
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if sys.platform == "linux":
            # Refused when the system's own limit is lower already.
            with contextlib.suppress(ValueError):
                resource.setrlimit(resource.RLIMIT_DATA, (size, size))
