"""The VRAM line: how many K/V positions of the patched engine stay on the card.

The formula is that of start-server.ps1 in professorpalmer/bonsai-ada-surgery.
"""

import functools
import math
from dataclasses import dataclass, replace
from typing import Any

from bonsai_desktop.system.resources import read_toml
from bonsai_desktop.system.units import MIB


@functools.cache
def recipes() -> dict[str, Any]:
    return read_toml("recipes.toml")


@dataclass(frozen=True)
class Setup:
    """The choices on which the VRAM line depends."""

    small_card: bool
    model_bytes: int
    has_head: bool
    context: int
    kv_type: str
    # Bytes for one position.
    cell: int
    micro_batch: int
    draft_tokens: int
    packed: bool
    pool: bool
    staging: bool
    # Bytes for one position that sparse reads need on the card; 0 without them.
    sparse_cell: int
    projector_mib: float
    margin_mib: int
    # Rejected drafts are undone by replay, not from copies of the recurrent state.
    replay: bool = False
    # Sparse reads take their memory from the line only once they begin.
    late_reserve: bool = False
    # The engine times dense and sparse reads, and keeps the faster.
    timed_sparse: bool = False

    @property
    def tail_draft_tokens(self) -> int:
        """Past the line."""
        recipe = recipes()["small" if self.small_card else "large"]
        replayed = self.small_card and self.replay
        return int(recipe["tail_draft_with_replay" if replayed else "tail_draft"])


@dataclass(frozen=True)
class Line:
    """How many K/V positions stay on the card."""

    cells: int
    # Only part of the tail is staged on the card.
    partial: bool
    # Of `cells`, how many move to system memory when sparse reads begin.
    reserved: int = 0


def fixed_mib(setup: Setup) -> float:
    return setup.projector_mib + (_small_card(setup) if setup.small_card else _large_card(setup))


def vram_line(setup: Setup, free_mib: int) -> Line:
    tail = setup.context - _cells(setup, free_mib, partial=True)
    partial = setup.staging and tail > recipes()["staged_cells"]
    cells = _cells(setup, free_mib, partial=partial)
    if not setup.late_reserve:
        return Line(cells, partial)
    dense = max(cells, _cells(replace(setup, sparse_cell=0), free_mib, partial=partial))
    return Line(dense, partial, reserved=dense - cells)


def _cells(setup: Setup, free_mib: int, *, partial: bool) -> int:
    step: int = recipes()["line_step"]
    context, cell, sparse = setup.context, setup.cell, setup.sparse_cell
    room = (free_mib - setup.margin_mib - fixed_mib(setup)) * MIB - context * sparse
    if partial:
        cells: float = (room - recipes()["staged_cells"] * cell / 16) / (cell - sparse)
    else:
        cells = (room - context * cell / 16) / (cell * 15 / 16 - sparse)
    return math.floor(cells / step) * step


def _large_card(setup: Setup) -> float:
    recipe = recipes()["large"]
    fixed: float = setup.model_bytes / MIB + recipe["base"]
    if setup.draft_tokens:
        fixed += recipe["draft_cells"] * setup.cell / 16 / MIB - recipe["pool"] * setup.pool
    # The constant holds the mask of the full window at a micro-batch of 512.
    mask = setup.context * setup.micro_batch * 2 / MIB
    fixed += max(0, mask - recipes()["window"] * 512 * 2 / MIB)
    return fixed - round(mask * 15 / 16) * setup.packed


def _small_card(setup: Setup) -> float:
    recipe, batch = recipes()["small"], setup.micro_batch
    if setup.draft_tokens:
        base = recipe["base_drafting"] - recipe["pool"] * setup.pool
        if setup.replay:
            further = max(setup.draft_tokens, setup.tail_draft_tokens) - 1
            base += recipe["further_replayed_token"] * further - recipe["replay_saves"]
        else:
            base += recipe["further_draft_token"] * (setup.draft_tokens - 1)
        base += recipe["downloadable_head"] * (
            setup.model_bytes >= recipe["four_bit_head_file_below"]
        )
    else:
        base = recipe["base_large_batch" if batch >= 1_024 else "base"]
    usual_file = recipe["downloadable_head_file" if setup.has_head else "plain_file"]
    base += max(0, setup.model_bytes - usual_file) / MIB
    mask = setup.context * batch * (1 / 8 if setup.packed else 2) / MIB
    usual_mask = recipes()["short_window"] * batch * 2 / MIB
    return float(base + mask - usual_mask + recipe["sparse"] * bool(setup.sparse_cell))
