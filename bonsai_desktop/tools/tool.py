"""What every tool is, is given, and gives back."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.documents.attachments import Attachments
from bonsai_desktop.tools.chart import Chart

Arguments = Mapping[str, Any]


class ToolError(Exception):
    """Its message goes back to the model, in English, so that it can try again."""


@dataclass(frozen=True)
class Surroundings:
    """What a tool may know of the chat."""

    files: Attachments
    # Attached on this branch, the oldest first.
    documents: Sequence[Attachment] = ()
    # The person's own messages, the latest last.
    typed: Sequence[str] = ()
    # The addresses that searches on this branch have returned.
    found: frozenset[str] = frozenset()
    # Whether the model has been given files, memories or other chats.
    is_confidential: bool = False
    chat_id: str = ""


@dataclass(frozen=True)
class Excerpt:
    """A passage of a web page, which the reply can cite."""

    title: str
    address: str
    text: str


@dataclass(frozen=True)
class Outcome:
    # For the model, in English.
    text: str
    # For the person, such as "Calculated from all 4,120 rows".
    line: str
    chart: Chart | None = None
    excerpts: Sequence[Excerpt] = ()
    # What the person should know without unfolding the step, such as how a column was read.
    remark: str = ""


@dataclass(frozen=True)
class Question:
    """Put to the person before a call is run."""

    title: str
    # All that would be sent, and to whom.
    text: str
    # The label of the button that allows it.
    allow: str
    # If given, "Always allow" is offered and calls this.
    always: Callable[[], Awaitable[None]] | None = None


class Tool(ABC):
    name: str
    # Brief, since it is part of every prompt.
    description: str
    # A JSON schema. The loop has checked required names, and which of them must be strings.
    parameters: Mapping[str, Any]
    # Whether a call that was interrupted may simply be run again.
    repeatable = False

    @abstractmethod
    def doing(self, arguments: Arguments) -> str:
        """For the person while it runs, such as "Calculating…"."""

    def question(self, arguments: Arguments, chat: Surroundings) -> Question | None:
        """None if it needs no approval. Raises ToolError for a call that may not be made."""
        return None

    @abstractmethod
    async def run(self, arguments: Arguments, chat: Surroundings) -> Outcome:
        """Raises ToolError or BonsaiError. Cancelling ends the work."""

    def schema(self) -> dict[str, Any]:
        """As a request lists it."""
        function = {"name": self.name, "description": self.description}
        return {"type": "function", "function": function | {"parameters": self.parameters}}


# Lists those of the person's connections.
OutsideTools = Callable[[], Awaitable[list[Tool]]]


def strings(**described: str) -> dict[str, Any]:
    """The schema of parameters that are all required strings."""
    properties = {name: {"type": "string", "description": text} for name, text in described.items()}
    return {"type": "object", "properties": properties, "required": [*described]}
