"""The smaller draft head, from the offer to the replaced file."""

import asyncio
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from bonsai_desktop.engine.planning.fallbacks import Attempt, Fallback
from bonsai_desktop.engine.planning.knobs import Knobs
from bonsai_desktop.engine.setup.head_shrinker import UNFINISHED, ShrinkStep, plan_with_smaller_head
from bonsai_desktop.models import catalogue
from bonsai_desktop.models.model import expected_model
from tests.support.asking import ask
from tests.support.bundles import EARLIER, NEWEST, advisor_with
from tests.support.computers import RADEON, RTX_2060S, RTX_4070, computer
from tests.support.draft_models import (
    SAVED,
    on_an_8_gb_card,
    without_the_gigabytes,
    write_community_file,
    write_drafting_model,
)
from tests.support.headers import write_model, write_projector
from tests.support.waiting import until
from tests.tools import cache

FLAGSHIP = catalogue.named("bonsai-2-27b")
DOWNLOADABLE = expected_model(FLAGSHIP, FLAGSHIP.variants[-1], Path("models"))


def names(home):
    return sorted(path.name for path in home.models.iterdir())


async def shrink(services):
    services.head_shrinker.start(services.library.current())
    await until(lambda: not services.head_shrinker.busy)
    return services.head_shrinker.problem


@pytest.mark.parametrize(
    ("card", "model", "knobs", "tag", "line"),
    [
        (RTX_2060S, DOWNLOADABLE, {}, EARLIER, 80640),
        (replace(RTX_2060S, vram_free_mib=7791), DOWNLOADABLE, {}, NEWEST, 92160),
        # With the larger head, this card could not draft at all.
        (replace(RTX_2060S, vram_free_mib=6900), DOWNLOADABLE, {}, EARLIER, 16896),
        (replace(RTX_2060S, vram_free_mib=6500), DOWNLOADABLE, {}, EARLIER, None),
        (RTX_2060S, DOWNLOADABLE, {"draft_tokens": 0}, NEWEST, None),
        (RTX_2060S, DOWNLOADABLE, {"vram_line": 50176}, NEWEST, None),
        (RTX_2060S, DOWNLOADABLE, {"context": 32768}, NEWEST, None),
        (RTX_2060S, replace(DOWNLOADABLE, source="LM Studio"), {}, NEWEST, None),
        (RTX_2060S, replace(DOWNLOADABLE, size=DOWNLOADABLE.size - SAVED), {}, NEWEST, None),
        (RTX_2060S, expected_model(FLAGSHIP, FLAGSHIP.variants[0], Path()), {}, NEWEST, None),
        (RTX_4070, DOWNLOADABLE, {}, NEWEST, None),
        (replace(RADEON, vram_mib=8192, vram_free_mib=7800), DOWNLOADABLE, {}, NEWEST, None),
    ],
)
def test_it_is_offered_only_where_it_helps(card, model, knobs, tag, line):
    hardware, knobs = computer("windows", 32, card), Knobs(**knobs)
    now = advisor_with(hardware, tag).judge(model, knobs)
    better = plan_with_smaller_head(
        Attempt(model, now.route, now.plan, Fallback()), hardware, knobs
    )
    assert (better and better.vram_line) == line


async def test_the_real_engine_drafts_with_the_new_head_and_answers_as_before(
    on_real_engine, samples, home, open_services
):
    path = write_drafting_model(home.models / "drafter.gguf", samples / cache.CHAT)
    size, services = path.stat().st_size, await open_services()
    services.settings.values.knobs["drafter"] = {"draft_tokens": "2", "context": "1024"}
    services.settings.values.saved_chats_gb = 0

    async def answer():
        options = {"max_tokens": 12, "chat_template_kwargs": {"enable_thinking": False}}
        text = (await ask(services, **options)).text
        assert "draft-mtp" in services.engine.running.attempt.plan.arguments
        await until(lambda: "draft acceptance" in services.engine.recent_log, 10)
        return text

    before = await answer()
    assert await shrink(services) is None
    model = services.library.current()
    assert (model.header.tensor_types, size - model.size) == ((0, 2), 24_576)
    assert (await answer(), len(before.split()), names(home)) == (before, 12, ["drafter.gguf"])


@pytest.fixture
def engine(scripted, home, monkeypatch, user_folder):
    write_community_file(home.models).with_suffix(".jinja").write_text("official")
    write_projector(home.models / FLAGSHIP.projector.name, size=FLAGSHIP.projector.size)
    return on_an_8_gb_card(monkeypatch, scripted)


