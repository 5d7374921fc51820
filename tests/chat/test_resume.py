"""Instant resume and reading ahead, on the real engine: counted in tokens read."""

import asyncio
import itertools
import os
import shutil
from dataclasses import replace

import pytest

from bonsai_desktop.chat.records import TEMPORARY, Draft
from bonsai_desktop.chat.reply.read_ahead import Focus
from bonsai_desktop.engine.launching import launcher
from bonsai_desktop.engine.launching.save_test import SaveSupport
from bonsai_desktop.engine.process import saved_states
from bonsai_desktop.engine.resume import slot
from bonsai_desktop.system.desktop import power
from tests.support.chatting import said
from tests.support.headers import write_model
from tests.support.pictures import solid
from tests.support.resuming import FEW, LONG, OTHER, look_at, saved, turn
from tests.support.waiting import engine_pid, until
from tests.tools import cache

both = pytest.mark.parametrize("model", [cache.CHAT, cache.HYBRID])


@both
async def test_a_chat_resumes_after_a_restart_and_a_switch(start, home, model):
    services = await start(model)
    chat, cold = await turn(services, LONG)
    other, _read = await turn(services, OTHER)
    assert cold > 300 and len(saved(home)) == 2
    services = await start()
    pid = engine_pid(home)
    chat, read = await turn(services, "And then?", await look_at(services, chat))
    assert read <= FEW
    # Sent at once, with no time to bring it back first.
    other, read = await turn(
        services, "And then?", await services.chats.conversation(other.chat.id)
    )
    assert read <= FEW
    for each in (chat, other, chat):
        await look_at(services, each, writing=True)
    assert (await turn(services, "More", chat))[1] <= FEW and engine_pid(home) == pid
    await services.chats.delete(chat.chat)
    assert len(saved(home)) == 1


@pytest.mark.parametrize("harm", ["none", "zeros", "cut", "other weights"])
async def test_a_hybrid_answers_as_after_a_fresh_read_whatever_the_file(start, home, harm):
    services = await start(cache.HYBRID)
    chat, _read = await turn(services, LONG)
    (file,) = saved(home)
    content, weights = file.read_bytes(), home.models / cache.HYBRID
    half = len(content) // 2
    file.write_bytes(
        {"zeros": content[:half] + bytes(len(content) - half), "cut": content[:half]}.get(
            harm, content
        )
    )
    if harm == "other weights":
        shutil.copyfile(weights, copy := home.root / "copy")
        copy.replace(weights)
    services = await start()
    chat, read = await turn(services, "And then?", await services.chats.conversation(chat.chat.id))
    assert read <= FEW if harm == "none" else read > 300
    reply = chat.branch()[-1]
    shutil.rmtree(home.states)
    services = await start()
    chat = await services.chats.conversation(chat.chat.id)
    await services.chats.try_again(chat, chat.branch()[-1])
    await until(lambda: not services.chats.busy)
    assert services.engine.last_done.tokens_read > 300 and chat.branch()[-1].text == reply.text


@both
async def test_a_document_is_read_while_the_person_types(start, home, model):
    services = await start(model)
    pid = engine_pid(home)
    chat, _read = await turn(services, LONG)
    first, second = [
        await services.chats.attachments.add(t.encode(), "a.txt") for t in (OTHER, OTHER[9:])
    ]
    for attachments in ((first,), (), (second,)):
        await look_at(services, chat, attachments, writing=True)
    assert (await turn(services, "Sum it up.", chat, (second,)))[1] <= FEW
    await look_at(services, chat, (first,), writing=True)
    await look_at(services, chat, writing=True)
    assert (await turn(services, "Never mind.", chat))[1] <= FEW and engine_pid(home) == pid


async def test_a_drafts_attachments_are_read_in_longer_steps_of_whole_tiles(start, monkeypatch):
    services = await start(cache.HYBRID)
    chat, _read = await turn(services, "Hi")
    document = await services.chats.attachments.add((OTHER * 4).encode(), "a.txt")
    local, lengths = services.engine._local, []
    read = local.supervisor.read

    async def at_135_a_second(prompt, **options):
        lengths.append(len(prompt))
        return replace(await read(prompt, **options), tokens_read_per_second=135)

    monkeypatch.setattr(local.supervisor, "read", at_135_a_second)
    local.slot._speed = 135
    await look_at(services, chat, (document,), writing=True)
    assert [after - before for before, after in itertools.pairwise(lengths)][-3:-1] == [256, 256]


async def test_reading_ahead_gives_way_and_rests_on_battery_saver(start, home, monkeypatch):
    # On a fast computer the usual step would take in much of the document.
    monkeypatch.setattr(slot, "DRAFT_STEP_SECONDS", slot.STEP_SECONDS)
    services = await start(cache.CHAT)
    chat, _read = await turn(services, "Hi")
    document = await services.chats.attachments.add((OTHER * 6).encode(), "a.txt")
    supervisor, steps = services.engine._local.supervisor, []
    read = supervisor.read
    monkeypatch.setattr(
        supervisor, "read", lambda prompt, **o: steps.append(len(prompt)) or read(prompt, **o)
    )
    services.chats.read_ahead.follow(Focus(chat.chat, chat.branch(), (document,), writing=True))
    await until(lambda: steps)
    await said(services, "Something else")
    assert max(steps) < 1000
    services.chats.read_ahead.follow(Focus(chat.chat, chat.branch()))

    async def saving():
        return True

    await services.chats.read_ahead.settled()
    monkeypatch.setattr(power, "_is_saving", saving)
    services.chats.read_ahead.power = power.Power()
    steps.clear()
    await look_at(services, chat, (document,), writing=True)
    assert max(steps, default=0) < 10


