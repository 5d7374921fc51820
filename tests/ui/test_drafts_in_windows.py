"""What is typed stays in its chat, whatever else a person does meanwhile."""

import asyncio
import gc
import random
import weakref

import pytest
import shiboken6
from PySide6.QtCore import QCoreApplication, QEvent, Qt
from PySide6.QtTest import QTest

from bonsai_desktop.chat.records import TEMPORARY, Role
from bonsai_desktop.chat.store import queries
from bonsai_desktop.ui.attachments.thumbnails import Thumbnail
from tests.support.chatting import files_holding, texts
from tests.support.command import as_events
from tests.support.headers import write_model
from tests.support.hub import as_json
from tests.support.parts import store_reply_with_parts
from tests.support.pictures import solid
from tests.support.slow_store import busy_store, slow_down
from tests.support.waiting import until


@pytest.fixture(autouse=True)
def engine(scripted, home):
    write_model(home.models / "m.gguf")
    write_model(home.models / "other.gguf")
    return scripted.install()


async def two_chats(driver):
    ids = []
    for text in ("A", "B"):
        await driver.click("New chat")
        await driver.ask(text)
        ids.append(driver.page.session.chat_id)
    return ids


async def test_a_picture_for_a_server_shows_and_goes_only_with_its_draft(
    web, open_window, tmp_path
):
    bodies = []

    def answer(request):
        bodies.append(request.rfile.read(int(request.headers["Content-Length"])))
        return as_events("From afar")

    web.routes |= {"/v1/models": as_json({"data": [{"id": "big"}]}), "/v1/chat/completions": answer}
    driver = await open_window()
    await driver.services.engine.connect_server(web.url, "")
    await driver.services.library.refresh()
    driver.window.context.choose(driver.services.library.find("big"))
    await driver.ask("One")
    driver.drop([solid(tmp_path / "red.png")])
    await driver.attached(1)
    await driver.drawn()
    thumbnail = driver.composer.strip.chips[0].findChild(Thumbnail)
    assert thumbnail.visibleRegion().boundingRect().size() == thumbnail.size()
    await driver.click("New chat")
    await driver.ask("Two")
    assert not any(b"image_url" in body for body in bodies)


async def test_text_goes_to_the_chat_it_was_typed_in_while_the_store_is_busy(open_window):
    first, second = await two_chats(await open_window())
    driver = await open_window()
    chats = driver.services.chats
    driver.type("draft of B")
    async with busy_store(chats):
        driver.window.open_chat(first)
        assert not driver.editor.toPlainText()
        driver.send("for A")
        driver.window.open_chat(second)
        await driver.drawn()
    await driver.services.drafts.get(first).save()
    assert texts(await chats.conversation(first))[::2] == ["A", "for A"]
    assert texts(await chats.conversation(second))[::2] == ["B"]
    assert driver.editor.toPlainText() == "draft of B"


async def test_choosing_a_model_in_one_chat_leaves_the_other_as_it_was(engine, open_window):
    driver = await open_window()
    first, _second = await two_chats(driver)
    await driver.click("Model: m")
    await driver.pick("other")
    assert (await driver.ask("Again")).model == "other"
    driver.window.open_chat(first)
    await until(lambda: driver.buttons("Model: m") and driver.transcript.messages[0].text == "A")
    assert "Loads when you type" in driver.page.top_bar.status.toolTip()
    assert len(engine.noted("launches")) == 2
    assert (await driver.ask("Again")).model == "m"


async def test_a_temporary_chats_instructions_reach_no_other_chat(engine, open_window, home):
    driver = await open_window()
    await driver.click("Temporary chat")
    driver.page.session.set_answers({"instructions": "xylophone"})
    await driver.click("New chat")
    await driver.ask("One")
    await open_window()
    assert not files_holding(home.root, b"xylophone")


