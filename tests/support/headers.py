"""Writes GGUF files that have a true header and a hole where the weights would be."""

import math
import struct

# Written out again here, so that a slip in the app's own table cannot hide itself.
PACKINGS = {
    "F16": (1, 1, 2),
    "Q8_0": (8, 32, 34),
    "Q1_0": (41, 128, 18),
    "Q2_0": (42, 64, 18),
    "Q2_0-legacy": (42, 128, 34),
    "PQ2_0": (142, 128, 34),
    "PTQ1_0": (143, 128, 28),
}
BONSAI_27B = {
    "block_count": 64,
    "full_attention_interval": 4,
    "attention.head_count": 24,
    "attention.head_count_kv": 4,
    "attention.key_length": 256,
    "attention.value_length": 256,
    "embedding_length": 5120,
    "context_length": 262144,
}
SMALL = {
    "block_count": 28,
    "attention.head_count": 16,
    "attention.head_count_kv": 8,
    "embedding_length": 2048,
    "context_length": 32768,
}


def text(value):
    return struct.pack("<Q", len(value.encode())) + value.encode()


def _value(value):
    if isinstance(value, str):
        return struct.pack("<I", 8) + text(value)
    if isinstance(value, bool):
        return struct.pack("<I?", 7, value)
    if isinstance(value, int):
        return struct.pack("<II", 4, value)
    if isinstance(value[0], str):
        return struct.pack("<IIQ", 9, 8, len(value)) + b"".join(map(text, value))
    return struct.pack(f"<IIQ{len(value)}i", 9, 5, len(value), *value)


def write_gguf(path, metadata, packing="F16", shapes=((256, 256), (256, 512)), size=None):
    kind, weights, block_bytes = PACKINGS[packing]
    header = b"GGUF" + struct.pack("<IQQ", 3, len(shapes), len(metadata))
    header += b"".join(text(key) + _value(value) for key, value in metadata.items())
    offset = 0
    for number, shape in enumerate(shapes):
        header += text(f"t{number}") + struct.pack(f"<I{len(shape)}Q", len(shape), *shape)
        header += struct.pack("<IQ", kind, offset)
        offset += -(-(math.prod(shape) // weights * block_bytes) // 32) * 32
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(header)
        file.truncate(size or -(-len(header) // 32) * 32 + offset)
    return path


def write_model(
    path, packing="F16", *, arch="qwen3", shape=SMALL, rotation=0, more=None, **options
):
    metadata = {"general.architecture": arch} | {f"{arch}.{k}": v for k, v in shape.items()}
    if rotation:
        metadata["prism.hadamard.version"] = rotation
    return write_gguf(path, metadata | (more or {}), packing, **options)


def write_projector(path, width=2048, name=None, **options):
    metadata = {"general.architecture": "clip", "clip.has_vision_encoder": True}
    metadata |= {"clip.vision.projection_dim": width} | ({"general.name": name} if name else {})
    return write_gguf(path, metadata, **options)


def write_variant(folder, entry, variant, name=None):
    """A stand-in for a catalogue file: its exact size, packing and layout."""
    geometry = variant.header.geometry
    shape = {
        "block_count": geometry.layers,
        "full_attention_interval": geometry.layers // geometry.attention_layers,
        "attention.head_count": 16,
        "attention.head_count_kv": geometry.total_kv_heads // geometry.attention_layers,
        "attention.key_length": geometry.key_size,
        "attention.value_length": geometry.value_size,
        "embedding_length": 2048,
        "context_length": geometry.context,
    }
    thinking = {"tokenizer.chat_template": "enable_thinking"} if entry.thinking_sampling else {}
    arch = variant.header.architecture
    if variant.header.draft_head:
        shape |= {"block_count": geometry.layers + 1, "nextn_predict_layers": 1}
    return write_model(
        folder / (name or variant.file.name),
        variant.format,
        arch=arch,
        shape=shape,
        rotation=variant.header.rotation,
        more=thinking,
        size=variant.file.size,
    )
