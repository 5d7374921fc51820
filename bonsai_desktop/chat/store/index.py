"""The index of the messages' words, in shards that each cover a run of message ids.

FTS5 only marks a word as deleted, until the whole table is written anew. With shards, deleting
a chat for good writes a few small tables anew, however large the store is.
"""

import json
from collections.abc import Iterable
from sqlite3 import Connection

from bonsai_desktop.chat.parts import steps_from_json, words_in
from bonsai_desktop.chat.store.words import searchable

SHARD_CHARACTERS = 1_000_000


def shards(db: Connection) -> list[str]:
    """The tables' names, newest first."""
    return [_table(first) for (first,) in db.execute("SELECT id FROM shards ORDER BY id DESC")]


def shards_by_newest_chat(db: Connection) -> list[tuple[str, float]]:
    """Each table's name, and when the newest chat that ends in it was changed. Imports put old
    chats into new shards.
    """
    newest = dict(
        db.execute(
            """SELECT (SELECT max(shards.id) FROM shards WHERE shards.id <= leaf_id) AS first,
                max(updated) FROM chats GROUP BY first"""
        ).fetchall()
    )
    firsts = db.execute("SELECT id FROM shards ORDER BY id DESC")
    dated = [(_table(first), newest.get(first, 0.0)) for (first,) in firsts]
    return sorted(dated, key=lambda pair: -pair[1])


def add(db: Connection, message_id: int, text: str) -> None:
    """In place of what it held for that message."""
    first, words = _shard_of(db, message_id), searchable(text)
    full = "SELECT 1 FROM shards WHERE id = ? AND size >= ? AND last < ?"
    if first is None or db.execute(full, [first, SHARD_CHARACTERS, message_id]).fetchone():
        first = 0 if first is None else message_id
        db.execute("INSERT INTO shards VALUES (?, 0, 0)", [first])
        db.execute(
            f"""CREATE VIRTUAL TABLE {_table(first)}
                USING fts5 (words, prefix = '1 2 3', columnsize = 0)"""
        )
    db.execute(f"DELETE FROM {_table(first)} WHERE rowid = ?", [message_id])
    db.execute(f"INSERT INTO {_table(first)} (rowid, words) VALUES (?, ?)", [message_id, words])
    db.execute(
        "UPDATE shards SET size = size + ?, last = max(last, ?) WHERE id = ?",
        [len(words), message_id, first],
    )


def remove(db: Connection, message_ids: Iterable[int]) -> None:
    """So that no trace of their words is left."""
    touched = set()
    for message_id in message_ids:
        if (first := _shard_of(db, message_id)) is not None:
            touched.add(table := _table(first))
            db.execute(f"DELETE FROM {table} WHERE rowid = ?", [message_id])
    for table in touched:
        db.execute(f"INSERT INTO {table} ({table}) VALUES ('optimize')")


def clear(db: Connection) -> None:
    for table in shards(db):
        db.execute(f"DROP TABLE {table}")
    db.execute("DELETE FROM shards")


def fill(db: Connection) -> None:
    """An empty index, with every stored message."""
    batch = """SELECT id, text, steps, (SELECT json_group_array(json(facts)) FROM attachments
        WHERE message_id = messages.id) FROM messages WHERE id > ? ORDER BY id LIMIT 500"""
    message_id = -1
    # Each batch is fetched whole: making a shard's table would abort a query that is under way.
    while rows := db.execute(batch, [message_id]).fetchall():
        for message_id, text, steps, attached in rows:
            names = (str(facts.get("name", "")) for facts in json.loads(attached))
            add(db, message_id, " ".join([text, *words_in(steps_from_json(steps)), *names]))


def _shard_of(db: Connection, message_id: int) -> int | None:
    (first,) = db.execute("SELECT max(id) FROM shards WHERE id <= ?", [message_id]).fetchone()
    return None if first is None else int(first)


def _table(first: int) -> str:
    return f"words_from_{first:d}"
