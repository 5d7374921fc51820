import asyncio
import contextlib
import json
import sqlite3
import time
import zipfile
from dataclasses import replace

import pytest

from bonsai_desktop.chat.records import Draft, Message, Role
from bonsai_desktop.chat.store import queries, schema
from bonsai_desktop.chat.transfer.backup import back_up
from bonsai_desktop.chat.transfer.importer import import_chats
from bonsai_desktop.chat.transfer.outcome import Outcome
from bonsai_desktop.chat.transfer.restore import restore
from bonsai_desktop.services import Services
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.home import Home
from tests.support import exports
from tests.support.exports import APPS, TREE, T, tree, write_zip


@pytest.fixture
def second_computer(tmp_path, cleanup):
    async def start():
        services = Services(Home.at(tmp_path / "second"))
        cleanup.push_async_callback(services.close)
        await services.open()
        return services

    return start


def on(services):
    return services.home, services.chats, services.settings


async def everything(services):
    run = services.chats.database.run
    return [await run(queries.load_conversation, chat.id) for chat in await run(queries.list_chats)]


async def backed_up(services, tmp_path):
    await import_chats(services.chats, write_zip(tmp_path / "export", APPS["chatgpt"]()))
    await back_up(*on(services), tmp_path / "backup.zip")
    with zipfile.ZipFile(tmp_path / "backup.zip") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


async def test_everything_comes_back_on_another_computer(open_services, second_computer, tmp_path):
    first = await open_services()
    run, values = first.chats.database.run, first.settings.values
    export = write_zip(tmp_path / "export", APPS["chatgpt"]() | APPS["open_webui"]())
    await import_chats(first.chats, export)
    kept, binned = sorted(await everything(first), key=lambda each: not each.chat.pinned)
    picture = await first.chats.attachments.add(exports.png(), "a.png")
    await run(
        queries.append, kept.chat, [Message(0, kept.leaf_id, Role.USER, "", (picture,))], None
    )
    await run(queries.set_summary, kept.leaf_id, "So far")
    await run(queries.update_chat, replace(binned.chat, deleted=T))
    await first.chats.save_draft(kept.chat.id, Draft("Unsent", (picture,)))
    await first.chats.save_draft("", Draft("From there"))
    await first.secrets.set("token", "s3cret")
    values.theme, values.text_percent, values.engine, values.api_on = "dark", 120, "cuda", True
    values.presets = {"Mine": {"seed": "1"}}
    await back_up(*on(first), backup := tmp_path / "backup.zip")
    with zipfile.ZipFile(backup) as archive:
        names = ["bonsai-backup.json", "chats.db", f"attachments/{picture.sha256}"]
        assert archive.namelist() == names
        assert not any(b"s3cret" in archive.read(name) for name in names)

    second = await second_computer()
    await import_chats(second.chats, write_zip(tmp_path / "own", APPS["jan"]()))
    await second.chats.save_draft("", Draft("From here"))
    second.settings.values.text_percent, second.settings.values.presets = (
        90,
        {"Mine": {"seed": "2"}},
    )
    assert await restore(*on(second), backup) == Outcome(added=2)
    assert await restore(*on(second), backup) == Outcome(already_there=2)
    assert (await import_chats(second.chats, export)).already_there == 1
    there = {each.chat.id: each for each in await everything(second)}
    assert len(there) == 3
    assert there[kept.chat.id].chat == kept.chat
    assert there[kept.chat.id].branch()[-2].summary == "So far"
    assert there[kept.chat.id].branch()[-1].attachments == (picture,)
    assert (second.home.attachments / picture.sha256).read_bytes() == exports.png()
    assert tree(there[binned.chat.id]) == TREE
    assert time.time() - there[binned.chat.id].chat.deleted < 3_600
    assert await second.chats.draft(kept.chat.id) == Draft("Unsent", (picture,))
    assert await second.chats.draft("") == Draft("From here\n\nFrom there")
    saved = json.loads(second.home.settings.read_bytes())
    assert [saved[n] for n in ("theme", "text_percent", "engine", "api_on")] == [
        "dark",
        90,
        "",
        False,
    ]
    assert saved["presets"] == {"Mine": {"seed": "2"}, "Mine (restored)": {"seed": "1"}}
    assert not list(second.home.cache.glob("transfer-*"))


