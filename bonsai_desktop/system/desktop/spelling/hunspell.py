"""Hunspell and its dictionaries, where Linux has them installed."""

import contextlib
import ctypes
import os
from ctypes import POINTER, byref, c_char_p, c_void_p
from pathlib import Path

LIBRARIES = ("libhunspell-1.7.so.0", "libhunspell-1.6.so.0")
FOLDERS = (
    "~/.local/share/hunspell",
    "/usr/local/share/hunspell",
    "/usr/share/hunspell",
    "/usr/share/myspell",
    "/usr/share/myspell/dicts",
)
# Those that Python knows by another name.
_ENCODINGS = {"microsoft-cp1251": "cp1251", "TIS620-2533": "tis-620"}


class Hunspell:
    def __init__(self, library: ctypes.CDLL, words: Path) -> None:
        library.Hunspell_create.restype = c_void_p
        library.Hunspell_get_dic_encoding.restype = c_char_p
        self._library = library
        rules = words.with_suffix(".aff")
        self._handle = c_void_p(library.Hunspell_create(bytes(rules), bytes(words)))
        encoding = library.Hunspell_get_dic_encoding(self._handle).decode()
        self._encoding: str = _ENCODINGS.get(encoding, encoding)

    def knows(self, word: str) -> bool:
        return bool(self._library.Hunspell_spell(self._handle, self._encoded(word)))

    def corrections(self, word: str) -> list[str]:
        found = POINTER(c_char_p)()
        count = self._library.Hunspell_suggest(self._handle, byref(found), self._encoded(word))
        words = [found[index].decode(self._encoding, "replace") for index in range(count)]
        self._library.Hunspell_free_list(self._handle, byref(found), count)
        return words

    def _encoded(self, word: str) -> bytes:
        return word.encode(self._encoding, "replace")


def dictionary_for(language: str) -> Hunspell | None:
    if words := _word_list(language):
        for name in LIBRARIES:
            with contextlib.suppress(OSError):
                return Hunspell(ctypes.CDLL(name), words)
    return None


def _word_list(language: str) -> Path | None:
    """The country's own, or else another of that language. DICPATH is Hunspell's variable."""
    names = [*os.environ.get("DICPATH", "").split(os.pathsep), *FOLDERS]
    folders = [Path(name).expanduser() for name in names if name]
    base = language.partition("_")[0]
    for pattern in (language, base, f"{base}_{base.upper()}", f"{base}_*"):
        for folder in folders:
            for words in sorted(folder.glob(f"{pattern}.dic")):
                if words.with_suffix(".aff").exists():
                    return words
    return None
