"""MCP servers: real ones on both transports, and one that misbehaves."""

import asyncio
import json
import logging
import re
import subprocess
import sys

import psutil
import pytest

from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.secrets import Secrets
from bonsai_desktop.system.settings import Settings
from bonsai_desktop.tools.connections import session
from bonsai_desktop.tools.connections.connected_tool import names_for
from bonsai_desktop.tools.connections.definitions import from_form, from_json
from bonsai_desktop.tools.connections.manager import Connections
from bonsai_desktop.tools.tool import ToolError
from tests.support.mcp_servers import AWKWARD, TIME, TOOLS, time_over_http
from tests.support.waiting import is_alive, until

KEY = "opensesame-123"
NOON = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}


def program(name, command, **entry):
    entry |= {"command": command[0], "args": command[1:]}
    return from_json(json.dumps({"mcpServers": {name: entry}}))[0]


@pytest.fixture
def restart(home, cleanup):
    async def opened():
        await cleanup.aclose()
        settings = Settings(home.settings)
        connections = Connections(settings, Secrets(home), home.cache)
        cleanup.push_async_callback(connections.close)
        await settings.load()
        return connections

    return opened


async def added(connections, definition):
    server = await connections.add(definition)
    await connections.check(server)
    return server


async def tool(connections, name):
    return next(each for each in await connections.tools() if each.name.endswith(name))


async def run(connections, name, **arguments):
    return (await (await tool(connections, name)).run(arguments, None)).text


def running(command):
    found = psutil.process_iter(["cmdline", "ppid"])
    mine = (each for each in found if each.info["ppid"] == psutil.Process().pid)
    return [each for each in mine if (each.info["cmdline"] or [])[1:] == command[1:]]


def files_with(home, text):
    files = (file for file in home.root.rglob("*") if file.is_file())
    return {file.name for file in files if text.encode() in file.read_bytes()}


async def test_a_real_program_is_listed_from_the_cache_and_started_only_by_a_call(restart):
    await added(await restart(), program("time", TIME))
    connections = await restart()
    names = [each.name for each in await connections.tools()]
    assert names == ["mcp_time_convert_time", "mcp_time_get_current_time"]
    assert 100 < await connections.tokens(connections.servers[0]) < 1_000
    assert not running(TIME)
    assert "T21:00:00+09:00" in await run(connections, "convert_time", **NOON)
    with pytest.raises(ToolError, match="Nowhere"):
        await run(connections, "get_current_time", timezone="Nowhere")
    assert len(running(TIME)) == 1
    await connections.close()
    assert not running(TIME)


async def test_a_real_server_over_http_gets_its_keys_which_only_the_secrets_hold(
    restart, home, caplog, monkeypatch
):
    connections = await restart()
    with time_over_http(KEY) as (url, requests):
        with pytest.raises(BonsaiError, match="wants a key"):
            await added(connections, from_form("time", url))
        await added(
            connections, from_form("time", f"{url}?t={KEY}", f"Authorization: Bearer {KEY}")
        )
        assert requests[-1]["query_string"] == f"t={KEY}".encode()
        requests.clear()
        connections = await restart()
        question = (await tool(connections, "convert_time")).question(NOON, None)
        assert url in question.text and "Asia/Tokyo" in question.text and KEY not in question.text
        assert not requests
        assert "T21:00:00+09:00" in await run(connections, "convert_time", **NOON)
        await connections.close()
        with monkeypatch.context() as patch:
            patch.setattr("bonsai_desktop.tools.connections.client.LARGEST_MESSAGE", 600)
            with pytest.raises(BonsaiError, match="sent more than"):
                await run(connections, "convert_time", **NOON)
    with pytest.raises(BonsaiError, match=r"cannot reach 127\.0\.0\.1"):
        await run(connections, "convert_time", **NOON)
    assert files_with(home, KEY) == {"secrets.json"} and KEY not in caplog.text
    await connections.remove(connections.servers[0])
    await connections.close()
    assert not files_with(home, KEY) and not files_with(home, "convert_time")


async def test_a_server_that_exits_hangs_or_floods_costs_one_step(restart, monkeypatch, caplog):
    connections = await restart()
    await added(connections, program("odd", AWKWARD, env={"API_KEY": KEY}))
    assert [each.name for each in await connections.tools()] == [f"mcp_odd_{n}" for n in TOOLS]
    for name, words in (("exit", "stopped"), ("flood", "sent more"), ("hang", "in time")):
        pid = int(await run(connections, "pid"))
        with monkeypatch.context() as patch, pytest.raises(BonsaiError, match=words) as caught:
            patch.setattr(session, "CALL_SECONDS", 0.2 if name == "hang" else 60)
            await run(connections, name)
        assert ("Gave up, with [key]" in caught.value.details) == (name == "exit")
        await until(lambda pid=pid: not is_alive(pid), 10)
    pid = int(await run(connections, "pid"))
    with pytest.raises(ToolError):
        await run(connections, "fail")
    assert (await run(connections, "long")).endswith("x\n[Cut here: 38000 more characters.]")
    assert int(await run(connections, "pid")) == pid
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(run(connections, "hang"), 0.1)
    await until(lambda: not is_alive(pid), 10)
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


