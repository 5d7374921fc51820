"""A real llama-server behind a proxy that answers one question with a recorded reply."""

import asyncio
import contextlib
import json
import time

import aiohttp
from aiohttp import web

from benchmarks.servers import Server
from benchmarks.texts import as_tokens

QUESTION = "Tell me everything."
TOKENS_PER_SECOND = 300
PARTS = 5


class Replay(Server):
    def __init__(self, engine, text):
        super().__init__()
        self.tokens = as_tokens(text)
        # Called as each fifth of the reply begins, and after the last.
        self.on_part = lambda: None
        self.ended = asyncio.Event()
        self._engine = engine

    async def answer(self, request):
        content = await request.read()
        if request.path.endswith("/chat/completions"):
            body = json.loads(content)
            if body["messages"][-1]["content"] == QUESTION:
                return await self._replay(request, timed=body.get("timings_per_token"))
            return web.Response(body=_event({"content": "A title"}, "stop"))
        url = self._engine.url + request.path_qs
        async with aiohttp.request(request.method, url, data=content) as answer:
            kind = {"Content-Type": answer.headers.get("Content-Type", "")}
            return web.Response(body=await answer.read(), status=answer.status, headers=kind)

    async def _replay(self, request, timed):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        began = time.monotonic()
        for count, token in enumerate(self.tokens):
            if not count % (len(self.tokens) // PARTS):
                self.on_part()
            await asyncio.sleep(began + count / TOKENS_PER_SECOND - time.monotonic())
            await response.write(_event({"content": token}, written=count + 1 if timed else 0))
        self.on_part()
        await response.write(_event({}, "stop", len(self.tokens)) + b"data: [DONE]\n\n")
        self.ended.set()
        return response


def _event(delta, finish=None, written=0):
    chunk = {"choices": [{"finish_reason": finish, "index": 0, "delta": delta}]}
    if written:
        chunk["timings"] = {
            "predicted_n": written,
            "predicted_ms": 1000 * written / TOKENS_PER_SECOND,
            "predicted_per_second": TOKENS_PER_SECOND,
        }
    return f"data: {json.dumps(chunk)}\n\n".encode()


@contextlib.asynccontextmanager
async def replaying(engine, text):
    replay, app = Replay(engine, text), web.Application()
    app.router.add_route("*", "/{path:.*}", replay.answer)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", replay.port).start()
        yield replay
    finally:
        await runner.cleanup()
