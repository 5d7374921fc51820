"""What every document reader gives: pages of text, within the limit."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bonsai_desktop.documents.readers.headings import MERGED_ABOVE, MERGED_LEFT, covered
from bonsai_desktop.documents.readers.refusals import (
    MAX_CHARACTERS,
    RefusalCause,
    UnreadableFileError,
)
from bonsai_desktop.documents.tables.grid import Grid
from bonsai_desktop.documents.tokens import estimate
from bonsai_desktop.system.units import TOKENS_PER_PAGE

_LONGEST_PAGE = TOKENS_PER_PAGE * 5
_WIDEST_SPAN = 100
_LONGEST_HEADING = 40
# What a reader adds of its own. It is for the model, and so is not translated.
_LABELS = re.compile(
    r"^\[(?:Page \d+|Slide \d+|Sheet: |Header|Footer).*\]$|\[Picture[^]\n]{0,1000}\]", re.MULTILINE
)


class Page(NamedTuple):
    text: str
    scanned: bool = False


class Place(NamedTuple):
    """Where `text[start:end]` of a page is drawn, in shares of the page from its top left."""

    start: int
    end: int
    left: float
    top: float
    right: float
    bottom: float


class Figure(NamedTuple):
    """A picture within a document. `draw` makes a PNG or JPEG of it within an area."""

    page: int
    draw: Callable[[int], bytes]


class Cell(NamedTuple):
    """A merged cell. As in HTML, the cells that it covers are left out of their rows."""

    text: str
    columns: int = 1
    rows: int = 1


@dataclass(frozen=True)
class Document:
    """Pages are counted from 1. `draw` makes a picture of a page within an area."""

    pages: Callable[[], list[Page]]
    draw: Callable[[int, int], bytes] | None = None
    # For a kind that has pages of its own: how many, and each as soon as it is read.
    page_count: int = 0
    each_page: Callable[[], Iterator[Page]] | None = None
    places: Callable[[int], list[Place]] | None = None
    # In reading order. Cheap once the pages have been read.
    figures: Callable[[], list[Figure]] = list
    # The tables of a workbook, and all of a plain text, which its name may call a table.
    grids: Callable[[], Iterable[Grid]] = list
    plain_text: str = ""


class Allowance:
    """Stops a reader as soon as it has passed the limit on text."""

    def __init__(self) -> None:
        self._left = MAX_CHARACTERS

    def spend(self, text: str) -> str:
        self._left -= len(text)
        if self._left < 0:
            raise UnreadableFileError(RefusalCause.TEXT_SIZE)
        return text


def flowing(text: str) -> Document:
    """A document that has no pages of its own."""
    if not Allowance().spend(text).strip():
        raise UnreadableFileError(RefusalCause.NO_TEXT)
    return Document(lambda: [Page(piece) for piece in cut(text)])


def has_words(text: str) -> bool:
    return bool(_LABELS.sub("", text).strip("|-# \n\t\xa0"))


def require_words(text: str) -> str:
    if not has_words(text):
        raise UnreadableFileError(
            RefusalCause.ONLY_PICTURES if "[Picture" in text else RefusalCause.NO_TEXT
        )
    return text


def headed(heading: str, text: str) -> str:
    text = text.strip("\n")
    return f"[{heading}]\n{text}\n\n" if text.strip() else f"[{heading}]\n\n"


def picture_label(description: str = "") -> str:
    """Stands where a picture was, so that neither the person nor the model misses it unawares."""
    description = one_line(description)
    return f"[Picture: {description}]" if description else "[Picture]"


def one_line(text: str) -> str:
    return " ".join(text.split())


def table(rows: Iterable[Sequence[str | Cell]]) -> str:
    """A row a line, between bars. Empty rows are left out."""
    allowance = Allowance()
    return "".join(
        allowance.spend("| " + " | ".join(map(_cell, row)) + " |\n")
        for row in _unmerged(rows)
        if any(cell.strip() for cell in row)
    )


def repeats_across(text: str, alone: bool) -> bool:
    """Whether each column of a merged cell gets its text. A title, alone or long, stands once."""
    return not alone and len(text) <= _LONGEST_HEADING


def _unmerged(rows: Iterable[Sequence[str | Cell]]) -> Iterator[list[str]]:
    # By column: the first row that a cell no longer covers, and its text.
    above: dict[int, tuple[int, str]] = {}
    only_titles = True
    for number, line in enumerate(rows):
        above = {column: cover for column, cover in above.items() if cover[0] > number}
        texts = [cell if isinstance(cell, str) else cell.text for cell in line]
        alone = not above and sum(map(bool, texts)) == 1
        row: list[str] = []
        for cell, text in zip(line, texts, strict=True):
            while len(row) in above:
                row.append(above[len(row)][1])
            if isinstance(cell, str):
                row.append(text)
                continue
            beside = covered(text, MERGED_LEFT, only_titles) if repeats_across(text, alone) else ""
            for words in [text, *[beside] * (min(cell.columns, _WIDEST_SPAN) - 1)]:
                if cell.rows > 1:
                    below = covered(words, MERGED_ABOVE, not row)
                    above[len(row)] = number + cell.rows, below
                row.append(words)
        only_titles = only_titles and sum(map(bool, texts)) <= 1
        yield row + [
            above.get(at, (0, ""))[1] for at in range(len(row), max(above, default=-1) + 1)
        ]


def _cell(text: str) -> str:
    lines = (line.strip() for line in text.replace("|", "\\|").splitlines())
    return "<br>".join(line for line in lines if line)


def cut(text: str) -> Iterator[str]:
    """Into pieces of about a page."""
    start = 0
    while start < len(text):
        piece = text[start : start + _LONGEST_PAGE]
        while (count := estimate(piece)) > TOKENS_PER_PAGE * 1.1:
            piece = piece[: len(piece) * TOKENS_PER_PAGE // count]
        if start + len(piece) < len(text):
            piece = piece[: _break_in(piece, text, start)]
        yield piece
        start += len(piece)


def _break_in(piece: str, text: str, start: int) -> int:
    """After the last whole line. Only a line that is longer than a page is itself cut."""
    size = len(piece)
    line = piece.rfind("\n") + 1
    if line > size // 2:
        return line
    if (end := text.find("\n", start + size, start + line + size)) >= 0:
        return line or end
    return piece.rfind(" ", size // 2) + 1 or size
