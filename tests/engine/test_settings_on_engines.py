"""Knobs and answers on the real engine, and on a scripted card."""

import asyncio
import re
from unittest.mock import AsyncMock

import httpx
import psutil
import pytest

from bonsai_desktop.chat.records import Draft, ReplyState
from bonsai_desktop.engine import survey
from bonsai_desktop.engine.events import Request
from bonsai_desktop.engine.launching import vram_watch
from bonsai_desktop.engine.launching.speeds import Speed
from bonsai_desktop.engine.planning.knobs import RECIPES
from bonsai_desktop.engine.planning.sizes import kv_bytes_per_token
from bonsai_desktop.engine.setup import model_setup, tuner
from bonsai_desktop.models import catalogue
from bonsai_desktop.system.errors import BonsaiError
from tests.support.asking import ask
from tests.support.headers import write_model, write_variant
from tests.support.scripted import CUDA
from tests.support.waiting import engine_pid, until
from tests.tools import cache

MODELS = {
    "smollm2": [cache.CHAT],
    "smolvlm": [cache.VISION, cache.PROJECTOR],
    "tiny-hybrid": [cache.HYBRID, cache.HYBRID_PROJECTOR],
}


def slot(home):
    process = psutil.Process(engine_pid(home))
    words, key = process.cmdline(), process.environ()["LLAMA_API_KEY"]
    url = f"http://127.0.0.1:{words[words.index('--port') + 1]}/slots"
    return httpx.get(url, headers={"Authorization": f"Bearer {key}"}, trust_env=False).json()[0]


@pytest.mark.parametrize("name", MODELS)
async def test_every_recipe_loads_with_the_predicted_kv_size(
    on_real_engine, install, open_services, name
):
    install(*MODELS[name])
    services, kinds = await open_services(), set()
    engine, model = services.engine, services.library.current()
    for recipe in RECIPES:
        await engine.apply(model, {"recipe": recipe, "extra": "-lv 4"})
        plan = (await until(lambda: engine.running)).attempt.plan
        logged = re.findall(r"llama_kv_cache: size = +([\d.]+) MiB", engine.recent_log)[-1]
        size = kv_bytes_per_token(model.header.geometry, plan.kv_type) * plan.context
        assert logged == f"{size / 2**20:.2f}"
        kinds.add(plan.kv_type)
    assert kinds == {"f16", "q8_0", "q4_0"}


async def reply_to(services, text, **answers):
    chat = await services.chats.send(None, Draft(text), answers=answers)
    await until(lambda: not services.chats.is_busy(chat))
    return chat.branch()[-1]


@pytest.mark.parametrize("name", MODELS)
async def test_every_sampling_control_arrives(
    on_real_engine, install, open_services, home, name, monkeypatch
):
    install(*MODELS[name])
    services = await open_services()
    # The slot shows its last request, which would be the title or the reading ahead.
    monkeypatch.setattr(services.engine, "aside", AsyncMock(return_value=""))
    monkeypatch.setattr(services.engine, "read_ahead", AsyncMock(return_value=True))
    services.settings.values.answers = {
        "temperature": "1,5",
        "top_p": "0.5",
        "top_k": "7",
        "seed": "1",
    }
    own = {
        "min_p": "0,25",
        "repeat_penalty": "1.25",
        "presence_penalty": "0.75",
        "max_tokens": "5",
        "seed": "42",
    }
    assert not (await reply_to(services, "Hello", **own)).problem
    expected = {"temperature": 1.5, "top_p": 0.5, "top_k": 7, "min_p": 0.25, "repeat_penalty": 1.25}
    assert (expected | {"presence_penalty": 0.75, "max_tokens": 5, "seed": 42}).items() <= slot(
        home
    )["params"].items()
    fixed = {"temperature": "0", "max_tokens": "12"}
    whole = (await reply_to(services, "Tell me about the sea.", **fixed)).text
    word = whole.split()[2].strip(",")
    cut = (
        await reply_to(services, "Tell me about the sea.", **fixed, stop=f"never this, {word}")
    ).text
    assert cut.strip() == whole[: whole.index(word)].strip()
    told = (await reply_to(services, "Hi", **fixed, instructions="word " * 40_000)).problem
    assert "more text than" in told.what


async def test_thinking_starts_off_and_keeps_to_its_budget(on_real_engine, install, open_services):
    install(cache.HYBRID)
    services = await open_services()
    plain = await reply_to(services, "Hi", max_tokens="8")
    thought = await reply_to(services, "Hi", max_tokens="30", think="1", thinking_budget="5")
    assert (plain.thinking, plain.state, bool(plain.text)) == ("", ReplyState.HIT_LIMIT, True)
    assert 0 < len(thought.thinking.split()) <= 6
    assert thought.text


async def test_knobs_that_fail_give_way_to_the_last_good_ones(
    on_real_engine, install, open_services
):
    install(cache.ONE_BIT)
    services = await open_services()
    model = services.library.current()
    await services.engine.apply(model, {"context": "2048"})
    with pytest.raises(BonsaiError, match="refused one of its settings"):
        await services.engine.apply(model, {"context": "4096", "extra": "--poll words"})
    assert not (await ask(services, max_tokens=2)).problem
    assert services.engine.running.attempt.plan.context == 2048
    assert (await open_services()).settings.values.knobs == {model.name: {"context": "2048"}}