async def test_a_chat_comes_out_of_the_bin_and_keeps_its_newer_messages(open_services, tmp_path):
    services = await open_services()
    await backed_up(services, tmp_path)
    (chat,), run = await everything(services), services.chats.database.run
    await run(queries.append, chat.chat, [Message(0, chat.leaf_id, Role.USER, "Later")], None)
    await run(queries.update_chat, replace(chat.chat, deleted=time.time()))
    assert await restore(*on(services), tmp_path / "backup.zip") == Outcome(updated=1)
    (chat,) = await everything(services)
    assert (chat.chat.deleted, chat.branch()[-1].text, len(chat.messages())) == (0, "Later", 5)


def store_bytes(tmp_path, script):
    with contextlib.closing(sqlite3.connect(tmp_path / "made.db")) as db:
        db.executescript(script)
    return (tmp_path / "made.db").read_bytes()


async def test_a_backup_of_the_first_store_format(open_services, tmp_path):
    script = f"""{schema.STEPS[0]}; PRAGMA user_version = 1;
        INSERT INTO chats VALUES ('c', 'Old', {T}, {T}, 1, '{{}}');
        INSERT INTO messages
        VALUES (1, 'c', NULL, 'assistant', 'Hi', 'writing', '', 0, '', 0, NULL, 0)"""
    files = {"bonsai-backup.json": {"version": 1}, "chats.db": store_bytes(tmp_path, script)}
    services = await open_services()
    assert await restore(*on(services), write_zip(tmp_path / "old", files)) == Outcome(added=1)
    (chat,) = await everything(services)
    assert [(m.text, m.state) for m in chat.branch()] == [("Hi", "interrupted")]


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("PRAGMA user_version = 99", "newer version"),
        ("UPDATE messages SET parent_id = id WHERE text = 'And?'", "damaged"),
        ("UPDATE messages SET role = 'x' WHERE text = 'And?'", "damaged"),
        (
            """INSERT INTO attachments (message_id, sha256, facts)
               VALUES (1, '', '{"sha256": "../x", "name": ""}')""",
            "damaged",
        ),
        ("newer zip", "newer version"),
        ("no store", "damaged"),
        ("no mark", "not a backup"),
        ("cut", "damaged"),
        ("flipped", "damaged"),
    ],
)
async def test_a_bad_backup_changes_nothing(fault, words, open_services, second_computer, tmp_path):
    files = await backed_up(first := await open_services(), tmp_path)
    files["bonsai-backup.json"] = {
        "version": 1 + (fault == "newer zip"),
        "settings": {"theme": "dark"},
    }
    if fault[0].isupper():
        (tmp_path / "made.db").write_bytes(files["chats.db"])
        files["chats.db"] = store_bytes(tmp_path, fault)
    files.pop({"no store": "chats.db", "no mark": "bonsai-backup.json"}.get(fault), None)
    data = bytearray((path := write_zip(tmp_path / "bad", files)).read_bytes())
    data[len(data) // 2] ^= 0xFF * (fault == "flipped")
    path.write_bytes(data[:-30] if fault == "cut" else data)
    second = await second_computer()
    with pytest.raises(BonsaiError, match=words):
        await restore(*on(second), path)
    assert (await everything(second), second.settings.values.theme) == ([], "system")
    with pytest.raises(BonsaiError, match="Restore it"):
        await import_chats(first.chats, tmp_path / "backup.zip")


async def test_a_backup_that_fails_leaves_the_earlier_one(open_services, tmp_path, home):
    services = await open_services()
    (folder := tmp_path / "backups").mkdir()
    (path := folder / "b.zip").write_bytes(b"earlier")
    task = asyncio.ensure_future(back_up(*on(services), path, lambda done, total: task.cancel()))
    with pytest.raises(asyncio.CancelledError):
        await task
    assert [file.read_bytes() for file in folder.iterdir()] == [b"earlier"]
    for wrong, words in ((tmp_path / "gone" / "b.zip", "cannot write"), (home.store, "own folder")):
        with pytest.raises(BonsaiError, match=words):
            await back_up(*on(services), wrong)
    assert not list(home.cache.glob("transfer-*"))
