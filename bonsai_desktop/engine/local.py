"""The engine on this computer: one queue of work for one loaded model."""

import asyncio
import contextlib
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, TypeVar

from bonsai_desktop.engine.builds.manager import BuildManager
from bonsai_desktop.engine.events import Done, Event, OnEvent, Request, Text, Thinking
from bonsai_desktop.engine.faults import EngineFaultError, as_problem, what_happened
from bonsai_desktop.engine.launching.history import LaunchHistory
from bonsai_desktop.engine.launching.launcher import Launcher, Running
from bonsai_desktop.engine.launching.loader import Loader
from bonsai_desktop.engine.launching.selftest import self_test
from bonsai_desktop.engine.launching.speeds import is_partly_copied, speed_of
from bonsai_desktop.engine.launching.vram_watch import VramWatch
from bonsai_desktop.engine.planning.fallbacks import Attempt
from bonsai_desktop.engine.planning.knobs import Knobs, read_knobs
from bonsai_desktop.engine.process.supervisor import Supervisor
from bonsai_desktop.engine.protocol.features import COUNT_ROUTE
from bonsai_desktop.engine.protocol.relay import Call, Head, OnPart, Repeats
from bonsai_desktop.engine.queue import Priority, Queue
from bonsai_desktop.engine.resume.prefix import pictures_in
from bonsai_desktop.engine.resume.slot import Slot
from bonsai_desktop.engine.status import Deadlines, EngineState, Status
from bonsai_desktop.engine.survey import Survey
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.settings import Settings
from bonsai_desktop.system.tasks import Tasks

T = TypeVar("T")
Trial = Callable[[Knobs, Request | None], Awaitable[tuple[Attempt, Done]]]

# About three pages.
LONG_CHAT_CHARACTERS = 8_000


