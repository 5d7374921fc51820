"""Sentences that were stored in one language, put into today's."""

import functools
import re
import string
from typing import NamedTuple

from bonsai_desktop.system import i18n

# Longer text is no message of ours, and would only cost time.
LONGEST = 1_000


class _Sentence(NamedTuple):
    english: str
    # As it was in the stored language, and the longest words of that, for a quick look.
    template: str
    landmark: str


def retranslated(text: str, stored_in: str) -> str:
    """Text that is not wholly of the catalogue's sentences stays as it is."""
    if stored_in == i18n.language() or len(text) > LONGEST:
        return text
    known = [s for s in _sentences(stored_in, i18n.language()) if s.landmark in text]
    # By where a sentence ends, all up to there in today's language. A name may hold a full stop.
    said: dict[int, list[str]] = {0: []}
    for end in (match.end() for match in re.finditer(r"[.。](?: |$)", text)):
        for start in sorted(said, reverse=True):
            if sentence := _in_todays_language(text[start:end].rstrip(" "), known):
                said[end] = [*said[start], sentence]
                break
    return " ".join(said.get(len(text), [text]))


def _in_todays_language(text: str, known: list[_Sentence]) -> str:
    for sentence in known:
        if match := re.fullmatch(_pattern(sentence.template), text):
            today = string.Formatter().parse(i18n._(sentence.english))
            return "".join(words + (match[name] if name else "") for words, name, *_ in today)
    return ""


def _pattern(template: str) -> str:
    pattern, seen = "", set()
    for words, name, *_ in string.Formatter().parse(template):
        pattern += re.escape(words)
        if name:
            pattern += f"(?P={name})" if name in seen else f"(?P<{name}>.+?)"
            seen.add(name)
    return pattern


@functools.cache
def _sentences(stored_in: str, today: str) -> list[_Sentence]:
    """The most exact first. English has no catalogue, so today's lists its sentences."""
    is_english = stored_in == i18n.ENGLISH
    entries = getattr(i18n.catalogue(today if is_english else stored_in), "_catalog", {})
    found = []
    for english, translated in entries.items():
        if isinstance(english, str) and english.endswith(".") and "\x04" not in english:
            template = english if is_english else translated
            if landmark := max(re.split(r"\{[^}]*\}|[{}]", template), key=len).strip(" ."):
                found.append(_Sentence(english, template, landmark))
    return sorted(found, key=lambda sentence: -len(sentence.landmark))
