from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bonsai_desktop.engine.planning.knobs import RECIPES, Knobs, read_knobs
from bonsai_desktop.engine.planning.plan import Limits
from bonsai_desktop.engine.planning.planner import plan_launch
from bonsai_desktop.engine.setup.advice import Advisor
from bonsai_desktop.models import catalogue
from bonsai_desktop.models.model import expected_model
from bonsai_desktop.system.errors import BonsaiError
from tests.support.bundles import EARLIER, NEWEST, advisor_with
from tests.support.computers import IRIS, RADEON, RTX_2060S, RTX_4070, RTX_4090, computer, mac

HERE = Path("models")
FLAGSHIP = catalogue.named("bonsai-2-27b")
DOWNLOADABLE = expected_model(FLAGSHIP, FLAGSHIP.variants[-1], HERE)
# The published 8 GB figures were measured with this locally made file.
FOUR_BIT_HEAD = replace(DOWNLOADABLE, size=DOWNLOADABLE.size - 212_000_000)


def judged(hardware, model=DOWNLOADABLE, **knobs):
    """With bundle-20261015c as the patched engine; test_bundles.py has the newer one."""
    return advisor_with(hardware, EARLIER).judge(model, Knobs(**knobs))


def windows(card, free=None, ram=32, **more):
    return computer("windows", ram, replace(card, vram_free_mib=free or card.vram_free_mib), **more)


def flags(plan):
    words = plan.arguments
    return {
        word: after for word, after in zip(words, (*words[1:], ""), strict=True) if word[:1] == "-"
    }


# From the logs and notes of professorpalmer/bonsai-ada-surgery.
@pytest.mark.parametrize(
    ("example", "card", "free", "knobs", "line"),
    [
        (1, RTX_4070, 12010, {"kv_type": "q4_0"}, 260352),
        (2, RTX_2060S, 7949, {}, 93696),
        (3, RTX_2060S, 7798, {}, 82688),
        (4, RTX_2060S, 7949, {"sparse": True}, 82688),
        (5, RTX_2060S, 7761, {}, 79872),
        (6, RTX_2060S, 7860, {}, 87296),
        (7, RTX_2060S, 7769, {}, 80640),
        (8, RTX_4070, 12010, {}, 129024),
        (9, replace(RTX_4070, display=True), 12010, {"kv_type": "q4_0"}, 242176),
        (10, RTX_4070, 12010, {"kv_type": "q4_0", "draft_tokens": 0}, 259328),
        (11, RTX_4070, 11976, {}, 128000),
        (11, RTX_4070, 11976, {"packed_mask": False}, 120064),
        (11, RTX_4070, 11976, {"packed_mask": False, "shared_pool": False}, 118784),
        (12, RTX_2060S, 7771, {"kv_type": "q4_0"}, 61696),
        (12, RTX_2060S, 7771, {}, 80640),
    ],
)
def test_the_published_lines(example, card, free, knobs, line):
    plan = judged(
        windows(card, free), FOUR_BIT_HEAD if card is RTX_2060S else DOWNLOADABLE, **knobs
    ).plan
    assert (plan.context, plan.vram_line, flags(plan)["--kv-vram-cells"]) == (
        262144,
        line,
        str(line),
    )


