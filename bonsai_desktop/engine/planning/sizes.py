"""How much memory the parts of a running model take, in MiB."""

from bonsai_desktop.models.header import Geometry
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.units import MIB

SYSTEM_RESERVE_MIB = 512
KV_BLOCK = 32
# Bytes that one block of K or V values takes.
KV_BLOCK_BYTES = {"f16": 64, "q8_0": 34, "q4_0": 18, "q3_0": 14}

# PrismML's demo puts a 27B's peak at file + K/V + 1.2 GiB, and its 600 MiB projector at 0.9 GiB.
_MOST_WORKING_MIB = 1_200
_PROJECTOR_GROWTH = 1.5
# Estimates for smaller models, leaning high. A card also holds the driver's own context.
_LEAST_WORKING_MIB = {False: 256, True: 640}
_WORKING_PER_MODEL_MIB = 0.17
_MASK_BYTES_PER_TOKEN = 512 * 2


def kv_bytes_per_token(geometry: Geometry, kv_type: str) -> int:
    values = geometry.total_kv_heads * (geometry.key_size + geometry.value_size)
    return values * KV_BLOCK_BYTES[kv_type] // KV_BLOCK


def can_quantise_kv(geometry: Geometry) -> bool:
    return all(size and size % KV_BLOCK == 0 for size in (geometry.key_size, geometry.value_size))


def chat_mib(geometry: Geometry, kv_type: str, context: int) -> float:
    return (kv_bytes_per_token(geometry, kv_type) * context + geometry.state_bytes) / MIB


def working_mib(model: Model, context: int, on_card: bool) -> float:
    fixed = _LEAST_WORKING_MIB[on_card] + _WORKING_PER_MODEL_MIB * model.size / MIB
    return min(_MOST_WORKING_MIB, fixed) + context * _MASK_BYTES_PER_TOKEN / MIB


def projector_mib(model: Model) -> float:
    return model.projector.size * _PROJECTOR_GROWTH / MIB if model.projector else 0
