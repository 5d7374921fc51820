"""How wide a table's columns are, so that none is narrower than its words."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Needs(NamedTuple):
    """The widths of a cell's longest word and of its longest line."""

    least: int
    most: int


def widest(cells: Iterable[Needs]) -> Needs:
    least, most = zip(*cells, strict=True)
    return Needs(max(least), max(most))


def column_widths(columns: Sequence[Needs], room: int, readable: int) -> list[int]:
    """Empty if no text needs to wrap. More than `room` in all if the words cannot fit:
    a column of sentences is then `readable` wide.
    """
    least, most = sum(each.least for each in columns), sum(each.most for each in columns)
    if most <= room:
        return []
    if least > room:
        # It scrolls anyway, so no sentence need stand a word to a line.
        return [max(each.least, min(each.most, readable)) for each in columns]
    # Those that lack least are served first, so that a date or a name stays on one line.
    widths, spare = [each.least for each in columns], room - least
    order = sorted(range(len(columns)), key=lambda at: columns[at].most - columns[at].least)
    for served, at in enumerate(order):
        more = min(columns[at].most - widths[at], spare // (len(order) - served))
        widths[at], spare = widths[at] + more, spare - more
    return widths
