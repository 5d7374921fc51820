"""Measures this computer: a few real launches, of which the fastest is kept."""

import os
from collections.abc import Callable
from dataclasses import dataclass

from bonsai_desktop.engine.builds.build import Backend
from bonsai_desktop.engine.events import Request
from bonsai_desktop.engine.launching.speeds import Speed, speed_of
from bonsai_desktop.engine.local import Trial
from bonsai_desktop.engine.manager import Engine
from bonsai_desktop.engine.planning.fallbacks import Attempt
from bonsai_desktop.engine.planning.knobs import overruled, read_knobs
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _, ngettext

# About 600 tokens, so that a batch of 256 and one of 512 differ.
PASSAGE = " ".join(
    f"On day {day} the gardener watered the small tree and trimmed it." for day in range(40)
)
# Of another matter, or lookup drafting would guess the answer.
QUESTION = "Never mind that. Describe the sea."
OPTIONS = {"temperature": 0, "max_tokens": 48, "ignore_eos": True}
# What a typical turn reads and writes.
TURN = (300, 200)
# A change has to beat run-to-run noise.
WORTH_KEEPING = 0.95

LOOKUP_ON = {"lookup": "on"}

Change = tuple[str, dict[str, str]]


@dataclass(frozen=True)
class Result:
    """The speed measured with one change."""

    label: str
    change: dict[str, str]
    # None if it did not start.
    speed: Speed | None
    context: int = 0

    @property
    def seconds(self) -> float:
        speed = self.speed
        if not speed or not speed.writes:
            return float("inf")
        return TURN[0] / (speed.reads or float("inf")) + TURN[1] / speed.writes


async def changes_to_try(engine: Engine, model: Model, *, backends_only: bool) -> list[Change]:
    """The launch as it is now comes first."""
    knobs, hardware = engine.knobs(model), await engine.hardware()
    attempt = await engine.preview(model, knobs)
    now, routes = attempt.plan.automatic, await engine.routes(model, knobs)
    changes: list[Change] = [
        (_("On the processor") if backend is Backend.CPU else backend.upper(), {"backend": backend})
        for backend in dict.fromkeys(route.backend for route in routes)
        if backend is not attempt.route.backend
    ]
    if not backends_only:
        if not attempt.plan.gpu_layers:
            cores = knobs.threads or hardware.cpu_cores
            for count in sorted(
                {hardware.cpu_cores, cores - 1, cores // 2} - {0, cores}, reverse=True
            ):
                label = ngettext("{count} thread", "{count} threads", count).format(count=count)
                changes.append((label, {"threads": str(count)}))
        for size in (size for size in (256, 512, 1_024) if size != now["micro_batch"]):
            changes.append((_("Batches of {size}").format(size=size), {"micro_batch": str(size)}))
        changes += _other_attention(attempt)
        if now.get("lookup"):
            changes.append((_("Without lookup drafting"), {"lookup": "off"}))
        elif "lookup" in now:
            changes.append((_("With lookup drafting"), LOOKUP_ON))
        if model.header.draft_head:
            drafts = bool(now.get("draft_tokens"))
            label = _("Without drafting") if drafts else _("With drafting")
            changes.append((label, {"draft_tokens": "0" if drafts else "2"}))
    fixed = overruled(os.environ).keys()
    return [(_("As it is"), {}), *(change for change in changes if not fixed & change[1].keys())]


def _other_attention(attempt: Attempt) -> list[Change]:
    plan = attempt.plan
    if plan.vram_line or not plan.automatic.get("flash_attention"):
        return []
    other = {"f16": "q8_0", "q8_0": "f16"}.get(plan.kv_type, "")
    changes = [(_("K/V as {kind}").format(kind=other), {"kv_type": other})] * bool(other)
    return [*changes, (_("Without flash attention"), {"flash_attention": "off"})]


async def measure(
    engine: Engine,
    model: Model,
    panel: dict[str, str],
    changes: list[Change],
    on_result: Callable[[Result], None],
) -> Result:
    """Tries each change on top of `panel`, and returns the one to keep."""
    async with engine.trying(model) as trial:
        results = await _try_each(trial, model, panel, changes, on_result)
    return await _keep_best(engine, model, results)


async def measure_if_spare(engine: Engine, model: Model, changes: list[Change]) -> Result | None:
    """Like `measure`, for when nobody has asked for it. None if it had to give way."""
    results = await engine.try_if_spare(
        model, lambda trial: _try_each(trial, model, {}, changes, lambda result: None)
    )
    return await _keep_best(engine, model, results) if results else None


async def _try_each(
    trial: Trial,
    model: Model,
    panel: dict[str, str],
    changes: list[Change],
    on_result: Callable[[Result], None],
) -> list[Result]:
    request = Request(model, [{"role": "user", "content": f"{PASSAGE}\n\n{QUESTION}"}], OPTIONS)
    results: list[Result] = []
    for label, change in changes:
        try:
            attempt, done = await trial(read_knobs(panel | change, os.environ), request)
        except BonsaiError:
            if not results:
                raise
            results.append(Result(label, change, None))
        else:
            results.append(Result(label, change, speed_of(attempt, done), attempt.plan.context))
        on_result(results[-1])
    return results


async def _keep_best(engine: Engine, model: Model, results: list[Result]) -> Result:
    now = results[0]
    # Speed is not worth a shorter chat. Another backend has other memory, though.
    fair = [each for each in results if each.context >= now.context or "backend" in each.change]
    best = min(fair, key=lambda result: result.seconds)
    if best.seconds >= now.seconds * WORTH_KEEPING:
        # Its gain shows only where text is copied, so it is enough that it loses nothing here.
        harmless = (each for each in fair if each.seconds * WORTH_KEEPING < now.seconds)
        best = next((each for each in harmless if each.change == LOOKUP_ON), now)
    if best.speed:
        await engine.record_speed(model, best.speed)
    return best
