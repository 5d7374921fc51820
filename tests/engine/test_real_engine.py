"""The manager on a real llama-server."""

import asyncio
import math
import os
import shutil
import signal
import socket
import sys
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psutil
import pytest

from bonsai_desktop.engine.events import Done, Progress, Thinking
from bonsai_desktop.engine.launching.loader import MOST_RESTARTS
from bonsai_desktop.engine.process import supervisor
from bonsai_desktop.engine.queue import Priority
from bonsai_desktop.engine.report import bug_report
from bonsai_desktop.engine.status import EngineState
from bonsai_desktop.system.errors import Remedy
from tests.support.asking import ENDLESS, Answer, ask
from tests.support.headers import text, write_model
from tests.support.scripted import IMPATIENT
from tests.support.waiting import engine_pid, is_alive, until
from tests.tools import cache

pytestmark = pytest.mark.usefixtures("on_real_engine")
linux = pytest.mark.skipif(sys.platform != "linux", reason="Linux only")


@pytest.fixture
def services(install, open_services, loop):
    install(cache.CHAT, cache.ONE_BIT, cache.HYBRID, cache.HYBRID_PROJECTOR)
    return loop.run_until_complete(open_services())


def door(home):
    process = psutil.Process(engine_pid(home))
    [listener] = [c for c in process.net_connections() if c.status == psutil.CONN_LISTEN]
    return listener.laddr, process.environ()["LLAMA_API_KEY"], process


async def writing(services):
    answer = Answer()
    task = asyncio.ensure_future(ask(services, "Tell a story.", into=answer, **ENDLESS))
    await until(lambda: len(answer.text) > 20)
    return answer, task


async def test_a_reply_comes_as_typed_events(services, home):
    states = []
    services.engine.changed.listen(lambda: states.append(services.engine.status.state))
    answer = await ask(services)
    assert "Paris" in answer.text
    assert isinstance(answer.events[0], Progress)
    assert answer.events[-1].tokens_per_second > 0
    assert states == [EngineState.STARTING, EngineState.READY]
    assert "model loaded" in home.server_log.read_text()
    pid = engine_pid(home)
    await services.engine.close()
    assert not is_alive(pid)
    assert not home.server_pid.exists()


async def test_the_door_is_loopback_locked_and_pageless(services, home, monkeypatch):
    monkeypatch.setenv("LLAMA_ARG_CTX_SIZE", "7")
    monkeypatch.setenv("LLAMA_ARG_CACHE_RAM", "100")
    monkeypatch.setenv("ALL_PROXY", "socks5://127.0.0.1:1")
    assert "Paris" in (await ask(services, "What is the capital of France? zebra")).text
    address, key, process = door(home)
    assert address.ip == "127.0.0.1"
    with httpx.Client(base_url=f"http://127.0.0.1:{address.port}", trust_env=False) as client:
        assert client.post("/v1/chat/completions", json={}).status_code == 401
        assert client.get("/").status_code == 404
    assert "LLAMA_ARG_CTX_SIZE" not in process.environ()
    log, report = home.server_log.read_text(), await bug_report(services.engine)
    assert "ignored in your environment: LLAMA_ARG_CTX_SIZE" in log
    assert "applied from your environment: LLAMA_ARG_CACHE_RAM" in log
    assert key not in log + " ".join(process.cmdline())
    assert "smollm2" in report
    assert not any(secret in report for secret in (f"*{key[-4:]}", "zebra", f"{Path.home()}/"))
    await services.engine.restart(services.library.current())
    await ask(services)
    assert door(home)[1] != key


async def test_switching_loads_the_one_bit_and_the_hybrid_model(services, home):
    one_bit = await ask(services, model="tiny-random", max_tokens=8)
    first = engine_pid(home)
    hybrid = await ask(services, model="tiny-hybrid", max_tokens=8)
    assert one_bit.text
    assert isinstance(one_bit.events[-1], Done)
    assert any(isinstance(event, Thinking) for event in hybrid.events)
    assert hybrid.events[-1].hit_limit
    assert not is_alive(first)


