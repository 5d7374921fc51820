"""Reads values that a person typed, in a panel, a file or a variable. Each raises ValueError
with a phrase that says what would do.
"""

import math
import re
from collections.abc import Callable

from bonsai_desktop.system.errors import BonsaiError, Remedy
from bonsai_desktop.system.i18n import _

Reader = Callable[[str], object]


def whole(least: int, most: int) -> Reader:
    def read(text: str) -> int:
        grouped = re.fullmatch(r"-?\d{1,3}([,. \u202f']\d{3})+", text)
        digits = re.sub(r"[^\d-]", "", text) if grouped else text
        if re.fullmatch(r"-?\d{1,12}", digits) and least <= int(digits) <= most:
            return int(digits)
        raise ValueError(_("a whole number from {least} to {most}").format(least=least, most=most))

    return read


def decimal(least: float, most: float) -> Reader:
    def read(text: str) -> float:
        try:
            number = float(text.replace(",", "."))
        except ValueError:
            number = math.nan
        if not least <= number <= most:
            raise ValueError(
                _("a number from {least:g} to {most:g}").format(least=least, most=most)
            )
        return number

    return read


def one_of(*words: str) -> Reader:
    def read(text: str) -> str:
        if text.lower() not in words:
            raise ValueError(_("one of {words}").format(words=", ".join(words)))
        return text.lower()

    return read


def switch(text: str) -> bool:
    if text.lower() not in ("1", "on", "true", "yes", "0", "off", "false", "no"):
        raise ValueError(_("1 for on or 0 for off"))
    return text.lower() in ("1", "on", "true", "yes")


def read_field(label: str, reader: Reader, text: str, remedy: Remedy = Remedy.RETRY) -> object:
    try:
        return reader(text.strip())
    except ValueError as error:
        what = _("{name} cannot be “{value}”.").format(name=label, value=text.strip()[:60])
        raise BonsaiError(what, _("Make it {what}.").format(what=error), remedy=remedy) from error
