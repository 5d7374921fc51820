"""One process owns a home folder, and with it the engine."""

from collections.abc import Callable

from bonsai_desktop.system.errors import write_failed
from bonsai_desktop.system.home import Home


def take_ownership(home: Home) -> Callable[[], None] | None:
    """How to give it up, or None if another process has it. It ends with the process too."""
    from filelock import FileLock, Timeout

    home.create()
    lock = FileLock(home.owner_lock, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    except OSError as error:
        raise write_failed(error, home.root) from error
    return lock.release
