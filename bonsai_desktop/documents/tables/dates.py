"""Dates as people write them: `2026-01-31`, `31.1.26`, `1/31/2026 5:00 PM`, `31. März 2026`."""

import datetime
import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

# In English, German, French, Spanish, Italian, Portuguese and Dutch, without accents.
_MONTHS = (
    "january januar janner janvier enero gennaio janeiro januari",
    "february februar fevrier febrero febbraio fevereiro februari",
    "march marz mrz mars marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
)
_TIME = re.compile(
    r"(?:(?<=\d)t|,? (?:at )?)(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?(?:([ap])\.?m\.?)?"
    r" ?(?:z|utc|gmt|[a-z]{1,3}t|uhr)? ?(?:[-+]\d\d(?::?\d\d)?)?$"
)
_WEEKDAY = re.compile(r"^(?:[a-z]+\.?, |(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.? )")
_FILLER = re.compile(r"(?<=\d)(?:st|nd|rd|th|er)\b|\b(?:of|de)\b")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)[.日]?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)\.?")
_WORDED = re.compile(r"(?:(\d{1,4})[-/., ]*)?([a-z]{3,})[-/., ]*(?:(\d\d?)[-/., ]+)?(\d{1,4})")
_SERIAL_START = datetime.datetime(1899, 12, 30)


class Day(NamedTuple):
    """As text that sorts, if the day comes first and if the month does. None if it cannot be."""

    by_day: str | None
    by_month: str | None

    def value(self, day_first: bool) -> str | None:
        return self.by_day or self.by_month if day_first else self.by_month or self.by_day


@lru_cache(maxsize=65_536)
def day(text: str) -> Day | None:
    """A time stays as the clock showed it, without its zone."""
    if not 6 <= len(text) <= 60:
        return None
    letters = unicodedata.normalize("NFKD", text.lower())
    text = " ".join(re.sub("[\u0300-\u036f]", "", letters).split())
    clock = (0, 0, 0)
    if time := _TIME.search(text):
        hour = int(time[1]) % 12 + 12 * (time[4] == "p") if time[4] else int(time[1])
        text, clock = text[: time.start()], (hour, int(time[2]), int(time[3] or 0))
    text = _FILLER.sub("", _WEEKDAY.sub("", text))
    if found := _YEAR_FIRST.fullmatch(text):
        by_day = by_month = _moment(found[1], int(found[2]), found[3], clock)
    elif found := _YEAR_LAST.fullmatch(text):
        first, mark, second, year = found.groups()
        by_day = _moment(year, int(second), first, clock)
        by_month = _moment(year, int(first), second, clock)
        # Nobody puts the month first between points, unless nothing else is possible.
        by_month = None if by_day and mark == "." else by_month
    else:
        by_day = by_month = _worded(text, clock)
    return Day(by_day, by_month) if by_day or by_month else None


def day_of_number(number: float) -> str | None:
    """20260131, or the count of days that a spreadsheet shows once a date has lost its format."""
    if 20_000 < number < 80_000:
        return as_text(_SERIAL_START + datetime.timedelta(seconds=round(number * 86_400)))
    if found := re.fullmatch(r"((?:19|20)\d\d)(\d\d)(\d\d)", f"{number:.15g}"):
        return _moment(found[1], int(found[2]), found[3], (0, 0, 0))
    return None


def as_text(moment: datetime.date) -> str:
    return str(moment)[:19].removesuffix(" 00:00:00")


def _worded(text: str, clock: tuple[int, int, int]) -> str | None:
    if not (found := _WORDED.fullmatch(text)):
        return None
    before, word, between, last = found.groups()
    months = [n for n, names in enumerate(_MONTHS, 1) if f" {word}" in f" {names}"]
    if len(months) != 1 or (before and between):
        return None
    if before and len(before) == 4:
        return _moment(before, months[0], last, clock)
    # "Jan 24" may be a day or a year.
    if len(last) == 4 or (len(last) == 2 and (before or between)):
        return _moment(last, months[0], before or between or "1", clock)
    return None


def _moment(year: str, month: int, day: str, clock: tuple[int, int, int]) -> str | None:
    # The century is the one that spreadsheets take today.
    century = 0 if len(year) > 2 else 2000 if int(year) < 50 else 1900
    try:
        return as_text(datetime.datetime(century + int(year), month, int(day), *clock))
    except ValueError:
        return None
