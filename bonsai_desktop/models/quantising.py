"""Turns Q8_0 blocks into Q4_0 blocks, by the rule of ggml's reference quantiser.

A block is a 16-bit scale and 32 levels. The new scale makes the largest weight level -8, so a new
level depends only on the old one and on the block's peak, and tables do the work. That spares
the installers numpy.
"""

import functools
import struct

from bonsai_desktop.models.formats import BLOCKS

Q4_0, Q8_0 = 2, 8
WEIGHTS, Q8_0_BYTES = BLOCKS[Q8_0]
Q4_0_BYTES = BLOCKS[Q4_0][1]

_SCALE_BYTES = 2
_SIGNED = [byte - 256 * (byte > 127) for byte in range(256)]
_MAGNITUDE = bytes(map(abs, _SIGNED))
_HIGH_HALF = bytes(byte << 4 & 0xFF for byte in range(256))


def to_q4_0(blocks: bytes) -> bytes:
    """Raises OverflowError for a scale that 16 bits cannot hold."""
    count, magnitudes = len(blocks) // Q8_0_BYTES, blocks.translate(_MAGNITUDE)
    tables, levels, peaks = _tables(), [], []
    # The hot loop: Bonsai 2's draft head has 13 million blocks.
    for start in range(_SCALE_BYTES, len(blocks), Q8_0_BYTES):
        end = start + WEIGHTS
        # Quantisers make the peak 127, and never go beyond it.
        at = magnitudes.find(127, start, end)
        if at < 0 or magnitudes.find(128, start, end) >= 0:
            at = magnitudes.index(max(magnitudes[start:end]), start)
        peaks.append(_SIGNED[blocks[at]])
        levels.append(blocks[start:end].translate(tables[blocks[at]]))

    old_scales = struct.iter_unpack(f"<e{WEIGHTS}x", blocks)
    scales = (scale * peak / -8 for (scale,), peak in zip(old_scales, peaks, strict=True))
    packed_scales, joined = struct.pack(f"<{count}e", *scales), b"".join(levels)
    result = bytearray(count * Q4_0_BYTES)
    for index in range(_SCALE_BYTES):
        result[index::Q4_0_BYTES] = packed_scales[index::_SCALE_BYTES]
    # A byte holds one level from each half of its block.
    for index in range(WEIGHTS // 2):
        low = joined[index::WEIGHTS]
        high = joined[index + WEIGHTS // 2 :: WEIGHTS].translate(_HIGH_HALF)
        both = int.from_bytes(low) | int.from_bytes(high)
        result[_SCALE_BYTES + index :: Q4_0_BYTES] = both.to_bytes(count)
    return bytes(result)


@functools.cache
def _tables() -> list[bytes]:
    """For each peak, the new level of each old one."""
    return [
        bytes(max(0, min(15, int(level * -8 / peak + 8.5))) if peak else 8 for level in _SIGNED)
        for peak in _SIGNED
    ]
