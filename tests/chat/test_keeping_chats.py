"""Editing, titles, search, the bin and temporary chats."""

import asyncio
import contextlib
import sqlite3
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bonsai_desktop.chat import chat_list
from bonsai_desktop.chat.records import TEMPORARY, Chat, Draft, Message, ReplyState, Role
from bonsai_desktop.chat.reply.titles import title_in
from bonsai_desktop.chat.store import index, queries, schema
from bonsai_desktop.chat.store.database import IN_MEMORY
from bonsai_desktop.chat.store.search import search
from bonsai_desktop.chat.store.words import places
from tests.support.chatting import files_holding, said, sent, texts
from tests.support.headers import write_model
from tests.support.pictures import solid
from tests.support.waiting import until

TEXTS = [
    "Crème brûlée at the CAFÉ in Łódź",
    "我想去北京旅游三天",
    "Is C++ like C#? Write to a.b@example.org (soon)",
    'NEAR "quotes" AND * - don\u2019t',
    "שָׁלוֹם and 🌱",
]


@pytest.fixture
def engine(scripted, home):
    write_model(home.models / "m.gguf")
    return scripted.install()


@pytest.fixture(scope="module")
def store():
    with contextlib.closing(sqlite3.connect(IN_MEMORY)) as db:
        schema.migrate(db, IN_MEMORY)
        db.row_factory = sqlite3.Row
        for number, text in enumerate(TEXTS):
            queries.append(
                db, Chat(str(number), "-", 0, 0), [Message(0, None, Role.USER, text)], None
            )
        yield db


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("creme BRUL", "0"),
        ("lodz café", "0"),
        ("北京", "1"),
        ("京北", ""),
        ("c++", "2"),
        ("a.b@exam", "2"),
        ("(soon", "2"),
        ('near "quo', "3"),
        ("don't", "3"),
        ("*", "3"),
        ("שלום", "4"),
        ("🌱", "4"),
        ("brûlée?", "0"),
        ("creme 北京", ""),
    ],
)
def test_search(store, typed, found):
    assert "".join(hit.chat_id for hit in search(store, typed)) == found


@given(
    typed=st.text(st.characters(exclude_categories=()), max_size=12) | st.text('"*:^-(){}+ aNDOR\0')
)
def test_nothing_typed_is_taken_for_a_query(store, typed):
    assert {hit.chat_id for hit in search(store, typed)} <= set("01234")


def test_places_are_those_of_the_text_as_written():
    text = "Straße, e\u0301te\u0301, ÉTÉ"
    assert [text[a:b] for a, b in places(text, "ete") + places(text, "STRASSE")] == [
        "e\u0301te",
        "ÉTÉ",
        "Straße",
    ]


async def test_a_store_of_the_first_format_opens_whole_and_searchable(home, open_services):
    with contextlib.closing(sqlite3.connect(home.store)) as db:
        db.executescript(f"""{schema.STEPS[0]}; PRAGMA user_version = 1;
            INSERT INTO chats VALUES ('a', 'Old', 1, 2, 1, '{{}}');
            INSERT INTO messages VALUES
                (1, 'a', NULL, 'user', 'Café', 'done', '', 0, '', 0, NULL, 1);
            INSERT INTO attachments VALUES
                (1, 1, NULL, 'f',
                 '{{"sha256": "f", "name": "p.png", "width": 3, "height": 4}}');""")
    chats = (await open_services()).chats
    assert [hit.message_id for hit in await chats.chat_list.search("cafe")] == [1]
    assert (await chats.conversation("a")).branch()[0].attachments[0].height == 4


async def test_any_message_can_be_edited_and_each_version_survives(engine, open_services):
    services = await open_services()
    chat = await said(services, "One")
    await services.chats.edit(chat, chat.branch()[1], Draft("My own answer"))
    await said(services, "Two", chat)
    assert sent(engine)[1] == ("assistant", "My own answer")
    await services.chats.edit(chat, chat.branch()[0], Draft("Uno"))
    await until(lambda: not services.chats.busy)
    services = await open_services()
    chat = await services.chats.conversation(chat.chat.id)
    assert texts(chat) == ["Uno", "Hello there."]
    await services.chats.show(chat, chat.versions(chat.branch()[0])[0])
    assert texts(chat) == ["One", "My own answer", "Two", "Hello there."]


async def test_the_title_is_asked_as_the_next_message_and_yields_to_a_real_one(
    engine, open_services
):
    engine.change(title='Title: "Plants".', rules=[{"at": "title", "sleep": 200, "times": 1}])
    services = await open_services()
    chat = await said(services, "One")
    await until(lambda: engine.noted("titles"))
    assert engine.noted("titles")[0]["messages"][:2] == engine.noted("requests")[0]["messages"]
    await said(services, "Two", chat)
    await until(lambda: chat.chat.title == "Plants")
    await services.chats.chat_list.rename(chat.chat, " Mine\n")
    await said(services, "Three", chat)
    assert [c.title for c in (await open_services()).chats.all] == ["Mine"]
    assert len(engine.noted("titles")) == 2


