"""Each rung, on scripted engines: these faults need hardware that the tests do not have."""

import asyncio
import signal
import time
from dataclasses import replace

import psutil
import pytest

from bonsai_desktop.engine import survey
from bonsai_desktop.engine.faults import FaultCause, diagnose
from bonsai_desktop.engine.process.supervisor import TRIES
from bonsai_desktop.engine.protocol import client
from bonsai_desktop.engine.protocol.relay import Call
from bonsai_desktop.engine.status import EngineState
from bonsai_desktop.models import catalogue
from tests.support.asking import ask
from tests.support.headers import write_model, write_projector, write_variant
from tests.support.scripted import CUDA, IMPATIENT, METAL, VULKAN
from tests.support.waiting import engine_pid, is_alive, until

OUT_OF_MEMORY = {"at": "load", "log": "cudaMalloc failed: out of memory", "exit": 1}
ON_CARD = {"unless": "--device none"}


@pytest.fixture(autouse=True)
def model(home, monkeypatch):
    monkeypatch.setattr(survey.memory, "mib", lambda: (32768, 30000, 0))
    write_model(home.models / "m.gguf")
    write_projector(home.models / "mmproj-m.gguf")


async def answered(open_services, **options):
    services = await open_services(**options)
    told = []
    services.engine.stepped_down.listen(told.append)
    answer = await ask(services)
    assert not answer.problem, answer.problem.details
    assert answer.text == "Hello there."
    return services, told


async def test_out_of_memory_gives_up_one_thing_at_a_time(scripted, open_services):
    engine = scripted.install("cuda", devices=[CUDA], rules=[OUT_OF_MEMORY | ON_CARD])
    _services, told = await answered(open_services)
    on_processor = ["--no-mmproj-offload" in launch["args"] for launch in engine.noted("launches")]
    tried = list(zip(*map(engine.values, ("-c", "-ctk", "-ngl")), on_processor, strict=True))
    assert tried == [
        ("32768", "q8_0", "999", False),
        ("16384", "q8_0", "999", False),
        ("8192", "q8_0", "999", False),
        ("8192", "q4_0", "999", False),
        ("8192", "q4_0", "999", True),
        ("8192", "q4_0", "22", True),
        ("8192", "q4_0", "15", True),
        ("8192", "q4_0", "8", True),
        ("32768", "f16", "0", True),
    ]
    assert told == [
        "The graphics card ran out of room. Bonsai now runs on the processor, which is slower."
    ]


@pytest.mark.parametrize(
    ("works_with", "sentence"),
    [
        ("-c 16384", "A chat now holds about 24 pages."),
        ("--no-mmproj-offload", "The processor now reads pictures, which is slower."),
        ("-ngl 22", "Part of the model now runs on the processor, which is slower."),
    ],
)
async def test_what_worked_is_remembered_until_the_faster_way_is_tried(
    scripted, open_services, works_with, sentence
):
    engine = scripted.install(
        "cuda", devices=[CUDA], rules=[OUT_OF_MEMORY | {"unless": works_with}]
    )
    _services, [told] = await answered(open_services)
    assert told.endswith(sentence)
    launches = len(engine.noted("launches"))
    services, told_again = await answered(open_services)
    assert (len(engine.noted("launches")), told_again) == (launches + 1, [])
    assert services.engine.running.stepped_down == told
    engine.change(rules=[])
    await services.engine.restart(services.library.current(), fastest=True)
    await ask(services)
    assert (engine.values("-c")[-1], services.engine.running.stepped_down) == ("32768", "")


async def test_cuda_then_vulkan_then_the_processor(scripted, open_services):
    old = {"at": "load", "log": "CUDA driver version is insufficient", "exit": 1}
    lost = {"at": "test", "log": "vk::DeviceLostError", "signal": signal.SIGABRT}
    cuda = scripted.install("cuda", devices=[CUDA], rules=[old | ON_CARD])
    vulkan = scripted.install("vulkan", devices=[VULKAN], rules=[lost | ON_CARD])
    _services, [told] = await answered(open_services)
    assert (cuda.values("--device"), vulkan.values("--device")) == (["CUDA0"], ["Vulkan0", "none"])
    assert told.startswith("The graphics driver is too old")


