"""A reply is ordered parts. Its text and its thinking are each kept whole, for all that reads
only those, and its steps say where the other parts stand in them.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, NamedTuple

from bonsai_desktop.engine.events import Text, Thinking, ToolCall

# Between the texts before and after a tool's part, where they are shown as one.
BREAK = "\n\n"


@dataclass(frozen=True)
class ToolResult:
    """What a tool answered to the call with that id."""

    call_id: str
    text: str


@dataclass(frozen=True)
class Source:
    """A passage that an answer rests on."""

    title: str
    # Where it stands in there, such as "page 3".
    place: str = ""
    excerpt: str = ""


@dataclass(frozen=True)
class Sources:
    sources: tuple[Source, ...]


Part = Text | Thinking | ToolCall | ToolResult | Sources

_TYPES: dict[str, type[Part]] = {
    "text": Text,
    "thinking": Thinking,
    "tool_call": ToolCall,
    "tool_result": ToolResult,
    "sources": Sources,
}
_NAMES = {kind: name for name, kind in _TYPES.items()}


class Step(NamedTuple):
    """A part that came when the text and the thinking were that long."""

    text_end: int
    thinking_end: int
    # None where the model went back from writing to thinking.
    part: Part | None


def parts_of(text: str, thinking: str, steps: Sequence[Step]) -> Iterator[Part]:
    before = Step(0, 0, None)
    for step in (*steps, Step(len(text), len(thinking), None)):
        if thought := thinking[before.thinking_end : step.thinking_end]:
            yield Thinking(thought)
        if said := text[before.text_end : step.text_end]:
            yield Text(said.removeprefix(BREAK) if before.part else said)
        if step.part:
            yield step.part
        before = step


def words_in(steps: Sequence[Step]) -> Iterator[str]:
    """What there is to read in the parts that are neither text nor thinking."""
    for step in steps:
        match step.part:
            case ToolCall(_, name, arguments):
                yield f"{name} {arguments}"
            case ToolResult(_, text):
                yield text
            case Sources(sources):
                yield from (f"{s.title} {s.place} {s.excerpt}" for s in sources)


def part_to_dict(part: Part) -> dict[str, Any]:
    return {"type": _NAMES[type(part)], **asdict(part)}


def part_from_dict(stored: Any) -> Part:
    """Raises LookupError or TypeError for what is no part."""
    if (kind := _TYPES[stored["type"]]) is Sources:
        return Sources(tuple(Source(*_texts(Source, each)) for each in stored["sources"]))
    return kind(*_texts(kind, stored))


def steps_to_json(steps: Sequence[Step]) -> str:
    """Empty for none."""
    rows = [[a, b, part and part_to_dict(part)] for a, b, part in steps]
    return json.dumps(rows, ensure_ascii=False) if rows else ""


def steps_from_json(stored: str) -> tuple[Step, ...]:
    rows = json.loads(stored) if stored else ()
    return tuple(Step(int(a), int(b), part and part_from_dict(part)) for a, b, part in rows)


def _texts(kind: type[Any], stored: Any) -> list[Any]:
    texts = (stored[field.name] for field in fields(kind))
    return [str.encode(text, errors="replace").decode() for text in texts]
