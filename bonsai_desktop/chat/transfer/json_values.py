"""Takes values from JSON in which any field may be missing, null or of another type."""

import contextlib
import datetime
import json
import re
import time
from typing import Any

Fields = dict[str, Any]

_YEAR_2000 = 946_684_800
_DAY = 86_400
_TEXT_FIELDS = ("text", "content", "parts")
# An id, a time, an address or a constant.
_NO_WORDS = re.compile(r"[!-~]*|[\d\s:./+TZ-]*")


def at(value: object, *names: str) -> object:
    for name in names:
        value = fields(value).get(name)
    return value


def fields(value: object) -> Fields:
    return value if isinstance(value, dict) else {}


def items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def text(value: object) -> str:
    """SQLite refuses half a surrogate pair, and ends some texts at a NUL."""
    if not isinstance(value, str):
        return ""
    return value.encode(errors="replace").decode().replace("\0", "")


def as_text(value: object) -> str:
    """A string as it is, and any other value as JSON."""
    if value is None or isinstance(value, str):
        return text(value)
    try:
        return text(json.dumps(value, ensure_ascii=False))
    except RecursionError:
        return "…"


def holds_words(value: object, name: str = "") -> bool:
    """Whether a field of that name has something for a person to read, at any depth."""
    waiting = [(value, name in _TEXT_FIELDS)]
    while waiting:
        value, is_text = waiting.pop()
        if isinstance(value, str) and value.strip() and (is_text or not _NO_WORDS.fullmatch(value)):
            return True
        waiting += ((each, is_text) for each in items(value))
        waiting += ((each, name in _TEXT_FIELDS) for name, each in fields(value).items())
    return False


def key(value: object) -> str:
    """1, 1.0 and "1" name the same thing."""
    is_whole = type(value) is int or (isinstance(value, float) and value.is_integer())
    return str(value).removesuffix(".0") if is_whole else text(value)


def number(value: object, most: float = 1e15) -> float:
    return float(value) if isinstance(value, int | float) and 0 <= value <= most else 0.0


def moment(value: object) -> float:
    """In seconds, from seconds, milliseconds or ISO 8601; 0 if no chat can date from then."""
    if isinstance(value, str):
        with contextlib.suppress(ValueError, OverflowError, OSError):
            is_number = value.replace(".", "", 1).isdigit()
            value = (
                float(value) if is_number else datetime.datetime.fromisoformat(value).timestamp()
            )
    readings = (number(value), number(value) / 1000)
    return next((when for when in readings if _YEAR_2000 <= when <= time.time() + _DAY), 0.0)


def joined(texts: list[str]) -> str:
    return "\n\n".join(filter(None, texts))
