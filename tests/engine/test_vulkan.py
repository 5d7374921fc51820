"""The real Vulkan engine, on a device that runs on the processor."""

import subprocess
from pathlib import Path

import psutil
import pytest

from bonsai_desktop.engine.builds.build import Backend
from tests.support.asking import ask
from tests.support.pictures import solid
from tests.support.resuming import FEW, LONG, look_at, saved, turn
from tests.support.waiting import engine_pid
from tests.tools import cache


@pytest.fixture(autouse=True)
def vulkan(on_real_engine, monkeypatch):
    if not (program := cache.debian_engine(fetch=False)):
        pytest.skip("needs Debian's engine")
    monkeypatch.setenv("LLAMA_SERVER_BIN", str(program))
    monkeypatch.setenv("VK_DRIVER_FILES", str(program.with_name("lavapipe.json")))
    monkeypatch.setenv("GGML_VK_VISIBLE_DEVICES", "0")
    # Compiling the shaders is most of what these tests take.
    monkeypatch.setenv("MESA_SHADER_CACHE_DIR", str(cache.ROOT / "shaders"))
    monkeypatch.setenv("GGML_VK_DISABLE_COOPMAT", "1")
    return program


def flag(home, name):
    words = psutil.Process(engine_pid(home)).cmdline()
    return words[words.index(name) + 1]


async def test_words_a_picture_and_a_restore_on_the_device(start, home, tmp_path):
    services = await start(cache.HYBRID, cache.HYBRID_PROJECTOR)
    attempt = services.engine.running.attempt
    [device] = attempt.route.abilities.devices
    assert (attempt.route.backend, device.integrated) == (Backend.VULKAN, False)
    assert attempt.plan.projector_on_card and flag(home, "--device") == "Vulkan0"
    assert services.engine.status.text == "Ready on your graphics card"
    picture = await services.chats.attachments.add_file(solid(tmp_path / "p.png"))
    chat, cold = await turn(services, LONG, attachments=(picture,))
    assert chat.branch()[-1].text and cold > 300 and saved(home)
    services = await start()
    assert (await turn(services, "And then?", await look_at(services, chat)))[1] <= FEW
    await services.engine.apply(services.library.current(), {"gpu_layers": "2"})
    assert (await ask(services, max_tokens=2)).events[-1].tokens_written == 2
    assert flag(home, "-ngl") == "2"
    assert services.engine.status.text == "Ready on your graphics card and processor"


async def test_a_driver_that_refuses_the_card_means_the_processor(
    install, open_services, home, tmp_path, monkeypatch
):
    source, shim = Path(__file__).parents[1] / "support/vulkan_fault.c", tmp_path / "fault.so"
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", shim, source], check=True)
    monkeypatch.setenv("LD_PRELOAD", str(shim))
    install(cache.CHAT)
    services = await open_services()
    assert "Paris" in (await ask(services)).text
    assert "createDevice: ErrorExtensionNotPresent" in home.server_log.read_text()
    assert services.engine.running.stepped_down == (
        "The graphics card or its driver cannot run this model. "
        "Bonsai now runs on the processor, which is slower."
    )


async def test_a_driver_that_works_only_later_is_used(install, open_services, monkeypatch):
    install(cache.HYBRID)
    with monkeypatch.context() as broken:
        broken.setenv("VK_DRIVER_FILES", "absent.json")
        services = await open_services()
        await services.engine.load(services.library.current())
        assert services.engine.status.text == "Ready on your processor"
    services = await open_services()
    await services.engine.load(services.library.current())
    assert services.engine.status.text == "Ready on your graphics card"
