"""Paragraphs, notes and margins of RTF and OpenDocument text, written as those of Word are."""

from collections import Counter
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from bonsai_desktop.documents.readers.document import Allowance, Document, headed
from bonsai_desktop.documents.readers.layout import Pictures, formatted
from bonsai_desktop.documents.readers.marks import Look, marked

_NOTES = {"footnote": "", "endnote": "end ", "comment": "comment "}


class Span(NamedTuple):
    """`change` is "Inserted" or "Deleted" for a tracked change."""

    text: str
    look: Look = Look.PLAIN
    change: str = ""


class Extras:
    """What a document has beside its body."""

    def __init__(self) -> None:
        self.pictures = Pictures()
        self.margins: dict[str, list[str]] = {"Header": [], "Footer": []}
        self._notes: list[str] = []
        self._counts = Counter[str]()

    def note(self, kind: str, text: str, author: str = "") -> Span:
        """Keeps it for the end, and gives the mark that stands in the text."""
        self._counts[kind] += 1
        mark = f"[^{_NOTES[kind]}{self._counts[kind]}]"
        self._notes.append(f"{mark}: {f'({author}) ' if author else ''}{text.strip()}\n")
        return Span(mark)

    def document(self, body: str) -> Document:
        texts = {kind: dict.fromkeys(filter(None, each)) for kind, each in self.margins.items()}
        header, footer = (headed(k, "\n".join(each)) if each else "" for k, each in texts.items())
        text = f"{header}{body}\n\n{footer}{''.join(self._notes)}"
        return formatted(text.strip("\n") + "\n", self.pictures)


def inline(spans: Iterable[Span]) -> str:
    pieces = []
    for change, group in groupby(spans, key=lambda span: span.change):
        text = marked((span.text, span.look) for span in group)
        if text.strip() or change != "Deleted":
            pieces.append(f"[{change}: {text}]" if change and text.strip() else text)
    return "".join(pieces).rstrip()


def paragraph(text: str, marker: str = "", heading_level: int = 0) -> str:
    if text and heading_level:
        return f"\n{'#' * min(heading_level, 9)} {marker.lstrip()}{text}"
    return marker + text if text else ""


def stacked(blocks: Iterable[str]) -> str:
    allowance = Allowance()
    lines = (allowance.spend(block) for block in blocks if block.strip())
    return "\n".join(lines).replace("\n\n\n", "\n\n").strip("\n")
