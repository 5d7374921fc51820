"""Small things that a person meets every day."""

from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from bonsai_desktop.chat.records import ReplyState
from bonsai_desktop.ui.app.guide import GuideView
from bonsai_desktop.ui.common.controls import Slider
from tests.support.driver import LEFT
from tests.support.waiting import until

CTRL = Qt.KeyboardModifier.ControlModifier


async def test_a_long_reply_keeps_its_beginning_in_view(open_window):
    driver = await open_window()
    reply, transcript = await driver.ask("Hi"), driver.transcript
    bar = transcript.verticalScrollBar()

    async def grow():
        before = bar.maximum()
        reply.text += "\n\nmore" * 60
        transcript.refresh()
        await until(lambda: bar.maximum() > before + 600)

    reply.state = ReplyState.WRITING
    transcript.arrange()
    await grow()
    assert 0 <= transcript.rows[1].y() < 20 and bar.value() < bar.maximum()
    await driver.click("Go to the end")
    await grow()
    assert bar.value() == bar.maximum()
    reply.state = ReplyState.DONE


async def test_the_undo_key_brings_a_chat_back_unless_something_was_typed_since(open_window):
    driver = await open_window()
    await driver.ask("One")
    chats = driver.services.chats
    for typed in ("", "a"):
        await until(lambda: driver.transcript.messages)
        driver.window.with_chat(driver.window.commands.delete)
        await until(lambda: driver.page.session.draft.is_new and driver.buttons("Undo"))
        driver.type(typed)
        QTest.keyClick(driver.editor, Qt.Key.Key_Z, CTRL)
        await until(lambda typed=typed: bool(chats.all) != bool(typed))
        assert not driver.editor.toPlainText()


async def test_suggestions_fit_what_is_attached_and_give_way_to_typing(open_window, tmp_path):
    driver = await open_window()
    (tmp_path / "a.txt").write_text("A letter")
    driver.drop([tmp_path / "a.txt"], driver.composer)
    await driver.click("Summarise this")
    assert driver.editor.toPlainText() == "Summarise this"
    assert not driver.buttons("List every deadline")


def test_the_wheel_passes_over_a_slider(qt):
    slider, spot = Slider(), QPointF(5, 5)
    held = (Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier)
    turn = QWheelEvent(spot, spot, QPoint(), QPoint(0, 120), *held, Qt.ScrollPhase(0), False)
    QApplication.sendEvent(slider, turn)
    assert slider.value() == 0 and not turn.isAccepted()


async def test_a_switch_changes_its_setting(open_window):
    driver = await open_window()
    driver.window.show_settings("general")
    QTest.mouseClick(driver.window.settings.page.switches["calculates"], LEFT)
    await until(lambda: not driver.services.settings.values.calculates)


async def test_the_guide_opens_inside_with_its_pictures_fitted(open_window):
    driver = await open_window()
    driver.window.resize(400, 700)
    await until(lambda: driver.window.width() == 400)
    driver.press(Qt.Key.Key_F1)
    view = (await driver.dialog()).findChild(GuideView)
    await until(lambda: "Using Bonsai" in view.toPlainText())
    assert "<img" in view.toHtml() and "href" not in view.toHtml()
    await until(lambda: not view.horizontalScrollBar().maximum())
