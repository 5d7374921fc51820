import asyncio
import contextlib

import psutil

from bonsai_desktop.engine.protocol.client import Client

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