async def test_a_switch_waits_for_the_reply_in_progress(services):
    answer = Answer()
    task = asyncio.ensure_future(ask(services, into=answer, ignore_eos=True, max_tokens=40))
    await until(lambda: answer.text)
    services.engine.warm(other := services.library.find("tiny-random"))
    await task
    assert answer.events[-1].tokens_written == 40
    await until(lambda: services.engine.running and services.engine.running.attempt.model == other)


async def test_cancelling_frees_the_engine(services, home):
    _answer, task = await writing(services)
    task.cancel()
    address, key, _process = door(home)
    with httpx.Client(headers={"Authorization": f"Bearer {key}"}, trust_env=False) as client:
        slots = f"http://127.0.0.1:{address.port}/slots"
        await until(lambda: not client.get(slots).json()[0]["is_processing"], 5)


async def test_death_mid_reply_keeps_the_text_and_restarts(services, home):
    answer, task = await writing(services)
    psutil.Process(engine_pid(home)).kill()
    await task
    assert answer.problem.what == "The engine stopped unexpectedly."
    assert len(answer.text) > 20
    await until(lambda: services.engine.status.state is EngineState.READY)
    assert "Paris" in (await ask(services)).text


async def test_restarts_are_bounded_until_the_person_asks_again(services, home):
    engine = services.engine
    await ask(services)
    for _crash in range(MOST_RESTARTS + 1):
        await until(lambda: engine.status.state is EngineState.READY)
        psutil.Process(engine_pid(home)).kill()
        await until(lambda: engine.status.state is not EngineState.READY)
    assert engine.status.state is EngineState.FAILED
    assert "Paris" in (await ask(services)).text


async def test_crashes_with_replies_between_them_are_no_loop(services, home):
    await ask(services, max_tokens=1)
    for _crash in range(MOST_RESTARTS + 1):
        psutil.Process(engine_pid(home)).kill()
        assert not (await ask(services, max_tokens=1)).problem


@linux
async def test_a_frozen_engine_is_replaced_and_the_question_asked_again(
    services, open_services, home
):
    services = await open_services(IMPATIENT)
    await ask(services)
    os.kill(frozen := engine_pid(home), signal.SIGSTOP)
    assert "Paris" in (await ask(services)).text
    assert not is_alive(frozen)


async def test_too_long_a_prompt_gets_a_sentence(services):
    problem = (await ask(services, "word " * 9000, model="tiny-random")).problem
    assert problem.remedy is Remedy.NEW_CHAT
    assert services.engine.status.state is EngineState.READY


