"""The files beside this one were written by released versions, and never change."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

from bonsai_desktop.chat.records import Draft, ReplyState
from bonsai_desktop.chat.store import schema
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.system import settings
from bonsai_desktop.system.errors import Remedy

HERE = Path(__file__).parent
PICTURE = Attachment("a" * 64, "receipt.jpg", 1500, 1000, small_print=True)
DOCUMENT = Attachment("b" * 64, "lease.pdf", page_tokens=(10, 0, 30), scans=(2,), page_range=(1, 2))


def test_the_current_formats_have_their_files():
    assert (HERE / f"chats-{len(schema.STEPS)}.db").exists()
    assert (HERE / f"settings-{settings.FORMAT_VERSION}.json").exists()


@pytest.mark.parametrize("file", sorted(HERE.glob("chats-*.db")), ids=lambda path: path.name)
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
