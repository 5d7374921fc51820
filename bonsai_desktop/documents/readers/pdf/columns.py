"""Finds text that is set in columns, so that they are read one after the other."""

from collections.abc import Iterator
from itertools import groupby, pairwise
from statistics import median
from typing import NamedTuple

from bonsai_desktop.documents.readers.pdf.rows import MARKER, Phrase, Phrases, Row
from bonsai_desktop.documents.readers.pdf.rules import Rules
from bonsai_desktop.documents.readers.pdf.spans import IDEOGRAPH, Span

# In ems.
_NARROWEST_GUTTER, _NARROWEST_COLUMN, _TALL = 0.7, 5, 20
# A stretch of no more rows than this may be one row of a table.
_TALLEST_CELL = 12


class _Gutter(NamedTuple):
    """A strip that is free of text in `rows[start:end]`."""

    start: int
    end: int
    left: float
    right: float


def drawn_columns(spans: list[Span], phrases: Phrases, rules: Rules) -> list[list[Row]]:
    """The page's rows, in parts where tall columns were drawn one after the other.

    That is the usual way, and holds even where a long line juts into the next column.
    """
    cuts = [
        index
        for index, (one, other) in enumerate(pairwise(spans), 1)
        if one.line - other.line > _TALL * other.size
        and other.left > one.left
        and not rules.vertical.cross(one.right, other.left, other.base, one.base)
    ]
    if 0 < len(cuts) < 4 and not phrases.mirrored:
        ends = pairwise([0, *cuts, len(spans)])
        parts = [phrases.rows(spans[start:end], rules.vertical) for start, end in ends]
        if all(_side_by_side(left, right) for left, right in pairwise(parts)):
            return parts
    return [phrases.rows(spans, rules.vertical)]


def _side_by_side(left: list[Row], right: list[Row]) -> bool:
    left = [row for row in left if right[0].base - row.size < row.base]
    return (
        min(len(left), len(right)) >= _TALLEST_CELL
        and median(row.phrases[-1].right for row in left)
        < median(row.phrases[0].left for row in right)
        and _are_columns(left, right)
    )


def in_reading_order(parts: list[list[Row]], rules: Rules, mirrored: bool) -> Iterator[list[Row]]:
    """Parts of the page, each of which reads from the top down."""
    waiting = parts[::-1]
    while waiting:
        rows = waiting.pop()
        gutters = sorted(_gutters(rows), key=lambda gutter: gutter.start - gutter.end)
        for gutter in gutters:
            if found := _columns_beside(gutter, rows, rules):
                left, right = _sides(rows[found.start : found.stop], gutter)
                first, second = (side[0].phrases[0].spans[0].start for side in (left, right))
                if mirrored and second < first and _drawn_apart(left, right):
                    # Word processors fill the left column first unless the section says otherwise.
                    left, right = right, left
                waiting += [rows[found.stop :], right, left, rows[: found.start]]
                break
        else:
            yield rows


def _gutters(rows: list[Row]) -> list[_Gutter]:
    gutters: list[_Gutter] = []
    for index, row in enumerate(rows):
        phrases = row.phrases
        # The lines of two columns need not be level.
        if index and row.base - rows[index - 1].base < row.size:
            phrases = sorted(phrases + rows[index - 1].phrases, key=lambda phrase: phrase.left)
        if len(phrases) < 2:
            continue
        pairs = list(pairwise(phrase for phrase in phrases if _is_long(phrase, row)))
        # Prose may run beside a table, whose cells are short.
        for edge, pair in ((phrases[0], phrases[:2]), (phrases[-1], phrases[-2:])):
            if len(phrases) > 3 and edge.text[0].islower() and _is_long(edge, row):
                pairs.append((pair[0], pair[1]))
        for one, other in pairs:
            known = any(
                index < gutter.end and one.right <= gutter.left and gutter.right <= other.left
                for gutter in gutters
            )
            if not known and (strip := _free(one.right, other.left, row)):
                end, strip = _follow(rows, range(index, len(rows)), strip)
                start, strip = _follow(rows, range(index, -1, -1), strip)
                gutters.append(_Gutter(start, end + 1, *strip))
    return gutters


def _follow(
    rows: list[Row], indexes: range, strip: tuple[float, float]
) -> tuple[int, tuple[float, float]]:
    last = indexes[0]
    for index in indexes:
        if not (narrowed := _free(*strip, rows[index])):
            break
        last, strip = index, narrowed
    return last, strip


def _free(left: float, right: float, row: Row) -> tuple[float, float] | None:
    """The widest part of the strip that the row leaves free."""
    parts = []
    for phrase in row.phrases:
        if phrase.right > left and phrase.left < right:
            parts.append((left, phrase.left))
            left = phrase.right
    left, right = max([*parts, (left, right)], key=lambda part: part[1] - part[0])
    return (left, right) if right - left > _NARROWEST_GUTTER * min(row.size, 10) else None


def _sides(rows: list[Row], gutter: _Gutter) -> tuple[list[Row], list[Row]]:
    sides: tuple[list[Row], list[Row]] = [], []
    for row in rows:
        count = sum(phrase.left < gutter.left for phrase in row.phrases)
        for side, phrases in zip(sides, (row.phrases[:count], row.phrases[count:]), strict=True):
            if phrases:
                main = max(phrases[0].spans, key=lambda span: span.size)
                side.append(Row(main.line, main.size, phrases))
    return sides


