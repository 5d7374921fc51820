"""What is known of a table without its rows."""

import json
from dataclasses import asdict, dataclass
from enum import StrEnum, auto
from typing import Any, NamedTuple

# Dates are text, as 2026-01-31.
Field = str | int | float | None


class ColumnKind(StrEnum):
    TEXT = auto()
    NUMBER = auto()
    DATE = auto()


class Cause(StrEnum):
    """Why a table could have been read in another way."""

    SPELLING = auto()
    DAY_FIRST = auto()
    MONTH_FIRST = auto()
    NO_NUMBER = auto()
    NO_DATE = auto()
    UNITS = auto()
    STRUCK = auto()
    HIDDEN_ROWS = auto()
    LONG_ROWS = auto()
    OPEN_QUOTE = auto()
    NO_HEADINGS = auto()
    TOTAL_LEFT_OUT = auto()
    TOTAL_COUNTED = auto()


class Doubt(NamedTuple):
    cause: Cause
    example: str = ""
    read_as: str = ""
    cells: int = 0


@dataclass(frozen=True)
class Column:
    # Needs no quotes in SQL.
    name: str
    heading: str
    kind: ColumnKind
    unit: str = ""
    doubts: tuple[Doubt, ...] = ()
    # All its values, if it is text and has only a few.
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Table:
    # Empty for a CSV file.
    sheet: str
    columns: tuple[Column, ...]
    row_count: int
    first_rows: list[list[Field]]
    # How many rows of totals were left out.
    totals: int = 0
    doubts: tuple[Doubt, ...] = ()

    def to_json(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    @staticmethod
    def from_json(stored: bytes) -> "Table":
        facts = json.loads(stored)
        columns = tuple(map(_column, facts["columns"]))
        return Table(**facts | {"columns": columns, "doubts": _doubts(facts)})


def _column(facts: dict[str, Any]) -> Column:
    kind, choices = ColumnKind(facts["kind"]), tuple(facts["choices"])
    return Column(facts["name"], facts["heading"], kind, facts["unit"], _doubts(facts), choices)


def _doubts(facts: dict[str, Any]) -> tuple[Doubt, ...]:
    return tuple(Doubt(Cause(cause), *rest) for cause, *rest in facts["doubts"])
