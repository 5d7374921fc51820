"""Where both programs of a package begin."""

import ctypes
import importlib
import os
import sys
import traceback
from pathlib import Path

from bonsai_desktop.__main__ import COMMAND_FLAG, command, main

SETUP_FLAG, WORKER_FLAG = "--setup", "--worker"


def start() -> int:
    bundle = Path(vars(sys)["_MEIPASS"])
    flag = sys.argv[1] if sys.argv[1:] else ""
    # On Linux and macOS the command is a link, and only its first argument still says so.
    is_command = Path(sys.argv[0]).stem.lower() == "bonsai"
    if not is_command and flag not in (SETUP_FLAG, WORKER_FLAG, COMMAND_FLAG):
        _set_up_qt()
    keep_libraries_to_ourselves(bundle)
    if flag not in (SETUP_FLAG, WORKER_FLAG):
        return command() if is_command else main()
    try:
        if flag == WORKER_FLAG:
            return main()
        from installer.inside.setup import carry_out

        return carry_out(sys.argv[2:])
    except Exception:
        # A windowed program would show it in a dialog, and wait there.
        if sys.stderr:
            traceback.print_exc()
        return 1


def keep_libraries_to_ourselves(bundle: Path) -> None:
    """The engine, the browser and the file manager must load their own libraries, not ours."""
    # Without its notes to itself, a worker sets its own search path up afresh.
    for name in [name for name in os.environ if name.startswith("_PYI_")]:
        del os.environ[name]
    # pywin32's hook puts its folder there.
    folders = os.environ.get("PATH", "").split(os.pathsep)
    if ours := [folder for folder in folders if Path(folder).is_relative_to(bundle)]:
        os.environ["PATH"] = os.pathsep.join(folder for folder in folders if folder not in ours)
    if sys.platform == "win32":
        os.add_dll_directory(str(bundle))
        ctypes.WinDLL("kernel32").SetDllDirectoryW(None)
    elif sys.platform == "linux":
        # The loader has read it already, so this process keeps its path.
        os.environ.pop("LD_LIBRARY_PATH", None)
        if before := os.environ.pop("LD_LIBRARY_PATH_ORIG", None):
            os.environ["LD_LIBRARY_PATH"] = before


def _set_up_qt() -> None:
    """PyInstaller's hook also tells Qt its folder from within, which is all that it needs."""
    before = dict(os.environ)
    importlib.import_module("pyi_rth_pyside6")
    for name in ("PATH", "QML2_IMPORT_PATH"):
        os.environ.pop(name, None)
        if name in before:
            os.environ[name] = before[name]
    # The person's own would name plugins for another Qt.
    del os.environ["QT_PLUGIN_PATH"]


if __name__ == "__main__":
    sys.exit(start())