def _columns_beside(gutter: _Gutter, rows: list[Row], rules: Rules) -> range | None:
    """A page's head and foot, or a table, may have a gap in the same place as the columns."""
    groups: list[range] = []
    for band in _bands(gutter, rows, rules):
        if groups and _belong_together(rows, groups[-1], band, gutter):
            groups[-1] = range(groups[-1].start, band.stop)
        else:
            groups.append(band)
    parted = [(group, *_sides(rows[group.start : group.stop], gutter)) for group in groups]
    parted = [(group, left, right) for group, left, right in parted if left and right]
    for group, left, right in parted:
        top, bottom = rows[group[0]], rows[group[-1]]
        x, cross = (gutter.left + gutter.right) / 2, rules.horizontal.cross
        boxed = cross(top.base - 2.5 * top.size, top.base, x, x) and cross(
            bottom.base, bottom.base + 2 * bottom.size, x, x
        )
        is_cell = len(group) <= _TALLEST_CELL and (
            boxed or sum(len(each[0]) > 1 for each in parted) > 1
        )
        if not is_cell and not _in_grid(gutter, top, rules) and _are_columns(left, right):
            return group
    return None


def _in_grid(gutter: _Gutter, row: Row, rules: Rules) -> bool:
    """A rule between two columns is not crossed again and again by others."""
    return any(
        sum(
            across.start < rule.at - 5 and rule.at + 5 < across.end
            for across in rules.horizontal.between(rule.start - 1, rule.end + 1)
        )
        > 1
        for rule in rules.vertical.between(gutter.left, gutter.right)
        if rule.start < row.base < rule.end
    )


def _bands(gutter: _Gutter, rows: list[Row], rules: Rules) -> Iterator[range]:
    """Stretches of rows with no blank line or rule across both sides."""
    start, x = gutter.start, (gutter.left + gutter.right) / 2
    for index in range(gutter.start + 1, gutter.end):
        above, row = rows[index - 1], rows[index]
        if row.base - above.base > 1.9 * row.size or rules.horizontal.cross(
            above.base, row.base, x, x
        ):
            yield range(start, index)
            start = index
    yield range(start, gutter.end)


def _belong_together(rows: list[Row], above: range, below: range, gutter: _Gutter) -> bool:
    if _drawn_apart(*_sides(rows[above.start : below.stop], gutter)):
        return True
    parts = [_sides(rows[part.start : part.stop], gutter) for part in (above, below)]
    if _drawn_apart(*parts[0]) or _has_short_cells(parts[1][0] + parts[1][1]):
        return False
    return not _drawn_apart(*parts[1]) or (not all(parts[1]) and len(below) > 1)


def _drawn_apart(left: list[Row], right: list[Row]) -> bool:
    """Whether one side was drawn whole before the other."""
    one, other = ([row.phrases[0].spans[0].start for row in side] for side in (left, right))
    return not one or not other or max(one) < min(other) or max(other) < min(one)


def _drawn_by_cell(left: list[Row], right: list[Row]) -> bool:
    """Whether the sides take turns of several lines, each pair of which starts level."""
    order = sorted(
        (row.phrases[0].spans[0].start, side, row.base)
        for side, rows in enumerate((left, right))
        for row in rows
    )
    turns = [list(turn) for _side, turn in groupby(order, key=lambda each: each[1])]
    pairs = list(zip(turns[::2], turns[1::2], strict=False))
    return all(abs(one[0][2] - other[0][2]) < 1 for one, other in pairs) and any(
        len(turn) > 1 for turn in turns[:-2]
    )


def _are_columns(left: list[Row], right: list[Row]) -> bool:
    inner = [row.phrases[-1] for row in left], [row.phrases[0] for row in right]
    if sum(phrase.text.endswith(":") for phrase in inner[0]) > len(left) / 2:
        return False
    if any(len(side) < 3 and len(side[0].phrases) > 2 for side in (left, right)):
        # One row of a table, beside its tallest cell.
        return False
    prose = [_is_prose(side) for side in (left, right)]
    if not _drawn_apart(left, right):
        return all(prose) and not _drawn_by_cell(left, right)
    fewest, bases = min(len(left), len(right)), {round(row.base) for row in left}
    level = sum(round(row.base) in bases for row in right)
    if all(prose) or (fewest >= 4 and level < fewest / 2):
        return True
    if any(
        is_prose and len(side) >= 6 for is_prose, side in zip(prose, (left, right), strict=True)
    ):
        return level < fewest or (fewest >= 3 and not _has_short_cells(left if prose[1] else right))
    # An index, or a long list.
    return fewest >= 15 and not _has_short_cells(left + right)


def _is_long(phrase: Phrase, row: Row) -> bool:
    return phrase.right - phrase.left > _NARROWEST_COLUMN * row.size and any(
        map(str.isalpha, phrase.text)
    )


def _has_short_cells(rows: list[Row]) -> bool:
    short = sum(
        any(not _is_long(each, row) and not MARKER.fullmatch(each.text) for each in row.phrases)
        for row in rows
    )
    return short > 0.4 * len(rows)


def _is_prose(rows: list[Row]) -> bool:
    """Lines of several words that fill their column, and that go on from one to the next."""
    if len(rows) < 2 or _has_short_cells(rows):
        return False
    lines = [max(row.phrases, key=lambda phrase: phrase.right - phrase.left) for row in rows]
    if median(line.text.count(" ") + len(IDEOGRAPH.findall(line.text)) / 4 for line in lines) < 2:
        return False
    widths = [line.right - line.left for line in lines]
    widest = sorted(widths)[len(widths) * 9 // 10]
    going_on = sum(
        # An alphabet without capitals shows it by a full line alone.
        width > widest * (0.6 if line.text[0].islower() else 0.9)
        and line.text[0].isalpha()
        and not line.text[0].isupper()
        for width, line in zip(widths, lines[1:], strict=False)
    )
    return going_on >= 0.3 * (len(rows) - 1)
