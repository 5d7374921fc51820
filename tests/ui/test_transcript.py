"""QTest's mouse calls on a native window process events. Inside a task that stalls other tasks
for good, so they go through `asyncWrap`.
"""

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QGuiApplication, QPalette
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from qasync import asyncWrap

from bonsai_desktop.chat.records import Message, ReplyState, Role
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.transcript.rows import Row
from tests.support.driver import LEFT
from tests.support.waiting import until

MIXED = "Prose here.\n\n```\ncode line\n```\n\n| a | b |\n|-|-|\n| 1 | 2 |\n\nThe end"


@pytest.fixture
def show(open_window):
    async def with_replies(*texts, state=ReplyState.DONE):
        driver = await open_window()
        await driver.ask("Hi")
        replies = [
            Message(100 + n, None, Role.ASSISTANT, t, state=state) for n, t in enumerate(texts)
        ]
        driver.transcript.show_messages(replies)
        await driver.drawn()
        return driver

    return with_replies


def point(driver, index, piece, x):
    body = driver.transcript.rows[index].body
    y = round(body.text.rect_of(piece).center().y()) + body.text.top
    return body.mapTo(driver.window, QPoint(x, y))


async def test_a_drag_selects_across_prose_code_and_table_while_the_reply_grows(show):
    driver = await show(MIXED, state=ReplyState.WRITING)
    handle, reply = driver.window.windowHandle(), driver.transcript.messages[0]
    await asyncWrap(QTest.mousePress, handle, LEFT, pos=point(driver, 0, 0, 1))
    await asyncWrap(QTest.mouseMove, handle, point(driver, 0, 4, 600))
    expected = "Prose here.\n\ncode line\n\na\tb\n1\t2\n\nThe end"
    assert driver.transcript.selection() == expected
    reply.text += " is not yet.\n\nMore follows"
    driver.transcript.refresh(reply)
    await driver.sees("More follows")
    assert driver.transcript.selection() == expected
    await asyncWrap(QTest.mouseMove, handle, point(driver, 0, 5, 600))
    await asyncWrap(QTest.mouseRelease, handle, LEFT, pos=point(driver, 0, 5, 600))
    driver.press(Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    assert QGuiApplication.clipboard().text() == f"{expected} is not yet.\n\nMore follows"
    picture = driver.transcript.rows[0].body.grab().toImage()
    assert theme.colours().selection.lower() in {
        picture.pixelColor(x, 12).name() for x in range(60)
    }


async def test_only_messages_in_view_have_widgets_and_a_selection_outlives_them(show):
    driver = await show(*(f"Reply {n}" for n in range(5000)))
    transcript, handle = driver.transcript, driver.window.windowHandle()
    await asyncWrap(QTest.mousePress, handle, LEFT, pos=point(driver, 4998, 0, 1))
    await asyncWrap(QTest.mouseMove, handle, point(driver, 4999, 0, 600))
    await asyncWrap(QTest.mouseRelease, handle, LEFT, pos=point(driver, 4999, 0, 600))
    driver.press(Qt.Key.Key_Home)
    await driver.sees("Reply 0\n")
    await until(lambda: len(transcript.findChildren(Row)) < 20)
    assert 4999 not in transcript.rows
    assert transcript.selection() == "Reply 4998\n\nReply 4999"


async def test_scrolling_up_holds_still_while_heights_settle_and_the_reply_grows(show):
    driver = await show(*["# Tall\n\n```\na\n```"] * 60, state=ReplyState.WRITING)
    transcript, bar = driver.transcript, driver.transcript.verticalScrollBar()
    for _step in range(20):
        row = transcript.rows[min(transcript.rows)]
        before = row.y()
        bar.setValue(bar.value() - 100)
        assert row.y() == before + 100
    transcript.messages[-1].text += "\n\nmore" * 50
    transcript.refresh()
    await driver.drawn()
    assert row.y() == before + 100
    await driver.click("Go to the end")
    await driver.sees("more")
    assert bar.value() == bar.maximum()


async def test_a_long_stored_reply_is_laid_out_in_steps_and_ends_in_view(show):
    driver = await show("Some words.\n\n" * 3000 + "Last words")
    row = await until(lambda: driver.transcript.rows[0].isVisible() and driver.transcript.rows[0])
    assert row.body.text.document.toPlainText().endswith("Last words")
    assert 0 < row.geometry().bottom() <= driver.transcript.height()


async def test_copy_code_and_a_link_that_shows_its_address_first(show):
    driver = await show("[bank](https://bank.example@other.example/x)\n\n```sh\nls -l\npwd\n```")
    await driver.click("Copy code")
    assert QGuiApplication.clipboard().text() == "ls -l\npwd"
    await asyncWrap(
        QTest.mouseClick, driver.window.windowHandle(), LEFT, pos=point(driver, 0, 0, 10)
    )
    menu = await until(QApplication.activePopupWidget)
    assert menu.actions()[0].text() == "Open https://other.example/x"
    menu.close()


async def test_the_colours_follow_the_system(show, monkeypatch):
    driver, hints = await show("Words"), QGuiApplication.styleHints()
    for scheme, page, text in (("Dark", "#191c1a", "#e8ebe7"), ("Light", "#fbfaf7", "#1f2421")):
        monkeypatch.setattr(type(hints), "colorScheme", lambda self, s=scheme: Qt.ColorScheme[s])
        hints.colorSchemeChanged.emit(Qt.ColorScheme[scheme])
        await driver.drawn()
        assert driver.window.grab().toImage().pixelColor(300, 400).name() == page
        assert QApplication.palette().color(QPalette.ColorRole.Text).name() == text
        cursor = driver.transcript.rows[0].body.text.cursor(1, 1)
        assert cursor.charFormat().foreground().color().name() == text
