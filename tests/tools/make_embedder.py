"""Convert a small real embedding model to GGUF.

Usage: python make_embedder.py OUT.gguf
"""

import sys
from pathlib import Path

import gguf
import make_test_models as base
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

REPO = "sentence-transformers/all-MiniLM-L6-v2"


def wordpiece(token):
    """The engine marks where a word starts, and BERT where one goes on."""
    if token.startswith("[") and token.endswith("]"):
        return token
    return token[2:] if token.startswith("##") else f"\u2581{token}"


def embedder(writer):
    config = base.read_json(REPO, "config.json")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.MEAN)
    vocabulary = base.read_json(REPO, "tokenizer.json")["model"]["vocab"]
    writer.add_tokenizer_model("bert")
    writer.add_token_list([wordpiece(token) for token in sorted(vocabulary, key=vocabulary.get)])
    writer.add_token_type_count(config["type_vocab_size"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config["num_hidden_layers"])
    for name, data in load_file(hf_hub_download(REPO, "model.safetensors")).items():
        if not name.startswith(("pooler", "embeddings.position_ids")):
            writer.add_tensor(names.get_name(name, (".weight", ".bias")), data)


if __name__ == "__main__":
    base.write_model(Path(sys.argv[1]), "bert", embedder)
