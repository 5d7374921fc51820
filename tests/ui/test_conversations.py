"""What a person does with chats, through the window."""

import asyncio
import json

import pypdfium2
import pytest
from PySide6.QtCore import QMimeData, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit, QSpinBox

from bonsai_desktop.chat.records import ReplyState
from bonsai_desktop.system.desktop import awake
from bonsai_desktop.ui.app import activity
from bonsai_desktop.ui.attachments.viewers import DocumentView, PictureView
from bonsai_desktop.ui.common import theme
from tests.support.chatting import files_holding, sent
from tests.support.headers import write_model, write_projector
from tests.support.names import MARKUP
from tests.support.pictures import solid
from tests.support.waiting import until

Key = Qt.Key
CONTROL = Qt.KeyboardModifier.ControlModifier
BOTH = CONTROL | Qt.KeyboardModifier.ShiftModifier


@pytest.fixture
def engine(scripted, home):
    write_model(home.models / "m.gguf")
    return scripted.install()


def shown(driver):
    return [message.text for message in driver.transcript.messages]


def listed(driver):
    return [
        item if isinstance(item, str) else item.title for item in driver.window.sidebar.chats.items
    ]


async def test_a_long_document_offers_pages_or_a_larger_chat_and_is_never_cut(
    engine, open_window, home, tmp_path
):
    home.settings.write_text('{"knobs": {"m": {"context": "2048"}}}')
    (long := tmp_path / f"{MARKUP}long.txt").write_text(
        "".join(f"This is line number {n} of it.\n" for n in range(300))
    )
    driver = await open_window()
    driver.drop([long])
    await driver.sees(f"{long.name} is long, so Bonsai will search it")
    driver.type("Sum up")
    await driver.click("Choose pages")
    dialog = await driver.dialog()
    dialog.findChild(QSpinBox).setValue(2)
    view = dialog.findChild(DocumentView)
    text = await until(view.toPlainText)
    await driver.click("Use these pages")
    await driver.click("Send")
    await driver.reply()
    assert text.strip() in sent(engine)[0][1] and "number 0 " not in text
    assert 'pages="2 to 2 of' in sent(engine)[0][1] and sent(engine)[0][1].endswith("Sum up")
    await driver.click("New chat")
    await until(lambda: not driver.transcript.messages)
    driver.drop([long])
    (await until(lambda: driver.button_starting("Read all of it"))).click()
    await driver.click("Make the chat larger")
    await until(lambda: not driver.buttons("Make the chat larger"))
    await driver.click("Send")
    await driver.reply()
    assert long.read_text().strip() in sent(engine)[0][1] and int(engine.values("-c")[-1]) > 4096


