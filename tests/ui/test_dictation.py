"""Real speech, through a virtual microphone, into the real window and a real Whisper model."""

import asyncio
import dataclasses
import subprocess

import pytest
from PySide6.QtCore import Qt
from PySide6.QtMultimedia import QAudioDevice, QMediaDevices
from PySide6.QtWidgets import QApplication

from bonsai_desktop.chat.records import TEMPORARY
from bonsai_desktop.documents.speech import model
from bonsai_desktop.ui.composer import dictation
from bonsai_desktop.ui.settings.speech_card import SpeechCard
from tests.support.headers import write_model
from tests.support.speech import MICROPHONE, needs_speech, say, spoken, words_of
from tests.support.waiting import until
from tests.support.web import pin_of
from tests.tools import cache

pytestmark = needs_speech

KEYS = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier
SENTENCE = "Please bring the red car to the house."


@pytest.fixture(autouse=True)
def chat_model(scripted, home, monkeypatch):
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")
    write_model(home.models / "chat.gguf")
    scripted.install()


@pytest.fixture
def microphone(sound_server, monkeypatch):
    if not sound_server:
        pytest.skip("needs PulseAudio")
    monkeypatch.setenv(model.VARIABLE, str(cache.speech_model()))


def pactl(*words):
    return subprocess.check_output(["pactl", *words], text=True)


def is_recording():
    return "protocol-native" in pactl("list", "short", "source-outputs")


async def test_speech_lands_at_the_cursor_unsent(microphone, open_window, home):
    driver, levels = await open_window(), []
    driver.composer.dictation.meter.valueChanged.connect(levels.append)
    driver.type("Note:Thanks")
    for _ in "Thanks":
        driver.press(Qt.Key.Key_Left)
    driver.press(Qt.Key.Key_D, KEYS)
    await driver.sees("Listening")
    await asyncio.to_thread(say, spoken(SENTENCE))
    assert is_recording() and not driver.composer.send.isEnabled()
    driver.press(Qt.Key.Key_Return)
    await until(lambda: not driver.composer.dictation.draft)
    text = driver.editor.toPlainText()
    assert text.startswith("Note: ") and text.endswith(" Thanks")
    assert {"bring", "house"} <= words_of(text) and max(levels) > 60
    assert not (driver.transcript.messages or is_recording() or [*home.attachments.glob("*")])
    driver.press(Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    assert driver.editor.toPlainText() == "Note:Thanks"


async def test_leaving_the_chat_ends_it_and_the_text_stays_there(microphone, open_window):
    driver = await open_window()
    driver.type("Note:")
    draft = driver.composer.chat_draft
    await driver.click("Dictate")
    await driver.sees("Listening")
    await asyncio.to_thread(say, spoken(SENTENCE))
    driver.window.open_chat(TEMPORARY)
    await driver.sees("in the chat in which you began it")
    assert draft.content.text.lower().startswith("note: please bring")
    assert not driver.editor.toPlainText()


async def test_esc_silence_the_limit_and_no_microphone(microphone, open_window, monkeypatch):
    driver, escaped = await open_window(), []
    driver.page.escaped.connect(lambda: escaped.append(True))
    await driver.click("Dictate")
    await driver.sees("Listening")
    driver.press(Qt.Key.Key_Escape)
    await until(lambda: not driver.composer.dictation.draft)
    assert not (is_recording() or escaped or "Listening" in driver.words())
    driver.press(Qt.Key.Key_Escape)
    assert escaped
    monkeypatch.setattr(dictation, "LONGEST_SECONDS", 0.3)
    await driver.click("Dictate")
    await driver.sees("No words were heard from “Desk”")
    pactl("unload-module", "module-remap-source")
    await asyncio.sleep(0.3)
    await driver.click("Dictate")
    await driver.sees("could not be opened", 5)
    pactl("load-module", *MICROPHONE.split())
    # As Qt tells it on a computer without one, and on a Mac after "Don't Allow".
    monkeypatch.setattr(QMediaDevices, "defaultAudioInput", QAudioDevice)
    await driver.click("Dictate")
    await driver.sees("No microphone was found", 5)
    monkeypatch.setattr(
        QApplication.instance(), "checkPermission", lambda kind: Qt.PermissionStatus.Denied
    )
    await driver.click("Dictate")
    await driver.sees("may not use the microphone", 5)
    assert not driver.editor.toPlainText()


async def test_a_click_just_as_it_fails_starts_it_again(microphone, open_window, monkeypatch):
    driver = await open_window()
    dictating = driver.composer.dictation

    def plug_in_and_click(problem):
        unplugged.undo()
        asyncio.get_running_loop().call_soon(dictating.button.click)

    with monkeypatch.context() as unplugged:
        unplugged.setattr(QMediaDevices, "defaultAudioInput", QAudioDevice)
        unplugged.setattr(dictating.notice, "warn", plug_in_and_click)
        await driver.click("Dictate")
        await driver.sees("Listening", 10)
    driver.press(Qt.Key.Key_Escape)
    await until(lambda: not is_recording(), 10)


async def test_the_model_is_offered_fetched_used_and_removed(
    open_window, hub, home, tmp_path, monkeypatch
):
    pin = pin_of(cache.speech_model())
    file = dataclasses.replace(model._published(), size=pin.size, sha256=pin.sha256)
    monkeypatch.setattr(model, "_published", lambda: file)
    hub.add(file.repo, file.name, cache.speech_model(), file.revision)
    (recording := tmp_path / "memo.wav").write_bytes(spoken(SENTENCE))
    driver = await open_window()
    await driver.click("Dictate")
    await driver.sees("Dictation needs one download")
    await driver.click("Dismiss")
    driver.drop([recording])
    await driver.sees("needs the speech model")
    await driver.click("Download 78 MB")
    await until(lambda: driver.button_starting("memo.wav · 0% written down"))
    await driver.attached(1)
    [page] = await driver.services.chats.attachments.pages(driver.composer.strip.attachments[0])
    assert {"bring", "house"} <= words_of(page)
    driver.composer.layout().addWidget(card := SpeechCard(driver.window.context))
    await driver.drawn()
    await driver.click("Remove", card)
    await until(lambda: not driver.services.speech.is_installed)
    assert not [*home.speech.iterdir()]
