"""Convert SmolLM2-1.7B, which is as large as the smallest Bonsai and was trained to call tools.

Usage: python make_larger_model.py OUT.gguf

Its own template has no tools, so it gets `tool_template.jinja`. That gives a result back in plain
words, since the model makes no use of one between tags.
"""

import sys
from pathlib import Path

import make_test_models as base

REPO = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


def larger_model(writer):
    base.add_llama(writer, REPO, base.read_json(REPO, "config.json"), "model", base.Quant.Q4_0)
    del writer.kv_data[0]["tokenizer.chat_template"]
    writer.add_chat_template(Path(__file__).with_name("tool_template.jinja").read_text())


if __name__ == "__main__":
    base.write_model(Path(sys.argv[1]), "llama", larger_model)
