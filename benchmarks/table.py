"""The rows of the result, as Markdown."""

import math
import statistics
from collections import defaultdict
from dataclasses import dataclass

HEAD = "| Measure | Bonsai | Compared with | Ratio | Target | Result |\n" + "| --- " * 6 + "|"


class Samples(defaultdict):
    def __init__(self):
        super().__init__(list)

    def add(self, **values):
        for name, value in values.items():
            self[name].append(value)


@dataclass(frozen=True)
class Target:
    """For the ratio of the medians to each peer's; with no peer, for our own worst run."""

    words: str
    least: float = -math.inf
    most: float = math.inf


def at_most(limit, words=""):
    return Target(words or f"at most {limit:g}", most=limit)


def at_least(limit):
    return Target(f"at least {limit:g}", least=limit)


def share(parts):
    return at_most(1 / parts, f"at most 1/{parts}")


@dataclass(frozen=True)
class Row:
    measure: str
    unit: str
    ours: list[float]
    peers: dict[str, list[float]]
    target: Target | None

    @property
    def ratios(self):
        ours = statistics.median(self.ours)
        return [ours / statistics.median(values) for values in self.peers.values()]

    @property
    def missed(self):
        judged, target = self.ratios or self.ours, self.target
        return bool(target) and not all(target.least <= value <= target.most for value in judged)

    def __str__(self):
        peers = (f"{name}: {self._spread(values)}" for name, values in self.peers.items())
        cells = (
            self.measure,
            self._spread(self.ours),
            "; ".join(peers),
            "; ".join(f"1/{1 / r:.1f}" if 0 < r < 0.5 else f"{r:.2f}" for r in self.ratios),
            self.target.words if self.target else "",
            "MISSED" if self.missed else "met" if self.target else "",
        )
        return f"| {' | '.join(cells)} |"

    def _spread(self, values):
        middle = f"{_figure(statistics.median(values))} {self.unit}".strip()
        low, high = _figure(min(values)), _figure(max(values))
        return middle if low == high else f"{middle} ({low} to {high})"


def _figure(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 3):.3g}"
