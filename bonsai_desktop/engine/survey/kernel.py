"""Small facts that the operating system hands out."""

import ctypes
import sys
from pathlib import Path


def read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def control_groups(root: Path = Path("/")) -> list[Path]:
    """This process's Linux control group and those above it; any of them may set a limit."""
    top = root / "sys/fs/cgroup"
    for line in read(root / "proc/self/cgroup").splitlines():
        if line.startswith("0::"):
            own = top / line[3:].lstrip("/")
            return [folder for folder in (own, *own.parents) if folder.is_relative_to(top)]
    return []


def sysctl(name: str) -> bytes:
    """A macOS kernel value; empty elsewhere, and where there is none."""
    value, size = ctypes.create_string_buffer(4096), ctypes.c_size_t(4096)
    if sys.platform != "darwin":
        return b""
    failed = ctypes.CDLL(None).sysctlbyname(name.encode(), value, ctypes.byref(size), None, 0)
    return b"" if failed else value.raw[: size.value]


def sysctl_number(name: str) -> int:
    return int.from_bytes(sysctl(name), sys.byteorder)


def registry(key: str, name: str) -> object:
    """A value under HKEY_LOCAL_MACHINE on Windows; None elsewhere, and where there is none."""
    if sys.platform != "win32":
        return None
    import winreg

    try:
        with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, key) as opened:
            return winreg.QueryValueEx(opened, name)[0]
    except OSError:
        return None
