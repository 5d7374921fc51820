"""Drafts without a window: what is sent where, and which files stay."""

import asyncio
import gc
import tracemalloc
from dataclasses import dataclass, replace

import pytest

from bonsai_desktop.chat.drafts import manager
from bonsai_desktop.chat.records import TEMPORARY, Chat, Draft, Message, Role
from bonsai_desktop.chat.store import queries, recovery
from bonsai_desktop.chat.transfer.backup import back_up
from bonsai_desktop.chat.transfer.restore import restore
from bonsai_desktop.system.errors import Remedy, disk_full
from tests.support.chatting import files_holding, said, sent, texts
from tests.support.headers import write_model
from tests.support.slow_store import busy_store
from tests.support.waiting import until


@dataclass
class Paste:
    name: str
    content: str


@pytest.fixture(autouse=True)
def engine(scripted, home):
    write_model(home.models / "m.gguf")
    write_model(home.models / "other.gguf")
    return scripted.install()


@pytest.fixture
def notes(tmp_path):
    (path := tmp_path / "notes.txt").write_text("xylophone")
    return path


async def submitted(services, draft, text=""):
    draft.set_text(text or draft.content.text)
    await draft.files_read()
    draft.submit()
    await draft.save()
    await until(lambda: not services.chats.busy)
    return draft.conversation


def kept(home, engine, word=b"xylophone"):
    return [path for path in files_holding(home.root, word) if engine.folder not in path.parents]


async def test_a_follow_up_gets_the_model_and_settings_that_it_was_sent_with(engine, open_services):
    services = await open_services()
    engine.change(pause=0.2)
    draft = services.drafts.get("")
    for text in ("One", "Two"):
        draft.set_text(text)
        draft.submit()
    await services.library.choose(services.library.find("other"))
    await services.settings.update(answers={"temperature": "1.5"})
    await draft.save()
    await until(lambda: not services.chats.busy)
    assert [m.text or m.model for m in draft.conversation.branch()][::2] == ["One", "Two"]
    assert {reply.model for reply in draft.conversation.branch()[1::2]} == {"m"}
    assert 1.5 not in [request["temperature"] for request in engine.noted("requests")]


async def test_a_chat_keeps_its_model_also_over_a_restart(open_services):
    services = await open_services()
    first = (await submitted(services, services.drafts.get(""), "One")).chat.id
    second, other = services.drafts.get(""), services.library.find("other")
    await submitted(services, second, "Two")
    second.choose(other)
    await services.library.choose(other)
    services = await open_services()
    names = [services.drafts.get(each).model().name for each in (first, second.id, "")]
    assert names == ["m", "other", "other"]


async def test_a_second_new_chat_does_not_join_one_that_is_being_stored(open_services):
    services = await open_services()
    await (first := services.drafts.get("")).load()
    async with busy_store(services.chats):
        first.set_text("One")
        first.submit()
        first.set_text("after one")
        (second := services.drafts.get("")).set_text("Two")
    await first.save()
    services = await open_services()
    stored = [(await services.chats.draft(each)).text for each in (first.id, "")]
    assert (stored, second.conversation, len(services.chats.all)) == (["after one", "Two"], None, 1)


async def test_a_message_that_cannot_be_stored_comes_back(open_services, monkeypatch, notes):
    def fail(*arguments):
        raise disk_full()

    services, told = await open_services(), []
    services.chats.unsaved.listen(told.append)
    (draft := services.drafts.get("")).attach([notes])
    await draft.files_read()
    monkeypatch.setattr(queries, "append", fail)
    draft.set_text("One")
    draft.submit()
    draft.set_text("Two")
    await draft.save()
    assert (draft.content.text, len(draft.content.attachments)) == ("One\nTwo", 1)
    assert [problem.what for problem in told] == ["The disk is full."] and draft.is_new


async def test_a_file_taken_out_of_a_cancelled_edit_stays_with_its_message(
    engine, open_services, notes, home
):
    services = await open_services()
    (draft := services.drafts.get(TEMPORARY)).attach([notes])
    chat = await submitted(services, draft, "One")
    draft.edit(chat.branch()[0])
    draft.remove(draft.content.files[0])
    await draft.save()
    draft.cancel_edit()
    draft.leave()
    await submitted(services, draft, "Two")
    assert texts(chat)[-1] == "Hello there." and "xylophone" in sent(engine)[0][1]
    assert not kept(home, engine)


async def test_a_file_of_a_cancelled_edit_goes_with_the_chat(engine, open_services, notes, home):
    services = await open_services()
    chat = await submitted(services, draft := services.drafts.get(""), "One")
    draft.edit(chat.branch()[0])
    draft.attach([notes])
    await draft.files_read()
    draft.cancel_edit()
    await draft.save()
    assert kept(home, engine)
    await services.chats.chat_list.purge([chat.chat])
    await until(lambda: not kept(home, engine), 10)


