"""Convert a Whisper model to whisper.cpp's format.

Usage: python make_speech_model.py OUT.bin [REPO]
"""

import json
import struct
import sys
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

REPO = "openai/whisper-tiny"
MAGIC, HALF = 0x67676D6C, 1
DIMENSIONS = (
    *("vocab_size", "max_source_positions", "d_model", "encoder_attention_heads", "encoder_layers"),
    *("max_target_positions", "d_model", "decoder_attention_heads", "decoder_layers"),
    "num_mel_bins",
)
# Replaced in this order.
NAMES = {
    "model.": "",
    "layers.": "blocks.",
    "self_attn_layer_norm": "attn_ln",
    "encoder_attn_layer_norm": "cross_attn_ln",
    "final_layer_norm": "mlp_ln",
    "encoder.layer_norm": "encoder.ln_post",
    "decoder.layer_norm": "decoder.ln",
    "self_attn": "attn",
    "encoder_attn": "cross_attn",
    "q_proj": "query",
    "k_proj": "key",
    "v_proj": "value",
    "out_proj": "out",
    "fc1": "mlp.0",
    "fc2": "mlp.2",
    "embed_positions.weight": "positional_embedding",
    "embed_tokens": "token_embedding",
}


def numbers(*values):
    return struct.pack(f"<{len(values)}i", *values)


def token_bytes(vocabulary):
    """The vocabulary spells each unprintable byte as a letter from U+0100 on."""
    printable = {*range(33, 127), *range(161, 173), *range(174, 256)}
    unprintable = [byte for byte in range(256) if byte not in printable]
    byte_of = {chr(byte): byte for byte in printable}
    byte_of |= {chr(256 + at): byte for at, byte in enumerate(unprintable)}
    return [bytes(map(byte_of.get, token)) for token in sorted(vocabulary, key=vocabulary.get)]


def tensor(name, data):
    for old, new in NAMES.items():
        name = name.replace(old, new)
    is_half = data.ndim > 1 and "positional" not in name
    if "conv" in name and name.endswith("bias"):
        data = data.reshape(-1, 1)
    head = numbers(data.ndim, len(name), is_half, *data.shape[::-1]) + name.encode()
    return head + data.astype("<f2" if is_half else "<f4").tobytes()


def convert(path, repo):
    def read(name):
        return json.loads(Path(hf_hub_download(repo, name)).read_bytes())

    config, tokens = read("config.json"), token_bytes(read("vocab.json"))
    filters = np.array(read("preprocessor_config.json")["mel_filters"], "<f4")
    partial = path.with_suffix(".part")
    with partial.open("wb") as file:
        file.write(numbers(MAGIC, *(config[name] for name in DIMENSIONS), HALF))
        file.write(numbers(*filters.shape) + filters.tobytes() + numbers(len(tokens)))
        file.writelines(numbers(len(token)) + token for token in tokens)
        for name, data in load_file(hf_hub_download(repo, "model.safetensors")).items():
            if name.startswith("model."):
                file.write(tensor(name, data))
    partial.replace(path)


if __name__ == "__main__":
    convert(Path(sys.argv[1]), sys.argv[2] if sys.argv[2:] else REPO)
