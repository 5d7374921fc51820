"""Every cell of the table in docs/engines.md, from a generated header to a probed build."""

import pytest

from bonsai_desktop.engine.builds.compatibility import Compatibility, verdict
from bonsai_desktop.engine.builds.evidence import abilities_from, library_strings
from bonsai_desktop.models import catalogue
from bonsai_desktop.models.formats import Format
from bonsai_desktop.models.header import read_header
from bonsai_desktop.system.errors import Remedy
from tests.support.asking import ask
from tests.support.headers import write_model, write_variant
from tests.support.scripted import GENERATIONS

ENGINES = (
    "mainline-march",
    "mainline-may",
    "mainline-10257",
    "mainline-11556",
    "fork-9596",
    "fork-10709",
    "fork",
    "unnumbered",
    "wrapper",
)
MARKS = {
    "y": Compatibility.RUNS,
    "-": Compatibility.UNREADABLE,
    "!": Compatibility.UNSAFE,
    "?": Compatibility.WORTH_TRYING,
}
TABLE = {
    ("Q8_0", 0): "y y y y y y y y y",
    ("Q1_0", 0): "- y y y y y y y ?",
    ("Q2_0", 0): "- - y y - y y ? ?",
    ("Q2_0-legacy", 0): "- - - - y - - ? ?",
    ("Q2_0", 1): "- - ! y - y y ! !",
    ("Q2_0", 2): "- - ! y - - y ! !",
    ("F16", 1): "! ! ! y ! y y ! !",
    ("PQ2_0", 0): "- - - - - y y - ?",
    ("PQ2_0", 1): "- - - - - y y - !",
    ("PTQ1_0", 1): "- - - - - y y - !",
    ("PTQ1_0", 2): "- - - - - - y - !",
}


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("packing", "rotation"), TABLE)
def test_cell(tmp_path, packing, rotation, engine):
    version, strings = GENERATIONS[engine]
    (tmp_path / "llama.dll").write_bytes("\0".join(strings).encode())
    abilities = abilities_from(version, "", "", library_strings(tmp_path / "server", False))
    header = read_header(write_model(tmp_path / "m.gguf", packing, rotation=rotation))
    expected = TABLE[packing, rotation].split()[ENGINES.index(engine)]
    assert verdict(header, abilities) is MARKS[expected]


async def test_what_the_real_engine_says_of_itself(on_real_engine, open_services):
    [probed] = await (await open_services()).engine.installed_builds()
    abilities = probed.abilities
    assert Format.Q1_0 in abilities.formats
    assert Format.PQ2_0 not in abilities.formats
    assert {"-c", "--no-repack", "--no-ui", "-ctk"} <= abilities.flags
    assert "--draft-max" not in abilities.flags
    assert {"f16", "q8_0", "q4_0"} <= abilities.kv_types
    assert "q3_0" not in abilities.kv_types


async def test_a_rotated_file_reaches_an_unknown_engine_only_if_trusted(
    scripted, home, tmp_path, open_services
):
    write_model(home.models / "m.gguf", "Q2_0", rotation=1)
    own = scripted.at(tmp_path / "own", generation="wrapper")
    known_bad = scripted.install(family="mainline", generation="mainline-10257")
    services = await open_services()
    await services.engine.add_build(own.folder)
    problem = (await ask(services)).problem
    assert "might write nonsense" in problem.what
    assert problem.remedy is Remedy.GET_ENGINE
    assert not own.noted("launches")
    services.settings.values.trust_own_engines = True
    assert (await ask(services)).text
    assert (len(own.noted("launches")), known_bad.noted("launches")) == (1, [])


async def test_a_legacy_file_is_offered_in_todays_format_or_goes_to_an_old_fork(
    scripted, home, tmp_path, open_services
):
    entry = catalogue.named("ternary-bonsai-1.7b")
    write_variant(home.models, entry, next(v for v in entry.variants if v.format == "Q2_0-legacy"))
    scripted.install()
    services = await open_services()
    assert (await ask(services)).problem.remedy is Remedy.OTHER_FORMAT
    old = scripted.at(tmp_path / "old" / "build" / "bin", generation="fork-9596")
    await services.engine.add_build(tmp_path / "old")
    assert (await ask(services)).text
    assert old.noted("requests")
