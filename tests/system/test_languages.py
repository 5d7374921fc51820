"""The catalogues, the choice of a language, and stored problems."""

import json

import pytest
from babel.messages import Catalog

from bonsai_desktop.chat.sources import question
from bonsai_desktop.system import i18n
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _, ngettext
from bonsai_desktop.system.languages import use_persons_language
from bonsai_desktop.system.units import size_text
from installer import contents
from installer.windows import words
from tests.support.command import bonsai
from tests.tools import translations
from tests.tools.translations import CODES


@pytest.fixture(autouse=True)
def english_afterwards():
    yield
    i18n.use_languages(["en"])


@pytest.mark.parametrize("code", CODES)
def test_a_catalogue_keeps_its_placeholders_and_is_compiled(code):
    catalogue = translations.read(code)
    assert list(translations.faults(catalogue)) == []
    compiled = translations.path_of(code, ".mo").read_bytes()
    assert compiled == translations.compiled(catalogue), "run: python dev.py translations"


@pytest.mark.parametrize("text", ["Seite", "Seite {nummer}", "Seite {number", "{number} {more}"])
def test_a_lost_placeholder_is_a_fault(text):
    (catalogue := Catalog("de")).add("Page {number}", text)
    assert list(translations.faults(catalogue))


@pytest.mark.parametrize(
    ("listed", "chosen"),
    [
        (["en-GB", "de-DE"], "en"),
        (["de-AT", "en-US"], "de"),
        (["sv-SE", "fr-CA", "en"], "fr"),
        (["pt_PT.UTF-8"], "pt_BR"),
        (["zh-Hans-CN"], "zh_CN"),
        (["zh-TW", "zh"], "en"),
        (["C.UTF-8", "de"], "en"),
        (["../de", ""], "en"),
    ],
)
def test_the_first_language_that_is_known_wins(listed, chosen):
    assert i18n.first_known(listed) == chosen


def test_settings_come_before_the_variable_and_that_before_the_system(home, monkeypatch):
    def chosen():
        use_persons_language(home, ["fr-FR"])
        return i18n.language()

    monkeypatch.delenv("LANGUAGE")
    assert chosen() == "fr"
    monkeypatch.setenv("LANGUAGE", "es")
    assert chosen() == "es"
    home.settings.write_text(json.dumps({"version": 1, "language": "ar"}))
    assert chosen() == "ar"
    home.settings.write_text("[")
    assert chosen() == "es"


def test_numbers_plurals_and_what_has_no_translation():
    i18n.use_languages(["de"])
    rows = ngettext("{count:,} row", "{count:,} rows", 1_234).format(count=1_234)
    assert (rows, size_text(1_500_000_000)) == ("1.234 Zeilen", "1,5 GB")
    assert _("No catalogue has this.") == "No catalogue has this."
    i18n.use_languages(["ar"])
    assert len({ngettext("{count} page", "{count} pages", n) for n in (1, 2, 3, 11)}) == 4


@pytest.mark.parametrize("stored_in", i18n.LANGUAGES)
def test_a_stored_problem_is_shown_in_todays_language(stored_in):
    def problem():
        what = _("{name} holds no words that could be heard.").format(name="Talk no. 2.mp3")
        advice = _("The speech model could not be loaded.") + " " + _("Check your sound settings.")
        return BonsaiError(what, advice)

    i18n.use_languages([stored_in])
    stored = problem().to_dict()
    for today in i18n.LANGUAGES:
        i18n.use_languages([today])
        assert str(BonsaiError.from_dict(stored)) == str(problem())


@pytest.mark.parametrize("code", CODES)
def test_suggestions_do_what_they_do_in_english(code):
    i18n.use_languages([code])
    assert question.is_about_the_whole(_("Summarise this"))
    assert question.is_about_the_whole(_("List every deadline"))
    assert question.asks_for_chart(_("Draw a chart of this"))
    assert not question.asks_for_chart(_("Work out the totals"))


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("Retenez qu\u2019elle est végétarienne.", "Elle est végétarienne"),
        ("Retiens que je suis végétarien.", "Je suis végétarien"),
        ("تذكّر أن قطتي سوداء", "قطتي سوداء"),
        ("تذكر أنني نباتي", "أنني نباتي"),
    ],
)
def test_remembering_in_other_languages(said, kept):
    assert question.to_remember(said) == kept


def test_the_command_speaks_the_persons_language(home):
    english, german = (
        bonsai("show", "nothing", fails=True, LANGUAGE=code) for code in ("en", "de")
    )
    assert "Modell" in german.stderr
    assert "Modell" not in english.stderr
    assert (
        "Fehler: unbekannte Argumente: x" in bonsai("list", "x", fails=True, LANGUAGE="de").stderr
    )


def test_the_packages_have_every_language():
    script = words.script()
    assert set(words.NSIS_LANGUAGES) == set(i18n.LANGUAGES)
    assert 'LangString Open ${LANG_GERMAN} "Bonsai öffnen"' in script
    assert script.count(r"$PROFILE\.bonsai") == 2 * len(i18n.LANGUAGES)
    for name in (*(f"qtbase_{code}" for code in CODES), "qtbase_ru", "qt_help_de"):
        is_wanted = contents.is_wanted(f"PySide6/Qt/translations/{name}.qm", "site")
        assert is_wanted == (name.removeprefix("qtbase_") in CODES)
