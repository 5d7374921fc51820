"""Finds the words of a text that are prose, and not addresses, paths or code."""

import re
import unicodedata
from collections.abc import Iterator

FENCE = "```"
APOSTROPHES = "'\u2019"
LONGEST_WORD = 40
# How far back to look for the start of a line.
LONGEST_LINE = 2_000

_OPENERS = "([\"'*“„«»¿¡\u2018"
_CLOSERS = ")]\"'*”“«».,;:!?…\u2019"
_PIECES = re.compile(
    r"""
    ```.*?(?:```|\Z)                    # a block of code, also while it is being written
    | `[^`\n]*`?
    | ^(?:[ ]{4}|\t)(?:(?!```)[^\n])*   # an indented line
    | ^[^\n`]*(?:[{}]|\);)$             # a line that ends as code does
    | (?P<prose>[^\s`\u2013\u2014]+)
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
# These put no spaces between words, so that a run of letters is no word.
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")


def words_in(text: str, start: int = 0) -> Iterator[tuple[int, str]]:
    """Each with its place, from the line that holds `start` on."""
    start = max(text.rfind("\n", 0, start) + 1, start - LONGEST_LINE)
    if text.count(FENCE, 0, start) % 2:
        end = text.find(FENCE, start)
        start = len(text) if end < 0 else end + len(FENCE)
    for piece in _PIECES.finditer(text, start):
        if prose := piece["prose"]:
            opened = prose.lstrip(_OPENERS)
            place = piece.end() - len(opened)
            parts = opened.rstrip(_CLOSERS).split("-")
            if all(map(_is_word, parts)):
                for part in parts:
                    # A capital further in marks an abbreviation, or a name from code.
                    if len(part) > 1 and part[1:] == part[1:].lower():
                        yield place, part
                    place += len(part) + 1


def _is_word(text: str) -> bool:
    return 0 < len(text) <= LONGEST_WORD and all(map(_is_letter, text))


def _is_letter(sign: str) -> bool:
    if unicodedata.category(sign)[0] in "LM":
        return not unicodedata.name(sign, "").startswith(_UNSPACED)
    return sign in APOSTROPHES
