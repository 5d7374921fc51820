"""One process owns a home folder, and with it the engine."""

from collections.abc import Callable
from pathlib import Path

from bonsai_desktop.system.errors import write_failed
from bonsai_desktop.system.home import Home

Release = Callable[[], None]


def take_ownership(home: Home) -> Release | None:
    home.create()
    return take_lock(home.owner_lock)


def take_lock(path: Path) -> Release | None:
    """How to give it up, or None if another process has it. It ends with the process too."""
    from filelock import FileLock, Timeout

    lock = FileLock(path, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    except OSError as error:
        raise write_failed(error, path.parent) from error
    return lock.release