async def test_a_card_lost_mid_reply_keeps_the_text_and_steps_down(scripted, open_services):
    lost = {"at": "reply", "write": ["Half"], "log": "vk::DeviceLostError", "exit": 1}
    engine = scripted.install("vulkan", devices=[VULKAN], rules=[lost | ON_CARD])
    services = await open_services()
    answer = await ask(services)
    assert (answer.text, answer.problem.what) == ("Half", "The graphics card stopped responding.")
    assert (await ask(services)).text == "Hello there."
    assert engine.values("--device") == ["Vulkan0", "none"]


@pytest.mark.parametrize(
    "fault",
    [
        {"at": "probe", "signal": signal.SIGILL},
        {"at": "load", "signal": signal.SIGILL},
        {"at": "load", "log": "error while loading shared libraries: libcudart.so.12", "exit": 127},
        {"at": "test", "log": "Intel oneMKL FATAL ERROR: Cannot load libmkl_def.so.3", "exit": 2},
    ],
)
async def test_a_build_that_cannot_run_here_gives_way_to_the_next(scripted, open_services, fault):
    broken = scripted.install("cuda", devices=[CUDA], rules=[fault])
    spare = scripted.install("cpu")
    await answered(open_services)
    assert len(broken.noted("launches")) == (fault["at"] != "probe")
    assert len(spare.noted("requests")) == 1


@pytest.mark.parametrize(
    ("fault", "cure", "devices"),
    [
        ({"signal": signal.SIGSEGV}, "--no-repack", []),
        ({"log": "V cache quantization requires flash_attn", "exit": 1}, "-fa off -ctk f16", []),
        (
            {"log": "ggml_metal_library_init_from_source: error compiling source", "exit": 1},
            "GGML_METAL_TENSOR_DISABLE=1",
            [METAL],
        ),
        (
            {"log": "ggml_metal_library_compile_all: failed to build", "exit": 1},
            "GGML_METAL_TENSOR_DISABLE=1",
            [METAL],
        ),
        (
            {"log": "error loading model: MapViewOfFile failed", "exit": 1},
            "--load-mode none|--no-mmap",
            [],
        ),
    ],
)
async def test_known_faults_get_their_known_cure(scripted, open_services, fault, cure, devices):
    engine = scripted.install(devices=devices, rules=[fault | {"at": "load", "unless": cure}])
    _services, [told] = await answered(open_services)
    assert len(engine.noted("launches")) == 1 + (1 if "log" in fault else TRIES)
    assert "safer way" in told


async def test_a_start_that_lost_its_last_words_is_repeated_to_hear_them(scripted, open_services):
    mute = {"at": "load", "signal": signal.SIGSEGV, "times": 2}
    engine = scripted.install("cuda", devices=[CUDA], rules=[mute, OUT_OF_MEMORY | {"times": 1}])
    _services, [told] = await answered(open_services)
    assert told.startswith("The graphics card ran out of room.")
    assert not any(engine.values("--no-repack"))
    assert engine.values("-c") == ["32768"] * 3 + ["16384"]


async def test_a_death_just_after_the_self_test_is_not_missed(scripted, open_services, home):
    engine, services = scripted.install(), await open_services()
    record = services.engine._history.record_pass

    async def die_meanwhile(*test):
        psutil.Process(pid := engine_pid(home)).kill()
        await until(lambda: not is_alive(pid))
        await asyncio.sleep(0.3)
        await record(*test)

    services.engine._history.record_pass = die_meanwhile
    assert (await ask(services)).text == "Hello there."
    assert len(engine.noted("launches")) == 2


async def test_a_silent_idle_load_is_a_hang(scripted, open_services):
    hang = {"at": "load", "sleep": 600, "ignore_sigterm": True}
    scripted.install("cuda", devices=[CUDA], rules=[hang | ON_CARD])
    _services, [told] = await answered(open_services, deadlines=IMPATIENT)
    assert told.startswith("The engine stopped responding.")


