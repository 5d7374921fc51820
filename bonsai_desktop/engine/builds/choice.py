"""Which installed build runs a file, and which one to download. Pure functions."""

from collections.abc import Sequence
from dataclasses import dataclass

from bonsai_desktop.engine.builds import published
from bonsai_desktop.engine.builds.build import Abilities, Backend, Build, Family, Origin
from bonsai_desktop.engine.builds.compatibility import (
    Compatibility,
    suits_tiered,
    verdict,
    would_run,
)
from bonsai_desktop.engine.builds.probe import TIER_FLAG
from bonsai_desktop.engine.builds.published import Published
from bonsai_desktop.engine.hardware import Hardware, version
from bonsai_desktop.models.header import Header
from bonsai_desktop.system.i18n import _

# Below this the patched engine cannot hold the model on the card.
TIERED_LEAST_VRAM_MIB = 7_600


@dataclass(frozen=True)
class Route:
    """One way to run a model: a build, on one of its backends."""

    build: Build
    abilities: Abilities
    backend: Backend

    @property
    def key(self) -> str:
        return f"{self.build.id}@{self.backend}"

    @property
    def on_card(self) -> bool:
        return self.backend is not Backend.CPU

    @property
    def patched(self) -> bool:
        return TIER_FLAG in self.abilities.flags


def routes(
    header: Header,
    builds: Sequence[tuple[Build, Abilities]],
    preferred: str = "",
    trust_own: bool = False,
    backend: str = "",
) -> list[Route]:
    """Best first: this is also the order in which to step down."""
    found: list[Route] = []
    for build, abilities in builds:
        allowed = {Compatibility.RUNS, Compatibility.WORTH_TRYING}
        if trust_own and build.family is Family.OWN:
            allowed.add(Compatibility.UNSAFE)
        if verdict(header, abilities) in allowed:
            backends = {device.backend for device in abilities.devices} | {Backend.CPU}
            found += [Route(build, abilities, backend) for backend in backends]

    def rank(route: Route) -> tuple[object, ...]:
        build = route.build
        wants_patches = suits_tiered(header) and route.backend is Backend.CUDA
        return (
            bool(backend) and route.backend != backend,
            build.id != preferred,
            verdict(header, route.abilities) is not Compatibility.RUNS,
            build.origin is Origin.FOUND,
            list(Backend).index(route.backend),
            route.patched != wants_patches,
            list(Family).index(build.family),
            [-number for number in version(build.tag)[:1]],
            # On the processor, a build with no graphics code has the least that can go wrong.
            -list(Backend).index(build.backend or Backend.CPU),
        )

    return sorted(found, key=rank)


def to_get(header: Header, hardware: Hardware) -> list[Published]:
    """The downloadable builds that run this file here, best first."""
    gpu = hardware.main_gpu
    tiered = suits_tiered(header) and bool(gpu and gpu.vram_mib >= TIERED_LEAST_VRAM_MIB)
    return [
        build
        for build in published.offered(hardware)
        if would_run(header, build) and (tiered or build.release.family is not Family.TIERED)
    ]


def why(route: Route, preferred: str) -> str:
    build = route.build
    if build.origin is Origin.VARIABLE:
        return _("LLAMA_SERVER_BIN names this engine.")
    if build.id == preferred:
        return _("You chose this engine.")
    if build.family is Family.MAINLINE:
        return _(
            "It is the only kind installed. The Bonsai engine is faster, and runs more models."
        )
    if route.on_card:
        return _("It is the fastest installed engine that runs this model on this computer.")
    return _("It runs this model, and no installed engine does so on a graphics card here.")
