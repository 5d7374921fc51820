"""A reply's table as a spreadsheet's cells. Only a whole column of amounts becomes numbers."""

import re
from collections.abc import Sequence

from bonsai_desktop.chat.transfer.spreadsheet import Cell, Figure
from bonsai_desktop.documents.tables.numbers import amount
from bonsai_desktop.markdown.as_text import plain
from bonsai_desktop.markdown.pieces import LINE_BREAK, Piece

# A leading zero or plus, or ten digits in a row, is a code's or a telephone number's.
_AMOUNT = re.compile(
    r"[-\u2212]?(?P<before>[$€£¥₹] ?)?(?!0\d|\d{10})(?P<digits>\d(?:[\d.,]{0,14}\d)?)"
    r"(?P<after> ?[%$€£])?",
    re.ASCII,
)
_NO_VALUE = ("", "-", "\u2013", "\u2014", "n/a")


def cells_of(rows: Sequence[Piece], decimal_point: str = ".") -> list[Sequence[Cell]]:
    """`decimal_point` is the person's own. It decides where 1,200 could be read in two ways."""
    headings, *body = (
        ["".join(map(plain, runs)).replace(LINE_BREAK, "\n") for runs in row.cells] for row in rows
    )
    columns = (_column(texts, decimal_point) for texts in zip(*body, strict=True))
    return [headings, *zip(*columns, strict=True)]


def _column(texts: Sequence[str], decimal_point: str) -> list[Cell]:
    filled = [text for text in texts if text.lower() not in _NO_VALUE]
    for mark in ",." if decimal_point == "," else ".,":
        figures = {text: _figure(text, mark) for text in filled}
        if all(figures.values()):
            return [figures.get(text, text or None) for text in texts]
    return [text or None for text in texts]


def _figure(text: str, decimal_mark: str) -> Figure | None:
    if not (found := _AMOUNT.fullmatch(text)) or not (read := amount(text)):
        return None
    if (value := read.by_comma if decimal_mark == "," else read.by_point) is None:
        return None
    whole, mark, decimals = found["digits"].partition(decimal_mark)
    digits = ("0" if whole.isdigit() else "#,##0") + "." * bool(mark) + "0" * len(decimals)
    # In quotes, a percent sign would not multiply the fraction by a hundred.
    before, after = (
        f'"{unit}"' if unit and "%" not in unit else unit or ""
        for unit in found.group("before", "after")
    )
    return Figure(value, text, before + digits + after)
