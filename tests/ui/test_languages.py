"""The window in other languages."""

import pytest
from PySide6.QtCore import QCoreApplication, QDate, QLocale

from bonsai_desktop.system import i18n
from bonsai_desktop.ui.common.localisation import localise
from tests.support.clipping import clipped
from tests.support.headers import write_model
from tests.support.waiting import until


@pytest.fixture
def speak(qt):
    def use(code):
        i18n.use_languages([code])
        localise(QCoreApplication.instance())

    yield use
    use("en")


@pytest.mark.parametrize(
    ("code", "cancel", "month"), [("de", "Abbrechen", "März"), ("ar", "ألغِ", "مارس")]
)
async def test_a_narrow_window_holds_the_language(
    speak, scripted, home, open_window, code, cancel, month
):
    speak(code)
    assert QCoreApplication.translate("QPlatformTheme", "Cancel") == cancel
    assert QLocale().toString(QDate(2026, 3, 9), "d MMMM") == f"9 {month}"
    scripted.install()
    write_model(home.models / "m.gguf")
    driver = await open_window()
    window = driver.window
    is_at_the_right = window.sidebar.mapTo(window, window.sidebar.rect().center()).x() > 400
    assert is_at_the_right == (code == "ar")
    window.resize(400, 700)
    await driver.ask("Hi")
    await driver.drawn()
    assert not list(clipped(window))
    window.show_settings()
    for name in window.settings.pages:
        window.show_settings(name)
        await driver.drawn()
        await until(lambda: not list(clipped(window)), 5)


async def test_arabic_is_typed_at_the_right_of_an_english_window(open_window):
    editor = (await open_window()).editor
    for text, is_right in (("مرحبا", True), ("Hello", False)):
        editor.setPlainText(text)
        assert (editor.cursorRect().x() > editor.width() / 2) == is_right


async def test_a_chosen_language_says_in_that_language_when_it_comes(open_window):
    driver = await open_window()
    driver.window.show_settings("general")
    choice = driver.window.settings.page.choices["language"]
    choice.setCurrentIndex(choice.findData("de"))
    choice.activated.emit(choice.currentIndex())
    await driver.sees("Gilt ab dem nächsten Start")
    assert (await open_window()).services.settings.values.language == "de"
