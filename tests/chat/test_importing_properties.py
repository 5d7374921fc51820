"""Whatever an export holds, the store ends up with sound trees, and a second run adds nothing."""

import contextlib
import io
import json
import sqlite3
from functools import partial
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

from bonsai_desktop.chat.store import merging, queries, schema
from bonsai_desktop.chat.store.database import IN_MEMORY
from bonsai_desktop.chat.transfer import json_stream
from bonsai_desktop.chat.transfer.bundle import Member
from bonsai_desktop.chat.transfer.imported_chat import arranged
from bonsai_desktop.chat.transfer.reading import Reading
from tests.support import exports
from tests.support.exports import APPS, T

ODD = [
    None,
    True,
    -1,
    0,
    1e300,
    10**30,
    float("nan"),
    "",
    "q",
    "a",
    "f",
    "\0\ud800",
    "user",
    "code",
]
ODD += ["assistant", "tool", "text", "thoughts", "0001-01-01", "²", [], {}, [None], [[]], {"a": {}}]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text('"\\[]{},\n é😀', max_size=6),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=3)
    ),
    max_leaves=8,
)


def own():
    attached = [{"sha256": "x", "name": "a", "page_range": [1, 2]}]
    shared = {"state": "done", "tokens": 1, "created": T, "problem": {"what": "x", "mend": "retry"}}
    messages = [
        {"id": key, "parent": parent, "role": role, "text": text, "attachments": attached, **shared}
        for key, parent, role, text in exports.ROWS
    ]
    chat = {"format": "bonsai-chat", "id": "x", "answers": {"seed": "1"}, "files": {"x": "eA=="}}
    return {"own.json": chat | {"shown": "f", "messages": messages}}


def store():
    db = sqlite3.connect(":memory:")
    schema.migrate(db, IN_MEMORY)
    db.row_factory = sqlite3.Row
    return contextlib.closing(db)


def merged(db, files):
    data = {name: exports.encoded(name, content) for name, content in files.items()}
    reading = Reading({name: Member(len(b), partial(io.BytesIO, b)) for name, b in data.items()})
    arrivals = [arranged(found)[0] for found in reading.chats()]
    return [merging.merge(db, arrival) for arrival in arrivals if arrival.messages]


def conversations(db):
    return [queries.load_conversation(db, chat.id) for chat in queries.list_chats(db)]


def slots(value):
    if isinstance(value, dict | list):
        for name in value if isinstance(value, dict) else range(len(value)):
            yield value, name
            yield from slots(value[name])


@settings(max_examples=500)
@given(
    st.sampled_from([*APPS.values(), own]),
    st.lists(st.tuples(st.integers(0, 999), st.sampled_from(ODD)), min_size=1, max_size=5),
)
def test_any_field_may_hold_anything(make, changes):
    files = json.loads(json.dumps(make()))
    places = list(slots(files))
    for at, value in changes:
        holder, name = places[at % len(places)]
        holder[name] = value
    with store() as db:
        merged(db, files | {"zz.json": [exports.chatgpt(name="sound") | {"title": "Sound"}]})
        assert set(merged(db, files)) <= {merging.Merged.SAME}
        found = conversations(db)
    assert [exports.tree(c) for c in found if c.chat.title == "Sound"] == [exports.TREE]
    for conversation in found:
        assert conversation.branch() and conversation.chat.title and conversation.chat.created >= T
        assert all(
            (m.parent_id or 0) < m.id and "\0" not in m.text for m in conversation.messages()
        )


@settings(max_examples=100)
@given(
    st.sampled_from(["chatgpt", "claude", "open_webui", "jan", "llama_cpp", "llama_cpp_old"]),
    st.lists(st.integers(-1, 11), min_size=1, max_size=12),
    st.integers(1, 12),
)
def test_any_links_keep_every_message_once_however_the_chat_grew(app, parents, cut):
    rows = [(f"m{n}", f"m{p}" if p >= 0 else None, "user", str(n)) for n, p in enumerate(parents)]
    with store() as db:
        merged(db, APPS[app](rows[:cut]))
        merged(db, APPS[app](rows))
        (chat,) = conversations(db)
    assert sorted(int(message.text) for message in chat.messages()) == list(range(len(rows)))
    if all(parent < n for n, parent in enumerate(parents)):
        links = {int(m.text): int(p.text) if (p := chat.parent(m)) else -1 for m in chat.messages()}
        assert links == dict(enumerate(parents))


@settings(max_examples=100)
@given(
    st.lists(st.dictionaries(st.text(max_size=2), VALUES, max_size=3), max_size=4),
    st.integers(1, 40),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["array", "indented", "lines"]),
)
def test_items_are_read_wherever_the_blocks_end(items, block, encoding, form):
    write = partial(json.dumps, ensure_ascii=False, indent=2 if form == "indented" else None)
    text = "\r\n".join(map(write, items)) if form == "lines" else write(items)
    with mock.patch.object(json_stream, "_BLOCK", block):
        read = json_stream.read_items(io.BytesIO(text.encode(encoding)))
        assert [item for item, _size in read] == items


@settings(max_examples=100)
@given(st.lists(st.tuples(st.integers(0, 11), st.booleans()), min_size=2, max_size=12))
def test_whichever_replies_were_missed_the_tree_ends_as_it_is_in_the_export(links):
    rows, missed = [("0", None, "user", "0")], set()
    for n, (parent, is_missed) in enumerate(links, 1):
        role = "assistant" if rows[parent % n][2] == "user" else "user"
        rows.append((str(n), str(parent % n), role, str(n)))
        missed |= {str(n)} if is_missed and role == "assistant" else set()
    holed = [(*row[:3], "" if row[0] in missed else row[3]) for row in rows]
    with store() as db:
        merged(db, APPS["open_webui"](holed))
        merged(db, APPS["open_webui"](rows))
        assert merged(db, APPS["open_webui"](holed)) == [merging.Merged.SAME]
        (chat,) = conversations(db)
    stored = [(m.text, (p := chat.parent(m)) and p.text) for m in chat.messages()]
    assert sorted(stored) == sorted(row[:2] for row in rows)
    assert chat.branch() and all((m.parent_id or 0) < m.id for m in chat.messages())
