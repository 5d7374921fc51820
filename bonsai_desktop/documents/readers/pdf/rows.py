"""From spans to rows of phrases. A phrase is text with no wide gap or rule in it."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import groupby, pairwise
from operator import attrgetter

from bonsai_desktop.documents.readers.marks import Look, marked
from bonsai_desktop.documents.readers.pdf.direction import (
    RIGHT_TO_LEFT,
    logical,
    reads_from_right,
)
from bonsai_desktop.documents.readers.pdf.rules import Parallels
from bonsai_desktop.documents.readers.pdf.spans import BLANK, Span, TextLayer

# What begins an item of a list.
MARKER = re.compile(r"[^\w\s]|o|\(?(?:\d{1,3}|[a-zA-Z]|[ivxIVX]{1,5})[.)]|\[\w{1,8}]|[\d.]+\.")
_SENTENCE_END = re.compile(r"[^\W\d]{2}\W?[.?!]\W?$")
# In ems: gaps that end a phrase, and that do so between two digits.
_WIDE, _WIDE_IN_NUMBER = 0.9, 0.65


@dataclass(slots=True)
class Phrase:
    """On a page that reads from the right, `left` and `right` are those of its mirror image."""

    left: float
    right: float
    text: str
    spans: list[Span]


@dataclass(slots=True)
class Row:
    base: float
    size: float
    phrases: list[Phrase]


class Phrases:
    """Makes the rows of one page, and splits their phrases."""

    def __init__(self, layer: TextLayer) -> None:
        self._layer = layer
        self.mirrored = layer.has_right_to_left and reads_from_right(layer.text)

    def rows(self, spans: list[Span], dividers: Parallels) -> list[Row]:
        """From the top down, given spans that are `joined`."""
        lines: list[list[Span]] = []
        for span in sorted(spans, key=attrgetter("line")):
            first = lines[-1][0] if lines else None
            if first and span.line - first.line < 0.55 * min(span.size, first.size):
                lines[-1].append(span)
            else:
                lines.append([span])
        return [self._row(line, dividers) for line in lines]

    def joined(self, spans: list[Span]) -> list[Span]:
        """Joins what was drawn letter by letter, and gives raised text its neighbour's line."""
        if self._layer.has_right_to_left:
            spans = _from_left(spans)
        if not spans:
            return []
        joined = spans[:1]
        host = spans[0]
        for span in spans[1:]:
            last = joined[-1]
            gap, rise = span.left - last.right, host.base - span.base
            size = max(host.size, span.size)
            near = -size < gap < size / 2
            if (
                -size < gap < 0.1 * size
                and not _overprints(last, span)
                and abs(last.base - span.base) < 0.05 * size
                and (last.size, last.look) == (span.size, span.look)
                and span.left >= last.left - 0.2 * size
                and not (BLANK.match(last.text) or BLANK.match(span.text))
            ):
                last.text += " " * self._layer.spaced(last, span) + span.text
                last.right, last.end = max(last.right, span.right), span.end
                continue
            joined.append(span)
            if (
                near
                and len(host.text) == 1
                and host.size > 2 * span.size
                and rise > 0.9 * span.size
            ):
                # A drop cap.
                host.base, host.line, host.size = span.base, span.line, span.size
            elif near and span.size < 0.95 * host.size and -0.6 * size < rise < 0.7 * size:
                span.line = host.line
                continue
            elif near and host.size < 0.95 * span.size and -0.7 * size < rise < 0:
                host.line = span.line
            elif gap > -size and abs(rise) < (0.6 if near else 0.3) * min(host.size, span.size):
                # So a line of a skewed scan stays one.
                span.line = host.line
            host = span
        return joined

    def _row(self, spans: list[Span], dividers: Parallels) -> Row:
        if len(spans) == 1:
            return Row(spans[0].line, spans[0].size, [self.phrase(spans)])
        spans = [span for span in spans if not _is_written_on(span, spans)]
        spans.sort(key=attrgetter("left"))
        groups, right = [spans[:1]], spans[0].right
        for index, span in enumerate(spans[1:], 1):
            gap, middle = span.left - right, span.base - span.size / 3
            ruled = gap > 0 and dividers.cross(right - 1, span.left + 1, middle, middle)
            if ruled or self._ends_phrase(spans, index, gap):
                groups.append([])
            groups[-1].append(span)
            right = max(right, span.right)
        phrases = [self.phrase(group) for group in groups]
        main = max(spans, key=attrgetter("size"))
        return Row(main.line, main.size, phrases[::-1] if self.mirrored else phrases)

    def _ends_phrase(self, spans: list[Span], index: int, gap: float) -> bool:
        last, span = spans[index - 1], spans[index]
        if gap <= 0:
            return _overprints(last, span)
        gap /= max(last.size, span.size)
        next_drawn = span.start - last.end in (0, 1) or self._layer.has_right_to_left
        if gap > _WIDE:
            ends_sentence = gap < 2 and _SENTENCE_END.search(last.text) and span.text[0].isalpha()
            return not next_drawn or not (ends_sentence or _is_stretched(spans, index))
        digits = last.text[-1].isdigit() + span.text[0].isdigit()
        if digits == 2 and gap > _WIDE_IN_NUMBER:
            return True
        # A spreadsheet's number nearly touches the next cell, but no space was typed between.
        return (
            digits > 0
            and gap > 0.1
            and (last.size, last.base) == (span.size, span.base)
            and not self._layer.has_right_to_left
            and self._layer.types_spaces
            and not self._layer.typed_space(last.end)
            and not self._layer.typed_space(span.start - 1)
        )

    def phrase(self, spans: list[Span]) -> Phrase:
        """Given spans from the left."""
        first = spans[0]
        if len(spans) == 1 and first.look is Look.PLAIN and not self._layer.has_right_to_left:
            return Phrase(first.left, first.right, first.text, spans)
        looks = _looks(spans)
        runs = [(first.text, looks[0])]
        for index, (last, span) in enumerate(pairwise(spans), 1):
            if self._layer.spaced(last, span):
                alike = looks[index - 1] is looks[index]
                runs.append((" ", looks[index] if alike else Look.PLAIN))
            runs.append((span.text, looks[index]))
        text = "".join([text for text, _look in runs])
        if self._layer.has_right_to_left and RIGHT_TO_LEFT.search(text):
            from_right = self.mirrored or reads_from_right(text)
            runs = [
                (logical("".join(text for text, _look in group), from_right), look)
                for look, group in groupby(runs, key=lambda run: run[1])
            ]
            text = marked(runs[::-1] if from_right else runs)
        elif looks.count(Look.PLAIN) < len(looks):
            text = marked(runs)
        left, right = first.left, max([span.right for span in spans])
        return (
            Phrase(-right, -left, text, spans)
            if self.mirrored
            else Phrase(left, right, text, spans)
        )

    def split(self, row: Row, guides: list[Phrase]) -> Row:
        """Parts cells that nearly touch, where an edge is in line with one of the guides'."""
        parts = []
        for phrase in row.phrases:
            parts += self._parts(phrase, guides) if len(phrase.spans) > 1 else [phrase]
        return Row(row.base, row.size, parts)

    def _parts(self, phrase: Phrase, guides: list[Phrase]) -> list[Phrase]:
        under = [each for each in guides if each.left < phrase.right and phrase.left < each.right]
        several = len(under) > 1
        over_figures = several and any(each.text[-1].isdigit() for each in under)
        groups = [phrase.spans[:1]]
        for last, span in pairwise(phrase.spans):
            gap = (span.left - last.right) / span.size
            starts = any(abs(each.spans[0].left - span.left) < 1 for each in under)
            ends = any(abs(each.spans[-1].right - last.right) < 1 for each in under)
            in_line = (several and (starts or ends)) or (starts and last.text[-1].isdigit())
            if (gap > 0.1 and in_line) or (gap > _WIDE and over_figures):
                groups.append([])
            groups[-1].append(span)
        if len(groups) == 1:
            return [phrase]
        return [self.phrase(group) for group in (groups[::-1] if self.mirrored else groups)]


