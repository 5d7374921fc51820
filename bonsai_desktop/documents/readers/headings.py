"""Finds the rows that head a table, so that each of its pages can repeat them, and tells
labels from figures.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

Row = Sequence[str]

# Headings are looked for among this many rows.
SAMPLE = 30
# In the cells that a merged figure covers. The figure stands once, or a sum would count it twice.
MERGED_ABOVE, MERGED_LEFT = "[Merged with above]", "[Merged with left]"
_FIGURE = re.compile(
    r"(?:\[Hidden: )?\W*(?:[A-Z]{3} )?\d[\d\W]*?(?:[eET]\d[\d\W]*?)?(?: \w{1,3})?\W*"
)
_YEAR = re.compile(r"(?:19|20)\d\d(?:[-/](?:\d\d){1,2})?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{2,4}")
_PERIOD = re.compile(_YEAR.pattern + r"(?: Q\d| [^\W\d]{4,})?")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
# A figure with a unit or a note's mark, and a formula that has no result.
_AMOUNT = re.compile(r"\W*\d[\d\W]*(?:[^\W\d]+[\d\W]*)?|=.+")
_LONGEST_FIGURE = 40
_DEEPEST_HEADING = 3


def heading_rows(rows: Sequence[Row]) -> range:
    """The first full row of words, below any title. None if the figures begin without one."""
    rows = rows[:SAMPLE]
    widths = [_width(row) for row in rows]
    widest = max(widths, default=0)
    data = [at for at, row in enumerate(rows) if widths[at] * 2 > widest and has_figures(row)]
    # An account's number or a date may stand above the headings, in rows that look like data.
    end = data[_DEEPEST_HEADING] if len(data) > _DEEPEST_HEADING else len(rows) - 1
    worded = [at for at in range(end) if any(rows[at]) and not has_figures(rows[at])]
    most = max((widths[at] for at in worded), default=0)
    if not worded or most * 3 < widest:
        # A heading such as "12 kg" makes its row look like data.
        return (
            range(data[0], data[0] + 1)
            if data and _stands_out([rows[at] for at in data])
            else range(0)
        )
    first = last = next(at for at in worded if widths[at] >= most * 0.75)
    while first - 1 in worded and last + 1 - first < _DEEPEST_HEADING and widths[first - 1]:
        first -= 1
    while last + 1 in worded and last + 1 - first < _DEEPEST_HEADING and _is_grouped(rows[last]):
        last += 1
    # A row of units has nothing in the first column, and figures right below.
    if last + 1 in worded and not rows[last + 1][0] and last + 2 in data:
        last += 1
    return range(first, last + 1)


def begins_table(rows: Sequence[Row]) -> bool:
    """Whether the rows after an empty one are a new table: headings, then figures."""
    headings = heading_rows(rows)
    if not headings or any(map(has_figures, rows[: headings.start])):
        return False
    return _width(rows[headings.start]) > 0 and _stands_out(rows[headings[-1] :])


def has_figures(row: Row) -> bool:
    """Years, a run of dates and even steps such as 1, 2, 3 can head columns, and so are none."""
    figures = [cell for cell in row if is_figure(cell) and not _YEAR.fullmatch(cell)]
    if len(figures) < 3:
        return bool(figures)
    if all(map(_DATE.fullmatch, figures)):
        return False
    if is_figure(row[0]) or not all(map(_NUMBER.fullmatch, figures)):
        return True
    steps = {round(right - left, 9) for left, right in pairwise(map(float, figures))}
    return len(steps) > 1 or min(steps) <= 0


def is_figure(cell: str) -> bool:
    return cell == MERGED_ABOVE or (len(cell) <= _LONGEST_FIGURE and bool(_FIGURE.fullmatch(cell)))


def covered(text: str, mark: str, at_edge: bool, is_number: bool = False) -> str:
    """What stands in a cell that a merged one covers: its label again, or `mark` for a figure.

    2000 is a year only `at_edge`: across a table's first row, or down its first column.
    """
    words = text.strip("~ \n")
    if _DATE.match(words) or (at_edge and _PERIOD.fullmatch(words)):
        return text
    is_amount = len(words) <= _LONGEST_FIGURE and _AMOUNT.fullmatch(words)
    return mark if is_number or is_amount or is_figure(words) else text


def holds_figures(rows: Sequence[Row], column: int) -> bool:
    return sum(column < len(row) and is_figure(row[column]) for row in rows) * 2 > len(rows)


def _stands_out(rows: Sequence[Row]) -> bool:
    """Whether the first row has words above most of the columns of figures."""
    tops = [cell for column, cell in enumerate(rows[0]) if holds_figures(rows[1:], column)]
    return sum(bool(cell) and not is_figure(cell) for cell in tops) * 2 > len(tops)


def _width(row: Row) -> int:
    """The first column often has no heading, and a title fills only that."""
    return sum(map(bool, row[1:]))


def _is_grouped(row: Row) -> bool:
    """A heading merged over several columns has finer ones below."""
    return any(left and right in (left, MERGED_LEFT) for left, right in pairwise(row))
