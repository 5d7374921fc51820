"""An engine on this computer, and what it can do."""

import sys
from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from bonsai_desktop.models.formats import Format
from bonsai_desktop.system.i18n import _

PROGRAM = "llama-server.exe" if sys.platform == "win32" else "llama-server"


class Family(StrEnum):
    """Best first."""

    TIERED = "tiered"
    PRISM = "prism"
    OWN = "own"
    MAINLINE = "mainline"


class Backend(StrEnum):
    """Best first. Vulkan is ahead of AMD's and Intel's own, which have given wrong output."""

    CUDA = "cuda"
    METAL = "metal"
    VULKAN = "vulkan"
    ROCM = "rocm"
    SYCL = "sycl"
    CPU = "cpu"


class Origin(StrEnum):
    """How a build came to be on this computer."""

    VARIABLE = "variable"
    BUNDLED = "bundled"
    DOWNLOADED = "downloaded"
    ADDED = "added"
    FOUND = "found"


@dataclass(frozen=True)
class Build:
    """One installed `llama-server`."""

    id: str
    family: Family
    origin: Origin
    program: Path
    tag: str = ""
    target: str = ""
    backend: Backend | None = None
    size: int = 0

    @property
    def title(self) -> str:
        return title_of(self.family, self.backend)


@dataclass(frozen=True)
class Device:
    """A graphics chip that a build can use, from `--list-devices`."""

    id: str
    backend: Backend
    name: str
    total_mib: int
    free_mib: int
    # Whether it shares the system's memory; None if the engine does not say.
    integrated: bool | None = None


@dataclass(frozen=True)
class Abilities:
    """What probing a build found."""

    version: str = ""
    flags: frozenset[str] = frozenset()
    kv_types: frozenset[str] = frozenset()
    devices: tuple[Device, ...] = ()
    formats: frozenset[Format] = frozenset()
    # Formats worth trying, because an engine that cannot read them says so.
    unsure_formats: frozenset[Format] = frozenset()
    # The highest `prism.hadamard.version` that it is known to undo.
    rotation: int = 0
    # Other things seen in its help and its libraries.
    marks: frozenset[str] = frozenset()

    def to_dict(self) -> dict[str, Any]:
        data = asdict(self)
        return {key: sorted(v) if isinstance(v, frozenset) else v for key, v in data.items()}

    @staticmethod
    def from_dict(data: dict[str, Any]) -> "Abilities":
        return Abilities(
            version=data["version"],
            flags=frozenset(data["flags"]),
            kv_types=frozenset(data["kv_types"]),
            devices=tuple(
                Device(**d | {"backend": Backend(d["backend"])}) for d in data["devices"]
            ),
            formats=frozenset(map(Format, data["formats"])),
            unsure_formats=frozenset(map(Format, data["unsure_formats"])),
            rotation=data["rotation"],
            marks=frozenset(data["marks"]),
        )


def title_of(family: Family, backend: Backend | None) -> str:
    if family is not Family.PRISM:
        return {
            Family.TIERED: _("Long-chat engine for NVIDIA cards"),
            Family.OWN: _("Your own engine"),
            Family.MAINLINE: _("Basic engine"),
        }[family]
    return {
        Backend.CUDA: _("Bonsai engine for NVIDIA cards"),
        Backend.METAL: _("Bonsai engine for Apple silicon"),
        Backend.VULKAN: _("Bonsai engine for any graphics card"),
        Backend.ROCM: _("Bonsai engine for AMD cards"),
        Backend.SYCL: _("Bonsai engine for Intel graphics"),
        Backend.CPU: _("Bonsai engine for the processor"),
    }[backend or Backend.CPU]
