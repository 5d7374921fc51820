"""Finds out what this computer has."""

import asyncio
import contextlib
import logging
import platform
import shutil
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bonsai_desktop.engine.hardware import Gpu, Hardware
from bonsai_desktop.engine.survey import graphics, memory, processor
from bonsai_desktop.system.processes.workers import WorkerFailedError, run_worker
from bonsai_desktop.system.units import MIB

DRIVER_SECONDS = 10.0

log = logging.getLogger(__name__)


class Survey:
    """Looks at the hardware, and remembers what it saw."""

    def __init__(self, disk: Path) -> None:
        self.latest: Hardware | None = None
        self._disk = disk
        self._ask_drivers = True
        self._looking = asyncio.Lock()

    async def known(self) -> Hardware:
        async with self._looking:
            return self.latest or await self._look()

    async def now(self) -> Hardware:
        """With the memory that is free at this moment."""
        async with self._looking:
            return await self._look()

    async def _look(self) -> Hardware:
        hardware = self.latest or await asyncio.to_thread(_fixed_parts)
        if self._ask_drivers:
            hardware = await self._with_drivers(hardware)
        self.latest = await asyncio.to_thread(_with_free_space, hardware, self._disk)
        return self.latest

    async def _with_drivers(self, hardware: Hardware) -> Hardware:
        """In another process, since a broken driver can hang or crash its caller."""
        found: dict[str, Any] = {}
        unsure = not self.latest and any(gpu.vendor in ("amd", "intel") for gpu in hardware.gpus)
        try:
            async with asyncio.timeout(DRIVER_SECONDS):
                await run_worker("engine.survey.drivers", ["vulkan"] * unsure, found.update)
        except (TimeoutError, WorkerFailedError) as error:
            log.warning("The graphics driver did not answer: %r", error)
        gpus = tuple(_as_vulkan_says(gpu, found.get("vulkan", ())) for gpu in hardware.gpus)
        if nvidia := [Gpu(**card) for card in found.get("nvidia", ())]:
            others = [gpu for gpu in gpus if gpu.vendor != "nvidia"]
            if hardware.os == "windows" and len(nvidia) == 1 and not others:
                # Windows can report no display on the only card, which must be driving one.
                nvidia = [replace(nvidia[0], display=True)]
            gpus = (*nvidia, *others)
        self._ask_drivers = bool(nvidia)
        return replace(hardware, gpus=gpus, runtimes=tuple(found.get("runtimes", ())))


def _as_vulkan_says(gpu: Gpu, chips: Sequence[dict[str, Any]]) -> Gpu:
    if chip := next((chip for chip in chips if chip["pci_id"] == gpu.pci_id), None):
        return replace(gpu, integrated=chip["integrated"], vulkan_driver=str(chip["driver"]))
    return gpu


def _fixed_parts() -> Hardware:
    system = {"win32": "windows", "darwin": "macos"}.get(sys.platform, "linux")
    name, arch = processor.name(), processor.architecture()
    libc, libc_version = platform.libc_ver() if system == "linux" else ("", "")
    versions = {"windows": platform.version(), "macos": platform.mac_ver()[0]}
    return Hardware(
        os=system,
        arch=arch,
        cpu_cores=processor.usable_cores(),
        ram_mib=0,
        ram_free_mib=0,
        gpus=tuple(graphics.cards(arch, name)),
        cpu_name=name,
        cpu_features=processor.features(),
        os_version=versions.get(system) or platform.release(),
        glibc=libc_version if libc == "glibc" else "",
    )


def _with_free_space(hardware: Hardware, disk: Path) -> Hardware:
    total, free, swap = memory.mib()
    with contextlib.suppress(OSError):
        existing = next((folder for folder in (disk, *disk.parents) if folder.exists()), disk)
        hardware = replace(hardware, disk_free_mib=shutil.disk_usage(existing).free // MIB)
    return replace(hardware, ram_mib=total, ram_free_mib=free, swap_free_mib=swap)