async def test_an_edit_of_a_reply_is_still_one_after_a_look_elsewhere(open_window):
    driver = await open_window()
    first, second = await two_chats(driver)
    await driver.click("Edit", driver.transcript.rows[1])
    driver.press(Qt.Key.Key_End)
    driver.type(" Mine.")
    driver.window.open_chat(first)
    await until(lambda: driver.transcript.messages[0].text == "A")
    assert not driver.buttons("Save") and not driver.editor.toPlainText()
    driver.window.open_chat(second)
    await driver.click("Save")
    await until(lambda: [m.text for m in driver.transcript.messages] == ["B", "Hello there. Mine."])
    assert driver.transcript.messages[1].role is Role.ASSISTANT


async def test_tools_and_sources_are_folded_lines_of_plain_text(open_window):
    driver = await open_window()
    await store_reply_with_parts(driver.services.chats)
    await driver.page.session.open("parts")
    await driver.sees("It is 62.")
    assert "sixtytwo" not in driver.words()
    await driver.click("Used calculate")
    await driver.sees("40 + 22\n\nResult:\nsixtytwo <b>62</b>")
    await driver.click("1 source")
    await driver.sees("Receipt · page 1\nTiramisu 22")


async def test_a_closed_window_is_destroyed_and_its_draft_is_the_next_ones(open_window):
    driver = await open_window()
    await driver.windows.open_apart("")
    second = driver.windows.all[1]
    QTest.keyClicks(second.chat.composer.editor, "Hello\r")
    await until(lambda: second.chat.transcript.messages and not driver.services.chats.busy)
    second.open_chat("")
    QTest.keyClicks(second.chat.composer.editor, "unsent")
    second.show_all_models()
    for page in ("general", "answers", "memory", "engine", "servers", "data"):
        second.show_settings(page)
    second.close()

    def is_destroyed():
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        return not shiboken6.isValid(second)

    await until(is_destroyed, 20)
    parts = [weakref.ref(part) for part in (second, second.chat, second.chat.composer)]
    second = None
    await driver.drawn()
    gc.collect()
    assert [part() for part in parts] == [None] * 3
    await driver.services.settings.update(theme="dark")
    await driver.services.library.refresh()
    await driver.windows.open_apart("")
    await until(lambda: driver.windows.all[1].chat.composer.editor.toPlainText() == "unsent")


class Person:
    """Does things at random in two windows, and notes where each typed marker belongs."""

    def __init__(self, driver, seed, folder):
        self.driver, self.chats, self.folder = driver, driver.services.chats, folder
        self.random = random.Random(seed)
        # By marker, the draft that was on show. That draft's id says in the end which chat it was.
        self.markers = {}
        self.erased = set()

    def marker(self, window):
        marker = f"zq{len(self.markers)}qz"
        self.markers[marker] = window.chat.session.draft
        return marker

    def type(self, window):
        reply = window.chat.session.draft.edited_reply
        editor = (
            window.chat.transcript.focus_editor(reply) if reply else window.chat.composer.editor
        )
        # A chat that is still loading has no box for its reply yet.
        if editor:
            QTest.keyClicks(editor, f"{self.marker(window)} ")

    def send(self, window):
        self.type(window)
        if window.chat.session.draft.edited_reply:
            window.chat.session.draft.submit()
        else:
            QTest.keyClick(window.chat.composer.editor, Qt.Key.Key_Return)

    def attach(self, window):
        marker = self.marker(window)
        (file := self.folder / f"{marker}.txt").write_text(marker)
        window.chat.composer.attach([file])

    def switch(self, window):
        window.open_chat(self.random.choice(["", "", TEMPORARY, *(c.id for c in self.chats.all)]))

    def edit(self, window):
        if conversation := window.chat.session.conversation:
            window.chat.session.draft.edit(self.random.choice(conversation.branch()))

    def choose(self, window):
        window.context.choose(self.random.choice(self.driver.services.library.models))

    async def delete(self, window):
        if self.chats.all:
            chat = self.random.choice(self.chats.all)
            await self.chats.delete(chat)
            self.erased.add(chat.id)
            await self.chats.chat_list.purge([chat])

    async def act(self, steps):
        actions = [self.type, self.send, self.switch] * 5 + [self.edit] * 2
        actions += [self.attach, self.choose, self.delete]
        for _step in range(steps):
            window = self.random.choice(self.driver.windows.all)
            if work := self.random.choice(actions)(window):
                window.context.start(work)
            await asyncio.sleep(self.random.choice([0, 0, 0.005, 0.03, 0.1]))
        for window in self.driver.windows.all:
            await window.context.tasks.finish()


