"""Importing again mends what the first release misread.

`files/misread-home.zip` is what that release's `bonsai chats import` made of `exports.misread()`.
"""

import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from bonsai_desktop.chat.records import Draft, Message, ReplyState, Role
from bonsai_desktop.chat.store import index, queries
from bonsai_desktop.chat.transfer.backup import back_up
from bonsai_desktop.chat.transfer.importer import import_chats
from bonsai_desktop.chat.transfer.outcome import Outcome, Skip
from bonsai_desktop.chat.transfer.restore import restore
from tests.support import exports
from tests.support.exports import T, tree, write_folder

EGGS = ["Soft egg?", "Six minutes.", "Hard egg?", "Eleven minutes.", "Poached?", "Three minutes."]


@pytest.fixture
def export(home, tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("files") / "misread-home.zip") as stored:
        stored.extractall(home.root)
    return write_folder(tmp_path / "export", exports.misread())


async def opened(chats, title):
    return await chats.conversation(next(chat.id for chat in chats.all if chat.title == title))


def shown(conversation):
    return [message.text for message in conversation.branch()]


async def trees(chats):
    return {chat.title: tree(await chats.conversation(chat.id)) for chat in chats.all}


def indexed(db):
    shards = (db.execute(f"SELECT rowid FROM {shard}") for shard in index.shards(db))
    stored = db.execute("SELECT id FROM messages ORDER BY id")
    return sorted(row[0] for shard in shards for row in shard), [row[0] for row in stored]


async def test_it_ends_as_a_first_import_would(export, open_services):
    chats = (await open_services()).chats
    trip, eggs = await opened(chats, "Sky"), await opened(chats, "Eggs")
    assert (shown(trip)[1], shown(eggs)) == ("Go to .", EGGS[::2])
    outcome = await import_chats(chats, export)
    assert outcome.sentence() == (
        "Updated 3 chats. Mended 7 messages that an earlier import had left incomplete."
    )
    assert shown(trip) == ["Where?", "Go to Porto.", "When?", "May. Go to Porto."]
    assert shown(eggs) == EGGS
    assert await import_chats(chats, export) == Outcome(already_there=3)

    assert [hit.excerpt for hit in await chats.chat_list.search("porto")] == ["May. Go to Porto."]
    (hit,) = await chats.chat_list.search("recipe")
    assert hit.message_id == (asked := eggs.branch()[2]).id
    assert "Boil it." in "".join(await chats.attachments.pages(asked.attachments[0]))
    in_index, in_store = await chats.database.run(indexed)
    assert in_index == in_store

    mended = await trees(chats)
    await chats.erase_all()
    assert await import_chats(chats, export) == Outcome(added=3)
    assert await trees(chats) == mended


async def test_what_the_person_wrote_stays(export, open_services, home, tmp_path):
    services = await open_services()
    chats, run = services.chats, services.chats.database.run
    trip, eggs = await opened(chats, "Sky"), await opened(chats, "Eggs")
    _question, holed, _next, continued = trip.branch()
    await run(queries.update_reply, replace(continued, text="May. Go to . Or Faro."))
    await chats.edit(trip, holed, Draft("Go to Braga."))
    soft, _hard, poached = eggs.branch()
    own = Message(0, poached.id, Role.USER, "Well?", created=T + 99.5)
    await run(queries.append, eggs.chat, [own], None)
    edit = Message(0, soft.id, Role.USER, "Fried egg?", created=T + 98.5)
    await run(queries.insert_message, eggs.chat.id, edit)
    await chats.save_draft(eggs.chat.id + queries.EDIT, Draft("Coddled?", editing=poached.id))
    await back_up(home, chats, services.settings, tmp_path / "before.zip")

    assert (await import_chats(chats, export)).mended == 6
    assert shown(trip) == ["Where?", "Go to Braga."]
    assert tree(trip)[0][1] == [
        ("Go to Porto.", [("When?", [("May. Go to . Or Faro.", [])])]),
        ("Go to Braga.", []),
    ]
    assert shown(eggs) == [*EGGS, "Well?"]
    assert [m.text for m in eggs.versions(eggs.branch()[2])] == ["Hard egg?", "Fried egg?"]
    draft = await chats.draft(eggs.chat.id + queries.EDIT)
    assert eggs.find(draft.editing).text == "Poached?"

    mended = await trees(chats)
    await back_up(home, chats, services.settings, tmp_path / "after.zip")
    await restore(home, chats, services.settings, tmp_path / "before.zip")
    assert await trees(chats) == mended
    await chats.erase_all()
    for backup in ("before.zip", "after.zip"):
        await restore(home, chats, services.settings, tmp_path / backup)
    restored = await trees(chats)
    assert (restored["Eggs"], restored["List"]) == (mended["Eggs"], mended["List"])


async def test_nothing_moves_under_a_reply_that_is_being_written(export, open_services):
    chats = (await open_services()).chats
    eggs = await opened(chats, "Eggs")
    reply = Message(0, eggs.leaf_id, Role.ASSISTANT, "So", state=ReplyState.WRITING)
    await chats.database.run(queries.append, eggs.chat, [reply], None)
    assert await import_chats(chats, export) == Outcome(0, 2, 0, {Skip.BUSY: 1}, mended=3)
    assert shown(eggs) == [*EGGS[::2], "So"]
    await chats.database.run(queries.mark_interrupted)
    assert await import_chats(chats, export) == Outcome(0, 1, 2, mended=4)


async def test_a_chat_that_has_only_grown_is_not_called_mended(export, open_services):
    chats = (await open_services()).chats
    await import_chats(chats, export)
    files = exports.misread()
    messages = files["chat-export.json"][0]["chat"]["history"]["messages"]
    messages["again"] = messages["f"] | {"id": "again", "timestamp": T + 500}
    assert await import_chats(chats, write_folder(export, files)) == Outcome(0, 1, 2)
