"""A chart's data. The app draws it; a model only names its kind."""

import json
import math
from dataclasses import asdict, dataclass
from enum import StrEnum


class ChartKind(StrEnum):
    BARS = "bars"
    LINES = "lines"
    SHARES = "shares"


@dataclass(frozen=True)
class Chart:
    kind: ChartKind
    title: str
    # Of the labels, then of each series.
    headings: tuple[str, ...]
    labels: tuple[str, ...]
    # Each has a value for every label; None where there is none.
    series: tuple[tuple[float | None, ...], ...]

    def to_json(self) -> str:
        return json.dumps(asdict(self), ensure_ascii=False)

    @staticmethod
    def from_json(stored: str) -> "Chart | None":
        """None for what is no chart, as an imported chat may hold."""
        try:
            facts = json.loads(stored)
            headings, labels = (tuple(map(str, facts[name])) for name in ("headings", "labels"))
            series = tuple(tuple(map(_value, values)) for values in facts["series"])
            chart = Chart(ChartKind(facts["kind"]), str(facts["title"]), headings, labels, series)
        except (ValueError, TypeError, LookupError, OverflowError, RecursionError):
            return None
        is_square = {len(labels)} == {*map(len, series)} and len(headings) == 1 + len(series)
        return chart if labels and is_square else None


def _value(stored: float | None) -> float | None:
    return None if stored is None or not math.isfinite(stored) else float(stored)
