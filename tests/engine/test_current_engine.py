"""Where the engines that ship differ from build 9222."""

import asyncio
import shlex
import sys

import pytest

from bonsai_desktop.chat.records import Draft, ReplyState
from bonsai_desktop.engine import environment
from bonsai_desktop.engine.events import Request
from bonsai_desktop.engine.protocol.relay import Call
from bonsai_desktop.engine.report import bug_report
from tests.support.asking import ask
from tests.support.chatting import files_holding
from tests.support.pictures import solid
from tests.support.resuming import FEW, LONG, OTHER, look_at, settled, turn
from tests.support.waiting import engine_pid, until
from tests.tools import cache

pytestmark = pytest.mark.usefixtures("on_current_engine")
posix = pytest.mark.skipif(sys.platform == "win32", reason="uses a shell script")
THINKING = {"think": "1", "thinking_budget": "80", "max_tokens": "100", "temperature": "0"}


async def test_a_rotated_model_answers(install, open_services):
    install(cache.ROTATED)
    assert "Paris" in (await ask(await open_services())).text


async def test_a_rotated_model_is_refused_on_build_9222(on_old_engine, install, open_services):
    install(cache.ROTATED)
    services = await open_services()
    assert "might write nonsense" in (await ask(services)).problem.what
    assert not services.engine.running


@pytest.mark.parametrize(
    ("turns", "answer", "restored"), [(1, 6, True), (1, 400, True), (5, 6, True), (5, 400, False)]
)
async def test_a_hybrid_reads_little_for_try_again_and_an_edit(start, turns, answer, restored):
    services, chat = await start(cache.HYBRID), None
    for _turn in range(turns):
        chat, _read = await turn(services, OTHER[:600], chat)
    services.settings.values.answers["max_tokens"] = str(answer)
    chat, _read = await turn(services, LONG, chat)
    for editing in (False, True):
        if restored:
            services = await start()
            chat = await look_at(services, chat)
        *_earlier, asked, reply = chat.branch()
        if editing:
            await services.chats.edit(chat, asked, Draft("Never mind."))
        else:
            await services.chats.try_again(chat, reply)
        assert await settled(services) <= FEW


async def test_a_chat_with_pictures_resumes_and_needs_no_other_launch(start, home, tmp_path):
    services = await start(cache.HYBRID, cache.HYBRID_PROJECTOR)
    picture = await services.chats.attachments.add_file(solid(tmp_path / "p.png"))
    seen, cold = await turn(services, LONG, attachments=(picture,))
    long, _read = await turn(services, OTHER * 8)
    assert cold > 500
    services = await start()
    pid = engine_pid(home)
    for chat in (seen, long, seen):
        assert (await turn(services, "And then?", await look_at(services, chat)))[1] <= FEW
    assert engine_pid(home) == pid


async def prompts(services, monkeypatch):
    """Fills with the prompt of each reply, as the engine's template writes it."""
    supervisor, found = services.engine._local.supervisor, []
    chat = supervisor.chat

    async def noting(request, on_event):
        body = {**supervisor.features.fit(request).options, "messages": request.messages}
        if "Write a title" not in str(request.messages):
            found.append((await supervisor.post("/apply-template", body))["prompt"])
        return await chat(request, on_event)

    monkeypatch.setattr(supervisor, "chat", noting)
    return found


async def test_earlier_answers_keep_their_thoughts_until_those_crowd_the_chat(start, monkeypatch):
    services = await start(cache.THINKER)
    services.settings.values.answers = THINKING
    sent = await prompts(services, monkeypatch)
    chat, _read = await turn(services, "One")
    chat, read = await turn(services, "Two", chat)
    first = chat.branch()[1]
    assert first.thinking.strip() and first.text and read <= FEW
    assert sent[1].startswith(f"{sent[0]}{first.thinking.strip()}\n</think>\n\n{first.text}")
    first.thinking = LONG * 4
    await turn(services, "Three", chat)
    assert sent[2].count("<think>") == 1 and not any(m.summary for m in chat.branch())


async def test_the_effort_is_the_nearest_that_the_template_takes(start, monkeypatch):
    services = await start(cache.THINKER)
    sent = await prompts(services, monkeypatch)
    options = {"chat_template_kwargs": {"enable_thinking": True}, "max_tokens": 1}
    for effort in ("minimal", "medium", "high"):
        asked = [{"role": "user", "content": "Hi"}]
        request = Request(services.library.current(), asked, options, effort=effort)
        await services.engine.reply(request, lambda event: None)
    assert [p.partition("Effort: ")[2].partition("<")[0] for p in sent] == ["low", "", "xhigh"]


