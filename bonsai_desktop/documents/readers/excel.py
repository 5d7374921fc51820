"""A workbook: every sheet as a table, with dates, percentages and money as Excel means them."""

import datetime
import io
import operator
import re
from collections.abc import Iterator
from functools import cache, cached_property, partial
from typing import Any

import openpyxl
from openpyxl.cell.read_only import EMPTY_CELL
from openpyxl.utils import get_column_letter

from bonsai_desktop.documents.readers.document import (
    Allowance,
    Document,
    flowing,
    headed,
    one_line,
    require_words,
    table,
)
from bonsai_desktop.documents.readers.office import (
    Package,
    attribute,
    drawn_text,
    find,
    find_all,
    run_text,
)
from bonsai_desktop.documents.readers.refusals import RefusalCause, UnreadableFileError

# The text of the cells, by row and column.
Cells = dict[int, dict[int, str]]

_ANY_FORMULA = re.compile(rb"<(?:/(?:\w+:)?f|(?:\w+:)?f\s[^>]*/)>")
_WITHOUT_RESULT = re.compile(_ANY_FORMULA.pattern + rb"(?!<(?:\w+:)?v>[^<])")


def opened(package: Package, data: bytes) -> Document:
    if "purl.oclc.org" in str(package.root.tag):
        # openpyxl finds no sheets in Strict Open XML.
        raise UnreadableFileError(RefusalCause.OTHER_DOCUMENT)
    # Programs that cannot calculate leave a zero, and ask Excel to do it on opening.
    stale = attribute(find(package.root, "calcPr"), "fullCalcOnLoad") in ("1", "true")
    book, allowance, sheets = _Book(data, stale), Allowance(), []
    for entry in find_all(package.root, "sheets/sheet"):
        title, part = attribute(entry, "name"), package.target(package.main, entry)
        hidden = attribute(entry, "state", "visible") != "visible"
        text = table(_rows(book.cells(title, package.data(part)))) + "\n".join(
            _remarks(package, part)
        )
        sheets.append(allowance.spend(headed(f"Sheet: {title}" + ", hidden" * hidden, text)))
    return flowing(require_words("".join(sheets)).rstrip("\n") + "\n")


class _Book:
    def __init__(self, data: bytes, stale: bool) -> None:
        self._data = data
        self._stale = stale
        self._values = self._load(data_only=True)

    @cached_property
    def _formulas(self) -> Any:
        return self._load(data_only=False)

    def _load(self, data_only: bool) -> Any:
        source = io.BytesIO(self._data)
        return openpyxl.load_workbook(source, read_only=True, data_only=data_only, keep_links=False)

    def cells(self, title: str, source: bytes) -> Cells:
        # Reading the formulas takes twice as long again, so the sheet's source is asked first.
        in_doubt = (_ANY_FORMULA if self._stale else _WITHOUT_RESULT).search(source)
        cells: Cells = {}
        allowance = Allowance()
        for cell in _cells(self._values, title):
            if cell.value is not None:
                text = allowance.spend(_shown(cell.value, cell.number_format or ""))
                allowance.spend(" | ")
                cells.setdefault(cell.row, {})[cell.column] = text
        if in_doubt:
            self._add_formulas(title, cells)
        return cells

    def _add_formulas(self, title: str, cells: Cells) -> None:
        """Where no result was saved."""
        both = zip(_cells(self._values, title), _cells(self._formulas, title), strict=True)
        for result, cell in both:
            # The type "str" with no value is a result too: an empty text.
            missing = result.value is None and result.data_type != "str"
            if cell.data_type == "f" and (missing or (self._stale and result.value == 0)):
                formula = (
                    cell.value if isinstance(cell.value, str) else getattr(cell.value, "text", "")
                )
                cells.setdefault(cell.row, {})[cell.column] = formula


def _cells(book: Any, title: str) -> Iterator[Any]:
    sheet = book[title]
    if sheet not in book.worksheets:
        return
    # The size that a sheet states may be far too large, or too small.
    sheet.reset_dimensions()
    for row in sheet.iter_rows():
        yield from filter(partial(operator.is_not, EMPTY_CELL), row)


def _rows(cells: Cells) -> Iterator[list[str]]:
    """Empty rows and columns are left out, unless formulas refer to places: then all are named."""
    columns = sorted({column for row in cells.values() for column, text in row.items() if text})
    named = any(text.startswith("=") for row in cells.values() for text in row.values())
    if named:
        yield ["", *map(get_column_letter, columns)]
    for number, row in sorted(cells.items()):
        yield [str(number)] * named + [row.get(column, "") for column in columns]


def _remarks(package: Package, sheet: str) -> Iterator[str]:
    for part in package.linked(sheet, "drawing"):
        yield from drawn_text(package, part, package.xml(part))
    for part in package.linked(sheet, "comments"):
        for comment in find_all(package.xml(part), "commentList/comment"):
            yield f"[Comment on {attribute(comment, 'ref')}: {one_line(run_text(comment))}]"


def _shown(value: object, number_format: str) -> str:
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
    # Excel spells out control characters.
    return str(value).replace("_x000D_", "")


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