def test_the_8_gb_recipe_with_the_downloadable_head():
    plan = judged(windows(RTX_2060S)).plan
    assert plan.vram_line == 65024
    expected = {
        "-ctk": "q3_0",
        "-ctvd": "q3_0",
        "-ub": "512",
        "-np": "1",
        "--spec-type": "ngram-mod,draft-mtp",
    }
    expected |= {"--spec-draft-n-max": "1", "--spec-draft-n-max-tail": "1", "--cache-ram": "4096"}
    assert expected.items() <= flags(plan).items()
    assert {"--no-mmproj-offload", "--chat-template-file"} <= flags(plan).keys()
    assert not {"--reasoning-budget", "--reasoning-max-tokens-floor", "-n"} & flags(plan).keys()
    assert plan.env == {
        "LLAMA_ARG_CHECKPOINT_EVERY_NT": "8192",
        "LLAMA_ARG_KQ_MASK_PACKED": "1",
        "LLAMA_MTP_DRAFT_UBATCH": "256",
        "GGML_CUDA_BATCH_INVARIANT": "1",
        "GGML_CUDA_SHARED_POOL": "1",
        "GGML_CUDA_FA_PREFILL_F16": "32768",
        "GGML_CUDA_FA_CHUNK": "32768",
        "GGML_CUDA_KV_TIER_STAGING_FRAC": "0.312500",
    }


@pytest.mark.parametrize(
    ("hardware", "knobs", "expected"),
    [
        (
            windows(RTX_2060S, ram=16),
            {},
            {"-c": "131072", "--cache-ram": "0", "--ctx-checkpoints": "4"},
        ),
        (
            windows(RTX_2060S),
            {"draft_tokens": 0},
            {
                "-c": "131072",
                "-ub": "1024",
                "--spec-type": None,
                "GGML_CUDA_FA_PREFILL_F16": "65536",
                "LLAMA_ARG_KQ_MASK_PACKED": None,
            },
        ),
        (windows(RTX_2060S), {"recipe": "long"}, {"GGML_CUDA_FA_SPARSE_FRAC": "0.25"}),
        (
            windows(RTX_2060S),
            {"sparse": True, "kv_type": "q4_0"},
            {"GGML_CUDA_FA_SPARSE_FRAC": "0.125"},
        ),
        (windows(RTX_4070), {"recipe": "long"}, {"-ctk": "q4_0", "GGML_CUDA_FA_SPARSE": None}),
        (windows(RTX_4070), {"recipe": "exact"}, {"-ctk": "f16"}),
        (windows(RTX_4070), {"tier": False}, {"-c": "98304", "--kv-vram-cells": None}),
        (windows(RTX_4070), {"context": 200000}, {"-c": "229376"}),
        (
            windows(RTX_4070),
            {"lookup": False},
            {"--spec-type": "draft-mtp", "--spec-draft-n-max-tail": "4"},
        ),
        (windows(RTX_4070), {"vram_line": 50176}, {"--kv-vram-cells": "50176"}),
        (windows(RTX_4070, ram=64), {}, {"--cache-ram": None}),
        (
            windows(RTX_4070),
            {"projector_on_card": True},
            {"--kv-vram-cells": "108544", "--no-mmproj-offload": None},
        ),
        (
            windows(RTX_4090),
            {},
            {"-c": "262144", "--kv-vram-cells": None, "--spec-draft-n-max-tail": None},
        ),
    ],
)
def test_the_other_rows_of_the_recipes(hardware, knobs, expected):
    plan = judged(hardware, **knobs).plan
    assert {name: (flags(plan) | plan.env).get(name) for name in expected} == expected


def test_an_engine_with_fewer_patches_and_a_separate_drafter():
    hardware = windows(RTX_2060S)
    route = judged(hardware).route
    abilities = route.abilities
    older = replace(
        abilities,
        kv_types=abilities.kv_types - {"q3_0"},
        flags=abilities.flags - {"--kq-mask-packed"} | {"-md"},
    )
    plan = plan_launch(
        DOWNLOADABLE, hardware, replace(route, abilities=older), Limits(), Knobs(extra=("-md", "d"))
    )
    assert (plan.kv_type, plan.context, plan.arguments[-2:]) == ("q4_0", 131072, ("-md", "d"))
    assert "GGML_CUDA_SHARED_POOL" not in plan.env


def test_a_fixed_line_that_overfills_the_card_is_said_to():
    plan = judged(windows(RTX_2060S), vram_line=250_000).plan
    assert (plan.vram_line, plan.fits) == (250_000, False)
    assert "more than the card has free" in plan.reasons[0]