@pytest.mark.parametrize("moment", ["load", "reply"])
async def test_silent_but_busy_is_no_hang(scripted, open_services, moment):
    engine = scripted.install(rules=[{"at": moment, "busy": IMPATIENT.idle * 3}])
    await answered(open_services, deadlines=IMPATIENT)
    assert len(engine.noted("launches")) == 1


async def test_even_a_busy_load_has_a_deadline(scripted, open_services):
    scripted.install(rules=[{"at": "load", "busy": 600}])
    services = await open_services(replace(IMPATIENT, busy=1))
    assert (await ask(services)).problem.what == "The engine stopped responding."


async def test_a_reply_that_stalls_behind_a_healthy_route_is_a_hang(scripted, open_services):
    stall = {"at": "reply", "write": [], "sleep": 600, "times": 1}
    engine = scripted.install(rules=[stall])
    await answered(open_services, deadlines=IMPATIENT)
    assert len(engine.noted("launches")) == 2


async def test_pings_are_no_progress(scripted, open_services):
    engine = scripted.install(rules=[{"at": "reply", "write": [], "pings": 10_000, "times": 1}])
    await answered(open_services, deadlines=IMPATIENT)
    assert len(engine.noted("launches")) == 2


@pytest.mark.parametrize("reads_on", [True, False])
async def test_only_a_moving_counter_keeps_an_apis_request_alive(
    scripted, open_services, monkeypatch, reads_on
):
    monkeypatch.setattr(client, "LISTEN_SECONDS", 0.1)
    # As on a card, which works while the processor rests.
    monkeypatch.setattr("bonsai_desktop.engine.process.activity.BUSY_SHARE", 9)
    seconds = IMPATIENT.idle * 3 if reads_on else 600
    slow = {"at": "reply", "write": [], "sleep": seconds, "times": 1}
    engine = scripted.install(rules=[slow], reads_on=reads_on)
    services = await open_services(IMPATIENT)
    body = {"messages": [{"role": "user", "content": "Hi"}]}
    call = Call(services.library.current(), "chat/completions", body)
    await services.engine.relay(call, lambda part: None)
    assert len(engine.noted("launches")) == (1 if reads_on else 2)


async def test_a_frozen_card_that_keeps_a_core_spinning_is_a_hang(scripted, open_services):
    scripted.install(rules=[{"at": "reply", "write": ["Half"], "busy": 600}])
    answer = await ask(await open_services(replace(IMPATIENT, token=1)))
    assert (answer.text, answer.problem.what) == ("Half", "The engine stopped responding.")


@pytest.mark.parametrize(
    "fault",
    [
        {"at": "load", "log": "error loading model: something never seen before", "exit": 1},
        {"at": "load", "log": "error loading model: Unsupported device", "exit": 1},
        {"at": "load", "log": 'error while handling argument "-x": invalid device: X', "exit": 1},
        {"at": "load", "log": "libvulkan_radeon.so: symbol lookup error", "exit": 127},
        {"at": "load", "signal": signal.SIGILL},
        {"at": "test", "error": "decode() failed: vk::Device::createPipeline: ErrorUnknown"},
        {"at": "reply", "write": [], "error": "decode() failed: never seen before"},
    ],
)
async def test_any_failure_on_a_card_steps_down_to_the_processor(scripted, open_services, fault):
    engine = scripted.install("vulkan", devices=[VULKAN], rules=[fault | ON_CARD])
    _services, [told] = await answered(open_services)
    assert told.endswith("Bonsai now runs on the processor, which is slower.")
    assert "damaged" not in told and "stopped responding" not in told
    hidden = ["VK_LOADER_DRIVERS_DISABLE" in launch["env"] for launch in engine.noted("launches")]
    assert hidden[-1] and not any(hidden[:-1])


async def test_a_question_that_always_crashes_is_not_asked_for_ever(scripted, open_services):
    engine = scripted.install(rules=[{"at": "reply", "write": [], "exit": 3}])
    services = await open_services()
    assert (await ask(services)).problem.what == "The engine stopped unexpectedly."
    assert len(engine.noted("requests")) == 4


