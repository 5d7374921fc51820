"""One engine a user, whoever starts first."""

import asyncio
import contextlib
import json
import sys

import httpx
import psutil
import pytest

from bonsai_desktop.owner import protocol
from tests.support.command import address_of, bonsai, free_port, running, status_of
from tests.support.process import APP, finished_replies, started
from tests.support.waiting import engine_pid, is_alive, until

SLEEPER = (sys.executable, "-c", "import time; time.sleep(120)")


def ask_api(url, model="first"):
    body = {"model": model, "messages": [{"role": "user", "content": "Hi"}]}
    return httpx.post(f"{url}/chat/completions", json=body, trust_env=False, timeout=60).text


async def test_three_starts_at_once_make_one_engine_which_stop_ends(engine, home):
    with contextlib.ExitStack() as stack:
        runs = [stack.enter_context(running("run", "Hello you")) for _ in range(3)]
        assert [run.communicate()[0] for run in runs] == ["Hello there.\n"] * 3
    assert len(engine.noted("launches")) == 1
    [shown] = json.loads(bonsai("ps", "--json").stdout)
    assert (shown["pid"], shown["model"]) == (engine_pid(home), "first")
    assert "first (loaded)" in bonsai("status").stdout
    assert bonsai("stop").stdout == "Server stopped.\n"
    assert not is_alive(shown["pid"])
    await until(lambda: not is_alive(shown["owner_pid"]))
    assert not home.server_pid.exists()


async def test_other_variables_bring_another_engine_and_a_killed_owner_is_replaced(engine, home):
    bonsai("run", "Hello you")
    bonsai("run", "Hello you", BONSAI_THREADS=7)
    assert engine.values("-t")[-1] == "7"
    psutil.Process(status_of(home)["owner_pid"]).kill()
    assert bonsai("run", "Hello you").stdout == "Hello there.\n"


async def test_the_background_owner_ends_once_its_model_is_unloaded(engine, home):
    bonsai("run", "Hello you")
    owner = status_of(home)["owner_pid"]
    protocol.call_if_running(home, {"ask": "remove", "model": "second"})
    await until(lambda: not is_alive(owner))
    assert not home.owner_address.exists()


def test_the_door_opens_only_to_its_key(engine, home):
    bonsai("run", "Hello you")
    card = protocol.read_address(home)
    assert home.owner_address.stat().st_mode & 0o077 == 0
    for wrong in (card._replace(key="0" * len(card.key)), card._replace(proof="0" * 48)):
        with pytest.raises(protocol.OwnerUnavailableError):
            protocol.call(wrong, {"ask": "stop"})
    assert status_of(home)["state"] == "ready"


def test_stop_ends_the_go_commands_engine_and_no_stranger(command, home):
    left = {"port": 8081, "model_path": "a.gguf"}
    with started(*SLEEPER) as stranger, started(*SLEEPER, "-m", "a.gguf", "--port", "8081") as go:
        for stale in (str(stranger.pid), json.dumps(left | {"pid": stranger.pid}), "-1", "\0"):
            home.server_pid.write_text(stale)
            assert command("stop") == "No server is running.\n"
        home.server_pid.write_text(json.dumps(left | {"pid": go.pid}))
        assert command("stop") == "Server stopped.\n"
        assert not is_alive(go.pid)
        assert stranger.poll() is None


async def test_serve_takes_over_and_api_outlives_it(engine, home):
    bonsai("run", "Hello you")
    older = engine_pid(home)
    # The entry point that does not come with the API.
    program = (sys.executable, "-c", "from bonsai_desktop.cli.main import main; main()")
    with running("serve", "second", program=program, BONSAI_PORT=(port := free_port())) as serve:
        assert address_of(serve) == f"http://127.0.0.1:{port}/v1"
        assert not is_alive(older)
        assert "is in use" in bonsai("api", "--port", port, fails=True).stderr
        with running("api", "--port", free_port()) as api:
            url = address_of(api)
            assert "there." in ask_api(url, "second")
            assert len(engine.noted("launches")) == 2
            bonsai("stop")
            assert serve.wait(30) == 0
            assert "there." in ask_api(url)
            assert status_of(home)["owner_pid"] == api.pid
            last = engine_pid(home)
            api.terminate()
            assert (api.wait(30), api.stderr.read()) == (0, "Ctrl+C ends it.\n")
    assert not is_alive(last)


async def test_serve_behind_another_owner_is_listed_and_ends_at_stop(engine, home):
    with running("api", "--port", free_port()) as api:
        address_of(api)
        with running("serve", "second", BONSAI_PORT=(port := free_port())) as serve:
            url = address_of(serve)
            await until(lambda: port in status_of(home)["ports"])
            # The Go command's usual setting.
            ours = {"BONSAI_HOST": url, "BONSAI_PORT": port}
            assert json.loads(bonsai("status", "--json", **ours).stdout)["loaded"]
            bonsai("stop")
            assert serve.wait(30) == 0
        await until(lambda: "No model is loaded. The API at" in bonsai("ps").stdout)


async def test_a_window_takes_over_without_cutting_a_reply(engine, home, display, tmp_path):
    words = [f"{number}\n" for number in range(25)]
    engine.change(rules=[{"at": "reply", "times": 1, "write": words, "pause": 0.15}])
    (script := tmp_path / "chat.txt").write_text("Count slowly\nAnd now?\n/bye")
    with script.open() as lines, running("run", stdin=lines) as run:
        assert run.stdout.readline() == words[0]
        older = engine_pid(home)
        with started(*APP, "--prompt", "Hello from the window"):
            await until(lambda: status_of(home).get("owner") == "window")
            assert not (len(engine.noted("launches")) > 1 and is_alive(older))
            assert (run.stdout.read(), run.wait()) == ("".join([*words[1:], "Hello there.\n"]), 0)
            asked = [[m["content"] for m in r["messages"][1:]] for r in engine.noted("requests")]
            assert ["Count slowly", "".join(words), "And now?"] in asked
            assert await until(lambda: finished_replies(home)) == ["Hello there."]
            assert not is_alive(older)
            done = bonsai("run", "Through the window", BONSAI_THREADS=7)
            assert done.stdout == "Hello there.\n"
            assert "does not take BONSAI_THREADS" in done.stderr
            assert len(engine.noted("launches")) == 2


async def test_the_api_carries_on_when_a_window_comes_and_goes(engine, home, display):
    with running("api", "--port", free_port()) as api:
        url, answers = address_of(api), []
        with started(*APP) as window:
            while status_of(home).get("owner") != "window":
                answers += await asyncio.gather(*(asyncio.to_thread(ask_api, url) for _ in "abc"))
            answers.append(ask_api(url))
            window.terminate()
            window.wait(30)
        answers.append(ask_api(url))
        assert status_of(home)["owner_pid"] == api.pid
    assert all(answer.endswith("[DONE]\n\n") for answer in answers)
