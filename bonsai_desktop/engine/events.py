"""A request for a reply, and the events that answer it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bonsai_desktop.models.model import Model
from bonsai_desktop.system.errors import BonsaiError


@dataclass(frozen=True)
class Request:
    model: Model
    # In OpenAI's shape. A final assistant message is continued.
    messages: Sequence[Mapping[str, Any]]
    # Further fields of the request's body, such as sampling.
    options: Mapping[str, Any] = field(default_factory=dict)
    # The chat that it belongs to, by which the engine knows what its slot holds.
    chat: str = ""
    # Nothing of it may reach the disk.
    private: bool = False
    # For thinking. The nearest that the model's template takes is used.
    effort: str = ""


@dataclass(frozen=True)
class Progress:
    """The engine is reading the prompt. Counts leave out what it still had."""

    done: int
    total: int
    seconds: float = 0.0


@dataclass(frozen=True)
class Thinking:
    text: str


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class ToolCall:
    """The model asks for a tool. It comes whole, once the model has finished asking."""

    id: str
    name: str
    # JSON as the model wrote it, which may not be sound.
    arguments: str
    # Set by the app just before it runs a call that must not run twice.
    begun: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Done:
    hit_limit: bool = False
    tokens_written: int = 0
    tokens_per_second: float = 0.0
    tokens_read: int = 0
    tokens_read_per_second: float = 0.0
    tokens_reused: int = 0
    # Of those written, how many a draft had guessed.
    tokens_guessed: int = 0

    @property
    def tokens_in_context(self) -> int:
        return self.tokens_reused + self.tokens_read + self.tokens_written


@dataclass(frozen=True)
class Failed:
    problem: BonsaiError


Event = Progress | Thinking | Text | ToolCall | Done | Failed
OnEvent = Callable[[Event], None]
