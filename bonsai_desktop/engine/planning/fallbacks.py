"""What to give up after a fault, one thing at a time. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bonsai_desktop.engine.builds.build import Backend
from bonsai_desktop.engine.builds.choice import Route
from bonsai_desktop.engine.faults import FaultCause
from bonsai_desktop.engine.planning import sizes
from bonsai_desktop.engine.planning.general import SMALLEST_CONTEXT, USEFUL_CONTEXT
from bonsai_desktop.engine.planning.plan import Limits, Plan
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.units import pages

# No other way of running the model would help.
_HOPELESS = (FaultCause.BAD_MODEL, FaultCause.CANNOT_OPEN, FaultCause.PORT_TAKEN)
# These rule out a build on every backend.
_OF_THE_BUILD = (
    FaultCause.ILLEGAL_INSTRUCTION,
    FaultCause.MISSING_LIBRARY,
    FaultCause.CANNOT_START,
    FaultCause.NOT_AN_ENGINE,
    FaultCause.UNREADABLE_FORMAT,
)


@dataclass(frozen=True)
class Fallback:
    """What has been given up to run a model on this computer."""

    limits: Limits = Limits()  # noqa: RUF009 (frozen)
    avoided: frozenset[str] = frozenset()

    def allowed(self, routes: Sequence[Route]) -> list[Route]:
        return [route for route in routes if route.key not in self.avoided]


@dataclass(frozen=True)
class Attempt:
    """One planned launch of a model."""

    model: Model
    route: Route
    plan: Plan
    fallback: Fallback


def step_down(cause: FaultCause, attempt: Attempt, routes: Sequence[Route]) -> Fallback | None:
    """The next thing to try, or None if there is nothing."""
    if cause in _HOPELESS:
        return None
    if limits := _tighter(cause, attempt):
        return replace(attempt.fallback, limits=limits)
    route = attempt.route
    if cause is FaultCause.SYSTEM_MEMORY or (cause is FaultCause.CARD_MEMORY and not route.on_card):
        return None
    if cause is FaultCause.CARD_MEMORY:
        dropped = [other for other in routes if other.on_card]
    elif cause in _OF_THE_BUILD:
        dropped = [other for other in routes if other.build == route.build]
    elif cause is FaultCause.DEVICE_LOST:
        dropped = [other for other in routes if other.backend is route.backend and other.on_card]
        # The patched engine's own bugs end in a CUDA error too, so its other release gets a try.
        dropped = [other for other in dropped if not (route.patched and other.patched)]
    else:
        dropped = []
    # What the last route lacked says nothing about the next.
    limits = Limits(no_projector=attempt.fallback.limits.no_projector)
    # The processor gets its try in any case: what failed may be the card's part of the build.
    for given_up in (dropped, [other for other in dropped if other.on_card or not route.on_card]):
        lower = Fallback(
            limits, attempt.fallback.avoided | {other.key for other in (route, *given_up)}
        )
        if lower.allowed(routes):
            return lower
    return None


def what_changed(first: Attempt, last: Attempt) -> str:
    """One sentence on how the launch that worked differs from the one that failed first."""
    before, after = first.plan, last.plan
    if before.gpu_layers and not after.gpu_layers:
        return _("Bonsai now runs on the processor, which is slower.")
    if first.route.key != last.route.key:
        return _("Bonsai switched to another engine.")
    if before.sees and not after.sees:
        return _("It runs without pictures for now.")
    if after.gpu_layers < before.gpu_layers:
        return _("Part of the model now runs on the processor, which is slower.")
    if before.projector_on_card and not after.projector_on_card:
        return _("The processor now reads pictures, which is slower.")
    if after.context < before.context:
        return _("A chat now holds about {pages} pages.").format(pages=pages(after.context))
    if after.kv_type == "q4_0" != before.kv_type:
        return _("The model now keeps track of a chat a little less exactly.")
    return _("Bonsai started it in a safer way, which may be slower.")


def _tighter(cause: FaultCause, attempt: Attempt) -> Limits | None:
    """The same route with one thing less."""
    limits, route = attempt.fallback.limits, attempt.route
    if cause in (FaultCause.CARD_MEMORY, FaultCause.SYSTEM_MEMORY):
        return _with_less_memory(cause, attempt)
    if cause is FaultCause.CRASH_AT_LOAD and "--no-repack" in route.abilities.flags:
        tighter = replace(limits, no_repack=True)
    elif cause is FaultCause.METAL_COMPILER and route.backend is Backend.METAL:
        tighter = replace(limits, no_metal_tensor=True)
    elif cause is FaultCause.FLASH_ATTENTION:
        tighter = replace(limits, no_flash_attention=True)
    elif cause is FaultCause.CANNOT_MAP:
        tighter = replace(limits, no_mmap=True)
    elif cause is FaultCause.BAD_PROJECTOR and attempt.plan.projector_on_card:
        tighter = replace(limits, projector_on_processor=True)
    elif cause is FaultCause.BAD_PROJECTOR:
        tighter = replace(limits, no_projector=True)
    else:
        return None
    if tighter != limits:
        return tighter
    # A Mac that is short of memory logs the same compiler error first.
    return (
        _with_less_memory(FaultCause.CARD_MEMORY, attempt)
        if cause is FaultCause.METAL_COMPILER
        else None
    )


def _with_less_memory(cause: FaultCause, attempt: Attempt) -> Limits | None:
    plan, geometry = attempt.plan, attempt.model.header.geometry
    # What the plan gave up by itself stays given up, or the room won would be spent on it.
    limits = replace(
        attempt.fallback.limits,
        context=plan.context,
        small_kv=attempt.fallback.limits.small_kv or plan.kv_type in ("q4_0", "q3_0"),
        projector_on_processor=not plan.projector_on_card,
    )
    if plan.context > USEFUL_CONTEXT:
        return replace(limits, context=max(USEFUL_CONTEXT, plan.context // 2))
    quantisable = sizes.can_quantise_kv(geometry) and not limits.no_flash_attention
    if quantisable and not limits.small_kv and "q4_0" in attempt.route.abilities.kv_types:
        return replace(limits, small_kv=True)
    if cause is FaultCause.CARD_MEMORY and plan.gpu_layers:
        if plan.projector_on_card:
            return replace(limits, projector_on_processor=True)
        fewer = plan.gpu_layers - max(1, geometry.layers // 4)
        return replace(limits, gpu_layers=fewer) if fewer > geometry.layers // 8 else None
    if plan.context > SMALLEST_CONTEXT:
        return replace(limits, context=max(SMALLEST_CONTEXT, plan.context // 2))
    return None
