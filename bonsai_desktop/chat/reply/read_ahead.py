"""Has the engine read a chat's next prompt while the person reads the answer, or types."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from bonsai_desktop.chat.parts import Sources
from bonsai_desktop.chat.records import Chat, Message, ReplyState, Role
from bonsai_desktop.chat.reply.budget import Budget, room
from bonsai_desktop.chat.reply.requests import RequestBuilder
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.engine.manager import Engine
from bonsai_desktop.engine.resume.prefix import UNTYPED
from bonsai_desktop.models.library import Library
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.desktop.power import Power
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.tasks import Tasks

# Chats that are only stepped through are not brought back.
PAUSE_SECONDS = 0.15
# A pause in typing, after which documents are searched for the question so far.
SEARCH_SECONDS = 0.5
# At quitting, for the state of a chat that has just been answered.
LAST_SAVE_SECONDS = 5.0


@dataclass(frozen=True)
class Focus:
    """Where the person is."""

    chat: Chat
    branch: Sequence[Message]
    attachments: tuple[Attachment, ...] = ()
    # Without a message begun, a chat is worth bringing back, but not reading from its start.
    writing: bool = False
    text: str = ""


# The passages for a branch's last message.
Preview = Callable[[Chat, Sequence[Message], Model], Awaitable[Sources | None]]


class ReadAhead:
    """Follows where the person is, and has that chat's next prompt read early."""

    def __init__(
        self, requests: RequestBuilder, budget: Budget, library: Library, engine: Engine
    ) -> None:
        self.power = Power()
        self.preview: Preview | None = None
        # What was last searched for, and what that found.
        self._searched: object = None
        self._found: Sources | None = None
        self._searching = Tasks()
        self._search_task: asyncio.Task[None] | None = None
        self._requests = requests
        self._budget = budget
        self._library = library
        self._engine = engine
        self._focus: Focus | None = None
        # What is being read ahead or has been, and the slot's stamp when that was finished.
        self._begun: object = None
        self._stamp: int | None = None
        self._following = Tasks()
        self._task: asyncio.Task[None] | None = None
        self._keeping = Tasks()
        engine.changed.listen(self._on_engine)

    def follow(self, focus: Focus) -> None:
        """Cheap enough for every keystroke."""
        self._focus, last = focus, focus.branch[-1] if focus.branch else None
        chat = focus.chat
        self._search_soon(focus)
        place = (chat.id, chat.model, chat.project, last, dict(chat.answers))
        wanted = (place, focus.attachments, focus.writing, self._found)
        under_way = self._task and not self._task.done()
        if wanted == self._begun and (under_way or self._stamp == self._engine.slot_stamp):
            return
        if self._task:
            self._task.cancel()
        self._begun = None
        if self._engine.running and not (last and last.state is ReplyState.WRITING):
            self._begun, self._task = wanted, self._following.start(self._follow(focus))

    def after_reply(self, chat: Chat, branch: Sequence[Message], first: asyncio.Task[None]) -> None:
        """Gets the chat ready for its next message, and saved, also if the person moves on."""

        async def keep() -> None:
            await asyncio.wait([first])
            await self._read(Focus(chat, branch))
            if self._focus:
                self.follow(self._focus)

        self._keeping.start(keep())

    async def settled(self) -> None:
        await self._searching.finish()
        await self._keeping.finish()
        await self._following.finish()

    async def close(self) -> None:
        self._focus = self._searched = self._found = None
        await self._searching.cancel()
        await self._following.cancel()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._keeping.finish(), LAST_SAVE_SECONDS)
        await self._keeping.cancel()

    def _search_soon(self, focus: Focus) -> None:
        place = (focus.chat.id, focus.chat.project, len(focus.branch), focus.attachments)
        if self._searched == (searched := (place, focus.text)):
            return
        if not (focus.writing and isinstance(self._searched, tuple) and self._searched[0] == place):
            self._found = None
        self._searched = searched
        if self._search_task:
            self._search_task.cancel()
        earlier = (a for message in focus.branch for a in message.attachments)
        if focus.chat.project or any(a.searched for a in (*focus.attachments, *earlier)):
            self._search_task = self._searching.start(self._search(focus))

    async def _search(self, focus: Focus) -> None:
        await asyncio.sleep(SEARCH_SECONDS)
        with contextlib.suppress(BonsaiError):
            asked = Message(0, None, Role.USER, focus.text, focus.attachments)
            model = self._library.for_chat(focus.chat.model)
            if self.preview:
                self._found = await self.preview(focus.chat, [*focus.branch, asked], model)
        if self._focus:
            self.follow(self._focus)

    def _on_engine(self) -> None:
        if self._focus and self._engine.running:
            self.follow(self._focus)

    async def _follow(self, focus: Focus) -> None:
        self._stamp = None
        await asyncio.sleep(PAUSE_SECONDS)
        await self._keeping.finish()
        if await self._read(focus, self._found):
            self._stamp = self._engine.slot_stamp

    async def _read(self, focus: Focus, found: Sources | None = None) -> bool:
        """False if it had to give way."""
        with contextlib.suppress(BonsaiError):
            model, chat = self._library.for_chat(focus.chat.model), focus.chat
            if chat.deleted or not self._engine.context_of(model):
                return True
            bare, drafted = (
                Message(0, None, Role.USER, UNTYPED, attached)
                for attached in ((), focus.attachments)
            )
            if found:
                drafted.add(found)
            way, fits = await self._requests.fit(self._budget, chat, [*focus.branch, bare], model)
            # A full chat's next prompt begins with a summary that is not written yet.
            if fits:
                history, draft = await self._requests.request(chat, way, model), None
                whole, most = [*way[:-1], drafted], room(self._engine.context_of(model))
                if (focus.attachments or found) and self._budget.used(model, whole) <= most:
                    draft = await self._requests.request(chat, whole, model)
                read = not await self.power.saving()
                # A new chat's instructions and tools are kept ready before the first key.
                afresh = focus.writing or not focus.branch
                return await self._engine.read_ahead(history, draft, read=read, afresh=afresh)
        return True
