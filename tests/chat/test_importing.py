import asyncio
import io
import json
import os
from dataclasses import replace

import pytest

from bonsai_desktop.chat.records import Chat, Message, ReplyState, Role
from bonsai_desktop.chat.store import queries, search
from bonsai_desktop.chat.transfer import bundle, json_stream, reading
from bonsai_desktop.chat.transfer.export import as_json, as_markdown
from bonsai_desktop.chat.transfer.importer import import_chats
from bonsai_desktop.chat.transfer.outcome import Outcome, Skip
from bonsai_desktop.system.errors import BonsaiError, Remedy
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
    answers = {} if app == "claude" else {"instructions": "Be brief."}
    assert (chat.chat.answers, chat.chat.pinned) == (answers, "web" in app)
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
    chat = Chat("ab" * 16, "Mine", T, T + 1, {"temperature": "0,5"}, pinned=True, named=True)
    chat.model = "m"
    problem = BonsaiError("It broke.", "Mend it.", details="x", remedy=Remedy.NEW_CHAT)
    first = Message(0, None, Role.USER, "Look", (picture,), created=T + 0.25)
    reply = Message(
        0, 1, Role.ASSISTANT, "Red", (), ReplyState.STOPPED, "Hm", 1.5, "m", 9.5, None, T
    )
    reply.summary, reply.tokens = "So far", 77
    failed = Message(0, 1, Role.ASSISTANT, state=ReplyState.FAILED, problem=problem, created=T + 2)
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
        "# &lt;b\\> \\*Sky\\*\n\n## You\n\nWhy?\n\n## Assistant\n\nSo:\n\n```py\nx =\n```\n\n"
        "## You\n\nAnd?\n"
    )


async def test_what_was_said_here_since_stays_on_show(open_services, tmp_path):
    chats = (await open_services()).chats
    cut = [*ROWS[:1], ("a", "q", "assistant", "Beca")]
    await import_chats(chats, write_folder(tmp_path / "x", APPS["chatgpt"](cut)))
    chat = await only_chat(chats)
    own = Message(0, chat.leaf_id, Role.USER, "Mine")
    await chats.database.run(queries.append, chat.chat, [own], None)
    await chats.database.run(queries.update_chat, replace(chat.chat, title="Renamed"))
    await import_chats(chats, write_folder(tmp_path / "x", APPS["chatgpt"]()))
    chat = await only_chat(chats)
    assert [message.text for message in chat.branch()] == ["Why?", "Because 山.", "Mine"]
    assert (chat.chat.title, len(chat.messages())) == ("Renamed", 5)

    await chats.database.run(queries.update_chat, replace(chat.chat, deleted=T))
    outcome = await import_chats(chats, tmp_path / "x")
    assert outcome.sentence() == "No chats were added. Skipped: 1 chat that is in your Trash."


async def test_chatgpts_pictures_code_and_tools(open_services, tmp_path, home):
    def pictured(*names):
        parts = [{"asset_pointer": f"sediment://{name}"} for name in names]
        return {"content_type": "multimodal_text", "parts": [*parts, "See\ue200cite\ue202x\ue201"]}

    chat = exports.chatgpt([]) | {"current_node": "6"}
    steps = [
        ("user", pictured("file_1", "file_gone", "file_2"), {}),
        ("assistant", {"content_type": "code", "text": "1+1"}, {"recipient": "python"}),
        ("tool", {"content_type": "execution_output", "text": "2"}, {}),
        ("assistant", "search", {"recipient": "web"}),
        ("assistant", "x", {"metadata": {"is_visually_hidden_from_conversation": True}}),
        ("assistant", {"content_type": "hologram"}, {}),
        ("tool", pictured("file-3"), {}),
    ]
    chat["mapping"] = {
        str(at): exports.gpt_node(str(at - 1) if at else None, role, content, **more)
        for at, (role, content, more) in enumerate(steps)
    }
    files = {
        "file_1-cat.png": exports.png(),
        "file_2.png": exports.png()[:40],
        "art/file-3": exports.png("blue"),
    }
    chats = (await open_services()).chats
    alone = write_folder(tmp_path / "x", {"c.json": [chat], **files}) / "c.json"
    assert (await import_chats(chats, alone)).skipped[Skip.FILE_MISSING] == 4
    outcome = await import_chats(chats, write_zip(tmp_path / "z", {"c.json": [chat], **files}))
    assert outcome.sentence() == (
        "Updated 1 chat. Skipped: 3 steps of tools, 1 part of a kind that Bonsai cannot show, "
        "1 attachment whose file is missing, 1 attachment that Bonsai cannot open, "
        "1 hidden message or instruction."
    )
    assert [
        (m.text, [a.name for a in m.attachments]) for m in (await only_chat(chats)).branch()
    ] == [
        ("See", ["file_1-cat.png"]),
        ("```\n1+1\n```", []),
        ("", ["file-3"]),
    ]
    assert len(list(home.attachments.iterdir())) == 2


