"""Keeps one model loaded, and starts it again when it dies."""

import asyncio
import time

from bonsai_desktop.engine.builds.manager import BuildManager
from bonsai_desktop.engine.faults import EngineFaultError, FaultCause, as_problem
from bonsai_desktop.engine.launching.launcher import Launcher, Running, Setback
from bonsai_desktop.engine.launching.no_engine import NoEngineError
from bonsai_desktop.engine.process.supervisor import Supervisor
from bonsai_desktop.engine.status import Deadlines, EngineState, Status
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.errors import explained
from bonsai_desktop.system.i18n import _, pgettext
from bonsai_desktop.system.notifier import Notifier
from bonsai_desktop.system.tasks import Tasks

MOST_RESTARTS = 3
# Once may be chance; these change the launch only when they come again.
_MAY_BE_CHANCE = (FaultCause.UNKNOWN, FaultCause.HANG)


class Loader:
    """Keeps the chosen model loaded."""

    def __init__(
        self,
        supervisor: Supervisor,
        launcher: Launcher,
        build_manager: BuildManager,
        deadlines: Deadlines,
    ) -> None:
        self.status = Status(EngineState.STOPPED, _("Not started"))
        self.running: Running | None = None
        # The one that was last asked for, whatever came of it.
        self.model: Model | None = None
        self.changed: Notifier[[]] = Notifier()
        self.started: Notifier[[Running]] = Notifier()
        # One line on what the engine changed by itself.
        self.stepped_down: Notifier[[str]] = Notifier()
        self.just_woke = False
        self._supervisor = supervisor
        self._launcher = launcher
        self._build_manager = build_manager
        self._deadlines = deadlines
        self._tasks = Tasks()
        self._loading: asyncio.Task[None] | None = None
        self._crashes: list[float] = []
        supervisor.died.listen(self._on_death)

    @property
    def is_resting(self) -> bool:
        return not self._loading

    async def close(self) -> None:
        self.running = None
        await self._tasks.cancel()
        await self._supervisor.stop()

    def note_reply(self) -> None:
        """An engine that finishes replies is in no crash loop, though its last crash counts."""
        del self._crashes[:-1]

    def forget_crashes(self) -> None:
        self._crashes.clear()

    async def ready(self, model: Model) -> None:
        self.load_unless_loaded(model)
        try:
            await self.loaded()
        except NoEngineError:
            self.show(Status(EngineState.STARTING, _("Getting the engine…")))
            try:
                await self._build_manager.get_for(model.header)
            finally:
                # Also after a failure: it finds what is there, and puts the status right.
                self.load(model)
            await self.loaded()

    async def loaded(self) -> None:
        """Waits without owning the load, so that Stop does not throw a half-loaded model away."""
        # A load that ends in a restart hands over to another.
        while self._loading and not self._loading.done():
            await asyncio.wait([self._loading])
        if self.status.problem:
            raise self.status.problem

    def load_unless_loaded(self, model: Model) -> None:
        if model != self.model or not self._loading or self.status.problem:
            self.forget_crashes()
            self.load(model)

    def load(
        self, model: Model, setback: Setback | None = None, adopt: Running | None = None
    ) -> None:
        """`adopt` is a launch that is up already."""
        self.model, self.running = model, None
        self._loading = self._tasks.start(self._launch(model, setback, adopt, self._loading))
        self.show(Status(EngineState.STARTING, _("Loading {model}…").format(model=model.title)))

    async def _launch(
        self,
        model: Model,
        setback: Setback | None,
        adopt: Running | None,
        earlier: asyncio.Task[None] | None,
    ) -> None:
        await _ended(earlier)
        try:
            self.running = running = adopt or await self._launcher.launch(model, setback)
        except NoEngineError as problem:
            self.show(Status(EngineState.STOPPED, _("No engine yet"), problem))
        except Exception as error:
            await self._supervisor.stop()
            self.show(Status(EngineState.FAILED, _("Could not start"), explained(error)))
        else:
            self.started.notify(running)
            self.show(Status(EngineState.READY, _ready_text(running)))
            if running.news:
                self.stepped_down.notify(running.stepped_down)
            if fault := self._supervisor.fault:
                # It died after its test, while nobody was answering for it yet.
                self._on_death(fault)

    def _on_death(self, fault: EngineFaultError) -> None:
        if not self.running:
            # During the self-test, which the launcher answers for.
            return
        attempt, now = self.running.attempt, time.monotonic()
        self._crashes = [at for at in self._crashes if now - at < self._deadlines.crash_memory]
        self._crashes.append(now)
        if len(self._crashes) > MOST_RESTARTS:
            self.running = None
            self.show(
                Status(
                    EngineState.FAILED,
                    pgettext("the engine", "Stopped"),
                    as_problem(fault, attempt.model),
                )
            )
            return
        # Sleep takes the card away from a running engine, which says nothing against the card.
        chance = fault.cause in _MAY_BE_CHANCE and len(self._crashes) == 1
        again = self.just_woke or chance
        self.just_woke = False
        self.load(attempt.model, None if again else Setback(fault, attempt))

    async def unload(self) -> None:
        loading, self._loading = self._loading, None
        await _ended(loading)
        self.running = None
        self.show(Status(EngineState.STOPPED, _("Resting until you type")))
        await self._supervisor.stop()

    def show(self, status: Status) -> None:
        self.status = status
        self.changed.notify()


async def _ended(task: asyncio.Task[None] | None) -> None:
    if task:
        task.cancel()
        await asyncio.wait([task])


def _ready_text(running: Running) -> str:
    attempt = running.attempt
    if not attempt.plan.gpu_layers:
        return _("Ready on your processor")
    if attempt.plan.gpu_layers <= attempt.model.header.geometry.layers:
        return _("Ready on your graphics card and processor")
    return _("Ready on your graphics card")
