"""What the engine is doing, as a front end shows it."""

from dataclasses import dataclass
from enum import Enum, auto

from bonsai_desktop.system.errors import BonsaiError


class EngineState(Enum):
    STOPPED = auto()
    STARTING = auto()
    READY = auto()
    FAILED = auto()


@dataclass(frozen=True)
class Status:
    state: EngineState
    text: str
    problem: BonsaiError | None = None


@dataclass(frozen=True)
class Deadlines:
    """In seconds."""

    # Between health checks.
    tick: float = 5.0
    # Neither answering nor working.
    idle: float = 45.0
    # Working, but with nothing to show for it.
    busy: float = 1_800.0
    # Between terminate and kill.
    terminate: float = 2.0
    # A tick this much late means that the computer slept.
    sleep: float = 30.0
    # Crashes further apart than this are not held against the engine.
    crash_memory: float = 300.0
    # Between two tokens of a reply, working or not.
    token: float = 120.0
