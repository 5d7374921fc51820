"""A store that is cut short or overwritten."""

import contextlib
import json
import os
import random
import shutil
import sqlite3
from dataclasses import astuple
from pathlib import Path

import pytest

from bonsai_desktop.chat.records import Chat, Draft, Message, Role
from bonsai_desktop.chat.reply import writer
from bonsai_desktop.chat.store import queries, recovery
from bonsai_desktop.chat.store.salvage import PAGE, rows_in
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.services import Services
from tests.support.chatting import said, texts
from tests.support.headers import write_model
from tests.support.parts import PARTS
from tests.support.waiting import until

BACKED_UP, ALL = 12, 16


def words(chat, number):
    return f"Chat {chat}, message {number}: " + "é山 word " * (number * 200)


@pytest.fixture
def filled(open_services, home, cleanup):
    async def fill(backup=True):
        chats = (await open_services()).chats
        for chat in range(ALL):
            if chat == BACKED_UP and backup:
                await chats.chat_list.backups.make_if_due()
            picture = Attachment(f"{chat:064}", "p.png", 1, 1)
            messages = [Message(0, None, Role.USER, words(chat, n), (picture,)) for n in range(4)]
            await chats.database.run(
                queries.append, Chat(str(chat), f"Title {chat}", 1, 2), messages, None
            )
        await chats.save_draft("", Draft("Unsent"))
        await cleanup.aclose()
        return home.store.read_bytes()

    return fill


@pytest.fixture
def reopen(home, cleanup):
    async def opened():
        services, told = Services(home), []
        cleanup.push_async_callback(services.close)
        services.chats.unsaved.listen(lambda problem: told.append(str(problem)))
        assert await services.open() == []
        return services.chats, told

    return opened


async def whole(chats):
    """The chats that are just as they were."""
    found = set()
    for chat in chats.all:
        branch = (await chats.conversation(chat.id)).branch()
        assert all(m.text in [words(chat.id, n) for n in range(4)] for m in branch)
        if (
            len(branch) == 4
            and all(len(m.attachments) == 1 for m in branch)
            and chat.title == f"Title {chat.id}"
        ):
            found.add(int(chat.id))
    return found


def zeroed(content, start, end):
    return content[:start] + bytes(end - start) + content[end:]


@pytest.mark.parametrize(
    ("harm", "least"),
    [
        (lambda content: b"", BACKED_UP),
        (lambda content: content[: len(content) // 2 + 7], BACKED_UP),
        (lambda content: bytes(len(content)), BACKED_UP),
        (lambda content: zeroed(content, len(content) // 4, len(content) // 2), BACKED_UP),
        (lambda content: zeroed(content, 0, PAGE), ALL),
    ],
)
async def test_the_backup_and_all_that_is_readable_come_back(filled, reopen, home, harm, least):
    home.store.write_bytes(damaged := harm(await filled()))
    chats, told = await reopen()
    assert set(range(least)) <= await whole(chats)
    assert [path.read_bytes() for path in home.root.glob("chats-damaged-*.db")] == [damaged]
    assert (
        len(told) == 1
        and f"{len(chats.all)} chats are back" in told[0]
        and "after the backup of" in told[0]
    )
    assert await chats.chat_list.search("chat 3 message") and (least < ALL or await chats.draft(""))
    await chats.database.run(recovery.check)


async def test_damage_in_a_large_store_is_mended_when_it_is_met(filled, reopen, home, monkeypatch):
    monkeypatch.setattr(recovery, "CHECKED_AT_OPENING", 0)
    content = await filled(backup=False)
    at = content.index(b"Chat 7, message 1") // PAGE * PAGE
    home.store.write_bytes(zeroed(content, at, at + PAGE))
    chats, told = await reopen()
    assert not told
    assert 0 < len((await chats.conversation("7")).branch()) < 4
    await until(lambda: told)
    assert "messages missing" in told[0] and "no backup yet" in told[0]
    assert len(await whole(chats)) >= ALL - 2


@pytest.mark.parametrize("is_backed_up", [False, True], ids=["from its pages", "from the backup"])
@pytest.mark.parametrize(("store", "chat"), [("chats-3.db", "parts"), ("chats-4.db", "in-project")])
async def test_parts_projects_and_about_you_come_back(
    open_services, reopen, home, cleanup, store, chat, is_backed_up
):
    async def held(chats):
        conversation = await chats.conversation(chat)
        messages = [(m.parts, m.attachments) for m in conversation.branch()]
        return messages, conversation.chat.project, [*map(astuple, chats.projects.all)]

    shutil.copyfile(Path(__file__).parents[1] / "formats" / store, home.store)
    services = await open_services()
    await services.settings.update(about_you="I keep bees.")
    before = await held(services.chats)
    assert before[0][-1][0] == PARTS or before[2]
    if is_backed_up:
        await services.chats.chat_list.backups.make_if_due()
    await cleanup.aclose()
    content = home.store.read_bytes()
    home.store.write_bytes(zeroed(content, 0, len(content) if is_backed_up else PAGE))
    chats, told = await reopen()
    assert told and await held(chats) == before
    assert json.loads(home.settings.read_text())["about_you"] == "I keep bees."


async def test_the_log_of_a_killed_app_is_read_too_and_noise_never_raises(filled, home):
    content = await filled()
    with contextlib.closing(sqlite3.connect(home.store)) as db:
        with db:
            db.execute("UPDATE chats SET title = 'Only in the log' WHERE id = '3'")
        assert any("Only in the log" in values for _rowid, values in rows_in(home.store))
    chance = random.Random(1)
    for _round in range(10):
        noisy = bytearray(content)
        for at in chance.sample(range(len(noisy)), 400):
            noisy[at] = chance.randrange(256)
        (aside := home.root / "noisy.db").write_bytes(noisy)
        assert recovery.rebuild(home.store, aside).chats >= BACKED_UP


async def test_a_backup_is_made_after_a_reply_once_a_day(scripted, open_services, home):
    scripted.install()
    write_model(home.models / "m.gguf")
    services, backup = await open_services(), recovery.backup_of(home.store)
    await said(services, "First")
    await until(backup.exists)
    await said(services, "Second")
    services = await open_services()
    assert b"First" in backup.read_bytes() and b"Second" not in backup.read_bytes()
    os.utime(backup, (0, 0))
    await said(services, "Third")
    await until(lambda: b"Second" in backup.read_bytes())


async def test_a_reply_is_saved_once_the_disk_has_room(scripted, open_services, home, monkeypatch):
    monkeypatch.setattr(writer, "RETRY_SECONDS", 0.05)
    scripted.install(reply=["word " * 9_000])
    write_model(home.models / "m.gguf")
    services, told = await open_services(), []
    services.chats.unsaved.listen(told.append)
    chat = await services.chats.send(None, Draft("Hi"))
    await services.chats.database.run(lambda db: db.execute("PRAGMA max_page_count = 1").fetchall())
    await until(lambda: told and not services.chats.busy)
    assert [problem.what for problem in told] == ["The disk is full."]
    await services.chats.database.run(
        lambda db: db.execute("PRAGMA max_page_count = 99999").fetchall()
    )
    assert (
        texts(await (await open_services()).chats.conversation(chat.chat.id))[1] == "word " * 9_000
    )
