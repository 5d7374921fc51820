"""The app as a person starts it, and as the system may end it."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.asking import FRANCE
from tests.support.pictures import COLOUR_QUESTION, WORD_QUESTION, solid, word
from tests.support.process import (
    APP,
    LONG_ANSWER,
    always_the_same_answers,
    finished_replies,
    started,
    stored_replies,
)
from tests.support.waiting import engine_pid, is_alive, until
from tests.tools import cache

ROOT = Path(__file__).parents[2]
x11 = pytest.mark.skipif(sys.platform != "linux", reason="drives X11 with xdotool")


@pytest.fixture(autouse=True)
def models(display, on_real_engine, install, home):
    always_the_same_answers(home)
    install(cache.CHAT, cache.VISION, cache.PROJECTOR)


async def test_a_killed_app_leaves_no_engine_and_loses_under_a_second(home, open_window):
    heard = []
    witness = (sys.executable, "-m", "tests.support.witness", "--prompt", LONG_ANSWER)
    with started(*witness, stdout=subprocess.PIPE, text=True, cwd=ROOT) as app:
        for line in app.stdout:
            moment, length = map(float, line.split())
            if length:
                heard.append((moment, length))
                if moment - heard[0][0] > 1.5:
                    break
        engine = engine_pid(home)
    await until(lambda: not is_alive(engine), 3)
    [(state, text)] = stored_replies(home)
    assert state == "writing"
    assert len(text) >= max(length for moment, length in heard if moment <= heard[-1][0] - 1)
    driver = await open_window()
    await driver.sees("Bonsai closed before this reply was finished.")
    assert driver.transcript.messages[-1].text == text
    assert driver.buttons("Continue")


async def test_files_and_a_prompt_as_arguments_and_a_second_launch(home, tmp_path):
    word("HELLO").save(tmp_path / "note.jpg")
    with started(*APP, "note.jpg", "--prompt", WORD_QUESTION, cwd=tmp_path) as app:
        [first] = await until(lambda: finished_replies(home), 120)
        engine = engine_pid(home)
        subprocess.run([*APP, "--prompt", FRANCE], check=True, timeout=60)
        await until(lambda: len(finished_replies(home)) == 2, 120)
        assert "hello" in first.lower()
        assert "Paris" in finished_replies(home)[1]
        assert engine_pid(home) == engine
        app.terminate()
        assert app.wait(20) == 0 or os.name == "nt"
    await until(lambda: not is_alive(engine), 3)


@x11
async def test_a_picture_dragged_from_another_program(home, tmp_path, monkeypatch):
    def xdotool(*words):
        return subprocess.run(["xdotool", *map(str, words)], capture_output=True, text=True).stdout

    monkeypatch.setenv("BONSAI_MODEL", "smolvlm")
    source = (
        sys.executable,
        ROOT / "tests/support/drag_source.py",
        solid(tmp_path / "p.png", "blue"),
    )
    with started(*APP) as app, started(*source, stdout=subprocess.PIPE) as files:
        await until(home.server_pid.exists)
        files.stdout.readline()
        window = xdotool("search", "--onlyvisible", "--pid", app.pid).split()[0]
        xdotool("mousemove", 1500, 900, "mousedown", 1)
        for x in (700, 650, 600, 590):
            await asyncio.sleep(0.3)
            xdotool("mousemove", "--window", window, x, 300)
        await asyncio.sleep(0.3)
        xdotool("mouseup", 1)
        await until(home.attachments.exists, 30)
        xdotool("windowfocus", "--sync", window, "type", COLOUR_QUESTION + "\r")
        [reply] = await until(lambda: finished_replies(home), 120)
        xdotool("mousemove", 1590, 990)
    assert "blue" in reply.lower()


@x11
@pytest.mark.parametrize("command", [APP, (sys.executable, ROOT / "dev.py", "run")])
def test_without_a_display_it_says_how_to_get_one(command, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert "no display" in result.stderr
    assert "xvfb-run" in result.stderr


@x11
async def test_losing_the_display_while_it_ends_is_quiet_and_loses_nothing(home, tmp_path):
    serve = ("Xvfb", "-displayfd", "1", "-screen", "0", "1280x800x24")
    with started(*serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as screen:
        env = os.environ | {"DISPLAY": f":{int(screen.stdout.readline())}"}
        with started(*APP, "--prompt", LONG_ANSWER, env=env, stderr=subprocess.PIPE) as app:
            await until(lambda: any(text for _state, text in stored_replies(home)), 120)
            app.terminate()
            await asyncio.sleep(0.02)
            screen.terminate()
            said = app.communicate(timeout=60)[1].decode()
    said += "".join(log.read_text() for log in home.root.glob("app.log"))
    assert "Traceback" not in said and app.returncode == 0
    assert stored_replies(home)[0][0] == "interrupted"
    assert "window_place" in home.settings.read_text()
