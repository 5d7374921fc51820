"""Sorts a page's text by the direction that it runs in."""

from collections import defaultdict
from itertools import pairwise

from bonsai_desktop.documents.readers.pdf.spans import SLANTED, Span


def by_turn(spans: list[Span]) -> list[tuple[int, list[Span]]]:
    """The direction that most of the text has comes first."""
    turns: dict[int, list[Span]] = defaultdict(list)
    for span in spans:
        turns[span.turn].append(span)
    order = sorted(
        turns,
        key=lambda turn: (turn == SLANTED, -sum([span.end - span.start for span in turns[turn]])),
    )
    if len(order) > 1 and (upwards := (order[0] + 1) % 4) in turns:
        turns[upwards], headings = _without_headings(turns[upwards], order[0])
        turns[order[0]] += headings
    return [(turn, turns[turn]) for turn in order if turns[turn]]


def _without_headings(spans: list[Span], turn: int) -> tuple[list[Span], list[Span]]:
    """Headings that stand on end over narrow columns are set level, each at its foot."""
    lines = defaultdict(list)
    for span in spans:
        lines[round(span.base)].append(span)
    feet = defaultdict(list)
    for line in lines.values():
        feet[round(line[0].left)].append(line)
    rest, headings = [], []
    for foot, level in feet.items():
        if len(level) < 3 or any(line[-1].right - foot > 15 * line[0].size for line in level):
            rest += [span for line in level for span in line]
            continue
        for line in level:
            text = line[0].text + "".join(
                " " * (other.start > one.end) + other.text for one, other in pairwise(line)
            )
            left, _top, right, _bottom = line[0].box.turned(-1)
            upright = Span(
                left,
                right,
                -foot,
                line[0].size * 0.8,
                turn,
                line[0].look,
                line[0].start,
                line[-1].end,
                text,
                -foot,
            )
            headings.append(upright)
    return rest, headings
