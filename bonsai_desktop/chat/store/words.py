"""Text as the search index holds it: no accents, one letter case, and Chinese a sign a word."""

import re

from bonsai_desktop.system.folding import UNSPACED
from bonsai_desktop.system.folding import folded as folded

_UNSPACED = re.compile(f"[{UNSPACED}]")


def searchable(text: str) -> str:
    return _UNSPACED.sub(r" \g<0> ", folded(text)).replace("\0", " ")


def places(text: str, wanted: str) -> list[tuple[int, int]]:
    """Where `wanted` stands in the text, whatever the accents and letter case."""
    if not (wanted := folded(wanted)):
        return []
    if text.isascii():
        return [match.span() for match in re.finditer(re.escape(wanted), text.lower())]
    if wanted not in folded(text):
        return []
    letters = [folded(letter) for letter in text]
    sources = [at for at, letter in enumerate(letters) for _part in letter]
    matches = re.finditer(re.escape(wanted), "".join(letters))
    return [(sources[match.start()], sources[match.end() - 1] + 1) for match in matches]
