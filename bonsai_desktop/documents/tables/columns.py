"""Decides from all of a column's cells what it holds, and reads them so."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from bonsai_desktop.documents.tables import dates, numbers
from bonsai_desktop.documents.tables.dates import Day
from bonsai_desktop.documents.tables.grid import Cell, Grid, Typed
from bonsai_desktop.documents.tables.numbers import Amount
from bonsai_desktop.documents.tables.table import Cause, ColumnKind, Doubt, Field

_NOTHING = re.compile(
    r"[$€£¥₹ ]*[-\u2013\u2014.]*[$€£ ]*|n/?a|n\.a\.|null|none|nan|\\N", re.IGNORECASE
)
_DATE_HEADING = re.compile(
    r"^(?!.*to.date).*(?:(?:\b|_)(?:date|fecha)(?:\b|_)|datum)", re.IGNORECASE
)
_TRUTHS = {"true": 1, "false": 0, "wahr": 1, "falsch": 0, "vrai": 1, "faux": 0}
_VERSION = re.compile(r"\d\.\d\.\d\d")
_SAMPLE = 1_000


class Habits(NamedTuple):
    """What the whole table suggests, for a column that does not tell."""

    decimal_comma: bool
    day_first: bool


class Reading(NamedTuple):
    kind: ColumnKind
    values: Sequence[Field]
    unit: str = ""
    doubts: Sequence[Doubt] = ()


def habits_of(grid: Grid) -> Habits:
    texts = {cell for row in grid.rows[:_SAMPLE] for cell in row if isinstance(cell, str)}
    amounts = [*filter(None, map(numbers.amount, texts))]
    comma = _lean(amounts) > 0 if _lean(amounts) else grid.is_continental
    days = [*filter(None, map(dates.day, texts))]
    units = {amount.unit for amount in amounts}
    is_european = comma or grid.is_continental or bool(units & {"€", "£", "EUR", "GBP"})
    return Habits(comma, _lean(days) < 0 if _lean(days) else is_european)


def read_column(heading: str, cells: Sequence[Cell], habits: Habits) -> Reading:
    filled = Counter(cells)
    for cell in [cell for cell in filled if _NOTHING.fullmatch(str(cell))]:
        del filled[cell]
    if filled and all(str(cell).lower() in _TRUTHS for cell in filled):
        truths = [_TRUTHS.get(str(cell).lower()) for cell in cells]
        return Reading(ColumnKind.NUMBER, truths, "1 for true, 0 for false")
    reading = _numbers(cells, filled, habits) if not _DATE_HEADING.search(heading) else None
    reading = reading or _dates(heading, cells, filled, habits) or _numbers(cells, filled, habits)
    return reading or Reading(ColumnKind.TEXT, [str(cell) or None for cell in cells])


def amount_in(cell: Cell) -> Amount | None:
    if isinstance(cell, Typed):
        return cell.meaning if isinstance(cell.meaning, Amount) else None
    return numbers.amount(cell)


def day_in(cell: Cell) -> Day | None:
    if isinstance(cell, Typed):
        return cell.meaning if isinstance(cell.meaning, Day) else None
    return dates.day(cell)


def _lean(readings: Sequence[Amount | Day]) -> int:
    """How many more can only be read the second way than only the first."""
    return sum((each[0] is None) - (each[1] is None) for each in readings)


def _numbers(cells: Sequence[Cell], filled: Counter[Cell], habits: Habits) -> Reading | None:
    amounts = {cell: amount for cell in filled if (amount := amount_in(cell))}
    if not _are_most(filled, [*amounts]) or any(numbers.is_code(str(cell)) for cell in amounts):
        return None
    units = {amount.unit for amount in amounts.values() if amount.value(False)}
    measures = {unit for unit in units if unit and not numbers.is_currency(unit)}
    # Such as grams and kilograms, or the names of streets.
    if len(measures) > 1:
        return None
    lean = _lean([*amounts.values()])
    comma = lean > 0 if lean else habits.decimal_comma
    values = {cell: amount.value(comma) for cell, amount in amounts.items()}
    doubts = _unread(Cause.NO_NUMBER, filled, [*amounts])
    if not lean or any(each[comma] is None for each in amounts.values()):
        unclear = [c for c, (a, b, _unit) in amounts.items() if None not in (a, b) and a != b]
        doubts += [Doubt(Cause.SPELLING, str(c), f"{values[c]:.15g}") for c in unclear[:1]]
    # A currency sign is often written in some rows only.
    units = units if measures else units - {""}
    if len(units) > 1:
        doubts.append(Doubt(Cause.UNITS, ", ".join(sorted(unit or "-" for unit in units))))
    unit = units.pop() if len(units) == 1 else ""
    unit = "a fraction: 0.05 for 5%" if unit == "%" else unit
    return Reading(ColumnKind.NUMBER, [*map(values.get, cells)], unit, doubts)


def _dates(
    heading: str, cells: Sequence[Cell], filled: Counter[Cell], habits: Habits
) -> Reading | None:
    if not _DATE_HEADING.search(heading) and all(_VERSION.fullmatch(str(c)) for c in filled):
        return None
    days = {cell: day for cell in filled if (day := day_in(cell))}
    doubts: list[Doubt] = []
    if _DATE_HEADING.search(heading) or _are_most(filled, [*days]):
        for cell in filled:
            amount = None if cell in days else amount_in(cell)
            if amount and not amount.unit and (day_of := _day_of(amount, habits)):
                days[cell] = Day(day_of, day_of)
                doubts = doubts or [Doubt(Cause.SPELLING, str(cell), day_of)]
    if not _are_most(filled, [*days]):
        return None
    lean = _lean([*days.values()])
    day_first = lean < 0 if lean else _is_day_first([*days.values()], habits)
    values = {cell: day.value(day_first) for cell, day in days.items()}
    if not lean or any(each[not day_first] is None for each in days.values()):
        cause = Cause.DAY_FIRST if day_first else Cause.MONTH_FIRST
        unclear = [cell for cell, day in days.items() if all(day) and day.by_day != day.by_month]
        doubts += [Doubt(cause, str(cell), str(values[cell])) for cell in unclear[:1]]
    doubts += _unread(Cause.NO_DATE, filled, [*days])
    return Reading(ColumnKind.DATE, [*map(values.get, cells)], "", doubts)


def _day_of(amount: Amount, habits: Habits) -> str | None:
    return dates.day_of_number(amount.value(habits.decimal_comma) or 0)


def _is_day_first(days: Sequence[Day], habits: Habits) -> bool:
    """Rows are usually in the order of their dates."""

    def is_in_order(day_first: bool) -> bool:
        values = [day.value(day_first) or "" for day in days]
        return sorted(values) in (values, values[::-1])

    return habits.day_first if is_in_order(True) == is_in_order(False) else is_in_order(True)


def _are_most(filled: Counter[Cell], read: Sequence[Cell]) -> bool:
    return sum(filled[cell] for cell in read) * 2 > filled.total()


def _unread(cause: Cause, filled: Counter[Cell], read: Sequence[Cell]) -> list[Doubt]:
    known = set(read)
    others = [cell for cell in filled if cell not in known]
    count = sum(filled[cell] for cell in others)
    return [Doubt(cause, str(cell)[:40], cells=count) for cell in others[:1]]
