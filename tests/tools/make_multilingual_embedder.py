"""Convert a small multilingual embedding model to GGUF, for the benchmark.

Usage: python make_multilingual_embedder.py OUT.gguf
"""

import sys
from pathlib import Path

import gguf
import make_test_models as base

REPO = "ibm-granite/granite-embedding-97m-multilingual-r2"


def add_tokenizer(writer, config):
    tokenizer = base.read_json(REPO, "tokenizer.json")
    special = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | special
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("granite-embed-multi-97m")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
    )
    writer.add_token_merges([" ".join(pair) for pair in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_sep_token_id(config["sep_token_id"])
    writer.add_pad_token_id(config["pad_token_id"])
    writer.add_add_bos_token(True)
    writer.add_add_eos_token(True)


def embedder(writer):
    config = base.read_json(REPO, "config.json")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_layer_norm_eps(config["norm_eps"])
    writer.add_sliding_window(config["local_attention"])
    writer.add_sliding_window_pattern(config["global_attn_every_n_layers"])
    writer.add_rope_freq_base(config["global_rope_theta"])
    writer.add_rope_freq_base_swa(config["local_rope_theta"])
    writer.add_string("modern-bert.hidden_activation", config["hidden_activation"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.CLS)
    add_tokenizer(writer, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.MODERN_BERT, config["num_hidden_layers"])
    for name in sorted(base.checkpoint(REPO)):
        own = names.get_name(name, (".weight",))
        base.add_tensor(writer, own, base.weight(REPO, name), base.Quant.Q8_0)


if __name__ == "__main__":
    base.write_model(Path(sys.argv[1]), "modern-bert", embedder)
