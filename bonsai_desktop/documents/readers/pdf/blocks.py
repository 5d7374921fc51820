"""Finds the stretches of rows that may be tables."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from bonsai_desktop.documents.readers.pdf.rows import Phrase, Phrases, Row
from bonsai_desktop.documents.readers.pdf.rules import Rules

_FIGURE = re.compile(r"\W*(?:[A-Z]{1,3}\W*)?\d[\d\W]*(?:[A-Za-z]{1,3}\W*)?")
# In ems, from one baseline to the next: lines of one cell, rows, and rows with empty ones between.
TIGHT, _LOOSE, _FAR = 1.5, 3.6, 8
# So many lines in a row under the first heading alone are a paragraph.
_MOST_LONE_LINES = 4


def is_figure(text: str) -> bool:
    """A number or an amount, with its sign, currency or unit."""
    return bool(_FIGURE.fullmatch(text))


def is_year(text: str) -> bool:
    return bool(re.fullmatch(r"(?:FY ?|Q\d ?)?(?:19|20)\d\d|[QH]\d", text))


def has_values(phrases: Iterable[Phrase]) -> bool:
    """A year is none, since it may head a column."""
    return any(is_figure(each.text) and not is_year(each.text) for each in phrases)


def _is_heading(row: Row) -> bool:
    return len(row.phrases) > 2 and not _has_figure(row.phrases)


def _has_figure(phrases: list[Phrase]) -> bool:
    return any(is_figure(phrase.text) for phrase in phrases)


def in_line(one: Phrase, other: Phrase) -> bool:
    left, right = one.left - other.left, one.right - other.right
    return abs(left) < 1.5 or abs(right) < 1.5 or abs(left + right) < 3


def blocks(rows: list[Row], rules: Rules, phrases: Phrases) -> Iterator[list[Row]]:
    """Every row is in one block. A line of prose is a block by itself."""
    done = start = 0
    while start < len(rows):
        cells = _abreast(rows, start, start + 1)
        block = _block(rows, start, cells, rules, phrases) if len(cells) > 1 else []
        if block:
            first = start
            while first > max(done, start - 3) and _begins_a_cell(rows, first - 1, cells, phrases):
                first -= 1
            yield from ([row] for row in rows[done:first])
            yield [phrases.split(row, cells) for row in rows[first:start]] + block
            done = start + len(block)
        start += len(block) or 1
    yield from ([row] for row in rows[done:])


def _abreast(rows: list[Row], index: int, other: int) -> list[Phrase]:
    """A row's phrases, with the other row's if centred cells have put them half a line apart."""
    row = rows[index]
    if len(row.phrases) > 1 or other == len(rows):
        return row.phrases
    near = rows[other]
    if abs(near.base - row.base) < 0.85 * row.size and abs(near.size - row.size) < 0.2 * row.size:
        both = sorted(row.phrases + near.phrases, key=lambda phrase: phrase.left)
        if all(a.right < b.left and min(len(a.text), len(b.text)) > 1 for a, b in pairwise(both)):
            return both
    return row.phrases


def _begins_a_cell(rows: list[Row], index: int, cells: list[Phrase], phrases: Phrases) -> bool:
    """The first line of a tall cell, or headings that are so close as to pass for a sentence."""
    row, below = phrases.split(rows[index], cells), rows[index + 1]
    return (
        below.base - row.base < TIGHT * below.size
        and (len(row.phrases) > 2 or row.phrases[0].left > cells[0].right)
        and _most_covered(row.phrases, cells) == 1
    )


def _block(
    rows: list[Row], start: int, cells: list[Phrase], rules: Rules, phrases: Phrases
) -> list[Row]:
    block = [rows[start]]
    fullest = latest = cells
    kept, lone, resumed = 1, 0, 0
    for index in range(start + 1, len(rows)):
        row, above = rows[index], block[-1]
        pitch = (row.base - above.base) / min(row.size, above.size)
        ruled = rules.vertical.cross(
            fullest[0].right, fullest[-1].left, above.base - above.size / 2, row.base - row.size / 2
        )
        if len(row.phrases) > 1 or ruled or len(fullest) > 2:
            row = phrases.split(row, fullest)
        if not ruled and index > resumed and not _goes_on(block, row, pitch, fullest, latest):
            resumed = _resumes(rows, index, fullest, latest)
            if not resumed:
                break
        block.append(row)
        if len(row.phrases) > 1:
            latest, fullest = row.phrases, max(fullest, row.phrases, key=len)
            kept, lone = len(block), 0
        elif ruled or len(_abreast(rows, index, index - 1)) > 1:
            kept, lone = len(block), 0
        elif row.phrases[0].left > fullest[0].right:
            if kept == len(block) - 1 and (pitch < TIGHT or _ends_table(row, latest)):
                kept = len(block)
        elif (lone := lone + 1) >= _MOST_LONE_LINES:
            break
    # The fullest row may have come late.
    return [
        phrases.split(row, fullest) if len(row.phrases) < len(fullest) else row
        for row in block[:kept]
    ]


def _resumes(rows: list[Row], index: int, fullest: list[Phrase], latest: list[Phrase]) -> int:
    """Where values go on in the same columns, below a section's title or a gap, or else 0."""
    for at in range(index, min(index + _MOST_LONE_LINES, len(rows))):
        above, row = rows[at - 1], rows[at]
        if len(fullest) < 3 or row.base - above.base > _FAR * max(row.size, above.size):
            break
        if len(row.phrases) > 2:
            aligned = sum(any(in_line(a, b) for b in fullest + latest) for a in row.phrases)
            fits = aligned > 1 and _most_covered(row.phrases, fullest) < 2
            # With no title between, only headings are worth holding on to.
            due = len(above.phrases) < 3 or not _has_figure(fullest)
            within = len(row.phrases) <= len(fullest)
            return at if fits and due and within and has_values(row.phrases[1:]) else 0
    return 0


