import os

import pytest

from bonsai_desktop.models import catalogue, header_cache
from bonsai_desktop.models.formats import Format
from bonsai_desktop.system.errors import BonsaiError, Remedy
from tests.support.headers import write_gguf, write_model, write_projector, write_variant
from tests.tools import cache


async def library_of(open_services):
    return (await open_services()).library


def pairs(library):
    return {m.name: m.projector and m.projector.path.name for m in library.models}


async def test_a_projector_of_equal_width_goes_only_to_its_own_model(install, open_services):
    install(cache.CHAT, cache.VISION, cache.PROJECTOR, cache.HYBRID, cache.HYBRID_PROJECTOR)
    assert pairs(await library_of(open_services)) == {
        "smollm2-135m-q8_0": None,
        "smolvlm-256m-q8_0": cache.PROJECTOR,
        "tiny-hybrid": cache.HYBRID_PROJECTOR,
    }


async def test_a_nameless_projector_is_taken_only_when_there_is_no_doubt(home, open_services):
    for name in ("one/gem-Q4_K_M", "one/gem-Q8_0", "two/a", "two/b", "wide/c"):
        write_model(home.models / f"{name}.gguf")
    for folder, width in (("one", 2048), ("two", 2048), ("wide", 4096)):
        write_projector(home.models / folder / "mmproj-model-F16.gguf", width)
    seeing = [
        name for name, projector in pairs(await library_of(open_services)).items() if projector
    ]
    assert seeing == ["gem-q4_k_m", "gem-q8_0"]


async def test_catalogue_files_are_known_whatever_their_name(home, open_services):
    entry = catalogue.named("bonsai-2.5-27b")
    write_variant(home.models, entry, entry.variants[0], "renamed.GGUF")
    write_projector(home.models / "eyes.gguf", size=entry.projector.size)
    write_model(home.models / "Bonsai-8B-Q1_0.gguf", "Q1_0")
    write_gguf(home.models / "drafter.gguf", {"general.architecture": "dspark"})
    (home.models / "._renamed.gguf").write_text("macOS")
    namesake, renamed = (await library_of(open_services)).models
    assert (renamed.title, renamed.sees) == ("Bonsai 2.5 27B", True)
    assert namesake.entry is None


async def test_split_files_are_one_model_and_all_parts_must_be_there(home, open_services):
    first = write_model(home.models / "big-00001-of-00002.gguf", more={"split.count": 2})
    library = await library_of(open_services)
    assert "incomplete" in library.models[0].problem.what
    more = {"split.count": 2, "split.no": 1}
    second = write_gguf(home.models / "big-00002-of-00002.gguf", more, "PQ2_0")
    await library.refresh()
    [model] = library.models
    assert (model.name, model.problem, model.header.formats) == ("big", None, {Format.PQ2_0})
    assert model.size == first.stat().st_size + second.stat().st_size


@pytest.mark.parametrize(
    ("length", "words"),
    [(0, "is not a model file"), (40, "is incomplete"), (9000, "is incomplete")],
)
async def test_a_broken_file_is_listed_with_its_cause(home, open_services, length, words):
    os.truncate(write_model(home.models / "a.gguf"), length)
    write_model(home.models / "b.gguf")
    library = await library_of(open_services)
    assert f"a.gguf {words}" in library.models[0].problem.what
    assert library.current().name == "b"


async def test_a_second_listing_reads_only_what_changed(home, open_services, monkeypatch):
    write_model(home.models / "a.gguf")
    write_model(home.models / "b.gguf")
    await library_of(open_services)
    read, real = [], header_cache.read_header
    monkeypatch.setattr(header_cache, "read_header", lambda p: read.append(p.name) or real(p))
    write_model(home.models / "b.gguf", "Q1_0")
    library = await library_of(open_services)
    assert read == ["b.gguf"]
    assert [model.header.formats for model in library.models] == [set(), {Format.Q1_0}]


async def test_which_model_is_used(home, open_services, monkeypatch):
    with pytest.raises(BonsaiError) as none:
        (await library_of(open_services)).current()
    assert none.value.remedy is Remedy.GET_MODEL
    for name in ("alpha", "My-Bonsai", "zeta-7B-Q4_0"):
        write_model(home.models / f"{name}.gguf")
    library = await library_of(open_services)
    assert library.current().name == "my-bonsai"
    await library.choose(library.find("alpha"))
    assert (await library_of(open_services)).current().name == "alpha"
    for spelling in ("ZETA", "zeta-7B-Q4_0.gguf"):
        monkeypatch.setenv("BONSAI_MODEL", spelling)
        assert (await library_of(open_services)).current().name == "zeta-7b-q4_0"
    monkeypatch.setenv("BONSAI_MODEL", "alhpa")
    with pytest.raises(BonsaiError, match="Did you mean “alpha”"):
        (await library_of(open_services)).current()


async def test_namesakes_in_two_folders_are_told_apart(home, open_services):
    write_model(home.models / "a" / "m.gguf")
    write_model(home.models / "b" / "m.gguf")
    titles = [model.title for model in (await library_of(open_services)).models]
    assert titles == ["m", "m (2)"]


async def test_a_template_beside_a_model_says_what_it_can_do(home, open_services):
    write_model(home.models / "m.gguf")
    (home.models / "m.jinja").write_text("{{ tool_calls }}")
    assert (await open_services()).library.current().takes_tools
