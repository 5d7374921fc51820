import contextlib
import sys

import psutil
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QContextMenuEvent, QTextCursor
from PySide6.QtWidgets import QApplication

from bonsai_desktop.system.desktop.spelling import speller
from bonsai_desktop.system.desktop.spelling.speller import Speller
from bonsai_desktop.system.desktop.spelling.words import words_in
from bonsai_desktop.ui.composer import spelling
from tests.support.headers import write_model
from tests.support.waiting import until
from tests.tools import cache


@pytest.fixture(scope="session")
def hunspell():
    if sys.platform != "linux":
        pytest.skip("Hunspell is the checker on Linux alone")
    return cache.hunspell()


@pytest.fixture
def english(hunspell, monkeypatch, tmp_path, home):
    # Its folder also has libraries that other programs must not load.
    (tmp_path / "libhunspell-1.7.so.0").symlink_to(hunspell / "lib/libhunspell-1.7.so.0")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    monkeypatch.setenv("DICPATH", f"{tmp_path}:{hunspell / 'share/hunspell_dictionaries'}")
    monkeypatch.setenv("LANGUAGE", "en_US")
    monkeypatch.setattr(spelling, "DELAY_MS", 10)
    write_model(home.models / "model.gguf")


def marked(driver):
    return [mark.cursor.selectedText() for mark in driver.editor.extraSelections()]


def workers():
    found = []
    for child in psutil.Process().children():
        with contextlib.suppress(psutil.Error):
            found += [child] * (speller.WORKER in child.cmdline())
    return found


def ask_for_menu(driver, position, reason=QContextMenuEvent.Reason.Mouse):
    editor, cursor = driver.editor, QTextCursor(driver.editor.document())
    cursor.setPosition(position)
    at = editor.cursorRect(cursor).center()
    target = editor.viewport() if reason is QContextMenuEvent.Reason.Mouse else editor
    QApplication.sendEvent(target, QContextMenuEvent(reason, at, editor.viewport().mapToGlobal(at)))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("“Isn’t (it) well-knwon?” **Yes**—café", "Isn’t it well knwon Yes café"),
        ("see https://exmple.org/teh-x me@exmple.org exmple.org", "see"),
        (r"in ~/dcs /usr/lcal C:\Usrs\me nots.txt .bashrc --frce", "in"),
        ("call fooBar snake_cse prnt() utf8 GGUF `teh cde` now `opn", "call now"),
        ("one\n```py\nteh\n```\ntwo\n    indnted\nif (x) retrn {\n```\nopn", "one two"),
        ("日本語です ภาษาไทย हिन्दी 😀 " + "a" * 41, "हिन्दी"),
    ],
)
def test_only_prose_is_checked(text, words):
    found = list(words_in(text))
    assert [word for _, word in found] == words.split()
    assert all(text.startswith(word, place) for place, word in found)


def test_a_block_of_code_that_began_above_the_view_is_still_code():
    text = "above\n```\ncde\nmre cde\n```\nbelow"
    assert [word for _, word in words_in(text, text.index("mre"))] == ["below"]


async def test_misspelt_words_are_marked_and_corrected(english, open_window, cleanup):
    driver = await open_window()
    assert not workers()
    driver.editor.insertPlainText("😀 ")
    driver.type("I recieve it at exmple.org tomorow")
    assert await until(lambda: marked(driver)) == ["recieve"]
    driver.type(" ")
    await until(lambda: marked(driver) == ["recieve", "tomorow"], 10)

    ask_for_menu(driver, 8)
    await driver.pick("receive")
    assert driver.composer.draft.text == "😀 I receive it at exmple.org tomorow "
    await until(lambda: marked(driver) == ["tomorow"], 10)
    driver.editor.undo()
    await until(lambda: marked(driver) == ["recieve", "tomorow"], 10)

    driver.press(Qt.Key.Key_End)
    driver.press(Qt.Key.Key_Left)
    ask_for_menu(driver, 0, QContextMenuEvent.Reason.Keyboard)
    await driver.pick("tomorrow")
    assert driver.composer.draft.text == "😀 I recieve it at exmple.org tomorrow "

    await cleanup.aclose()
    await until(lambda: not workers(), 10)


async def test_of_a_huge_paste_only_the_view_is_checked_and_a_crash_is_silent(english, open_window):
    driver = await open_window()
    driver.editor.insertPlainText("frist\n" + "a mistaek here\n" * 5_000)
    driver.editor.ensureCursorVisible()
    assert len(await until(lambda: marked(driver))) < 20
    driver.editor.verticalScrollBar().setValue(0)
    await until(lambda: "frist" in marked(driver), 10)
    driver.editor.insertPlainText("more\n" * 6_000)
    driver.editor.verticalScrollBar().setValue(0)
    await until(lambda: not marked(driver), 10)
    driver.editor.setPlainText("frist ")
    driver.press(Qt.Key.Key_End)
    await until(lambda: marked(driver), 10)

    workers()[0].kill()
    driver.type("anothr ")
    await until(lambda: not driver.composer.spelling.speller.available, 10)
    await until(lambda: not marked(driver), 10)
    assert driver.composer.draft.text.endswith("anothr ")
    assert not workers()


async def test_a_word_of_any_of_the_languages_is_right(english, tmp_path, cleanup):
    (tmp_path / "de_DE.aff").write_text("SET ISO8859-1\nTRY öß\n", encoding="latin-1")
    (tmp_path / "de_DE.dic").write_text("1\nGröße\n", encoding="latin-1")
    checker = Speller(["de_AT", "xx_XX", "en_US"])
    cleanup.callback(checker.stop)
    words = ["Größe", "Gro\u0308ße", "isn’t", "Grße", "слово"]
    await checker.check(words)
    assert list(filter(checker.is_wrong, words)) == ["Grße", "слово"]
    # As after a long pause.
    checker.stop()
    assert (await checker.corrections("Grße"))[0] == "Größe"


async def test_without_a_dictionary_of_the_main_language_nothing_is_wrong(english):
    checker = Speller(["xx_XX", "en_US"])
    await checker.check(["teh"])
    assert (checker.available, checker.is_wrong("teh")) == (False, False)


async def test_a_checker_that_hangs_is_ended(english, monkeypatch):
    checker = Speller(["en_US"])
    await checker.check(["teh"])
    workers()[0].suspend()
    monkeypatch.setattr(speller, "ANSWER_SECONDS", 0.1)
    assert (await checker.corrections("teh"), checker.available) == ([], False)
    await until(lambda: not workers(), 10)
