"""Picks the passages for a question."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from bonsai_desktop.chat.parts import Source
from bonsai_desktop.chat.sources import question
from bonsai_desktop.chat.sources.material import Material, SourceFile
from bonsai_desktop.documents.index.passages import PASSAGE_TOKENS
from bonsai_desktop.documents.index.ranking import Query, search
from bonsai_desktop.documents.index.terms import filler_words, phrases_of, words_of
from bonsai_desktop.documents.tokens import estimate
from bonsai_desktop.system.i18n import _

# A passage that scores less than this share of the best would only distract.
LEAST_SHARE = 0.2
# A question with more phrases than this stands by itself.
LONGEST_FOLLOW_UP = 10
EARLIER_QUESTIONS = 2
OPENING_PASSAGES = 2
FEW_NAMES = 3
# A passage's number, file and page.
_HEADING_TOKENS = 16


def narrowed(material: Material, text: str, *, by_any_name: bool) -> Material:
    """To the files and pages that the question names, if there are such."""
    pages = question.named_pages(text)
    files = [file for file in material.files if question.names_exactly(text, file.name)]
    if not files and (pages or by_any_name):
        files = _loosely_named(material, text)
    files = files or list(material.files)
    on_pages = [
        replace(file, pages=shared)
        for file in files
        for named in dict.fromkeys(pages)
        if (shared := range(max(named.start, file.pages.start), min(named.stop, file.pages.stop)))
    ]
    return material.narrowed(on_pages or files)


def query_for(text: str, earlier: Sequence[str]) -> Query:
    """`earlier` are the questions before it, the latest last."""
    phrases, before = phrases_of(text), dict[str, float]()
    for asked in reversed(earlier[-EARLIER_QUESTIONS:]):
        if len(phrases) + len(before) <= LONGEST_FOLLOW_UP:
            before = phrases_of(asked) | before
    return Query(phrases, before)


async def find(material: Material, text: str, query: Query, most: int, room: int) -> list[Source]:
    """The best first, since that is the one which a small model cites."""

    def look() -> list[Source]:
        meant = _loosely_named(material, text) or _partly_named(material, text)
        found = search(material.scopes(meant), query, most)
        picked = [
            file.source(each.passage)
            for each in found
            if each.score >= LEAST_SHARE * found[0].score
            and (file := material.file_of(each.index, each.passage))
        ]
        seen = {source.title for source in picked}
        for file in [file for file in meant if file.name not in seen][:1]:
            opening = opening_of(file)
            picked[max(1, most - len(opening)) :] = opening
        return _joined(_within(picked, room))

    return await asyncio.to_thread(look)


def opening_of(file: SourceFile) -> list[Source]:
    """Blocking."""
    first, last = file.pages[0], file.pages[-1]
    passages = file.index.passages_on(file.entry.id, first, last, OPENING_PASSAGES)
    return _joined([*map(file.source, passages)])


def list_of_files(material: Material, room: int) -> Source:
    names = [file.name for file in material.files]
    shown = names[: max(1, min(room, 4 * PASSAGE_TOKENS) // _HEADING_TOKENS)]
    more = [f"and {len(names) - len(shown)} more"] * (len(shown) < len(names))
    return Source(_("List of files"), excerpt="\n".join([f"{len(names)} files:", *shown, *more]))


async def every_passage(material: Material, room: int) -> list[Source] | None:
    """None if they would take more tokens than that."""

    def look() -> list[Source] | None:
        most = room // _HEADING_TOKENS
        sources = [
            file.source(passage)
            for file in material.files
            for passage in file.index.passages_on(
                file.entry.id, file.pages[0], file.pages[-1], most
            )
        ]
        return sources if size_of(sources) <= room else None

    return await asyncio.to_thread(look) if material.tokens <= room else None


def size_of(sources: Sequence[Source]) -> int:
    return sum(estimate(s.excerpt) + estimate(s.title) + _HEADING_TOKENS for s in sources)


def _joined(sources: list[Source]) -> list[Source]:
    """Two that overlap become one, in the place of the better, so that nothing is read twice."""
    places: list[tuple[int, Source]] = []
    for rank, source in sorted(enumerate(sources), key=lambda e: (_page_of(e[1]), e[1].start)):
        best, last = places[-1] if places else (rank, source)
        if _page_of(last) == _page_of(source) and source.start < last.end < source.end:
            more = source.excerpt[last.end - source.end :]
            places[-1] = min(best, rank), replace(last, excerpt=last.excerpt + more, end=source.end)
        else:
            places.append((rank, source))
    return [source for _rank, source in sorted(places, key=lambda place: place[0])]


def _page_of(source: Source) -> tuple[str, str, int]:
    return source.title, source.sha256, source.page


def _within(sources: list[Source], room: int) -> list[Source]:
    while len(sources) > 1 and size_of(sources) > max(room, PASSAGE_TOKENS):
        sources.pop()
    return sources


def _loosely_named(material: Material, text: str) -> list[SourceFile]:
    words = set(words_of(text))
    return [file for file in material.files if question.names_loosely(words, file.name)]


def _partly_named(material: Material, text: str) -> list[SourceFile]:
    """By a word that few names have, as "dentist" names "health/Dentist letter.docx"."""
    words = {word for word in words_of(text) if len(word) > 3} - filler_words()
    named = defaultdict[str, list[SourceFile]](list)
    for file in material.files if material.files[1:] else ():
        for word in words & question.path_words(file.name):
            named[word].append(file)
    return [file for files in named.values() if len(files) <= FEW_NAMES for file in files]
