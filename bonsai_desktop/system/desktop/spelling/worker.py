"""Answers questions about words, a line of JSON each. It ends at once where there is no checker."""

import itertools
import json
import os
import sys
import unicodedata
from collections.abc import Sequence
from typing import Protocol

from bonsai_desktop.system.processes.workers import Report

if sys.platform == "win32":
    from bonsai_desktop.system.desktop.spelling.windows import dictionary_for
elif sys.platform == "darwin":
    from bonsai_desktop.system.desktop.spelling.macos import dictionary_for
else:
    from bonsai_desktop.system.desktop.spelling.hunspell import dictionary_for

MOST_CORRECTIONS = 6


class Dictionary(Protocol):
    def knows(self, word: str) -> bool: ...

    def corrections(self, word: str) -> list[str]: ...


def work(arguments: list[str], report: Report) -> None:
    if sys.platform != "win32":
        import resource

        # A crash must not put what was typed on the disk.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Without the main language's dictionary, the others would mark nearly every word.
    if not (main := dictionary_for(arguments[0])):
        return
    dictionaries = [main, *filter(None, map(dictionary_for, arguments[1:]))]
    # A windowed program has no sys.stdin or sys.stdout, but it has the descriptors.
    with os.fdopen(0, "rb", closefd=False) as source, os.fdopen(1, "wb", closefd=False) as output:
        for line in source:
            question, words = json.loads(line)
            output.write(json.dumps(_answer(dictionaries, question, words)).encode() + b"\n")
            output.flush()


def _answer(dictionaries: Sequence[Dictionary], question: str, words: list[str]) -> list[str]:
    if question == "check":
        return [word for word in words if not any(d.knows(_plain(word)) for d in dictionaries)]
    # The best of each language first.
    ranks = itertools.zip_longest(*(d.corrections(_plain(words[0])) for d in dictionaries))
    return list(dict.fromkeys(word for rank in ranks for word in rank if word))[:MOST_CORRECTIONS]


def _plain(word: str) -> str:
    """As dictionaries spell accents and apostrophes."""
    return unicodedata.normalize("NFC", word).replace("\u2019", "'")
