"""Reads the server-sent events of a chat completion."""

import json
import re
from collections.abc import Iterator
from typing import Any

from bonsai_desktop.engine.events import Done, Progress, Text, Thinking, ToolCall
from bonsai_desktop.engine.log_filter import without_chat
from bonsai_desktop.engine.protocol.sse import DONE, EventReader
from bonsai_desktop.engine.protocol.think_tags import ThinkTags
from bonsai_desktop.system.errors import BonsaiError, Remedy
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.units import MIB

LONGEST_LINE = 16 * MIB
# llama-server's words, and those of vLLM and OpenAI.
_CONTEXT_FULL = re.compile(r"context (?:size|length)(?: \(| is )?(\d{1,9})?", re.IGNORECASE)
# Finish reasons with which the server, and not the model, ended a reply.
_BROKEN_OFF = ("abort", "error", "content_filter")


class RequestRefusedError(BonsaiError):
    """The engine is well, and declined this request."""


class ContextFullError(RequestRefusedError):
    # As the server gave it; 0 if it did not.
    context = 0


class ReplyStream:
    """Takes bytes in any pieces."""

    def __init__(self) -> None:
        self.refusal: RequestRefusedError | None = None
        self.id = ""
        # The server has said that nothing more will come.
        self.ended = False
        self._reader = EventReader()
        self._tags = ThinkTags()
        self._calls: dict[object, ToolCall] = {}
        self._finish_reason = ""
        self._timings: dict[str, Any] = {}

    def feed(self, data: bytes) -> Iterator[Progress | Thinking | Text | ToolCall]:
        """Raises RequestRefusedError at an event without end."""
        if self._reader.held > LONGEST_LINE:
            raise refusal("an event that does not end")
        for name, text in self._reader.feed(data):
            if self.ended:
                return
            if text.startswith(DONE):
                self.ended = True
                if not (self._finish_reason or self.refusal):
                    yield from self._finish("stop")
                return
            try:
                chunk = json.loads(text)
                is_bare_error = name == "error" and not (
                    isinstance(chunk, dict) and "error" in chunk
                )
                yield from self._events({"error": chunk} if is_bare_error else chunk)
            except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
                self.refusal = refusal({"message": "an event that cannot be read"})

    def result(self) -> Done | None:
        """None if the stream broke off before the reply ended."""
        if not self._finish_reason or self._finish_reason in _BROKEN_OFF:
            return None
        timings = self._timings
        written = int(timings.get("predicted_n", 0))
        return Done(
            hit_limit=self._finish_reason == "length",
            tokens_written=written,
            # After one token the engine reports a million a second.
            tokens_per_second=timings.get("predicted_per_second", 0) if written > 1 else 0,
            tokens_read=int(timings.get("prompt_n", 0)),
            tokens_read_per_second=timings.get("prompt_per_second", 0),
            tokens_reused=int(timings.get("cache_n", 0)),
            tokens_guessed=int(timings.get("draft_n_accepted", 0)),
        )

    def _events(self, chunk: dict[str, Any]) -> Iterator[Progress | Thinking | Text | ToolCall]:
        self.id = self.id or str(chunk.get("id", ""))
        if chunk.get("error"):
            self.refusal = refusal(chunk["error"])
        if timings := chunk.get("timings"):
            self._timings = {name: _amount(value) for name, value in timings.items()}
        if progress := chunk.get("prompt_progress"):
            cached, done, total = (
                int(_amount(progress[n])) for n in ("cache", "processed", "total")
            )
            yield Progress(
                max(0, done - cached),
                max(0, done - cached, total - cached),
                _amount(progress.get("time_ms")) / 1000,
            )
        if chunk.get("stop") is True:
            # How /completion ends.
            self._finish_reason = "stop"
        for choice in chunk.get("choices") or ():
            delta = choice.get("delta") or {}
            if thought := delta.get("reasoning_content") or delta.get("reasoning"):
                yield Thinking(_storable(thought))
            if text := delta.get("content"):
                yield from self._tags.feed(_storable(text))
            for piece in delta.get("tool_calls") or ():
                self._add_to_call(piece)
            if reason := choice.get("finish_reason"):
                yield from self._finish(reason)

    def _finish(self, reason: str) -> Iterator[Thinking | Text | ToolCall]:
        self._finish_reason = reason
        yield from self._tags.end()
        calls, self._calls = self._calls, {}
        if reason in _BROKEN_OFF:
            self.refusal = self.refusal or _broken_off(reason)
        else:
            yield from calls.values()

    def _add_to_call(self, piece: dict[str, Any]) -> None:
        index, function = piece.get("index", piece.get("id")), piece.get("function") or {}
        call = self._calls.get(index, ToolCall("", "", ""))
        self._calls[index] = ToolCall(
            call.id or _storable(piece.get("id") or ""),
            call.name or _storable(function.get("name") or ""),
            call.arguments + _storable(function.get("arguments") or ""),
        )


def _amount(value: object) -> float:
    """0 for what no count or speed can be."""
    return value if isinstance(value, int | float) and 0 <= value < 1e12 else 0


def _storable(text: str) -> str:
    """JSON can spell half a surrogate pair, which no file or database can hold."""
    return text.encode(errors="replace").decode()


def _broken_off(reason: str) -> RequestRefusedError:
    if reason == "content_filter":
        return RequestRefusedError(_("The server's content filter broke this reply off."))
    return RequestRefusedError(_("The server broke this reply off."))


def key_refused() -> RequestRefusedError:
    what, advice = (
        _("The server does not accept this key."),
        _("Check it under Settings, Servers and sharing, or in BONSAI_HOST_KEY."),
    )
    return RequestRefusedError(what, advice, remedy=Remedy.SERVER_SETTINGS)


def refusal(error: Any) -> RequestRefusedError:
    # It may quote the chat, which must stay out of logs and bug reports.
    message = without_chat(str(error.get("message", "") if isinstance(error, dict) else error))
    if full := _CONTEXT_FULL.search(message):
        problem = ContextFullError(
            _("This is more text than the model can hold in one chat."),
            _("The model has not read it. Send less at once, or start a new chat."),
            details=message,
            remedy=Remedy.NEW_CHAT,
        )
        problem.context = int(full[1] or 0)
        return problem
    if "image input is not supported" in message:
        what, advice = _("This model cannot see pictures."), _("Choose one that can.")
        return RequestRefusedError(what, advice, details=message, remedy=Remedy.CHOOSE_MODEL)
    if "Failed to load image" in message:
        what, advice = _("The model could not read a picture."), _("Send another in a new chat.")
        return RequestRefusedError(what, advice, details=message, remedy=Remedy.NEW_CHAT)
    if "Failed to parse input" in message or "does not match the expected" in message:
        what = _("The model wrote something that is not text.")
        return RequestRefusedError(what, _("Try again."), details=message)
    return RequestRefusedError(
        _("The engine could not answer this."), _("Try again."), details=message
    )
