import asyncio

import docx
import pytest
from PySide6.QtCore import QMimeData, Qt, QUrl
from PySide6.QtGui import QGuiApplication, QImage, QInputMethodEvent
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit, QSpinBox

from bonsai_desktop.ui.attachments.thumbnails import Thumbnail
from tests.support.documents import pdf
from tests.support.headers import write_model, write_projector
from tests.support.manuals import page
from tests.support.names import MARKUP
from tests.support.pictures import solid
from tests.support.waiting import until

CONTROL = Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def engine(scripted, home):
    write_model(home.models / "blind.gguf")
    write_model(home.models / "seer.gguf")
    write_projector(home.models / "mmproj-seer.gguf")
    return scripted.install()


async def test_enter_sends_and_shift_enter_breaks_the_line(engine, open_window):
    driver = await open_window()
    driver.send("   ")
    driver.editor.clear()
    driver.type("one")
    driver.press(Qt.Key.Key_Return, Qt.KeyboardModifier.ShiftModifier)
    await driver.ask("<b>two</b>")
    assert [m.text for m in driver.transcript.messages] == ["one\n<b>two</b>", "Hello there."]
    assert "<b>two</b>" in driver.words()
    assert not driver.editor.toPlainText()


async def test_enter_that_confirms_a_composition_does_not_send(engine, open_window):
    driver, submitted = await open_window(), []
    driver.composer.submitted.connect(lambda: submitted.append(True))
    driver.type("x")
    QApplication.sendEvent(driver.editor, QInputMethodEvent("にほん", []))
    driver.press(Qt.Key.Key_Return)
    commit = QInputMethodEvent()
    commit.setCommitString("日本")
    QApplication.sendEvent(driver.editor, commit)
    driver.press(Qt.Key.Key_Return)
    assert (driver.editor.toPlainText(), submitted) == ("x日本", [])
    await asyncio.sleep(0.1)
    await driver.ask("")
    assert driver.transcript.messages[0].text == "x日本"


async def test_pictures_come_by_drop_paste_and_attach_and_can_be_removed(
    open_window, tmp_path, home
):
    driver = await open_window()
    colours = ("red", "green", "blue", "black", "white")
    files = [solid(tmp_path / f"{colour} #1 é.png", colour) for colour in colours]
    for target, dropped in ((driver.window.sidebar.list, files[:2]), (driver.editor, files[2:3])):
        assert driver.drop(dropped, on=target).dropAction() is Qt.DropAction.CopyAction
    await driver.attached(3)
    QGuiApplication.clipboard().setImage(QImage(str(files[3])))
    driver.press(Qt.Key.Key_V, CONTROL)
    await driver.attached(4)
    await driver.click("Attach")
    if driver.composer.attach_offers:
        await driver.pick("Files")
    dialog = await until(lambda: driver.window.findChild(QFileDialog))
    dialog.findChild(QLineEdit).setText(str(files[4]))
    dialog.accept()
    await driver.attached(5)
    chips = driver.composer.strip.chips
    await until(lambda: all(chip.findChild(Thumbnail).image for chip in chips))
    shown = [chip.findChild(Thumbnail).image.pixelColor(5, 5).name() for chip in chips]
    assert shown == ["#ff0000", "#008000", "#0000ff", "#000000", "#ffffff"]
    await driver.click("Remove green #1 é.png")
    await until(lambda: len(list(home.attachments.iterdir())) == 4)
    assert (len(chips), driver.editor.toPlainText()) == (4, "")


async def test_a_web_address_and_copied_cells_stay_text(open_window, web):
    driver, address, cells = await open_window(), QMimeData(), QMimeData()
    address.setUrls([QUrl(f"{web.url}/cat.png")])
    driver.drop(address)
    cells.setText(" a\tb")
    cells.setImageData(QImage(4, 4, QImage.Format.Format_RGB32))
    driver.editor.insertFromMimeData(cells)
    assert driver.editor.toPlainText() == f"{web.url}/cat.png a\tb"
    assert not driver.composer.strip.chips
    assert not web.requests


