"""Small things that a person meets every day."""

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QContextMenuEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMenu, QTextEdit

from bonsai_desktop.chat.parts import Step, ToolResult
from bonsai_desktop.chat.records import ReplyState
from bonsai_desktop.chat.revision import SHORTER, Revision
from bonsai_desktop.chat.store import queries
from bonsai_desktop.ui.app.guide import GuideView
from bonsai_desktop.ui.common.controls import Slider
from bonsai_desktop.ui.transcript.asides import remarks_on
from bonsai_desktop.ui.transcript.view import Spot
from tests.support.driver import LEFT
from tests.support.headers import write_model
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


@pytest.fixture
def with_letter(scripted, home, open_window):
    async def draft():
        write_model(home.models / "m.gguf")
        engine = scripted.install(reply=["Dear Sir. It is **very** bad. Yours."])
        driver = await open_window()
        await driver.ask("A complaint")
        engine.change(reply=["It leaks."])
        return driver, engine

    return draft


async def rewritten(driver, text):
    await until(lambda: driver.transcript.messages[-1].text == text)
    await until(lambda: not driver.services.chats.busy)
    await driver.sees("2 / 2")


async def test_a_shorter_version_and_what_changed(with_letter):
    driver, engine = await with_letter()
    await driver.click("Other ways to try again")
    await driver.pick("Shorter")
    await rewritten(driver, "It leaks.")
    asked = engine.noted("requests")[-1]["messages"][-1]["content"]
    assert all(words in asked for words in ("A complaint", "Dear Sir", SHORTER))
    assert driver.transcript.messages[0].text == "A complaint"
    await driver.click("Other ways to try again")
    await driver.pick("Show what changed")
    view = (await driver.dialog()).findChild(QTextEdit)
    await until(lambda: "line-through" in view.toHtml() and "leaks" in view.toPlainText())


async def test_a_passage_is_asked_about_or_rewritten_alone(with_letter, home):
    driver, _engine = await with_letter()
    transcript = driver.transcript
    start = transcript.rows[1].body.text.document.toPlainText().index("It is")
    transcript.select(Spot(1, start), Spot(1, start + len("It is very bad.")))
    right_click = QContextMenuEvent(QContextMenuEvent.Reason.Mouse, QPoint(9, 9), QPoint(9, 9))
    transcript.contextMenuEvent(right_click)
    await driver.pick("Ask about this")
    assert driver.editor.toPlainText() == "> It is very bad.\n\n"
    transcript.contextMenuEvent(right_click)
    menu = await until(QApplication.activePopupWidget)
    menu.findChild(QMenu).actions()[0].trigger()
    menu.close()
    await rewritten(driver, "Dear Sir. It leaks. Yours.")
    chats, chat = driver.services.chats, driver.page.session.draft.chat
    stored = await chats.database.run(queries.load_conversation, chat.id)
    assert stored.branch()[-1].text == "Dear Sir. It leaks. Yours."


def test_a_reply_whose_steps_all_failed_says_so():
    failed, worked = (Step(0, 0, ToolResult("1", text)) for text in ("Error: no", "42"))
    assert "may be guesses" in remarks_on([failed]) and not remarks_on([failed, worked])


async def test_a_passage_that_is_stopped_leaves_the_letter_on_show(with_letter):
    driver, engine = await with_letter()
    engine.change(reply=["word "] * 500, pause=0.05)
    conversation, letter = driver.page.session.conversation, driver.transcript.messages[1]
    revision = Revision(letter.text, SHORTER, (0, 9))
    await driver.services.chats.revise(conversation, letter, revision, None)
    await driver.sees("The rest stays as it is.")
    driver.press(Qt.Key.Key_Escape)
    await until(lambda: driver.transcript.messages[1] is letter)
