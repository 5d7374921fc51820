"""Tells a text layer that does not say what the page shows."""

import re

from bonsai_desktop.documents.readers.pdf import calls
from bonsai_desktop.documents.readers.pdf.spans import TextLayer

# What a font without a table of its letters gives.
_UNREADABLE = re.compile(r"[\ue000-\uf8ff\ufffd]")
# Words of another alphabet, in a font that claims to be Western.
_ACCENTS_ALONE = re.compile(r"[À-ÿ]{4,}")
# The joined letters of an Indian script, given as letters of any other.
_STRAY_IN_INDIC = re.compile(r"[\u0900-\u0dff][\u0100-\u08ff\ue000-\uf8ff\ufffd]")
_ARABIC_WORD = re.compile(r"[\u0621-\u063a\u0641-\u064a]{3,}")
# No Arabic word has a letter three times running, or a final form before its end.
_NOT_ARABIC = re.compile(r"(.)\1\1|\u0629.{2}")
_SPELLABLE = re.compile(r"\W*(?:[A-Z]?[a-z]*[aeiouy][a-z]*|[AEIOU][a-z]*|[\d.,:/-]+)\W*")
_SAMPLE, _FEW_WORDS = 2_000, 10


def is_garbled(layer: TextLayer) -> bool:
    text = layer.text
    if len(_UNREADABLE.findall(text)) > len("".join(text.split())) / 4:
        return True
    words = text[:_SAMPLE].split()
    if len(words) >= _FEW_WORDS and not text.isascii():
        if len(_ACCENTS_ALONE.findall(text, 0, _SAMPLE)) > len(words) / 3:
            return True
        if len(_STRAY_IN_INDIC.findall(text, 0, _SAMPLE)) > len(words) / 20:
            return True
        arabic = _ARABIC_WORD.findall(text) if layer.has_right_to_left else []
        if sum(bool(_NOT_ARABIC.search(word)) for word in arabic) > max(3, len(arabic) / 20):
            return True
    # Without a table PDFium takes the codes for letters, which is often right.
    probes = range(0, len(text), len(text) // 20 + 1)
    unmapped = sum(calls.char_is_unmapped(layer.handle, index) > 0 for index in probes)
    if unmapped <= len(probes) / 2:
        return False
    plain = sum(len(word) for word in words if _SPELLABLE.fullmatch(word) or _is_capitals(word))
    return plain < sum(map(len, words)) / 4


def _is_capitals(word: str) -> bool:
    return word.isalpha() and word.isupper() and sum(map(word.count, "AEIOU")) >= len(word) / 3
