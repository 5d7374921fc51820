"""One process owns a home folder, and with it the engine."""

import contextlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from bonsai_desktop.system.errors import write_failed
from bonsai_desktop.system.home import Home

Release = Callable[[], None]


def take_ownership(home: Home) -> Release | None:
    home.create()
    return take_lock(home.owner_lock)


def take_lock(path: Path) -> Release | None:
    """How to give it up, or None if another process has it. It ends with the process too."""
    try:
        with contextlib.ExitStack() as held:
            if _lock(held.enter_context(path.open("ab")), held):
                return held.pop_all().close
    except OSError as error:
        raise write_failed(error, path.parent) from error
    return None


# The system's own calls, since importing a library for them is felt at every launch.
if sys.platform == "win32":
    import msvcrt

    def _lock(file: BinaryIO, held: contextlib.ExitStack) -> bool:
        file.seek(0)
        try:
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        except OSError:
            # Windows says "permission denied" for a lock that is taken, and Wine gives no cause.
            return False
        held.callback(msvcrt.locking, file.fileno(), msvcrt.LK_UNLCK, 1)
        return True

else:
    import fcntl

    def _lock(file: BinaryIO, held: contextlib.ExitStack) -> bool:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        held.callback(fcntl.flock, file, fcntl.LOCK_UN)
        return True