@pytest.mark.parametrize(
    ("answer", "title"),
    [
        ("**Lease questions**\n\nI hope it fits", "Lease questions"),
        ("Here is a title for the chat:\n“北京之旅”", "北京之旅"),
        ("I am sorry, but as a model I cannot be sure what you mean by that", ""),
        ("...", ""),
        ("Here are two possible titles for this chat:\n1. Lease", ""),
        ("Sure!\nLease questions", ""),
        ("Chat", ""),
        ("| Title | |", ""),
        ("Titel: Fragen zur Miete", "Fragen zur Miete"),
    ],
)
def test_only_a_title_is_taken_for_one(answer, title):
    assert title_in(answer) == title


async def test_the_bin_keeps_a_chat_for_thirty_days_and_then_nothing_of_it(
    engine, open_services, home, tmp_path, monkeypatch
):
    services = await open_services()
    picture = await services.chats.attachments.add_file(solid(tmp_path / "p.png"))
    chat = (await said(services, "xylophone secret", attachments=(picture,))).chat
    await services.chats.chat_list.pin(chat, True)
    await services.chats.delete(chat)
    assert not await services.chats.chat_list.search("xylo")
    chats = (await open_services()).chats
    assert not chats.all
    await chats.chat_list.restore(chats.chat_list.bin[0])
    assert chats.all[0].pinned and await chats.chat_list.search("xylo")
    await chats.delete(chats.all[0])
    later = time.time() + 30 * chat_list.DAY
    monkeypatch.setattr(chat_list.time, "time", lambda: later)
    chats = (await open_services()).chats
    await until(lambda: not chats.chat_list.bin)
    assert not [
        path for path in files_holding(home.root, b"xylophone") if "engines" not in path.parts
    ]
    assert not list(home.root.rglob(f"{picture.sha256}*"))


async def test_a_temporary_chat_touches_no_disk(engine, open_services, home):
    services = await open_services()
    chats = services.chats
    document = await chats.attachments.add(b"xylophone notes", "notes.txt", temporary=True)
    await chats.save_draft(TEMPORARY, Draft("xylophone draft", (document,)))
    chat = await chats.send(None, Draft("xylophone", (document,)), new_id=TEMPORARY)
    await chats.set_last_open(chat.chat.id)
    await until(lambda: not chats.busy)
    await asyncio.sleep(0.1)
    assert chat.branch()[-1].state is ReplyState.DONE and "xylophone notes" in sent(engine)[0][1]
    for mark in (b"xylophone", chat.chat.id.encode()):
        assert not [path for path in files_holding(home.root, mark) if "engines" not in path.parts]
    assert not list(home.root.rglob(f"{document.sha256}*"))
    assert not (await open_services()).chats.all


@pytest.mark.parametrize(
    "pieces",
    [
        ["<th", "ink>Hm", "m</", "think", ">\n\nYes"],
        [{"reasoning_content": "Hmm"}, "Yes"],
        ["Hmm\n</think", ">\n\nYes"],
    ],
)
async def test_thinking_stays_out_of_the_history(engine, open_services, pieces):
    engine.change(reply=pieces)
    services = await open_services()
    chat = await said(services, "One")
    assert (chat.branch()[1].thinking, chat.branch()[1].text) == ("Hmm", "Yes")
    await said(services, "Two", chat)
    assert "Hmm" not in str(engine.noted("requests")[-1]) + str(engine.noted("titles"))


async def test_a_reply_that_ends_while_thinking_goes_on_from_its_thought(engine, open_services):
    engine.change(rules=[{"at": "reply", "write": ["<think>So"], "finish": "length", "times": 1}])
    services = await open_services()
    chat = await said(services, "One")
    services.chats.resume(chat, chat.branch()[1])
    await until(lambda: not services.chats.busy)
    assert engine.noted("requests")[-1]["messages"][-1]["reasoning_content"] == "So"
    assert texts(chat)[1] == "Hello there."


def test_search_lists_a_chat_once_and_the_newest_first(monkeypatch):
    monkeypatch.setattr(index, "SHARD_CHARACTERS", 100)
    with contextlib.closing(sqlite3.connect(IN_MEMORY)) as db:
        schema.migrate(db, IN_MEMORY)
        db.row_factory = sqlite3.Row
        # As an import stores them: the oldest last.
        for day in range(100, 0, -1):
            said = [Message(0, None, role, "## Use **basil**, `2**3` leaves") for role in Role]
            queries.append(db, Chat(str(day), "Basil", day, day), said, None)
        hits = search(db, "basil")
    assert [hit.updated for hit in hits] == [*range(100, 60, -1)]
    assert {hit.excerpt for hit in hits} == {"Use basil, 2**3 leaves"}
