"""Cuts a page into passages: short enough to send several, and long enough to be understood."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from bonsai_desktop.documents.index.terms import terms_of
from bonsai_desktop.documents.tokens import estimate

PASSAGE_TOKENS = 220
_LONGEST_OVERLAP = PASSAGE_TOKENS // 4
_LONGEST_HEADINGS = 600
# After a sentence, a paragraph or a table's row.
_BREAK = re.compile(r"(?:[.!?؟।]['\"”)]?\s|[。\uff01\uff1f]|\n\s*\n|\|\n)\s*")
_PAGE_LABEL = re.compile(r"\[(?:Page|Slide) \d+]\s*")
_FILE_LABEL = re.compile(r"^\[(?:File|Sheet): .{0,300}]$", re.MULTILINE)

Span = tuple[int, int]


class CutPage(NamedTuple):
    """A page made ready for the index. It fits JSON."""

    text: str
    scanned: bool
    tokens: int
    # The start and end of each passage, and its two columns of terms.
    passages: list[tuple[int, int, str, str]]


def cut_page(text: str, scanned: bool = False) -> CutPage:
    passages = [(a, b, *terms_of(passage_text(text, a, b))) for a, b in spans(text)]
    return CutPage(text, scanned, estimate(text), passages)


def spans(text: str) -> Iterator[Span]:
    """Each begins with the short sentence that ended the one before, which may be a heading."""
    label = _PAGE_LABEL.match(text)
    sentences = list(_sentences(text, label.end() if label else 0))
    sizes = [estimate(text[a:b]) for a, b in sentences]
    # Equal passages, so that no scrap is left at the page's end.
    count = max(1, round(sum(sizes) / PASSAGE_TOKENS + 0.25))
    first, size, target = 0, 0, sum(sizes) / count
    for at, (_start, end) in enumerate(sentences):
        size += sizes[at]
        if at == len(sizes) - 1 or size + sizes[at + 1] / 2 > target:
            start = sentences[first][0]
            yield start, start + len(text[start:end].rstrip())
            overlaps = at > first and sizes[at] <= _LONGEST_OVERLAP
            first, size = at + 1 - overlaps, 0


def passage_text(page: str, start: int, end: int) -> str:
    """With the name of its sheet, and the headings of a table in whose middle it begins."""
    above = _FILE_LABEL.findall(page, 0, start)[-1:]
    rows = page[:start].split("\n")[:-1] if page.startswith("|", start) else []
    headings = ""
    while rows and rows[-1].startswith("|"):
        headings = rows.pop()
    return "\n".join([*above, *filter(None, [headings[:_LONGEST_HEADINGS]]), page[start:end]])


def _sentences(text: str, start: int) -> Iterator[Span]:
    for end in (*(match.end() for match in _BREAK.finditer(text, start)), len(text)):
        in_row = text.startswith("|", start) and end < len(text) and text[end - 1] != "\n"
        if end > start and not in_row:
            yield from _shortened(text, start, end) if text[start:end].strip() else ()
            start = end


def _shortened(text: str, start: int, end: int) -> Iterator[Span]:
    """Lists, code and logs have no sentences."""
    if estimate(text[start:end]) <= PASSAGE_TOKENS:
        yield start, end
        return
    middle, quarter = (start + end) // 2, (end - start) // 4
    cuts = (text.rfind(gap, start + quarter, middle + quarter) + 1 for gap in "\n ")
    cut = next(filter(None, cuts), middle)
    yield from _shortened(text, start, cut)
    yield from _shortened(text, cut, end)
