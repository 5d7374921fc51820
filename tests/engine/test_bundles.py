"""The default release of the patched engine, and the step back to the earlier one."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pytest

from bonsai_desktop.engine.builds import installer, published
from bonsai_desktop.engine.builds.published import Archive, Needs
from bonsai_desktop.engine.planning.knobs import Knobs, read_knobs
from bonsai_desktop.engine.planning.plan import Limits
from bonsai_desktop.engine.planning.planner import plan_launch
from bonsai_desktop.engine.setup.advice import Advisor
from bonsai_desktop.models import catalogue
from bonsai_desktop.models.model import expected_model
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.net.downloads import Download, Pin, WrongFileError, fetch
from tests.support.asking import ask
from tests.support.bundles import EARLIER, NEWEST, advisor_with, as_newest
from tests.support.computers import RTX_2060S, RTX_4070, computer
from tests.support.headers import write_variant
from tests.support.mirror import tarball
from tests.support.scripted import CUDA
from tests.support.web import pin_of

HERE = Path("models")
FLAGSHIP = catalogue.named("bonsai-2-27b")
DOWNLOADABLE = expected_model(FLAGSHIP, FLAGSHIP.variants[-1], HERE)
FOUR_BIT_HEAD = replace(DOWNLOADABLE, size=DOWNLOADABLE.size - 212_000_000)
LINE, TAIL, DRAFT = "--kv-vram-cells", "--spec-draft-n-max-tail", "--spec-draft-n-max"
REPLAY, RESERVE = "LLAMA_RS_REPLAY", "GGML_CUDA_KV_TIER_DEMOTE_FRAC"
TIMED, FROM = "GGML_CUDA_FA_SPARSE_AUTO", "GGML_CUDA_FA_SPARSE_MIN_HOST"
CONTENT = bytes(range(256)) * 2_000


def planned(card, free, model=DOWNLOADABLE, tag=NEWEST, os="windows", **knobs):
    hardware = computer("windows", 32, replace(card, vram_free_mib=free))
    route = advisor_with(hardware, tag).judge(model).route
    return plan_launch(model, replace(hardware, os=os), route, Limits(), Knobs(**knobs))


def launch(plan, *names):
    given = dict(pairwise(plan.arguments)) | plan.env
    return {name: given.get(name) for name in names}


# What the launcher printed: docs/research/release-20261123/data of its repository.
@pytest.mark.parametrize(
    ("card", "knobs", "expected"),
    [
        (
            RTX_4070,
            {},
            {"-c": "262144", "-ctk": "q4_0", LINE: "260352", DRAFT: "2", TAIL: "4", REPLAY: None}
            | {"--cache-ram": "4096", "--ctx-checkpoints": "32", TIMED: None},
        ),
        (replace(RTX_4070, vram_mib=24576), {}, {"-ctk": "q8_0", LINE: "129024", TAIL: "4"}),
        (RTX_4070, {"context": 100_000}, {"-c": "131072", LINE: None, DRAFT: "2", TAIL: None}),
        (
            RTX_2060S,
            {"vram_line": 90112},
            {"-ctk": "q3_0", LINE: "90112", DRAFT: "1", TAIL: "2", REPLAY: "1", TIMED: "1"},
        ),
        (RTX_2060S, {"vram_line": 90112, "replay": False}, {TAIL: "1", REPLAY: None, TIMED: "1"}),
    ],
)
def test_the_launches_of_the_release_check(card, knobs, expected):
    plan = planned(card, 7949 if card is RTX_2060S else 12010, **knobs)
    assert launch(plan, *expected) == expected


@pytest.mark.parametrize(
    ("card", "free", "knobs", "line", "once_sparse"),
    [
        # Its release notes, with the display on the card.
        (replace(RTX_4070, display=True), 12010, {}, 242176, 242176),
        # A user's launcher output on an RTX 4060 Ti, with sparse reads forced and no replay.
        (RTX_2060S, 7949, {"sparse": True, "replay": False}, 93696, 82688),
        # docs/8gb gives the line. The free memory and the second figure are a reader's sums.
        (RTX_2060S, 7791, {}, 92160, 80896),
    ],
)
def test_the_published_lines(card, free, knobs, line, once_sparse):
    plan = planned(card, free, FOUR_BIT_HEAD if card is RTX_2060S else DOWNLOADABLE, **knobs)
    reserved = round(float(plan.env.get(RESERVE, 0)) * plan.context)
    assert (plan.vram_line, plan.vram_line - reserved) == (line, once_sparse)


def test_all_that_the_8_gb_recipe_sets():
    assert planned(RTX_2060S, 7791, FOUR_BIT_HEAD).env == {
        "LLAMA_ARG_CHECKPOINT_EVERY_NT": "8192",
        "LLAMA_ARG_KQ_MASK_PACKED": "1",
        "LLAMA_MTP_DRAFT_UBATCH": "256",
        REPLAY: "1",
        "GGML_CUDA_BATCH_INVARIANT": "1",
        "GGML_CUDA_SHARED_POOL": "1",
        "GGML_CUDA_FA_PREFILL_F16": "32768",
        "GGML_CUDA_FA_CHUNK": "32768",
        "GGML_CUDA_KV_TIER_STAGING_FRAC": "0.312500",
        "GGML_CUDA_KV_TIER_STAGE_MIN_Q": "9",
        RESERVE: "0.042969",
        "GGML_CUDA_FA_SPARSE": "12288,64,1024",
        "GGML_CUDA_FA_SPARSE_FAST": "1",
        "GGML_CUDA_FA_SPARSE_FRAC": "0.25",
        FROM: "16384",
        TIMED: "1",
    }


@pytest.mark.parametrize(
    ("card", "free", "options", "expected"),
    [
        (RTX_2060S, 7769, {}, {LINE: "74752"}),
        (RTX_2060S, 7769, {"model": FOUR_BIT_HEAD}, {LINE: "90368"}),
        (RTX_2060S, 7769, {"os": "linux"}, {REPLAY: None, TAIL: "1", LINE: "65024"}),
        (RTX_2060S, 7769, {"os": "linux", "replay": True}, {REPLAY: "1", TAIL: "2"}),
        (RTX_2060S, 7769, {"draft_tokens": 0}, {REPLAY: None, TIMED: "1"}),
        (RTX_2060S, 7769, {"sparse": True}, {TIMED: None, FROM: "32768", LINE: "74752"}),
        (RTX_2060S, 7769, {"recipe": "exact"}, {"-ctk": "q8_0", FROM: None, RESERVE: None}),
        (RTX_2060S, 7769, {"vram_line": 50176}, {TIMED: "1", RESERVE: None}),
        # Too short a line to take anything from.
        (RTX_2060S, 7050, {}, {LINE: "22272", FROM: None, RESERVE: None}),
        (RTX_4070, 12010, {"recipe": "exact"}, {"-ctk": "q8_0", LINE: "129024"}),
        (RTX_4070, 12010, {"replay": True}, {REPLAY: "1", TAIL: "4", LINE: "260352"}),
        (RTX_2060S, 7769, {"tag": EARLIER, "replay": True}, {REPLAY: None, FROM: None}),
    ],
)
def test_the_other_rows(card, free, options, expected):
    assert launch(planned(card, free, **options), *expected) == expected


def test_replay_has_the_launchers_variable():
    assert read_knobs({"replay": "1"}, {"BONSAI_RS_REPLAY": "0"}).replay is False


def test_a_recipe_that_changes_nothing_says_so():
    for card in (RTX_2060S, RTX_4070):
        for tag in (NEWEST, EARLIER):
            usual, long = (
                planned(card, card.vram_free_mib, tag=tag, recipe=r) for r in ("auto", "long")
            )
            same = (usual.arguments, usual.env) == (long.arguments, long.env)
            assert same == ("already made for very long" in " ".join(long.reasons))
            assert same == (tag == NEWEST)


def test_only_the_earlier_release_loses_the_draft_state():
    plans = [
        planned(RTX_4070, 12010, tag=tag, draft_tokens=tokens)
        for tag, tokens in ((NEWEST, 2), (EARLIER, 0), (EARLIER, 2))
    ]
    assert [plan.saves_draft_state for plan in plans] == [True, True, False]


def test_the_newest_is_the_one_to_get():
    hardware = computer("windows", 32, RTX_4070)
    assert [b.release.tag for b in published.offered(hardware)[:2]] == [NEWEST, EARLIER]
    assert Advisor(hardware, HERE, HERE).recommend().best.engine.release.tag == NEWEST
    assert advisor_with(hardware, EARLIER).judge(DOWNLOADABLE).engine is None


@pytest.mark.parametrize(("newest", "kv_type"), [(True, "q4_0"), (False, "q8_0")])
async def test_an_own_build_gets_the_recipe_that_its_libraries_show(
    newest, kv_type, scripted, home, tmp_path, monkeypatch, open_services
):
    write_variant(home.models, FLAGSHIP, FLAGSHIP.variants[-1])
    engine = scripted.at(tmp_path / "own", generation="patched", devices=[CUDA])
    monkeypatch.setenv("LLAMA_SERVER_BIN", str((as_newest(engine) if newest else engine).folder))
    services = await open_services()
    plan = (
        await services.engine._local.launcher.preview(
            services.library.current(), Knobs(), computer("linux", 32, RTX_4070)
        )
    ).plan
    assert (plan.kv_type, plan.saves_draft_state) == (kv_type, newest)


@pytest.mark.parametrize(
    "log", ["error: invalid argument: --poll", "CUDA error: an illegal memory access"]
)
async def test_the_ladder_steps_back_to_the_earlier_release(log, scripted, home, open_services):
    write_variant(home.models, FLAGSHIP, FLAGSHIP.variants[-1])
    options = {"generation": "patched", "devices": [CUDA]}
    scripted.install("cuda", "tiered", EARLIER, **options)
    newest = as_newest(scripted.install("cuda", "tiered", NEWEST, **options))
    services = await open_services()
    newest.change(rules=[{"at": "load", "log": log, "exit": 1}])
    assert (await ask(services)).text == "Hello there."
    assert services.engine.running.attempt.route.key == f"{EARLIER}-cuda@cuda"
    assert len(newest.noted("launches")) == 1


def sizeless(content):
    return (Pin(0, pin_of(content).sha256),)


@pytest.fixture
def download(web, tmp_path):
    web.files["/f"] = CONTENT
    return Download((f"{web.url}/f",), tmp_path / "f", sizeless(CONTENT), about_size=400_000)


async def test_a_file_of_unknown_size_resumes_and_takes_the_servers_size(download, web):
    web.faults["/f"], seen = [("drop", 300_000)], []
    web.seconds_per_block = 0.03
    await fetch([download], lambda done, total: seen.append(total))
    assert download.target.read_bytes() == CONTENT
    assert (set(seen), web.ranges("/f")) == ({len(CONTENT)}, [None, "bytes=300000-"])


@pytest.mark.parametrize("served", [CONTENT[:-1], CONTENT * 4], ids=["hash", "far too large"])
async def test_a_wrong_file_of_unknown_size_is_not_kept(download, web, served):
    web.files["/f"] = served
    with pytest.raises(WrongFileError):
        await fetch([download], lambda done, total: None)
    assert not list(download.target.parent.glob("f*"))


@pytest.mark.parametrize(("free", "needs", "asked"), [(1_000, "400", 0), (450_000, "512", 1)])
async def test_room_is_checked_by_the_estimate_and_then_by_the_servers_size(
    download, web, monkeypatch, free, needs, asked
):
    monkeypatch.setattr("shutil.disk_usage", lambda folder: type("Usage", (), {"free": free}))
    with pytest.raises(BonsaiError, match=f"this needs {needs} KB"):
        await fetch([download], lambda done, total: None)
    assert len(web.requests) == asked


async def test_the_newest_release_needs_room_though_its_size_is_unknown(home, web, monkeypatch):
    build = published.by_id(f"{NEWEST}-win-x64")
    monkeypatch.setattr("shutil.disk_usage", lambda folder: type("Usage", (), {"free": 10**9}))
    with pytest.raises(BonsaiError, match=r"this needs 1\.9 GB"):
        await installer.install(build, home.engines, lambda done, total: None)
    assert (build.size_is_known, web.requests) == (False, [])


@pytest.mark.parametrize("served", [NEWEST, EARLIER])
async def test_the_earlier_release_is_fetched_only_if_the_newest_cannot_be(
    served, scripted, web, tmp_path, monkeypatch, open_services
):
    content = tarball(scripted.at(tmp_path / "release").folder)
    builds = [published.by_id(f"{tag}-win-x64") for tag in (NEWEST, EARLIER)]
    builds = [
        replace(
            build,
            release=replace(build.release, keep=(), about_bytes=len(content)),
            archives=(Archive("a.tar.gz", sizeless(content)),),
            needs=Needs(),
        )
        for build in builds
    ]
    monkeypatch.setattr(published, "all_builds", lambda: tuple(builds))
    monkeypatch.setattr(
        "bonsai_desktop.engine.builds.manager.to_get", lambda header, hardware: builds
    )
    web.files[f"/engines/{served}/a.tar.gz"] = content
    build_manager = (await open_services()).engine._builds
    await build_manager.get_for(DOWNLOADABLE.header)
    assert [probed.build.tag for probed in await build_manager.installed()] == [served]