async def test_a_model_that_cannot_see_says_so_and_offers_one_that_can(
    engine, open_window, tmp_path
):
    driver = await open_window()
    driver.drop([solid(tmp_path / "red.png")])
    driver.send("What is this?")
    await driver.sees("blind cannot see pictures.")
    await until(lambda: driver.editor.toPlainText() == "What is this?")
    assert not driver.transcript.messages
    await driver.click("Use seer")
    await until(driver.composer.obstacle.isHidden)
    await driver.ask("")
    picture, question = engine.noted("requests")[0]["messages"][-1]["content"]
    assert picture["image_url"]["url"].startswith("data:image/png;base64,")
    assert question["text"] == "What is this?"
    assert "Sees images" in driver.words()


async def test_a_bad_file_is_named_and_the_rest_of_the_message_stays(engine, open_window, tmp_path):
    (bad := tmp_path / f"{MARKUP}bad.png").write_bytes(b"\x89PNG\r\n\x1a\n cut short")
    driver = await open_window(files=[bad, solid(tmp_path / "red.png")], prompt="Look")
    await driver.sees(f"{bad.name} is damaged")
    await until(lambda: driver.editor.toPlainText() == "Look")
    await driver.attached(1)
    assert [a.name for a in driver.composer.strip.attachments] == ["red.png"]
    assert not driver.transcript.messages


async def test_each_chat_keeps_its_draft_also_over_a_restart(engine, open_window, tmp_path):
    driver = await open_window()
    await driver.ask("First chat")
    first = driver.page.session.chat_id
    driver.type("unsent in first")
    driver.drop([solid(tmp_path / "red.png")])
    await driver.click("New chat")
    await until(lambda: not driver.transcript.messages)
    driver.type("unsent in new")
    driver = await open_window(prompt="From outside")
    assert (await driver.reply()).text == "Hello there."
    assert not driver.editor.toPlainText()
    await driver.click("New chat")
    await until(lambda: driver.editor.toPlainText() == "unsent in new")
    driver.window.open_chat(first)
    await until(lambda: driver.editor.toPlainText() == "unsent in first")
    driver = await open_window(before_services=lambda early: early.type("typed at once"))
    assert driver.transcript.messages[0].text == "First chat"
    assert driver.editor.toPlainText() == "unsent in first\ntyped at once"
    await driver.attached(1)
    assert driver.editor.hasFocus()


def word_file(path, words):
    document = docx.Document()
    document.add_paragraph(words)
    document.add_picture(str(solid(path.with_suffix(".png"), "red")))
    document.save(path)
    return path


async def test_pictures_inside_a_document_go_only_if_asked_or_alone(engine, open_window, tmp_path):
    driver = await open_window()
    driver.window.context.choose(driver.services.library.find("seer"))
    for words, ticked in (("Report", False), ("Report", True), ("", False)):
        driver.window.open_chat("")
        driver.drop([word_file(tmp_path / "a.docx", words)], driver.composer)
        await driver.attached(1)
        if ticked:
            await driver.click("Send the picture inside")
        await driver.ask("Look")
        assert ("image_url" in str(engine.noted("requests")[-1])) == (ticked or not words)


async def test_a_long_pdfs_first_pages_can_be_sent_at_once(engine, open_window, tmp_path):
    (path := tmp_path / "long.pdf").write_bytes(pdf(*[page(1), page(2), page(3)] * 1_000))
    driver = await open_window()
    driver.drop([path], driver.composer)
    chip = await until(lambda: next((c for c in driver.composer.strip.chips if c.progress), None))
    chip.opened.emit()
    first, last = (await driver.dialog()).findChildren(QSpinBox)
    first.setValue(2)
    last.setValue(2)
    await driver.click("Use these pages")
    await driver.attached(1)
    assert chip.attachment.unread_pages == 2_998
    await driver.click("Send")
    await driver.reply()
    asked = engine.noted("requests")[-1]["messages"][-1]["content"]
    assert 'pages="2 to 2 of 3000"' in asked and asked.count("Section") == asked.count("Section 2")


async def test_attach_opens_a_menu_once_there_is_more_than_files(engine, open_window):
    driver, picked = await open_window(), []
    driver.composer.attach_offers[:] = [("Something else…", lambda: picked.append(True))]
    await driver.click("Attach")
    await driver.pick("Something else")
    await driver.click("Attach")
    assert QApplication.activePopupWidget().actions()[0].text() == "Files…" and picked
    await driver.pick("Files")
    (await driver.dialog(QFileDialog)).reject()
