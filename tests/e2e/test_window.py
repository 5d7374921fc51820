"""The real window on the real engine."""

import psutil
import pytest

from bonsai_desktop.chat.records import ReplyState
from bonsai_desktop.engine import status
from bonsai_desktop.ui.attachments.thumbnails import Thumbnail
from tests.support.asking import FRANCE
from tests.support.pictures import COLOUR_QUESTION, solid
from tests.support.process import LONG_ANSWER, always_the_same_answers
from tests.support.waiting import engine_pid, until
from tests.tools import cache


@pytest.fixture(autouse=True)
def models(on_real_engine, install, home):
    always_the_same_answers(home)
    install(cache.CHAT, cache.VISION, cache.PROJECTOR)


async def test_words_and_a_dropped_picture_and_both_after_a_restart(open_window, tmp_path):
    def ask_before_anything_has_loaded(driver):
        assert driver.services.engine.status.state is status.EngineState.STOPPED
        driver.send(FRANCE)

    driver = await open_window(before_services=ask_before_anything_has_loaded)
    assert "Paris" in (await driver.reply()).text
    await driver.sees("Paris")
    await driver.click("New chat")
    await until(lambda: not driver.transcript.messages)
    driver.drop([solid(tmp_path / "picture.webp", "red")], on=driver.page)
    await driver.click("Use SmolVLM 256M Instruct")
    await until(driver.composer.obstacle.isHidden)
    assert "red" in (await driver.ask(COLOUR_QUESTION)).text.lower()

    driver = await open_window()
    await driver.sees("Red")
    thumbnail = driver.transcript.findChild(Thumbnail)
    assert (await until(lambda: thumbnail.image)).pixelColor(9, 9).red() > 240
    assert driver.editor.hasFocus()
    chats = [await driver.services.chats.conversation(c.id) for c in driver.services.chats.all]
    assert [chat.branch()[0].text for chat in chats] == [COLOUR_QUESTION, FRANCE]
    driver.window.open_chat(driver.services.chats.all[1].id)
    await driver.sees("Paris")


async def writing(driver):
    driver.send(LONG_ANSWER)
    await until(
        lambda: driver.transcript.messages and len(driver.transcript.messages[-1].text) > 40
    )
    return driver.transcript.messages[-1]


async def test_stop_ends_the_work_in_the_engine(open_window, home):
    driver = await open_window()
    reply = await writing(driver)
    await driver.click("Stop")
    await driver.sees("Stopped")
    await until(lambda: "cancel task" in home.server_log.read_text(), 10)
    assert reply.state is ReplyState.STOPPED
    assert driver.buttons("Send")


async def test_a_killed_engine_comes_back_and_the_reply_goes_on(open_window, home):
    driver = await open_window()
    reply = await writing(driver)
    psutil.Process(engine_pid(home)).kill()
    await driver.sees("The engine stopped unexpectedly. What was written is kept")
    kept = reply.text
    await driver.sees("Ready on your processor")
    await driver.click("Continue")
    await until(lambda: len(reply.text) > len(kept) + 10)
    assert reply.text.startswith(kept)
    assert reply.text.count(kept) == 1
