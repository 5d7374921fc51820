"""Which model suits this computer, in which file and on which engine. Pure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from pathlib import Path

from bonsai_desktop.engine.builds import choice, published
from bonsai_desktop.engine.builds.build import PROGRAM, Abilities, Backend, Build, Family, Origin
from bonsai_desktop.engine.builds.choice import Route
from bonsai_desktop.engine.builds.published import Published
from bonsai_desktop.engine.hardware import Hardware
from bonsai_desktop.engine.launching.speeds import Speed, estimate
from bonsai_desktop.engine.planning.knobs import Knobs
from bonsai_desktop.engine.planning.plan import Limits, Plan
from bonsai_desktop.engine.planning.planner import plan_launch, uses_tiers
from bonsai_desktop.models import catalogue
from bonsai_desktop.models.catalogue import Entry
from bonsai_desktop.models.formats import Format
from bonsai_desktop.models.model import Model, expected_model

STARTER = "bonsai-2-2b"
STARTER_ABOVE_BYTES = 3_000_000_000
GOOD_WRITING = 8
PICTURE_TOKENS, GOOD_PICTURE_SECONDS = 1_024, 30
# Up to this size a card is best served by the patched engine.
TIERED_UP_TO_MIB = 16_600
# What is free on a computer with nothing else open.
IDLE_CARD_MIB, IDLE_RAM_SHARE = 420, 0.8


class Fit(IntEnum):
    """How well a model suits this computer."""

    WELL = 0
    SLOW = 1
    TOO_LARGE = 2
    NO_ENGINE = 3


@dataclass(frozen=True)
class Judgement:
    """One model, as it would run here."""

    model: Model
    fit: Fit
    route: Route | None = None
    plan: Plan | None = None
    speed: Speed | None = None
    measured: bool = False
    # The engine to download with it, if the best is not installed.
    engine: Published | None = None


@dataclass(frozen=True)
class Recommendation:
    best: Judgement
    # A small one to chat with while the large one downloads.
    starter: Judgement | None = None
    # What would be recommended if other programs were closed, where that is better.
    with_more_room: Entry | None = None
    # Nothing is known of this computer's speed, so it is timed before more is offered.
    measure: bool = False


@dataclass(frozen=True)
class Advisor:
    """Judges and recommends models for one computer."""

    hardware: Hardware
    folder: Path
    engines: Path
    installed: Sequence[tuple[Build, Abilities]] = ()
    speeds: Mapping[str, Speed] = field(default_factory=dict)
    may_download: bool = True
    preferred: str = ""
    trust_own: bool = False
    backend: str = ""

    def judge(self, model: Model, knobs: Knobs | None = None) -> Judgement:
        knobs, builds = knobs or Knobs(), list(self.installed)
        have = {build.id for build, _abilities in builds}
        wanted = choice.to_get(model.header, self.hardware)[: self.may_download]
        builds += [self._expected(build) for build in wanted if build.id not in have]
        backend = knobs.backend or self.backend
        if not (
            routes := choice.routes(model.header, builds, self.preferred, self.trust_own, backend)
        ):
            return Judgement(model, Fit.NO_ENGINE)
        route = routes[0]
        plan = plan_launch(model, self.hardware, route, Limits(), knobs)
        speed = estimate(model, plan, self.hardware, self.speeds)
        if known := self.speeds.get(model.name):
            speed = replace(known, reads=known.reads or speed.reads)
        quick = speed.writes >= GOOD_WRITING and (
            not model.sees or speed.reads * GOOD_PICTURE_SECONDS >= PICTURE_TOKENS
        )
        fit = Fit.TOO_LARGE if not plan.fits else Fit.WELL if quick else Fit.SLOW
        engine = None if route.build.id in have else wanted[0]
        return Judgement(model, fit, route, plan, speed, bool(known), engine)

    def files_of(self, entry: Entry, knobs: Knobs | None = None) -> list[Judgement]:
        """Each file of a catalogue model, the one to get first."""
        models = (expected_model(entry, variant, self.folder) for variant in entry.variants)
        return sorted((self.judge(model, knobs) for model in models), key=_preference)

    def recommend(self) -> Recommendation | None:
        """None if no engine for this computer runs any model."""
        if not (best := self._best()):
            return None
        starter = next(
            (self.files_of(e)[0] for e in catalogue.entries() if e.name == STARTER), None
        )
        starter = starter if starter and starter.fit <= Fit.SLOW else None
        gpu = self.hardware.main_gpu
        known_to_be_fast = gpu and (not gpu.integrated or gpu.vendor == "apple")
        if starter and not known_to_be_fast and not self.speeds:
            return Recommendation(starter, measure=True)
        roomier = replace(self, hardware=_with_nothing_open(self.hardware))._best()
        better = roomier.model.entry if roomier and _rank(roomier) < _rank(best) else None
        large = best.model.size > STARTER_ABOVE_BYTES
        return Recommendation(best, starter if large else None, better)

    def _best(self) -> Judgement | None:
        judged = [self.files_of(entry)[0] for entry in catalogue.entries()]
        runnable = [judgement for judgement in judged if judgement.fit is not Fit.NO_ENGINE]
        # The first generation is offered only where no engine runs the second.
        runnable = [j for j in runnable if j.model.header.rotation] or runnable
        gpu = self.hardware.main_gpu
        good = [j for j in runnable if j.fit is Fit.WELL and not _spills(j)]
        tiered = [j for j in good if _is_tiered(j) and gpu and gpu.vram_mib <= TIERED_UP_TO_MIB]
        fitting = [judgement for judgement in runnable if judgement.fit <= Fit.SLOW]
        smallest = sorted(fitting or runnable, key=lambda judgement: judgement.model.size)
        return next(iter(tiered or good or smallest), None)

    def _expected(self, build: Published) -> tuple[Build, Abilities]:
        release = build.release
        folder = self.engines / build.id / ("bin" if release.family is Family.TIERED else "")
        program = folder / (
            f"{Path(PROGRAM).stem}.exe" if self.hardware.os == "windows" else Path(PROGRAM).stem
        )
        made = Build(
            build.id,
            release.family,
            Origin.DOWNLOADED,
            program,
            release.tag,
            build.target,
            build.backend,
        )
        return made, published.expected_abilities(build, self.hardware)


def _is_tiered(judgement: Judgement) -> bool:
    return bool(judgement.route and uses_tiers(judgement.model, judgement.route))


def _spills(judgement: Judgement) -> bool:
    """Short of its recipe, or not wholly on the card that it is meant for."""
    plan, route = judgement.plan, judgement.route
    if not plan or not route:
        return True
    return plan.reduced or (
        route.on_card and plan.gpu_layers <= judgement.model.header.geometry.layers
    )


def _preference(judgement: Judgement) -> tuple[object, ...]:
    model, route = judgement.model, judgement.route
    backend = route.backend if route else Backend.CPU
    community = bool(model.variant and model.variant.community)
    # The publisher's packing for each backend, and its advice on drafting.
    packing = Format.PTQ1_0 if backend is Backend.CUDA else Format.PQ2_0
    drafts = backend in (Backend.CUDA, Backend.METAL)
    return (
        judgement.fit is Fit.NO_ENGINE,
        community != _is_tiered(judgement),
        judgement.fit is Fit.TOO_LARGE,
        _spills(judgement),
        packing not in model.header.formats,
        model.header.draft_head != drafts,
        model.size,
    )


def _rank(judgement: Judgement) -> int:
    return judgement.model.entry.rank if judgement.model.entry else 0


def _with_nothing_open(hardware: Hardware) -> Hardware:
    gpus = tuple(
        replace(gpu, vram_free_mib=max(gpu.vram_free_mib, gpu.vram_mib - IDLE_CARD_MIB))
        for gpu in hardware.gpus
    )
    free = max(hardware.ram_free_mib, int(hardware.ram_mib * IDLE_RAM_SHARE))
    return replace(hardware, gpus=gpus, ram_free_mib=free)
