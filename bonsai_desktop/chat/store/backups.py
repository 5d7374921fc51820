"""Keeps the automatic backup fresh."""

import asyncio
import contextlib
import logging
import sqlite3
from pathlib import Path

from bonsai_desktop.chat.store import recovery
from bonsai_desktop.chat.store.database import Database

log = logging.getLogger(__name__)


class Backups:
    def __init__(self, database: Database, store: Path) -> None:
        self._database = database
        self._store = store
        self._one_at_a_time = asyncio.Lock()

    async def make_if_due(self) -> None:
        async with self._one_at_a_time:
            if await asyncio.to_thread(recovery.is_backup_due, self._store):
                await self._make()

    async def forget_deleted(self) -> None:
        """So that what was deleted for good is in no backup either."""
        backup = recovery.backup_of(self._store)
        async with self._one_at_a_time:
            if await asyncio.to_thread(backup.exists) and not await self._make():
                with contextlib.suppress(OSError):
                    await asyncio.to_thread(backup.unlink)

    async def _make(self) -> bool:
        for _attempt in range(2):
            try:
                await asyncio.to_thread(recovery.back_up, self._store)
                return True
            except (OSError, sqlite3.Error) as error:
                log.warning("No backup was made: %r", error)
                if not (isinstance(error, sqlite3.Error) and recovery.is_damage(error)):
                    break
            # On the store's own connection, damage sets off the recovery.
            await self._database.run(recovery.check)
        return False