async def test_a_card_lost_to_sleep_is_not_held_against_it(scripted, open_services, monkeypatch):
    engine = scripted.install("cuda", devices=[CUDA])
    services, told = await answered(open_services)
    engine.change(rules=[{"at": "test", "log": "CUDA error: unknown error", "exit": 1, "times": 1}])
    real = time.time
    monkeypatch.setattr(time, "time", lambda: real() + 3600)
    await until(lambda: len(engine.noted("launches")) == 2)
    await until(lambda: services.engine.status.state is EngineState.READY)
    assert (engine.values("--device"), told) == (["CUDA0", "CUDA0"], [])


async def test_a_catalogue_model_must_know_the_answer_once(scripted, open_services, home):
    entry = catalogue.named("bonsai-1.7b")
    write_variant(home.models, entry, entry.variants[0])
    nonsense = {"at": "test", "write": ["@@@@"]}
    engine = scripted.install("cuda", devices=[CUDA], rules=[nonsense | ON_CARD])
    _services, [told] = await answered(open_services)
    assert told.startswith("The engine gave a wrong answer to a test question.")
    await answered(open_services)
    assert engine.values("--device") == ["CUDA0", "none", "none"]
    assert len(engine.noted("tests")) == 2
    assert engine.noted("probes").count("--help") == 1


@pytest.mark.parametrize(
    ("code", "output", "cause"),
    [
        (0xC0000005, "", FaultCause.CRASH_AT_LOAD),
        (0xC000001D, "", FaultCause.ILLEGAL_INSTRUCTION),
        (0xC0000135, "", FaultCause.MISSING_LIBRARY),
        (-9, "", FaultCause.SYSTEM_MEMORY),
        (1, "cuMemCreate(host, 4420 MiB) failed: out of memory", FaultCause.SYSTEM_MEMORY),
        (1, "cuMemCreate(vram, 4420 MiB) failed", FaultCause.CARD_MEMORY),
        (3, "bad allocation", FaultCause.SYSTEM_MEMORY),
        (1, "has invalid ggml type 142. should be in [0, 43)", FaultCause.UNREADABLE_FORMAT),
        (
            1,
            "'output_norm.weight' has offset 337715200, expected 357580800",
            FaultCause.UNREADABLE_FORMAT,
        ),
        (1, "this file matches the legacy Prism Q2_0 layout", FaultCause.UNREADABLE_FORMAT),
        (
            1,
            "error loading model: unsupported prism.hadamard.version: 2",
            FaultCause.UNREADABLE_FORMAT,
        ),
        (1, "error: invalid argument: --kv-vram-cells", FaultCause.UNKNOWN_FLAG),
        (
            1,
            'error while handling environment variable "X": invalid device',
            FaultCause.UNKNOWN_FLAG,
        ),
        (
            1,
            'error while handling argument "--device": invalid device: Vulkan0',
            FaultCause.DEVICE_LOST,
        ),
        (
            1,
            "error loading model: Shared memory size too small for matrix",
            FaultCause.DRIVER_FAULT,
        ),
        (1, "error loading model: missing tensor 'output.weight'", FaultCause.UNREADABLE_FORMAT),
        (1, "failed to open GGUF file 'a' (Permission denied)", FaultCause.CANNOT_OPEN),
        (1, "error loading model: tensor 'a' has invalid data", FaultCause.BAD_MODEL),
        (1, "error loading model: novel", FaultCause.LOAD_FAILED),
        (1, "ggml_metal_library_init_from_source: error\nout of memory", FaultCause.CARD_MEMORY),
        (1, "unparsed peg-native output: my\nsecret is out of memory", FaultCause.UNKNOWN),
        (1, "Failed to parse input at pos 2: my\nsecret is out of memory", FaultCause.UNKNOWN),
    ],
)
def test_exit_codes_and_log_lines(code, output, cause):
    fault = diagnose(code, output, loading=True)
    assert fault.cause is cause
    assert "secret" not in fault.details
