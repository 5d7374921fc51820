"""Quick ask and parts of the screen: on the virtual screen, with real keys and another program."""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtGui import QColor, QGuiApplication, QImage, QPixmap
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from bonsai_desktop.chat.records import ReplyState
from bonsai_desktop.system.desktop.hotkey.keys import parse
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.locks import take_ownership
from bonsai_desktop.ui.app import single_instance
from bonsai_desktop.ui.capture import offer
from bonsai_desktop.ui.capture.region import Overlay
from bonsai_desktop.ui.settings.quick_ask import QuickAskCard
from tests.support.chatting import files_holding
from tests.support.driver import LEFT, Driver
from tests.support.headers import write_model
from tests.support.other_program import PATCH, PLACE
from tests.support.pictures import solid
from tests.support.process import APP, started
from tests.support.waiting import until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="drives X11 with xdotool")
ROOT, KEY = Path(__file__).parents[2], "ctrl+shift+space"
CTRL, SHIFT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier


@pytest.fixture(autouse=True)
def on_x11(monkeypatch):
    monkeypatch.setenv("XDG_SESSION_TYPE", "x11")


@pytest.fixture
def engine(scripted, home):
    write_model(home.models / "m.gguf")
    return scripted


@pytest.fixture
def other_program(display):
    command = (sys.executable, "-m", "tests.support.other_program")
    with started(*command, stdout=subprocess.PIPE, cwd=ROOT) as other:
        other.window = int(other.stdout.readline())
        os.set_blocking(other.stdout.fileno(), False)
        yield other
    subprocess.run(["xdotool", "mousemove", "1590", "990"])


@pytest.fixture
def wayland(monkeypatch, cleanup):
    if not shutil.which("dbus-daemon"):
        pytest.skip("needs dbus-daemon")
    from tests.support.portal import wayland_desktop

    return lambda: cleanup.enter_async_context(wayland_desktop(monkeypatch))


async def xdotool(*words):
    done = await asyncio.to_thread(
        subprocess.run, ["xdotool", *map(str, words)], capture_output=True, text=True, timeout=30
    )
    return done.stdout


async def another(home, cleanup):
    """Beside what is open already."""
    cleanup.push_async_callback((driver := Driver(home)).close)
    await driver.open()
    return driver


async def in_front(driver):
    return await until(lambda: (q := driver.windows.quick) and q.isActiveWindow() and q, 10)


async def brought_up(driver):
    # For the news that it was put away to arrive.
    await driver.drawn()
    driver.windows.ask()
    return await in_front(driver)


async def answered(quick):
    transcript = quick.chat.transcript
    await until(lambda: transcript.messages and transcript.messages[-1].state is ReplyState.DONE)
    return transcript.messages[-1]


async def settings_card(driver):
    driver.window.show_settings("general")
    await driver.drawn()
    return driver.window.findChild(QuickAskCard)


def overlays():
    return [w for w in QApplication.topLevelWidgets() if isinstance(w, Overlay) and w.isVisible()]


async def test_the_key_works_from_another_program_which_keeps_all_other_keys(
    engine, open_window, other_program
):
    engine.install()
    driver = await open_window()
    await until(lambda: driver.windows.key.is_held)
    assert driver.windows.quick is None
    await xdotool("windowfocus", "--sync", other_program.window, "type", "before")
    await xdotool("key", KEY)
    quick = await in_front(driver)
    await xdotool("type", "Hi")
    await xdotool("key", "Escape")
    await until(quick.isHidden)
    for lock in ("Num_Lock", "Caps_Lock"):
        await xdotool("windowfocus", "--sync", other_program.window, "key", lock, KEY, lock)
        await in_front(driver)
        assert quick.chat.composer.editor.toPlainText() == "Hi"
        await xdotool("key", "Escape")
        await until(quick.isHidden)
    assert other_program.stdout.read() == b"before"
    await xdotool("key", KEY)
    await in_front(driver)
    await xdotool("key", "Return")
    reply = await answered(quick)
    assert reply.text == "Hello there." and not driver.transcript.messages
    await xdotool("key", "ctrl+j")
    await until(lambda: driver.window.isActiveWindow() and quick.isHidden())
    assert driver.transcript.messages[-1] is reply and quick.chat.session.draft.is_new


