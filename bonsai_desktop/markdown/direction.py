"""Whether text reads from right to left."""

import functools
import re
from collections.abc import Iterable

_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdcf\ufdf0-\ufdff\ufe70-\ufefc]")
_WORD = re.compile(r"(?<!\w)[^\W\d_]\S*")
# Arabic and Hebrew are full of English terms, and may well begin with one.
SHARE_IF_FIRST, SHARE_OTHERWISE = 0.2, 0.55


def reads_right_to_left(texts: Iterable[str]) -> bool | None:
    """None if there are no words."""
    counts = [count for count in map(_count, texts) if count[1]]
    if not counts:
        return None
    share = sum(count[0] for count in counts) / sum(count[1] for count in counts)
    return share >= (SHARE_IF_FIRST if counts[0][2] else SHARE_OTHERWISE)


def has_right_to_left(text: str) -> bool:
    return not text.isascii() and bool(_RIGHT_TO_LEFT.search(text))


@functools.lru_cache(maxsize=1_024)
def _count(text: str) -> tuple[int, int, bool]:
    """The right-to-left words, all words, and whether the first is one."""
    words = [bool(_RIGHT_TO_LEFT.match(word)) for word in _WORD.findall(text)]
    return sum(words), len(words), any(words[:1])
