"""What a planner is given, and what it returns."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import TypeVar

from bonsai_desktop.engine import environment
from bonsai_desktop.engine.builds.build import Abilities
from bonsai_desktop.models.model import Model

T = TypeVar("T")

HOST = "127.0.0.1"
# The fewest with which the one before the last message outlasts a reply, a title and reading ahead.
CHECKPOINTS_WHEN_SAVING = 5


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
    # Room is left for the projector, but it is not loaded: with it the engine could not save.
    projector_later: bool = False
    # Chats' states are saved, and newer engines write every checkpoint into the file.
    saves_states: bool = False
    no_mmap: bool = False


class MemoryUse(Enum):
    MODEL = auto()
    CHAT = auto()
    PICTURES = auto()
    WORKING = auto()
    RECENT_CHATS = auto()


@dataclass(frozen=True)
class Memory:
    """MiB by use."""

    card: Mapping[MemoryUse, float] = field(default_factory=dict)
    system: Mapping[MemoryUse, float] = field(default_factory=dict)
    # 0 if there is no card, or if it shares the system's memory.
    card_total: int = 0


@dataclass(frozen=True)
class Plan:
    """A launch's arguments and variables, its memory, and the reasons for them."""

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
    # K/V positions on the card, if the rest of the context is in system memory.
    vram_line: int | None = None
    # Less than the recipe, for lack of free memory.
    reduced: bool = False
    # What each further knob that applies to this launch came to.
    automatic: Mapping[str, object] = field(default_factory=dict)
    # False if it drafts on a build whose saved states leave the draft's own state out.
    saves_draft_state: bool = True

    @property
    def projector_loaded(self) -> bool:
        return "--mmproj" in self.arguments


def shown_launch(program: Path, plan: Plan) -> tuple[list[str], dict[str, str]]:
    """The arguments and variables with which a person could start the same engine by hand."""
    return [str(program), *plan.arguments, "--host", HOST], {**plan.env, **environment.applied()}


def command_line(argv: Sequence[str], env: Mapping[str, str]) -> str:
    """For this system's shell: PowerShell on Windows."""
    if os.name != "nt":
        return " ".join([*(f"{name}={shlex.quote(env[name])}" for name in env), shlex.join(argv)])

    def quoted(word: str) -> str:
        return "'{}'".format(word.replace("'", "''"))

    settings = (f"$env:{name}={quoted(value)}; " for name, value in env.items())
    return f"{''.join(settings)}& {' '.join(map(quoted, argv))}"


def chosen(knob: T | None, automatic: T) -> T:
    return automatic if knob is None else knob


class Arguments:
    """Collects a command line, leaving out every flag that the build would choke on."""

    def __init__(self, abilities: Abilities) -> None:
        self._known = abilities.flags
        self._words: list[str] = []

    def add(self, flag: str, *values: object) -> None:
        if flag in self._known and flag not in self._words:
            self._words += [flag, *map(str, values)]

    def add_all(self, values: Mapping[str, object]) -> None:
        for flag, value in values.items():
            self.add(flag, value)

    def add_model(self, model: Model) -> None:
        self.add("-m", model.path)
        if model.template_file:
            self.add("--jinja")
            self.add("--chat-template-file", model.template_file)

    def done(self) -> tuple[str, ...]:
        return tuple(self._words)