def _overprints(one: Span, other: Span) -> bool:
    """A cell's text may run under the next cell's. An accent or a script is no such case."""
    return (
        one.right - other.left > 0.3 * other.size
        and min(len(one.text), len(other.text)) > 2
        and one.base == other.base
    )


def _is_stretched(spans: list[Span], index: int) -> bool:
    """In a justified line, the gaps between words are all alike."""
    near = spans[max(index - 2, 0) : index + 2]
    gaps = [other.left - one.right for one, other in pairwise(near)]
    return (
        any(abs(one - other) < 0.1 * spans[index].size for one, other in pairwise(gaps))
        and any(span.text.islower() or span.after_space for span in near)
        and not any(" " in span.text for span in near)
        and sum(span.text[-1].isdigit() for span in near) < 2
    )


def _from_left(glyphs: list[Span]) -> list[Span]:
    """Sorts each stretch of a line. A vowel sign goes before its letter, to follow it when read."""
    stretches: list[list[Span]] = []
    signs = []
    for glyph in glyphs:
        if glyph.text and all(map(unicodedata.combining, glyph.text)):
            signs.append(glyph)
        elif stretches and abs(stretches[-1][0].base - glyph.base) < 0.7 * glyph.size:
            stretches[-1].append(glyph)
        else:
            stretches.append([glyph])
    for sign in signs if stretches else []:
        line = [
            glyph
            for stretch in stretches
            if abs(stretch[0].base - sign.base) < sign.size
            for glyph in stretch
            if glyph.text
        ]
        letter = min(
            line or stretches[0],
            key=lambda glyph: (
                abs(glyph.left + glyph.right - sign.left - sign.right) + abs(glyph.base - sign.base)
            ),
        )
        reversed_later = RIGHT_TO_LEFT.match(sign.text)
        letter.text = sign.text + letter.text if reversed_later else letter.text + sign.text
    for stretch in stretches:
        stretch.sort(key=lambda glyph: glyph.left + glyph.right)
        for one, other in pairwise(stretch):
            other.after_space = not one.text
    return [glyph for stretch in stretches or [signs] for glyph in stretch if glyph.text]


def _is_written_on(span: Span, line: list[Span]) -> bool:
    return bool(BLANK.fullmatch(span.text)) and any(
        other.left < span.right - span.size
        and span.left + span.size < other.right
        and not BLANK.fullmatch(other.text)
        for other in line
    )


def _looks(spans: list[Span]) -> list[Look]:
    """Adds which spans are raised or lowered."""
    looks = [span.look for span in spans]
    if len({span.base for span in spans}) == 1:
        return looks
    largest = max(span.size for span in spans)
    main = max(spans, key=lambda span: (span.size > 0.95 * largest, len(span.text)))
    level = Look.PLAIN
    for index, span in enumerate(spans):
        smaller = span.size < 0.95 * main.size
        gaps = [b.left - a.right for a, b in pairwise(spans[max(index - 1, 0) : index + 2])]
        rise = (main.base - span.base) / main.size
        attached = min(gaps) < 0.15 * main.size or (smaller and (len(span.text) < 3 or level))
        if attached and rise > (0.15 if smaller else 0.25) and (smaller or len(span.text) < 5):
            level = Look.RAISED
        elif attached and smaller and rise < -0.08:
            level = Look.LOWERED
        else:
            level = Look.PLAIN
        looks[index] |= level
    return looks
