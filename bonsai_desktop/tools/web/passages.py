"""Picks the passages of pages that bear on a question, in an index that stays in memory."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from bonsai_desktop.documents.index.index_file import IndexedFile, IndexFile
from bonsai_desktop.documents.index.passages import cut_page
from bonsai_desktop.documents.index.ranking import CANDIDATES, Query, Scope, search
from bonsai_desktop.documents.index.terms import phrases_of

PASSAGES = 5
LONGEST_TITLE = 120


class WebText(NamedTuple):
    title: str
    address: str
    pages: Sequence[str]


def best_passages(texts: Sequence[WebText], asked: str, query: str) -> list[tuple[str, str, str]]:
    """The fields of each Excerpt, in the order of the texts. Openings fill up what is not found."""
    index = IndexFile(None)
    index.create()
    files = {
        index.put(IndexedFile(str(at)), [*map(cut_page, text.pages)]).id: text
        for at, text in enumerate(texts)
    }
    phrases = phrases_of(asked) | phrases_of(query)
    ranked = [found.passage for found in search([Scope(index)], Query(phrases), CANDIDATES)]
    for file, text in files.items():
        ranked += index.passages_on(file, 1, len(text.pages), PASSAGES)
    index.delete()
    # One wordy result must not crowd out the others: its third passage comes after all else.
    taken = Counter[int]()
    first, later = [], []
    for passage in dict.fromkeys(ranked):
        taken[passage.file] += 1
        if taken[passage.file] <= 2:
            first.append(passage)
        else:
            later.append(passage)
    picked = sorted([*first, *later][:PASSAGES])
    return [(files[p.file].title, files[p.file].address, p.text) for p in picked]


def short_title(title: str) -> str:
    words = " ".join("".join(sign if sign.isprintable() else " " for sign in title).split())
    return words if len(words) <= LONGEST_TITLE else words[: LONGEST_TITLE - 1] + "…"
