"""BONSAI_HOST and Settings' server: conda-forge's Ollama, another Bonsai, and none at all."""

import hashlib
import json
import os
import socket
import subprocess

import httpx
import pytest

from bonsai_desktop.chat.records import Draft, ReplyState
from bonsai_desktop.system.net.network import is_this_computer
from tests.support.asking import FRANCE
from tests.support.command import address_of, as_events, bonsai, free_port, running, status_of
from tests.support.hub import as_json
from tests.support.process import APP, always_the_same_answers, started
from tests.support.waiting import until
from tests.tools import cache

CHATML = "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}"


async def test_the_command_and_the_window_chat_through_ollama(
    home, samples, tmp_path, monkeypatch, open_window
):
    address, weights = f"127.0.0.1:{free_port()}", (samples / cache.CHAT).read_bytes()
    digest = hashlib.sha256(weights).hexdigest()
    (blobs := tmp_path / "ollama" / "blobs").mkdir(parents=True)
    env = os.environ | {"OLLAMA_HOST": address, "OLLAMA_MODELS": str(blobs.parent)}
    env |= {"OLLAMA_NO_CLOUD": "1", "OLLAMA_CONTEXT_LENGTH": "512"}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    always_the_same_answers(home)

    def answers():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", int(address.split(":")[1]))) == 0

    with (
        started(cache.ollama(), "serve", env=env, **quiet) as ollama,
        httpx.Client(base_url=f"http://{address}/api", trust_env=False, timeout=90) as http,
    ):
        try:
            await until(answers)
            http.post(f"blobs/sha256:{digest}", content=weights).raise_for_status()
            made = {"model": "small", "files": {"small.gguf": f"sha256:{digest}"}, "stream": False}
            made |= {"template": f"{CHATML}<|im_start|>assistant\n"}
            made |= {"parameters": {"num_predict": 12}}
            http.post("create", json=made).raise_for_status()

            monkeypatch.setenv("BONSAI_HOST", address)
            assert "Paris" in bonsai("run", "small", FRANCE).stdout
            assert json.loads(bonsai("list", "--json").stdout)[0]["name"] == "small:latest"
            driver = await open_window()
            await driver.sees("This chat goes to a server on this computer")
            await until(lambda: driver.buttons("Model: small:latest"))
            assert "Paris" in (await driver.ask(FRANCE)).text
        finally:
            # Asked to end, it takes the process that runs its model with it.
            ollama.terminate()
            ollama.wait(30)
    assert not home.server_log.exists()


@pytest.mark.parametrize("spelling", ["{url}", "{url}/v1/", "{bare}", "{bare}/v1"])
def test_any_spelling_of_the_address(command, web, monkeypatch, spelling):
    web.routes["/v1/models"] = as_json({"data": [{"id": "Org/Big"}]})
    monkeypatch.setenv("BONSAI_HOST", spelling.format(url=web.url, bare=web.url[7:]))
    assert json.loads(command("status", "--json"))["model"] == "Org/Big"


async def test_a_key_goes_only_to_its_own_server(web, open_services, engine):
    web.routes["/v1/models"] = as_json({"data": [{"id": "big"}]})
    web.routes["/v1/chat/completions"] = lambda request: as_events("From", " afar")
    services = await open_services()
    await services.engine.connect_server(web.url, "stored")
    await services.library.refresh()
    await services.library.choose(services.library.find("big"))
    other = web.url.replace("127.0.0.1", "localhost")
    for variables, key in (
        ({}, "Bearer stored"),
        ({"BONSAI_HOST": web.url}, "Bearer stored"),
        ({"BONSAI_HOST": other}, None),
        ({"BONSAI_HOST": other, "BONSAI_HOST_KEY": "given"}, "Bearer given"),
    ):
        assert bonsai("run", "Hello you", **variables).stdout == "From afar\n"
        assert web.requests[-1][1]["Authorization"] == key
    assert not engine.noted("launches")


def test_the_api_passes_on_to_the_server(web, home):
    web.routes["/v1/models"] = as_json({"data": [{"id": "big"}]})
    web.routes["/v1/chat/completions"] = lambda request: as_events("From", " afar")
    with running("api", "--port", free_port(), BONSAI_HOST=web.url) as api:
        # To this command, that is another Bonsai.
        done = bonsai("run", "big", "Hello", BONSAI_HOST=address_of(api))
    assert done.stdout == "From afar\n"
    assert not home.owner_address.exists()


