"""Reading aloud, with Qt's voice that only pretends. It knows English, Norwegian and Finnish."""

import psutil
import pytest
from PySide6.QtCore import Qt

from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.ui.chat import read_aloud
from bonsai_desktop.ui.transcript.copying import spoken_lines_of
from tests.support.headers import write_model
from tests.support.waiting import until


@pytest.fixture(autouse=True)
def silent_voice(monkeypatch):
    monkeypatch.setattr(read_aloud, "ENGINE", ["mock"])


def speakers():
    return [p for p in psutil.Process().children(recursive=True) if is_speaker(p)]


def is_speaker(process):
    try:
        return "ui.chat.speech_worker" in process.cmdline()
    except psutil.Error:
        return False


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ("# Title\n\n**Bold** and *soft* [1].", ["Title", "Bold and soft ."]),
        ("Run it:\n\n```sh\nrm -r *\n```\n\n- one\n- two", ["Run it:", "one", "two"]),
        ("| A | B |\n|---|---|\n| 1 | 2 |", ["A, B", "1, 2"]),
        ("Open `notes.txt` `if (a[0])` ~~not~~ now", ["Open notes.txt now"]),
        ("So $x = 4$ and\n\n$$\\frac{1}{2}$$\n\n---", ["So x = 4 and"]),
        ("See https://www.example.org/a?b=c or [here](https://a.b)", ["See example.org or here"]),
    ],
)
def test_only_words_are_said(reply, said):
    assert spoken_lines_of(reply, ["Lease"]) == said


async def test_the_voice_is_of_the_replys_language():
    assert await read_aloud.say(["Hyvää huomenta, ystäväni."]) == "fi_FI"
    with pytest.raises(BonsaiError, match="no voice for this language: Deutsch"):
        await read_aloud.say(["Die Hauptstadt von Frankreich ist Paris."])


async def test_without_a_voice_or_without_words_it_says_so(monkeypatch):
    with pytest.raises(BonsaiError, match="no words"):
        await read_aloud.say(spoken_lines_of("```\ncode\n```"))
    monkeypatch.setattr(read_aloud, "ENGINE", ["none of that name"])
    with pytest.raises(BonsaiError, match="no voice for reading aloud"):
        await read_aloud.say(["Hello"])


async def test_it_stops_at_a_click_at_esc_and_in_another_chat(scripted, home, open_window):
    scripted.install(reply=["This is a long reply. " * 200])
    write_model(home.models / "m.gguf")
    driver = await open_window()
    await driver.ask("Hi")

    async def press_esc():
        driver.press(Qt.Key.Key_Escape)

    for stop in (driver.click("Stop reading aloud"), press_esc(), driver.click("New chat")):
        driver.transcript.follow()
        await driver.click("Read aloud")
        await until(speakers)
        await stop
        await until(lambda: not speakers(), 5)
        await until(lambda: not driver.buttons("Stop reading aloud"), 5)
