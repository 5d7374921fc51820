"""What a question's wording says about where to look."""

import functools
import re
from pathlib import PurePosixPath

from bonsai_desktop.documents.index.listing import MOST_FILES
from bonsai_desktop.documents.index.terms import filler_words, words_of
from bonsai_desktop.system.folding import folded
from bonsai_desktop.system.resources import read_toml

# Of a long message, only so much of each end is taken for the question.
_ENDS = 1_000
_LONGEST_MEMORY = 400
# A title, an initial or "No. 5" ends none.
_SENTENCE = re.compile(
    r".*?(?:(?<!\b\w)(?<!\b(?:Dr|Mr|Ms|St))(?<!\bMrs)[.!] (?!\d)|[?\uff1f؟。]|$)"
)


def is_about_the_whole(text: str) -> bool:
    """Files sent with no words are to be read, too."""
    plain = _plain(text)
    is_other = is_about_the_reply(text) or asks_which_files(text)
    return not plain or bool(_any_of("whole").search(plain) and not is_other)


def is_about_the_reply(text: str) -> bool:
    return bool(_any_of("about_the_reply").search(_plain(text)))


def asks_which_files(text: str) -> bool:
    return bool(_any_of("which_files").search(_plain(text)))


def with_page_numbers(text: str, last: int, current: int) -> str:
    """With a number for "the last page" or "the next page". 0 stands for one that is not known."""
    numbers = {"first": 1, "last": last, "next": current and current + 1, "previous": current - 1}
    for which, pattern in _wordings()["relative_pages"].items():
        if numbers[which] > 0 and re.search(pattern, _plain(text)):
            return f"{text} page {numbers[which]}"
    return text


def is_about_earlier_chats(text: str) -> bool:
    return bool(_any_of("earlier_chats").search(_plain(text)))


def to_remember(text: str) -> str:
    """Of "Remember that I am vegetarian", the last three words. Empty for any other message."""
    line = text.strip().partition("\n")[0]
    if len(line) > _LONGEST_MEMORY:
        return ""
    if match := _any_of("remember", re.IGNORECASE).match(line):
        fact = str(_SENTENCE.findall(line, match.end())[0])
        if re.search("[?\uff1f؟]", fact) and not match["polite"]:
            return ""
    else:
        match = _any_of("remember_that", re.IGNORECASE).match(line)
        fact = match[1] if match else ""
    fact = fact.strip().rstrip(".!?。")
    return fact[:1].upper() + fact[1:]


def asks_to_forget(text: str) -> bool:
    return bool(_any_of("forget").match(_plain(text)))


def asks_for_chart(text: str) -> bool:
    return bool(_any_of("chart").search(_plain(text)))


def named_pages(text: str) -> list[range]:
    """As in "page 70", "pp. 3-5" and "pages 3 and 9"."""
    words = _wordings()["pages"]
    span = rf"(\d{{1,5}})(?:\s*(?:{words['to']})\s*(\d{{1,5}}))?(?!\d)"
    start = rf"(?<![a-z'.])(?:{folded(words['word'])})\s*(?!\d+\s*[章条节])"
    found = re.finditer(rf"{start}{span}(?:\s*(?:{words['and']})\s*{span})*", _plain(text))
    pairs = (pair for match in found for pair in re.findall(span, match[0]))
    return [pages for a, b in pairs if (pages := range(int(a), int(b or a) + 1))]


def names_exactly(text: str, file_name: str) -> bool:
    """With its ending, as in "lease.pdf"."""
    name, plain = _name_with_ending(file_name), _plain(text)
    is_there = name and name in plain
    return bool(is_there and re.search(rf"(?<![a-z\d_-]){re.escape(name)}(?![a-z\d])", plain))


def names_loosely(words: set[str], file_name: str) -> bool:
    """Whether the question has every word of the name, as "the lease" has of "Lease 2024.pdf"."""
    return bool((own := _name_words(file_name)) and own <= words)


@functools.cache
def _wordings() -> dict[str, dict[str, str]]:
    return read_toml("questions.toml")


@functools.lru_cache(MOST_FILES)
def path_words(file_name: str) -> frozenset[str]:
    """With those of its folders."""
    return frozenset(words_of(file_name.rpartition(".")[0]))


@functools.lru_cache(MOST_FILES)
def _name_with_ending(file_name: str) -> str:
    path = PurePosixPath(file_name)
    return folded(path.name) if path.suffix else ""


@functools.lru_cache(MOST_FILES)
def _name_words(file_name: str) -> set[str]:
    words = words_of(PurePosixPath(file_name).stem)
    return {word for word in words if not word.isdigit() and len(word) > 1} - filler_words()


@functools.cache
def _any_of(kind: str, flags: int = 0) -> re.Pattern[str]:
    return re.compile("|".join(_wordings()[kind].values()), flags)


@functools.lru_cache(1)
def _plain(text: str) -> str:
    ends = text if len(text) <= 2 * _ENDS else f"{text[:_ENDS]} {text[-_ENDS:]}"
    return " ".join(folded(ends).split())
