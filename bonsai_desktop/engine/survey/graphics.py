"""Graphics chips as the operating system lists them, without loading any driver."""

import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from bonsai_desktop.engine.hardware import Gpu, looks_integrated, vendor_of
from bonsai_desktop.engine.survey import kernel
from bonsai_desktop.system.units import MIB

_PCI_VENDORS = {"0x10de": "NVIDIA", "0x1002": "AMD", "0x8086": "Intel"}
_DISPLAY_CLASS = r"SYSTEM\CurrentControlSet\Control\Class\{4d36e968-e325-11ce-bfc1-08002be10318}"
# Firmware sets aside up to this much of the system's memory for a built-in AMD chip.
_LARGEST_CARVE_OUT_MIB = 2_048


def cards(arch: str, processor: str) -> list[Gpu]:
    if sys.platform == "win32":
        return list(windows_cards(kernel.registry))
    if sys.platform == "darwin":
        # The engine for Intel Macs runs on the processor alone.
        return [Gpu("apple", processor, integrated=True)] if arch == "arm64" else []
    return list(linux_cards(Path("/sys/class/drm")))


def windows_cards(registry: Callable[[str, str], object]) -> Iterator[Gpu]:
    for index in range(16):
        key = rf"{_DISPLAY_CLASS}\{index:04}"
        name = registry(key, "DriverDesc")
        if not isinstance(name, str) or vendor_of(name) == "other":
            continue
        size = registry(key, "HardwareInformation.qwMemorySize")
        if isinstance(size, bytes):
            size = int.from_bytes(size, "little")
        total = size // MIB if isinstance(size, int) else 0
        ids = re.search(r"ven_(\w{4})&dev_(\w{4})", str(registry(key, "MatchingDeviceId")).lower())
        yield Gpu(
            vendor_of(name),
            name,
            vram_mib=total,
            # Windows does not say here; the engine's device list does, once there is an engine.
            vram_free_mib=total * 85 // 100,
            integrated=looks_integrated(name),
            pci_id=":".join(ids.groups()) if ids else "",
        )


def linux_cards(drm: Path) -> Iterator[Gpu]:
    for card in sorted(drm.glob("card*")):
        device = card / "device"
        maker = _PCI_VENDORS.get(kernel.read(device / "vendor"))
        if not maker or not re.fullmatch(r"card\d+", card.name):
            continue
        total = int(kernel.read(device / "mem_info_vram_total") or 0) // MIB
        used = int(kernel.read(device / "mem_info_vram_used") or 0) // MIB
        built_in = {
            "AMD": total <= _LARGEST_CARVE_OUT_MIB,
            # Intel's built-in graphics always sit at this address.
            "Intel": device.resolve().name.endswith(":00:02.0"),
        }
        yield Gpu(
            maker.lower(),
            kernel.read(device / "product_name") or maker,
            vram_mib=total,
            vram_free_mib=total - used,
            display=any(kernel.read(port) == "connected" for port in card.glob("card*/status")),
            integrated=built_in.get(maker, False),
            pci_id=":".join(kernel.read(device / part)[2:] for part in ("vendor", "device")),
        )
