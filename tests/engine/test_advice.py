from dataclasses import replace
from pathlib import Path

from bonsai_desktop.engine.launching.speeds import Speed
from bonsai_desktop.engine.setup.advice import Advisor, Fit
from bonsai_desktop.engine.setup.shortlist import Merit, shortlist
from bonsai_desktop.models import catalogue
from tests.support.computers import (
    ARC,
    IRIS,
    RADEON,
    RTX_2060S,
    RTX_4070,
    RTX_4090,
    computer,
    mac,
    nvidia,
)

CROWDED = replace(RTX_2060S, vram_free_mib=6800)
COMPUTERS = {
    "Windows laptop, 4 GB, 2 cores": computer("windows", 4, cores=2, free_mib=2200),
    "Windows laptop, 16 GB, Iris Xe": computer("windows", 16, IRIS),
    "Linux, 32 GB, 12 cores, no card": computer("linux", 32, cores=12),
    "Intel Mac, 16 GB": computer("macos", 16, cores=4),
    "M1, 8 GB": mac("M1", 8, free_mib=4000),
    "M5, 16 GB": mac("M5", 16),
    "M4 Pro, 24 GB": mac("M4 Pro", 24),
    "Windows, RTX 3050 4 GB": computer("windows", 16, nvidia("RTX 3050", 4096, 3800, "8.6")),
    "Windows, RTX 3060 Laptop 6 GB": computer("windows", 16, nvidia("RTX 3060", 6144, 5800, "8.6")),
    "Windows, RTX 2060 SUPER 8 GB": computer("windows", 32, RTX_2060S),
    "The same, with 6,800 MiB free": computer("windows", 32, CROWDED),
    "Windows, RTX 4070 12 GB": computer("windows", 32, RTX_4070),
    "The same, driver 566": computer("windows", 32, replace(RTX_4070, driver="566.36")),
    "Linux, RTX 4070 12 GB": computer("linux", 32, RTX_4070),
    "Windows, Arc B580 12 GB": computer("windows", 32, ARC),
    "Windows, RX 7800 XT 16 GB": computer("windows", 32, RADEON),
    "Windows, RTX 4090 24 GB": computer("windows", 64, RTX_4090),
}


def advisor(hardware, **more):
    return Advisor(hardware, Path(), Path(), **more)


def table():
    rows = []
    for name, hardware in COMPUTERS.items():
        advice = advisor(hardware).recommend()
        best, notes = (
            advice.best,
            ["timed first"] * advice.measure + ["2B first"] * bool(advice.starter),
        )
        notes += [f"told of {advice.with_more_room.title}"] if advice.with_more_room else []
        file = best.model.path.stem.partition("B-")[2]
        engine = f"{best.route.build.family} {best.route.backend}"
        rows.append(
            f"| {name} | {best.model.title} | `{file}` | {engine} "
            f"| {best.plan.context:,} | {', '.join(notes)} |"
        )
    return "\n".join(rows)


def test_the_table_in_the_docs_is_true():
    assert table() in (Path(__file__).parents[2] / "docs" / "models.md").read_text(encoding="utf-8")


def test_rtx_cards_of_8_to_16_gb_get_the_patched_engine_if_its_plan_fits():
    for card in (RTX_2060S, RTX_4070, nvidia("RTX 4080", 16376, 15000, "8.9")):
        advice = advisor(computer("windows", 32, card)).recommend()
        assert (advice.best.model.variant.community, advice.best.route.patched) == (True, True)
        assert advice.starter.model.entry.name == "bonsai-2-2b"
    crowded = advisor(computer("windows", 32, CROWDED)).recommend()
    assert (crowded.best.model.entry.name, crowded.with_more_room.name) == (
        "bonsai-2-9b",
        "bonsai-2-27b",
    )


def test_measured_figures_decide_what_a_processor_carries():
    def after(writes, reads):
        speeds = {"2b": Speed(writes, reads, 0.517, 2, on_card=False)}
        return advisor(computer("linux", 32), speeds=speeds).recommend().best.model.entry.name

    assert [after(9, 40), after(34, 119), after(60, 300)] == [
        "bonsai-2-2b",
        "bonsai-2-4b",
        "bonsai-2-9b",
    ]


def test_verdicts():
    laptop = advisor(computer("windows", 8, cores=4))
    fits = [
        laptop.files_of(catalogue.named(n))[0].fit
        for n in ("bonsai-1.7b", "bonsai-2-9b", "bonsai-2-27b")
    ]
    assert fits == [Fit.WELL, Fit.SLOW, Fit.TOO_LARGE]


def test_the_shortlist_is_the_recommended_model_and_those_that_beat_it():
    def merits(name):
        return {model: each.merit for model, each in shortlist(advisor(COMPUTERS[name])).items()}

    assert merits("Windows laptop, 16 GB, Iris Xe") == {
        "bonsai-2-2b": Merit.RECOMMENDED,
        "bonsai-1.7b": Merit.FASTEST,
        "bonsai-2.5-27b": Merit.MOST_CAPABLE,
    }
    assert merits("Windows, RTX 4090 24 GB") == {
        "bonsai-2.5-27b": Merit.RECOMMENDED,
        "bonsai-1.7b": Merit.FASTEST,
    }
    assert "bonsai-2.5-27b" not in merits("Windows laptop, 4 GB, 2 cores")
