"""What the API refuses, and what it changes in a request, on a scripted engine."""

import asyncio
import functools
import sys

import httpx
import pytest

from bonsai_desktop.__main__ import open_api
from bonsai_desktop.api import server, shaping
from bonsai_desktop.api.errors import ApiError
from bonsai_desktop.owner.handlers import RequestHandler
from tests.support.asking import ask
from tests.support.command import free_port
from tests.support.headers import write_model

PICTURE = "data:image/png;base64,AAAA"
LOCAL = {"name": "m", "host": "", "sees": True, "sampling": {"top_k": 1}}
LOCAL |= {"thinking_sampling": {"top_k": 2}}


def asked(text="Hi", **more):
    return {"messages": [{"role": "user", "content": text}], **more}


@pytest.fixture
def engine(scripted, home):
    write_model(home.models / "first.gguf")
    return scripted.install()


@pytest.fixture
def open_door(engine, open_services, cleanup):
    async def start(host="127.0.0.1"):
        services = await open_services()
        services.sharing.offer(functools.partial(open_api, RequestHandler(services).ask))
        place = await services.sharing.start(host, free_port())
        http = httpx.AsyncClient(base_url=f"{place.url}/v1", trust_env=False, timeout=60)
        return services, await cleanup.enter_async_context(http)

    return start


async def test_a_page_from_elsewhere_and_the_engines_own_routes_are_refused(open_door, engine):
    _services, http = await open_door()
    for headers in (
        {"Origin": "https://example.test"},
        {"Origin": "http://localhost.example.test"},
        {"Origin": "null"},
        {"Host": "example.test"},
        {"Host": "127.0.0.1.example.test:8080"},
    ):
        for method in ("POST", "OPTIONS"):
            refused = await http.request(method, "chat/completions", json=asked(), headers=headers)
            assert refused.status_code == 403
            assert "access-control-allow-origin" not in refused.headers
    local = {"Origin": "http://localhost:3000", "Host": "[::1]:1", "Authorization": "Bearer any"}
    allowed = await http.get("models", headers=local)
    assert allowed.json()["data"][0]["id"] == "first"
    assert allowed.headers["access-control-allow-origin"] == local["Origin"]
    for path in ("/slots", "/slots/0?action=save", "/props", "/lora-adapters", "/", "/tools"):
        for method in ("GET", "POST"):
            missing = await http.request(method, http.base_url.join(path))
            assert (missing.status_code, missing.json()["error"]["code"]) == (404, "unknown_route")
    assert not engine.noted("launches")


async def test_bad_requests_never_reach_the_engine(open_door, engine, web, home, monkeypatch):
    monkeypatch.setattr(server, "LARGEST_BODY", 300_000)
    _services, http = await open_door()
    for body in (b"{", b"[]", b"\xff", b"{}", b'{"messages": []}', b"[" * 200_000):
        assert (await http.post("chat/completions", content=body)).status_code == 400
    assert (await http.post("chat/completions", json=asked(model=7))).status_code == 400
    by_path = asked(model=str(home.models / "first.gguf"))
    assert (await http.post("chat/completions", json=by_path)).status_code == 404

    async def in_pieces():
        for _ in range(4):
            yield b" " * 100_000

    for body in (b" " * 400_000, in_pieces()):
        large = await http.post("chat/completions", content=body)
        assert (large.status_code, large.json()["error"]["code"]) == (413, "request_too_large")

    for address in (f"{web.url}/cat.png", (home.root / "cat.png").as_uri(), "cat.png"):
        image = {"type": "image", "source": {"type": "url", "url": address}}
        output = [{"type": "input_image", "image_url": address}]
        for route, body in (
            ("chat/completions", asked([{"type": "image_url", "image_url": {"url": address}}])),
            (
                "chat/completions",
                asked([{"type": "input_audio", "input_audio": {"data": address}}]),
            ),
            ("responses", {"input": [{"type": "function_call_output", "output": output}]}),
            ("messages", asked([{"type": "tool_result", "content": [image]}])),
        ):
            assert (await http.post(route, json=body)).json()["error"][
                "code"
            ] == "invalid_image_url"
    assert not web.requests
    assert not engine.noted("launches")


@pytest.mark.skipif(sys.platform == "darwin", reason="has no second loopback address")
async def test_another_host_needs_the_key_which_is_made_once(open_door):
    services, http = await open_door("127.0.0.2")
    key = services.sharing.place.key
    for headers, status in (
        ({}, 401),
        ({"Authorization": "Bearer unused"}, 401),
        ({"Authorization": f"Bearer {key}", "Host": "desk.example.test"}, 200),
        ({"X-Api-Key": key}, 200),
    ):
        assert (await http.get("models", headers=headers)).status_code == status
    assert (await http.post("chat/completions", json=asked())).status_code == 401
    assert (await http.get("health")).status_code == 200
    services, http = await open_door("127.0.0.2")
    assert services.sharing.place.key == key
    await services.sharing.renew_key()
    assert (await http.get("models", headers={"X-Api-Key": key})).status_code == 401


async def test_the_window_goes_first_and_a_full_queue_says_so(open_door, engine, monkeypatch):
    monkeypatch.setattr(server, "MOST_REQUESTS", 3)
    services, http = await open_door()
    async with services.engine.unloaded():
        posts = [
            asyncio.ensure_future(http.post("chat/completions", json=asked("API")))
            for _ in range(4)
        ]
        [refused] = (await asyncio.wait(posts, return_when=asyncio.FIRST_COMPLETED))[0]
        person = asyncio.ensure_future(ask(services, "Window"))
        await asyncio.sleep(0.05)
    assert refused.result().json()["error"]["type"] == "rate_limit_error"
    statuses = [answer.status_code for answer in await asyncio.gather(*posts)]
    assert sorted(statuses) == [200, 200, 200, 429]
    await person
    order = [request["messages"][0]["content"] for request in engine.noted("requests")]
    assert order == ["Window", "API", "API", "API"]


@pytest.mark.parametrize(
    ("more", "thinks"),
    [
        ({}, False),
        ({"reasoning_effort": "none", "top_k": None}, False),
        ({"reasoning_effort": "low"}, True),
        ({"reasoning": {"effort": "high"}}, True),
        ({"thinking": {"type": "enabled"}}, True),
        ({"chat_template_kwargs": {"enable_thinking": True}}, True),
    ],
)
def test_no_thinking_unless_it_is_asked_for(more, thinks):
    body = shaping.for_model("chat/completions", asked(**more), LOCAL)
    assert (body["chat_template_kwargs"]["enable_thinking"], body["top_k"]) == (thinks, 1 + thinks)


def test_pictures_follow_the_last_of_several_outputs():
    def output(call):
        parts = [
            {"type": "input_text", "text": call},
            {"type": "input_image", "image_url": PICTURE},
        ]
        return {"type": "function_call_output", "call_id": call, "output": parts}

    body = {"input": [output("a"), output("b")]}
    *outputs, shown = shaping.for_model("responses", body, LOCAL)["input"]
    assert [part["type"] for each in outputs for part in each["output"]] == ["input_text"] * 4
    assert [part.get("image_url") for part in shown["content"]] == [PICTURE, PICTURE, None]
    blind = LOCAL | {"sees": False}
    assert PICTURE not in str(shaping.for_model("responses", body, blind))
    with pytest.raises(ApiError, match="cannot see"):
        shaping.for_model("responses", {"input": [shown]}, blind)
