"""What a cell's number means by its format: a date, a percentage, money or a code with zeros."""

import datetime
import re
from functools import cache

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

Value = str | bool | int | float | datetime.date | datetime.time | datetime.timedelta

# Excel's East Asian and Thai editions have built-in dates and percentages of their own.
_BUILT_IN: dict[int, str] = {
    **BUILTIN_FORMATS,
    **dict.fromkeys([*range(27, 37), *range(50, 59), *range(71, 82)], "yyyy-mm-dd"),
    **dict.fromkeys([67, 68], "0%"),
}


def built_in_format(key: int) -> str:
    return _BUILT_IN.get(key, "General")


def meant(number: float, number_format: str, since_1904: bool) -> Value:
    """Excel keeps a date as a count of days."""
    dated, duration = _timing(number_format)
    if not dated:
        return number
    try:
        moment: Value = from_excel(number, MAC_EPOCH if since_1904 else WINDOWS_EPOCH, duration)
    except (OverflowError, ValueError):
        return number
    return moment


@cache
def _timing(number_format: str) -> tuple[bool, bool]:
    return is_date_format(number_format), is_timedelta_format(number_format)


def shown(value: Value, number_format: str) -> str:
    match value:
        case bool():
            return str(value).upper()
        case datetime.datetime() if value.time() == datetime.time():
            return value.date().isoformat()
        case datetime.datetime() | datetime.time():
            return str(value).removesuffix(":00")
        case datetime.timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        case int() | float():
            return _number(value, number_format)
    return str(value)


def _number(value: float, number_format: str) -> str:
    """With every digit that Excel keeps, not only those that the cell shows."""
    percent, digits, unit = _format(number_format)
    if percent:
        return f"{value * 100:.15g}%"
    text = str(value) if isinstance(value, int) else f"{value:.15g}"
    return f"{text.zfill(digits)} {unit}".rstrip()


@cache
def _format(number_format: str) -> tuple[bool, int, str]:
    """Whether it is a percentage, to how many digits zeros fill it, and its currency or unit."""
    first = number_format.partition(";")[0]
    bare = re.sub(r'"[^"]*"|\[[^]]*]|[\\_*].', "", first)
    units = re.findall(r'"([^"]*)"|\[\$([^]-]*)[^]]*]|\[[^]]*]|[_*].|([$€£¥₹₽₩]|(?<=\\)%)', first)
    # After a comma, a text such as "K" speaks of the shortened number.
    shortened = bare.strip().endswith(",")
    unit = "" if shortened else "".join(map("".join, units)).strip(" -()")
    return "%" in bare, len(bare) if re.fullmatch("0+", bare) else 0, unit
