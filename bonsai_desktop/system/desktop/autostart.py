"""Opens Bonsai at login. The system's own entry is the only record. Every call blocks."""

import os
import plistlib
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from bonsai_desktop.system.edition import window_command
from bonsai_desktop.system.errors import BonsaiError, write_failed
from bonsai_desktop.system.files import write_atomically
from bonsai_desktop.system.home import path_variable
from bonsai_desktop.system.i18n import _

# The Windows installer writes and removes the same value.
RUN_KEY, RUN_VALUE = r"Software\Microsoft\Windows\CurrentVersion\Run", "Bonsai"
MACOS_ID = "app.bonsai.desktop"


def launch_agent(command: Sequence[str]) -> bytes:
    agent = {"ProgramArguments": list(command), "RunAtLoad": True, "ProcessType": "Interactive"}
    return plistlib.dumps({"Label": MACOS_ID, **agent})


def desktop_entry(command: Sequence[str]) -> bytes:
    """With TryExec, the desktop passes over an entry whose program has been removed."""

    def escaped(value: str) -> str:
        return value.replace("\\", "\\\\").replace("\n", "\\n")

    words = ('"' + re.sub(r'(["`$\\])', r"\\\1", word).replace("%", "%%") + '"' for word in command)
    lines = ["[Desktop Entry]", "Type=Application", "Name=Bonsai", "Icon=bonsai-desktop"]
    lines += [f"TryExec={escaped(command[0])}", f"Exec={escaped(' '.join(words))}", ""]
    return os.fsencode("\n".join(lines))


if sys.platform == "win32":
    import subprocess
    import winreg

    def is_on() -> bool:
        try:
            with winreg.OpenKey(winreg.HKEY_CURRENT_USER, RUN_KEY) as key:
                return bool(winreg.QueryValueEx(key, RUN_VALUE)[0])
        except OSError:
            return False

    def turn(on: bool) -> None:
        command = subprocess.list2cmdline(window_command())
        try:
            with winreg.CreateKey(winreg.HKEY_CURRENT_USER, RUN_KEY) as key:
                if on:
                    winreg.SetValueEx(key, RUN_VALUE, 0, winreg.REG_SZ, command)
                elif is_on():
                    winreg.DeleteValue(key, RUN_VALUE)
        except OSError as error:
            raise BonsaiError(
                _("Windows does not let Bonsai change what opens when you log in."),
                _("Ask whoever manages this computer."),
                details=repr(error),
            ) from error

else:

    def is_on() -> bool:
        return os.access(_entry(), os.F_OK)

    def turn(on: bool) -> None:
        if on:
            content = launch_agent if sys.platform == "darwin" else desktop_entry
            write_atomically(_entry(), content(_lasting_command()))
            return
        try:
            _entry().unlink(missing_ok=True)
        except OSError as error:
            raise write_failed(error, _entry().parent) from error

    def _lasting_command() -> list[str]:
        command = window_command()
        # macOS runs an app that was never moved from its download under a one-time path.
        if "/AppTranslocation/" in command[0]:
            raise BonsaiError(
                _("Bonsai is not in the Applications folder yet."),
                _("Drag it there, open it again, and then turn this on."),
            )
        return command

    def _entry() -> Path:
        if sys.platform == "darwin":
            return Path.home() / "Library" / "LaunchAgents" / f"{MACOS_ID}.plist"
        settings = path_variable("XDG_CONFIG_HOME") or Path.home() / ".config"
        return settings / "autostart" / "bonsai-desktop.desktop"
