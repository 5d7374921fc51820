"""How every reader writes the formatting that carries meaning. It is for the model."""

import re
from collections.abc import Iterable
from enum import Flag, auto
from itertools import groupby

_NUMBER = re.compile(r"[-+\u2212]?\d+(?:\.\d+)?")
# These mean the same on the line.
_ORNAMENT = re.compile(r"st|nd|rd|th|er|ère|ème|[®™©°ºª*†‡]+|\[.*]", re.IGNORECASE)
_LINE = re.compile(r"\S(?:.*\S)?")


class Look(Flag):
    PLAIN = 0
    RAISED = auto()
    LOWERED = auto()
    STRUCK = auto()
    HIDDEN = auto()


Run = tuple[str, Look]


def marked(runs: Iterable[Run]) -> str:
    """Neighbours that look alike share one mark, since programs split a word into many runs."""
    stretches = groupby((run for run in runs if run[0]), key=lambda run: Look.HIDDEN in run[1])
    return "".join(hidden(_seen(group)) if hide else _seen(group) for hide, group in stretches)


def raised(text: str, following: str = "") -> str:
    """`10^6` and `x^(n+1)`. The text that follows decides whether brackets must end the mark."""
    return text if _ORNAMENT.fullmatch(text.strip()) else _shifted("^", text, following)


def lowered(text: str, following: str = "") -> str:
    return _shifted("_", text, following)


def struck(text: str) -> str:
    return _LINE.sub(lambda line: f"~~{line[0]}~~", text)


def hidden(text: str) -> str:
    before, words, after = _parts(text)
    return f"{before}[Hidden: {words}]{after}" if words else text


def _seen(runs: Iterable[Run]) -> str:
    stretches = groupby(runs, key=lambda run: Look.STRUCK in run[1])
    return "".join(struck(_levels(group)) if gone else _levels(group) for gone, group in stretches)


def _levels(runs: Iterable[Run]) -> str:
    stretches = groupby(runs, key=lambda run: run[1])
    joined = [("".join(text for text, _look in group), look) for look, group in stretches]
    pieces = [""]
    for text, look in reversed(joined):
        shift = raised if Look.RAISED in look else lowered if Look.LOWERED in look else None
        pieces.append(shift(text, pieces[-1]) if shift else text)
    return "".join(reversed(pieces))


def _shifted(sign: str, text: str, following: str) -> str:
    before, words, after = _parts(text)
    if not words:
        return text
    following = (after or following)[:1]
    if _NUMBER.fullmatch(words):
        bare = not following.isdigit()
    else:
        bare = len(words) == 1 and not following.isalnum()
    return before + sign + (words if bare else f"({words})") + after


def _parts(text: str) -> tuple[str, str, str]:
    """The white space before, the words, and the white space after."""
    start, words = len(text) - len(text.lstrip()), text.strip()
    return text[:start], words, text[start + len(words) :]
