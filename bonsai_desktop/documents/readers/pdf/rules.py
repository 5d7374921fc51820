"""The straight lines of a page, to be looked up by position."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from typing import NamedTuple

from bonsai_desktop.documents.readers.pdf.frame import Box


class Rule(NamedTuple):
    at: float
    start: float
    end: float


class Parallels:
    """Rules that run one way. Pieces of one line, such as the sides of cells, are joined."""

    def __init__(self, pieces: Iterable[tuple[float, float, float]]) -> None:
        self.rules: list[Rule] = []
        for at, start, end in sorted((round(at * 2) / 2, *ends) for at, *ends in pieces):
            if self.rules and (last := self.rules[-1]).at == at and start <= last.end + 1:
                self.rules[-1] = Rule(at, last.start, max(end, last.end))
            else:
                self.rules.append(Rule(at, start, end))
        self._places = [rule.at for rule in self.rules]

    def between(self, low: float, high: float) -> list[Rule]:
        return self.rules[bisect_left(self._places, low) : bisect_right(self._places, high)]

    def cross(self, low: float, high: float, start: float, end: float) -> bool:
        """Whether one that lies between `low` and `high` runs all the way from start to end."""
        near = self.rules and self.between(low, high)
        return bool(near) and any(rule.start <= start and end <= rule.end for rule in near)


class Rules(NamedTuple):
    horizontal: Parallels
    vertical: Parallels


def rules_of(boxes: Iterable[Box]) -> Rules:
    horizontal, vertical = [], []
    for left, top, right, bottom in boxes:
        if right - left > bottom - top:
            horizontal.append(((top + bottom) / 2, left, right))
        else:
            vertical.append(((left + right) / 2, top, bottom))
    return Rules(Parallels(horizontal), Parallels(vertical))