def test_a_crowded_card_gets_less_and_is_told_what_holds_it():
    plan = judged(windows(replace(RTX_2060S, programs=("game.exe",)), 6800)).plan
    assert (plan.reduced, plan.fits) == (True, True)
    assert "game.exe and others hold 1.4 GB" in plan.reasons[-1]


@pytest.mark.parametrize("card", [RTX_2060S, RTX_4070])
def test_leave_room_leaves_more_of_the_card(card):
    usual, roomy = (judged(windows(card), recipe=recipe).plan for recipe in ("auto", "room"))
    assert sum(roomy.memory.card.values()) < sum(usual.memory.card.values()) - 300


def best_file(name, hardware, **knobs):
    return Advisor(hardware, HERE, HERE).files_of(catalogue.named(name), Knobs(**knobs))[0].plan


@pytest.mark.parametrize(
    ("name", "hardware", "expected"),
    [
        (
            "bonsai-2.5-27b",
            windows(RTX_4090),
            {"-c": "131072", "-ngl": "999", "--spec-draft-n-max": "3", "--spec-draft-p-min": "0.1"},
        ),
        (
            "bonsai-2.5-27b",
            mac("M4 Pro", 24),
            {"-c": "32768", "--spec-draft-n-max": "1", "--image-max-tokens": "1024"},
        ),
        ("bonsai-2.5-27b", windows(RADEON), {"--device": "Vulkan0", "--spec-type": None}),
        (
            "bonsai-2-9b",
            computer("linux", 8, cores=4),
            {"-c": "8192", "-t": "4", "--device": "none"},
        ),
        (
            "bonsai-8b",
            computer("windows", 32, IRIS, RADEON),
            {"-c": "65536", "--device": "Vulkan1"},
        ),
        (
            "bonsai-2-27b",
            computer("linux", 32, *[replace(RADEON, vram_free_mib=6000)] * 2),
            {"--device": "Vulkan0,Vulkan1"},
        ),
    ],
)
def test_every_other_engine(name, hardware, expected):
    assert {flag: flags(best_file(name, hardware)).get(flag) for flag in expected} == expected


def test_what_cannot_load_cannot_be_chosen():
    hardware = computer("linux", 16)
    with pytest.raises(BonsaiError, match="one of f16"):
        best_file("bonsai-8b", hardware, kv_type="q8_0", flash_attention=False)
    odd = replace(DOWNLOADABLE.header.geometry, key_size=80)
    assert (
        judged(
            hardware, replace(DOWNLOADABLE, header=replace(DOWNLOADABLE.header, geometry=odd))
        ).plan.kv_type
        == "f16"
    )
    with pytest.raises(BonsaiError, match="no argument --nope"):
        best_file("bonsai-8b", hardware, extra=("--nope",))


def test_variables_win_over_the_panel_and_a_bad_one_is_named():
    environment = {"BONSAI_CTX": "65,536", "BONSAI_TIER": "0", "LLAMA_ARG_CACHE_RAM": "100"}
    knobs = read_knobs({"context": "4096", "threads": "3"}, environment)
    assert knobs == Knobs(context=65536, threads=3, tier=False, cache_mib=100)
    for name, value in (
        ("BONSAI_CTX", "0"),
        ("BONSAI_CTK", "q9"),
        ("BONSAI_EFFORT", "high"),
        ("BONSAI_SPARSE", "2"),
    ):
        with pytest.raises(BonsaiError, match=f"{name} cannot be “{value}”"):
            read_knobs({}, {name: value})
    with pytest.raises(BonsaiError, match="without --host"):
        read_knobs({"extra": "--host 0.0.0.0"}, {})


