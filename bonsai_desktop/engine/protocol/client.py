"""HTTP to one server: our own `llama-server`, or any that speaks OpenAI's protocol."""

from __future__ import annotations

import asyncio
import contextlib
import importlib
import json
import re
import time
from collections.abc import AsyncIterator, Mapping
from typing import TYPE_CHECKING, Any

from bonsai_desktop.engine.events import Done, OnEvent, Request, Text, Thinking
from bonsai_desktop.engine.log_filter import without_chat
from bonsai_desktop.engine.planning.plan import HOST
from bonsai_desktop.engine.protocol.relay import Call, Head, OnPart
from bonsai_desktop.engine.protocol.stream import ReplyStream, key_refused, refusal
from bonsai_desktop.system.net import network

if TYPE_CHECKING:
    import httpx

ANSWER_SECONDS = 3.0
REMOTE_SECONDS = 600.0
# Well over a second: the engine notices a closed connection only after a second without news.
LISTEN_SECONDS = 5.0
# Waking for each token costs more than drawing it, so tokens gather in the socket for this long.
GATHER_SECONDS = 0.05
# What comes sooner than this had arrived already.
_FROM_THE_BUFFER_SECONDS = 0.001
# A line that is no comment. Comments are pings, which come whatever the computing thread does.
_NEWS = re.compile(rb"(?m)^[^:\r\n]")
_ENDED = re.compile(rb"[\r\n]data: ?\[DONE\](?:\r\n\r\n|\n\n|\r\r)")
# Bytes, enough for that to be found across two pieces.
_TAIL = 32
_CANNOT_COMPUTE = re.compile(r"Compute error|DeviceLost|decode\(\) failed|vk::[\w:]+ Error\w+")


class BrokenOffError(Exception):
    """The connection ended before the answer did."""


def cannot_compute(message: str) -> bool:
    """A lost card or exhausted memory can leave the server up but unable to compute."""
    return bool(_CANNOT_COMPUTE.search(without_chat(message)))


