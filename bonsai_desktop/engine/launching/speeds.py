"""How fast a model runs here: measured where it can be, and estimated until then."""

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bonsai_desktop.engine.events import Done
from bonsai_desktop.engine.hardware import Hardware
from bonsai_desktop.engine.planning.fallbacks import Attempt
from bonsai_desktop.engine.planning.plan import Plan
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.resources import read_toml

# Fewer tokens than these say more about overhead than about speed.
LEAST_WRITTEN, LEAST_READ = 16, 128
# Far into a chat every model is slower, which is not what a verdict is about.
MOST_DEPTH = 4_096
MOST_COPIED = 0.1


@dataclass(frozen=True)
class Speed:
    """Tokens a second, with what they were measured on. `reads` is 0 until it is known."""

    writes: float
    reads: float
    gigabytes: float
    billions: float
    # None for a model that was split between card and processor, which says little of either.
    on_card: bool | None


def speed_of(attempt: Attempt, done: Done, earlier: Speed | None = None) -> Speed | None:
    if done.tokens_written < LEAST_WRITTEN or done.tokens_read + done.tokens_reused > MOST_DEPTH:
        return None
    model, reads = attempt.model, earlier.reads if earlier else 0
    reads = done.tokens_read_per_second if done.tokens_read >= LEAST_READ else reads
    layers = attempt.plan.gpu_layers
    on_card = None if 0 < layers <= model.header.geometry.layers else bool(layers)
    return Speed(
        done.tokens_per_second, reads, model.size / 1e9, model.header.weights / 1e9, on_card
    )


def is_partly_copied(attempt: Attempt, done: Done) -> bool:
    """Lookup drafting writes such a reply much faster than any other."""
    how = attempt.plan.automatic
    only_looks_up = how.get("lookup") and not how.get("draft_tokens")
    return bool(only_looks_up) and done.tokens_guessed > done.tokens_written * MOST_COPIED


def estimate(model: Model, plan: Plan, hardware: Hardware, measured: Mapping[str, Speed]) -> Speed:
    """Writing is bound by the file's size, and reading by the number of weights."""
    gigabytes, billions = max(model.size / 1e9, 1e-3), max(model.header.weights / 1e9, 1e-3)
    share = plan.gpu_layers / (model.header.geometry.layers + 1)
    writing = reading = 0.0
    for on_card, part in ((True, share), (False, 1 - share)):
        writes, reads = _rates(hardware, on_card)
        # The largest that has run in the same place is the best guide.
        for known in sorted(measured.values(), key=lambda speed: speed.gigabytes):
            if known.on_card == on_card:
                writes = known.writes * known.gigabytes or writes
                reads = known.reads * known.billions or reads
        writing += part * gigabytes / writes
        reading += part * billions / reads
    return Speed(1 / writing, 1 / reading, gigabytes, billions, share > 0)


def _rates(hardware: Hardware, on_card: bool) -> tuple[float, float]:
    data, gpu = _data(), hardware.main_gpu
    if not on_card:
        cores = min(hardware.cpu_cores, data["most_cores"])
        return data["core"]["writes"] * cores, data["core"]["reads"] * cores
    named = (row for row in data["chips"] if gpu and re.search(row["pattern"], gpu.name))
    row = next(named, data["integrated" if gpu and gpu.integrated else "card"])
    return row["writes"], row["reads"]


@functools.cache
def _data() -> dict[str, Any]:
    return read_toml("speeds.toml")
