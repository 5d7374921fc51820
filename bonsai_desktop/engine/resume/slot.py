"""What the engine's one slot holds, and how to get a chat into it. Call with the queue's turn."""

import asyncio
import contextlib
import logging
from collections.abc import Iterable

from bonsai_desktop.engine.events import Done, Request
from bonsai_desktop.engine.launching import save_test
from bonsai_desktop.engine.launching.launcher import Running
from bonsai_desktop.engine.launching.save_test import SaveSupport
from bonsai_desktop.engine.planning import sizes
from bonsai_desktop.engine.planning.plan import CHECKPOINTS_WHEN_SAVING
from bonsai_desktop.engine.process.saved_states import Note, States, state_name
from bonsai_desktop.engine.process.supervisor import Supervisor
from bonsai_desktop.engine.protocol.stream import RequestRefusedError
from bonsai_desktop.engine.resume.prefix import Prefix, stable_prefix
from bonsai_desktop.system.settings import Settings
from bonsai_desktop.system.units import MIB

# The engine finishes its batch whoever is waiting, so it gets about this much work at a time.
STEP_SECONDS = 0.5
# A processor reads a third more slowly in such steps, and a draft's Send needs them all anyway.
DRAFT_STEP_SECONDS = 2.0
FIRST_STEP, SMALLEST_STEP = 128, 32
# A processor works through a batch in tiles of so many tokens.
TILE = 64
# A save has to spare a later read this long, and a second more for each so many bytes written.
LEAST_GAIN_SECONDS = 0.25
BYTES_FOR_A_SECOND = 50e6
# So few tokens are not worth a request of their own.
NEAR = 8

log = logging.getLogger(__name__)