@settings(max_examples=600)
@given(
    st.sampled_from(
        [(entry, variant) for entry in catalogue.entries() for variant in entry.variants[:1]]
        + [(FLAGSHIP, FLAGSHIP.variants[-1])] * 8
    ),
    st.sampled_from([None, IRIS, RADEON, RTX_2060S, RTX_4070, RTX_4090]),
    st.sampled_from([4, 8, 16, 32, 64]),
    st.integers(20, 99),
    st.integers(20, 99),
    st.sampled_from(RECIPES),
    st.sampled_from([EARLIER, NEWEST]),
    st.sampled_from([0, 1000, 40000, 262144]),
    st.sets(
        st.sampled_from(
            [
                "--cache-ram",
                "--fit",
                "--device",
                "--spec-lookup-n-max",
                "--kq-mask-packed",
                "--prio",
            ]
        )
    ),
)
def test_no_plan_exceeds_its_memory_or_its_build(
    file, card, ram, card_free, ram_free, recipe, bundle, context, lacking
):
    cards = [replace(card, vram_free_mib=card.vram_mib * card_free // 100)] if card else []
    hardware = computer("windows", ram, *cards, free_mib=ram * 1024 * ram_free // 100)
    model = expected_model(*file, HERE)
    route = advisor_with(hardware, bundle).judge(model).route
    route = replace(
        route, abilities=replace(route.abilities, flags=route.abilities.flags - lacking)
    )
    plan = plan_launch(model, hardware, route, Limits(), Knobs(recipe=recipe, context=context))
    assert flags(plan).keys() <= route.abilities.flags
    assert 0 < plan.context <= model.header.geometry.context
    assert plan.vram_line is None or (plan.vram_line >= 16384 and plan.context % 32768 == 0)
    on_card, in_system = (sum(uses.values()) for uses in (plan.memory.card, plan.memory.system))
    if not plan.fits:
        assert (
            plan.context <= 2048,
            plan.gpu_layers,
            "Too little RAM" in " ".join(plan.reasons),
        ) == (True, 0, True)
    elif plan.memory.card_total:
        assert (on_card <= cards[0].vram_free_mib, in_system <= hardware.ram_free_mib) == (
            True,
            True,
        )
    else:
        assert on_card + in_system <= hardware.ram_free_mib


def plan_on(hardware, name="bonsai-2-2b", marks=(), **knobs):
    model = expected_model(entry := catalogue.named(name), entry.variants[0], HERE)
    route = advisor_with(hardware, NEWEST).judge(model).route
    lookup = {"--spec-ngram-simple-size-n", "--spec-ngram-simple-size-m"}
    abilities = replace(
        route.abilities,
        flags=route.abilities.flags | lookup,
        marks={*route.abilities.marks, *marks},
    )
    return plan_launch(
        model, hardware, replace(route, abilities=abilities), Limits(), Knobs(**knobs)
    )


def test_a_processor_gets_f16_and_lookup_where_they_were_measured_to_help():
    def choices(hardware, **more):
        plan = plan_on(hardware, **more)
        return plan.kv_type, flags(plan).get("--spec-type")

    modern = computer("linux", 16, cpu_features=("avx2",))
    assert choices(modern) == ("f16", "ngram-simple")
    assert choices(modern, lookup=False, kv_type="q8_0") == ("q8_0", None)
    assert choices(modern, marks=["blas"]) == choices(computer("linux", 16)) == ("q8_0", None)
    card = windows(RADEON, cpu_features=("avx2",))
    assert (choices(card), choices(card, lookup=True)) == (("q8_0", None), ("q8_0", "ngram-simple"))


def test_f16_never_costs_context():
    kinds = set()
    for free in range(2_000, 6_000, 50):
        hardware = computer("linux", 32, free_mib=free, cpu_features=("avx2",))
        plan, smaller = plan_on(hardware), plan_on(hardware, kv_type="q8_0")
        assert plan.context >= smaller.context
        kinds.add(plan.kv_type)
    assert {"f16", "q8_0"} <= kinds