class LocalEngine:
    """A `Provider`. Only `Engine` holds one, and describes the methods that it passes on."""

    def __init__(
        self,
        home: Home,
        settings: Settings,
        survey: Survey,
        builds: BuildManager,
        history: LaunchHistory,
        deadlines: Deadlines,
    ) -> None:
        self.supervisor = Supervisor(home, deadlines)
        self.launcher = Launcher(self.supervisor, builds, survey, history, settings)
        self.loader = Loader(self.supervisor, self.launcher, builds, deadlines)
        self.slot = Slot(self.supervisor, self.supervisor.states, settings)
        self.vram_watch = VramWatch(survey)
        # The chat whose reply is being written.
        self.answering: str | None = None
        self._settings = settings
        self._survey = survey
        self._builds = builds
        self._history = history
        self._queue = Queue()
        self._repeats = Repeats()
        self._tasks = Tasks()
        self._warming: asyncio.Task[None] | None = None
        self._idle_timer: asyncio.TimerHandle | None = None
        self._fatal_to_read: set[str] = set()
        self._has_replied = asyncio.Event()
        # When it last started, was asked for something, or was typed to.
        self._used_at = 0.0
        self._spare_trials: asyncio.Task[Any] | None = None
        self.loader.started.listen(self._on_start)
        self.supervisor.woke.listen(self._on_wake)

    @property
    def running(self) -> Running | None:
        return self.loader.running

    async def close(self) -> None:
        await self._tasks.cancel()
        await self.loader.close()
        # What a load that ended just then has set off.
        await self._tasks.cancel()
        if self._idle_timer:
            self._idle_timer.cancel()

    async def chat(self, request: Request, on_event: OnEvent, priority: Priority) -> Done:
        async with self._turn_of(request.model, priority, await self._wants_projector(request)):
            self.answering = request.chat
            try:
                return await self._answer(request, on_event)
            finally:
                self.answering = None
                self._has_replied.set()

    async def relay(self, call: Call, on_part: OnPart) -> None:
        begun = False

        def pass_on(part: Head | bytes) -> None:
            nonlocal begun
            begun = True
            if isinstance(part, bytes):
                self._repeats.hear(part)
            on_part(part)

        async with self._turn_of(call.model, Priority.API, call.has_pictures or None):
            safe = await self._repeats.made_safe(call)
            while True:
                self.slot.take("")
                try:
                    return await self.supervisor.relay(safe, pass_on)
                except EngineFaultError as fault:
                    if begun:
                        raise as_problem(fault, call.model) from fault
                await self.loader.loaded()

    async def load(self, model: Model) -> None:
        async with self._turn(Priority.API):
            await self.loader.ready(model)

    async def chat_if_spare(self, request: Request, on_event: OnEvent) -> Done | None:
        async def ask() -> Done | None:
            if self.context_of(request.model) and self.slot.chat == request.chat:
                self.slot.take(request.chat)
                return await self.supervisor.chat(request, on_event)
            return None

        return await self._queue.when_spare(ask)

    async def chat_in_background(self, request: Request, on_event: OnEvent) -> Done | None:
        async def ask() -> Done | None:
            projector = bool(pictures_in(request.messages)) or None
            if not self.context_of(request.model) or self._needs_relaunch(projector):
                return None
            self.slot.take("")
            self.arm_idle_timer()
            return await self.supervisor.chat(request, on_event)

        try:
            return await self._queue.when_spare(ask)
        except EngineFaultError as fault:
            raise as_problem(fault, request.model) from fault

    async def read_ahead(
        self, history: Request, draft: Request | None, *, read: bool, afresh: bool
    ) -> bool:
        if history.chat in self._fatal_to_read:
            return True
        model, projector = history.model, await self._wants_projector(draft or history)

        async def work() -> bool:
            if self.context_of(model) and self._needs_relaunch(projector):
                if afresh and read:
                    self.launcher.wants_projector = bool(projector)
                    self.loader.load(model)
                    return False
                if projector:
                    return True
            if self.context_of(model):
                await self.slot.read_ahead(history, draft, read=read, afresh=afresh)
            return True

        try:
            return bool(await self._queue.when_spare(work))
        except EngineFaultError:
            # The same again might end the next engine too.
            self._fatal_to_read.add(history.chat)
            return True

    def context_of(self, model: Model) -> int:
        attempt = self.running.attempt if self.running else None
        return attempt.plan.context if attempt and attempt.model.name == model.name else 0

    async def count_tokens(self, model: Model, text: str) -> int | None:
        if self.context_of(model):
            with contextlib.suppress(BonsaiError, KeyError, TypeError):
                body = {"content": text, "parse_special": False}
                return len((await self.supervisor.post("/tokenize", body))["tokens"])
        return None

    async def count_prompt(self, request: Request) -> int | None:
        features = self.supervisor.features
        if self.context_of(request.model) and features.counts_prompts:
            with contextlib.suppress(BonsaiError, KeyError, TypeError):
                body = {**features.fit(request).options, "messages": request.messages}
                return int((await self.supervisor.post(COUNT_ROUTE, body))["input_tokens"])
        return None

    def warm(self, model: Model) -> None:
        self._note_use()
        if self._warming:
            self._warming.cancel()
        self._warming = self._tasks.start(self._warm(model))

    def keep_awake(self, model: Model) -> None:
        self._note_use()
        loaded = not self.loader.is_resting and self.loader.model == model
        if loaded or model.server:
            self.arm_idle_timer()
        elif not self._warming or self._warming.done():
            self.warm(model)

    async def restart(self, model: Model, *, fastest: bool = False) -> None:
        async with self._turn(Priority.PERSON):
            if fastest:
                await self._history.forget(model, await self._survey.known())
                await self._builds.probe_again()
            self.loader.forget_crashes()
            if not model.server:
                self.loader.load(model)

    async def apply(self, model: Model, panel: dict[str, str]) -> None:
        knobs = read_knobs(panel, os.environ)
        async with self.trying(model) as trial:
            await trial(knobs, None)
            await self._history.forget(model, await self._survey.known())
            await self._settings.update(knobs=self._settings.values.knobs | {model.name: panel})

    async def idle(self, seconds: float) -> None:
        await self._has_replied.wait()
        while True:
            busy = self._queue.busy or self.loader.status.state is EngineState.STARTING
            left = seconds if busy else self._used_at + seconds - time.monotonic()
            if left <= 0:
                return
            await asyncio.sleep(left)

    async def try_if_spare(self, model: Model, work: Callable[[Trial], Awaitable[T]]) -> T | None:
        async def run() -> T:
            self._spare_trials = asyncio.current_task()
            try:
                async with self._trials(model, _("Checking this computer's speed…")) as trial:
                    return await work(trial)
            finally:
                self._spare_trials = None

        return await self._queue.when_spare(run)

    def _note_use(self) -> None:
        """Trials end at the first key, so that the model is back by the time of sending."""
        self._used_at = time.monotonic()
        if trials := self._spare_trials:
            self._spare_trials = None
            trials.cancel()

    @contextlib.asynccontextmanager
    async def trying(self, model: Model) -> AsyncIterator[Trial]:
        status = _("Trying settings on this computer…")
        async with self._turn(Priority.PERSON), self._trials(model, status) as trial:
            yield trial

    @contextlib.asynccontextmanager
    async def _trials(self, model: Model, status: str) -> AsyncIterator[Trial]:
        last: tuple[Knobs, Running] | None = None

        async def trial(knobs: Knobs, request: Request | None) -> tuple[Attempt, Done]:
            nonlocal last
            last = None
            running = await self.launcher.launch_exactly(model, knobs)
            try:
                done = (
                    await self.supervisor.chat(request, lambda event: None) if request else Done()
                )
            except EngineFaultError as fault:
                raise as_problem(fault, model) from fault
            last = knobs, running
            return running.attempt, done

        try:
            await self.loader.unload()
            self.loader.show(Status(EngineState.STARTING, status))
            yield trial
        finally:
            kept = None
            with contextlib.suppress(BonsaiError):
                kept = last[1] if last and last[0] == self.launcher.knobs(model) else None
            self.loader.load(model, adopt=kept)

    @contextlib.asynccontextmanager
    async def unloaded(self, why: str = "") -> AsyncIterator[None]:
        async with self._turn(Priority.PERSON):
            await self.loader.unload()
            resting = self.loader.status
            if why:
                self.loader.show(Status(EngineState.STOPPED, why))
            yield
            if why:
                self.loader.show(resting)

    def arm_idle_timer(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
        self._idle_timer = None
        if self.running and (minutes := self._settings.values.idle_minutes) > 0:
            loop = asyncio.get_running_loop()
            self._idle_timer = loop.call_later(
                minutes * 60, lambda: self._tasks.start(self._rest())
            )

    @contextlib.asynccontextmanager
    async def _turn(self, priority: Priority) -> AsyncIterator[None]:
        async with self._queue.turn(priority):
            try:
                yield
            finally:
                self._used_at = time.monotonic()
                self.arm_idle_timer()

    @contextlib.asynccontextmanager
    async def _turn_of(
        self, model: Model, priority: Priority, projector: bool | None
    ) -> AsyncIterator[None]:
        async with self._turn(priority):
            if projector is not None:
                self.launcher.wants_projector = projector
            await self.loader.ready(model)
            if self._needs_relaunch(projector):
                self.loader.load(model)
                await self.loader.loaded()
            self._tasks.start(self.vram_watch.watch(lambda: self._queue.busy))
            yield

    async def _wants_projector(self, request: Request) -> bool | None:
        """None for a chat that has no pictures, and too little text to be worth a launch."""
        if pictures_in(request.messages):
            return True
        if not (request.model.projector and request.chat and self.slot.cap) or request.private:
            return None
        long = sum(len(str(m.get("content"))) for m in request.messages) >= LONG_CHAT_CHARACTERS
        return (
            False if long or await asyncio.to_thread(self.slot.states.has, request.chat) else None
        )

    def _needs_relaunch(self, projector: bool | None) -> bool:
        running = self.running
        if not running or projector in (None, running.attempt.plan.projector_loaded):
            return False
        return running.projector_in_the_way

    async def _warm(self, model: Model) -> None:
        async with self._turn(Priority.BACKGROUND):
            if model.server:
                await self.loader.unload()
            else:
                self.loader.load_unless_loaded(model)

    async def _answer(self, request: Request, on_event: OnEvent) -> Done:
        wrote = False

        def relay(event: Event) -> None:
            nonlocal wrote
            wrote = wrote or isinstance(event, Text | Thinking)
            on_event(event)

        while True:
            try:
                await self.slot.take_for(request)
                done = await self.supervisor.chat(request, relay)
                self.slot.note_speed(done)
                self.loader.note_reply()
                self._tasks.start(self._record_speed(self.running, done))
                return done
            except EngineFaultError as fault:
                if wrote:
                    advice = _("What was written is kept, and you can continue from there.")
                    problem = BonsaiError(what_happened(fault.cause), advice, details=fault.details)
                    raise problem from fault
            # Nothing was lost, so ask again. This raises once the restarts are used up.
            await self.loader.loaded()

    async def _record_speed(self, running: Running | None, done: Done) -> None:
        if running:
            model, hardware = running.attempt.model, await self._survey.known()
            earlier = self._history.speeds(hardware).get(model.name)
            speed = speed_of(running.attempt, done, earlier)
            if speed and not is_partly_copied(running.attempt, done):
                await self._history.record_speed(model, hardware, speed)

    def _on_start(self, running: Running) -> None:
        self.slot.begin(running)
        self._used_at = time.monotonic()
        self.arm_idle_timer()
        self._tasks.start(self.vram_watch.begin(running.attempt))

    def _on_wake(self) -> None:
        if self.running and self.running.attempt.plan.gpu_layers:
            self.loader.just_woke = True
            self._tasks.start(self._check_after_sleep())

    async def _check_after_sleep(self) -> None:
        async with self._queue.turn(Priority.PERSON):
            if self.loader.just_woke and (running := self.running):
                self.slot.take("")
                try:
                    await self_test(self.supervisor, running.attempt.model)
                except EngineFaultError:
                    if self.running is running:
                        self.loader.load(running.attempt.model)
            self.loader.just_woke = False

    async def _rest(self) -> None:
        """After any background work, which does not count as use."""
        timer = self._idle_timer
        async with self._queue.turn(Priority.BACKGROUND):
            if self.running and timer is self._idle_timer:
                await self.loader.unload()