async def test_the_apis_effort_is_fitted_too(start):
    services, asked = await start(cache.THINKER), [{"role": "user", "content": "Hi"}]
    for route, body in {
        "chat/completions": {"messages": asked, "reasoning_effort": "high"},
        "responses": {"input": "Hi", "reasoning": {"effort": "minimal"}, "max_output_tokens": 1},
        "messages": {"messages": asked, "output_config": {"effort": "max"}},
    }.items():
        call, parts = Call(services.library.current(), route, body | {"max_tokens": 1}), []
        await services.engine.relay(call, parts.append)
        assert parts[0].status == 200, parts


async def test_a_prompt_is_counted_exactly_before_anything_is_summarised(start, monkeypatch):
    services = await start(cache.HYBRID)
    chat, _read = await turn(services, LONG)
    requests, model = services.chats.set_up_reply(chat.chat).requests, services.library.current()
    request = await requests.request(chat.chat, chat.branch()[:1], model)
    counted = await services.engine.count_prompt(request)
    assert counted == chat.branch()[-1].tokens - 6
    monkeypatch.setattr(services.chats.budget, "used", lambda model, branch: 4_000)
    await turn(services, "More", chat)
    assert not any(message.summary for message in chat.branch())


async def test_answer_now_ends_a_thought(install, home, open_window):
    install(cache.THINKER)
    home.settings.write_text('{"answers": {"think": "1", "thinking_budget": "-1"}}')
    driver = await open_window()
    driver.send("Think hard.")
    await driver.click("Answer now")
    reply = driver.transcript.messages[-1]
    await until(lambda: reply.text)
    assert reply.thinking and reply.state is ReplyState.WRITING
    await until(lambda: not driver.buttons("Answer now"))


@posix
@pytest.mark.parametrize("whose", ["user", "system"])
async def test_a_config_file_of_llama_cpp_writes_no_chat_down(
    install, open_services, home, user_folder, real_engine, monkeypatch, whose
):
    (config := user_folder / ".config/llama.cpp/config.ini").parent.mkdir(parents=True)
    config.write_text(
        f"[*]\nlog-prompts-dir = {user_folder}/prompts\nlog-file = {user_folder}/log\n"
        f"verbosity = 5\n{'api-prefix = /elsewhere' * (whose == 'user')}\n"
    )
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    if whose == "system":
        # The file in /etc, which no variable hides.
        monkeypatch.setattr(environment, "SYSTEM_CONFIG", config)
        engine = shlex.quote(str(real_engine))
        (wrapper := home.root / "llama-server").write_text(
            f'#!/bin/sh\nunset XDG_CONFIG_HOME\nexec {engine} "$@"\n'
        )
        wrapper.chmod(0o755)
        monkeypatch.setenv("LLAMA_SERVER_BIN", str(wrapper))
    install(cache.CHAT)
    assert (await ask(await open_services(), "Name a marimba.", max_tokens=4)).text
    assert not files_holding(user_folder.parent, b"marimba")
    assert ("using config file" in home.server_log.read_text()) == (whose == "system")


async def test_what_the_engine_quotes_stays_out_of_the_logs(install, open_services, home):
    install(cache.CHAT)
    services = await open_services()
    services.settings.values.knobs[services.library.current().name] = {"extra": "--verbose"}
    asked = [{"role": "user", "content": "marimba\nmarimba"}]
    for body in (
        {"messages": asked, "max_tokens": 2},
        {"messages": asked, "grammar": "root ::= marimba(\nmarimba"},
        {"messages": asked, "max_tokens": 1, "json_schema": {"pattern": "^(?=marimba)$"}},
        {"messages": asked, "tools": [{"marimba": 1}]},
        {"messages": [{"role": "user", "content": [{"type": "marimba"}]}, {"marimba": 1}]},
    ):
        call = Call(services.library.current(), "chat/completions", body)
        await services.engine.relay(call, lambda part: None)
    await asyncio.sleep(0.2)
    log = home.server_log.read_text()
    assert "[…]" in log and "marimba" not in log + await bug_report(services.engine)
