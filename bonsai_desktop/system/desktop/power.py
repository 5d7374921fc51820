"""Whether the computer is saving its battery."""

import contextlib
import ctypes
import re
import shutil
import sys
import time
from pathlib import Path

from bonsai_desktop.system.processes import children
from bonsai_desktop.system.tasks import in_daemon_thread

TRUSTED_SECONDS = 60.0
ANSWER_SECONDS = 3.0
# Where Windows keeps the saver's flag in SYSTEM_POWER_STATUS, and that structure's size.
_SAVER_BYTE, _STATUS_BYTES = 3, 12
_LINUX_PROFILE = Path("/sys/firmware/acpi/platform_profile")


class Power:
    """Knows whether battery saver is on."""

    def __init__(self) -> None:
        self._saving, self._until = False, 0.0

    async def saving(self) -> bool:
        if time.monotonic() >= self._until:
            self._saving, self._until = await _is_saving(), time.monotonic() + TRUSTED_SECONDS
        return self._saving


async def _is_saving() -> bool:
    if sys.platform == "win32":
        status = (ctypes.c_ubyte * _STATUS_BYTES)()
        return bool(ctypes.WinDLL("kernel32").GetSystemPowerStatus(status) and status[_SAVER_BYTE])
    if sys.platform == "darwin":
        answer = await children.run(["/usr/bin/pmset", "-g"], ANSWER_SECONDS)
        return bool(re.search(r"^\s*(low)?powermode\s+1\b", answer.output, re.MULTILINE))
    if program := await in_daemon_thread(lambda: shutil.which("powerprofilesctl")):
        return "power-saver" in (await children.run([program, "get"], ANSWER_SECONDS)).output
    with contextlib.suppress(OSError):
        return "low-power" in await in_daemon_thread(_LINUX_PROFILE.read_text)
    return False