async def test_a_documents_chip_shows_also_after_the_tray_was_empty(engine, open_window, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("Some notes")
    driver = await open_window()
    for _time in range(2):
        driver.drop([notes])
        await driver.attached(1)
        await driver.drawn()
        chip = driver.composer.strip.chips[0]
        assert chip.visibleRegion().boundingRect().size() == chip.size()
        await driver.click("Remove notes.txt")
        await driver.drawn()


async def test_a_draft_comes_back_once_from_a_damaged_store(engine, open_window, home, cleanup):
    driver = await open_window()
    await driver.ask("One")
    driver.type("Unsent")
    await cleanup.aclose()
    home.store.write_bytes(bytes(100) + home.store.read_bytes()[100:])
    driver = await open_window()
    await driver.sees("1 chat is back")
    await asyncio.sleep(0.3)
    assert driver.editor.toPlainText() == "Unsent"


async def test_a_long_paste_becomes_an_attachment(engine, open_window):
    driver = await open_window()
    QGuiApplication.clipboard().setText(text := "<html><b>é</b>\n" * 700)
    driver.press(Key.Key_V, CONTROL)
    await driver.attached(1)
    assert (
        "".join(await driver.services.chats.attachments.pages(driver.composer.strip.attachments[0]))
        == text
    )
    driver.press(Key.Key_V, BOTH)
    assert driver.editor.toPlainText() == text


async def test_a_picture_from_a_browser_opens_at_full_size_and_can_go_enlarged(
    engine, open_window, home, tmp_path
):
    write_projector(home.models / "mmproj-m.gguf")
    data = QMimeData()
    data.setText("https://example.org/p.png")
    data.setHtml('<img src="https://example.org/p.png">')
    data.setData(
        'application/octet-stream;name="p.png"',
        solid(tmp_path / "p.png", size=(2400, 1800)).read_bytes(),
    )
    driver = await open_window()
    driver.drop(data)
    await driver.attached(1)
    await driver.click("Read small print")
    await driver.ask("What?")
    assert [part["type"] for part in sent(engine)[0][1]].count("image_url") == 5
    await driver.click(driver.transcript.messages[0].attachments[0].name)
    view = (await driver.dialog()).findChild(PictureView)
    await until(lambda: view.image.width() == 2400)


async def test_editing_keeps_the_old_version_and_the_draft(engine, open_window, home):
    write_model(home.models / "other.gguf")
    driver = await open_window()
    await driver.ask("One")
    driver.type("my draft")
    await driver.click("Edit", driver.transcript.rows[0])
    await until(lambda: driver.editor.toPlainText() == "One")
    driver.send(" more")
    await until(lambda: shown(driver) == ["One more", "Hello there."])
    await driver.reply()
    assert driver.editor.toPlainText() == "my draft"
    await driver.click("Other ways to try again")
    await driver.pick("Try again with other")
    await until(lambda: driver.transcript.messages[-1].model == "other")
    await driver.reply()
    await driver.click("Earlier version", driver.transcript.rows[0])
    await until(lambda: shown(driver)[0] == "One")
    driver.editor.clear()
    driver.editor.setFocus()
    driver.press(Key.Key_Up)
    await until(lambda: driver.editor.toPlainText() == "One")
    driver.type(" half")
    assert (await open_window()).editor.toPlainText() == "One half"


async def test_the_keyboard_steps_through_versions_without_losing_its_place(engine, open_window):
    driver = await open_window()
    await driver.ask("One")
    for _again in range(2):
        before = driver.transcript.messages[-1]
        await driver.click("Try again")
        await until(lambda old=before: driver.transcript.messages[-1] is not old)
        await driver.reply()
    driver.buttons("Earlier version")[-1].setFocus()
    for count in ("2 / 3", "1 / 3", "2 / 3"):
        driver.press(Key.Key_Space)
        await driver.sees(count, 10)
    assert not driver.editor.toPlainText()


async def test_a_slow_file_holds_nothing_up_and_stays_with_its_message(
    engine, open_window, tmp_path, monkeypatch
):
    (notes := tmp_path / "notes.txt").write_text("Some notes")
    driver = await open_window()
    await driver.ask("One")
    first, files, gate = (
        driver.page.session.chat_id,
        driver.services.chats.attachments,
        asyncio.Event(),
    )
    add_file = files.add_file

    async def slowly(*arguments, **options):
        await gate.wait()
        return await add_file(*arguments, **options)

    monkeypatch.setattr(files, "add_file", slowly)
    driver.drop([notes])
    driver.send("Two")
    await driver.sees("It will be sent once its files are read.")
    await driver.click("New chat")
    await until(lambda: not shown(driver))
    gate.set()
    while not (await driver.services.chats.draft(first)).attachments:
        await driver.drawn()
    assert not driver.composer.draft and len(engine.noted("requests")) == 1
    driver.window.open_chat(first)
    await driver.attached(1)
    await driver.sees("so this was not sent.")
    gate.clear()
    driver.drop([notes])
    driver.press(Key.Key_Return)
    gate.set()
    await until(lambda: len(engine.noted("requests")) == 2)
    assert sent(engine)[-1][1].count("Some notes") == 2 and sent(engine)[-1][1].endswith("Two")


async def test_a_cancelled_edit_can_be_taken_up_again(engine, open_window):
    driver = await open_window()
    await driver.ask("One")
    driver.press(Key.Key_Up)
    await until(driver.editor.toPlainText)
    driver.type(" rewritten")
    driver.press(Key.Key_Escape)
    assert not driver.editor.toPlainText()
    await driver.click("Undo")
    await until(
        lambda: driver.editor.toPlainText() == "One rewritten" and driver.page.session.editing
    )


async def test_rename_pin_delete_undo_and_the_bin(engine, open_window):
    driver = await open_window()
    await driver.ask("One")
    driver.press(Key.Key_F2)
    field = (await driver.dialog()).findChild(QLineEdit)
    driver.fill(field, "<i>Mine")
    QTest.keyClick(field, Key.Key_Return)
    await driver.click("Menu")
    await driver.pick("Pin")
    await until(lambda: listed(driver) == ["Pinned", "<i>Mine"])
    for again in range(2):
        await driver.click("Menu")
        await driver.pick("Delete")
        await driver.sees("“<i>Mine” is in the Trash.")
        await until(lambda: not shown(driver) and not listed(driver))
        await driver.click("Trash" if again else "Undo")
        await until(lambda: shown(driver) or driver.window.bin)
    await driver.sees("30 days left")
    await driver.click("Delete for good")
    await driver.click("Delete for good", await driver.dialog())
    await driver.sees("The Trash is empty.")


async def test_search_lands_on_the_message_on_whatever_branch_and_find_steps(engine, open_window):
    engine.change(reply=["filler\n\n" * 90, "The **Café** is here.\n\n", "filler\n\n" * 90, "cafe"])
    driver = await open_window()
    await driver.ask("One")
    engine.change(reply=["Nothing."])
    await driver.click("Try again")
    await until(lambda: shown(driver)[-1] == "Nothing.")
    driver.press(Key.Key_N, CONTROL)
    await until(lambda: not shown(driver))
    driver.press(Key.Key_K, CONTROL)
    driver.type("CAF")
    await until(lambda: driver.window.sidebar.search.results.entries.items)
    driver.press(Key.Key_Return)
    await until(lambda: driver.transcript.selection() == "Caf")
    bar = driver.transcript.verticalScrollBar()
    assert 0.4 < bar.value() / bar.maximum() < 0.6
    driver.press(Key.Key_F, CONTROL)
    driver.type("cafe")
    await driver.sees("1 of 2")
    driver.press(Key.Key_Return)
    assert driver.transcript.selection() == "cafe" and bar.value() == bar.maximum()
    driver.press(Key.Key_Escape)
    assert driver.editor.hasFocus()


async def test_a_temporary_chat_leaves_no_draft_message_or_file(
    engine, open_window, home, tmp_path
):
    (notes := tmp_path / "notes.txt").write_text("xylophone")
    driver = await open_window()
    await driver.click("Temporary chat")
    await driver.sees("Nothing of it is saved")
    driver.drop([notes])
    await driver.ask("xylophone")
    driver.type("xylophone draft")
    assert listed(driver) == ["Temporary", "xylophone"]
    assert not listed(await open_window())
    assert all(engine.folder in path.parents for path in files_holding(home.root, b"xylophone"))


async def test_two_windows_share_the_engine_and_keep_their_drafts(engine, open_window):
    engine.change(pause=0.2)
    driver = await open_window()
    driver.send("One")
    await until(lambda: shown(driver))
    first_chat = driver.page.session.conversation
    await driver.windows.open_apart("")
    second = driver.windows.all[1]
    QTest.keyClicks(second.chat.composer.editor, "Two\r")
    await until(lambda: second.chat.transcript.messages and not driver.services.chats.busy)
    assert [m.text for m in second.chat.transcript.messages] == ["Two", "Hello there."]
    assert first_chat.branch()[-1].state is ReplyState.DONE and len(engine.noted("launches")) == 1
    second.open_chat(first_chat.chat.id)
    await driver.drawn()
    assert second.chat.session.conversation is not first_chat
    for window, text in ((driver.window, "left"), (second, "right")):
        await window.chat.session.open("")
        window.chat.composer.editor.setPlainText(text)
    assert (await open_window()).editor.toPlainText() == "left\nright"


async def test_general_settings_apply_at_once_and_are_remembered_with_the_size(engine, open_window):
    driver = await open_window()
    driver.window.resize(901, 602)
    driver.press(Key.Key_Equal, CONTROL)
    driver.window.show_settings("general")
    for name, key in (("theme", Key.Key_End), ("enter_sends", Key.Key_Down)):
        QTest.keyClick(driver.window.settings.page.choices[name], key)
    await until(lambda: theme.px(100) == 110 and theme.colours().page == "#191C1A")
    driver = await open_window()
    assert driver.window.size().toTuple() == (901, 602) and theme.px(100) == 110
    driver.send("One")
    driver.press(Key.Key_Return, CONTROL)
    assert (await driver.reply()).text and shown(driver)[0] == "One"


async def test_export(engine, open_window, tmp_path):
    driver = await open_window()
    await driver.ask("a/b: c?")
    for kind, ending in (("Markdown", "md"), ("JSON", "json"), ("PDF", "pdf")):
        await driver.click("Menu")
        await driver.pick(f"Export as {kind}")
        dialog = await driver.dialog(QFileDialog)
        assert dialog.findChild(QLineEdit).text() == f"a b c.{ending}"
        dialog.findChild(QLineEdit).setText(str(tmp_path / "out"))
        dialog.accept()
        await driver.sees(f"Saved as out.{ending}.")
    assert "Hello there." in (tmp_path / "out.md").read_text()
    assert "Hello there." in str(json.loads((tmp_path / "out.json").read_text()))
    with pypdfium2.PdfDocument(tmp_path / "out.pdf") as pdf:
        assert "Hello there." in pdf[0].get_textpage().get_text_bounded()


async def test_a_long_reply_keeps_the_computer_awake_and_says_when_it_has_ended(
    engine, open_window, monkeypatch
):
    holds, notes = [], []
    monkeypatch.setattr(awake, "_hold", holds.append)
    monkeypatch.setattr(activity, "LONG_SECONDS", 0.1)
    monkeypatch.setattr(QApplication, "alert", notes.append)
    engine.change(pause=0.3)
    driver = await open_window()
    driver.send("One")
    await until(lambda: holds)
    assert not holds[0].is_set()
    await driver.click("New chat")
    monkeypatch.setattr(QApplication, "activeWindow", lambda: None)
    await until(lambda: notes)
    assert holds[0].is_set() and driver.window.sidebar.chats.lively == {
        driver.services.chats.all[0].id
    }
