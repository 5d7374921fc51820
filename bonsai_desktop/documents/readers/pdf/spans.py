"""A page's text as spans: words that were drawn together, with their position and look."""

import ctypes
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby, islice, pairwise, repeat
from operator import attrgetter
from typing import Any

import pypdfium2.raw as raw

from bonsai_desktop.documents.readers.marks import Look
from bonsai_desktop.documents.readers.pdf import calls
from bonsai_desktop.documents.readers.pdf.artwork import Artwork
from bonsai_desktop.documents.readers.pdf.direction import RIGHT_TO_LEFT
from bonsai_desktop.documents.readers.pdf.frame import Box, box_of, shares
from bonsai_desktop.documents.readers.symbol_fonts import symbol_sign

# The `turn` of text that is not parallel to an edge of the page, such as a watermark.
SLANTED = 4
# A line to write on, which a value may be drawn over.
BLANK = re.compile(r"_{3,}|\.{5,}")
IDEOGRAPH = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]")
# PDFium marks a hyphen at a line's end, and cannot tell whether it belongs to the word.
_WORD = re.compile(r"[^\s\ufffe]+\ufffe?|\ufffe")
# For each turn: which sides of PDFium's rectangle a letter starts and ends at, and their sign.
_SIDES = [(0, 2, 1), (3, 1, 1), (2, 0, -1), (1, 3, -1), (0, 2, 1)]
_LAM_ALEF = re.compile("\u0644[\u0622\u0623\u0625\u0627]")
_LOOKS = {True: Look.PLAIN, False: Look.HIDDEN}
# What stands for a glyph whose font does not say which letter it is.
_NO_LETTER = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]")
# PDFium counts an emoji or a rare ideograph as two characters. A filler keeps the second's place.
_HALVES, _FILLER = re.compile(r"[\ud800-\udbff][\udc00-\udfff]"), "\ufeff"
_SYMBOL = re.compile(r"[\uf020-\uf0ff]")
_INVISIBLE = (raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP)


@dataclass(slots=True)
class Span:
    """Its position is on the page once turned clockwise by `turn` quarters, to stand upright.

    The text runs as it is drawn, from the left. `start` and `end` count PDFium's characters,
    and so give the drawing order.
    """

    left: float
    right: float
    base: float
    size: float
    turn: int
    look: Look
    start: int
    end: int
    text: str = ""
    # The baseline of its line: that of the neighbour, if it is raised or lowered.
    line: float = 0.0
    after_space: bool = False

    @property
    def box(self) -> Box:
        return Box(self.left, self.base - 0.85 * self.size, self.right, self.base + self.size / 4)