class Client:
    """Slow to make the first time, when httpx is imported: make it on a thread."""

    def __init__(
        self,
        http: httpx.AsyncClient,
        key: str,
        extras: dict[str, bool],
        pool: httpx.AsyncHTTPTransport | None = None,
    ) -> None:
        import httpx

        # httpx would import this at its first request, on the event loop's thread.
        importlib.import_module("anyio._backends._asyncio")
        self.waiting = 0
        # Grows with each sign that the engine's work goes on, and with nothing else.
        self.bytes_heard = 0
        # Of the reply in progress, once it has its first token.
        self.reply_id = ""
        self.writing = False
        self._key = network.bearer(key)
        self._errors = httpx.HTTPError
        self._http = http
        self._extras = extras
        self._pool = pool
        # Ours closes the connection after a stream's end. Another server may keep it open.
        self._is_remote = not pool
        self._requests = 0

    @classmethod
    def local(cls, port: int, key: str) -> Client:
        import httpx

        pool = httpx.AsyncHTTPTransport(
            trust_env=False,
            # Plain HTTP, so there is no reason to load certificates.
            verify=False,
            # The server drops some requests on a connection that has just streamed.
            limits=httpx.Limits(max_keepalive_connections=0),
        )
        http = httpx.AsyncClient(
            base_url=f"http://{HOST}:{port}/v1/",
            transport=pool,
            # Proxy variables would capture loopback too.
            trust_env=False,
            # Reading a long chat takes minutes. The supervisor tells slow from stuck.
            timeout=None,
        )
        return cls(http, key, {"return_progress": True, "cache_prompt": True}, pool)

    @classmethod
    def remote(cls, url: str, key: str) -> Client:
        import httpx

        http = network.make_client(
            httpx.AsyncClient, url, httpx.Timeout(REMOTE_SECONDS, connect=10)
        )
        try:
            http.base_url = httpx.URL(url)
        except httpx.InvalidURL as error:
            raise network.unreachable(url, error) from error
        return cls(http, key, {})

    async def close(self) -> None:
        await self._http.aclose()

    async def healthy(self) -> bool:
        return await self._status("/health", {}) == 200

    async def is_ours(self) -> bool:
        """Another program on the same port might look healthy, but not be locked with our key."""
        locked = await self._status("/props", {}) == 401
        return locked and await self._status("/props", self._key) == 200

    async def chat(self, request: Request, on_event: OnEvent) -> Done:
        """Cancelling closes the connection, which ends the work in the engine."""
        body = {**request.options, "messages": request.messages, **self._extras}
        return await self._stream("chat/completions", body, on_event)

    async def read(self, prompt: object, *, cache_prompt: bool) -> Done:
        """Has `llama-server` take a prompt into its slot, and write nothing."""
        body = {**self._extras, "prompt": prompt, "n_predict": 0, "cache_prompt": cache_prompt}
        return await self._stream("/completion", body, lambda event: None)

    async def _stream(self, route: str, body: Mapping[str, Any], on_event: OnEvent) -> Done:
        stream = ReplyStream()
        async with self._asked(route, {**body, "stream": True}) as response:
            if response.status_code != 200:
                raise refusal(_error_in(await response.aread()))
            asked_at = time.monotonic()
            # Named, so that it outlives the response. Dropped earlier, as at Stop, it would have
            # to close the connection by itself, for which Qt's event loop does not provide.
            chunks = response.aiter_raw()
            async for data in chunks:
                caught_up = time.monotonic() - asked_at > _FROM_THE_BUFFER_SECONDS
                self._hear(data)
                for event in stream.feed(data):
                    if isinstance(event, Text | Thinking):
                        self.writing, self.reply_id = True, stream.id
                    on_event(event)
                if stream.ended and self._is_remote:
                    break
                if caught_up and self.writing and not stream.result():
                    await asyncio.sleep(GATHER_SECONDS)
                asked_at = time.monotonic()
        if stream.refusal:
            raise stream.refusal
        if not (done := stream.result()):
            raise BrokenOffError("the stream ended early")
        return done

    async def relay(self, call: Call, on_part: OnPart) -> None:
        """Cancelling closes the connection, which ends the work in the engine."""
        async with self._asked(call.route, call.body) as response:
            if response.headers.get("content-type", "").startswith("text/event-stream"):
                on_part(Head(response.status_code, streams=True))
                # Named for the same reason as in `_stream`.
                chunks, tail = response.aiter_raw(), b"\n"
                async for data in chunks:
                    self._hear(data)
                    on_part(data)
                    if self._is_remote and _ENDED.search(tail := tail[-_TAIL:] + data):
                        break
                return
            whole = await response.aread()
            self.bytes_heard += len(whole)
        if response.status_code >= 500 and cannot_compute(str(error := _error_in(whole))):
            raise refusal(error)
        on_part(Head(response.status_code, streams=False))
        on_part(whole)

    async def listen_in(self) -> None:
        """Until cancelled. An API's answer may show no progress on the way, but /slots does."""
        before: object = None
        while True:
            await asyncio.sleep(LISTEN_SECONDS)
            with contextlib.suppress(self._errors, ValueError, TypeError, LookupError):
                async with self._tidily():
                    answer = await self._http.get(
                        self._http.base_url.join("/slots"),
                        headers=self._key,
                        timeout=ANSWER_SECONDS,
                    )
                slot = answer.json()[0]
                read = slot.get("n_prompt_tokens_processed")
                now = slot.get("id_task"), read, slot.get("next_token")
                # Builds without that counter answer from the very thread that computes.
                self.bytes_heard += read is None or now != before
                before = now

    def _hear(self, data: bytes) -> None:
        if _NEWS.search(data):
            self.bytes_heard += len(data)

    async def post(self, path: str, body: Mapping[str, Any]) -> Any:
        """One of `llama-server`'s own routes, such as /tokenize."""
        content = await asyncio.to_thread(lambda: json.dumps(body).encode())
        # The others are answered whatever the computing thread does.
        computes = path.startswith(("/slots", "/completion", "/v1/embeddings"))
        self.waiting += computes
        try:
            async with self._tidily():
                response = await self._http.post(
                    self._http.base_url.join(path), content=content, headers=self._key
                )
            self.bytes_heard += computes
            if response.status_code != 200:
                raise refusal(_error_in(response.content))
            return await asyncio.to_thread(response.json)
        except (self._errors, ValueError) as error:
            raise refusal(repr(error)) from error
        finally:
            self.waiting -= computes

    @contextlib.asynccontextmanager
    async def _asked(self, route: str, body: Mapping[str, Any]) -> AsyncIterator[httpx.Response]:
        content = await asyncio.to_thread(lambda: json.dumps(body).encode())
        headers = self._key | {"Content-Type": "application/json"}
        self.waiting += 1
        try:
            async with (
                self._tidily(),
                self._http.stream(
                    "POST", self._http.base_url.join(route), content=content, headers=headers
                ) as answer,
            ):
                if answer.status_code in (401, 403):
                    raise key_refused()
                yield answer
        except self._errors as error:
            raise BrokenOffError(repr(error)) from error
        finally:
            self.waiting -= 1
            self.writing, self.reply_id = False, ""

    @contextlib.asynccontextmanager
    async def _tidily(self) -> AsyncIterator[None]:
        """httpx keeps a connection for good if its request is cancelled at the wrong step."""
        if self._http.is_closed:
            # The engine was stopped while the request was being prepared.
            raise self._errors("the client is closed")
        self._requests += 1
        try:
            yield
        finally:
            self._requests -= 1
            if self._pool and not self._requests:
                await self._pool.aclose()

    async def _status(self, path: str, headers: dict[str, str]) -> int:
        try:
            async with self._tidily():
                response = await self._http.get(
                    self._http.base_url.join(path), headers=headers, timeout=ANSWER_SECONDS
                )
        except self._errors:
            return 0
        return response.status_code


def _error_in(body: bytes) -> Any:
    try:
        return json.loads(body)["error"]
    except (ValueError, KeyError, TypeError):
        return body[:500].decode(errors="replace")
