"""One page as lines of text, in reading order."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, repeat
from typing import Any, NamedTuple

from bonsai_desktop.documents.readers.document import picture_label, table
from bonsai_desktop.documents.readers.marks import Look
from bonsai_desktop.documents.readers.pdf.annotations import Annotations, Field
from bonsai_desktop.documents.readers.pdf.artwork import Artwork
from bonsai_desktop.documents.readers.pdf.blocks import blocks
from bonsai_desktop.documents.readers.pdf.columns import drawn_columns, in_reading_order
from bonsai_desktop.documents.readers.pdf.direction import RIGHT_TO_LEFT, logical
from bonsai_desktop.documents.readers.pdf.frame import Box
from bonsai_desktop.documents.readers.pdf.garbled import is_garbled
from bonsai_desktop.documents.readers.pdf.grid import Cell
from bonsai_desktop.documents.readers.pdf.rows import Phrases, Row
from bonsai_desktop.documents.readers.pdf.rules import Rules, rules_of
from bonsai_desktop.documents.readers.pdf.spans import Span, TextLayer
from bonsai_desktop.documents.readers.pdf.strikes import with_strikes
from bonsai_desktop.documents.readers.pdf.tables import (
    Headings,
    Table,
    cell_text,
    continued,
    may_go_on,
    table_of,
)
from bonsai_desktop.documents.readers.pdf.ticks import printed_boxes
from bonsai_desktop.documents.readers.pdf.turns import by_turn

# A scanner's stamp or a page number does not make a page text.
FEW_CHARACTERS = 120
# Shares of a page that pictures cover: on a scan, and where they are worth a mention.
_SCANNED, _ILLUSTRATED = 0.4, 0.05
# So many shapes on a page with hardly any text are outlined letters or a drawing.
_MANY_SHAPES = 200
GARBLED = "[This page's text layer is garbled. Read its picture instead.]"


class Line(NamedTuple):
    """A row of a table has its cells between bars. Any other line has one cell, or none."""

    text: str
    cells: list[Cell]
    in_table: bool = False


class _Block(NamedTuple):
    rows: list[Row]
    rules: Rules
    table: Table | None
    headless: bool


class Tables(NamedTuple):
    """The headings of a page's tables, from the last, and whether it has rows without any."""

    headings: list[Headings]
    headless: bool


class Layout:
    def __init__(self, pdf: Any, page: Any) -> None:
        artwork = Artwork(page)
        layer = TextLayer(page, artwork)
        notes = Annotations(pdf, page)
        letters = len("".join(layer.text.split()))
        covered = artwork.picture_area / math.prod(page.get_size())
        garbled = is_garbled(layer)
        if letters:
            drawn = covered > _SCANNED or artwork.shapes > _MANY_SHAPES
            self.scanned = garbled or (letters < FEW_CHARACTERS and drawn)
        else:
            self.scanned = bool(covered or artwork.shapes)
        # A picture that fills the page is a background, or the scan that this text was read from.
        self.illustrated = not self.scanned and _ILLUSTRATED < covered < 0.9
        self._remarks = [GARBLED] * garbled + [picture_label()] * self.illustrated
        self._blocks: list[_Block] = []
        fields = notes.fields + printed_boxes(artwork, layer, notes)
        for turn, spans in by_turn([] if garbled else layer.spans()):
            rules = rules_of(box.turned(turn) for box in artwork.rules)
            if artwork.rules or notes.strikes:
                strikes = rules_of(box.turned(turn) for box in notes.strikes).horizontal
                spans = with_strikes(spans, rules.horizontal, strikes, layer)
            fields = [field for field in fields if not _set_beside(field, spans, len(layer.text))]
            phrases = Phrases(layer)
            runs = drawn_columns(phrases.joined(spans), phrases, rules)
            if phrases.mirrored:
                rules = rules_of(box.turned(turn).mirrored() for box in artwork.rules)
            for part in in_reading_order(runs, rules, phrases.mirrored):
                self._blocks += (
                    _Block(block, rules, table_of(block, rules), may_go_on(block))
                    for block in blocks(part, rules, phrases)
                )
        self._remarks += [field.alone for field in fields if field.alone] + notes.comments

    def tables(self) -> Tables:
        found = [block.table.headings for block in reversed(self._blocks) if block.table]
        return Tables(list(filter(None, found)), any(block.headless for block in self._blocks))

    def lines(self, earlier: Callable[[], Iterable[Headings]]) -> Iterator[Line]:
        """`earlier` gives the headings of the tables that may go on from the pages before."""
        own: list[Headings] = []
        after_table = False
        for rows, rules, found, headless in self._blocks:
            if headless:
                fits = (continued(rows, rules, each) for each in chain(own, earlier()))
                found = next(filter(None, fits), found)
            if found:
                own = [found.headings, *own[:3]] if found.headings else own
                if after_table:
                    yield Line("", [])
                texts = table([cell_text(cell) for cell in cells] for cells in found.rows)
                yield from map(Line, texts.split("\n"), found.rows, repeat(True))
            else:
                for row in rows:
                    yield Line(cell_text([row.phrases]), [[row.phrases]])
            after_table = bool(found)
        yield from (Line(remark, []) for remark in self._remarks)


def _set_beside(field: Field, spans: list[Span], order: int) -> bool:
    """Adds it to the spans if the page has text on its line, or just above it."""
    turn = spans[0].turn
    box = field.box.turned(turn)
    line = Box(box.left, box.top, box.right, min(box.bottom, box.top + 24))
    level = [span for span in spans if line.top < span.base - span.size / 3 < line.bottom]
    if level:
        label = min(level, key=lambda span: max(span.left - box.right, box.left - span.right))
        base, size = label.base, label.size
    elif any(0 < box.top - span.base < 2 * span.size for span in spans):
        base, size = box.top + 10, 10
    else:
        return False
    text = logical(field.beside, False) if RIGHT_TO_LEFT.search(spans[0].text) else field.beside
    order += 3 * len(spans)
    spans.append(Span(box.left, box.right, base, size, turn, Look.PLAIN, order, order, text, base))
    return True
