"""The list of chats: naming, pinning and the bin."""

import asyncio
import contextlib
import sqlite3
import time
from collections.abc import Callable, Sequence

from bonsai_desktop.chat.records import TEMPORARY, Chat
from bonsai_desktop.chat.reply.titles import tidied
from bonsai_desktop.chat.store import queries
from bonsai_desktop.chat.store.backups import Backups
from bonsai_desktop.chat.store.database import IN_MEMORY, Database
from bonsai_desktop.chat.store.orphans import find_orphans
from bonsai_desktop.chat.store.search import Hit, search
from bonsai_desktop.documents.attachments import Attachments
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.notifier import Notifier

BIN_DAYS = 30
DAY = 86_400
# For more chats than this, a new backup is quicker than taking them out of the old one.
PURGED_IN_PLACE = 500


class ChatList:
    """There is one Chat object for each chat, which its conversation shares."""

    def __init__(self, home: Home, files: Attachments) -> None:
        self.listed: Notifier[[]] = Notifier()
        # The ids of chats and drafts that are about to be deleted for good, and once they are.
        self.purging: Notifier[[Sequence[str]]] = Notifier()
        self.purged: Notifier[[Sequence[str]]] = Notifier()
        self.database = Database(home.store)
        self.backups = Backups(self.database, home.store)
        # Whether a draft has that file, which the store may not know yet.
        self.is_held: Callable[[str], bool] = lambda sha256: False
        self._home = home
        self._memory = Database(IN_MEMORY)
        self._files = files
        self._chats: dict[str, Chat] = {}

    def store_of(self, chat_id: str) -> Database:
        return self._memory if chat_id.startswith(TEMPORARY) else self.database

    @property
    def all(self) -> list[Chat]:
        """The most recently used first."""
        kept = (chat for chat in self._chats.values() if not chat.deleted)
        return sorted(kept, key=lambda chat: -chat.updated)

    @property
    def bin(self) -> list[Chat]:
        return sorted((c for c in self._chats.values() if c.deleted), key=lambda c: -c.deleted)

    def find(self, chat_id: str) -> Chat | None:
        return self._chats.get(chat_id)

    def put(self, chat: Chat) -> Chat:
        return self._chats.setdefault(chat.id, chat)

    async def load(self) -> None:
        stored = await self.database.run(queries.list_chats)
        earlier, self._chats = self._chats, {c.id: c for c in self._chats.values() if c.temporary}
        for chat in stored:
            if known := earlier.get(chat.id):
                for name in Chat.__slots__:
                    setattr(known, name, getattr(chat, name))
            self.put(known or chat)
        self.listed.notify()

    async def close(self) -> None:
        await self.database.close()
        await self._memory.close()

    async def search(self, typed: str) -> list[Hit]:
        return await self.database.run(search, typed)

    async def rename(self, chat: Chat, title: str) -> None:
        if title := tidied(title):
            chat.title, chat.named = title, True
            await self.store(chat)

    async def pin(self, chat: Chat, pinned: bool) -> None:
        chat.pinned = pinned
        await self.store(chat)

    async def put_in_bin(self, chat: Chat) -> None:
        chat.deleted = time.time()
        await self.store(chat)

    async def restore(self, chat: Chat) -> None:
        chat.deleted = 0.0
        await self.store(chat)

    async def purge_expired(self) -> None:
        await self.purge([chat for chat in self.bin if days_left(chat) <= 0])

    async def purge(self, chats: Sequence[Chat], drafts: Sequence[str] = ()) -> None:
        """For good: their text, their place in the index, and files that no other chat has."""
        ids = [*(chat.id for chat in chats), *drafts]
        self.purging.notify(ids)
        for store in (self.database, self._memory):
            if own := [chat_id for chat_id in ids if self.store_of(chat_id) is store]:
                await self.release(await store.run(queries.purge, own))
                if store is self.database:
                    await self.backups.forget_deleted(own if len(own) <= PURGED_IN_PLACE else ())
        if ids:
            for chat_id in ids:
                self._chats.pop(chat_id, None)
            self.purged.notify(ids)
            self.listed.notify()

    async def purge_all(self) -> None:
        ids = {queries.NEW_CHAT, *self._chats}
        for store in (self.database, self._memory):
            ids.update(chat.id for chat in await store.run(queries.list_chats))
            ids.update(await store.run(queries.draft_ids))
        await self.purge([], list(ids))

    async def release(self, files: Sequence[str]) -> None:
        """Deletes those that no message or draft has."""
        for sha256 in files:
            if not (await self._memory.run(queries.is_attached, sha256) or self.is_held(sha256)):
                self._files.forget_temporary([sha256])
            await self._files.delete_unless(sha256, self._is_wanted_on_disk)

    async def sweep(self) -> None:
        """Deletes the files that a killed app or an earlier version left."""
        with contextlib.suppress(BonsaiError, OSError, sqlite3.Error):
            attached = await self.database.run(queries.attached_files)
            await self.release([*await asyncio.to_thread(find_orphans, self._home, attached)])

    async def _is_wanted_on_disk(self, sha256: str) -> bool:
        # Asked before and after: a draft hands its files to the store, and the store to a draft.
        held = self.is_held(sha256)
        stored = await self.database.run(queries.is_attached, sha256)
        return stored or ((held or self.is_held(sha256)) and not self._files.is_temporary(sha256))

    async def store(self, chat: Chat) -> None:
        """After its title, model or place in the list was changed."""
        self.listed.notify()
        await self.store_of(chat.id).run(queries.update_chat, chat)


def days_left(chat: Chat) -> float:
    """In the bin."""
    return BIN_DAYS - (time.time() - chat.deleted) / DAY
