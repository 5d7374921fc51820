"""Check boxes that are printed on the page, and whether a mark lies in them."""

import re

from bonsai_desktop.documents.readers.pdf.annotations import Annotations, Field
from bonsai_desktop.documents.readers.pdf.artwork import Artwork
from bonsai_desktop.documents.readers.pdf.frame import Box, around
from bonsai_desktop.documents.readers.pdf.spans import TextLayer

_EMPTY = re.compile("[☐□❏❐❑❒◻]")
_TICKS = "✓✔✗✘✕✖√●•■\u00d7Xx"
# More small shapes than this are a chart's points.
_MOST_SHAPES = 600


def printed_boxes(artwork: Artwork, layer: TextLayer, notes: Annotations) -> list[Field]:
    """The drawn ones. A box that is a letter is ticked in the layer's text, and ticks leave it."""
    typed = {each.start(): layer.char_box(each.start()) for each in _EMPTY.finditer(layer.text)}
    if len(artwork.marks) + len(artwork.dashes) / 4 + len(typed) > _MOST_SHAPES:
        return []
    outlines = _standing_alone(artwork.outlines + _squares(artwork.dashes))
    if not typed and not outlines:
        return []
    text = list(layer.text)
    letters = {at: layer.char_box(at) for at, letter in enumerate(text) if not letter.isspace()}
    marks = [mark for mark in artwork.marks if mark not in artwork.outlines] + notes.marks
    # A box may be drawn twice, or have a field on it.
    taken = [field.box for field in notes.fields]

    def is_ticked(box: Box, inside: list[int]) -> bool:
        ticks = [at for at in inside if text[at] in _TICKS]
        for at in ticks:
            text[at] = " "
        return bool(ticks) or any(_lies_in(mark, box) for mark in marks)

    for index, box in typed.items():
        if is_ticked(box, _letters_in(box, letters)):
            text[index] = "☒"
    fields = []
    for box in outlines + _filled_in(artwork.solids, outlines):
        inside = _letters_in(box, letters)
        if all(text[at] in _TICKS for at in inside) and not any(_lies_in(box, b) for b in taken):
            taken.append(box)
            sign = "☒" if is_ticked(box, inside) else "☐"
            fields.append(Field(box, sign, sign if inside else ""))
    layer.text = "".join(text)
    # Its sides part no cells.
    artwork.rules = [r for r in artwork.rules if not any(_lies_in(r, f.box) for f in fields)]
    return fields


def _squares(dashes: list[Box]) -> list[Box]:
    """Those whose four sides are drawn one after the other."""
    squares = []
    for sides in zip(*(dashes[start:] for start in range(4)), strict=False):
        box = around(list(sides))
        width, height = box.right - box.left, box.bottom - box.top
        across = sum(side.right - side.left > 0.7 * width for side in sides)
        down = sum(side.bottom - side.top > 0.7 * height for side in sides)
        if across == down == 2 and abs(width - height) < 0.2 * width:
            squares.append(box)
    return squares


def _standing_alone(boxes: list[Box]) -> list[Box]:
    """Boxes that touch are a table's cells, or take a letter each."""

    def touch(one: Box, other: Box) -> bool:
        across = max(one.left - other.right, other.left - one.right)
        down = max(one.top - other.bottom, other.top - one.bottom)
        return -3 < across < 0.5 and down < -3

    return [box for box in boxes if not any(touch(box, other) for other in boxes)]


def _filled_in(solids: list[Box], outlines: list[Box]) -> list[Box]:
    """Black boxes count only beside empty ones of their size: alone they are bullets."""
    widths = {round(box.right - box.left) for box in outlines}
    return [box for box in solids if any(abs(box.right - box.left - w) < 1.6 for w in widths)]


def _letters_in(box: Box, letters: dict[int, Box]) -> list[int]:
    return [
        at
        for at, (left, top, right, bottom) in letters.items()
        if box.left < (left + right) / 2 < box.right and box.top < (top + bottom) / 2 < box.bottom
    ]


def _lies_in(mark: Box, box: Box) -> bool:
    """A tick may jut out of its box."""
    left, top, right, bottom = mark
    return box.holds((left + right) / 2, (top + bottom) / 2) and (
        max(right - left, bottom - top) < 3 * (box.right - box.left)
    )
