"""Numbers as people write them: `1.234,50 €`, `($12)`, `7 %`, `1'200.-`."""

import math
import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

Number = int | float

_CODES = """
    USD EUR GBP CHF JPY CNY RMB CAD AUD NZD SEK NOK DKK ISK PLN CZK HUF RON BGN RUB UAH TRY INR BRL
    MXN ARS CLP COP ZAR KRW SGD HKD TWD THB IDR MYR PHP VND ILS AED SAR EGP NGN KES PKR
"""
_CURRENCY = (
    rf"[A-Z]{{0,2}}\$|[£¥¢฿\u20a0-\u20bf元円원]|{'|'.join(_CODES.split())}"
    r"|(?:[Kk]r|S?Fr|Rs|Rp|zł|Kč|Ft|lei|TL|RM|\u0440\u0443\u0431|грн|[Ee]uros?)\.?"
)
# Any other word must stand apart, or 12B would be a number.
_UNIT = r"%|°[CF]?|[kcm]?[gml]|kWh|h|(?<= )[^\W\d][^\W\d_]{0,4}\.?"
_WRITTEN = re.compile(
    rf"(?P<before>[-+( ]*)(?P<currency>{_CURRENCY})?(?P<between>[-+( ]*)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?(?:[eE][-+]?\d{1,3})?)(?:[.,]-{1,2}|\.)?"
    rf"(?P<after>[-) ]*)(?P<unit>{_CURRENCY}|{_UNIT})?(?P<end>[-)]?)"
)
# Most cells, which take the short way.
_USUAL = re.compile(r"-?\d{1,15}(?:\.\d\d?)?")
# By decimal mark. India groups by twos above the first thousand.
_SPELLINGS = {
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?:[{other}' ]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})"
        rf"((?:[{mark}]\d+)?(?:[eE][-+]?\d+)?)"
    )
    for mark, other in (".,", ",.")
}
_PLAIN_SIGNS = str.maketrans("\u2212\u2013\u2019\u066b\u066c", "--'.,", "\u200e\u200f\u202a\u202c")
# With more, a float changes the last ones.
_MOST_DIGITS = 15


class Amount(NamedTuple):
    """Its value if the decimal mark is a point, and if it is a comma. None if it cannot be."""

    by_point: Number | None
    by_comma: Number | None
    unit: str = ""

    def value(self, comma: bool) -> Number | None:
        likely, other = (self.by_comma, self.by_point) if comma else (self.by_point, self.by_comma)
        return other if likely is None else likely


@lru_cache(maxsize=65_536)
def amount(text: str) -> Amount | None:
    """A percentage gives its fraction, as in a spreadsheet."""
    if _USUAL.fullmatch(text):
        return Amount(float(text), None) if "." in text else Amount(int(text), int(text))
    if len(text) > 60 or not (found := _WRITTEN.fullmatch(_plain(text))):
        return None
    signs = "".join(found.group("before", "between", "after", "end")).replace(" ", "")
    if signs not in ("", "+", "-", "()", "(-)") or (found["currency"] and found["unit"]):
        return None
    unit = found["currency"] or found["unit"] or ""
    sign = 1 if signs in ("", "+") else -1
    by_point, by_comma = (_value(found["digits"], mark, sign, unit) for mark in ".,")
    return None if by_point is None and by_comma is None else Amount(by_point, by_comma, unit)


def is_currency(unit: str) -> bool:
    return bool(re.fullmatch(_CURRENCY, unit))


def is_code(text: str) -> bool:
    """Such as a postcode or an account, which a number would spoil."""
    return text.isdecimal() and (len(text) > _MOST_DIGITS or (text[0] == "0" and len(text) > 2))


def _plain(text: str) -> str:
    # Full-width digits become plain ones, but a footnote's raised mark must not.
    if not re.search("[²³¹\u2070-\u2079]", text):
        text = unicodedata.normalize("NFKC", text)
    # An apostrophe in front keeps a spreadsheet from taking it for a formula.
    return " ".join(text.translate(_PLAIN_SIGNS).lstrip("'").split())


def _value(digits: str, mark: str, sign: int, unit: str) -> Number | None:
    if not (found := _SPELLINGS[mark].fullmatch(digits)):
        return None
    whole, rest = re.sub(r"\D", "", found[1]), found[2].replace(",", ".")
    number = float(whole + rest) * sign
    if not math.isfinite(number):
        return None
    if unit == "%":
        return float(f"{number / 100:.15g}")
    return number if rest or len(whole) > _MOST_DIGITS else int(number)
