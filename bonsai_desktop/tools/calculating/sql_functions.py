"""Aggregates that SQLite lacks, and sums that are exact and refuse text, where its own give 0."""

import sqlite3
import statistics
from collections.abc import Callable
from decimal import Decimal
from typing import Any

Numbers = list[int | float]


def add_functions(database: sqlite3.Connection, has_windows: bool, texts: list[str]) -> None:
    """Text that a function meets goes into `texts`, since SQLite drops its exception."""
    functions: dict[str, Callable[[Numbers], float]] = {
        "median": statistics.median,
        **dict.fromkeys(("stdev", "stddev", "stddev_samp"), statistics.stdev),
        **dict.fromkeys(("variance", "var_samp"), statistics.variance),
        "stddev_pop": statistics.pstdev,
        "var_pop": statistics.pvariance,
    }
    # Only SQLite's own work with OVER.
    if not has_windows:
        functions |= {"sum": _sum, "avg": lambda values: _sum(values) / len(values)}
    for name, function in functions.items():
        database.create_aggregate(name, 1, _aggregate(function, texts))


def _sum(values: Numbers) -> float:
    """0.1 + 0.2 - 0.3 is 0 here, as on paper."""
    if all(isinstance(value, int) for value in values):
        return sum(values)
    return float(sum(Decimal(f"{value:.15g}") for value in values))


def _aggregate(function: Callable[[Numbers], float], texts: list[str]) -> Any:
    class Aggregate:
        def __init__(self) -> None:
            self._values: Numbers = []

        def step(self, value: object) -> None:
            if isinstance(value, int | float):
                self._values.append(value)
            elif value is not None:
                texts.append(str(value))
                raise TypeError

        def finalize(self) -> float | None:
            try:
                return function(self._values) if self._values else None
            except statistics.StatisticsError:
                return None

    return Aggregate