async def test_a_chat_is_in_one_window_and_nothing_typed_is_lost(engine, open_window):
    engine.install()
    driver = await open_window()
    await driver.ask("Main")
    main_chat, quick = driver.page.session.chat_id, await brought_up(driver)
    driver.send("Quick")
    # At once, so that the reply has to go on out of sight.
    await until(lambda: driver.services.chats.busy)
    driver.press(Qt.Key.Key_Escape)
    assert quick.isHidden() and (await answered(quick)).text == "Hello there."
    assert await driver.services.chats.last_open() == main_chat
    await brought_up(driver)
    driver.type("And then?")
    driver.window.open_chat(quick.chat.session.chat_id)
    assert driver.editor.toPlainText() == "And then?"
    assert quick.isHidden() and not quick.chat.session.draft.content
    await brought_up(driver)
    driver.type("Moved")
    await driver.click("Continue in Bonsai", quick)
    await until(lambda: driver.editor.toPlainText() == "Moved", 5)
    driver.editor.clear()
    await brought_up(driver)
    driver.press(Qt.Key.Key_N, CTRL | SHIFT)
    driver.send("Secret")
    driver.press(Qt.Key.Key_J, CTRL)
    await until(lambda: driver.page.session.temporary and driver.transcript.messages, 5)
    assert (await driver.reply()).text == "Hello there."
    await brought_up(driver)
    driver.type("Left at quitting")
    driver = await open_window()
    assert (await driver.services.chats.draft("")).text == "Left at quitting"


async def test_the_clipboard_is_used_only_when_asked(open_window):
    driver, clipboard = await open_window(), QGuiApplication.clipboard()
    clipboard.setText("A copied line")
    quick = await brought_up(driver)
    draft = quick.chat.session.draft
    assert not draft.content
    await driver.click("Use the clipboard", quick)
    [text] = await until(lambda: draft.content.attachments)
    assert "A copied line" in (await driver.services.chats.attachments.pages(text))[0]
    (picture := QPixmap(40, 30)).fill(Qt.GlobalColor.red)
    clipboard.setImage(picture.toImage())
    await driver.click("Use the clipboard", quick)
    await until(lambda: len(draft.content.attachments) == 2)
    assert draft.content.attachments[1].width == 40
    clipboard.clear()
    await driver.click("Use the clipboard", quick)
    assert "no text or picture" in quick.chat.notice.label.text()
    await driver.click("Get a model", quick)
    await until(lambda: quick.isHidden() and driver.window.first_run.isVisible())


async def test_a_taken_key_is_said_and_can_be_changed_or_switched_off(qt, home, cleanup, tmp_path):
    from bonsai_desktop.system.desktop.hotkey import x11

    held, stolen = asyncio.Event(), []
    thief = asyncio.ensure_future(x11.hold(parse("Ctrl+Shift+Space"), held.set, list))
    cleanup.callback(thief.cancel)
    await held.wait()
    driver = await another(home, cleanup)
    await driver.sees("Another program uses Ctrl+Shift+Space")
    await driver.click("Choose another")
    card, key = await settings_card(driver), driver.windows.key
    await driver.sees("Another program uses this key.")
    card.field.setFocus()
    driver.press(Qt.Key.Key_C, CTRL)
    await driver.sees("Other programs need that key.")
    driver.press(Qt.Key.Key_D, CTRL | SHIFT)
    await driver.sees("Bonsai uses that key for “Dictate”.")
    driver.press(Qt.Key.Key_F9, CTRL | SHIFT)
    await until(lambda: key.is_held)
    assert card.notice.isHidden() and driver.page.notice.isHidden()
    await xdotool("key", "ctrl+shift+F9")
    (await in_front(driver)).close()

    (elsewhere := Home.at(tmp_path / "second")).create()
    elsewhere.settings.write_text('{"quick_ask_key": "Ctrl+Shift+F9"}')
    second = await another(elsewhere, cleanup)
    assert "copy of Bonsai" in str(await until(lambda: second.windows.key.problem))
    assert second.page.notice.isHidden()

    await driver.click("Quick ask")
    await driver.drawn()
    taker = asyncio.ensure_future(x11.hold(parse("Ctrl+Shift+F9"), lambda: stolen.append(1), list))
    await until(lambda: stolen, 5)
    for task in (thief, taker):
        task.cancel()
    await asyncio.wait([thief, taker])
    assert not driver.services.settings.values.quick_ask


async def test_a_part_of_the_screen_from_under_the_window(other_program, open_window):
    driver = await open_window()
    driver.window.move(0, 0)
    driver.window.raise_()
    place, patch = driver.window.geometry(), PATCH.translated(PLACE.topLeft())
    for ending in ("Escape", "drag"):
        await until(driver.window.isActiveWindow)
        await xdotool("key", "ctrl+shift+s")
        await until(lambda: overlays() and overlays()[0].isActiveWindow(), 10)
        driver.windows.ask()
        assert driver.window.isHidden() and not driver.windows.quick
        if ending == "Escape":
            await xdotool("click", 1, "key", "Escape")
        else:
            # Backwards, with ten pixels of blue on the left.
            corner = (patch.x() + patch.width(), patch.y() + patch.height())
            await xdotool("mousemove", *corner, "mousedown", 1)
            await xdotool("mousemove", patch.x() - 10, patch.y(), "mouseup", 1)
        await until(driver.window.isVisible, 10)
        assert len(driver.page.session.draft.content.files) == (ending == "drag")
    await driver.attached(1)
    [attached] = driver.composer.strip.attachments
    picture = QImage(next(driver.services.home.attachments.glob(f"{attached.sha256}*")))
    assert (picture.width(), picture.height()) == (130, 80)
    colours = [picture.pixelColor(x, y).name() for x, y in ((9, 0), (10, 0), (129, 79))]
    assert colours == ["#0000ff", "#ff0000", "#ff0000"]
    assert driver.window.geometry() == place


