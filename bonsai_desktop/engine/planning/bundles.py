"""Which release of the patched engine a build is, and what that release's recipe differs in."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass

from bonsai_desktop.engine.builds.choice import Route
from bonsai_desktop.engine.planning.tiered_line import recipes


@dataclass(frozen=True)
class Bundle:
    """The fields are explained in `resources/recipes.toml`."""

    tag: str
    marks: list[str]
    saves_draft_state: bool
    timed_sparse: bool
    replay_systems: list[str]
    kv_types: Mapping[str, Mapping[str, str]]

    def kv_type(self, card_mib: int, recipe: str) -> str:
        size = next((s for s in ("small", "medium") if card_mib <= recipes()[f"{s}_card"]), "large")
        types = self.kv_types[size]
        return types.get(recipe, types["auto"])


@functools.cache
def bundles() -> tuple[Bundle, ...]:
    """Newest first."""
    return tuple(Bundle(**row) for row in recipes()["bundles"])


def bundle_of(route: Route) -> Bundle:
    """By its manifest's tag. Any other build gets the newest whose marks it shows."""
    tagged = [bundle for bundle in bundles() if bundle.tag == route.build.tag]
    marked = [bundle for bundle in bundles() if route.abilities.marks.issuperset(bundle.marks)]
    return (tagged or marked)[0]
