"""What a chat is made of."""

import asyncio
from dataclasses import dataclass, field
from enum import StrEnum

from bonsai_desktop.chat.parts import (
    BREAK,
    Part,
    Source,
    Sources,
    Step,
    ToolResult,
    from_the_web,
    given_in,
    parts_of,
)
from bonsai_desktop.chat.revision import Revision
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.engine.events import Progress, Text, Thinking, ToolCall
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.tools.chart import Chart
from bonsai_desktop.tools.tool import Question

# How the id of a chat or a draft begins that is kept in memory alone.
TEMPORARY = "temporary:"
# Before a project's id, it makes the id of the draft of that project's new chat.
PROJECT = "project:"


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
    # The id of the message of which this is to be a new version.
    editing: int | None = None
    # Files that were still being read: the path of each, or the name of what was pasted.
    unread: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.text.strip() or self.attachments or self.unread)


@dataclass(frozen=True)
class Approval:
    """A reply waits until the person has set `allowed`."""

    question: Question
    allowed: asyncio.Future[bool]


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
    # Stands in for this message and all before it, wherever those do not fit the context.
    summary: str = ""
    # How much of the context was in use when this reply ended; 0 if that is not known.
    tokens: int = 0
    # Not stored: earlier messages are being summarised to make room for this reply.
    summarising: bool = False
    steps: tuple[Step, ...] = ()
    # For how many messages a summary stood in when this reply was written; None if not known.
    summarised: int | None = None
    # Not stored: what the app is doing with documents or a tool, while the model waits.
    preparing: str = ""
    approval: Approval | None = None
    # Not stored: the earlier version that this one is to improve on.
    revision: Revision | None = None
    without_tools: bool = False

    @property
    def given(self) -> Sources | None:
        return given_in(self.steps)

    @property
    def citable(self) -> Sources:
        """What it was given, then what it found on the web, as the model saw them numbered."""
        given = self.given or Sources(())
        return Sources((*given.sources, *from_the_web(self.steps)), given.coverage)

    @property
    def attributed(self) -> list[Source]:
        """Passages of documents that went whole, which the app found its words in afterwards."""
        later = (step.part for step in self.steps if isinstance(step.part, Sources))
        return [s for part in later if not part.coverage for s in part.sources if s.sha256]

    @property
    def uses_tools(self) -> bool:
        return any(isinstance(step.part, ToolCall | ToolResult) for step in self.steps)

    @property
    def charts(self) -> list[Chart]:
        results = (step.part for step in self.steps if isinstance(step.part, ToolResult))
        return [*filter(None, (Chart.from_json(each.chart) for each in results if each.chart))]

    @property
    def has_begun(self) -> bool:
        """Whether the model has written anything."""
        return bool(self.text or self.thinking or self.steps[bool(self.given) :])

    @property
    def parts(self) -> list[Part]:
        return list(parts_of(self.text, self.thinking, self.steps))

    def add(self, part: Part) -> None:
        """Text and thinking may come in any pieces."""
        last = self.steps[-1] if self.steps else Step(0, 0, None)
        is_writing = len(self.text) > last.text_end
        match part:
            case Sources(_, coverage) if coverage and not self.has_begun:
                self.steps = (Step(0, 0, part),)
            case Text(text) if is_writing or (self.text and not last.part):
                self.text += text
            case Text(text):
                self.text += BREAK * bool(self.text and text.strip()) + text.lstrip()
            case Thinking(text):
                self.steps += (Step(len(self.text), len(self.thinking), None),) * is_writing
                self.thinking += text
            case _:
                self.steps += (Step(len(self.text), len(self.thinking), part),)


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
    # The name of the model that it was last given, if any.
    model: str = ""
    # The id of its project, if any.
    project: str = ""

    @property
    def temporary(self) -> bool:
        return self.id.startswith(TEMPORARY)


@dataclass(eq=False, slots=True)
class Project:
    """What its chats share."""

    id: str
    title: str
    created: float
    instructions: str = ""
    files: tuple[Attachment, ...] = ()
    # Absolute paths. They are used in place.
    folders: tuple[str, ...] = ()
    archived: bool = False
    # When it was deleted; 0 if it was not. That can be undone until the app ends.
    deleted: float = 0.0