@pytest.mark.parametrize("ratio", [1.25, 2])
async def test_a_region_has_the_screens_own_pixels_and_ends_at_its_edge(qt, ratio):
    screen, chosen = QGuiApplication.primaryScreen(), []
    (picture := QPixmap(screen.size() * ratio)).fill(QColor("red"))
    picture.setDevicePixelRatio(ratio)
    overlay = Overlay(screen, picture, chosen.append)
    QTest.mousePress(overlay, LEFT, pos=QPoint(200, 100))
    QTest.mouseRelease(overlay, LEFT, pos=QPoint(-50, 20))
    QTest.keyClick(overlay, Qt.Key.Key_Return)
    overlay.deleteLater()
    assert [each.rect() for each in chosen] == [
        QRect(0, 0, int(200 * ratio), int(80 * ratio)),
        picture.rect(),
    ]


async def test_ask_works_with_the_app_running_or_not(qt, home, cleanup):
    with started(*APP, "--ask") as app:
        shown = ("search", "--onlyvisible", "--all", "--pid", app.pid, "--name")
        [window] = (await xdotool(shown[0], "--sync", *shown[1:], "Quick ask")).split()
        await xdotool("windowfocus", "--sync", window, "type", "Kept")
        assert not await xdotool(*shown, "Bonsai")
        await until(lambda: files_holding(home.root, b"Kept"))
        await xdotool("key", "Escape")
        assert await asyncio.to_thread(app.wait, 30) == 0

    cleanup.push_async_callback((driver := Driver(home)).close)
    driver.windows.start_quick()
    quick = await in_front(driver)
    await until(lambda: driver.windows.key.is_held)
    assert quick.chat.composer.editor.toPlainText() == "Kept" and driver.window.isHidden()
    quick.hide()
    server = single_instance.listen(home, driver.windows.on_second_launch, driver.windows.ask)
    cleanup.callback(server.close)
    cleanup.callback(take_ownership(home))
    await asyncio.to_thread(subprocess.run, [*APP, "--ask"], check=True, timeout=60)
    await in_front(driver)
    assert driver.window.isHidden()


async def test_on_wayland_the_key_comes_through_the_portal(qt, home, cleanup, wayland):
    portal = await wayland()
    driver = await another(home, cleanup)
    key, settings = driver.windows.key, driver.services.settings
    await until(lambda: key.is_held or key.problem)
    methods, (register, _create, bind) = zip(*portal.calls, strict=True)
    assert methods == ("Register", "CreateSession", "BindShortcuts")
    assert register[0] == QGuiApplication.desktopFileName()
    assert bind[1][0][1]["preferred_trigger"] == ("s", "CTRL+SHIFT+space")
    await portal.press()
    (await in_front(driver)).close()
    card = await settings_card(driver)
    await driver.sees("Your desktop has set the key: Super+K")
    portal.response, portal.lacks = 1, {"Register"}
    settings.change(quick_ask_key="Meta+F9")
    await until(lambda: not card.switch.isChecked())
    assert portal.calls[-1][1][1][0][0] != bind[1][0][0]
    portal.lacks = {"CreateSession"}
    await driver.click("Quick ask")
    await driver.sees("add a shortcut that runs: bonsai-desktop --ask")
    assert driver.page.notice.isHidden()


async def test_on_wayland_the_screen_comes_through_the_portal(
    qt, home, cleanup, wayland, tmp_path, monkeypatch
):
    monkeypatch.setattr(offer, "FADE_SECONDS", 0)
    home.settings.write_text('{"quick_ask": false}')
    portal = await wayland()
    portal.picture = solid(tmp_path / "Screenshot é #1.png")
    driver = await another(home, cleanup)
    quick = await brought_up(driver)
    for count, portal.response in enumerate((1, 0, None), 1):
        await driver.click("Part of the screen…", quick)
        await until(lambda count=count: len(portal.calls) == 2 * count)
        assert portal.calls[-1][1][1]["interactive"] == ("b", True)
        if portal.response is None:
            assert quick.isHidden() and quick.chat.notice.isHidden()
            portal.connection.writer.close()
        await until(quick.isVisible, 10)
    await until(lambda: "gave Bonsai no picture" in quick.chat.notice.label.text(), 5)
    assert len(await until(lambda: quick.chat.composer.strip.attachments)) == 1
    assert portal.picture.exists()
