"""OpenAI's package needs the indices in a Responses stream, which some servers leave out."""

import contextlib
import itertools
import json
from typing import Any

_DATA = b"data: "
_OF_A_PART = ("response.content_part.", "response.output_text.", "response.reasoning_text.")


class Numbering:
    """Adds the missing indices to the events of one Responses stream."""

    def __init__(self) -> None:
        self._sequence = itertools.count()
        # The ids of the output's items, in order.
        self._items: list[object] = []

    def complete(self, lines: bytes) -> bytes:
        """What an event has already stays as it is."""
        return b"\n".join(map(self._line, lines.split(b"\n")))

    def _line(self, line: bytes) -> bytes:
        if line.startswith(_DATA):
            with contextlib.suppress(ValueError, TypeError, KeyError, AttributeError):
                self._fill(event := json.loads(line[len(_DATA) :]))
                return _DATA + json.dumps(event, separators=(",", ":")).encode()
        return line

    def _fill(self, event: dict[str, Any]) -> None:
        kind, item = event["type"], event.get("item", {})
        event.setdefault("sequence_number", next(self._sequence))
        if "response" in event:
            event["response"].setdefault("output", [])
            return
        name = event.get("item_id") or item.get("id") or item.get("call_id")
        if kind == "response.output_item.added":
            self._items.append(name)
        if self._items:
            known = name in self._items
            event.setdefault(
                "output_index", self._items.index(name) if known else len(self._items) - 1
            )
        if kind.startswith(_OF_A_PART):
            event.setdefault("content_index", 0)
