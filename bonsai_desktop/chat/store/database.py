"""The connection, on a thread of its own. Each call is one transaction, in the order asked."""

import asyncio
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from bonsai_desktop.chat.store.schema import migrate
from bonsai_desktop.system.errors import BonsaiError, disk_full
from bonsai_desktop.system.i18n import _

P = ParamSpec("P")
T = TypeVar("T")

IN_MEMORY = Path(":memory:")
_PRAGMAS = (
    "journal_mode = WAL",
    # Survives a killed app whole; a power cut may cost the last moments.
    "synchronous = NORMAL",
    "foreign_keys = ON",
    # What is deleted for good is overwritten, and no chat spills into a temporary file.
    "secure_delete = ON",
    "temp_store = MEMORY",
)


class Database:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._connection: sqlite3.Connection | None = None
        self._thread = ThreadPoolExecutor(1, "store")

    async def run(
        self,
        query: Callable[Concatenate[sqlite3.Connection, P], T],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        def transaction() -> T:
            try:
                with self._connect() as connection:
                    return query(connection, *args, **kwargs)
            except sqlite3.DatabaseError as error:
                if isinstance(error, sqlite3.ProgrammingError | sqlite3.IntegrityError):
                    raise
                raise self._explain(error) from error

        # Shielded: a write that was asked for happens, even if its caller is cancelled.
        return await asyncio.shield(asyncio.wrap_future(self._thread.submit(transaction)))

    async def close(self) -> None:
        await asyncio.wrap_future(self._thread.submit(self._disconnect))
        self._thread.shutdown()

    def _connect(self) -> sqlite3.Connection:
        if not self._connection:
            connection = sqlite3.connect(self._path, timeout=10)
            try:
                migrate(connection, self._path)
                for pragma in _PRAGMAS:
                    connection.execute(f"PRAGMA {pragma}")
            except BaseException:
                connection.close()
                raise
            connection.row_factory = sqlite3.Row
            self._connection = connection
        return self._connection

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _explain(self, error: sqlite3.DatabaseError) -> BonsaiError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_FULL:
            return disk_full(repr(error))
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            what = _("The file that holds your chats is damaged.")
            advice = _("Close Bonsai and move {path} elsewhere to start afresh.")
        else:
            what = _("Bonsai cannot save or read your chats.")
            advice = _("Check that the disk has room and that you may change {path}.")
        return BonsaiError(what, advice.format(path=self._path), details=repr(error))
