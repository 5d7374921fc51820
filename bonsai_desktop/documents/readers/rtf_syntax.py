"""RTF as a tree of groups, control words and text, and the fonts that decode the text."""

import contextlib
import re
import struct
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from bonsai_desktop.documents.readers.office import MAX_NODES
from bonsai_desktop.documents.readers.refusals import RefusalCause, UnreadableFileError
from bonsai_desktop.documents.readers.symbol_fonts import symbol_sign
from bonsai_desktop.documents.readers.text import as_labelled, code_page

_TOKEN = re.compile(
    rb"\\(?P<word>[a-zA-Z]++(?:-?\d{1,10})?) ?|(?P<text>[^\\{}]++)|(?P<open>\{)|(?P<close>\})"
    rb"|(?P<hex>(?:\\'[0-9a-fA-F]{2})++)|\\(?P<sign>.)",
    re.DOTALL,
)
_WIDE = re.compile(r"[^\0-\x7f]+")
_SIGNS = {b"~": "\xa0", b"_": "-"}
_CHARACTERS = {
    **{"tab": "\t", "line": "\n", "bullet": "•", "emdash": "—", "endash": "\u2013"},
    **{"lquote": "\u2018", "rquote": "\u2019", "ldblquote": "“", "rdblquote": "”"},
    **{"emspace": " ", "enspace": " ", "qmspace": " ", "zwj": "\u200d", "zwnj": "\u200c"},
}
# The code page of each character set that a font may name.
_CHARACTER_SETS = {
    **{0: 1252, 77: 10000, 78: 932, 79: 949, 80: 936, 81: 950, 85: 10006, 88: 10029, 89: 10007},
    **{128: 932, 129: 949, 130: 1361, 134: 936, 136: 950, 161: 1253, 162: 1254, 163: 1258},
    **{177: 1255, 178: 1256, 186: 1257, 204: 1251, 222: 874, 238: 1250, 254: 437, 255: 850},
}
_SYSTEMS = {"mac": 10000, "pc": 437, "pca": 850}


class Word(NamedTuple):
    """Without a number it has 1, which switches on."""

    name: str
    value: int = 1


class Group(list["Group | Word | bytes | bytearray | str"]):
    """Text is a bytearray while it still needs its font's code page. Raw data is bytes."""

    @property
    def name(self) -> str:
        """The control word that says what the group is."""
        first = (item for item in self[:2] if item != Word("*"))
        return item.name if isinstance(item := next(first, None), Word) else ""

    @property
    def optional(self) -> bool:
        return self[:1] == [Word("*")]

    def value(self, name: str, default: int = 0) -> int:
        words = (item for item in self if isinstance(item, Word) and item.name == name)
        return next(words, Word(name, default)).value

    def groups(self, name: str) -> Iterator["Group"]:
        """At any depth."""
        for item in self:
            if isinstance(item, Group):
                yield from [item] if item.name == name else item.groups(name)


class Fonts:
    def __init__(self, root: Group) -> None:
        system = next((page for name, page in _SYSTEMS.items() if root.value(name)), 0)
        self._page, self._default = root.value("ansicpg", system), root.value("deff")
        self._pages: dict[int, int] = {}
        self._names: dict[int, str] = {}
        font = 0
        for table in root.groups("fonttbl"):
            # Each font may have a group of its own, or not.
            for item in (
                i for each in table for i in (each if isinstance(each, Group) else [each])
            ):
                match item:
                    case Word("f", number):
                        font = number
                    case Word("fcharset", number) if number in _CHARACTER_SETS:
                        self._pages[font] = _CHARACTER_SETS[number]
                    case Word("cpg", number):
                        self._pages[font] = number
                    case bytearray():
                        self._names.setdefault(font, item.decode("latin-1").strip(" ;"))

    @staticmethod
    def symbol(font: str, code: int) -> str:
        sign = symbol_sign(font, code)
        # Symbol has its digits and most punctuation where other fonts do.
        plain = code <= 0x20 or (font == "Symbol" and chr(code) in "!#%&()+,-./0123456789:;<=>?")
        return chr(code) if plain else sign

    def decoded(self, text: bytes | bytearray | str, font: int | None) -> str:
        font = self._default if font is None else font
        name = self._names.get(font, "")
        if name == "Symbol" or name.startswith("Wingdings"):
            codes = map(ord, text) if isinstance(text, str) else text
            return "".join(self.symbol(name, c & 0xFF if c >> 8 == 0xF0 else c) for c in codes)
        if isinstance(text, str):
            return text
        if text.isascii():
            return text.decode()
        page = self._pages.get(font, self._page) or 1252
        try:
            return text.decode(code_page(page))
        except (LookupError, UnicodeError):
            return as_labelled(bytes(text), code_page(self._page))


def whole(text: str) -> str:
    """A character past 65,535 comes in two halves."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def parsed(data: bytes) -> Group:
    """What follows a closing brace that came too early stays in the document."""
    with contextlib.suppress(UnicodeError):
        # Scripts that fill in a template write UTF-8, which RTF does not provide for.
        data = data if data.isascii() else _WIDE.sub(_escaped, data.decode()).encode()
    if data.count(b"\\") + data.count(b"{") > MAX_NODES:
        raise UnreadableFileError(RefusalCause.MEMORY)
    stack = [(root := Group(), 1)]
    at, skip, closed = data.index(b"{") + 1, 0, False
    while found := _TOKEN.match(data, at):
        at, kind, (group, fallback) = found.end(), found.lastgroup or "", stack[-1]
        token = found[kind]
        if kind == "open":
            group.append(inner := Group())
            stack.append((inner, fallback))
        elif kind == "close" and len(stack) > 1:
            stack.pop()
        elif kind == "close":
            closed = True
        elif kind == "word":
            word = _word(token)
            if word.name == "u":
                group.append(chr(word.value % 0x10000))
                # Stand-ins for older programs follow it.
                skip = fallback
                continue
            if word.name == "uc":
                stack[-1] = group, max(0, word.value)
            elif word.name == "bin":
                group.append(data[at : (at := at + max(0, word.value))])
            elif word.name not in _CHARACTERS:
                group.append(word)
            elif not skip:
                group.append(_CHARACTERS[word.name])
        elif kind == "sign" and token not in b"\\{}":
            sign = Word("par" if token in b"\r\n" else token.decode("latin-1"))
            group.append(_SIGNS.get(token, sign))
        else:
            if kind == "hex":
                token = bytes.fromhex(token.replace(b"\\'", b"").decode())
            else:
                token = token.translate(None, b"\r\n\0")
            token, skip = token[skip:], max(0, skip - len(token))
            # A character of two bytes may be written half in hexadecimal.
            if group and isinstance(last := group[-1], bytearray):
                last += token
            elif token:
                group.append(bytearray(token))
            continue
        skip = 0
    if not closed:
        raise UnreadableFileError(RefusalCause.DAMAGED)
    return root


def _escaped(found: re.Match[str]) -> str:
    halves = struct.iter_unpack("<H", found[0].encode("utf-16-le"))
    return "{\\uc0" + "".join(f"\\u{half}" for (half,) in halves) + "}"


@lru_cache(maxsize=4096)
def _word(token: bytes) -> Word:
    name = token.rstrip(b"-0123456789")
    return Word(name.decode(), int(token[len(name) :] or 1))
