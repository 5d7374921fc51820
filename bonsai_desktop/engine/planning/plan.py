"""What a planner is given, and what it returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from bonsai_desktop.engine.builds.build import Abilities


@dataclass(frozen=True)
class Limits:
    """What earlier faults have ruled out. The defaults rule out nothing."""

    context: int = 0
    small_kv: bool = False
    projector_on_processor: bool = False
    gpu_layers: int = 0
    no_repack: bool = False
    no_metal_tensor: bool = False
    no_flash_attention: bool = False
    no_projector: bool = False


class Use(Enum):
    MODEL = auto()
    CHAT = auto()
    PICTURES = auto()
    WORKING = auto()
    RECENT_CHATS = auto()


@dataclass(frozen=True)
class Memory:
    """MiB by use."""

    card: Mapping[Use, float] = field(default_factory=dict)
    system: Mapping[Use, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Plan:
    # Without the host and port, which are the supervisor's.
    arguments: tuple[str, ...]
    env: Mapping[str, str]
    context: int
    kv_type: str
    gpu_layers: int
    sees: bool
    projector_on_card: bool
    memory: Memory
    reasons: tuple[str, ...]
    # False for the smallest possible launch, when even that exceeds the free memory.
    fits: bool = True


class Arguments:
    """Collects a command line, leaving out every flag that the build would choke on."""

    def __init__(self, abilities: Abilities) -> None:
        self._known = abilities.flags
        self._words: list[str] = []

    def add(self, flag: str, *values: object) -> None:
        if flag in self._known:
            self._words += [flag, *map(str, values)]

    def done(self) -> tuple[str, ...]:
        return tuple(self._words)
