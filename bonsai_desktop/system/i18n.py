"""gettext for every string that a person sees."""

import gettext

from bonsai_desktop.system.resources import resource

DOMAIN = "bonsai"

_translation = gettext.NullTranslations()


def use_languages(languages: list[str] | None = None) -> None:
    """Load the first catalogue that exists. None asks LANGUAGE, LC_ALL and LANG."""
    global _translation
    _translation = gettext.translation(DOMAIN, resource("locale"), languages, fallback=True)


def _(message: str) -> str:
    return _translation.gettext(message)


def ngettext(singular: str, plural: str, count: int) -> str:
    return _translation.ngettext(singular, plural, count)