async def test_measuring_tries_real_launches(on_real_engine, install, open_services):
    install(cache.ONE_BIT)
    services, results = await open_services(), []
    engine, model = services.engine, services.library.current()
    changes = await tuner.changes_to_try(engine, model, backends_only=False)
    best = await tuner.measure(engine, model, {}, changes, results.append)
    assert len(results) >= 3
    assert all(result.speed.writes > 0 and result.speed.reads > 0 for result in results)
    assert {"kv_type", "flash_attention"} <= {knob for each in results for knob in each.change}
    fastest = min(result.seconds for result in results)
    assert best is results[0] or best.seconds == fastest or best.change == tuner.LOOKUP_ON
    assert (await services.model_setup.advisor()).judge(model).measured


@pytest.mark.parametrize(
    ("tried", "kept"),
    [
        ([({"threads": "1"}, 11, 8_192), (tuner.LOOKUP_ON, 10, 8_192)], {"threads": "1"}),
        ([({"kv_type": "f16"}, 20, 4_096), (tuner.LOOKUP_ON, 9.8, 8_192)], tuner.LOOKUP_ON),
        ([({"threads": "1"}, 10.2, 8_192), (tuner.LOOKUP_ON, 9, 8_192)], {}),
    ],
)
async def test_measuring_keeps_neither_noise_nor_a_shorter_chat_but_a_harmless_lookup(tried, kept):
    results = [
        tuner.Result("", change, Speed(writes, 0, 1, 1, False), context)
        for change, writes, context in [({}, 10, 8_192), *tried]
    ]
    assert (await tuner._keep_best(AsyncMock(), None, results)).change == kept


@pytest.mark.parametrize("name", [cache.CHAT, cache.HYBRID])
async def test_lookup_drafting_writes_the_same_text(on_real_engine, install, open_services, name):
    install(name)
    services, written = await open_services(), {}
    engine, model = services.engine, services.library.current()
    # It has to repeat itself, and then to stray, so that there are right guesses and wrong ones.
    grammar = 'root ::= ((" a" | " b" | " c") "1234567890123" (" d" | " e" | " f") [0-9]{3}){6}'
    options = {"temperature": 0, "max_tokens": 120, "grammar": grammar}
    options["chat_template_kwargs"] = {"enable_thinking": False}
    request = Request(model, [{"role": "user", "content": "Count."}], options)
    for lookup in ("off", "on"):
        await engine.apply(model, {"lookup": lookup})
        events = []
        await engine.reply(request, events.append)
        written[lookup] = "".join(getattr(event, "text", "") for event in events)
        guessed = events[-1].tokens_guessed
        assert bool(guessed) == (lookup == "on")
    assert written["on"] == written["off"] != ""


async def test_a_squeezed_card_is_noticed(
    scripted, nvidia_driver, home, open_services, monkeypatch
):
    monkeypatch.setattr(vram_watch, "SAMPLE_SECONDS", 0.01)
    write_model(home.models / "m.gguf")
    scripted.install("cuda", devices=[CUDA], pause=0.3)
    services, noticed = await open_services(), []
    services.engine.vram_taken.listen(lambda: noticed.append(True))
    await ask(services)
    assert not noticed
    monkeypatch.setenv("NVML_FREE", "90")
    await ask(services)
    await until(lambda: noticed, 10)


async def test_slow_built_in_graphics_give_way_to_the_processor(
    scripted, home, open_services, monkeypatch
):
    monkeypatch.setattr(survey.memory, "mib", lambda: (32768, 30000, 0))
    entry = catalogue.named("bonsai-2-2b")
    write_variant(home.models, entry, entry.variants[1])
    graphics = "Vulkan0: Intel(R) UHD Graphics 620 (8000 MiB, 7000 MiB free)"
    slow = {"at": "reply", "when": "Vulkan0", "speed": 5}
    engine = scripted.install("vulkan", devices=[graphics], rules=[slow])
    services = await open_services()
    await services.model_setup.time_and_offer_more(services.library.current())
    await ask(await open_services())
    assert engine.values("--device")[:2] == ["Vulkan0", "none"]
    assert engine.values("--device")[-1] == "none"


@pytest.mark.parametrize("types_first", [False, True])
async def test_timing_waits_for_the_first_reply_and_gives_way_to_the_next(
    scripted, home, open_services, monkeypatch, types_first
):
    monkeypatch.setattr(model_setup, "IDLE_SECONDS", 0.05)
    write_model(home.models / "m.gguf")
    graphics = "Vulkan0: Intel(R) UHD Graphics 620 (8000 MiB, 7000 MiB free)"
    engine = scripted.install("vulkan", devices=[graphics])
    services = await open_services()
    model = services.library.current()
    await services.engine.load(model)
    services.model_setup.time_when_idle(model)
    await asyncio.sleep(0.2)
    assert (len(engine.noted("launches")), engine.noted("requests")) == (1, [])
    engine.change(rules=[{"at": "reply", "when": "--device none", "sleep": 600, "times": 1}])
    assert (await ask(services)).text == "Hello there."
    await until(lambda: len(engine.noted("requests")) == 3)
    if types_first:
        services.engine.keep_awake(model)
        await until(lambda: services.engine.context_of(model), 20)
    assert (await asyncio.wait_for(ask(services), 20)).text == "Hello there."
    assert engine.values("--device")[-1] == "Vulkan0"
    # It is taken up again in the next pause.
    await until(lambda: engine.values("--device").count("none") == 2, 20)
