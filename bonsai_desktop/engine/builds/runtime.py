"""Makes a freshly unpacked engine start on a clean system."""

import asyncio
import importlib.util
import logging
import os
import shutil
import struct
import sys
from collections.abc import Iterable
from pathlib import Path

from bonsai_desktop.system.processes import children

_CPP_RUNTIME = ("msvcp140*.dll", "vcruntime140*.dll", "vcomp140.dll", "concrt140.dll")
_MACH_O_MAGIC = (b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_TOOL_SECONDS = 60.0

log = logging.getLogger(__name__)


async def make_runnable(program: Path) -> None:
    await asyncio.to_thread(program.chmod, 0o755)
    if sys.platform == "win32":
        await asyncio.to_thread(lambda: add_cpp_runtime(program, _runtime_folders()))
    elif sys.platform == "darwin":
        await approve_for_macos(program.parent)


def add_cpp_runtime(program: Path, folders: Iterable[Path]) -> None:
    """Copy the newest Visual C++ libraries of the program's own architecture beside it."""
    machine = _pe_facts(program)[0]
    files = [file for folder in folders for name in _CPP_RUNTIME for file in folder.glob(name)]
    # Newest first: a program built with a newer compiler crashes on an older runtime.
    for file in sorted(files, key=_pe_facts, reverse=True):
        target = program.with_name(file.name.lower())
        debugging = target.stem.endswith("d")
        if machine and _pe_facts(file)[0] == machine and not debugging and not target.exists():
            shutil.copyfile(file, target)


async def approve_for_macos(folder: Path) -> None:
    """Clear the quarantine, and sign ad hoc whatever has no valid signature."""
    await _tool("xattr", "-cr", str(folder))
    for file in await asyncio.to_thread(mach_o_files, folder):
        if not await _tool("codesign", "--verify", str(file)):
            await _tool("codesign", "--force", "--sign", "-", str(file))


async def _tool(*argv: str) -> bool:
    outcome = await children.run(argv, _TOOL_SECONDS)
    if outcome.code != 0:
        log.info("%s ended with %s: %s", argv[:2], outcome.code, outcome.output)
    return outcome.code == 0


def _runtime_folders() -> list[Path]:
    """Python and Qt's wheels each bring the runtime, so every installation has a copy."""
    folders = [Path(sys.base_prefix), Path(os.environ.get("SYSTEMROOT", "C:/Windows"), "System32")]
    for package in ("shiboken6", "PySide6"):
        if (spec := importlib.util.find_spec(package)) and spec.submodule_search_locations:
            folders += map(Path, spec.submodule_search_locations)
    return folders


def _start_of(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def _pe_facts(path: Path) -> tuple[int, int, int]:
    """Machine type, and the major and minor version of the linker."""
    try:
        data = _start_of(path, 4_096)
        return struct.unpack_from("<4xH20xBB", data, struct.unpack_from("<I", data, 0x3C)[0])
    except (OSError, struct.error):
        return 0, 0, 0


def mach_o_files(folder: Path) -> list[Path]:
    files = (path for path in sorted(folder.rglob("*")) if path.is_file() and not path.is_symlink())
    return [file for file in files if _start_of(file, 4) in _MACH_O_MAGIC]