class TextLayer:
    def __init__(self, page: Any, artwork: Artwork) -> None:
        self._page, self._artwork, self._bounds = page, artwork, box_of(*page.get_bbox())
        self._owner = page.get_textpage()
        self.handle = ctypes.cast(self._owner.raw, calls.handle)
        self._rect, (self._to_rect, *_rest) = calls.results(ctypes.c_float, 4)
        self._matrix, self._to_matrix = calls.results(ctypes.c_float, 7)
        self._colour, self._to_colour = calls.results(ctypes.c_uint, 4)
        self.text = self._characters()
        self.has_right_to_left = not self.text.isascii() and bool(RIGHT_TO_LEFT.search(self.text))
        self._downwards = self._runs_downwards()

    def _characters(self) -> str:
        """One for each of PDFium's, so that an index into the text finds its position."""
        count = self._owner.count_chars()
        text: str = self._owner.get_text_range(errors="surrogatepass")
        if len(text) != count:
            codes = map(calls.char_code, repeat(self.handle), range(count))
            text = "".join(chr(code if 0 <= code < 0x110000 else 0) for code in codes)
        if not text.isascii():
            text = _SYMBOL.sub(self._symbol, _HALVES.sub(_whole, text))
        return _NO_LETTER.sub("\ufffd", text.replace("\x02", "\ufffe"))

    def _symbol(self, found: re.Match[str]) -> str:
        name = ctypes.create_string_buffer(128)
        raw.FPDFText_GetFontInfo(self._owner, found.start(), name, len(name), None)
        font = re.search(r"Symbol|Wingdings(?!\W?\d)", name.value.decode("latin-1"))
        return symbol_sign(font[0] if font else "", ord(found[0])).replace("\ufffd", found[0])

    def _runs_downwards(self) -> bool:
        """Chinese and Japanese may be set in vertical lines of upright letters."""
        if self.text.isascii():
            return False
        down = across = 0
        for one, other in pairwise(IDEOGRAPH.finditer(self.text, 0, 300)):
            calls.char_matrix(self.handle, one.start(), self._to_matrix[0])
            first, second = self.char_box(one.start()), self.char_box(other.start())
            width = first.right - first.left
            under = abs(first.left - second.left) < 1 and 0 < second.top - first.top < 1.3 * width
            down += under and abs(self._matrix[0]) > abs(self._matrix[1])
            across += not under
        return down > across

    def char_box(self, index: int) -> Box:
        calls.char_box(self.handle, index, self._to_rect)
        return box_of(*self._rect)

    def spans(self) -> list[Span]:
        """In drawing order."""
        if self.has_right_to_left:
            return self.letters(0, len(self.text), spaces=True)
        words: Iterable[tuple[int, int]] = map(re.Match.span, _WORD.finditer(self.text))
        blanks = "___" in self.text or "....." in self.text
        return self._spans(self._apart_from_blanks(words) if blanks else words, 0.5, blanks)

    def letters(self, start: int, end: int, spaces: bool = False) -> list[Span]:
        """A span for each glyph. That of a space has no text."""
        letters = (
            (index, index + 1)
            for index in range(start, end)
            if not self.text[index].isspace() or (spaces and self.typed_space(index))
        )
        glyphs = []
        place = attrgetter("left", "right", "base")
        for _place, (glyph, *others) in groupby(self._spans(letters, -math.inf, False), place):
            for other in others:
                glyph.text, glyph.end = glyph.text + other.text, other.end
            # PDFium reverses a ligature that runs from the right, unless it is one character.
            if others and _LAM_ALEF.fullmatch(glyph.text):
                glyph.text = glyph.text[::-1]
            glyphs.append(glyph)
        return glyphs

    def _apart_from_blanks(self, words: Iterable[tuple[int, int]]) -> Iterator[tuple[int, int]]:
        for start, end in words:
            cuts = {cut for blank in BLANK.finditer(self.text, start, end) for cut in blank.span()}
            yield from pairwise(sorted({start, end, *cuts}))

    def _spans(self, words: Iterable[tuple[int, int]], gap: float, blanks: bool) -> list[Span]:
        """Joins the words of one text object that are less than `gap` ems apart.

        The time of a long PDF is spent here, so only the ends of a word are looked up.
        """
        handle, text, rect, to_rect = self.handle, self.text, self._rect, self._to_rect
        char_object, char_box = calls.char_object, calls.char_box
        spans: list[Span] = []
        span, current = None, -1
        waiting = list(words)[::-1]
        while waiting:
            start, end = waiting.pop()
            if (address := char_object(handle, end - 1)) != current:
                if end - start > 1 and char_object(handle, start) != address:
                    waiting += reversed(self._by_object(start, end))
                    continue
                span, current = None, address
                base, size, turn, look = self._style(start, address)
                lead, trail, sign = _SIDES[turn]
            char_box(handle, start, to_rect)
            left = sign * rect[lead]
            char_box(handle, end - 1, to_rect)
            right = sign * rect[trail]
            if right - left > size * (0.6 * (end - start) + 0.9) and end - start > 1:
                # The spacing of letters can carry one to the next column.
                waiting += ((index, index + 1) for index in reversed(range(start, end)))
            elif (
                span
                and -size < left - span.right < gap * size
                and not (blanks and (BLANK.match(text, start) or BLANK.match(text, span.start)))
            ):
                span.right, span.end = right, end
            else:
                span = Span(left, right, base, size, turn, look, start, end, "", base)
                spans.append(span)
        for span in spans:
            span.text = " ".join(text[span.start : span.end].split()).replace("\ufffe", "-")
        if _FILLER in text:
            for span in spans:
                span.text = span.text.replace(_FILLER, "")
            return [span for span in spans if span.text or text[span.start] == " "]
        return spans

    def _by_object(self, start: int, end: int) -> list[tuple[int, int]]:
        cuts = [start]
        for _address, run in groupby(
            map(calls.char_object, repeat(self.handle), range(start, end))
        ):
            cuts.append(cuts[-1] + len(list(run)))
        return list(pairwise(cuts))

    def _style(self, index: int, address: int) -> tuple[float, float, int, Look]:
        """The baseline, size, turn and look of the text object that has this character."""
        item, colour = calls.handle(address), self._colour
        calls.char_matrix(self.handle, index, self._to_matrix[0])
        calls.font_size(item, self._to_matrix[6])
        a, b, c, d, x, y, scale = self._matrix[:]
        size, turn = _size_and_turn(a, b, c, d, scale)
        if size < 1:
            # A Type 3 font may have any scale of its own.
            box = self.char_box(index).turned(turn)
            size = max(size, box.bottom - box.top, 0.1)
        mode = self._artwork.modes.get(address, calls.render_mode(item))
        known = calls.fill_colour(item, *self._to_colour)
        filled = known and mode == raw.FPDF_TEXTRENDERMODE_FILL
        if mode in _INVISIBLE or (filled and not colour[3]):
            # On a picture, it is what a machine read from that picture.
            seen = _lies_on(self._artwork.pictures, self.char_box(index))
        elif filled and colour[0] > 250 and min(colour[:3]) > 250:
            box = self.char_box(index)
            seen = _lies_on(
                self._artwork.fills[:200] + self._artwork.pictures[:200], box
            ) or self._has_ink(box)
        else:
            seen = size >= 1.5 and (
                self._bounds.holds(x, -y) or _lies_on([self._bounds], self.char_box(index))
            )
        if self._downwards and turn == 0:
            box = self.char_box(index)
            turn, x = 3, (box.left + box.right) / 2
        return (-y, x, y, -x, -y)[turn], size, turn, _LOOKS[seen]

    def _has_ink(self, letter: Box) -> bool:
        """PDFium gives a gradient's colour as white, so only a picture of the page tells."""
        picture = self._picture
        box = [
            share * size
            for share, size in zip(shares(self._page, letter), picture.size * 2, strict=True)
        ]
        darkest, _lightest = picture.crop(box).getextrema() or (255, 255)
        return bool(darkest < 245)

    @cached_property
    def _picture(self) -> Any:
        return self._page.render(scale=800 / max(self._page.get_size()), grayscale=True).to_pil()

    def spaced(self, one: Span, other: Span) -> bool:
        """Whether a space lies between neighbours, of which `one` is on the left."""
        gap = (other.left - one.right) / max(one.size, other.size)
        if self.has_right_to_left:
            # PDFium moves the spaces of such a line about.
            return other.after_space or gap > 0.2
        if other.start == one.end:
            return gap > 0.5
        return gap > 0.13 or (other.start == one.end + 1 and self.text[one.end] != "\n")

    def typed_space(self, index: int) -> bool:
        """As against one that PDFium has put in a gap."""
        return self.text[index : index + 1] == " " and not calls.char_is_generated(
            self.handle, index
        )

    @cached_property
    def types_spaces(self) -> bool:
        """Some programs draw no spaces, but only leave gaps."""
        spaces = islice(re.finditer(" ", self.text), 100)
        return sum(self.typed_space(space.start()) for space in spaces) > 5


def _whole(halves: re.Match[str]) -> str:
    return halves[0].encode("utf-16", "surrogatepass").decode("utf-16") + _FILLER


@lru_cache(maxsize=256)
def _size_and_turn(a: float, b: float, c: float, d: float, scale: float) -> tuple[float, int]:
    size = abs(scale * (a * d - b * c)) / (math.hypot(a, b) or 1)
    angle = math.atan2(b * scale, a * scale) / (math.pi / 2)
    return size, round(angle) % 4 if abs(angle - round(angle)) < 0.1 else SLANTED


def _lies_on(boxes: list[Box], letter: Box) -> bool:
    x, y = (letter.left + letter.right) / 2, (letter.top + letter.bottom) / 2
    return any(box.holds(x, y) for box in boxes)
