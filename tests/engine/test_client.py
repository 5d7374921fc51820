import asyncio
import contextlib

import psutil
import pytest

from bonsai_desktop.engine.events import Done, Request, Text
from bonsai_desktop.engine.protocol.client import BrokenOffError, Client
from bonsai_desktop.engine.protocol.relay import Call
from bonsai_desktop.engine.protocol.stream import RequestRefusedError

ANSWER = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}"


async def test_a_request_cancelled_at_any_step_leaves_no_connection():
    async def answer(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            if await reader.read(10_000):
                writer.write(ANSWER)

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        client, steps, finished = Client.local(port, "key"), 0, False
        while not finished:
            asking = asyncio.ensure_future(client.healthy())
            for _step in range(steps := steps + 1):
                await asyncio.sleep(0)
            finished = not asking.cancel()
            await asyncio.wait([asking])
        assert asking.result() and steps > 10
        await asyncio.sleep(0.05)
        left = [c for c in psutil.Process().net_connections() if c.raddr and c.raddr.port == port]
        await client.close()
    assert not left


async def test_done_ends_a_servers_stream_though_the_socket_stays_open():
    events = b'data: {"choices": [{"delta": {"content": "Hello"}}]}\n\ndata: [DONE]\n\n'

    async def answer(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            await reader.readuntil(b"}")
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n" + events)
            await reader.read()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server, asyncio.timeout(20):
        client = Client.remote(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1/", "")
        heard, parts = [], []
        assert await client.chat(Request(None, []), heard.append) == Done()
        await client.relay(Call(None, "chat/completions", {}), parts.append)
        await client.close()
    assert (heard, b"".join(parts[1:])) == ([Text("Hello")], events)


async def test_a_request_that_comes_after_the_close_fails_as_a_broken_connection_does():
    await (client := Client.local(1, "key")).close()
    assert not await client.healthy()
    with pytest.raises(RequestRefusedError):
        await client.post("/tokenize", {})
    for request in (
        client.chat(Request(None, []), print),
        client.read([1], cache_prompt=True),
        client.relay(Call(None, "chat/completions", {}), print),
    ):
        with pytest.raises(BrokenOffError):
            await request
