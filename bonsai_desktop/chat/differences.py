"""What differs between two versions of a message, word by word."""

import difflib
import re
from collections.abc import Sequence
from enum import Enum, auto

from bonsai_desktop.system.folding import UNSPACED

_WORD = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+ ?|\s")
# Comparing takes the square of the length, so longer texts go line by line.
MOST_WORDS = 4_000


class Change(Enum):
    KEPT = auto()
    REMOVED = auto()
    ADDED = auto()


def most_alike(earlier: Sequence[str], text: str) -> str:
    """The version that it was probably made from, which is not stored. Of equals, the latest."""
    words = _WORD.findall(text)

    def likeness(other: str) -> float:
        return difflib.SequenceMatcher(None, _WORD.findall(other), words).quick_ratio()

    return max(reversed(earlier), key=likeness)


def differences(before: str, after: str) -> list[tuple[Change, str]]:
    old, new = _WORD.findall(before), _WORD.findall(after)
    if is_long := max(len(old), len(new)) > MOST_WORDS:
        old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    runs = []
    for kind, a, b, c, d in difflib.SequenceMatcher(None, old, new, is_long).get_opcodes():
        if kind == "equal":
            runs.append((Change.KEPT, "".join(old[a:b])))
        else:
            # A last word gains a space when more is written after it, or loses one.
            if a < b and c < d and (word := old[a].rstrip()) and word == new[c].rstrip():
                runs.append((Change.KEPT, word))
            else:
                word = ""
            for change, words in ((Change.REMOVED, old[a:b]), (Change.ADDED, new[c:d])):
                runs.append((change, "".join(words).removeprefix(word)))
    return [run for run in runs if run[1]]
