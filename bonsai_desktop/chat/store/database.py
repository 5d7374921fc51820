"""The connection, on a thread of its own. Each call is one transaction, in the order asked."""

import asyncio
import logging
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from bonsai_desktop.chat.store import recovery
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

log = logging.getLogger(__name__)


class Database:
    def __init__(self, path: Path) -> None:
        # Set by the process that owns the home folder, and called on the store's thread.
        self.on_recovery: Callable[[recovery.Recovery], None] | None = None
        self._path = path
        self._connection: sqlite3.Connection | None = None
        self._thread = ThreadPoolExecutor(1, "store")

    async def run(
        self,
        query: Callable[Concatenate[sqlite3.Connection, P], T],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        def transaction(*, may_recover: bool = True) -> T:
            try:
                with self._connect() as connection:
                    return query(connection, *args, **kwargs)
            except sqlite3.DatabaseError as error:
                if isinstance(error, sqlite3.ProgrammingError | sqlite3.IntegrityError):
                    raise
                if not (recovery.is_damage(error) and may_recover and self._recover()):
                    raise self._explain(error) from error
            return transaction(may_recover=False)

        # Shielded: a write that was asked for happens, even if its caller is cancelled.
        return await asyncio.shield(asyncio.wrap_future(self._thread.submit(transaction)))

    async def close(self) -> None:
        await asyncio.wrap_future(self._thread.submit(self._disconnect))
        self._thread.shutdown()

    def _connect(self) -> sqlite3.Connection:
        if not self._connection:
            recovery.refuse_emptied(self._path)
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

    def _recover(self) -> bool:
        if not self.on_recovery:
            return False
        try:
            # Before closing, which would write the log into the damaged file.
            aside = recovery.set_aside(self._path)
            self._disconnect()
            self.on_recovery(recovery.rebuild(self._path, aside))
        except (OSError, sqlite3.Error):
            log.exception("The store could not be rebuilt")
            # Not again until the next start: each try would leave another copy on a full disk.
            self.on_recovery = None
            return False
        return True

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _explain(self, error: sqlite3.DatabaseError) -> BonsaiError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_FULL:
            return disk_full(repr(error))
        if recovery.is_damage(error):
            what = _("The file that holds your chats is damaged.")
            advice = _("Check that the disk has room, then open Bonsai again to repair {path}.")
        else:
            what = _("Bonsai cannot save or read your chats.")
            advice = _("Check that the disk has room and that you may change {path}.")
        return BonsaiError(what, advice.format(path=self._path), details=repr(error))
