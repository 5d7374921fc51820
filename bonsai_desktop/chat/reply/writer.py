"""One reply being written: it is stored in small batches while it streams."""

import asyncio
import copy
import time
from collections.abc import Awaitable, Callable

from bonsai_desktop.chat.parts import Part
from bonsai_desktop.chat.records import Message, ReplyState
from bonsai_desktop.chat.store import queries
from bonsai_desktop.chat.store.database import Database
from bonsai_desktop.engine.events import Done, Event, Failed, Progress, Text, Thinking
from bonsai_desktop.engine.protocol.think_tags import CLOSE, unopened_thought
from bonsai_desktop.system.errors import BonsaiError, explained

OnPartOrEvent = Callable[[Part | Event], None]

SAVE_SECONDS = 0.25
RETRY_SECONDS = 2.0
# Each save writes the whole reply, so a long one is saved less often. A kill must cost under a
# second of it, the time of the save included.
SAVED_CHARACTERS_PER_SECOND, LONGEST_UNSAVED_SECONDS = 8_000, 0.7
# Counted for a thought's first token. Only an imported thought has no duration at all.
_FIRST_TOKEN = 0.01


class ReplyWriter:
    """Adds a reply's events to its message, and stores that as it grows."""

    def __init__(
        self,
        reply: Message,
        database: Database,
        on_change: Callable[[], None],
        on_unsaved: Callable[[BonsaiError], None],
    ) -> None:
        self.reply = reply
        # How the reply ends if it is cancelled.
        self.ending = ReplyState.STOPPED
        self._database = database
        self._on_change = on_change
        self._on_unsaved = on_unsaved
        self._changed = asyncio.Event()
        self._warned = False
        # How the model ended the reply. It shows only once the whole reply is in the store.
        self._outcome: tuple[ReplyState, BonsaiError | None] | None = None
        self._saved_whole = False
        self._thinking_since: float | None = None
        self._writing_since: float | None = None

    @property
    def is_done(self) -> bool:
        """Whether the model has ended the reply by itself."""
        return bool(self._outcome and self._outcome[0] is ReplyState.DONE and self.reply.text)

    async def run(self, ask: Callable[[OnPartOrEvent], Awaitable[None]]) -> None:
        saver = asyncio.ensure_future(self._keep_saving())
        try:
            await ask(self._apply)
        except Exception as error:
            self._apply(Failed(explained(error)))
        finally:
            saver.cancel()
        self._saved_whole = bool(self._outcome) and await self.save()

    async def finish(self) -> bool:
        """However `run` ended, and even if it never began. Returns whether the reply is saved."""
        if self.reply.state is ReplyState.WRITING:
            self.reply.state, self.reply.problem = self._outcome or (self.ending, None)
        self.reply.reading = None
        self._outcome = None
        self._on_change()
        return self._saved_whole or await self.save()

    async def keep_trying_to_save(self) -> None:
        """Until the disk has room again, and once more when cancelled."""
        saved = False
        while not saved:
            try:
                await asyncio.sleep(RETRY_SECONDS)
            finally:
                saved = await self.save()

    def _apply(self, event: Part | Event) -> None:
        reply = self.reply
        reply.reading = event if isinstance(event, Progress) else None
        if isinstance(event, Part):
            reply.add(event)
        if not isinstance(event, Thinking):
            self._thinking_since = None
        match event:
            case Text(text):
                self._writing_since = self._writing_since or time.monotonic()
                is_bare = not (reply.thinking or reply.steps[bool(reply.given) :])
                if is_bare and CLOSE in reply.text[-len(text) - 20 :]:
                    self._find_unopened_thought()
            case Thinking():
                now = time.monotonic()
                reply.thinking_seconds += now - (self._thinking_since or now - _FIRST_TOKEN)
                self._thinking_since = now
            case Done():
                self._outcome = ReplyState.HIT_LIMIT if event.hit_limit else ReplyState.DONE, None
                reply.tokens_per_second = event.tokens_per_second
                reply.tokens = event.tokens_in_context if event.tokens_read else 0
            case Failed(problem):
                self._outcome = ReplyState.FAILED, problem
        self._changed.set()
        self._on_change()

    def _find_unopened_thought(self) -> None:
        """Some templates write <think> themselves, so that the reply holds only its end."""
        if parted := unopened_thought(self.reply.text):
            self.reply.thinking, self.reply.text = parted
            self.reply.thinking_seconds = time.monotonic() - (self._writing_since or 0)

    async def _keep_saving(self) -> None:
        while await self._changed.wait():
            self._changed.clear()
            await self.save()
            size = len(self.reply.text) + len(self.reply.thinking)
            rest = min(LONGEST_UNSAVED_SECONDS, size / SAVED_CHARACTERS_PER_SECOND)
            await asyncio.sleep(max(SAVE_SECONDS, rest))

    async def save(self) -> bool:
        reply = copy.copy(self.reply)
        if self._outcome:
            reply.state, reply.problem = self._outcome
        try:
            await self._database.run(queries.update_reply, reply)
        except BonsaiError as problem:
            # The text stays on screen, and the next save brings all of it.
            if not self._warned:
                self._on_unsaved(problem)
            self._warned = True
            return False
        return True
