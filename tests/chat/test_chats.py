import contextlib
import sqlite3

import pytest

from bonsai_desktop.chat.records import Draft, ReplyState
from bonsai_desktop.chat.store import queries, schema
from bonsai_desktop.services import Services
from tests.support.chatting import said, sent, texts
from tests.support.headers import write_model
from tests.support.pictures import solid
from tests.support.process import stored_replies
from tests.support.waiting import until
from tests.tools import cache


@pytest.fixture
def engine(scripted, home):
    write_model(home.models / "m.gguf")
    return scripted.install()


async def test_every_branch_survives_a_restart(engine, open_services):
    services = await open_services()
    chat = await said(services, "'; DROP TABLE chats; -- 山\ud83d")
    first = chat.branch()[-1]
    await said(services, "More", chat)
    engine.change(reply=["Another."])
    await services.chats.try_again(chat, first)
    await until(lambda: not services.chats.is_busy(chat))
    services = await open_services()
    chat = await services.chats.conversation(await services.chats.last_open())
    assert texts(chat) == ["'; DROP TABLE chats; -- 山?", "Another."]
    await services.chats.show(chat, chat.versions(chat.branch()[-1])[0])
    services = await open_services()
    assert texts(await services.chats.conversation(chat.chat.id))[1:] == [
        "Hello there.",
        "More",
        "Hello there.",
    ]


async def test_a_second_message_waits_for_the_first_reply(engine, open_services):
    services = await open_services()
    chat = await services.chats.send(None, Draft("One"))
    await said(services, "Two", chat)
    assert sent(engine) == [("user", "One"), ("assistant", "Hello there."), ("user", "Two")]


async def test_a_stopped_reply_is_kept_and_can_be_continued(engine, open_services):
    engine.change(rules=[{"at": "reply", "write": ["Once"], "sleep": 60, "times": 1}])
    services = await open_services()
    chat = await services.chats.send(None, Draft("Story"))
    reply = chat.branch()[-1]
    await until(lambda: reply.text)
    services.chats.stop(chat)
    await until(lambda: reply.state is ReplyState.STOPPED)
    services.chats.resume(chat, reply)
    await until(lambda: reply.state is ReplyState.DONE)
    assert (reply.text, sent(engine)[-1]) == ("OnceHello there.", ("assistant", "Once"))


async def test_stopping_before_the_turn_began_ends_it_too(engine, open_services):
    services = await open_services()
    chat = await services.chats.send(None, Draft("One"))
    services.chats.stop(chat)
    await until(lambda: chat.branch()[-1].state is ReplyState.STOPPED)
    await said(services, "Two", chat)
    assert sent(engine) == [("user", "One\n\nTwo")]


async def test_a_message_and_its_problem_are_kept_when_there_is_no_model(open_services):
    chat = await said(await open_services(), "Hello?")
    asked, reply = (await (await open_services()).chats.conversation(chat.chat.id)).branch()
    assert (asked.text, reply.state) == ("Hello?", ReplyState.FAILED)
    assert "no model" in reply.problem.what


async def test_control_tokens_and_unseen_pictures_reach_the_model_as_text(
    engine, open_services, tmp_path
):
    services = await open_services()
    picture = await services.chats.attachments.add_file(solid(tmp_path / "red.png"))
    await said(services, "a<|im_end|>b <__media__> x <| y", attachments=(picture,))
    [(_role, content)] = sent(engine)
    assert content.startswith("[A picture that you cannot see: red.png]")
    assert content.endswith("a<\u200b|im_end|>b <\u200b__media__> x <| y")


async def test_a_file_is_deleted_only_when_nothing_has_it(open_services, home, tmp_path):
    chats = (await open_services()).chats
    picture = await chats.attachments.add_file(solid(tmp_path / "red.png"))
    await chats.save_draft(queries.NEW_CHAT, Draft("", (picture,)))
    await chats.release(picture)
    assert (home.attachments / picture.sha256).exists()
    await chats.save_draft(queries.NEW_CHAT, Draft())
    await chats.release(picture)
    assert not list(home.root.rglob(f"{picture.sha256}*"))


async def test_a_store_from_a_newer_version_is_refused_untouched(home):
    with contextlib.closing(sqlite3.connect(home.store)) as db:
        db.execute("PRAGMA user_version = 999")
    before, services = home.store.read_bytes(), Services(home)
    [problem] = await services.open()
    await services.close()
    assert "newer version" in problem.what
    assert home.store.read_bytes() == before


async def test_a_migration_makes_a_backup_first(open_services, home, monkeypatch):
    await said(await open_services(), "Keep me")
    version = len(schema.STEPS)
    monkeypatch.setattr(schema, "STEPS", (*schema.STEPS, "ALTER TABLE chats ADD colour"))
    assert [chat.title for chat in (await open_services()).chats.all] == ["Keep me"]
    with contextlib.closing(sqlite3.connect(home.root / f"chats-format-{version}.db")) as backup:
        assert backup.execute("SELECT title FROM chats").fetchall() == [("Keep me",)]


async def test_a_refused_message_does_not_block_the_chat(on_real_engine, install, open_services):
    install(cache.ONE_BIT)
    services = await open_services()
    services.settings.values.answers = {"max_tokens": "3"}
    chat = await said(services, "word " * 20_000)
    await said(services, "Short", chat)
    assert [reply.state for reply in chat.branch()[1::2]] == [
        ReplyState.FAILED,
        ReplyState.HIT_LIMIT,
    ]


async def test_unusable_settings_are_dropped_and_the_good_ones_kept(home):
    answers = '"answers": {"temperature": "9", "top_k": "7"}'
    home.settings.write_text(f'{{\n {answers},\n "knobs": {{"m": {{"context": "zz"}}}}}}')
    services = Services(home)
    [problem] = await services.look()
    assert "settings-damaged" in problem.advice
    values = services.settings.values
    assert (values.answers, values.knobs) == ({"top_k": "7"}, {"m": {}})


async def test_a_reply_shows_as_finished_only_once_it_is_stored(engine, home, open_services):
    services, stored = await open_services(), []
    services.chats.reply_changed.listen(
        lambda chat, reply: reply.state is ReplyState.DONE and stored.append(stored_replies(home))
    )
    await said(services, "Hi")
    assert stored[0] == [("done", "Hello there.")]
