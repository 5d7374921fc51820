"""Asks the engine for each completion, and passes on what a `Writer` makes of them."""

import json
from collections.abc import Iterable, Iterator
from typing import Protocol

from bonsai_desktop.api.requests.preparing import Prepared
from bonsai_desktop.api.shaping import Body
from bonsai_desktop.engine.protocol.sse import DONE, EventReader
from bonsai_desktop.owner.protocol import Ask, Frame, OnFrame

# The engine's, during a long read. It keeps an impatient client waiting.
_PING = ":\n\n"


class Writer(Protocol):
    """Writes one reply: `add` and `end` for a stream, or `whole`."""

    def add(self, chunk: Body, choice: int) -> Iterable[Body]: ...

    def end(self) -> Iterable[Body | str]: ...

    def whole(self, completions: list[Body]) -> Body: ...

    def failed(self, error: Body) -> Body: ...


def translated(ask: Ask, prepared: Prepared, writer: Writer) -> Ask:
    """Answers a relay as the owner would, if the engine knew the client's protocol."""

    async def asking(relay: Frame, send: OnFrame) -> Frame:
        reply = _Reply(writer, send)
        for choice, body in enumerate(prepared.bodies):
            reply.begin(choice)
            await ask(relay | {"route": prepared.route, "body": body}, reply.hear)
            if reply.has_failed:
                return {}
        reply.end()
        return {}

    return asking


class _Reply:
    def __init__(self, writer: Writer, send: OnFrame) -> None:
        self.has_failed = False
        self._writer = writer
        self._send = send
        self._streams = False
        self._completions: list[Body] = []
        self.begin(0)

    def begin(self, choice: int) -> None:
        self._choice = choice
        self._head: Frame = {}
        self._reader = EventReader()

    def hear(self, frame: Frame) -> None:
        if "code" in frame:
            self._head = frame
            if frame["streams"] and not self._streams:
                self._streams = True
                self._send(frame)
            return
        data = frame["bytes"].encode("latin-1")
        if self._head["streams"]:
            if data.startswith(_PING.encode()):
                self._send({"bytes": _PING})
            self._send_events(self._events_in(data))
        elif self._head["code"] == 200:
            self._completions.append(json.loads(data.decode(errors="replace")))
        else:
            self.has_failed = True
            if self._streams:
                self._send_events([self._writer.failed(json.loads(data)["error"])])
            else:
                self._send(self._head)
                self._send(frame)

    def end(self) -> None:
        if self._streams:
            self._send_events(self._writer.end())
        else:
            self._send({"code": 200, "streams": False})
            self._send({"bytes": _json(self._writer.whole(self._completions))})

    def _events_in(self, data: bytes) -> Iterator[Body]:
        for name, text in self._reader.feed(data):
            if text == DONE:
                continue
            chunk = json.loads(text)
            if error := chunk.get("error") or (name == "error" and chunk):
                self.has_failed = True
                yield self._writer.failed(error)
            else:
                yield from self._writer.add(chunk, self._choice)

    def _send_events(self, events: Iterable[Body | str]) -> None:
        if text := "".join(map(_spelled, events)):
            self._send({"bytes": text})


def _spelled(event: Body | str) -> str:
    if isinstance(event, str):
        return f"data: {event}\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {_json(event)}\n\n"


def _json(value: Body) -> str:
    """ASCII, which is the same in the frames' Latin-1."""
    return json.dumps(value, separators=(",", ":"))
