"""Model files with a Q8_0 draft head, and a computer on which a smaller one helps."""

import asyncio
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import gguf
import numpy as np

from bonsai_desktop.engine.setup import head_shrinker
from bonsai_desktop.engine.survey import Survey
from bonsai_desktop.models import catalogue
from tests.support.bundles import EARLIER, as_newest
from tests.support.computers import RTX_2060S, computer
from tests.support.headers import write_variant
from tests.tools.make_hybrid_model import LAYERS, WIDTH, language_model, layer_shapes

Q8_0 = gguf.GGMLQuantizationType.Q8_0
# Worked out from the shapes of Bonsai 2 27B's head: 424,673,280 weights lose half a byte each.
SAVED = 212_336_640


def write_drafting_model(path, tokenizer_from):
    """The tiny random qwen35 model, with a head that the real engine drafts with."""
    rng = np.random.default_rng(0)
    writer = language_model(path, tokenizer_from, rng)
    writer.kv_data[0]["qwen35.block_count"].value = LAYERS + 1
    writer.add_uint32("qwen35.nextn_predict_layers", 1)
    shapes = layer_shapes(recurrent=False) | {"nextn.eh_proj": (WIDTH, 2 * WIDTH)}
    shapes |= {f"nextn.{name}": (WIDTH,) for name in ("enorm", "hnorm", "shared_head_norm")}
    for name, shape in shapes.items():
        name = f"blk.{LAYERS}.{name}.weight"
        if len(shape) == 1:
            writer.add_tensor(name, np.ones(shape, np.float32))
        else:
            weights = rng.normal(0, shape[1] ** -0.5, shape).astype(np.float32)
            writer.add_tensor(name, gguf.quantize(weights, Q8_0), raw_dtype=Q8_0)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def write_community_file(folder, *, saved=0, name=None):
    """A stand-in for Bonsai 2 27B with its draft head, `saved` bytes short of its real size."""
    entry = catalogue.named("bonsai-2-27b")
    variant = entry.variants[-1]
    variant = replace(variant, file=replace(variant.file, size=variant.file.size - saved))
    return write_variant(folder, entry, variant, name)


def on_an_8_gb_card(monkeypatch, scripted, tag=EARLIER, card=RTX_2060S):
    """Returns a scripted patched engine, which is all that this computer has."""
    hardware = computer("windows", 32, card)

    async def look(survey):
        survey.latest = hardware
        return hardware

    monkeypatch.setattr(Survey, "_look", look)
    device = f"CUDA0: {card.name} ({card.vram_mib} MiB, {card.vram_free_mib} MiB free)"
    engine = scripted.install("cuda", "tiered", tag, generation="patched", devices=[device])
    return engine if tag == EARLIER else as_newest(engine)


def without_the_gigabytes(monkeypatch, saved=SAVED):
    """In place of the worker, writes a stand-in of the size that its result has. It stops halfway
    until the event that is returned is set.
    """
    go_on = asyncio.Event()

    async def run_worker(module, arguments, on_report):
        target = Path(arguments[1])
        write_community_file(target.parent, saved=saved, name=target.name)
        on_report(50)
        await go_on.wait()

    monkeypatch.setattr(head_shrinker, "run_worker", run_worker)
    monkeypatch.setattr("shutil.disk_usage", lambda folder: SimpleNamespace(free=10**11))
    return go_on
