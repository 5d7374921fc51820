"""Puts messages below a parent that was stored after them.

A parent's id is always less than its children's, so they are stored anew, with all below them.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from sqlite3 import Connection

from bonsai_desktop.chat.records import Message
from bonsai_desktop.chat.store import index, queries


def move_below(
    db: Connection, chat_id: str, parents: Mapping[int, int], origins: Mapping[int, str]
) -> None:
    """`parents` has the new parent of each message that moves."""
    if not (stored := queries.load_conversation(db, chat_id)):
        return
    children: defaultdict[int | None, list[Message]] = defaultdict(list)
    for message in stored.messages():
        message.parent_id = parents.get(message.id, message.parent_id)
        children[message.parent_id].append(message)
    new_parents, waiting = set(parents.values()), children[None]
    new_ids: dict[int, int] = {}
    # It grows as it is gone through, so each parent comes before its children.
    for message in waiting:
        waiting += children[message.id]
        if (parent := message.parent_id) and (parent in new_parents or parent in new_ids):
            copy = replace(message, parent_id=new_ids.get(parent, parent))
            origin = origins.get(message.id, "")
            new_ids[message.id] = queries.insert_message(db, chat_id, copy, origin)
    for old, new in new_ids.items():
        db.execute("UPDATE drafts SET editing = ? WHERE editing = ?", [new, old])
        db.execute("DELETE FROM messages WHERE id = ?", [old])
    queries.set_leaf(db, chat_id, new_ids.get(stored.leaf_id or 0, stored.leaf_id))
    index.remove(db, new_ids)
