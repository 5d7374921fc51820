"""Gets a model running: chooses, plans, starts, tests, and steps down on a fault."""

import asyncio
import logging
import os
from dataclasses import dataclass, replace

from bonsai_desktop.engine.builds import choice, probe
from bonsai_desktop.engine.builds.build import Abilities, Backend
from bonsai_desktop.engine.builds.choice import Route
from bonsai_desktop.engine.builds.manager import BuildManager
from bonsai_desktop.engine.faults import EngineFaultError, FaultCause, as_problem, what_happened
from bonsai_desktop.engine.hardware import Hardware
from bonsai_desktop.engine.launching.history import LaunchHistory
from bonsai_desktop.engine.launching.no_engine import no_route
from bonsai_desktop.engine.launching.save_test import SaveSupport, recipe_of, try_saving
from bonsai_desktop.engine.launching.selftest import self_test
from bonsai_desktop.engine.planning import fallbacks
from bonsai_desktop.engine.planning.fallbacks import Attempt, Fallback
from bonsai_desktop.engine.planning.knobs import Knobs, read_knobs
from bonsai_desktop.engine.planning.plan import Limits
from bonsai_desktop.engine.planning.planner import plan_launch
from bonsai_desktop.engine.process.supervisor import Supervisor
from bonsai_desktop.engine.survey import Survey
from bonsai_desktop.models.header import unreadable
from bonsai_desktop.models.model import Model
from bonsai_desktop.models.scan import with_projector
from bonsai_desktop.system.errors import BonsaiError, Remedy
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.settings import Settings
from bonsai_desktop.system.tasks import in_daemon_thread
from bonsai_desktop.system.units import MIB, memory_text

# Faults that another engine might not have.
_WORTH_ANOTHER_ENGINE = (
    FaultCause.ILLEGAL_INSTRUCTION,
    FaultCause.MISSING_LIBRARY,
    FaultCause.UNREADABLE_FORMAT,
    FaultCause.GARBAGE,
)

_OF_SOME_FILE = (FaultCause.BAD_MODEL, FaultCause.CANNOT_OPEN, FaultCause.LOAD_FAILED)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Running:
    """A launch that has worked."""

    attempt: Attempt
    # Why this is not the fastest way; empty if it is.
    stepped_down: str = ""
    # Whether that happened on this very launch, so that the person has not been told yet.
    news: bool = False
    # What its saved states depend on, and whether it can make any.
    recipe: str = ""
    saves: SaveSupport = SaveSupport.UNTRIED
    # It can see pictures or save chats, but not do both in one launch.
    projector_in_the_way: bool = False


@dataclass(frozen=True)
class Setback:
    """A fault of a launch that had been working."""

    fault: EngineFaultError
    attempt: Attempt


