"""The transport to an address, with the app's proxy rules and a limit on an answer's size."""

import contextlib
from collections.abc import AsyncIterator
from typing import Any

import httpx2
from mcp.client.streamable_http import streamable_http_client

from bonsai_desktop.system.net.network import make_client
from bonsai_desktop.tools.connections.server import QUERY, Keys, Server

SECONDS_TO_CONNECT = 15.0


class Endpoint:
    def __init__(self, server: Server, keys: Keys, largest_message: int) -> None:
        self._headers = {name: value for name, value in keys.items() if name != QUERY}
        self._url = f"{server.address}?{keys[QUERY]}" if QUERY in keys else server.address
        self._largest_message = largest_message
        self.said_too_much = False
        # Of the last message. The package does not pass it on.
        self.status = 0

    @contextlib.asynccontextmanager
    async def transport(self) -> AsyncIterator[tuple[Any, Any]]:
        """The package follows a redirect only within the same origin, so keys stay there."""
        timeout = httpx2.Timeout(None, connect=SECONDS_TO_CONNECT)
        async with make_client(httpx2.AsyncClient, self._url, timeout) as http:
            http.headers.update(self._headers)
            http.event_hooks = {"response": [self._watch]}
            async with streamable_http_client(
                self._url, http_client=http, max_sse_event_size=self._largest_message
            ) as streams:
                yield streams

    async def _watch(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            self.status = response.status_code
            assert isinstance(response.stream, httpx2.AsyncByteStream)
            response.stream = _Limited(response.stream, self._largest_message, self)


class _Limited(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, room: int, endpoint: Endpoint) -> None:
        self._stream, self._room, self._endpoint = stream, room, endpoint

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for piece in self._stream:
            self._room -= len(piece)
            if self._room < 0:
                self._endpoint.said_too_much = True
                raise httpx2.ReadError("The answer is too large")
            yield piece

    async def aclose(self) -> None:
        await self._stream.aclose()
