"""How weights are packed. Tensor types and offsets decide; names and `file_type` do not."""

from enum import StrEnum
from itertools import pairwise

from bonsai_desktop.models.gguf import Gguf, Tensor, aligned


class Format(StrEnum):
    """The packings that only some engines can read."""

    Q1_0 = "Q1_0"
    Q2_0 = "Q2_0"
    Q2_0_LEGACY = "Q2_0-legacy"
    PQ2_0 = "PQ2_0"
    PTQ1_0 = "PTQ1_0"


_Q2_0 = 42
_FORMATS = {41: Format.Q1_0, _Q2_0: Format.Q2_0, 142: Format.PQ2_0, 143: Format.PTQ1_0}
_LEGACY_BLOCK = (128, 34)

# Tensor type: (weights, bytes) of one block, from ggml.h of llama.cpp and of PrismML's fork.
# fmt: off
BLOCKS = {
    0: (1, 4), 1: (1, 2), 2: (32, 18), 3: (32, 20), 6: (32, 22), 7: (32, 24), 8: (32, 34),
    10: (256, 84), 11: (256, 110), 12: (256, 144), 13: (256, 176), 14: (256, 210),
    16: (256, 66), 17: (256, 74), 18: (256, 98), 19: (256, 50), 20: (32, 18), 21: (256, 110),
    22: (256, 82), 23: (256, 136), 24: (1, 1), 25: (1, 2), 26: (1, 4), 27: (1, 8), 28: (1, 8),
    29: (256, 56), 30: (1, 2), 34: (256, 54), 35: (256, 66), 39: (32, 17), 40: (64, 36),
    41: (128, 18), 42: (64, 18), 43: (1, 1), 142: (128, 34), 143: (128, 28),
}
# fmt: on


def formats_of(file: Gguf, size: int) -> frozenset[Format]:
    found = {_FORMATS[tensor.type_id] for tensor in file.tensors if tensor.type_id in _FORMATS}
    if Format.Q2_0 in found and _is_legacy(file, size):
        found = found - {Format.Q2_0} | {Format.Q2_0_LEGACY}
    return frozenset(found)


def data_end(file: Gguf, formats: frozenset[Format]) -> int:
    """The size below which the file is cut short. An unknown type counts as one byte."""
    blocks = BLOCKS | {_Q2_0: _LEGACY_BLOCK} if Format.Q2_0_LEGACY in formats else BLOCKS
    ends = (
        tensor.offset + (_bytes(tensor, blocks[tensor.type_id]) if tensor.type_id in blocks else 1)
        for tensor in file.tensors
    )
    return file.data_start + max(ends) if file.tensors else 0


def _bytes(tensor: Tensor, block: tuple[int, int]) -> int:
    return tensor.weights // block[0] * block[1]


def _is_legacy(file: Gguf, size: int) -> bool:
    """Type 42 once meant groups of 128 and now means groups of 64: the gaps tell which."""
    end = Tensor(0, 0, aligned(size - file.data_start, file.alignment))
    for tensor, following in pairwise([*sorted(file.tensors, key=lambda t: t.offset), end]):
        if tensor.type_id == _Q2_0:
            legacy = aligned(_bytes(tensor, _LEGACY_BLOCK), file.alignment)
            if legacy != aligned(_bytes(tensor, BLOCKS[_Q2_0]), file.alignment):
                return following.offset - tensor.offset == legacy
    return False
