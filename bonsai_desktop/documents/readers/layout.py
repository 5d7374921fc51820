"""The pages of a formatted document, with its pictures as figures and its tables' headings."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import accumulate
from typing import NamedTuple

from bonsai_desktop.documents.readers.document import (
    Allowance,
    Document,
    Figure,
    Page,
    cut,
    picture_label,
    require_words,
)
from bonsai_desktop.documents.readers.headings import SAMPLE, heading_rows
from bonsai_desktop.documents.readers.jobs import Copy, Form
from bonsai_desktop.documents.readers.refusals import MAX_PIXELS, UnreadableFileError

CONTINUED = "[Table, continued]\n"
_SHEET_OR_TABLE = re.compile(r"^\[(?P<sheet>Sheet: .*)]$|^(?:\| .* \|\n)++", re.MULTILINE)
# Above a sheet whose formulas refer to places. Its rows begin with their numbers.
_LETTERS = re.compile(r"\|  \|(?: [A-Z]{1,3} \|)+\n")
# Unicode sets these two characters aside for a program's own use.
_ANCHOR = re.compile("\ufdd0([0-9]{1,9})\ufdd1")
# In pixels: the longest side of an icon, and the thickest ruled line.
_ICON, _RULE = 48, 8
_SHORT_HEADING = 1_000

Load = Callable[[], bytes]


class Table(NamedTuple):
    """A page that begins within `text[start:end]` begins with the heading."""

    start: int
    end: int
    heading: str


class Pictures:
    """Those of one document. Their labels carry an anchor until the text is made into pages."""

    def __init__(self) -> None:
        self._loads: list[Load] = []

    def label(self, load: Load, description: str = "") -> str:
        """`load` gives the picture's bytes. If it fails, the label stands without a figure."""
        self._loads.append(load)
        return f"\ufdd0{len(self._loads) - 1}\ufdd1{picture_label(description)}"

    def figures(self, pages: dict[int, int]) -> list[Figure]:
        """`pages` has the page of each anchor."""
        loads = ((page, self._loads[at]) for at, page in pages.items() if at < len(self._loads))
        return [Figure(page, partial(_draw, load)) for page, load in loads if _is_figure(load)]


def formatted(text: str, pictures: Pictures | None = None) -> Document:
    """A document with no pages of its own. Refused if it has neither words nor figures."""
    text, offsets = _without_anchors(Allowance().spend(text))
    pieces = list(cut(text))
    starts = list(accumulate(map(len, pieces), initial=0))
    anchors = {at: bisect_right(starts, offset) for at, offset in offsets.items()}
    return _document(with_headings(pieces, list(_tables(text))), anchors, pictures)


def paged(texts: Iterable[str], pictures: Pictures | None = None) -> Document:
    """A text a page, as of slides. Refused if it has neither words nor figures."""
    allowance, pages = Allowance(), []
    anchors: dict[int, int] = {}
    for number, anchored in enumerate(texts, 1):
        text, offsets = _without_anchors(allowance.spend(anchored))
        pages.append(text)
        anchors |= dict.fromkeys(offsets, number)
    return _document(pages, anchors, pictures)


def with_headings(pieces: list[str], tables: list[Table]) -> list[str]:
    """Headings that are longer than a page come only as often as doubles the text."""
    pages, offset, repeated = [], 0, 0
    for before, piece in zip(["", *pieces], pieces, strict=False):
        offset += len(before)
        at = bisect_right(tables, offset, key=lambda table: table.start)
        _start, end, heading = tables[at - 1] if at else (0, 0, "")
        due = len(heading) <= max(offset - repeated, _SHORT_HEADING)
        if offset < end and before.endswith("\n") and due:
            pages.append(heading + piece)
            repeated = offset
        else:
            pages.append(piece)
    return pages


def _tables(text: str) -> Iterator[Table]:
    label = CONTINUED
    for found in _SHEET_OR_TABLE.finditer(text):
        if found["sheet"]:
            label = f"[{found['sheet']}, continued]\n"
            continue
        lines = [f"{line}\n" for line in found[0].split("\n", SAMPLE)[:-1]]
        named = int(label != CONTINUED and bool(_LETTERS.fullmatch(lines[0])))
        rows = heading_rows([line[2:-3].split(" | ")[named:] for line in lines[named:]])
        heading = "".join(lines[:named] + lines[named + rows.start : named + rows.stop])
        start = found.start() + sum(map(len, lines[: named + rows.stop]))
        if heading or label != CONTINUED:
            yield Table(start, found.end(), label + heading)


def _document(texts: list[str], anchors: dict[int, int], pictures: Pictures | None) -> Document:
    figures = cache(partial((pictures or Pictures()).figures, anchors))
    try:
        require_words("".join(texts))
    except UnreadableFileError:
        if not figures():
            raise
    return Document(lambda: [Page(text) for text in texts], figures=figures)


def _without_anchors(text: str) -> tuple[str, dict[int, int]]:
    """The plain text, and where each anchor first stood in it. A merged cell repeats one."""
    parts = _ANCHOR.split(text)
    offsets: dict[int, int] = {}
    for at, offset in zip(parts[1::2], accumulate(map(len, parts[::2])), strict=False):
        offsets.setdefault(int(at), offset)
    return "".join(parts[::2]), offsets


def _is_figure(load: Load) -> bool:
    """By its header alone."""
    from bonsai_desktop.documents.readers import picture

    try:
        content = picture.opened(load())
    except Exception:
        # Decoders meet damage with errors of every type, and the text is still worth reading.
        return False
    if isinstance(content, Document):
        return True
    short, long = sorted(content.source.size)
    return long > _ICON and short > _RULE and short * long <= MAX_PIXELS


def _draw(load: Load, pixels: int) -> bytes:
    from bonsai_desktop.documents.readers import picture

    content = picture.opened(load())
    if isinstance(content, Document):
        assert content.draw
        return content.draw(1, pixels)
    view = Copy(Form.VIEW, pixels)
    return content.read([view])[1][view][0]