async def test_the_same_model_then_gets_the_published_line(
    engine, home, hub, web, tmp_path, monkeypatch, open_services
):
    without_the_gigabytes(monkeypatch).set()
    services, files = await open_services(), names(home)
    before = services.library.current()
    services.settings.values.knobs[before.name] = {"threads": "3"}
    await ask(services)
    assert await shrink(services) is None
    assert (await ask(services, model=before.name)).text == "Hello there."
    lines = engine.values("--kv-vram-cells")
    assert (lines[0], lines[-1], engine.values("-t")[-1]) == ("65024", "80640", "3")
    assert str(home.models / UNFINISHED) in engine.values("-m")
    [after] = services.library.models
    assert (after, names(home)) == (replace(before, size=before.size - SAVED), files)
    assert (after.variant, after.sees, bool(after.template_file)) == (before.variant, True, True)

    # Neither the Models page nor `bonsai pull` fetches it again.
    assert (await services.downloader.get(after.variant), web.requests) == (after, [])
    official = write_model(tmp_path / "official", more={"tokenizer.chat_template": "official"})
    eyes = write_projector(tmp_path / "eyes")
    for file, content in ((FLAGSHIP.variants[0].file, official), (FLAGSHIP.projector, eyes)):
        hub.add(file.repo, file.name, content, file.revision)
    await services.downloader.download(after.variant).outcome()
    assert after.path.stat().st_size == after.size


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("nonsense", "did not pass its test"),
        ("crash", "did not pass its test"),
        ("size", "not laid out as Bonsai expects"),
        ("room", "this needs 6.4 GB, and 1.0 GB is free"),
    ],
)
async def test_a_failure_leaves_the_model_as_it_was(
    fault, words, engine, home, monkeypatch, open_services
):
    without_the_gigabytes(monkeypatch, SAVED // 2 if fault == "size" else SAVED).set()
    if fault == "room":
        monkeypatch.setattr("shutil.disk_usage", lambda folder: SimpleNamespace(free=10**9))
    how = {"at": "load", "exit": 1} if fault == "crash" else {"at": "test", "write": ["zzz"]}
    engine.change(rules=[how | {"when": UNFINISHED}])
    services, files = await open_services(), names(home)
    before = services.library.current()
    assert words in (await shrink(services)).what
    assert (names(home), before.path.stat().st_size) == (files, before.size)
    assert (await ask(services)).text == "Hello there."


async def test_a_model_that_was_deleted_meanwhile_stays_deleted(
    engine, home, monkeypatch, open_services
):
    go_on, services = without_the_gigabytes(monkeypatch), await open_services()
    shrinking = asyncio.ensure_future(shrink(services))
    await until(lambda: services.head_shrinker.percent)
    await services.model_files.delete(services.library.current())
    go_on.set()
    assert "deleted meanwhile" in (await shrinking).what
    assert names(home) == []


@pytest.mark.parametrize("how", ["cancel", "quit"])
async def test_stopping_the_test_leaves_nothing(how, engine, home, monkeypatch, open_services):
    without_the_gigabytes(monkeypatch).set()
    engine.change(rules=[{"at": "test", "when": UNFINISHED, "sleep": 60}])
    services, files = await open_services(), names(home)
    shrinker, before = services.head_shrinker, services.library.current()
    shrinker.start(before)
    await until(lambda: engine.noted("tests"))
    if how == "cancel":
        shrinker.cancel()
        await until(lambda: not shrinker.busy)
    else:
        services = await open_services()
    assert (shrinker.step, shrinker.problem, names(home)) == (ShrinkStep.IDLE, None, files)
    assert (await ask(services)).text == "Hello there."
    assert services.engine.running.attempt.model == before


def worker():
    children = psutil.Process().children(recursive=True)
    alive = (child for child in children if child.status() != psutil.STATUS_ZOMBIE)
    return next((child for child in alive if "models.draft_head" in child.cmdline()), None)


@pytest.mark.parametrize("how", ["cancel", "kill"])
async def test_stopping_the_worker_leaves_nothing(how, home, open_services):
    # A head of zeros that takes seconds to quantise.
    shape = {"block_count": 1, "nextn_predict_layers": 1}
    path = write_model(home.models / "m.gguf", "Q8_0", shape=shape, shapes=[(8192, 16384)])
    with path.open("r+b") as file:
        header = file.read(512)
        file.seek(0)
        file.write(header.replace(b"\x02" + bytes(7) + b"t0", b"\x07" + bytes(7) + b"blk.0.a"))
        file.truncate(150_000_000)
    shrinker = (services := await open_services()).head_shrinker
    shrinking = asyncio.ensure_future(shrink(services))
    await until(lambda: shrinker.percent or shrinking.done())
    assert names(home) == [UNFINISHED, "m.gguf"]
    if how == "cancel":
        shrinker.cancel()
        assert await shrinking is None
    else:
        worker().kill()
        assert "could not finish" in (await shrinking).what
    assert (names(home), path.stat().st_size, worker()) == (["m.gguf"], 150_000_000, None)


async def test_what_a_killed_app_left_is_gone_at_the_next_start(home, open_services):
    write_community_file(home.models / "inner")
    for folder in (home.models, home.models / "inner"):
        (folder / UNFINISHED).write_bytes(b"GGUF")
    assert len((await open_services()).library.models) == 1
    await until(lambda: not list(home.models.rglob(UNFINISHED)), 5)
