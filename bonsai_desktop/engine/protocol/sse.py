"""Splits a stream of server-sent events, as the HTML standard lays them out."""

import codecs
import json
import re
from collections.abc import Iterator

# The data with which OpenAI's protocol ends a stream.
DONE = "[DONE]"
# And nothing else: text may hold U+2028.
_LINE_END = re.compile(rb"\r\n|\r|\n")


class EventReader:
    """Takes bytes in any pieces, and gives the name and the data of each event."""

    def __init__(self) -> None:
        self._rest = bytearray()
        self._after_return = False
        self._name = ""
        self._data: list[str] = []
        self._data_size = 0

    @property
    def held(self) -> int:
        """The size of what is not yet a whole event."""
        return len(self._rest) + self._data_size

    def feed(self, data: bytes) -> Iterator[tuple[str, str]]:
        if not data:
            return
        # The two halves of one line's end may come apart.
        fresh = data.removeprefix(b"\n") if self._after_return else data
        self._after_return = data.endswith(b"\r")
        self._rest += fresh
        if not _LINE_END.search(fresh):
            return
        *lines, rest = _LINE_END.split(self._rest)
        self._rest = bytearray(rest)
        for line in lines:
            yield from self._read(line.removeprefix(codecs.BOM_UTF8).decode(errors="replace"))

    def _read(self, line: str) -> Iterator[tuple[str, str]]:
        name, _colon, value = line.partition(":")
        value = value.removeprefix(" ")
        if name == "event":
            self._name = value
        elif name in ("data", "error"):
            # The second is how older builds of llama-server name an error.
            self._name = "error" if name == "error" else self._name
            self._data.append(value)
            self._data_size += len(value) + 1
        # Some servers leave the empty line out, so a first line that is whole does not wait for it.
        if not line or (name in ("data", "error") and len(self._data) == 1 and _is_whole(value)):
            name, text = self._name, "\n".join(self._data).strip()
            self._name, self._data, self._data_size = "", [], 0
            if text:
                yield name, text


def _is_whole(text: str) -> bool:
    try:
        return text.strip() == DONE or isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False