async def test_only_what_spares_real_time_is_written_and_never_a_temporary_chat(
    start, home, monkeypatch
):
    services = await start(cache.HYBRID)
    await services.chats.send(None, Draft(LONG), new_id=TEMPORARY)
    await until(lambda: not services.chats.busy)
    await asyncio.sleep(0.05)
    await services.chats.read_ahead.settled()
    assert not list(home.states.iterdir())
    chat, _read = await turn(services, LONG)
    written = saved(home)[0].read_bytes()
    monkeypatch.setattr(slot, "LEAST_GAIN_SECONDS", 60)
    await turn(services, "More", chat)
    assert saved(home)[0].read_bytes() == written


async def test_build_9222_gets_the_projector_only_for_chats_with_pictures(
    on_old_engine, start, home, tmp_path
):
    services = await start(cache.HYBRID, cache.HYBRID_PROJECTOR)
    assert services.engine.running.saves is SaveSupport.NOT_WITH_PROJECTOR
    context = services.engine.running.attempt.plan.context
    services = await start()
    plan = services.engine.running.attempt.plan
    assert not plan.projector_loaded and plan.context == context
    chat, _read = await turn(services, LONG)
    picture = await services.chats.attachments.add_file(solid(tmp_path / "p.png"))
    other, _read = await turn(services, "Hi")
    await look_at(services, other, (picture,), writing=True)
    await until(
        lambda: services.engine.running and services.engine.running.attempt.plan.projector_loaded
    )
    await services.chats.read_ahead.settled()
    assert (await turn(services, "What is it?", other, (picture,)))[1] <= 32
    assert (await turn(services, "And then?", await look_at(services, chat)))[1] <= FEW
    assert not services.engine.running.attempt.plan.projector_loaded


async def test_an_engine_that_cannot_save_keeps_its_ram_cache_and_says_so(
    scripted, home, open_window
):
    engine = scripted.install()
    write_model(home.models / "m.gguf")
    driver = await open_window()
    await driver.ask("Hi")
    driver.window.show_settings("memory")
    await driver.sees("This engine cannot save chats with these settings")
    assert int(engine.values("--cache-ram")[-1]) > 0 and len(engine.noted("launches")) == 1


async def test_the_window_starts_warm(start, home, open_window):
    services = await start(cache.HYBRID)
    chat, _read = await turn(services, LONG)
    driver = await open_window()
    await until(lambda: driver.services.engine._local.slot.chat == chat.chat.id)
    driver.services.settings.values.answers = {"max_tokens": "4"}
    await driver.ask("And then?")
    assert driver.services.engine.last_done.tokens_read <= FEW


async def test_build_9222_resumes_a_hybrid(on_old_engine, start):
    chat, _read = await turn(await start(cache.HYBRID), LONG)
    services = await start()
    assert (await turn(services, "And then?", await look_at(services, chat)))[1] <= FEW


def test_a_states_draft_file_goes_wherever_it_goes(tmp_path):
    kept = saved_states.States(tmp_path)

    def save(name, draft):
        (tmp_path / saved_states.UNFINISHED).write_bytes(bytes(100))
        if draft:
            (tmp_path / f"{saved_states.UNFINISHED}.draft").write_bytes(draft)
        kept.adopt(name, 1, "", 1_000)

    save("a.state", b"head")
    assert (tmp_path / "a.state.draft").read_bytes() == b"head" and kept.size() == 104
    assert kept.is_whole("a.state", kept.note("a.state"))
    save("a.state", None)
    assert kept.size() == 100 and kept.is_whole("a.state", kept.note("a.state"))
    save("a.state", b"head")
    (tmp_path / "a.state.draft").write_bytes(b"hea")
    assert not kept.is_whole("a.state", kept.note("a.state"))
    (tmp_path / f"{saved_states.UNFINISHED}.draft").touch()
    assert kept.prepare() and not list(tmp_path.iterdir())


def test_the_longest_unused_states_go_first(tmp_path):
    kept = saved_states.States(tmp_path)
    for age, name in enumerate("abc"):
        (tmp_path / saved_states.UNFINISHED).write_bytes(bytes(100))
        kept.adopt(f"{name}.state", 1, "", 1_000)
        os.utime(tmp_path / f"{name}.state", (age, age))
    assert kept.is_whole("a.state", kept.note("a.state"))
    kept.trim(250)
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "a.json",
        "a.state",
        "c.json",
        "c.state",
    ]


async def test_no_state_is_saved_while_drafting_on_an_engine_that_would_lose_the_draft(
    start, home, monkeypatch
):
    plan = launcher.plan_launch
    monkeypatch.setattr(
        launcher, "plan_launch", lambda *given: replace(plan(*given), saves_draft_state=False)
    )
    services = await start(cache.HYBRID)
    await turn(services, LONG)
    assert services.engine.running.saves is SaveSupport.FAILS and not saved(home)
