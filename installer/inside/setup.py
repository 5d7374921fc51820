"""`bonsai-desktop --setup STEP`: what the installers ask the installed app to do."""

import asyncio
import contextlib
import os
import shutil
import stat
import sys
import time
from pathlib import Path

import psutil

from bonsai_desktop.system.files import read_cache
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.secrets import FORMAT_VERSION, Secrets
from bonsai_desktop.system.units import size_text

SECONDS_TO_SAVE = 15.0
SECONDS_TO_DIE = 10.0
_WM_QUIT = 0x0012


def carry_out(arguments: list[str]) -> int:
    folder = Path(sys.executable).parent
    # Never the folder that BONSAI_HOME names, which may hold other things too.
    home = Home.at(Path.home() / ".bonsai")
    match arguments:
        case ["close"]:
            return 0 if close_programs_in(folder) else 1
        case ["data-size"]:
            os.write(1, size_text(bytes_in(home.root)).encode("ascii", "replace"))
        case ["remove-data"]:
            remove_data(home)
        case ["add-to-path" | "remove-from-path" as step]:
            _change_path(str(folder), wanted=step == "add-to-path")
        case _:
            return 2
    return 0


def close_programs_in(folder: Path) -> bool:
    """The window, commands, the owner in the background and the engine. Whether all ended."""
    running = _running_from(folder)
    asked = [process for process in running if _ask_to_end(process)]
    _wait_for(asked, SECONDS_TO_SAVE)
    running = _running_from(folder)
    for process in running:
        with contextlib.suppress(psutil.Error):
            process.kill()
    return _wait_for(running, SECONDS_TO_DIE)


def bytes_in(folder: Path) -> int:
    """What deleting it frees, so nothing behind a link."""
    try:
        status = folder.lstat()
        if stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", None):
            return 0
        return sum(map(bytes_in, folder.iterdir())) if folder.is_dir() else status.st_size
    except OSError:
        return 0


def remove_data(home: Home) -> None:
    async def forget_keys() -> None:
        for name in read_cache(home.secrets, FORMAT_VERSION):
            await Secrets(home).set(name, "")

    asyncio.run(forget_keys())
    if home.root.exists():
        shutil.rmtree(home.root)


def path_with(path: str, folder: str, *, wanted: bool) -> str:
    """A Windows PATH with or without that folder, and otherwise exactly as it was."""
    entries = path.split(";") if path else []
    others = [entry for entry in entries if entry.rstrip("\\").lower() != folder.lower()]
    if wanted and others != entries:
        return path
    return ";".join([*others, folder] if wanted else others)


def _running_from(folder: Path) -> list[psutil.Process]:
    """The uninstaller lies there too, and is not among them."""

    def is_ours(program: Path) -> bool:
        named = program.stem in ("bonsai", "bonsai-desktop") and program.parent == folder
        return named or program.is_relative_to(folder / "_internal")

    folder = folder.resolve()
    programs = {p: _program_of(p) for p in psutil.process_iter() if p.pid != os.getpid()}
    return [p for p, name in programs.items() if name and is_ours(Path(os.path.realpath(name)))]


def _wait_for(processes: list[psutil.Process], seconds: float) -> bool:
    def lives(process: psutil.Process) -> bool:
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    for _tick in range(int(seconds * 10)):
        if not (processes := [process for process in processes if lives(process)]):
            return True
        time.sleep(0.1)
    return False


if sys.platform == "win32":
    import ctypes
    import winreg
    from ctypes import wintypes

    _QUERY_LIMITED_INFORMATION = 0x1000

    def _program_of(process: psutil.Process) -> str:
        """Empty if it does not say. psutil asks in an undocumented way, which Wine lacks."""
        kernel, name = ctypes.WinDLL("kernel32"), ctypes.create_unicode_buffer(32_768)
        kernel.OpenProcess.restype = wintypes.HANDLE
        handle = wintypes.HANDLE(kernel.OpenProcess(_QUERY_LIMITED_INFORMATION, False, process.pid))
        if handle:
            size = wintypes.DWORD(len(name))
            kernel.QueryFullProcessImageNameW(handle, 0, name, ctypes.byref(size))
            kernel.CloseHandle(handle)
        return name.value

    def _ask_to_end(process: psutil.Process) -> bool:
        """Qt quits on this message, where closing its window might only hide it in the tray."""
        user = ctypes.WinDLL("user32")
        threads: set[int] = set()

        def note(window: int, unused: int) -> bool:
            owner, kind = wintypes.DWORD(), ctypes.create_unicode_buffer(8)
            thread = user.GetWindowThreadProcessId(wintypes.HWND(window), ctypes.byref(owner))
            user.GetClassNameW(wintypes.HWND(window), kind, len(kind))
            if owner.value == process.pid and kind.value.startswith("Qt"):
                threads.add(thread)
            return True

        user.EnumWindows(ctypes.WINFUNCTYPE(wintypes.BOOL, wintypes.HWND, wintypes.LPARAM)(note), 0)
        return sum(user.PostThreadMessageW(thread, _WM_QUIT, 0, 0) for thread in threads) > 0

    def _change_path(folder: str, *, wanted: bool) -> None:
        """Here and not in NSIS, which would cut a long PATH short."""
        with winreg.CreateKey(winreg.HKEY_CURRENT_USER, "Environment") as key:
            path, kind = "", winreg.REG_EXPAND_SZ
            with contextlib.suppress(FileNotFoundError):
                path, kind = winreg.QueryValueEx(key, "Path")
            if changed := path_with(path, folder, wanted=wanted):
                winreg.SetValueEx(key, "Path", 0, kind, changed)
            elif path:
                winreg.DeleteValue(key, "Path")

else:

    def _program_of(process: psutil.Process) -> str:
        with contextlib.suppress(psutil.Error):
            return process.exe()
        return ""

    def _ask_to_end(process: psutil.Process) -> bool:
        """An engine is left to its owner, who would otherwise take its end for a crash."""
        with contextlib.suppress(psutil.Error):
            if Path(_program_of(process)).stem == "bonsai-desktop":
                process.terminate()
                return True
        return False

    def _change_path(folder: str, *, wanted: bool) -> None:
        raise OSError("only Windows keeps PATH in one place")
