"""Keeps the automatic backup fresh."""

import asyncio
import contextlib
import logging
import sqlite3
from collections.abc import Sequence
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

    async def forget_deleted(self, chat_ids: Sequence[str] = ()) -> None:
        """So that what was deleted for good is in no copy either. Without ids, or if those
        cannot be taken out of it, the backup is made anew.
        """
        backup = recovery.backup_of(self._store)
        async with self._one_at_a_time:
            earlier = await asyncio.to_thread(recovery.earlier_formats, self._store)
            exists = await asyncio.to_thread(backup.exists)
            if not (earlier or exists):
                return
            clean = (chat_ids and await self._purge(chat_ids)) or await self._make()
            for copy in earlier if clean else [backup, *earlier]:
                with contextlib.suppress(OSError):
                    await asyncio.to_thread(copy.unlink)

    async def _purge(self, chat_ids: Sequence[str]) -> bool:
        try:
            await asyncio.to_thread(recovery.purge_backup, self._store, chat_ids)
        except (OSError, sqlite3.Error) as error:
            log.info("The backup is made anew: %r", error)
            return False
        return True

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
