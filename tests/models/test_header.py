import contextlib
import io
import struct
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bonsai_desktop.models.formats import Format
from bonsai_desktop.models.gguf import read_gguf
from bonsai_desktop.models.header import FileRole, Geometry, Header, parse_header, read_header
from bonsai_desktop.system.errors import BonsaiError
from tests.support.headers import BONSAI_27B, SMALL, text, write_gguf, write_model
from tests.tools import cache


def test_the_sample_models(samples):
    chat, hybrid = read_header(samples / cache.CHAT), read_header(samples / cache.HYBRID)
    assert chat.geometry == Geometry(8192, 30, 30, 90, 64, 64)
    assert (chat.thinks, chat.missing_bytes, chat.formats) == (False, 0, frozenset())
    assert hybrid.geometry == Geometry(32768, 4, 1, 1, 32, 32, state_bytes=31488)
    assert hybrid.thinks
    assert read_header(samples / cache.ONE_BIT).formats == {Format.Q1_0}
    projector = read_header(samples / cache.PROJECTOR)
    assert (projector.role, projector.width) == (FileRole.PROJECTOR, 576)
    assert Header.from_dict(hybrid.to_dict()) == hybrid


@pytest.mark.parametrize("packing", list(Format))
@pytest.mark.parametrize("shapes", [[(256, 256)], [(128, 1), (256, 256), (256, 64)]])
def test_the_packing_comes_from_the_content_not_the_name(tmp_path, packing, shapes):
    header = read_header(write_model(tmp_path / "model-Q4_K_M.gguf", packing, shapes=shapes))
    assert (header.formats, header.missing_bytes) == ({packing}, 0)


@pytest.mark.parametrize(("packing", "gap"), [("Q2_0", 357580800), ("Q2_0-legacy", 337715200)])
def test_the_published_offsets_of_the_27b(tmp_path, packing, gap):
    path = write_model(tmp_path / "m.gguf", packing, shapes=[(5120, 248320), (5120,)])
    with path.open("rb") as file:
        assert read_gguf(file, path.stat().st_size).tensors[1].offset == gap
    assert read_header(path).formats == {packing}


def test_a_27b_with_a_draft_head_and_its_vocabulary_in_little_memory(tmp_path):
    shape = BONSAI_27B | {"block_count": 65, "nextn_predict_layers": 1}
    vocabulary = {
        "tokenizer.ggml.tokens": [f"token{n}" for n in range(250_000)],
        "general.name": "B",
    }
    path = write_model(tmp_path / "m", arch="qwen35", shape=shape, rotation=2, more=vocabulary)
    tracemalloc.start()
    header = read_header(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert header.geometry == Geometry(262144, 64, 16, 64, 256, 256)
    assert (header.name, header.rotation, header.draft_head) == ("B", 2, True)
    assert peak < 4_000_000


def test_heads_that_vary_by_layer(tmp_path):
    shape = SMALL | {"block_count": 4, "attention.head_count_kv": [0, 2, 0, 8]}
    geometry = read_header(write_model(tmp_path / "m", shape=shape)).geometry
    assert (geometry.attention_layers, geometry.total_kv_heads) == (2, 10)


def start(tensors, keys):
    return b"GGUF" + struct.pack("<IQQ", 3, tensors, keys)


@pytest.mark.parametrize(
    "lie",
    [
        start(2**60, 0),
        start(0, 2**60),
        start(0, 1) + struct.pack("<Q", 2**40),
        start(0, 1) + text("k") + struct.pack("<IQ", 8, 2**50),
        start(0, 1) + text("k") + struct.pack("<IIQ", 9, 8, 200_000_000),
        start(0, 1) + text("k") + struct.pack("<IIQ", 9, 12, 200_000_000),
        start(0, 1) + text("k") + struct.pack("<IIQQ", 9, 8, 2, 2**63),
        start(0, 1) + text("k") + struct.pack("<IIQ", 9, 9, 1),
        start(1, 0) + text("t") + struct.pack("<I", 2**31),
        start(0, 1) + text("general.alignment") + struct.pack("<II", 4, 0),
        start(0, 1) + text(".block_count") + struct.pack("<IQ", 10, 2**40),
    ],
    ids=range(11),
)
def test_a_lying_header_is_refused_after_one_read(lie):
    class Huge(io.BytesIO):
        reads = 0

        def read(self, size):
            self.reads += 1
            assert size <= 1 << 20
            return super().read(size).ljust(size, b"\0")

    with pytest.raises(BonsaiError, match=r"m\.gguf is damaged"):
        parse_header(source := Huge(lie), 8_000_000_000, "m.gguf")
    assert source.reads == 1


@pytest.fixture(scope="module")
def valid(tmp_path_factory):
    path = tmp_path_factory.mktemp("header") / "m"
    return write_model(path, "Q2_0", more={"words": ["a", "b"]}, shapes=[(64, 8)] * 2).read_bytes()


@given(
    st.lists(st.tuples(st.integers(0, 450), st.binary(min_size=1, max_size=8))), st.integers(0, 800)
)
def test_any_damage_gives_a_header_or_a_sentence(valid, changes, length):
    data = bytearray(valid)
    for at, new in changes:
        data[at : at + len(new)] = new
    with contextlib.suppress(BonsaiError):
        header = parse_header(io.BytesIO(data[:length]), len(data[:length]), "m")
        assert Header.from_dict(header.to_dict()) == header


@pytest.mark.parametrize(
    ("metadata", "role"),
    [
        ({"general.architecture": "dspark"}, FileRole.DRAFTER),
        ({"general.architecture": "dflash"}, FileRole.DRAFTER),
        ({"general.architecture": "llama", "general.type": "adapter"}, FileRole.OTHER),
        ({"general.architecture": "bert", "bert.attention.causal": False}, FileRole.OTHER),
    ],
)
def test_files_that_cannot_chat(tmp_path, metadata, role):
    assert read_header(write_gguf(tmp_path / "m", metadata)).role is role
