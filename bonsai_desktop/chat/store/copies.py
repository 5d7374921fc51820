"""Copies of the whole store, for backups, and making sure that nothing deleted stays in it."""

import contextlib
import sqlite3
from pathlib import Path

from bonsai_desktop.chat.store import index
from bonsai_desktop.chat.store.schema import migrate


def snapshot(store: Path, copy: Path) -> list[str]:
    """Blocking, on a connection of its own, so the app goes on saving. Returns the files that
    the copy has attached.
    """
    with (
        contextlib.closing(sqlite3.connect(store, timeout=10)) as source,
        contextlib.closing(sqlite3.connect(copy)) as target,
    ):
        source.backup(target)
        target.execute("PRAGMA journal_mode = DELETE")
        return [row[0] for row in target.execute("SELECT DISTINCT sha256 FROM attachments")]


def open_copy(copy: Path) -> sqlite3.Connection:
    """Blocking. Brings it to today's format; a newer one is refused."""
    connection = sqlite3.connect(copy)
    try:
        connection.execute("PRAGMA trusted_schema = OFF")
        connection.execute("SELECT id FROM chats LIMIT 1")
        migrate(connection, copy)
        if (verdict := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(verdict)
    except BaseException:
        connection.close()
        raise
    connection.row_factory = sqlite3.Row
    return connection


def empty_indexes(db: sqlite3.Connection) -> None:
    """Before all chats are deleted: taking their words out one by one is far slower."""
    db.execute("BEGIN")
    index.clear(db)
    db.execute("DELETE FROM title_words")


def scrub(db: sqlite3.Connection) -> None:
    """For a store whose chats are all deleted: writes the file anew, and empties its log."""
    db.execute("DELETE FROM remembered")
    db.commit()
    db.execute("VACUUM")
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
