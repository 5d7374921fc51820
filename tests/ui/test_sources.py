"""Long documents and projects in the window."""

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QDropEvent, QGuiApplication
from PySide6.QtTest import QTest

from bonsai_desktop.chat.records import PROJECT
from bonsai_desktop.chat.store.queries import NEW_CHAT
from bonsai_desktop.ui.sidebar.chat_list import dragged
from tests.support.chatting import sent
from tests.support.driver import LEFT, NO_KEYS
from tests.support.headers import write_model
from tests.support.manuals import FACTS, fill_folder, manual
from tests.support.names import MARKUP
from tests.support.waiting import until


@pytest.fixture
def engine(scripted, home, monkeypatch):
    monkeypatch.setenv("BONSAI_CTX", "8192")
    write_model(home.models / "m.gguf")
    return scripted.install(reply=["Kinked **hose**: press Start [", "1]. See `a[1]` and [9]."])


@pytest.fixture
def with_manual(engine, open_window, tmp_path):
    async def attach():
        driver = await open_window()
        (tmp_path / "Manual.pdf").write_bytes(manual())
        driver.drop([tmp_path / "Manual.pdf"], driver.composer)
        await driver.attached(1)
        await driver.sees("Manual.pdf is long, so Bonsai will search it")
        return driver

    return attach


def marked(panel):
    spot = panel.spot
    return " ".join(panel.file.pages[spot.page - 1][spot.start : spot.end].split())


def row_of(driver, title):
    items, view = driver.window.sidebar.chats.items, driver.window.sidebar.list
    at = next(n for n, item in enumerate(items) if getattr(item, "title", "") == title)
    return view.visualRect(view.model().index(at)).center()


async def test_a_chip_opens_its_page_with_the_passage_marked(with_manual):
    driver = await with_manual()
    await driver.ask("kinked, straighten?")
    assert driver.button_starting("Searched 100 pages and read ")
    assert "See a[1] and [9]." in driver.words()
    panel = await driver.click_chip()
    assert panel.spot.page == 70 and "Straighten it" in marked(panel)
    assert marked(panel) in FACTS[70]
    await until(lambda: panel.drawn.isVisible() and panel.drawn.sheet.boxes)
    await driver.click("Next page")
    await driver.sees("71 of 100")
    driver.fill(panel.find_field, "warranty")
    await driver.sees("90 of 100")
    QTest.keyClick(panel.find_field, Qt.Key.Key_Return)
    await driver.sees("31 of 100")
    assert marked(panel) == "warranty"
    await driver.click("Close the source")
    await driver.click("Copy", driver.transcript.rows[1])
    copied = QGuiApplication.clipboard().mimeData()
    assert copied.text() == "Kinked **hose**: press Start [Manual · p. 70]. See `a[1]` and [9]."
    assert "[Manual · p. 70]" in copied.html() and "href" not in copied.html()


async def test_a_reply_that_cites_nothing_lists_what_it_was_given(with_manual, engine):
    engine.change(reply=["The hose."])
    driver = await with_manual()
    await driver.ask("kinked")
    await driver.click("Manual · p. 70")
    await driver.sees("70 of 100")


async def test_reading_all_and_choosing_pages_stay_as_choices(with_manual, engine):
    driver = await with_manual()
    assert driver.buttons("Choose pages")
    await driver.click((await until(lambda: driver.button_starting("Read all of it ("))).text())
    await driver.sees("All of it will be read, in ")
    await driver.ask("kinked")
    assert driver.buttons("Read all 100 pages") and len(engine.noted("requests")) > 5


async def test_reading_all_says_how_long_it_takes_also_after_a_restart(with_manual, open_window):
    await (await with_manual()).ask("kinked")
    driver = await open_window()
    (await until(lambda: driver.button_starting("Searched 100"))).click()
    assert await until(lambda: driver.button_starting("Read all of it ("), 10)


async def test_a_dropped_folder_becomes_a_project(engine, open_window, tmp_path):
    driver = await open_window()
    driver.type("Deposit?")
    driver.drop([fill_folder(tmp_path / "The flat")], driver.composer)
    await driver.click("Make a project of it")
    await driver.sees("14 files, used where they are")
    driver.editor.setFocus()
    await driver.ask("")
    assert "1,200" in sent(engine)[0][1] and sent(engine)[0][1].endswith("Deposit?")
    panel = await driver.click_chip()
    await until(panel.drawn.isVisible)
    assert (panel.title.text(), panel.spot.page) == ("Lease.pdf", 3)
    driver.window.begin_search()
    driver.type("carpet")
    hits = await until(lambda: driver.window.sidebar.search.results.entries.items)
    assert [hit.title for hit in hits] == ["letters/carpet"]


async def test_chats_are_dragged_into_a_project_and_it_is_deleted_with_undo(engine, open_window):
    driver = await open_window()
    chats, view = driver.services.chats, driver.window.sidebar.list
    project = await chats.projects.create(MARKUP)
    for text in ("one", "two", "three"):
        driver.window.open_chat(NEW_CHAT)
        await driver.ask(text)
    QTest.mouseClick(view.viewport(), LEFT, pos=row_of(driver, "one"))
    await until(lambda: driver.transcript.messages[0].text == "one")
    QTest.mouseClick(
        view.viewport(), LEFT, Qt.KeyboardModifier.ControlModifier, row_of(driver, "two")
    )
    chats.listed.notify()
    data, place = dragged(view.selected_chats()), QPointF(row_of(driver, project.title))
    view.dropEvent(QDropEvent(place, Qt.DropAction.MoveAction, data, LEFT, NO_KEYS))
    await driver.sees("2 chats were moved.")
    assert {chat.title for chat in chats.all if chat.project == project.id} == {"one", "two"}
    for command, said in (("Archive", "is archived."), ("Delete", "Its chats are in the Trash.")):
        view.menu_wanted.emit(project, QPoint())
        await driver.pick(command)
        await driver.sees(said)
        await driver.click("Undo")
        await until(lambda: len(chats.all) == 3 and not (project.archived or project.deleted))
    driver.window.open_chat(PROJECT + project.id)
    driver.fill(driver.page.project_page.instructions, "Be brief.")
    driver = await open_window()
    assert driver.page.project_page.instructions.toPlainText() == "Be brief."
    assert project.title in driver.words()


async def test_thirty_attachments_fold_into_one_chip(engine, open_window, tmp_path):
    driver = await open_window()
    driver.drop([*fill_folder(tmp_path / "f", 30).glob("*.txt")], driver.composer)
    await driver.attached(30)
    assert driver.buttons("30 files") and not driver.buttons("Remove note-1.txt")
    await driver.click("Remove all")
    await driver.attached(0)


async def test_a_document_that_went_whole_gets_a_chip_too(engine, open_window, tmp_path):
    engine.change(reply=["It lasts 36 months from the purchase."])
    (tmp_path / "Short.pdf").write_bytes(manual(3, {2: FACTS[31]}))
    driver = await open_window()
    driver.drop([tmp_path / "Short.pdf"], driver.composer)
    await driver.attached(1)
    await driver.ask("How long is the warranty?")
    await driver.click("Short · p. 2")
    await until(lambda: driver.window.source.drawn.isVisible())
    assert marked(driver.window.source) == FACTS[31]