async def test_a_taken_port_is_left_for_another(services, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        ports, real = [squatter.getsockname()[1]], supervisor.free_port
        monkeypatch.setattr(supervisor, "free_port", lambda: ports.pop() if ports else real())
        assert "Paris" in (await ask(services)).text


async def test_a_stranger_on_every_port_is_named_and_never_sent_the_chat(
    services, web, monkeypatch
):
    web.files |= {"/health": b"{}", "/props": b"{}"}
    monkeypatch.setattr(supervisor, "free_port", lambda: urlsplit(web.url).port)
    assert "taking the port" in (await ask(services)).problem.what
    assert "/v1/chat/completions" not in [path for path, _headers in web.requests]


@pytest.mark.parametrize(
    ("arch", "second_tensor", "words"),
    [
        ("llama", "t0", "broken.gguf is damaged"),
        ("llama", "t1", "cannot read this kind"),
        ("zzzzz", "t1", "cannot read this kind"),
    ],
)
async def test_a_file_that_only_the_engine_finds_wrong(services, home, arch, second_tensor, words):
    file = write_model(home.models / "broken.gguf", arch=arch)
    file.write_bytes(file.read_bytes().replace(text("t1"), text(second_tensor)))
    await services.library.refresh()
    problem = (await ask(services, model="broken")).problem
    assert words in problem.what
    assert problem.remedy is Remedy.CHOOSE_MODEL


async def test_a_projector_that_does_not_load_costs_only_pictures(services, home, samples):
    projector = home.models / cache.HYBRID_PROJECTOR
    projector.unlink()
    data = (samples / projector.name).read_bytes()
    projector.write_bytes(
        data.replace(b"v.post_ln.weight", b"v.lost_ln.weight").replace(b"mm.0.w", b"mm.9.w")
    )
    await services.library.refresh()
    assert not (await ask(services, model="tiny-hybrid", max_tokens=2)).problem
    assert services.engine.running.stepped_down.endswith("It runs without pictures for now.")


@linux
async def test_out_of_memory_shrinks_the_chat(
    home, samples, real_engine, open_services, monkeypatch
):
    # SmolLM2 with a context of 32,768, in an address space that holds only half of that.
    key = b"llama.context_length\x04\0\0\0"
    data = (samples / cache.CHAT).read_bytes().replace(key + b"\0\x20\0\0", key + b"\0\x80\0\0")
    (home.models / "long.gguf").write_bytes(data)
    wrapper = home.root / "llama-server"
    limit = 'case "$*" in *"-c 32768"*) ulimit -d 300000;; esac'
    wrapper.write_text(f'#!/bin/sh\n{limit}\nexec "{real_engine}" "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("LLAMA_SERVER_BIN", str(wrapper))
    monkeypatch.setattr("bonsai_desktop.engine.survey.memory.mib", lambda: (32768, 30000, 0))
    services = await open_services()
    assert "Paris" in (await ask(services)).text
    running = services.engine.running
    assert running.stepped_down == "This computer ran out of RAM. A chat now holds about 24 pages."


@linux
async def test_a_missing_library_is_named(services, home, real_engine, monkeypatch):
    monkeypatch.setenv("LLAMA_SERVER_BIN", str(shutil.copy(real_engine, home.root)))
    problem = (await ask(services)).problem
    assert problem.what == "A file that the engine needs is missing."
    assert "LLAMA_SERVER_BIN" in problem.advice


@pytest.mark.parametrize(
    ("program", "words"), [("absent", "no engine at"), ("notes", "cannot be started")]
)
async def test_a_variable_that_names_no_engine(services, home, monkeypatch, program, words):
    (home.root / "notes").write_text("not a program")
    monkeypatch.setenv("LLAMA_SERVER_BIN", str(home.root / program))
    problem = (await ask(services)).problem
    assert words in problem.what
    assert problem.advice


async def test_it_rests_when_idle_and_wakes_on_a_keystroke(services, home):
    engine = services.engine
    services.settings.values.idle_minutes = 0.01
    await ask(services)
    pid = engine_pid(home)
    await until(lambda: not is_alive(pid))
    assert engine.status.state is EngineState.STOPPED
    engine.keep_awake(services.library.current())
    await until(lambda: engine.status.state is EngineState.READY)


async def test_it_rests_also_if_the_idle_timer_fires_during_background_work(services, home):
    services.settings.values.idle_minutes = 0.005
    await ask(services)
    pid = engine_pid(home)
    async with services.engine._local._queue.turn(Priority.BACKGROUND):
        await asyncio.sleep(0.8)
        assert is_alive(pid)
    await until(lambda: not is_alive(pid), 10)


async def test_embeddings_come_from_a_second_process_that_leaves_the_first_alone(services, home):
    await ask(services)
    pid, texts = engine_pid(home), ["My cat sleeps.", "A kitten is napping.", "Taxes are due."]
    cat, kitten, taxes = await services.engine.embed(cache.embedder(), texts)
    assert math.dist(cat, kitten) < math.dist(cat, taxes)
    assert engine_pid(home) == pid and services.engine.status.state is EngineState.READY