async def test_nothing_outside_the_export_is_read(open_services, tmp_path, web, home):
    (outside := tmp_path / "file_9.png").write_bytes(exports.png("blue"))
    addresses = [f"{web.url}/a.png", outside.as_uri(), str(outside), "../file_9.png"]
    chat = exports.open_webui()
    pictures = [{"url": url} for url in (*addresses, exports.data_address(exports.png()))]
    chat["chat"]["history"]["messages"]["q"]["files"] = pictures
    other = exports.chatgpt()
    other["mapping"]["q"]["message"]["content"]["parts"] += [{"asset_pointer": "../file_9"}]
    folder = write_folder(tmp_path / "x", {"a.json": [chat, other]})
    if os.name == "posix":
        (folder / outside.name).symlink_to(outside)
    outcome = await import_chats((await open_services()).chats, folder)
    assert (outcome.added, outcome.skipped) == (2, {Skip.FILE_MISSING: 5})
    assert [file.read_bytes() for file in home.attachments.iterdir()] == [exports.png()]
    assert not web.requests


async def test_a_bad_item_costs_only_itself(open_services, tmp_path):
    odd = exports.chatgpt([("q", None, "user", "a\0b\ud83d \udc00")], "odd")
    # Its thinking has no reply to belong to.
    odd |= {"create_time": float("nan"), "update_time": 10**400, "title": 7}
    items = [json.dumps(odd), '{"mapping": nul, "x": "]"}', "[" * 9_000 + "]" * 9_000, "null"]
    items += ['{"mapping": null}', json.dumps(exports.chatgpt()), '{"mapping": {"cut']
    (file := tmp_path / "x").write_text("[" + ",".join(items), "utf-16")
    chats = (await open_services()).chats
    assert await import_chats(chats, file) == Outcome(
        2, skipped={Skip.DAMAGED: 4, Skip.EMPTY: 1, Skip.UNKNOWN_CONTENT: 1}
    )
    assert {(chat.title, chat.created) for chat in chats.all} == {("Sky", T), ("ab? ?", T)}

    lines = exports.encoded("x.jsonl", exports.llama_cpp()).splitlines()
    lines[4] = lines[4][:60]
    file.write_bytes(b"\r\n".join(lines))
    assert await import_chats(chats, file) == Outcome(1, skipped={Skip.DAMAGED: 1})


