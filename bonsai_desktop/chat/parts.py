"""A reply is ordered parts. Its text and its thinking are each kept whole, for all that reads
only those, and its steps say where the other parts stand in them.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import MISSING, asdict, dataclass, fields
from typing import Any, NamedTuple

from bonsai_desktop.engine.events import Text, Thinking, ToolCall

# Between the texts before and after a tool's part, where they are shown as one.
BREAK = "\n\n"


@dataclass(frozen=True)
class ToolResult:
    """What a tool answered to the call with that id."""

    call_id: str
    text: str
    # For the person: what was done, and what they should know of it.
    line: str = ""
    remark: str = ""
    # `Chart.to_json`.
    chart: str = ""


@dataclass(frozen=True)
class Source:
    """A passage that an answer rests on."""

    title: str
    # Where it stands in there, such as "page 3".
    place: str = ""
    excerpt: str = ""
    # Of its file, whose name is the title.
    sha256: str = ""
    page: int = 0
    # Where it stands in that page's text.
    start: int = 0
    end: int = 0
    # Not 0 for the model's own notes on the pages from `page` to this one.
    last_page: int = 0
    # Of a web page.
    address: str = ""


@dataclass(frozen=True)
class Coverage:
    """How much of the person's documents a reply rests on."""

    files: int = 0
    pages: int = 0
    # Whether all was to be read rather than searched, and how many pages have been.
    whole: bool = False
    read: int = 0
    # Of all that there is, the person chose or named only those pages.
    pages_left_out: int = 0
    # What was neither searched nor read: scanned pages, and files of a folder.
    scans: int = 0
    waiting: int = 0
    unreadable: int = 0
    # A sentence on each folder that could not be looked at.
    trouble: str = ""
    # Some notes reached their greatest length.
    cut_short: bool = False
    # Of all the pages, by estimate.
    tokens: int = 0
    # The search found nothing. Any passages are only a document's opening.
    no_match: bool = False


@dataclass(frozen=True)
class Sources:
    """With a coverage, the model was given them before it wrote, numbered from 1."""

    sources: tuple[Source, ...]
    coverage: Coverage | None = None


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


def given_in(steps: Sequence[Step]) -> Sources | None:
    """What the app found for the model before it began."""
    first = steps[0].part if steps else None
    return first if isinstance(first, Sources) and first.coverage else None


def from_the_web(steps: Sequence[Step]) -> list[Source]:
    found = (step.part.sources for step in steps if isinstance(step.part, Sources))
    return [source for sources in found for source in sources if source.address]


def words_in(steps: Sequence[Step]) -> Iterator[str]:
    """What there is to read in the parts that are neither text nor thinking, nor a document's."""
    for step in steps:
        match step.part:
            case ToolCall(_, name, arguments):
                yield f"{name} {arguments}"
            case ToolResult(_, text):
                yield text
            case Sources(sources, None):
                imported = (s for s in sources if not (s.address or s.sha256))
                yield from (f"{s.title} {s.place} {s.excerpt}" for s in imported)


def part_to_dict(part: Part) -> dict[str, Any]:
    return {"type": _NAMES[type(part)], **asdict(part)}


def part_from_dict(stored: Any) -> Part:
    """Raises LookupError or TypeError for what is no part."""
    if (kind := _TYPES[stored["type"]]) is Sources:
        sources = tuple(Source(*_values(Source, each)) for each in stored["sources"])
        covered = stored.get("coverage")
        return Sources(sources, Coverage(*_values(Coverage, covered)) if covered else None)
    return kind(*_values(kind, stored))


def steps_to_json(steps: Sequence[Step]) -> str:
    """Empty for none."""
    rows = [[a, b, part and part_to_dict(part)] for a, b, part in steps]
    return json.dumps(rows, ensure_ascii=False) if rows else ""


def steps_from_json(stored: str) -> tuple[Step, ...]:
    rows = json.loads(stored) if stored else ()
    return tuple(Step(int(a), int(b), part and part_from_dict(part)) for a, b, part in rows)


def _values(kind: type[Any], stored: Any) -> Iterator[Any]:
    for field in fields(kind):
        is_given = field.default is MISSING or field.name in stored
        if type(value := stored[field.name] if is_given else field.default) is not field.type:
            raise TypeError(field.name)
        yield value.encode(errors="replace").decode() if isinstance(value, str) else value
