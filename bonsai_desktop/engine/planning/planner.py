"""The one planner: (model, computer, engine, limits, knobs) to a launch."""

import re
from dataclasses import replace

from bonsai_desktop.engine.builds.build import Backend, Device
from bonsai_desktop.engine.builds.choice import Route
from bonsai_desktop.engine.builds.compatibility import suits_tiered
from bonsai_desktop.engine.hardware import Hardware
from bonsai_desktop.engine.planning import sizes
from bonsai_desktop.engine.planning.cards import cards_for
from bonsai_desktop.engine.planning.general import GeneralPlanner
from bonsai_desktop.engine.planning.knobs import KV_TYPES, Knobs
from bonsai_desktop.engine.planning.plan import Arguments, Limits, Plan
from bonsai_desktop.engine.planning.tiered import TieredPlanner
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.errors import BonsaiError, Remedy
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.units import memory_text

# The engine drops a checkpoint that lies within this many tokens of an earlier one. At its own
# 8,192 that is the one before the last message, and an edit reads the whole chat again.
CHECKPOINT_STEP = 32


def plan_launch(
    model: Model, hardware: Hardware, route: Route, limits: Limits, knobs: Knobs
) -> Plan:
    """Raises for knobs with which the engine could not load."""
    _check(model, route, knobs)
    plan, cards = None, cards_for(route, hardware, 0)
    tiered = uses_tiers(model, route) and knobs.flash_attention is not False
    whole = knobs.gpu_layers is None and not (limits.gpu_layers or limits.no_flash_attention)
    if tiered and whole and cards.devices:
        plan = TieredPlanner(model, hardware, route, cards.devices[0], limits, knobs).plan()
        plan = plan or replace(
            GeneralPlanner(model, hardware, route, limits, knobs).plan(), reduced=True
        )
        if plan.reduced and (knobs.vram_margin is not None or knobs.tier is False):
            yours = _(
                "This is less than the full recipe, given the margin or the tiering that you set."
            )
            plan = replace(plan, reasons=(*plan.reasons, yours))
        elif plan.reduced:
            plan = replace(plan, reasons=(*plan.reasons, _what_holds(cards.devices[0], hardware)))
    plan = plan or GeneralPlanner(model, hardware, route, limits, knobs).plan()
    common = _for_every_plan(model, route, limits)
    return replace(plan, arguments=(*plan.arguments, *common, *knobs.extra))


def _for_every_plan(model: Model, route: Route, limits: Limits) -> tuple[str, ...]:
    line = Arguments(route.abilities)
    if model.header.geometry.state_bytes:
        line.add("--checkpoint-min-step", CHECKPOINT_STEP)
    if limits.no_mmap and "--load-mode" in route.abilities.flags:
        line.add("--load-mode", "none")
    elif limits.no_mmap:
        line.add("--no-mmap")
    return line.done()


def uses_tiers(model: Model, route: Route) -> bool:
    return route.patched and route.backend is Backend.CUDA and suits_tiered(model.header)


def kv_types_for(model: Model, route: Route, *, flash_attention: bool) -> list[str]:
    """Those with which this model loads."""
    if not (flash_attention and "-fa" in route.abilities.flags):
        return ["f16"]
    if not sizes.can_quantise_kv(model.header.geometry):
        return ["f16"]
    # q3_0 exists only in the patched engine's CUDA code.
    known = route.abilities.kv_types - ({"q3_0"} if route.backend is not Backend.CUDA else set())
    return [kind for kind in KV_TYPES if kind in known or kind == "f16"]


def _check(model: Model, route: Route, knobs: Knobs) -> None:
    possible = kv_types_for(model, route, flash_attention=knobs.flash_attention is not False)
    if knobs.kv_type and knobs.kv_type not in possible:
        raise BonsaiError(
            _("This model cannot load with K/V type {kind} here.").format(kind=knobs.kv_type),
            _("Set K/V precision, or BONSAI_CTK, to one of {kinds}.").format(
                kinds=", ".join(possible)
            ),
            remedy=Remedy.MEMORY_SETTINGS,
        )
    for word in knobs.extra:
        if re.match(r"--?[a-z]", word) and word not in route.abilities.flags:
            what = _("This engine has no argument {flag}.").format(flag=word)
            raise BonsaiError(
                what, _("Take it out of the extra arguments."), remedy=Remedy.MEMORY_SETTINGS
            )


def _what_holds(card: Device, hardware: Hardware) -> str:
    programs = [name for gpu in hardware.gpus if gpu.name == card.name for name in gpu.programs]
    return _(
        "This is less than the full recipe: {programs} hold {held} of the graphics card, and "
        "{free} of RAM is free. Closing some would allow more."
    ).format(
        programs=_("{names} and others").format(names=", ".join(programs))
        if programs
        else _("other programs"),
        held=memory_text(card.total_mib - card.free_mib),
        free=memory_text(hardware.ram_free_mib),
    )
