"""The VRAM line: how many K/V positions of the patched engine stay on the card.

The formula is that of start-server.ps1 in professorpalmer/bonsai-ada-surgery.
"""

import functools
import math
from dataclasses import dataclass
from typing import Any

from bonsai_desktop.system.resources import read_toml
from bonsai_desktop.system.units import MIB


@functools.cache
def recipes() -> dict[str, Any]:
    return read_toml("recipes.toml")


@dataclass(frozen=True)
class Setup:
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


@dataclass(frozen=True)
class Line:
    cells: int
    # Only part of the tail is staged on the card.
    partial: bool


def fixed_mib(setup: Setup) -> float:
    return setup.projector_mib + (_small_card(setup) if setup.small_card else _large_card(setup))


def vram_line(setup: Setup, free_mib: int) -> Line:
    step, staged = recipes()["line_step"], recipes()["staged_cells"]
    context, cell, sparse = setup.context, setup.cell, setup.sparse_cell
    room = (free_mib - setup.margin_mib - fixed_mib(setup)) * MIB - context * sparse
    if setup.staging:
        cells = math.floor((room - staged * cell / 16) / (cell - sparse) / step) * step
        if context - cells > staged:
            return Line(cells, partial=True)
    cells = math.floor((room - context * cell / 16) / (cell * 15 / 16 - sparse) / step) * step
    return Line(cells, partial=False)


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