def _ends_table(row: Row, latest: list[Phrase]) -> bool:
    """A total may stand alone under its column."""
    (phrase,) = row.phrases
    return is_figure(phrase.text) and any(in_line(phrase, each) for each in latest)


def _goes_on(
    block: list[Row], row: Row, pitch: float, fullest: list[Phrase], latest: list[Phrase]
) -> bool:
    if pitch > _FAR:
        return False
    if pitch > 1.7 and _is_heading(row):
        usual = (block[-1].base - block[-2].base) / row.size if len(block) > 1 else pitch
        set_off = pitch > 1.3 * usual or len(block[-1].phrases) == 1
        if len(row.phrases) > len(fullest) or (set_off and _has_figure(latest)):
            return False
    if pitch > 1.7 and not any(in_line(a, b) for a in row.phrases[1:] for b in fullest + latest):
        # A section's title within the table begins where its rows do, and is about their size.
        margin = min(each.phrases[0].left for each in block[-9:])
        outside = len(block) > 2 and row.phrases[0].left < margin - 2.5 * row.size
        if outside or row.size > 1.18 * max(block[0].size, block[-1].size):
            return False
    if len(block) == 1 and pitch > 2.2 and len(fullest) == 2:
        # It may be the page's own head.
        numbered = is_figure(fullest[1].text) and not is_figure(row.phrases[-1].text)
        return (
            len(row.phrases) > 1
            and not numbered
            and _most_covered(fullest, row.phrases) < 2
            and (
                len(row.phrases) == 2
                or all(any(in_line(a, b) for b in row.phrases) for a in fullest)
            )
        )
    bridges = _most_covered(row.phrases, fullest) > 1
    if pitch <= _LOOSE and not bridges and _most_covered(fullest, row.phrases) < 2:
        return True
    aligned = [any(in_line(each, other) for other in fullest + latest) for each in row.phrases]
    if pitch > _LOOSE:
        return len(aligned) > 1 and all(aligned)
    # A total's label may span columns, and so may a heading over other headings.
    return any(aligned[1:]) or (not bridges and len(block) < 3 and pitch < 2.2)


def _most_covered(phrases: list[Phrase], others: list[Phrase]) -> int:
    """The most of the others that one phrase lies over. Both lists run from the left."""
    most = first = 0
    for phrase in phrases:
        while first < len(others) and others[first].right <= phrase.left:
            first += 1
        last = first
        while last < len(others) and others[last].left < phrase.right:
            last += 1
        most = max(most, last - first)
    return most