async def test_cycles_lost_parents_and_deep_chains(open_services, tmp_path):
    rows = [*ROWS, ("x", "y", "assistant", "X"), ("y", "x", "user", "Y"), ("z", "?", "user", "Z")]
    rows += [(str(n), str(n - 1) if n else "z", "user", "Deep") for n in range(3_000)]
    chats = (await open_services()).chats
    await import_chats(chats, write_folder(tmp_path / "x", APPS["open_webui"](rows)))
    chat = await only_chat(chats)
    longest = [message.text for message in chat.path_to(chat.messages()[-1].id)]
    assert longest == [*SHOWN, "X", "Y", "Z", *["Deep"] * 3_000]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "was not found"),
        (b"", "found no chats"),
        (b'{"a": [1]}', "found no chats"),
        (b'{"data_files": [{"export_url": "x"}]}', "only lists the files of Claude"),
        (exports.png(), "is damaged, or is not a file of chats"),
        (b"PK\3\4 and no more", "damaged or incomplete"),
        (b'{"format": "bonsai-chat", "version": 99}', "newer version"),
    ],
    ids=range(7),
)
async def test_what_is_no_export_is_named(content, words, open_services, tmp_path):
    if content is not None:
        (tmp_path / "x").write_bytes(content)
    with pytest.raises(BonsaiError, match=words):
        await import_chats((await open_services()).chats, tmp_path / "x")


async def test_limits(open_services, tmp_path, monkeypatch):
    chats = (await open_services()).chats
    folder = write_folder(tmp_path / "x", APPS["chatgpt"]() | APPS["jan"]())
    monkeypatch.setattr(reading, "MAX_MESSAGES", 4)
    assert await import_chats(chats, folder) == Outcome(1, skipped={Skip.TOO_LARGE: 1})
    monkeypatch.setattr(bundle, "MAX_FILES", 3)
    with pytest.raises(BonsaiError, match="more than 3 files"):
        await import_chats(chats, folder)


@pytest.mark.parametrize("filling", [b'"aaaaaaa', b"[[],[],[]"])
def test_an_endless_item_is_given_up_early(filling, monkeypatch):
    class Counted(io.BytesIO):
        def close(self):
            self.got_to = self.tell()

    monkeypatch.setattr(json_stream, "MAX_ITEM_LETTERS", 2_000_000)
    monkeypatch.setattr(json_stream, "MAX_ITEM_MARKS", 100_000)
    file = Counted(b"[" + filling + filling[1:] * 2_000_000)
    assert [item for item, _size in json_stream.read_items(file)] == [Skip.TOO_LARGE]
    assert file.got_to < 4_000_000


async def test_cancelling_leaves_whole_chats_and_a_second_run_brings_the_rest(
    open_services, tmp_path
):
    chats, seen = (await open_services()).chats, []
    path = write_zip(tmp_path / "x", {"c.json": [exports.chatgpt(name=n) for n in range(30)]})

    def on_progress(done, total):
        seen.append(done / total)
        if len(seen) == 10:
            task.cancel()

    task = asyncio.ensure_future(import_chats(chats, path, on_progress))
    with pytest.raises(asyncio.CancelledError):
        await task
    assert seen == sorted(set(seen)) and seen[-1] == pytest.approx(1 / 3, abs=0.01)
    assert (kept := len(chats.all)) in (9, 10)
    assert await import_chats(chats, path) == Outcome(added=30 - kept, already_there=kept)


@pytest.mark.parametrize("selected", [0, 0.0, "0"], ids=repr)
async def test_a_number_may_be_spelled_another_way(selected, open_services, tmp_path):
    chat, chats = exports.lm_studio(), (await open_services()).chats
    chat["messages"][1]["currentlySelected"] = selected
    await import_chats(chats, write_folder(tmp_path / "x", {"c.json": chat}))
    assert tree(await only_chat(chats)) == TREE


async def test_llama_cpps_pictures_and_documents(open_services, tmp_path):
    lines, chats = exports.llama_cpp(), (await open_services()).chats
    lines[3]["message"]["extra"] = [
        {"type": "IMAGE", "name": "a.png", "base64Url": exports.data_address(exports.png())},
        {"type": "PDF", "name": "C:\\papers\\b.pdf", "content": "Only its text was kept."},
    ]
    assert await import_chats(chats, write_zip(tmp_path / "x", {"a.jsonl": lines})) == Outcome(1)
    picture, document = (await only_chat(chats)).branch()[0].attachments
    assert (picture.name, picture.width, document.name) == ("a.png", 8, "b.pdf.txt")
    assert "".join(await chats.attachments.pages(document)).strip() == "Only its text was kept."
