"""Each problem shows where it happened, with a button that mends it."""

import sys
import threading
from dataclasses import replace

from PySide6.QtCore import QTimer
from PySide6.QtGui import QGuiApplication, QKeySequence
from PySide6.QtWidgets import QAbstractButton, QLabel, QPlainTextEdit

from bonsai_desktop.engine.builds import published
from bonsai_desktop.engine.status import EngineState
from bonsai_desktop.models import catalogue
from bonsai_desktop.system import i18n
from bonsai_desktop.ui.app.excepthook import install_excepthook
from tests.support.headers import write_model, write_variant
from tests.support.mirror import publish, tarball
from tests.support.scripted import CUDA
from tests.support.waiting import until
from tests.support.web import pin_of


async def test_a_broken_model_keeps_the_message_for_another_model(scripted, home, open_window):
    scripted.install()
    (home.models / "broken.gguf").write_text("<!DOCTYPE html>")
    driver = await open_window()
    await driver.ask("Keep this")
    assert driver.words().count("broken.gguf is not a model file. Download it again") == 1
    write_model(home.models / "good.gguf")
    await driver.click("Choose a model")
    await driver.pick("good")
    await driver.click("Try again")
    await driver.sees("Hello there.")
    assert [message.text for message in driver.transcript.messages] == ["Keep this", "Hello there."]


async def test_an_engine_too_old_is_mended_in_one_click(
    scripted, home, web, tmp_path, monkeypatch, open_window
):
    scripted.install(family="mainline", generation="mainline-may")
    publish(web, monkeypatch, tarball(scripted.at(tmp_path / "release").folder))
    write_model(home.models / "ternary.gguf", "PQ2_0")
    driver = await open_window()
    await driver.ask("Hi")
    await driver.sees("ternary needs a newer engine than this computer has.")
    assert not web.requests
    await driver.click("Download now")
    await driver.sees("Hello there.")


async def test_a_legacy_file_is_mended_in_one_click(
    scripted, home, hub, tmp_path, monkeypatch, open_window
):
    scripted.install()
    entry = catalogue.named("ternary-bonsai-1.7b")
    modern, _group_64, legacy = entry.variants
    served = write_model(tmp_path / "served", "PQ2_0")
    modern = replace(modern, file=replace(modern.file, **vars(pin_of(served))))
    monkeypatch.setattr(catalogue, "entries", lambda: (replace(entry, variants=(modern, legacy)),))
    hub.add(modern.file.repo, modern.file.name, served, modern.file.revision)
    write_variant(home.models, entry, legacy)
    driver = await open_window()
    await driver.ask("Hi")
    await driver.sees("in an old format")
    await driver.click("Download now")
    await driver.sees("Hello there.")
    assert driver.services.library.current().path.name == modern.file.name


async def test_a_step_down_is_told_in_one_line_and_can_be_undone(scripted, home, open_window):
    lost = {"at": "load", "log": "CUDA error", "exit": 1, "times": 1}
    scripted.install("cuda", devices=[CUDA], rules=[lost])
    write_model(home.models / "m.gguf")
    driver = await open_window()
    await driver.sees("The graphics card stopped responding. Bonsai now runs on the processor")
    await driver.sees("Ready on your processor")
    await driver.click("Try the faster way again")
    await driver.sees("Ready on your graphics card")


async def test_settings_update_go_back_and_remove(
    scripted, home, web, tmp_path, monkeypatch, open_window
):
    def in_use():
        running = driver.services.engine.running
        return running and running.attempt.route.build.id

    scripted.install(rules=[{"at": "load", "log": "words in the log"}])
    build, _path = publish(web, monkeypatch, tarball(scripted.at(tmp_path / "release").folder))
    build = replace(build, target="cpu")
    monkeypatch.setattr(published, "all_builds", lambda: (build,))
    write_model(home.models / "m.gguf")
    driver = await open_window()
    await driver.ask("A private question")
    driver.window.show_settings("engine")
    await driver.sees("30 MB · prism-b1")
    await driver.click("Advanced")
    log = driver.window.settings.page.findChild(QPlainTextEdit)
    await until(lambda: "words in the log" in log.toPlainText())
    await driver.click("Copy details for a bug report")
    report = await until(
        lambda: "Hardware" in (text := QGuiApplication.clipboard().text()) and text
    )
    assert "private" not in report
    await driver.click("Update")
    await until(lambda: in_use() == build.id)
    await driver.click("Go back to this")
    await until(lambda: in_use() == "prism-b1-cpu" and driver.buttons("Let Bonsai choose"))
    await driver.click("Remove", index=0)
    await driver.click("Remove engine")
    await until(lambda: in_use() == build.id)
    assert [path.name for path in home.engines.iterdir()] == [build.id]


async def test_every_visible_string_goes_through_gettext(scripted, home, monkeypatch, open_window):
    class Marked:
        def gettext(self, message):
            return f"«{message}»"

        def ngettext(self, singular, plural, count):
            return f"«{plural}»"

        def pgettext(self, context, message):
            return f"«{message}»"

    monkeypatch.setattr(i18n, "_translation", Marked())
    scripted.install(reply=["```\ncode\n```"])
    write_model(home.models / "m.gguf")
    driver = await open_window()
    await driver.ask("Hi")
    await until(lambda: driver.services.engine.status.state is EngineState.READY)
    driver.window.show_all_models()
    await driver.sees("For this computer")
    driver.window.show_settings()
    for name in driver.window.settings.pages:
        driver.window.show_settings(name)
        await driver.drawn()
    widgets = [*driver.window.findChildren(QLabel), *driver.window.findChildren(QAbstractButton)]
    shown = {widget.text().strip() for widget in widgets} | {driver.editor.placeholderText()}
    assert len(shown) > 25
    assert {text for text in shown if "«" not in text} <= {
        "",
        "m",
        # Qt spells keys in the system's language.
        QKeySequence("Ctrl+K").toString(QKeySequence.SequenceFormat.NativeText),
        *(entry.title for entry in catalogue.entries()),
    }


async def test_a_bug_is_one_calm_line_and_the_app_goes_on(
    scripted, home, open_window, qt, monkeypatch, caplog
):
    scripted.install()
    write_model(home.models / "m.gguf")
    driver, hook = await open_window(), sys.excepthook
    monkeypatch.setattr(threading, "excepthook", threading.excepthook)
    install_excepthook(qt, driver.windows.show_problem)
    try:
        driver.services.library.changed.listen(lambda: 1 / len(driver.transcript.messages))
        for surprise in (
            lambda: qt.call_soon(divmod, 1, 0),
            lambda: QTimer.singleShot(0, lambda: 1 / 0),
            threading.Thread(target=divmod, args=(1, 0)).start,
            driver.services.library.changed.notify,
        ):
            caplog.clear()
            surprise()
            await driver.sees("Something went wrong inside Bonsai.")
            await driver.click("Copy details")
            assert (
                "ZeroDivisionError" in QGuiApplication.clipboard().text()
                and "ZeroDivisionError" in caplog.text
            )
            await driver.click("Dismiss")
    finally:
        sys.excepthook = hook
        qt.set_exception_handler(None)
    driver.editor.setFocus()
    assert (await driver.ask("Hi")).text == "Hello there."
