"""gettext for every string that a person sees."""

import gettext
import os
import re
import string
from typing import Any

from bonsai_desktop.system.resources import resource

DOMAIN = "bonsai"
ENGLISH = "en"
# Each by its own name.
LANGUAGES = {
    ENGLISH: "English",
    "de": "Deutsch",
    "es": "Español",
    "fr": "Français",
    "pt_BR": "Português (Brasil)",
    "zh_CN": "简体中文",
    "ar": "العربية",
}
_NEAREST = {"pt": "pt_BR", "zh": "zh_CN"}
_TRADITIONAL_CHINESE = re.compile(r"zh_(Hant|TW|HK|MO)")

_translation = gettext.NullTranslations()
_language = ENGLISH
# For `str.translate`, from English marks in a number to the person's. Empty for English ones.
_marks: dict[int, str] = {}


def use_languages(languages: list[str] | None = None) -> None:
    """Takes the first that is English or has a catalogue. None asks LANGUAGE, LC_ALL and LANG."""
    global _translation, _language
    _language = first_known(from_environment() if languages is None else languages)
    _translation = catalogue(_language)
    use_number_marks(pgettext("decimal mark", "."), pgettext("thousands mark", ","))


def use_number_marks(decimal: str, thousands: str) -> None:
    global _marks
    _marks = {} if (decimal, thousands) == (".", ",") else {ord("."): decimal, ord(","): thousands}


def language() -> str:
    return _language


def from_environment() -> list[str]:
    values = map(os.environ.get, ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))
    return [name for value in values if value for name in value.split(":") if name]


def first_known(languages: list[str]) -> str:
    # The first mention of a language says how the person writes it.
    names: dict[str, str] = {}
    for given in languages:
        name = re.split("[.@]", given)[0].replace("-", "_")
        names.setdefault(name.partition("_")[0], name)
    for base, name in names.items():
        if base in (ENGLISH, "C", "POSIX"):
            break
        for code in (
            (name,) if _TRADITIONAL_CHINESE.match(name) else (name, _NEAREST.get(base, base))
        ):
            if re.fullmatch(r"\w+", code) and resource("locale", code).is_dir():
                return code
    return ENGLISH


def catalogue(code: str) -> gettext.NullTranslations:
    if code == ENGLISH:
        return gettext.NullTranslations()
    return gettext.translation(DOMAIN, resource("locale"), [code], fallback=True)


def _(message: str) -> str:
    return _with_marks(_translation.gettext(message))


def ngettext(singular: str, plural: str, count: int) -> str:
    return _with_marks(_translation.ngettext(singular, plural, count))


def pgettext(context: str, message: str) -> str:
    """For a short word that other languages tell apart."""
    return _translation.pgettext(context, message)


def gettext_noop(message: str) -> str:
    """Marks a constant for the catalogues. `_` translates it where it is used."""
    return message


def number_text(value: float, spec: str = ",") -> str:
    return format(value, spec).translate(_marks)


class _NumberFormatter(string.Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        is_number = format_spec and isinstance(value, int | float)
        return number_text(value, format_spec) if is_number else format(value, format_spec)


class _Template(str):
    """Fills `{size:.1f}` and `{count:,}` with the person's marks."""

    def format(self, *args: object, **kwargs: object) -> str:
        return _NumberFormatter().format(self, *args, **kwargs)


def _with_marks(text: str) -> str:
    return _Template(text) if _marks and "{" in text else text
