"""The drafts of all chats: one object for each, whichever window shows it."""

import asyncio
import contextlib
import uuid
import weakref
from collections.abc import Sequence

from bonsai_desktop.chat.chats import Chats
from bonsai_desktop.chat.drafts.check import DraftChecker
from bonsai_desktop.chat.drafts.draft import ChatDraft, DraftServices
from bonsai_desktop.chat.store.queries import OTHER_WINDOW
from bonsai_desktop.engine.manager import Engine
from bonsai_desktop.models.library import Library
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.settings import Settings
from bonsai_desktop.system.tasks import Tasks

# At quitting, for pastes that are still being read. A file is read again at the next start.
LAST_READ_SECONDS = 3.0


class Drafts:
    def __init__(self, chats: Chats, library: Library, settings: Settings, engine: Engine) -> None:
        self.checker = DraftChecker(settings, engine, chats.budget)
        self._tasks = Tasks(chats.unsaved.notify)
        self._services = DraftServices(chats, library, self.checker, self._tasks)
        self.changed = self._services.changed
        self.sent = self._services.sent
        # A draft lives while it is shown, or has work to finish.
        self._live = weakref.WeakSet[ChatDraft]()
        # And while it holds what the store does not: a new chat's settings, or unseen refusals.
        self._kept: set[ChatDraft] = set()
        self.changed.listen(self._keep_if_needed)
        chats.chat_list.is_held = self._holds
        chats.erasing.listen(self._erase_all)
        chats.chat_list.purging.listen(self._erase)
        chats.chat_list.purged.listen(self._erase_of_chats)
        chats.reloaded.listen(self._take_in_stored)

    def open(self) -> None:
        """Call once the store and the library are open."""
        self._services.ready.set()

    @property
    def is_open(self) -> bool:
        return self._services.ready.is_set()

    def get(self, draft_id: str) -> ChatDraft:
        """By a chat's id, or by that of a new chat's draft. It may not be loaded yet."""
        draft = next((d for d in self._live if d.id == draft_id and d.has_its_id), None)
        if not draft:
            draft = ChatDraft(draft_id, self._services)
        elif draft.is_new and draft.is_sending:
            draft = draft.hand_on_id()
        self._live.add(draft)
        return draft

    def another_new(self) -> ChatDraft:
        """For a new chat beside the usual one, which it joins at the next start if it is left."""
        return self.get(OTHER_WINDOW + uuid.uuid4().hex)

    async def close(self) -> None:
        drafts = list(self._live) if self.is_open else []
        for draft in drafts:
            draft.leave()
        await self._save(drafts)
        files = (file for draft in drafts for file in draft.all_files if not file.attachment)
        if pastes := [file.reading for file in files if file.reading and not file.path]:
            await asyncio.wait(pastes, timeout=LAST_READ_SECONDS)
        await self._tasks.cancel()
        await self._save(drafts)
        await self._tasks.cancel()

    async def _save(self, drafts: Sequence[ChatDraft]) -> None:
        for draft in drafts:
            with contextlib.suppress(BonsaiError):
                await draft.save()

    def _keep_if_needed(self, draft: ChatDraft) -> None:
        if draft.refusals or (draft.is_new and (draft.content or draft.chat.answers)):
            self._kept.add(draft)
        else:
            self._kept.discard(draft)

    def _holds(self, sha256: str) -> bool:
        files = (file for draft in self._live for file in draft.all_files)
        return any(file.attachment and file.attachment.sha256 == sha256 for file in files)

    def _erase_all(self) -> None:
        for draft in list(self._live):
            draft.erase()

    def _erase(self, ids: Sequence[str]) -> None:
        for draft in [draft for draft in self._live if draft.id in ids]:
            draft.erase()

    def _erase_of_chats(self, ids: Sequence[str]) -> None:
        """For a chat that was opened while it was being deleted."""
        self._erase([draft.id for draft in self._live if not draft.is_new and draft.id in ids])

    def _take_in_stored(self) -> None:
        for draft in [draft for draft in self._live if draft.is_loaded]:
            self._tasks.start(draft.take_in_stored())
