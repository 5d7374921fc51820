"""Reads a JSON array item by item, or JSON Lines, holding little more than one item in memory.

The standard decoder does the parsing: unlike streaming parsers it takes NaN and half surrogate
pairs, which real exports hold, and reading can go on after a damaged item.
"""

import io
import json
import re
from collections.abc import Iterator
from typing import IO

from bonsai_desktop.chat.transfer.outcome import Skip

MAX_ITEM_LETTERS = 300_000_000
# Each of these costs far more memory than its one letter once it is parsed.
MAX_ITEM_MARKS = 5_000_000
_BLOCK = 1 << 20
_DECODER = json.JSONDecoder(strict=False)
_ITEM_START = re.compile(r"[^\s,\ufeff]")
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.?)*+"?|[\[\]{}]', re.DOTALL)


def read_items(file: IO[bytes]) -> Iterator[tuple[object, int]]:
    """Each item and its length. A `Skip` stands for one that could not be read."""
    encoding = json.detect_encoding(file.read(4))
    file.seek(0)
    with io.TextIOWrapper(file, encoding, errors="replace", newline="") as source:
        held, at, in_array, ended = "", 0, False, False
        while True:
            start = _ITEM_START.search(held, at)
            at = start.start() if start else len(held)
            if start and start[0] == ("]" if in_array else "["):
                in_array, at = not in_array, at + 1
                continue
            if start and (found := _item(held, at, in_array)):
                yield found[0], found[1] - at
                at = found[1]
                continue
            held, at = held[at:], 0
            if ended:
                if held or in_array:
                    yield Skip.DAMAGED, len(held)
                return
            # Doubling keeps the time spent on a long item linear.
            more = source.read(max(_BLOCK, min(len(held), MAX_ITEM_LETTERS - len(held))))
            if len(held) >= MAX_ITEM_LETTERS or _marks(held) + _marks(more) > MAX_ITEM_MARKS:
                yield Skip.TOO_LARGE, len(held)
                return
            held, ended = held + more, not more


def _marks(text: str) -> int:
    return sum(map(text.count, ",[{"))


def _item(held: str, at: int, in_array: bool) -> tuple[object, int] | None:
    """It and where it ends, or None if it goes on past what is held."""
    try:
        return _DECODER.raw_decode(held, at)
    except (ValueError, RecursionError):
        end = _closing_bracket(held, at) if in_array else held.find("\n{", at) + 1
        return (Skip.DAMAGED, end) if end else None


def _closing_bracket(held: str, at: int) -> int:
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(held, at):
        if (sign := held[token.start()]) != '"':
            depth += 1 if sign in "[{" else -1
            if depth <= 0:
                return token.end()
    return 0
