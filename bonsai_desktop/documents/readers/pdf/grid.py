"""Puts a table's phrases in columns, and joins the lines of wrapped cells."""

import math
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from itertools import pairwise

from bonsai_desktop.documents.readers.pdf.blocks import TIGHT, has_values, is_figure
from bonsai_desktop.documents.readers.pdf.rows import Phrase, Row
from bonsai_desktop.documents.readers.pdf.rules import Rules

# The phrases of each of a cell's lines.
Cell = list[list[Phrase]]
# The phrases of one line, by column.
_Line = dict[int, list[Phrase]]


@dataclass(slots=True)
class Column:
    left: float
    right: float
    # By the index of the row.
    lines: dict[int, list[Phrase]] = field(default_factory=dict)

    def absorb(self, other: "Column") -> None:
        """The other lies on the right."""
        self.right = other.right
        for index, phrases in other.lines.items():
            self.lines.setdefault(index, []).extend(phrases)


def columns_of(rows: list[Row], rules: Rules, headings: int) -> list[Column]:
    """The first `headings` rows are the table's head."""
    columns: list[Column] = []
    lefts: list[float] = []
    rights: list[float] = []
    # The fullest rows show the columns best.
    ordered = sorted(enumerate(rows), key=lambda each: -len(each[1].phrases))
    for index, row in ordered:
        if columns and 0 < headings <= index and _is_title(row, ordered[0][1].size):
            columns[0].lines[index] = list(row.phrases)
            continue
        for phrase in row.phrases:
            first, end = bisect_right(rights, phrase.left), bisect_left(lefts, phrase.right)
            if first >= end:
                columns.insert(first, Column(phrase.left, phrase.right))
                lefts.insert(first, phrase.left)
                rights.insert(first, phrase.right)
            elif end - first == 1:
                column = columns[first]
                lefts[first] = column.left = min(column.left, phrase.left)
                rights[first] = column.right = max(column.right, phrase.right)
            elif is_figure(phrase.text):
                first = min(range(first, end), key=lambda at: abs(rights[at] - phrase.right))
            columns[first].lines.setdefault(index, []).append(phrase)
    columns = _between_rules(_with_signs(columns), rows, rules)
    return _under_headings(columns, headings) if 0 < headings < len(rows) else columns


def _is_title(row: Row, usual: float) -> bool:
    """That of a section, which is under no heading wherever it stands."""
    return len(row.phrases) == 1 and row.size > 1.15 * usual and not has_values(row.phrases)


def _with_signs(columns: list[Column]) -> list[Column]:
    """Accounts set a currency's sign at the far side of its cell."""
    for index in reversed(range(len(columns) - 1)):
        lines = columns[index].lines.values()
        if all(phrase.text in "$€£¥₹" for line in lines for phrase in line):
            columns[index].absorb(columns.pop(index + 1))
    return columns


def _between_rules(columns: list[Column], rows: list[Row], rules: Rules) -> list[Column]:
    """Where rules part the columns, what lies between two of them is one, however it is aligned."""
    top, bottom = rows[0].base - rows[0].size, rows[-1].base
    parted = [
        any(
            rule.start < bottom and top < rule.end
            for rule in rules.vertical.between(one.right - 1, other.left + 1)
        )
        for one, other in pairwise(columns)
    ]
    if sum(parted) < max(1, len(parted) / 3):
        return columns
    for index in reversed(range(len(parted))):
        one, other = columns[index : index + 2]
        # The last words of justified lines.
        stray = 0 not in other.lines and not any(
            is_figure(line[0].text) for line in other.lines.values()
        )
        if not parted[index] and (stray or not one.lines.keys() & other.lines.keys()):
            one.absorb(columns.pop(index + 1))
    return columns


def _under_headings(columns: list[Column], headings: int) -> list[Column]:
    """Values need not lie below their heading: it may be on the left, and they on the right."""
    index = 0
    while index < len(columns):
        column = columns[index]
        if min(column.lines) >= headings:
            free = [
                at
                for at in (index - 1, index + 1)
                if 0 <= at < len(columns)
                and min(columns[at].lines) < headings
                and not columns[at].lines.keys() & column.lines.keys()
            ]
            free = [at for at in free if max(columns[at].lines) < headings] or free
            if free:
                at = free[0] if _is_set_right(column) else free[-1]
                if max(columns[at].lines) >= headings and not _is_set_right(column):
                    # Indented text.
                    at = free[0]
                index = min(index, at)
                columns[index].absorb(columns.pop(index + 1))
        index += 1
    return columns


def _is_set_right(column: Column) -> bool:
    phrases = [line[0] for line in column.lines.values()]
    lefts, rights = ({round(getattr(each, side)) for each in phrases} for side in ("left", "right"))
    if len(lefts) == len(rights):
        return all(is_figure(phrase.text) for phrase in phrases)
    return len(rights) < len(lefts)


