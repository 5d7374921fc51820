"""Numbers as a chart writes them, and the round ones for its axis."""

import math
from dataclasses import dataclass

from PySide6.QtCore import QLocale

# Beyond these, sums and steps would overflow or vanish.
LARGEST, SMALLEST = 1e300, 1e-300
STEPS = 5


def written(value: float, *, exact: bool = False) -> str:
    """With the person's own marks for thousands and decimals."""
    if value == round(value) and abs(value) < 1e15:
        return QLocale().toString(float(round(value)), "f", 0)
    if exact or not 1 <= abs(value) < 1e15:
        return QLocale().toString(float(value), "g", 15 if exact else 3)
    return QLocale().toString(float(value), "f", 2)


def percent(share: float) -> str:
    locale = QLocale()
    is_extreme = 0 < share < 0.01 or 0.99 < share < 1
    return locale.toString(share * 100.0, "f", int(is_extreme)) + locale.percent()


@dataclass(frozen=True)
class Scale:
    ticks: list[float]

    @staticmethod
    def around(values: list[float], *, from_zero: bool) -> "Scale":
        low, high = _bounded(min(values, default=0)), _bounded(max(values, default=0))
        size = max(abs(low), abs(high))
        # A line leaves zero out only where it would otherwise look flat.
        if from_zero or not size * 1e-9 < high - low < size / 2:
            low, high = min(low, 0), max(high, 0)
        if high - low < SMALLEST:
            low, high = 0, 1
        rough = (high - low) / STEPS
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(each * power for each in (1, 2, 5, 10, 20) if each * power >= rough)
        counts = range(math.floor(low / step), math.ceil(high / step) + 1)
        return Scale([float(f"{count * step:.13g}") for count in counts])

    def tight(self, values: list[float]) -> "Scale":
        """From zero to the values and no further, for bars without an axis."""
        low, high = _bounded(min([0, *values])), _bounded(max([0, *values]))
        return Scale([low, high]) if high - low >= SMALLEST else self

    def share(self, value: float) -> float:
        """From 0 at the lowest tick to 1 at the highest."""
        return (_bounded(value) - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])


def _bounded(value: float) -> float:
    return max(-LARGEST, min(LARGEST, value))
