"""What a chat is made of."""

from dataclasses import dataclass, field
from enum import StrEnum

from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.engine.events import Progress
from bonsai_desktop.system.errors import BonsaiError

# How the id of a chat or a draft begins that is kept in memory alone.
TEMPORARY = "temporary:"


class Role(StrEnum):
    USER = "user"
    ASSISTANT = "assistant"


class ReplyState(StrEnum):
    WRITING = "writing"
    DONE = "done"
    STOPPED = "stopped"
    HIT_LIMIT = "hit_limit"
    # The app ended while it was being written.
    INTERRUPTED = "interrupted"
    FAILED = "failed"


@dataclass(frozen=True)
class Draft:
    """What a message is made from, and what is stored of one that is not sent yet."""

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
    state: ReplyState = ReplyState.DONE
    thinking: str = ""
    thinking_seconds: float = 0.0
    model: str = ""
    tokens_per_second: float = 0.0
    problem: BonsaiError | None = None
    created: float = 0.0
    # Not stored: how far the engine has read the prompt.
    reading: Progress | None = None
    # Stands in for this message and all before it, once the chat has outgrown the context.
    summary: str = ""
    # How much of the context was in use when this reply ended; 0 if that is not known.
    tokens: int = 0
    # Not stored: earlier messages are being summarised to make room for this reply.
    summarising: bool = False


@dataclass(slots=True)
class Chat:
    """A chat as the list shows it, without its messages."""

    id: str
    title: str
    created: float
    updated: float
    # This chat's own settings for answers, as typed.
    answers: dict[str, str] = field(default_factory=dict)
    pinned: bool = False
    # When it was put into the bin; 0 if it is not there.
    deleted: float = 0.0
    # False while the title is only the chat's first words.
    named: bool = False

    @property
    def temporary(self) -> bool:
        return self.id.startswith(TEMPORARY)