def cells_of(rows: list[Row], columns: list[Column], rules: Rules, head: int) -> list[list[Cell]]:
    """The first `head` lines make one row."""
    lines: list[_Line] = [{} for _row in rows]
    for at, column in enumerate(columns):
        for index, phrases in column.lines.items():
            lines[index][at] = phrases
    for row, line in zip(rows[: max(head - 1, 0)], lines, strict=False):
        _spread(line, row, columns, rules)
    # An underline is no longer than its text.
    reach = columns[-1].left - 1, (columns[-1].left + columns[-1].right) / 2
    bands, body = [[0]], _first_entry(rows, lines, head)
    for index, (above, row) in enumerate(pairwise(rows), 1):
        if rules.horizontal.cross(above.base, row.base - row.size / 2, *reach):
            bands.append([])
        bands[-1].append(index)
    groups, count = [], len(bands)
    if body in bands[0][1:]:
        # No rule need lie under the headings.
        bands[:1] = bands[0][:body], bands[0][body:]
    for band in bands:
        if count > 1 and _is_one_row([lines[index] for index in band], count, band[0]):
            groups.append(band)
        else:
            groups += _wrapped(band, rows, lines)
    while len(groups) > 1 and groups[1][0] < head:
        groups[0] += groups.pop(1)
    return [
        [[lines[i][at] for i in group if at in lines[i]] for at in range(len(columns))]
        for group in groups
    ]


def _first_entry(rows: list[Row], lines: list[_Line], head: int) -> int:
    """The first line that cannot be a further line of the headings, or 0."""
    for index in range(head, len(rows) if head else 0):
        row = rows[index]
        apart = row.base - rows[index - 1].base > 2 * row.size
        if len(lines[index].keys() & lines[head - 1].keys()) > 1 and (
            apart or has_values(row.phrases)
        ):
            return index
    return 0


def _spread(line: _Line, row: Row, columns: list[Column], rules: Rules) -> None:
    """A heading over other headings belongs to each of them."""
    y = row.base - row.size / 3
    walls = [rule.at for rule in rules.vertical.rules if rule.start < y < rule.end]
    for phrases in list(line.values()):
        left, right = phrases[0].left, phrases[-1].right
        before = max((x for x in walls if x <= left), default=-math.inf)
        after = min((x for x in walls if x >= right), default=math.inf)
        centred = abs(before + after - left - right) < row.size
        if centred and sum(before < each.left < after for each in row.phrases) == 1:
            left, right = before, after
        for at, column in enumerate(columns):
            if column.left < right and left < column.right:
                line.setdefault(at, phrases)


def _is_one_row(lines: list[_Line], bands: int, start: int) -> bool:
    """Rules may part every row, or only the head and groups of rows."""
    if len(lines) == 1:
        return True
    places = sorted({at for line in lines for at in line})
    cells = [[line[at][0].text for line in lines if at in line] for at in places]
    figures = [sum(map(is_figure, cell)) for cell in cells]
    if max(figures) > 1:
        return False
    if start == 0 and len(lines) <= 3 and not any(figures):
        return True
    runs_on = all(text[0].islower() for text in cells[0][1:]) and not cells[0][0][0].islower()
    return len(cells[0]) == 1 or runs_on or (bands > 2 and any(len(cell) == 1 for cell in cells))


def _wrapped(band: list[int], rows: list[Row], lines: list[_Line]) -> list[list[int]]:
    """A line that may as well start a row stays one: its values are still under their headings."""
    pitch = {i: (rows[i].base - rows[i - 1].base) / rows[i].size if i else 0 for i in band}
    goes_on = {i: _is_continuation(lines[i], lines[i - 1] if i else {}) for i in band}
    groups = [band[:1]]
    for index in band[1:]:
        line, group, tight = lines[index], groups[-1], pitch[index] < TIGHT
        # A cell that is centred beside a taller one lies between its lines, or beside a later one.
        between = (
            pitch[index] < 0.85
            and not line.keys() & lines[index - 1].keys()
            and not any(_are_two_entries(lines[i], line) for i in group)
        )
        begun = (
            tight
            and pitch[group[0]] > TIGHT
            and all(goes_on[i] and 0 not in lines[i] and len(lines[i]) == 1 for i in group)
        )
        wraps = tight and goes_on[index] and all(any(at in lines[i] for i in group) for at in line)
        if wraps:
            # Some statements give the amount on an entry's last line, and the date once a day.
            after = next((i for i in range(index, band[-1] + 1) if not goes_on[i]), None)
            wraps = after is None or 0 in lines[after] or pitch[after] > TIGHT
        if between or begun or wraps:
            group.append(index)
        else:
            groups.append([index])
    return groups


def _are_two_entries(one: _Line, other: _Line) -> bool:
    shared = one.keys() & other.keys()
    return len(shared) > 1 and any(has_values(one[at]) and has_values(other[at]) for at in shared)


def _is_continuation(line: _Line, above: _Line) -> bool:
    if 0 not in line:
        return not any(is_figure(phrases[0].text) for phrases in line.values())
    return all(
        phrases[0].text[0].islower() and at in above and " " in above[at][0].text
        for at, phrases in line.items()
    )
