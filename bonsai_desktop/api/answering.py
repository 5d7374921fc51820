"""Writes the engine's answer to a client, without ever making the engine wait for that client."""

import asyncio
import json
from collections.abc import Mapping
from typing import Any

from aiohttp import web

from bonsai_desktop.api.errors import ApiError, unsupported
from bonsai_desktop.api.response_events import Numbering
from bonsai_desktop.engine.protocol.relay import alias_of
from bonsai_desktop.owner.protocol import Ask, Frame
from bonsai_desktop.system.errors import explained
from bonsai_desktop.system.i18n import _

_STREAM_HEADERS = {"Content-Type": "text/event-stream", "Cache-Control": "no-cache"}
# The engine answers these with 500, on which clients try again.
_CLIENTS_FAULT = (
    b"[json.exception.",
    b"Failed to parse tools",
    b"Failed to parse messages",
    b"Invalid url value",
    b"Invalid uri format",
    b"Jinja Exception",
)
# How the engine answers a prompt of tokens while it has a projector loaded.
_WANTS_TEXT = b"type must be string, but is array"


async def answer(
    request: web.Request, ask: Ask, relay: Frame, model: Mapping[str, Any]
) -> web.StreamResponse:
    arrived: asyncio.Queue[Frame | None] = asyncio.Queue()
    work = asyncio.ensure_future(ask(relay, arrived.put_nowait))
    work.add_done_callback(lambda ended: arrived.put_nowait(None))
    theirs = _model_field(model["file"] if model["host"] else alias_of(model["file"]))
    ours = _model_field(model["name"])
    try:
        head = await arrived.get()
        if not head or not head["streams"]:
            await work
            assert head
            whole = _bytes(arrived.get_nowait()).replace(theirs, ours)
            if relay["route"] == "completions" and head["code"] != 200 and _WANTS_TEXT in whole:
                raise unsupported("prompt", _("A model that sees pictures takes text, not tokens."))
            blamed = head["code"] == 500 and any(sign in whole for sign in _CLIENTS_FAULT)
            status = 400 if blamed else head["code"]
            if blamed:
                whole = whole.replace(b'"code":500', b'"code":400').replace(
                    b'"server_error"', b'"invalid_request_error"'
                )
            return web.Response(body=whole, status=status, content_type="application/json")
        response = web.StreamResponse(status=head["code"], headers=_STREAM_HEADERS)
        await response.prepare(request)
        rest, numbering = b"", Numbering() if relay["route"] == "responses" else None
        while piece := await arrived.get():
            # Whole lines only, so that an error can follow wherever the stream breaks.
            lines, feed, rest = (rest + _bytes(piece)).rpartition(b"\n")
            lines = lines.replace(theirs, ours)
            await response.write((numbering.complete(lines) if numbering else lines) + feed)
        if error := work.exception():
            body = json.dumps(ApiError(503, "engine_failed", str(explained(error))).body)
            name = "" if relay["route"].endswith("completions") else "event: error\n"
            rest = f"\n{name}data: {body}\n\n".encode()
        await response.write_eof(rest)
        return response
    finally:
        if work.cancel():
            await asyncio.wait([work])


def _bytes(piece: Frame | None) -> bytes:
    return str(piece["bytes"]).encode("latin-1") if piece else b""


def _model_field(name: str) -> bytes:
    return b'"model":' + json.dumps(name, ensure_ascii=False).encode(errors="replace")
