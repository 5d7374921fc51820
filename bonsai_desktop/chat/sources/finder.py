"""Picks the passages for a question."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from bonsai_desktop.chat.parts import Source
from bonsai_desktop.chat.sources import question
from bonsai_desktop.chat.sources.material import Material, SourceFile
from bonsai_desktop.documents.index.passages import PASSAGE_TOKENS
from bonsai_desktop.documents.index.ranking import Query, search
from bonsai_desktop.documents.index.terms import phrases_of, words_of
from bonsai_desktop.documents.tokens import estimate

# A passage that scores less than this share of the best would only distract.
LEAST_SHARE = 0.2
# A question with more phrases than this stands by itself.
LONGEST_FOLLOW_UP = 10
EARLIER_QUESTIONS = 2
OPENING_PASSAGES = 2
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
    """In the order of the documents. With nothing found, the first document's opening."""

    def look() -> list[Source]:
        meant = _loosely_named(material, text)
        found = search(material.scopes(meant), query, most)
        picked = [
            (file, each.passage)
            for each in found
            if each.score >= LEAST_SHARE * found[0].score
            and (file := material.file_of(each.index, each.passage))
        ]
        unseen = [file for file in meant if all(file is not own for own, _passage in picked)]
        for file in unseen[:1] or (material.files[:1] if not picked else ()):
            opening = file.index.passages_on(
                file.entry.id, file.pages[0], file.pages[-1], OPENING_PASSAGES
            )
            picked[max(1, most - len(opening)) :] = [(file, passage) for passage in opening]
        sources = _within([file.source(passage) for file, passage in picked], room)
        return _joined(sorted(sources, key=lambda source: (_page_of(source), source.start)))

    return await asyncio.to_thread(look)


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
    """Two that overlap become one, so that nothing is read twice."""
    joined = sources[:1]
    for source in sources[1:]:
        last = joined[-1]
        if _page_of(last) == _page_of(source) and source.start < last.end < source.end:
            more = source.excerpt[last.end - source.end :]
            joined[-1] = replace(last, excerpt=last.excerpt + more, end=source.end)
        else:
            joined.append(source)
    return joined


def _page_of(source: Source) -> tuple[str, str, int]:
    return source.title, source.sha256, source.page


def _within(sources: list[Source], room: int) -> list[Source]:
    while len(sources) > 1 and size_of(sources) > max(room, PASSAGE_TOKENS):
        sources.pop()
    return sources


def _loosely_named(material: Material, text: str) -> list[SourceFile]:
    words = set(words_of(text))
    return [file for file in material.files if question.names_loosely(words, file.name)]
