"""Colours code with Pygments."""

import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from pygments import token
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from bonsai_desktop.markdown.pieces import Run, Runs

# Code is coloured in stretches, so that a growing block costs no more than its last stretch.
USUAL_STRETCH, LONGEST_STRETCH = 24, 96
# Some lexers take quadratic time on one long line.
MOST_CHARACTERS = 12_000

_LOADER = ThreadPoolExecutor(1, "lexers")
_COLOURS = (
    (token.Comment, "quiet"),
    (token.Keyword, "accent"),
    (token.Operator.Word, "accent"),
    (token.Name.Tag, "accent"),
    (token.Generic.Inserted, "accent"),
    (token.Generic.Deleted, "warning"),
    (token.Number, "warning"),
    (token.String, "blue"),
    (token.Name.Builtin, "purple"),
    (token.Name.Function, "purple"),
    (token.Name.Class, "purple"),
    (token.Name.Decorator, "purple"),
    (token.Name.Attribute, "purple"),
)


def highlighted(code: str, language: str) -> Iterator[Runs]:
    """One item for each line."""
    lines = code.split("\n")
    for start, end in itertools.pairwise([*stretch_starts(lines), len(lines)]):
        yield from _stretch("\n".join(lines[start:end]), language)


def stretch_starts(lines: Sequence[str]) -> list[int]:
    starts = [0]
    for index, line in enumerate(lines):
        at_top_level = index > 0 and not lines[index - 1].strip() and line[:1].strip()
        if index - starts[-1] >= (USUAL_STRETCH if at_top_level else LONGEST_STRETCH):
            starts.append(index)
    return starts


def language_in(info: str) -> str:
    """Of what follows a fence, such as python:app.py or js title="app.js"."""
    return re.split(r"[\s:,{]", info.strip(), maxsplit=1)[0][:32]


def is_loaded(language: str) -> bool:
    """If not, it soon will be."""
    return _loading(language).done()


def file_name_for(language: str, stem: str) -> str:
    lexer = _lexer(language)
    patterns = list(lexer.filenames) if lexer else []
    if language.capitalize() in patterns:
        # Such as Dockerfile and Makefile.
        return language.capitalize()
    endings = [pattern[2:] for pattern in patterns if re.fullmatch(r"\*\.\w+", pattern)]
    if language.lower() in ("csv", "tsv", "svg"):
        return f"{stem}.{language.lower()}"
    return f"{stem}.{next(iter(endings), 'txt')}"


@functools.lru_cache(maxsize=64)
def _stretch(code: str, language: str) -> tuple[Runs, ...]:
    lexer = _lexer(language) if len(code) <= MOST_CHARACTERS else None
    tokens = (
        [(kind, text) for _at, kind, text in lexer.get_tokens_unprocessed(code + "\n")]
        if lexer
        else []
    )
    if "".join(text for _kind, text in tokens) != code + "\n":
        # No lexer, or one that rewrites what it reads.
        return tuple((Run(line),) if line else () for line in code.split("\n"))
    lines: list[list[Run]] = [[]]
    for kind, text in tokens:
        colour = _colour(kind)
        for number, part in enumerate(text.split("\n")):
            if number:
                lines.append([])
            line = lines[-1]
            if line and (line[-1].colour == colour or not part.strip()):
                line[-1] = line[-1]._replace(text=line[-1].text + part)
            elif part:
                line.append(Run(part, colour=colour))
    return tuple(map(tuple, lines[:-1]))


@functools.cache
def _colour(kind: token._TokenType) -> str:
    return next((colour for family, colour in _COLOURS if token.is_token_subtype(kind, family)), "")


def _lexer(language: str) -> Lexer | None:
    return _loading(language).result() if language else None


@functools.lru_cache(maxsize=32)
def _loading(language: str) -> Future[Lexer | None]:
    """A lexer compiles hundreds of patterns, which takes long enough to be felt."""
    return _LOADER.submit(_load, language)


def _load(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language)
    except ClassNotFound:
        return None