async def test_files_that_are_being_read_go_when_all_is_erased(
    engine, open_services, home, tmp_path
):
    services, files = await open_services(), [tmp_path / f"{n}.txt" for n in range(16)]
    for file in files:
        file.write_text(f"xylophone {file.name}")
    (draft := services.drafts.get("")).attach(files)
    await until(lambda: draft.content.attachments)
    await services.chats.erase_all()
    await draft.save()
    await open_services()
    assert not kept(home, engine) and not draft.content


async def test_a_sweep_removes_what_was_left_and_nothing_else(engine, open_services, notes, home):
    services = await open_services()
    files = services.chats.attachments
    await said(services, "One", attachments=(await files.add(b"in a message", "a.txt"),))
    await services.chats.save_draft("", Draft("", (await files.add(b"in a draft", "b.txt"),)))
    await files.add_file(notes)
    await open_services()
    await until(lambda: not kept(home, engine), 10)
    assert len(list(home.attachments.iterdir())) == 2


async def test_refused_videos_are_not_held_in_memory(open_services, tmp_path):
    starts, videos = [b"\0\0\0\x18ftypmp42", b"\x47\x40\x01\x02\x03" * 900], []
    for number in range(6):
        videos.append(video := tmp_path / f"{number}.mp4")
        with video.open("wb") as file:
            file.write(starts[number % 2])
            file.truncate(20_000_000)
    draft = (await open_services()).drafts.get("")
    tracemalloc.start()
    try:
        draft.attach(videos)
        assert not await draft.files_read()
        gc.collect()
        now, most = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert len(draft.refusals) == 6 and now < 2_000_000 and most < 25_000_000


async def test_what_was_being_read_at_quitting_is_there_or_named(open_services, notes, monkeypatch):
    monkeypatch.setattr(manager, "LAST_READ_SECONDS", 0.01)
    services = await open_services()
    services.chats.attachments.add = lambda *arguments, **options: asyncio.Event().wait()
    services.drafts.get("").attach([notes, Paste("Pasted text.txt", "Words")])
    await (draft := (await open_services()).drafts.get("")).load()
    await draft.files_read()
    assert [attachment.name for attachment in draft.content.attachments] == ["notes.txt"]
    assert [str(problem) for problem in draft.refusals] == [
        "Pasted text.txt was still being read when Bonsai closed. Attach it again."
    ]


async def test_a_restore_brings_back_only_drafts_that_were_not_sent(open_services, home, tmp_path):
    services = await open_services()
    await submitted(services, first := services.drafts.get(""), "One")
    await submitted(services, second := services.drafts.get(""), "Two")
    drafts = {
        first: "What is the rent",
        second: "Never sent",
        services.drafts.get(""): "A new idea",
    }
    for draft, text in drafts.items():
        draft.set_text(text)
        await draft.save()
    await back_up(home, services.chats, services.settings, tmp_path / "b.zip")
    second.clear()
    for draft in drafts:
        await submitted(services, draft, draft.content.text and f"{draft.content.text}, please?")
    await restore(home, services.chats, services.settings, tmp_path / "b.zip")
    await until(lambda: second.content.text == "Never sent", 10)
    await (new := services.drafts.get("")).load()
    assert not first.content and not new.content


async def test_deleting_one_chat_rewrites_no_other(engine, open_services, home):
    services = await open_services()
    chats, small = services.chats, await said(services, "xylophone")
    for number in range(60):
        words = " ".join(f"w{number}x{at}" for at in range(12_000))
        chat, message = Chat(str(number), "", 1, 1), Message(0, None, Role.USER, words)
        await chats.database.run(queries.append, chat, [message], None)
    await chats.chat_list.backups.forget_deleted()
    await chats.database.run(lambda db: db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall())
    copies = [home.store, recovery.backup_of(home.store)]
    before = [path.read_bytes() for path in copies]
    await chats.chat_list.purge([small.chat])
    assert not kept(home, engine) and not await chats.chat_list.search("xylophone")
    for old, path in zip(before, copies, strict=True):
        new, pages = path.read_bytes(), range(0, len(old), 4_096)
        assert sum(old[at : at + 4_096] != new[at : at + 4_096] for at in pages) < len(pages) / 4


async def test_a_deleted_chat_is_not_left_in_the_backup_as_a_draft(engine, open_services, home):
    services = await open_services()
    (draft := services.drafts.get("")).set_text("xylophone")
    await draft.save()
    await asyncio.to_thread(recovery.back_up, home.store)
    await submitted(services, draft, "xylophone")
    await services.chats.chat_list.purge([draft.chat])
    assert not kept(home, engine)


async def test_a_chat_whose_model_is_gone_does_not_go_to_a_server(engine, open_services, web):
    services = await open_services()
    await submitted(services, draft := services.drafts.get(""), "Private")
    draft.chat.model, library = "deleted", services.library
    library.models.append(served := replace(library.models[0], name="far", server=web.url))
    library.pick(served)
    await submitted(services, draft, "More")
    assert draft.conversation.branch()[-1].problem.remedy is Remedy.CHOOSE_MODEL
    assert not web.requests
