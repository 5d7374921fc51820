"""A worker: which vendor libraries load, and what the drivers say of the cards."""

import contextlib
import ctypes
import sys
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from bonsai_desktop.engine.hardware import Gpu, looks_integrated
from bonsai_desktop.engine.survey import vulkan
from bonsai_desktop.system.processes.workers import Report
from bonsai_desktop.system.units import MIB

# Runtime: the libraries that must all load.
if sys.platform == "win32":
    _LIBRARIES = {
        "vulkan": ["vulkan-1.dll"],
        "cuda-13": ["cudart64_13.dll", "cublas64_13.dll"],
        # The archive brings libhipblas.dll and the rest.
        "rocm": ["amdhip64_7.dll"],
    }
else:
    _LIBRARIES = {
        "vulkan": ["libvulkan.so.1"],
        "cuda-12": ["libcudart.so.12", "libcublas.so.12"],
        "cuda-13": ["libcudart.so.13", "libcublas.so.13"],
        "rocm": ["libamdhip64.so.7", "libhipblas.so.3"],
        "sycl": ["libsycl.so"],
    }


def work(arguments: list[str], report: Report) -> None:
    """Reports step by step, so that a hang in the driver costs only what comes after it."""
    runtimes = [name for name, files in _LIBRARIES.items() if all(map(_loads, files))]
    report({"runtimes": runtimes})
    report({"nvidia": [asdict(card) for card in _nvidia_cards()]})
    if "vulkan" in arguments and "vulkan" in runtimes:
        report({"vulkan": vulkan.chips(_LIBRARIES["vulkan"][0])})


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library, winmode=0)
    except OSError:
        return False
    return True


def _names(processes: Any) -> tuple[str, ...]:
    if not processes:
        return ()
    import psutil

    names = []
    for process in sorted(processes, key=lambda process: -(process.usedGpuMemory or 0)):
        with contextlib.suppress(psutil.Error):
            names.append(psutil.Process(process.pid).name())
    return tuple(dict.fromkeys(names))[:3]


def _nvidia_cards() -> list[Gpu]:
    import pynvml

    def optional(function: Callable[..., Any], *arguments: object) -> Any:
        with contextlib.suppress(pynvml.NVMLError, pynvml.NVMLLibraryMismatchError):
            return function(*arguments)

    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError:
        return []
    driver = optional(pynvml.nvmlSystemGetDriverVersion) or ""
    cards = []
    for index in range(optional(pynvml.nvmlDeviceGetCount) or 0):
        handle = optional(pynvml.nvmlDeviceGetHandleByIndex, index)
        if not handle or not (name := optional(pynvml.nvmlDeviceGetName, handle)):
            continue
        memory = optional(pynvml.nvmlDeviceGetMemoryInfo, handle)
        total, free = (memory.total // MIB, memory.free // MIB) if memory else (0, 0)
        compute = optional(pynvml.nvmlDeviceGetCudaComputeCapability, handle) or ()
        cards.append(
            Gpu(
                "nvidia",
                name,
                vram_mib=total,
                # The figure wraps around when the card is over-committed.
                vram_free_mib=free if free <= total else 0,
                compute=".".join(map(str, compute)),
                driver=driver,
                display=optional(pynvml.nvmlDeviceGetDisplayActive, handle) != 0,
                programs=_names(
                    optional(pynvml.nvmlDeviceGetGraphicsRunningProcesses, handle) or ()
                ),
                integrated=not total or looks_integrated(name),
            )
        )
    optional(pynvml.nvmlShutdown)
    return cards
