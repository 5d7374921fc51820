import json
import sys
import time
from pathlib import Path

import pytest
from PySide6.QtCore import QObject, Qt, QUrl
from PySide6.QtGui import QDesktopServices, QFileOpenEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QComboBox, QPlainTextEdit

from bonsai_desktop import __version__
from bonsai_desktop.system import edition
from bonsai_desktop.system.desktop import autostart
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.net import updates
from bonsai_desktop.ui.app.about import show_about
from bonsai_desktop.ui.app.open_with import OpenWith
from bonsai_desktop.ui.app.updates import check_for_updates, check_weekly
from bonsai_desktop.ui.common.controls import Switch
from bonsai_desktop.ui.settings.startup import startup_cards
from tests.support.waiting import until

PACKAGES = ("windows-x64-setup.exe", "windows-nvidia-x64-setup.exe", "linux-x64.deb")


@pytest.fixture
def publish(web, tmp_path, monkeypatch):
    """This copy is the NVIDIA installer's, from a repository on the local server."""
    stamp = {"package": PACKAGES[1], "latest_release_url": f"{web.url}/latest"}
    (tmp_path / edition.STAMP).write_text(json.dumps(stamp))
    monkeypatch.setattr(edition, "resource", tmp_path.joinpath)

    def release(version, packages=PACKAGES, base=web.url):
        names = [f"Bonsai-{version}-{package}" for package in packages]
        assets = [{"name": n, "size": 5e7, "browser_download_url": f"{base}/{n}"} for n in names]
        listing = {"tag_name": f"v{version}", "html_url": f"{web.url}/notes", "assets": assets}
        web.files["/latest"] = json.dumps(listing).encode()

    return release


async def test_about_shows_the_version_and_the_licences(open_window, home):
    (home.engines / "some-build").mkdir(parents=True)
    (home.engines / "some-build" / "LICENSE").write_text("Terms of that build")
    app = await open_window()
    show_about(app.window, app.window.context)
    await app.sees(f"Bonsai {__version__}")
    dialog = QApplication.activeModalWidget()
    parts, text = dialog.findChild(QComboBox), dialog.findChild(QPlainTextEdit)
    await until(parts.count)
    assert "MIT" in text.toPlainText()
    expected = {
        "Qt": "GNU LESSER GENERAL PUBLIC LICENSE",
        "llama.cpp": "The ggml authors",
        "llama.cpp some-build": "Terms of that build",
        "socksio": "Permission is hereby granted",
    }
    for name, words in expected.items():
        parts.setCurrentIndex(parts.findText(name, Qt.MatchFlag.MatchStartsWith))
        assert words in text.toPlainText()
    assert parts.findText("pytest", Qt.MatchFlag.MatchStartsWith) == -1
    await app.click("Close")


async def test_the_check_offers_this_editions_installer(open_window, publish, web, monkeypatch):
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", opened.append)
    publish("99.0.0")
    app = await open_window()
    check_for_updates(app.window, app.window.context)
    await app.sees("Bonsai 99.0.0 is out")
    await app.click("Download (50 MB)")
    assert opened == [QUrl(f"{web.url}/Bonsai-99.0.0-{PACKAGES[1]}")]
    await app.click("Close")
    publish(__version__)
    check_for_updates(app.window, app.window.context)
    await app.sees("You have the newest version")
    await app.click("Close")


async def test_a_copy_with_no_stamp_says_so_and_asks_nobody(open_window, web):
    app = await open_window()
    check_for_updates(app.window, app.window.context)
    await app.sees("not from a published release")
    assert not web.requests
    await app.click("Close")


async def test_the_weekly_check_waits_for_consent_and_for_a_week(
    open_window, publish, web, monkeypatch
):
    publish("99.0.0")
    app = await open_window()

    async def times_asked():
        await check_weekly(app.window, app.window.context)
        return len(web.ranges("/latest"))

    assert await times_asked() == 0
    app.services.settings.values.check_updates_weekly = True
    web.faults["/latest"].append(503)
    assert await times_asked() == 1
    assert "Try again" not in app.words()
    assert [await times_asked(), await times_asked()] == [2, 2]
    await app.sees("Bonsai 99.0.0 is out")
    later = time.time() + updates.WEEK_SECONDS
    monkeypatch.setattr(time, "time", lambda: later)
    assert await times_asked() == 3


def test_versions_compare_as_numbers(publish, home, monkeypatch):
    monkeypatch.setattr(updates, "__version__", "1.9.0")
    publish("1.10.0", PACKAGES[:1])
    assert updates.find_update(home).installer_url == ""
    publish("1.8.11")
    assert updates.find_update(home) is None


@pytest.mark.parametrize("fault", [403, 404, "login", "file address", "no version"])
def test_an_odd_answer_is_put_into_words(fault, publish, web, home):
    publish("nightly" if fault == "no version" else "99.0.0", base="file:///C:")
    if fault in (403, 404, "login"):
        web.faults["/latest"].append(fault)
    with pytest.raises(BonsaiError, match="did not say which version"):
        updates.find_update(home)
    assert updates.is_due(home)


async def test_the_startup_choices_are_kept(open_window, user_folder, monkeypatch, home):
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.setattr(autostart, "RUN_VALUE", "Bonsai test")
    app = await open_window()
    cards = startup_cards(app.window.context)
    login, weekly = (card.findChild(Switch) for card in cards)
    QTest.keyClick(login, Qt.Key.Key_Space)
    QTest.keyClick(weekly, Qt.Key.Key_Space)
    await app.window.context.tasks.finish()
    assert autostart.is_on()
    assert json.loads(home.settings.read_text())["check_updates_weekly"]
    QTest.keyClick(login, Qt.Key.Key_Space)
    await app.window.context.tasks.finish()
    assert not autostart.is_on()


def test_a_login_entry_keeps_an_awkward_path_one_word():
    entry = autostart.desktop_entry(['/opt/a b/100% "$x"/bonsai', "-m"]).decode()
    assert r'Exec="/opt/a b/100%% \\"\\$x\\"/bonsai" "-m"' in entry.splitlines()
    assert sys.executable.encode() in autostart.launch_agent([sys.executable])


async def test_files_opened_from_the_finder_wait_and_come_together(qt):
    app, taken = QObject(), []
    opener = OpenWith(app)
    QApplication.sendEvent(app, QFileOpenEvent("early.png"))
    opener.deliver_to(taken.append)
    for name in ("a.png", "b.png"):
        QApplication.sendEvent(app, QFileOpenEvent(name))
    await until(lambda: len(taken) == 2)
    assert taken == [[Path("early.png")], [Path("a.png"), Path("b.png")]]
