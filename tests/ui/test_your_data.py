import functools
import logging
from dataclasses import asdict

import pytest
from PySide6.QtWidgets import QApplication, QFileDialog

from bonsai_desktop.__main__ import open_api
from bonsai_desktop.chat.records import Draft
from bonsai_desktop.system.logs import start_app_log
from bonsai_desktop.system.settings import Values
from bonsai_desktop.ui.settings.your_data import YourDataPage
from tests.support import exports
from tests.support.exports import APPS, write_folder, write_zip
from tests.support.headers import write_model
from tests.support.names import MARKUP
from tests.support.waiting import until


@pytest.fixture
def open_page(open_window, user_folder):
    async def start():
        driver = await open_window()
        page = YourDataPage(driver.window.context)
        page.setParent(driver.window)
        page.resize(440, 480)
        page.show()
        return driver, page

    return start


async def choose(path):
    dialog = await until(QApplication.activeModalWidget)
    assert isinstance(dialog, QFileDialog)
    dialog.fileSelected.emit(str(path))
    dialog.filesSelected.emit([str(path)])
    dialog.reject()


async def ends_with(driver, words):
    await driver.sees(words, 20)
    await until(driver.buttons("Erase…")[0].isEnabled, 20)


async def erase(driver, tick=""):
    await driver.click("Erase…")
    dialog = await until(QApplication.activeModalWidget)
    if tick:
        await driver.click(tick, dialog)
    await driver.click("Erase everything", dialog)
    await ends_with(driver, "Everything is erased.")


async def test_import_back_up_erase_and_restore(open_page, user_folder, tmp_path):
    write_folder(user_folder / ".lmstudio" / "conversations", APPS["lm_studio"]())
    driver, page = await open_page()
    await driver.click("Import from LM Studio on this computer")
    await ends_with(driver, "Added 1 chat.")
    assert not driver.buttons("Import from Jan on this computer")
    (bad := tmp_path / f"{MARKUP}odd.json").write_text("{}")
    page.import_from([bad, write_zip(tmp_path / "x", APPS["jan"]() | APPS["lm_studio"]())])
    await ends_with(
        driver, f"Added 1 chat. 1 chat was here already. Bonsai found no chats in {bad.name}."
    )
    await driver.click("Back up…")
    await choose(tmp_path / "b.zip")
    await ends_with(driver, "Saved as b.zip.")
    await erase(driver)
    assert driver.services.chats.all == []
    await driver.click("Restore…")
    await choose(tmp_path / "b.zip")
    await ends_with(driver, "Added 2 chats.")
    assert len(await driver.services.chats.chat_list.search("idea")) == 2


async def test_an_import_can_be_cancelled(open_page, tmp_path):
    driver, page = await open_page()
    many = [exports.chatgpt(name=n) for n in range(500)]
    page.import_from([write_zip(tmp_path / "x", {"c.json": many})])
    await driver.click("Cancel")
    await ends_with(driver, "Stopped.")
    assert len(driver.services.chats.all) < 500


async def test_after_erasing_no_file_holds_a_word_of_it(
    open_page, scripted, home, tmp_path, cleanup
):
    word = "zanzibarquokka"

    def holding():
        # The scripted engine notes its requests beside itself, which no real one does.
        files = (p for p in home.root.rglob("*") if p.is_file() and home.engines not in p.parents)
        return {path.name for path in files if word[2:].encode() in path.read_bytes()}

    own = write_model(home.models / "mine.gguf", size=2_000_000)
    theirs = write_model(tmp_path / "theirs.gguf", size=3_000_000)
    scripted.install()
    driver, _page = await open_page()
    services = driver.services
    cleanup.callback(start_app_log(home.app_log))
    logging.getLogger("bonsai_desktop").warning(word)
    await services.library.link(theirs)
    driver.editor.setFocus()
    await driver.ask(f"About {word}")
    picture = await services.chats.attachments.add(exports.png() + word.encode(), f"{word}.png")
    await services.chats.save_draft("", Draft(word, (picture,)))
    await services.secrets.set("any", word)
    services.settings.values.answers = {"instructions": word}
    await services.settings.save()
    left = ("chats-format-1.db", "server.log.1", "settings-damaged-1.json", "cache/transfer-1/a")
    write_folder(home.root, dict.fromkeys((*left, "attachments/orphan", "history"), word.encode()))
    assert {"chats.db-wal", "app.log", "secrets.json", "settings.json", picture.sha256} <= holding()
    await driver.sees("Models · 2 MB")
    services.sharing.offer(functools.partial(open_api, None))
    await services.sharing.switch(True, "127.0.0.1", 0)

    await erase(driver)
    assert holding() == set()
    assert asdict(services.settings.values) == asdict(Values())
    assert own.exists() and not services.engine.running and not services.sharing.place

    await services.library.link(theirs)
    await erase(driver, "Also delete my models, to free 2 MB")
    await driver.sees("Models · 0 KB")
    assert theirs.exists() and not own.exists()


async def test_erased_instructions_are_not_written_back(open_page, home):
    home.settings.write_text('{"answers": {"instructions": "xylophone"}}')
    driver, page = await open_page()
    driver.window.show_settings("answers")
    driver.window.show_chat()
    page.raise_()
    await erase(driver)
    page.hide()
    driver.window.show_settings("answers")
    await driver.click("Precise")
    await until(lambda: "precise" in home.settings.read_text())
    assert driver.services.settings.values.answers == {"style": "precise"}
