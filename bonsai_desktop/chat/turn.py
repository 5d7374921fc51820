"""One reply being written: it is stored in small batches while it streams."""

import asyncio
import copy
import time
from collections.abc import Awaitable, Callable

from bonsai_desktop.chat.records import Message, State
from bonsai_desktop.chat.store import queries
from bonsai_desktop.chat.store.database import Database
from bonsai_desktop.engine.events import Done, Event, Failed, OnEvent, Progress, Text, Thinking
from bonsai_desktop.system.errors import BonsaiError, explained

SAVE_SECONDS = 0.25


class Turn:
    def __init__(
        self,
        reply: Message,
        database: Database,
        on_change: Callable[[], None],
        on_unsaved: Callable[[BonsaiError], None],
    ) -> None:
        self.reply = reply
        # How the reply ends if it is cancelled.
        self.ending = State.STOPPED
        self._database = database
        self._on_change = on_change
        self._on_unsaved = on_unsaved
        self._changed = asyncio.Event()
        self._thinking_since: float | None = None

    async def run(self, ask: Callable[[OnEvent], Awaitable[None]]) -> None:
        saver = asyncio.ensure_future(self._keep_saving())
        try:
            await ask(self._apply)
        except Exception as error:
            self._apply(Failed(explained(error)))
        finally:
            saver.cancel()

    async def finish(self) -> None:
        """However `run` ended, and even if it never began."""
        if self.reply.state is State.WRITING:
            self.reply.state = self.ending
        self.reply.reading = None
        self._on_change()
        await self._save()

    def _apply(self, event: Event) -> None:
        reply = self.reply
        reply.reading = event if isinstance(event, Progress) else None
        match event:
            case Text(text):
                reply.text += text if reply.text else text.lstrip()
            case Thinking(text):
                now = time.monotonic()
                reply.thinking_seconds += now - (self._thinking_since or now)
                reply.thinking, self._thinking_since = reply.thinking + text, now
            case Done():
                reply.state = State.HIT_LIMIT if event.hit_limit else State.DONE
                reply.tokens_per_second = event.tokens_per_second
            case Failed(problem):
                reply.state, reply.problem = State.FAILED, problem
        self._changed.set()
        self._on_change()

    async def _keep_saving(self) -> None:
        while await self._changed.wait():
            self._changed.clear()
            await self._save()
            await asyncio.sleep(SAVE_SECONDS)

    async def _save(self) -> None:
        try:
            await self._database.run(queries.update_reply, copy.copy(self.reply))
        except BonsaiError as problem:
            # The text stays on screen, and the next save brings all of it.
            self._on_unsaved(problem)
