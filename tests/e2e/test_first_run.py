"""From an empty home folder to an answer, through the real window."""

import contextlib
import os
import shlex
import subprocess

import httpx
import pytest

from bonsai_desktop.engine.process.supervisor import free_port
from bonsai_desktop.engine.setup import model_setup
from bonsai_desktop.engine.status import EngineState
from tests.support.asking import FRANCE
from tests.support.computers import RTX_4070, computer, pretend
from tests.support.mirror import publish, tarball
from tests.support.pictures import COLOUR_QUESTION, solid
from tests.support.process import started
from tests.support.waiting import until
from tests.tools import cache

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the archive holds a shell script")


@pytest.fixture
def engine_archive(web, monkeypatch, tmp_path, real_engine, user_folder):
    (folder := tmp_path / "release").mkdir()
    (folder / "llama-server").write_text(f'#!/bin/sh\nexec {shlex.quote(str(real_engine))} "$@"\n')
    publish(web, monkeypatch, tarball(folder))


async def test_one_click_ends_in_a_real_answer(
    engine_archive, hub, samples, open_window, tmp_path, monkeypatch
):
    pretend(monkeypatch, computer("linux", 16, cores=2))
    monkeypatch.setattr(model_setup, "IDLE_SECONDS", 0.1)
    hub.add_samples_as("bonsai-2-2b", samples)
    driver = await open_window(to_chat=False)
    await driver.sees("Bonsai 2 2B")
    assert "This computer: No graphics card · 16 GB of RAM" in driver.words()
    assert not hub.web.requests
    await driver.click("Download and start")
    await driver.click("Plan three easy dinners for this week")
    assert driver.editor.toPlainText().startswith("Plan three")
    driver.editor.clear()
    driver.drop([solid(tmp_path / "p.png", "red")])
    assert "red" in (await driver.ask(COLOUR_QUESTION)).text.lower()
    history, here = driver.services.engine._history, await driver.services.engine.hardware()
    await until(lambda: [speed.reads > 0 for speed in history.speeds(here).values()] == [True])


async def test_a_large_model_comes_after_a_small_one_and_is_offered(
    engine_archive, hub, samples, open_window, monkeypatch
):
    pretend(monkeypatch, computer("linux", 32, RTX_4070))
    monkeypatch.setattr(
        "bonsai_desktop.engine.launching.speeds._rates", lambda hardware, on_card: (150, 9000)
    )
    for name in ("bonsai-2-2b", "bonsai-2.5-27b"):
        hub.add_samples_as(name, samples)
    driver = await open_window(to_chat=False)
    await driver.sees("A small model (882 MB) comes first")
    await driver.click("Download and start")
    await driver.sees("is ready.")
    assert "2-2b" in driver.services.library.current().name
    await driver.click("Switch to it")
    await until(lambda: "2.5-27b" in driver.services.library.current().name)


async def test_with_the_hub_refusing_a_file_and_a_server_still_work(
    engine_archive, web, samples, real_engine, open_window
):
    web.faults = type(web.faults)(lambda: [403])
    web.faults.update({path: [] for path in web.files})
    driver = await open_window(to_chat=False)
    await driver.click("Download and start")
    await driver.sees("127.0.0.1 does not allow this download.")
    port = free_port()
    server = (
        real_engine,
        "-m",
        samples / cache.CHAT,
        "--port",
        str(port),
        "--api-key",
        "open-sesame",
    )
    with started(*server, stderr=subprocess.DEVNULL):
        await driver.click("Connect to a server")
        page = driver.window.settings.page
        await until(lambda: is_healthy(port))
        driver.fill(page.address, f"127.0.0.1:{port}")
        driver.fill(page.key, "open-sesame")
        await driver.click("Connect")
        await driver.sees("This chat goes to a server on this computer")
        assert "Paris" in (await driver.ask(FRANCE)).text
        assert driver.services.engine.status.state is EngineState.STOPPED
    assert "does not answer" in (await driver.ask("Still there?")).problem.what
    driver.drop([samples / cache.CHAT])
    await driver.click("Use", driver.window.models.notice)
    await driver.sees("Ready on your processor")


async def test_a_refusal_after_a_restart_keeps_the_bytes(
    engine_archive, hub, samples, open_window, home, monkeypatch
):
    pretend(monkeypatch, computer("linux", 16))
    hub.add_samples_as("bonsai-2-2b", samples)
    hub.web.seconds_per_block = 0.05
    driver = await open_window(to_chat=False)
    await driver.click("Download and start")
    [partial] = await until(lambda: [p for p in home.models.glob("*.part") if p.stat().st_size])
    assert driver.words().count("Bonsai 2 2B") == 1
    assert driver.buttons("Pause") and not driver.buttons("Download and start")
    hub.web.faults = type(hub.web.faults)(lambda: [403] * 9)
    driver = await open_window(to_chat=False)
    await driver.sees("does not allow this download")
    await driver.sees("Bonsai 2 2B")
    assert partial.stat().st_size


def is_healthy(port):
    with contextlib.suppress(httpx.HTTPError):
        return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
