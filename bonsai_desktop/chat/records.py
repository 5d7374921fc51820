"""What a chat is made of."""

from dataclasses import dataclass, field
from enum import StrEnum

from bonsai_desktop.engine.events import Progress
from bonsai_desktop.system.errors import BonsaiError


class Role(StrEnum):
    USER = "user"
    ASSISTANT = "assistant"


class State(StrEnum):
    WRITING = "writing"
    DONE = "done"
    STOPPED = "stopped"
    HIT_LIMIT = "hit_limit"
    # The app ended while it was being written.
    INTERRUPTED = "interrupted"
    FAILED = "failed"


@dataclass(frozen=True)
class Attachment:
    sha256: str
    name: str
    width: int
    height: int


@dataclass(frozen=True)
class Draft:
    text: str = ""
    attachments: tuple[Attachment, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.text.strip() or self.attachments)


@dataclass(eq=False, slots=True)
class Message:
    """A reply changes in place while it is written."""

    id: int
    parent_id: int | None
    role: Role
    text: str = ""
    attachments: tuple[Attachment, ...] = ()
    state: State = State.DONE
    thinking: str = ""
    thinking_seconds: float = 0.0
    model: str = ""
    tokens_per_second: float = 0.0
    problem: BonsaiError | None = None
    created: float = 0.0
    # Not stored: how far the engine has read the prompt.
    reading: Progress | None = None


@dataclass(slots=True)
class Chat:
    id: str
    title: str
    created: float
    updated: float
    # This chat's own settings for answers, as typed.
    answers: dict[str, str] = field(default_factory=dict)