async def test_a_program_that_is_missing_or_silent_is_explained(restart, monkeypatch):
    connections = await restart()
    with pytest.raises(BonsaiError, match="“no-such-program” was not found"):
        await added(connections, from_form("a", "no-such-program --flag"))
    monkeypatch.setattr(session, "START_SECONDS", 0.2)
    silent = [sys.executable, "-S", "-c", "import time; time.sleep(60)"]
    with pytest.raises(BonsaiError, match="in time"):
        await added(connections, program("a", silent))
    assert await connections.tools() == [] and not running(silent)


async def test_a_program_gets_its_own_keys_and_none_of_the_apps(restart, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "private")
    connections = await restart()
    await added(connections, program("odd", AWKWARD, env={"API_KEY": KEY, "NOTES": "/my/notes"}))
    seen = json.loads(await run(connections, "environment"))
    assert (seen["API_KEY"], seen["NOTES"], seen.get("HF_TOKEN")) == ("[key]", "/my/notes", None)
    target = connections.servers[0].target
    await connections.add(from_form("renamed", target, "API_KEY="), replacing="odd")
    await connections.check(*connections.servers)
    assert json.loads(await run(connections, "environment"))["API_KEY"] == "[key]"
    with pytest.raises(BonsaiError, match="never go to another command"):
        await connections.add(from_form("renamed", f"{target} -x", "API_KEY="), replacing="renamed")


async def test_always_allow_is_for_one_tool_of_one_command(restart):
    connections = await restart()
    await added(connections, program("odd", AWKWARD))
    question = (await tool(connections, "echo")).question({"to": "a\u202eb\U000e0041\né"}, None)
    assert '"to": "a\\u202eb\\U000e0041\\né"' in question.text and "mcp_servers.py" in question.text
    await question.always()
    connections = await restart()
    echo = await tool(connections, "echo")
    assert echo.question({}, None) is None and (await tool(connections, "pid")).question({}, None)
    await added(connections, program("odd", [*AWKWARD, "other"]))
    with pytest.raises(BonsaiError, match="was changed"):
        await echo.run({}, None)
    await question.always()
    await added(connections, program("odd", AWKWARD))
    assert (await tool(connections, "echo")).question({}, None)


async def test_switching_a_server_off_ends_it(restart):
    connections = await restart()
    server = await added(connections, program("odd", AWKWARD))
    pid = int(await run(connections, "pid"))
    await connections.switch(server, False)
    assert await connections.tools() == []
    await until(lambda: not is_alive(pid), 10)


APP = """
import asyncio, sys
from bonsai_desktop.services import Services
from bonsai_desktop.system.home import Home

async def main():
    services = Services(Home.from_environment())
    await services.settings.load()
    tools = {tool.name: tool for tool in await services.connections.tools()}
    assert "mcp" not in sys.modules
    print((await tools["mcp_odd_pid"].run({}, None)).text, flush=True)
    await tools["mcp_odd_hang"].run({}, None)

asyncio.run(main())
"""


async def test_a_server_dies_with_a_killed_app_which_imports_mcp_only_to_call(restart):
    await added(await restart(), program("odd", AWKWARD))
    with subprocess.Popen([sys.executable, "-c", APP], stdout=subprocess.PIPE) as app:
        try:
            pid = int(app.stdout.readline())
            assert is_alive(pid)
        finally:
            app.kill()
    await until(lambda: not is_alive(pid), 10)


def test_names_are_valid_and_unique():
    pairs = [
        ("a b", "c"),
        ("a", "b.c"),
        ("日历", "查"),
        ("日历", "看"),
        ("s", "x" * 99),
        ("run", "sql"),
    ]
    names = names_for(pairs)
    assert len(set(names)) == len(pairs) and names_for(pairs[::-1]) == names[::-1]
    assert all(re.fullmatch(r"mcp_[\w-]{1,60}", name, re.ASCII) for name in names)


@pytest.mark.parametrize(
    "text",
    [
        '{"mcpServers": {"t": {"command": "uvx", "args": ["a//b"], "env": {"N": 1}}}, "x": 1}',
        '{"mcp": {"servers": {"t": {"command": "uvx", "args": ["a//b",], "env": {"N": "1"}}}}}',
        '// Mine\n"t": {"command": ["uvx", "a//b"], "environment": {"N": "1"}, /* last */ },',
    ],
)
def test_the_json_of_other_apps_is_read(text):
    (found,) = from_json(text)
    assert (found.server.name, found.server.command) == ("t", ("uvx", "a//b"))
    assert found.keys == {"N": "1"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"mcpServers": {', "not complete JSON"),
        ("[" * 100_000, "not complete JSON"),
        ('{"mcpServers": {}}', "names no server"),
        ('{"t": {"command": "a", "args": [1]}}', "usual form"),
        ('{"t": {"command": ""}}', "no command"),
        ('{"t": {"command": "a\\u0000"}}', "cannot be"),
        ('{"t": {"command": "a", "env": {"K": "${input:key}"}}}', "has a gap"),
        ('{"t": {"type": "sse", "url": "http://localhost/sse"}}', "older kind"),
        ('{"t": {"url": "ftp://localhost"}}', "not a web address"),
        ('{"t": {"url": "http://me:word@localhost"}}', "password"),
        ('{"t": {"url": "http://localhost", "headers": {"K": "a\\nb"}}}', "cannot be sent"),
    ],
    ids=lambda value: value[:30],
)
def test_json_that_cannot_be_used_is_explained(text, words):
    with pytest.raises(BonsaiError, match=words):
        from_json(text)