class Slot:
    """The engine's one sequence of tokens, and the chat that it holds."""

    def __init__(self, supervisor: Supervisor, states: States, settings: Settings) -> None:
        self.states = states
        # The chat whose text it holds.
        self.chat = ""
        # Changes whenever the slot is used for anything but reading ahead.
        self.stamp = 0
        self._supervisor = supervisor
        self._settings = settings
        self._running: Running | None = None
        # All that it holds, where that is known to the token.
        self._known: Prefix | None = None
        self._length = 0
        self._speed = 0.0
        # Since the launch: the chats that the engine may have in its RAM cache, and what was read.
        self._seen: set[str] = set()
        self._read: set[str] = set()
        self._forgotten: set[str] = set()

    @property
    def cap(self) -> int:
        return self._settings.values.saved_chats_gb * 10**9

    def begin(self, running: Running) -> None:
        """A new process."""
        self._running, self._speed = running, 0.0
        self._seen.clear()
        self._read.clear()
        self.take("")

    def take(self, chat: str) -> None:
        """A request is about to put its own text there."""
        self.chat, self._known = chat, None
        self._seen.add(chat)
        self._forgotten.discard(chat)
        self.stamp += 1

    def note_speed(self, done: Done) -> None:
        if done.tokens_read >= SMALLEST_STEP or (done.tokens_read and not self._speed):
            self._speed = done.tokens_read_per_second

    async def take_for(self, request: Request) -> None:
        """For a message that is sent before its chat's state was brought back."""
        if self.chat != request.chat and (note := await self._note(request)):
            await self._restore(request, note)
        self.take(request.chat)

    async def read_ahead(
        self, history: Request, draft: Request | None, *, read: bool, afresh: bool
    ) -> None:
        """Brings the chat back, reads it up to where the person will type, saves it if that is
        worthwhile, and reads on through the draft's attachments. Unless `afresh`, a chat that
        would have to be read from its start is left alone.
        """
        with contextlib.suppress(RequestRefusedError):
            note = await self._note(history)
            if not (note or afresh or self.chat == history.chat):
                return
            prefix = await stable_prefix(self._supervisor, history)
            further = await stable_prefix(self._supervisor, draft) if draft else prefix
            if not (self._known and self._known.extends(prefix) and further.extends(self._known)):
                await self._bring_back(history, prefix, note)
                if not read or not (afresh or self.chat == history.chat):
                    return
                await self._read_to(history.chat, prefix, STEP_SECONDS)
            if self._holds(prefix):
                await self._save(history, note)
            if read and draft:
                await self._read_to(history.chat, further, DRAFT_STEP_SECONDS)

    async def forget(self, chats: Iterable[str]) -> None:
        self._forgotten.update(chats := list(chats))
        await asyncio.to_thread(self.states.forget, chats)

    def _holds(self, prefix: Prefix) -> bool:
        known = self._known
        return bool(
            known and prefix.extends(known) and len(prefix.tokens) - len(known.tokens) <= NEAR
        )

    def _name(self, request: Request) -> str:
        """Of the chat's file; empty if it is to have none."""
        running = self._running
        if (
            running
            and running.saves is SaveSupport.WORKS
            and self.cap
            and request.chat
            and not request.private
        ):
            return state_name(request.chat, running.recipe)
        return ""

    async def _note(self, request: Request) -> Note | None:
        name = self._name(request)
        return await asyncio.to_thread(self.states.note, name) if name else None

    async def _bring_back(self, request: Request, prefix: Prefix, note: Note | None) -> None:
        hybrid = bool(request.model.header.geometry.state_bytes)
        # A hybrid cannot step back over an attachment that it read and that was then removed.
        astray = hybrid and self._known and not prefix.extends(self._known)
        if note and (self.chat != request.chat or astray):
            saved = prefix.cut(note.tokens)
            if (
                saved.digest == note.digest or prefix.pictures or not hybrid
            ) and await self._restore(request, note):
                self._known = saved if saved.digest == note.digest else None

    async def _restore(self, request: Request, note: Note) -> bool:
        name = self._name(request)
        if not await asyncio.to_thread(self.states.is_whole, name, note):
            log.warning("A saved state was damaged, and its chat is read again")
            return False
        self.take("")
        # The engine may put this in its RAM cache, whatever comes of it here.
        self._read.add(note.digest)
        try:
            await save_test.restore(self._supervisor, name)
        except RequestRefusedError:
            await asyncio.to_thread(self.states.delete, name)
            return False
        self.take(request.chat)
        self._length = note.tokens
        return True

    async def _read_to(self, chat: str, target: Prefix, step_seconds: float) -> None:
        while not self._holds(target):
            known, step = self._known, target
            if known and target.extends(known) and not target.pictures:
                step = target.cut(len(known.tokens) + self._step(step_seconds))
            else:
                if chat not in self._seen:
                    # A short prompt would keep the engine from finding a long one in its cache.
                    step = target.cut(FIRST_STEP)
                # Build 9222 aborts when a hybrid gets the very tokens that it holds.
                while step.digest in self._read:
                    if step.pictures or len(step.tokens) <= 1:
                        return
                    step = step.cut(-1)
            self.stamp += chat != self.chat
            self.chat, self._known = chat, None
            self._seen.add(chat)
            self._read.add(step.digest)
            done = await self._supervisor.read(step.prompt)
            self._known, self._length = step, done.tokens_reused + done.tokens_read
            self.note_speed(done)

    def _step(self, seconds: float) -> int:
        if not self._speed:
            return FIRST_STEP
        return max(SMALLEST_STEP, round(self._speed * seconds / TILE) * TILE)

    async def _save(self, request: Request, note: Note | None) -> None:
        known, running, name = self._known, self._running, self._name(request)
        if not (known and running and name and self._speed):
            return
        current = note and (known.pictures or known.cut(note.tokens).digest == note.digest)
        spared = (self._length - (note.tokens if note and current else 0)) / self._speed
        attempt, geometry = running.attempt, request.model.header.geometry
        size = MIB * sizes.chat_mib(geometry, attempt.plan.kv_type, self._length)
        if "--checkpoint-min-step" in attempt.route.abilities.flags:
            # Such builds write their checkpoints into the file.
            size += CHECKPOINTS_WHEN_SAVING * geometry.state_bytes
        if spared < LEAST_GAIN_SECONDS + size / BYTES_FOR_A_SECOND:
            return
        if await asyncio.to_thread(self.states.has_room, size, self.cap):
            writing = asyncio.ensure_future(self._write(request.chat, name, known.digest))
            try:
                await asyncio.shield(writing)
            except asyncio.CancelledError:
                # The engine would finish writing first in any case, and must write this chat.
                await writing
                raise

    async def _write(self, chat: str, name: str, digest: str) -> None:
        try:
            tokens = await save_test.save(self._supervisor)
        except RequestRefusedError as refused:
            log.warning("A chat's state could not be saved: %s", refused.details)
            await asyncio.to_thread(self.states.prepare)
            return
        await asyncio.to_thread(self.states.adopt, name, tokens, digest, self.cap)
        if chat in self._forgotten:
            await self.forget([chat])
