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
    """From the first sentence that no catalogue has, the text stays as it is."""
    if stored_in == i18n.language() or len(text) > LONGEST:
        return text
    known = [s for s in _sentences(stored_in, i18n.language()) if s.landmark in text]
    said = []
    while text and (found := _first_sentence(text, known)):
        said.append(found[0])
        text = found[1]
    return " ".join([*said, text]).strip()


def _first_sentence(text: str, known: list[_Sentence]) -> tuple[str, str] | None:
    """It in today's language, and the rest."""
    for sentence in known:
        if match := re.match(_pattern(sentence.template), text):
            today = string.Formatter().parse(i18n._(sentence.english))
            said = "".join(words + (match[name] if name else "") for words, name, *_ in today)
            return said, text[match.end() :]
    return None


def _pattern(template: str) -> str:
    pattern, seen = "", set()
    for words, name, *_ in string.Formatter().parse(template):
        pattern += re.escape(words)
        if name:
            # A value holds no sentence's end, or one sentence would swallow those before it.
            pattern += f"(?P={name})" if name in seen else rf"(?P<{name}>(?:(?!\. [A-Z]|。).)+?)"
            seen.add(name)
    return pattern + r"(?: |$)"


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
