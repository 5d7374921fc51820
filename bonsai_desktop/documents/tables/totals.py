"""Finds the rows that only add up others. A word alone does not tell: Total also sells petrol."""

import math
import re
from collections.abc import Sequence
from itertools import accumulate
from statistics import median_high
from typing import NamedTuple

from bonsai_desktop.documents.tables.columns import Habits, amount_in, day_in
from bonsai_desktop.documents.tables.grid import Cell
from bonsai_desktop.documents.tables.table import Cause, Doubt

_TOTAL = (
    r"(?:grand |sub[- ]?|sous-)?tota(?:ls?|l[ei]|al|ux|lt)|sum|summa|suma|soma|somme|overall|razem"
    r"|(?:zwischen|gesamt|end)?summe|(?:ins)?gesamt(?:ergebnis|betrag)?|celkem|toplam|итого|всего"
    r"|[合总總小][计計]|합계"
)
_OTHER_SUMMARY = r"average|avg|mean|median|durchschnitt|mittelwert|moyenne|promedio"
_MENTION = re.compile(rf"^\W*(?:{_TOTAL}|{_OTHER_SUMMARY})\b|\b(?:{_TOTAL})\W*$", re.IGNORECASE)
_LABEL = re.compile(rf"\W*(?:{_TOTAL}|{_OTHER_SUMMARY})\W*", re.IGNORECASE)
_FORMULA = re.compile(r"=(?:SUM|SUBTOTAL|AVERAGE)\(\S*?([A-Z]+)\$?\d+:\$?\1\$?\d+\)", re.IGNORECASE)
_AVERAGE = re.compile(_OTHER_SUMMARY, re.IGNORECASE)
_WORD = re.compile(r"[^\W\d]{2}")
_LONGEST_LABEL = 60
_SAMPLE = 200

Row = Sequence[Cell]


class Totals(NamedTuple):
    rows: set[int]
    doubts: list[Doubt]


def totals_in(rows: Sequence[Row], habits: Habits) -> Totals:
    labels = _labels(rows)
    last = len(rows) - 1
    usual = median_high(map(_filled, rows[:_SAMPLE]))
    if last > 1 and _filled(rows[last]) < usual and all(map(amount_in, filter(None, rows[last]))):
        labels.setdefault(last, "")
    found = Totals(set(), [])
    if not labels or len(labels) == len(rows):
        return found
    sums = _Sums(rows, sorted(labels), habits)
    end = max(at for at in range(len(rows)) if at not in labels)
    for place, (at, label) in enumerate(sorted(labels.items())):
        is_sparse = _filled(rows[at]) < usual
        # An entry has its date, and a total seldom has one.
        if not is_sparse and any(map(day_in, rows[at])) and not sums.fit(place, False):
            continue
        is_plain = bool(_LABEL.fullmatch(label))
        if _FORMULA.fullmatch(label) or sums.fit(place, is_plain or (is_sparse and bool(label))):
            found.rows.add(at)
        elif (is_plain and (is_sparse or at > end)) or (label and is_sparse and at > end):
            found.rows.add(at)
            found.doubts.append(Doubt(Cause.TOTAL_LEFT_OUT, label))
        elif label:
            found.doubts.append(Doubt(Cause.TOTAL_COUNTED, label))
    return Totals(found.rows, [*{doubt.cause: doubt for doubt in found.doubts}.values()])


class _Sums:
    """Running sums of each column, without the rows that may be totals."""

    def __init__(self, rows: Sequence[Row], suspects: list[int], habits: Habits) -> None:
        self._rows, self._comma = rows, habits.decimal_comma
        self._edges = [-1, *suspects, len(rows)]
        self._suspects = set(suspects)
        self._running: dict[int, list[float]] = {}

    def fit(self, place: int, of_one_row: bool) -> bool:
        """Whether that suspect holds the sum of the rows before it, of those after, or of all."""
        before, at, after = self._edges[place : place + 3]
        spans = [(before + 1, at), (at + 1, after), (0, at), (0, len(self._rows))]
        spans = [(start, end) for start, end in spans if end - start > (not of_one_row)]
        for column, cell in enumerate(self._rows[at]):
            if value := self._number(cell):
                running = self._column(column)
                sums = (running[end] - running[start] for start, end in spans)
                # The rows may have been rounded after they were added up.
                if any(math.isclose(each, value, rel_tol=1e-6, abs_tol=0.011) for each in sums):
                    return True
        return False

    def _column(self, column: int) -> list[float]:
        if column not in self._running:
            cells = (row[column] for row in self._rows)
            values = (0 if at in self._suspects else self._number(c) for at, c in enumerate(cells))
            self._running[column] = [*accumulate(values, initial=0)]
        return self._running[column]

    def _number(self, cell: Cell) -> float:
        amount = amount_in(cell)
        return (amount and amount.value(self._comma)) or 0


def _labels(rows: Sequence[Row]) -> dict[int, str]:
    """By row, the words that suggest a total."""
    texts = {cell for row in rows for cell in row if isinstance(cell, str)}
    short = (text for text in texts if len(text) <= _LONGEST_LABEL and _WORD.search(text))
    totals = {text for text in short if _MENTION.search(text) or _FORMULA.fullmatch(text)}
    labels: dict[int, str] = {}
    for at, row in enumerate(rows):
        for cell in [] if totals.isdisjoint(row) else filter(totals.__contains__, row):
            # Further right, "Average" is more likely a rating.
            if cell == next(filter(None, row)) or not _AVERAGE.match(str(cell)):
                labels.setdefault(at, str(cell))
    return labels


def _filled(row: Row) -> int:
    """A label that is merged over several cells fills one."""
    return sum(
        bool(c) and (at == 0 or c != row[at - 1] or bool(amount_in(c))) for at, c in enumerate(row)
    )
