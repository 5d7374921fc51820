"""The terms by which a passage is indexed and a question is looked up."""

import functools
import itertools
import re
from typing import NamedTuple

from bonsai_desktop.system.folding import UNSPACED, folded
from bonsai_desktop.system.resources import read_toml

# FTS5 stems English. In other languages, words of one stem mostly share their first letters.
STEM_LETTERS = 5
MOST_TERMS = 48
_LONGEST_CODE_START = 3
# Vowel signs of the Indic scripts, which Python does not count as letters.
_SIGNS = "\u0900-\u0963\u0970-\u0dff"
# Letters and digits are parted, so that E24, E-24 and e 24 are all the phrase "e 24".
_PIECE = re.compile(rf"([{UNSPACED}]+)|\d+|(?:[^\W\d_{UNSPACED}]|[{_SIGNS}])+")
_THOUSANDS = re.compile(r"(?<=\d)[,.'](?=\d{3}(?!\d))")


class Terms(NamedTuple):
    """A passage as its two FTS5 columns hold it."""

    words: str
    stems: str


def terms_of(text: str) -> Terms:
    words = _pieces(_plain(text))
    return Terms(" ".join(words), " ".join(_stem(word) for word in words if _has_stem(word)))


def phrases_of(question: str) -> dict[str, float]:
    """FTS5 queries, each with its weight. Only letters and digits of the question reach them."""
    typed = [pieces for word in _plain(question).split() if (pieces := _pieces(word))]
    phrases: dict[str, float] = {}
    for pieces, following in itertools.zip_longest(typed, typed[1:], fillvalue=[""]):
        if len(pieces[-1]) <= _LONGEST_CODE_START and following[0].isdigit():
            phrases[_phrase([pieces[-1], following[0]])] = 1.0
        if is_code := len(pieces) > 1 and any(map(str.isdigit, pieces)):
            phrases[_phrase(pieces)] = 1.0 if re.search(f"[{UNSPACED}]", "".join(pieces)) else 2.0
        for piece in pieces:
            if len(piece) == 1 and re.match(f"[{UNSPACED}]", piece):
                phrases.setdefault(_phrase([piece]) + "*", 1.0)
            elif piece not in filler_words() and (len(piece) > 1 or piece.isdigit()):
                phrases.setdefault(_phrase([piece]), 0.5 if is_code or _has_stem(piece) else 1.0)
                if _has_stem(piece):
                    phrases[f'stems: "{_stem(piece)}"'] = 0.5
    # Of a long message, the start and the end say most of what is asked.
    items = list(phrases.items())
    return dict(items[: MOST_TERMS // 2] + items[-MOST_TERMS // 2 :])


def words_of(text: str) -> list[str]:
    return _pieces(_plain(text))


@functools.cache
def filler_words() -> frozenset[str]:
    """Those of any question. A manual has few of them, so they would count as rare."""
    return frozenset(folded(" ".join(read_toml("questions.toml")["filler"].values())).split())


def _plain(text: str) -> str:
    return _THOUSANDS.sub("", folded(text))


def _pieces(text: str) -> list[str]:
    pieces = []
    for match in _PIECE.finditer(text):
        if (run := match[1]) and len(run) > 1:
            pieces += [run[at : at + 2] for at in range(len(run) - 1)]
        else:
            # E-09 is also typed as E9.
            pieces.append(match[0].lstrip("0") or "0")
    return pieces


def _phrase(pieces: list[str]) -> str:
    return f'words: "{" ".join(pieces)}"'


def _has_stem(word: str) -> bool:
    return len(word) >= STEM_LETTERS and not word.isdigit()


def _stem(word: str) -> str:
    return word[:STEM_LETTERS]