class Launcher:
    """Starts one model, stepping down until it works."""

    def __init__(
        self,
        supervisor: Supervisor,
        build_manager: BuildManager,
        survey: Survey,
        launch_history: LaunchHistory,
        settings: Settings,
    ) -> None:
        # As it was just before the last launch: what a new plan would have to work with.
        self.hardware_unloaded: Hardware | None = None
        # Counts only where the projector keeps the engine from saving chats.
        self.wants_projector = False
        self._supervisor = supervisor
        self._build_manager = build_manager
        self._survey = survey
        self._launch_history = launch_history
        self._settings = settings

    async def launch(self, model: Model, setback: Setback | None = None) -> Running:
        await self._supervisor.stop()
        knobs = self.knobs(model)
        model = await _with_projector(model, knobs)
        await self._build_manager.look_for_devices()
        routes = await self.routes(model, knobs)
        hardware = await self._survey.known()
        fallback, why = self._launch_history.fallback(model, hardware)
        if not fallback.allowed(routes):
            fallback, why = Fallback(), ""
        first = setback
        if setback:
            # With nothing lower to go to, the same launch once more is the best there is.
            lower = fallbacks.step_down(setback.fault.cause, setback.attempt, routes)
            fallback, first = (lower, setback) if lower else (fallback, None)
        while True:
            attempt = await self._attempt(model, fallback.allowed(routes)[0], fallback, knobs)
            try:
                attempt = await self._for_saving(attempt, knobs, projector=self.wants_projector)
                await self._start_and_test(attempt, hardware)
                running = await self._try_saving(attempt, knobs)
                break
            except EngineFaultError as fault:
                log.warning("%s on %s: %s", fault.cause.name, attempt.route.key, fault.details)
                await self._supervisor.stop()
                first = first or Setback(fault, attempt)
                if not (lower := fallbacks.step_down(fault.cause, attempt, routes)):
                    raise await self._given_up(fault, model) from fault
                fallback = lower
        if first:
            changed = fallbacks.what_changed(first.attempt, attempt)
            why = f"{what_happened(first.fault.cause)} {changed}"
            await self._launch_history.remember(model, hardware, fallback, why)
        return replace(running, stepped_down=why, news=bool(first))

    async def launch_exactly(self, model: Model, knobs: Knobs) -> Running:
        """With no stepping down: the person wants to know whether these knobs work."""
        await self._supervisor.stop()
        model = await _with_projector(model, knobs)
        attempt = await self._attempt(model, await self.route(model, knobs), Fallback(), knobs)
        try:
            attempt = await self._for_saving(attempt, knobs, projector=True)
            await self._supervisor.start(attempt)
            await self_test(self._supervisor, model)
            return await self._try_saving(attempt, knobs)
        except EngineFaultError as fault:
            await self._supervisor.stop()
            if knobs.extra and fault.cause in _OF_SOME_FILE:
                # The file that it could not load may be one that an extra argument names.
                fault.cause = FaultCause.UNKNOWN_FLAG
            raise as_problem(fault, model) from fault

    def knobs(self, model: Model) -> Knobs:
        return read_knobs(self._settings.values.knobs.get(model.name, {}), os.environ)

    async def route(self, model: Model, knobs: Knobs) -> Route:
        """The best that has not failed before, unless the knobs name a backend."""
        routes = await self.routes(model, knobs)
        fallback = self._launch_history.fallback(model, await self._survey.known())[0]
        return (routes if knobs.backend else fallback.allowed(routes) or routes)[0]

    async def preview(self, model: Model, knobs: Knobs, hardware: Hardware) -> Attempt:
        model, route = await _with_projector(model, knobs), await self.route(model, knobs)
        attempt = Attempt(
            model, route, plan_launch(model, hardware, route, Limits(), knobs), Fallback()
        )
        return await self._for_saving(attempt, knobs, projector=True, hardware=hardware)

    async def routes(self, model: Model, knobs: Knobs) -> list[Route]:
        """Raises, with the remedy, if there is none."""
        installed = await self._build_manager.installed()
        working = [(p.build, p.abilities) for p in installed if isinstance(p.abilities, Abilities)]
        values = self._settings.values
        slower = values.processor_wins_on == (await self._survey.known()).signature
        backend = knobs.backend or (Backend.CPU if slower else "")
        if routes := choice.routes(
            model.header, working, values.engine, values.trust_own_engines, backend
        ):
            return routes
        raise no_route(model, installed, await self._build_manager.missing(model.header))

    async def _attempt(
        self, model: Model, route: Route, fallback: Fallback, knobs: Knobs
    ) -> Attempt:
        hardware = self.hardware_unloaded = await self._survey.now()
        measured = route.backend is Backend.CUDA and any(gpu.compute for gpu in hardware.gpus)
        if route.on_card and not measured:
            fresh = await probe.with_fresh_devices(route.build, route.abilities)
            route = replace(route, abilities=fresh)
        _check_room(model, hardware)
        return Attempt(
            model, route, plan_launch(model, hardware, route, fallback.limits, knobs), fallback
        )

    async def _for_saving(
        self, attempt: Attempt, knobs: Knobs, *, projector: bool, hardware: Hardware | None = None
    ) -> Attempt:
        """Planned again with what is known of how this engine saves chats."""
        hardware, limits = hardware or self.hardware_unloaded, attempt.fallback.limits
        assert hardware

        def replanned() -> Attempt:
            plan = plan_launch(attempt.model, hardware, attempt.route, limits, knobs)
            return replace(attempt, plan=plan)

        if (
            not projector
            and (await self._verdict(attempt, knobs))[1] is SaveSupport.NOT_WITH_PROJECTOR
        ):
            limits = replace(limits, projector_later=True)
            # Where it cannot save without the projector either, nothing is gained.
            if (await self._verdict(blind := replanned(), knobs))[1] is SaveSupport.FAILS:
                return attempt
            attempt = blind
        if (await self._verdict(attempt, knobs))[1] is SaveSupport.WORKS:
            limits = replace(limits, saves_states=True)
            return replanned()
        return attempt

    async def _verdict(self, attempt: Attempt, knobs: Knobs) -> tuple[str, SaveSupport]:
        recipe = await in_daemon_thread(lambda: recipe_of(attempt, knobs))
        if not attempt.plan.saves_draft_state:
            # It would restore a chat without its draft state, and then read ten times slower.
            return recipe, SaveSupport.FAILS
        known = self._launch_history.saving(recipe) if self._settings.values.saved_chats_gb else ""
        return recipe, next(
            (verdict for verdict in SaveSupport if verdict == known), SaveSupport.UNTRIED
        )

    async def _try_saving(self, attempt: Attempt, knobs: Knobs) -> Running:
        recipe, verdict = await self._verdict(attempt, knobs)
        states, cap = self._supervisor.states, self._settings.values.saved_chats_gb
        # A full disk says nothing about the engine.
        if not verdict and cap and await asyncio.to_thread(states.has_room, 0, cap):
            try:
                verdict = await try_saving(self._supervisor, states)
            except EngineFaultError:
                verdict = SaveSupport.FAILS
            await self._launch_history.record_saving(recipe, verdict)
            if verdict is SaveSupport.FAILS and not await self._supervisor.is_well():
                await self._supervisor.start(attempt)
        other = await self._for_saving(attempt, knobs, projector=False)
        in_the_way = attempt.plan.sees and not (
            attempt.plan.projector_loaded and other.plan.projector_loaded
        )
        return Running(attempt, recipe=recipe, saves=verdict, projector_in_the_way=in_the_way)

    async def _start_and_test(self, attempt: Attempt, hardware: Hardware) -> None:
        model = attempt.model
        identity = await asyncio.to_thread(probe.identity, attempt.route.build)
        await self._supervisor.start(attempt)
        known_answer = f"{model.name} {model.size}" if model.entry else ""
        test = (identity, attempt.route.backend, hardware.signature, known_answer)
        # A launch that has just been changed is tested too, before it is remembered as working.
        if (
            not self._launch_history.passed(*test)
            or attempt.fallback != self._launch_history.fallback(model, hardware)[0]
        ):
            await self_test(self._supervisor, model)
            await self._launch_history.record_pass(*test)

    async def _given_up(self, fault: EngineFaultError, model: Model) -> BonsaiError:
        problem = as_problem(fault, model)
        if fault.cause in _WORTH_ANOTHER_ENGINE and await self._build_manager.missing(model.header):
            advice = _("Bonsai can download another engine, which may do better.")
            return BonsaiError(
                problem.what, advice, details=fault.details, remedy=Remedy.GET_ENGINE
            )
        return problem


async def _with_projector(model: Model, knobs: Knobs) -> Model:
    """Also checks that the model can be opened."""
    if model.problem:
        raise model.problem
    try:
        await in_daemon_thread(model.path.stat)
    except OSError as error:
        raise unreadable(model.path.name, error) from error
    return await in_daemon_thread(lambda: with_projector(model, knobs.projector_file))


def _check_room(model: Model, hardware: Hardware) -> None:
    """A model larger than all memory would not fail: it would freeze the computer."""
    memory = hardware.ram_mib + sum(gpu.vram_mib for gpu in hardware.gpus if not gpu.integrated)
    if model.size / MIB > memory:
        raise BonsaiError(
            _("{model} needs more than the {memory} of RAM that this computer has.").format(
                model=model.title, memory=memory_text(memory)
            ),
            _("Choose a smaller model."),
            remedy=Remedy.CHOOSE_MODEL,
        )
