"""The processor: its name, what it can do, and how much of it this process may use."""

import ctypes
import math
import platform
import re
import sys
from pathlib import Path

from bonsai_desktop.engine.survey import kernel

_FEATURES = ("avx", "avx2", "avx512f", "fma", "f16c", "neon", "dotprod", "i8mm")
_LINUX_SPELLINGS = {"asimd": "neon", "asimddp": "dotprod"}
# The numbers of IsProcessorFeaturePresent.
_WINDOWS_FEATURES = {"avx": 39, "avx2": 40, "avx512f": 41, "neon": 19, "dotprod": 43}
_MACOS_FEATURES = {
    "avx": "avx1_0",
    "avx2": "avx2_0",
    "avx512f": "avx512f",
    "fma": "fma",
    "f16c": "f16c",
    "neon": "neon",
    "dotprod": "arm.FEAT_DotProd",
    "i8mm": "arm.FEAT_I8MM",
}
_WINDOWS_KEY = r"HARDWARE\DESCRIPTION\System\CentralProcessor\0"


def name() -> str:
    found = (
        kernel.registry(_WINDOWS_KEY, "ProcessorNameString")
        or kernel.sysctl("machdep.cpu.brand_string").rstrip(b"\0").decode(errors="replace")
        or _cpuinfo("model name")
    )
    return " ".join(re.sub(r"\((R|TM)\)|CPU @.*|\d+-Core Processor", "", str(found)).split())


def architecture() -> str:
    """Of the chip, also where this Python is an x86 one under emulation."""
    emulated = kernel.sysctl_number("hw.optional.arm64") or "ARM" in str(
        kernel.registry(_WINDOWS_KEY, "Identifier")
    )
    machine = platform.machine().lower()
    if emulated or machine in ("arm64", "aarch64"):
        return "arm64"
    return "x86_64" if machine == "amd64" else machine


def features() -> tuple[str, ...]:
    if sys.platform == "win32":
        present = ctypes.WinDLL("kernel32").IsProcessorFeaturePresent
        found = {feature for feature, number in _WINDOWS_FEATURES.items() if present(number)}
    elif sys.platform == "darwin":
        keys = _MACOS_FEATURES.items()
        found = {feature for feature, key in keys if kernel.sysctl_number(f"hw.optional.{key}")}
    else:
        flags = (_cpuinfo("flags") or _cpuinfo("Features")).split()
        found = {_LINUX_SPELLINGS.get(flag, flag) for flag in flags}
    return tuple(feature for feature in _FEATURES if feature in found)


def usable_cores(root: Path = Path("/")) -> int:
    """Physical cores, less what affinity or a container's quota withholds."""
    import psutil

    # On Apple silicon, work that is shared with the efficiency cores waits for them.
    limits = [kernel.sysctl_number("hw.perflevel0.physicalcpu"), psutil.cpu_count(logical=False)]
    limits.append(psutil.cpu_count())
    if sys.platform != "darwin":
        limits.append(len(psutil.Process().cpu_affinity()))
    for group in kernel.control_groups(root):
        quota, _space, period = kernel.read(group / "cpu.max").partition(" ")
        if quota.isdecimal() and period.isdecimal():
            limits.append(math.ceil(int(quota) / int(period)))
    return min((limit for limit in limits if limit), default=1)


def _cpuinfo(key: str) -> str:
    match = re.search(rf"^{key}\s*: (.*)", kernel.read(Path("/proc/cpuinfo")), re.MULTILINE)
    return match[1] if match else ""
