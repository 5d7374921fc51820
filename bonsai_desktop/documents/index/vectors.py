"""Passages as vectors, for searching by meaning. Every function blocks."""

import heapq
import math
import operator
from array import array
from collections.abc import Iterable, Sequence
from sqlite3 import Connection

from bonsai_desktop.documents.index.index_file import IndexFile, passage

# So many are compared exactly, of those whose signs agree best with the question's.
SHORTLIST = 200
_SCALE = 32_767
_MADE_BY = "embedder"


def lacking(index: IndexFile, embedder: str, most: int) -> list[tuple[int, str]]:
    """The id and text of the next passages without a vector. Another embedder's are dropped."""
    if index.recall(_MADE_BY) != embedder:
        with index.opened() as db:
            db.execute("DELETE FROM vectors")
        index.remember(_MADE_BY, embedder)
    with index.opened() as db:
        newer = "id > (SELECT coalesce(max(id), 0) FROM vectors) ORDER BY id LIMIT ?"
        rows = db.execute(f"SELECT id FROM passages WHERE {newer}", [most]).fetchall()
        return [(passage_id, passage(db, passage_id).text) for (passage_id,) in rows]


def put(index: IndexFile, vectors: Iterable[tuple[int, Sequence[float]]]) -> None:
    with index.opened() as db:
        db.executemany(
            "INSERT OR REPLACE INTO vectors SELECT id, ?, ? FROM passages WHERE id = ?",
            [(_signs(vector), _unit(vector).tobytes(), at) for at, vector in vectors],
        )


def cosines(
    db: Connection, embedder: str, question: Sequence[float], also: Iterable[int]
) -> dict[int, float]:
    """By passage: of the nearest, of the farthest, and of those in `also` that have a vector."""
    if not db.execute(
        "SELECT 1 FROM facts WHERE name = ? AND value = ?", [_MADE_BY, embedder]
    ).fetchone():
        return {}
    asked, unit = int.from_bytes(_signs(question)), _unit(question)
    rows = db.execute("SELECT id, signs FROM vectors")
    apart = [((int.from_bytes(signs) ^ asked).bit_count(), at) for at, signs in rows]
    chosen = [*heapq.nsmallest(SHORTLIST, apart), *heapq.nlargest(1, apart)]
    found = {}
    for at in {*(at for _distance, at in chosen), *also}:
        for (stored,) in db.execute("SELECT vector FROM vectors WHERE id = ?", [at]):
            found[at] = sum(map(operator.mul, array("h", stored), unit)) / _SCALE**2
    return found


def cosine(one: Sequence[float], other: Sequence[float]) -> float:
    return float(sum(map(operator.mul, _unit(one), _unit(other))) / _SCALE**2)


def _unit(vector: Sequence[float]) -> "array[int]":
    length = math.hypot(*vector) or 1
    return array("h", (round(value / length * _SCALE) for value in vector))


def _signs(vector: Sequence[float]) -> bytes:
    return int("".join("01"[value > 0] for value in vector), 2).to_bytes((len(vector) + 7) // 8)