async def test_a_windows_host_is_not_a_terminals(web, engine, home, display):
    web.routes["/v1/models"] = as_json({"data": [{"id": "big"}]})
    with started(*APP, env=os.environ | {"BONSAI_HOST": web.url}):
        await until(lambda: status_of(home).get("owner") == "window")
        assert bonsai("run", "Secret words").stdout == "Hello there.\n"
    assert {path for path, _headers in web.requests} <= {"/v1/models"}


def test_the_first_model_that_can_chat_is_used_and_a_refusal_is_quoted(web):
    web.routes["/v1/models"] = as_json({"data": [{"id": n} for n in ("an-embedder", "z", "b")]})
    web.routes["/v1/chat/completions"] = lambda request: (
        500,
        {},
        b'{"error": "Needs more memory"}',
    )
    assert json.loads(bonsai("status", "--json", BONSAI_HOST=web.url).stdout)["model"] == "z"
    assert (
        "refused: Needs more memory"
        in bonsai("run", "Hi you", BONSAI_HOST=web.url, fails=True).stderr
    )


def test_a_dead_host_is_named_unless_it_is_our_own(engine):
    dead = f"127.0.0.1:{(port := free_port())}"
    refusal = bonsai("run", "Hello you", BONSAI_HOST=dead, fails=True).stderr
    assert refusal.startswith(f"The server at {dead} does not answer.")
    assert bonsai("run", "Hello you", BONSAI_HOST=dead, BONSAI_PORT=port).stdout == "Hello there.\n"


async def test_a_silent_host_does_not_hold_up_the_window(open_window, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("BONSAI_HOST", f"127.0.0.1:{silent.getsockname()[1]}")
        driver = await open_window(to_chat=False)
        told = []
        driver.services.trouble.listen(told.append)
        assert driver.composer.isVisible()
        await driver.sees("This chat goes to a server on this computer")
        assert not told
    assert "does not answer" in str((await until(lambda: told))[0])
    assert "does not answer" in str((await driver.ask("Hello")).problem)


async def test_a_reply_that_the_server_broke_off_says_so_and_can_be_continued(
    web, open_window, monkeypatch
):
    reasons = ["abort", "error", "content_filter", "stop"]

    def answer(request):
        status, headers, body = as_events("Half")
        return status, headers, body.replace(b"stop", reasons[0].encode())

    web.routes["/v1/models"] = as_json({"data": [{"id": "big"}]})
    web.routes["/v1/chat/completions"] = answer
    monkeypatch.setenv("BONSAI_HOST", web.url)
    driver = await open_window()
    await until(lambda: driver.buttons("Model: big"))
    await driver.ask("Hello")
    for count in (1, 2, 3):
        await until(lambda count=count: driver.transcript.messages[-1].text == "Half" * count)
        await until(lambda: driver.buttons("Continue"))
        assert driver.transcript.messages[-1].state is ReplyState.FAILED
        await driver.sees(
            "filter broke this reply off" if count == 3 else "server broke this reply off"
        )
        del reasons[0]
        await driver.click("Continue")
    await until(lambda: driver.transcript.messages[-1].state is ReplyState.DONE)
    assert driver.transcript.messages[-1].text == "Half" * 4


async def test_only_a_server_elsewhere_is_said_to_leave_the_computer(home, open_window):
    for here in ("http://localhost:1/v1/", "http://127.0.0.2/v1/", "http://[::1]:1/v1/"):
        assert is_this_computer(here)
    assert not any(
        map(is_this_computer, ("", "http://192.0.2.1/", "http://localhost.example.test"))
    )
    # A stored server is not asked anything until a message is sent.
    stored = {"server": "http://desk.example.test/v1/", "server_models": ["big"]}
    home.settings.write_text(json.dumps(stored))
    driver = await open_window()
    await driver.services.library.choose(driver.services.library.find("big"))
    await driver.sees("This chat leaves the computer, for desk.example.test")


async def test_a_server_that_closes_in_mid_reply_is_not_called_silent(
    web, open_services, monkeypatch
):
    status, headers, _body = as_events("Half")
    piece = b'data: {"choices": [{"delta": {"content": "Half"}}]}\n\n'
    web.routes["/v1/models"] = as_json({"data": [{"id": "big"}]})
    web.routes["/v1/chat/completions"] = lambda request: (status, headers, piece)
    monkeypatch.setenv("BONSAI_HOST", web.url)
    services = await open_services()
    chat = await services.chats.send(None, Draft("Hello"))
    await until(lambda: not services.chats.busy)
    assert chat.branch()[-1].text == "Half" and "broke this" in chat.branch()[-1].problem.what
