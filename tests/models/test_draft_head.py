"""The rewrite of a draft head, held to the gguf library's reader and quantiser."""

import struct

import gguf
import numpy as np
import pytest

from bonsai_desktop.models import draft_head
from bonsai_desktop.models.quantising import to_q4_0
from bonsai_desktop.system.errors import BonsaiError
from tests.support.headers import write_model

Q8_0, Q4_0 = gguf.GGMLQuantizationType.Q8_0, gguf.GGMLQuantizationType.Q4_0


def by_the_library(blocks):
    return gguf.quantize(gguf.dequantize(blocks, Q8_0), Q4_0)


def q8_0(rows, seed=0):
    weights = np.random.default_rng(seed).normal(0, 0.02, (rows, 96)).astype(np.float32)
    return gguf.quantize(weights, Q8_0)


def test_the_bytes_are_the_librarys():
    blocks = q8_0(20_000)
    blocks[0] = 0
    assert to_q4_0(blocks.tobytes()) == by_the_library(blocks).tobytes()


def test_blocks_that_no_usual_quantiser_writes_are_as_close_as_the_librarys():
    rng = np.random.default_rng(0)
    peaks = np.arange(1, 129).repeat(20)[:, None]
    levels = rng.integers(-peaks, peaks, (len(peaks), 32)).astype(np.int8)
    scales = rng.normal(0, 0.01, (len(peaks), 1)).astype(np.float16)
    blocks = np.hstack([scales.view(np.uint8), levels.view(np.uint8)])
    ours = np.frombuffer(to_q4_0(blocks.tobytes()), np.uint8).reshape(-1, 18)
    theirs, weights = by_the_library(blocks), gguf.dequantize(blocks, Q8_0)
    errors = [np.abs(gguf.dequantize(q, Q4_0) - weights) for q in (ours, theirs)]
    # An exact tie between two levels may fall either way.
    assert np.allclose(*errors, atol=2e-3)
    assert (ours[:, :2] == theirs[:, :2]).all()


@pytest.fixture
def source(tmp_path):
    writer = gguf.GGUFWriter(path := tmp_path / "m.gguf", "qwen35")
    writer.add_custom_alignment(64)
    writer.add_block_count(3)
    writer.add_uint32("qwen35.nextn_predict_layers", 1)
    writer.add_token_list([f"token {number}" for number in range(2_000)])
    for seed, name in enumerate(("blk.1.a", "blk.2.a", "blk.20.a", "blk.2.b")):
        writer.add_tensor(name, q8_0(7 + seed, seed), raw_dtype=Q8_0)
        writer.add_tensor(f"{name}_norm", np.full(5, seed, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def test_only_the_heads_q8_0_tensors_change(source, tmp_path, monkeypatch):
    monkeypatch.setattr(draft_head, "PIECE_BYTES", 34 * 5)
    percents = []
    draft_head.rewrite(source, target := tmp_path / "new", percents.append)
    before, after = gguf.GGUFReader(source), gguf.GGUFReader(target)
    for old, new in zip(before.tensors, after.tensors, strict=True):
        changed = old.name in ("blk.2.a", "blk.2.b")
        expected = (Q4_0, by_the_library(old.data)) if changed else (old.tensor_type, old.data)
        assert (new.tensor_type, new.data.tobytes()) == (expected[0], expected[1].tobytes())
        assert (new.name, new.shape.tolist(), new.data_offset % 64) == (
            old.name,
            old.shape.tolist(),
            0,
        )
    assert [f.contents() for f in after.fields.values()] == [
        f.contents() for f in before.fields.values()
    ]
    assert (percents == sorted(set(percents)), len(percents) > 5, percents[-1]) == (True, True, 100)


def with_type(path, name, kind):
    """Changes the type of a tensor of two dimensions."""
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.index(name) + len(name) + 20, kind)
    path.write_bytes(data)
    return data


def test_a_ternary_tensor_is_copied_though_no_library_knows_it(source, tmp_path):
    weights = gguf.GGUFReader(source).tensors[0].data.tobytes()
    with_type(source, b"blk.1.a", 143)
    draft_head.rewrite(source, target := tmp_path / "new", lambda percent: None)
    assert draft_head.read_header(target).tensor_types == (0, 2, 8, 143)
    assert weights in target.read_bytes()


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("cut", "is incomplete"),
        ("scale", "is damaged"),
        ("overlap", "is damaged"),
        ("no head", "no draft head"),
        ("done before", "no draft head"),
        ("no folder", "cannot write"),
    ],
)
def test_what_cannot_be_rewritten_is_named(source, tmp_path, fault, words):
    data, target = bytearray(source.read_bytes()), tmp_path / "new"
    if fault == "cut":
        source.write_bytes(data[:-200])
    elif fault == "scale":
        struct.pack_into("<e", data, gguf.GGUFReader(source).tensors[2].data_offset, 60_000)
        source.write_bytes(data)
    elif fault == "overlap":
        struct.pack_into("<Q", data, data.index(b"blk.2.a") + len("blk.2.a") + 12, 16)
        source.write_bytes(data)
    elif fault == "no head":
        write_model(source, "Q8_0")
    elif fault == "done before":
        draft_head.rewrite(source, target, lambda percent: None)
        target.replace(source)
    else:
        target = tmp_path / "gone" / "new"
    with pytest.raises(BonsaiError, match=words):
        draft_head.rewrite(source, target, lambda percent: None)
