"""The files beside this one were written by released versions, and never change."""

import json
import shutil
from dataclasses import asdict, replace
from pathlib import Path

import pytest

from bonsai_desktop.chat.parts import Source
from bonsai_desktop.chat.records import Draft, ReplyState
from bonsai_desktop.chat.store import schema
from bonsai_desktop.chat.transfer import backup
from bonsai_desktop.chat.transfer.formats import bonsai
from bonsai_desktop.chat.transfer.importer import import_chats
from bonsai_desktop.chat.transfer.restore import restore
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.engine.events import Text, Thinking
from bonsai_desktop.system import settings
from bonsai_desktop.system.errors import Remedy
from tests.support.parts import PARTS

HERE = Path(__file__).parent
PICTURE = Attachment("a" * 64, "receipt.jpg", 1500, 1000, small_print=True)
DOCUMENT = Attachment("b" * 64, "lease.pdf", page_tokens=(10, 0, 30), scans=(2,), page_range=(1, 2))


def test_the_current_formats_have_their_files():
    assert (HERE / f"chats-{len(schema.STEPS)}.db").exists()
    assert (HERE / f"settings-{settings.FORMAT_VERSION}.json").exists()
    assert (HERE / f"export-{bonsai.VERSION}.json").exists()
    assert (HERE / f"backup-{backup.VERSION}.zip").exists()


async def test_the_first_store_opens_whole_and_is_kept_as_it_was(home, open_services):
    shutil.copyfile(HERE / "chats-1.db", home.store)
    chats, picture = (await open_services()).chats, replace(PICTURE, small_print=False)
    conversation = await chats.conversation(await chats.last_open())
    chat, (asked, reply) = conversation.chat, conversation.branch()
    assert (chat.title, chat.answers, chat.model) == ("Café 北京", {"think": "1"}, "m")
    assert (asked.text, asked.attachments) == ("What is owed?", (picture,))
    assert reply.parts == [Thinking("Add up."), Text("**62.00**")]
    assert conversation.versions(reply)[0].problem.remedy is Remedy.CHOOSE_MODEL
    assert await chats.draft(chat.id) == Draft("And the tip?", (picture,))
    assert [hit.message_id for hit in await chats.chat_list.search("owed")] == [asked.id]
    assert (home.root / "chats-format-1.db").exists()


async def test_parts_and_an_edit_in_progress_open_whole(home, open_services):
    shutil.copyfile(HERE / "chats-3.db", home.store)
    draft = (await open_services()).drafts.get("parts")
    await draft.load()
    asked, reply = draft.conversation.branch()
    assert (reply.parts, draft.chat.model) == (PARTS, "m")
    assert (draft.editing, draft.content.text) == (asked, "Add it all up")
    assert "Pasted text.txt was still being read" in draft.refusals[0].what


async def test_a_project_and_its_sources_open_whole(home, open_services):
    shutil.copyfile(HERE / "chats-4.db", home.store)
    chats = (await open_services()).chats
    [project], conversation = chats.projects.all, await chats.conversation("in-project")
    assert (project.title, project.instructions, project.archived) == (
        "The flat",
        "Be brief.",
        True,
    )
    assert (project.files, project.folders) == ((DOCUMENT,), ("/folders/flat",))
    asked, reply = conversation.branch()
    assert conversation.chat.project == project.id and asked.attachments[0].searched
    assert reply.given.sources == (Source("lease.pdf", "p. 3", "Rent: 620", "b" * 64, 3, 9, 18),)


@pytest.mark.parametrize("name", ["backup-1.zip", "export-1.json"])
async def test_the_first_backup_and_export_come_in_whole(name, home, open_services):
    services = await open_services()
    chats = services.chats
    if name.endswith("zip"):
        await restore(home, chats, services.settings, HERE / name)
        assert (await chats.draft("c1")).text == "And the deposit?"
        assert services.settings.values.answers == {"style": "precise"}
    else:
        await import_chats(chats, HERE / name)
    [chat] = chats.all
    conversation = await chats.conversation(chat.id)
    asked, reply = conversation.branch()
    assert (chat.title, chat.pinned, chat.answers) == ("Café 北京", True, {"think": "1"})
    assert await chats.attachments.pages(asked.attachments[0]) == ["Rent: 620 a month.\n"]
    assert (reply.parts, reply.summary) == ([Thinking("Look it up."), Text("**620**")], "A lease.")
    stopped = conversation.versions(reply)[0]
    assert (stopped.text, stopped.state) == ("No idea", ReplyState.STOPPED)


async def test_an_export_with_parts_comes_in_whole(open_services):
    chats = (await open_services()).chats
    await import_chats(chats, HERE / "export-2.json")
    assert (await chats.conversation(chats.all[0].id)).branch()[-1].parts == PARTS


@pytest.mark.parametrize("file", sorted(HERE.glob("chats-*.db"))[1:], ids=lambda path: path.name)
async def test_a_store_opens_whole(file, home, open_services):
    shutil.copyfile(file, home.store)
    chats = (await open_services()).chats
    conversation = await chats.conversation(await chats.last_open())
    chat, (asked, reply) = conversation.chat, conversation.branch()
    assert (chat.title, chat.pinned, chat.answers) == ("Café 北京", True, {"think": "1"})
    assert (asked.text, asked.attachments) == ("What is owed?", (PICTURE, DOCUMENT))
    assert (reply.text, reply.thinking, reply.summary, reply.tokens) == (
        "**62.00**",
        "Add up.",
        "A bill.",
        321,
    )
    failed = conversation.versions(reply)[0]
    assert failed.state is ReplyState.FAILED and failed.problem.remedy is Remedy.CHOOSE_MODEL
    assert await chats.draft(chat.id) == Draft("And the tip?", (PICTURE,))
    assert [c.title for c in chats.chat_list.bin] == ["Hello"] and await chats.chat_list.search(
        "北京"
    )


@pytest.mark.parametrize("file", sorted(HERE.glob("settings-*.json")), ids=lambda path: path.name)
async def test_settings_open_whole(file, home, open_services):
    shutil.copyfile(file, home.settings)
    stored = json.loads(file.read_text())
    del stored["version"]
    assert stored.items() <= asdict((await open_services()).settings.values).items()


async def test_settings_are_backed_up_before_a_migration(home, open_services, monkeypatch):
    monkeypatch.setattr(
        settings, "STEPS", (lambda stored: stored.update(model=stored["model"] * 2),)
    )
    shutil.copyfile(HERE / "settings-1.json", home.settings)
    await (await open_services()).settings.save()
    assert (await open_services()).settings.values.model == "mm"
    assert (home.root / "settings-format-1.json").read_bytes() == (
        HERE / "settings-1.json"
    ).read_bytes()
