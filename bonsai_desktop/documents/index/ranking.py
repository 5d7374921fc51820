"""Ranks the passages of several indexes for a question. Every function blocks.

FTS5 scores each phrase by BM25. Its rarity is then counted over all the indexes together, so
that their scores can be compared.
"""

import heapq
import itertools
import math
import operator
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from sqlite3 import Connection

from bonsai_desktop.documents.index import vectors
from bonsai_desktop.documents.index.index_file import IndexFile, Passage, passage

# A phrase in more passages than this only helps to order what rarer ones have found.
COMMON = 500
# But so many of the rarest always find passages.
FINDING_PHRASES = 3
CANDIDATES = 50
MEANING_SHARE = 0.7
EARLIER_SHARE = 0.4
FAVOUR = 1.5
LAST_PAGE = 2**31

Phrases = Mapping[str, float]
# A scope's place in the list, and a passage's id.
_Key = tuple[int, int]
_Scores = dict[_Key, float]


@dataclass(frozen=True)
class Scope:
    """An index, and what of it is searched."""

    index: IndexFile
    # None for all of its files.
    files: frozenset[int] | None = None
    first: int = 1
    last: int = LAST_PAGE
    # Files that the question may have meant.
    favoured: frozenset[int] = frozenset()

    def holds(self, file: int, page: int) -> bool:
        return self.first <= page <= self.last and (self.files is None or file in self.files)


@dataclass(frozen=True)
class Query:
    phrases: Phrases
    # Of the questions before it, which a follow-up leaves unsaid.
    earlier: Phrases = field(default_factory=dict)
    vector: Sequence[float] = ()
    embedder: str = ""


@dataclass(frozen=True)
class Found:
    index: IndexFile
    passage: Passage
    score: float


def search(scopes: Sequence[Scope], query: Query, most: int) -> list[Found]:
    """The best first."""
    scores = _by_words(scopes, query.phrases)
    if query.vector:
        scores = _with_meaning(scopes, query, scores)
    for key, score in _by_words(scopes, query.earlier).items():
        scores[key] = scores.get(key, 0) + EARLIER_SHARE * score
    found = []
    for at, passage_id in heapq.nlargest(most, scores, key=scores.__getitem__):
        with (index := scopes[at].index).opened() as db:
            found.append(Found(index, passage(db, passage_id), scores[at, passage_id]))
    return found


def first_with_all(index: IndexFile, words: Sequence[str], most: int) -> list[Passage]:
    """Of each file, the first passage that has every word. The last word may be only begun."""
    with index.opened() as db:
        rows = db.execute(
            """SELECT min(id) FROM terms CROSS JOIN passages ON id = terms.rowid
               WHERE terms MATCH ? GROUP BY file LIMIT ?""",
            [" ".join(f'words: "{word}"' for word in words) + "*", most],
        )
        return [passage(db, passage_id) for (passage_id,) in rows.fetchall()]


def _by_words(scopes: Sequence[Scope], phrases: Phrases) -> _Scores:
    """The best gets 1."""
    sizes, counts = [], []
    for scope in scopes if phrases else ():
        with scope.index.opened() as db:
            sizes.append(db.execute("SELECT count(*) FROM passages").fetchone()[0])
            counts.append({phrase: _count(db, phrase) for phrase in phrases})
    totals = +sum(map(Counter, counts), Counter[str]())
    weights = {p: phrases[p] * math.log1p(_odds(sum(sizes), n)) for p, n in totals.items()}
    rarest = sorted(totals, key=totals.__getitem__)[:FINDING_PHRASES]
    finding = [p for p in totals if totals[p] <= COMMON or p in rarest]
    scores: _Scores = {}
    for at, (scope, size, count) in enumerate(zip(scopes, sizes, counts, strict=False)):
        with scope.index.opened() as db:
            own: dict[int, float] = {}
            for phrase in (p for p in finding if count[p]):
                # As FTS5 has it, which is taken out again.
                rarity = max(1e-6, math.log(_odds(size, count[phrase])))
                weight = weights[phrase] / rarity
                for passage_id, score in db.execute(_SCORES, [phrase]):
                    own[passage_id] = own.get(passage_id, 0) + weight * score
            candidates = _best_in(db, scope, own)
            scores |= {(at, passage_id): score for passage_id, score in candidates.items()}
            for phrase in (p for p in totals if candidates and count[p] and p not in finding):
                for passage_id in _having(db, phrase, candidates):
                    scores[at, passage_id] += weights[phrase]
    best = max(scores.values(), default=0) or 1
    return {key: score / best for key, score in scores.items()}


_SCORES = "SELECT rowid, -bm25(terms) FROM terms WHERE terms MATCH ?"


def _best_in(db: Connection, scope: Scope, scores: dict[int, float]) -> dict[int, float]:
    """Where a passage stands is looked up only for the best, since most are not wanted."""
    favoured = {
        at: FAVOUR * scores[at]
        for file in scope.favoured
        for (at,) in db.execute("SELECT id FROM passages WHERE file = ?", [file])
        if at in scores
    }
    ranked = sorted((scores | favoured).items(), key=operator.itemgetter(1), reverse=True)
    return dict(itertools.islice((e for e in ranked if _is_in(db, scope, e[0])), CANDIDATES))


def _is_in(db: Connection, scope: Scope, passage_id: int) -> bool:
    where = db.execute("SELECT file, page FROM passages WHERE id = ?", [passage_id])
    return scope.holds(*where.fetchone())


def _having(db: Connection, phrase: str, among: Collection[int]) -> list[int]:
    # The plus makes it one pass, which is quicker than a look-up for each passage.
    which = f"terms MATCH ? AND +rowid IN ({', '.join('?' * len(among))})"
    return [at for (at,) in db.execute(f"SELECT rowid FROM terms WHERE {which}", [phrase, *among])]


def _count(db: Connection, phrase: str) -> int:
    return int(db.execute("SELECT count(*) FROM terms WHERE terms MATCH ?", [phrase]).fetchone()[0])


def _odds(passages: int, having: int) -> float:
    return (passages - having + 0.5) / (having + 0.5)


def _with_meaning(scopes: Sequence[Scope], query: Query, by_words: _Scores) -> _Scores:
    """By weighted scores. Merging by rank rewards words that two languages share by chance."""
    near: _Scores = {}
    for at, scope in enumerate(scopes):
        with scope.index.opened() as db:
            also = (passage_id for place, passage_id in by_words if place == at)
            for found, cosine in vectors.cosines(db, query.embedder, query.vector, also).items():
                if _is_in(db, scope, found):
                    near[at, found] = cosine
    low, high = min(near.values(), default=0), max(near.values(), default=0)
    # A passage that has no vector yet goes by its words alone.
    return by_words | {
        key: MEANING_SHARE * (cosine - low) / (high - low or 1)
        + (1 - MEANING_SHARE) * by_words.get(key, 0)
        for key, cosine in near.items()
    }