def words_by_chat(db):
    rows = db.execute(
        """SELECT chat_id, text FROM messages UNION ALL SELECT chat_id, text || unread FROM drafts
           UNION ALL SELECT coalesce(draft_id, chat_id), facts FROM attachments
           LEFT JOIN messages ON messages.id = message_id"""
    )
    return [(chat_id.removesuffix(queries.EDIT), text) for chat_id, text in rows]


@pytest.mark.parametrize("seed", range(3))
async def test_at_random_every_marker_ends_in_its_own_chat_or_nowhere(
    seed, engine, open_window, open_services, home, tmp_path, monkeypatch
):
    driver, delays, problems = await open_window(), random.Random(seed), []
    await driver.windows.open_apart("")
    driver.services.chats.unsaved.listen(problems.append)
    slow_down(
        driver.services.chats.database, monkeypatch, lambda: delays.choice([0, 0, 0.003, 0.04])
    )
    person = Person(driver, seed, tmp_path)
    await person.act(150)
    stored = await (await open_services()).chats.database.run(words_by_chat)
    assert not problems
    for marker, draft in person.markers.items():
        if draft.temporary or draft.id in person.erased:
            holding = files_holding(home.root, marker.encode())
            assert not [path for path in holding if engine.folder not in path.parents], marker
        else:
            found = {chat_id for chat_id, text in stored if marker in text}
            assert found == {"" if draft.is_new else draft.id}, marker


async def test_a_reply_is_edited_in_its_place_in_a_box_as_tall_as_its_text(open_window, tmp_path):
    driver = await open_window()
    await driver.ask("Hi")
    driver.type("Later")
    await driver.click("Edit", driver.transcript.rows[1])
    row, viewport = driver.transcript.rows[1], driver.transcript.viewport()
    assert row.editor.hasFocus() and row.editor.toPlainText() == "Hello there."
    assert not row.body.isVisible() and not driver.composer.isVisible()
    driver.press(Qt.Key.Key_End)
    for _line in range(60):
        driver.send("a")
    await driver.drawn()
    assert row.editor.height() > 60 * row.editor.fontMetrics().height() > viewport.height()
    assert not row.editor.verticalScrollBar().maximum()
    assert viewport.rect().contains(row.editor.mapTo(viewport, row.editor.cursorRect().center()))
    (note := tmp_path / "note.txt").write_text("A note")
    driver.drop([note])
    driver.press(Qt.Key.Key_Return, Qt.KeyboardModifier.ControlModifier)
    await until(lambda: driver.transcript.messages[1].text.startswith("Hello there.a\na\n"))
    await driver.attached(1)
    assert driver.editor.hasFocus() and driver.editor.toPlainText() == "Later"
    assert not driver.transcript.messages[1].attachments

    await driver.click("Earlier version")
    await until(lambda: driver.transcript.messages[1].text == "Hello there.")
    await driver.click("Edit", driver.transcript.rows[1])
    driver.type("Oh. ")
    driver.press(Qt.Key.Key_Escape)
    await until(lambda: driver.transcript.rows[1].body.isVisible())
    await driver.click("Undo")
    assert driver.transcript.rows[1].editor.toPlainText() == "Oh. Hello there."
