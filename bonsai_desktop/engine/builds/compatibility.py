"""Whether a build can run a file."""

from enum import Enum, auto

from bonsai_desktop.engine.builds.build import Abilities
from bonsai_desktop.engine.builds.published import Published
from bonsai_desktop.models.formats import Format
from bonsai_desktop.models.header import Header

# The layout that the patched engine's recipes were made for: layers, and those that keep K/V.
_TIERED_LAYOUT = (64, 16)


class Compatibility(Enum):
    RUNS = auto()
    WORTH_TRYING = auto()
    UNREADABLE = auto()
    # It may load without complaint and then write nonsense.
    UNSAFE = auto()


def verdict(header: Header, abilities: Abilities) -> Compatibility:
    if not header.formats <= abilities.formats | abilities.unsure_formats:
        return Compatibility.UNREADABLE
    if header.rotation > abilities.rotation:
        return Compatibility.UNREADABLE if abilities.rotation else Compatibility.UNSAFE
    return Compatibility.RUNS if header.formats <= abilities.formats else Compatibility.WORTH_TRYING


def would_run(header: Header, build: Published) -> bool:
    release = build.release
    declared = Abilities(formats=release.formats, rotation=release.rotation)
    return verdict(header, declared) is Compatibility.RUNS


def suits_tiered(header: Header) -> bool:
    """Bonsai 2 27B, or an unknown file of the same make. Bonsai 2.5 is newer than the patches."""
    geometry = header.geometry
    return (
        header.catalogue_name in ("", "bonsai-2-27b")
        and header.rotation == 1
        and (geometry.layers, geometry.attention_layers) == _TIERED_LAYOUT
        and bool(header.formats & {Format.PTQ1_0, Format.PQ2_0})
    )
