import json
from dataclasses import replace

import pytest

from bonsai_desktop.chat.records import Chat, Message, Role, State
from bonsai_desktop.chat.store import queries, search
from bonsai_desktop.chat.transfer.export import as_json, as_markdown
from bonsai_desktop.chat.transfer.importer import import_chats
from bonsai_desktop.chat.transfer.outcome import Outcome
from bonsai_desktop.system.errors import BonsaiError, Mend
from tests.support import exports
from tests.support.exports import APPS, ROWS, SHOWN, TREE, T, tree, write_folder, write_zip


async def only_chat(chats):
    (chat,) = await chats.database.run(queries.list_chats)
    return await chats.database.run(queries.load_conversation, chat.id)


@pytest.mark.parametrize("app", APPS)
async def test_each_app_comes_in_whole_and_only_once(app, open_services, tmp_path):
    chats = (await open_services()).chats
    assert await import_chats(chats, write_zip(tmp_path / "x", APPS[app]())) == Outcome(added=1)
    chat = await only_chat(chats)
    assert tree(chat) == TREE
    assert [message.text for message in chat.branch()] == SHOWN
    assert [message.thinking for message in chat.branch()] == ["", "Hmm.", ""]
    assert (chat.chat.title, chat.chat.named, chat.chat.created) == ("Sky", True, T)
    assert (chat.chat.answers, chat.chat.pinned) == ({"instructions": "Be brief."}, "web" in app)
    assert [listed.id for listed in chats.all] == [chat.chat.id]
    assert len(await chats.database.run(search.search, "idea")) == 1

    folder = write_folder(tmp_path / "unpacked", APPS[app]())
    assert await import_chats(chats, folder) == Outcome(already_there=1)
    write_folder(folder, APPS[app]([*ROWS, ("g", "f", "assistant", "That is all.")]))
    assert await import_chats(chats, folder) == Outcome(updated=1)
    grown = await only_chat(chats)
    assert [m.id for m in grown.messages()][:-1] == [m.id for m in chat.messages()]
    assert [m.text for m in grown.path_to(grown.messages()[-1].id)] == [*SHOWN, "That is all."]


async def test_own_json_comes_back_without_loss(open_services, tmp_path):
    chats = (await open_services()).chats
    picture = replace(await chats.attachments.add(exports.png(), "é.png"), small_print=True)
    chat = Chat("abc", "Mine", T, T + 1, {"temperature": "0,5"}, pinned=True, named=True)
    problem = BonsaiError("It broke.", "Mend it.", details="x", mend=Mend.NEW_CHAT)
    first = Message(0, None, Role.USER, "Look", (picture,), created=T + 0.25)
    reply = Message(0, 1, Role.ASSISTANT, "Red", (), State.STOPPED, "Hm", 1.5, "m", 9.5, None, T)
    reply.summary, reply.tokens = "So far", 77
    failed = Message(0, 1, Role.ASSISTANT, state=State.FAILED, problem=problem, created=T + 2)
    await chats.database.run(queries.append, chat, [first, reply], None)
    await chats.database.run(queries.insert_message, chat.id, failed)
    before = await as_json(await only_chat(chats), chats.attachments)
    (file := tmp_path / "chat.txt").write_text(before, "utf-8")
    assert await import_chats(chats, file) == Outcome(already_there=1)

    await chats.database.run(queries.purge, [chat.id])
    await chats.release(picture)
    assert await import_chats(chats, file) == Outcome(added=1)
    after = json.loads(await as_json(await only_chat(chats), chats.attachments))
    after["shown"] -= 3
    for message in after["messages"]:
        message["id"] -= 3
        message["parent"] = message["parent"] and message["parent"] - 3
    assert after == json.loads(before)
    assert list(after["files"]) == [picture.sha256]


async def test_markdown_has_the_branch_on_show_and_no_thinking(open_services, tmp_path):
    chats = (await open_services()).chats
    await import_chats(chats, write_folder(tmp_path / "x", APPS["chatgpt"]()))
    chat = await only_chat(chats)
    chat.chat.title, chat.branch()[1].text = "<b>\n*Sky*", "So:\n```py\nx ="
    assert as_markdown(chat) == (
        "# \\<b\\> \\*Sky\\*\n\n## You\n\nWhy?\n\n## Assistant\n\nSo:\n```py\nx =\n```\n\n"
        "## You\n\nAnd?\n"
    )
