"""Finds attached files that no message or draft has, such as a killed app leaves."""

import contextlib
import sqlite3
from collections.abc import Iterator

from bonsai_desktop.chat.store import recovery
from bonsai_desktop.documents.file_stores import DiskFiles
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.locks import take_lock


@contextlib.contextmanager
def importing(home: Home) -> Iterator[bool]:
    """Blocking. Keeps other processes from looking for orphans; False if one is importing."""
    release = take_lock(home.import_lock)
    try:
        yield bool(release)
    finally:
        if release:
            release()


def find_orphans(home: Home, attached: set[str]) -> set[str]:
    """Blocking. None while there is doubt that the store knows of every file."""
    if any(home.root.glob(f"{home.store.stem}-damaged-*")):
        return set()
    with importing(home) as alone:
        orphans = DiskFiles(home).hashes() - attached if alone else set()
    if orphans and (backup := recovery.backup_of(home.store)).exists():
        # A recovery would bring these messages back.
        with contextlib.closing(sqlite3.connect(backup)) as db:
            rows = db.execute("SELECT sha256 FROM attachments WHERE draft_id ISNULL")
            orphans -= {sha256 for (sha256,) in rows}
    return orphans
