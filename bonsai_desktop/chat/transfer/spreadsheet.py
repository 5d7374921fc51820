"""Rows for a spreadsheet. Their text comes from files and models, so none may be a formula."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

LONGEST_CELL = 32_767
# In characters.
NARROWEST_COLUMN, WIDEST_COLUMN = 12, 60
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Figure(NamedTuple):
    """A number as it was written, and the format in which a spreadsheet shows it so."""

    value: float
    written: str
    number_format: str = "General"


Cell = str | Figure | None


def as_tabbed(rows: Iterable[Sequence[Cell]]) -> str:
    """With tabs between the cells, as spreadsheets paste it."""
    text = io.StringIO()
    table = csv.writer(text, delimiter="\t", lineterminator="\n")
    for cells in rows:
        table.writerow(_inert(cell) if isinstance(cell, str) else _written(cell) for cell in cells)
    return text.getvalue()


def as_xlsx(rows: Sequence[Sequence[Cell]]) -> bytes:
    """Blocking. The first row holds the headings."""
    import openpyxl
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter

    book = openpyxl.Workbook()
    book.properties.creator = None
    sheet = book.worksheets[0]
    for column, values in enumerate(zip(*rows, strict=True), 1):
        has_figures = any(isinstance(value, Figure) for value in values)
        alignment = Alignment("right" if has_figures else None, "top", wrap_text=True)
        for row, value in enumerate(values, 1):
            cell = sheet.cell(row, column)
            cell.alignment = alignment
            if isinstance(value, Figure):
                cell.value, cell.number_format = value.value, value.number_format
            elif value is not None:
                cell.value = NOT_IN_XML.sub(" ", value)[:LONGEST_CELL]
                # The format keeps it text after the person has edited the cell, too.
                cell.data_type, cell.number_format = "s", "@"
        sheet.cell(1, column).font = Font(name="Calibri", size=11, bold=True)
        longest = max(len(_written(value)) for value in values)
        width = min(WIDEST_COLUMN, max(NARROWEST_COLUMN, longest + 2))
        sheet.column_dimensions[get_column_letter(column)].width = width
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def looks_like_formula(text: str) -> bool:
    first = next((each for each in text if each.isprintable() and each != " "), "")
    return unicodedata.normalize("NFKC", first) in ("=", "+", "-", "@")


def _written(cell: Cell) -> str:
    return cell.written if isinstance(cell, Figure) else cell or ""


def _inert(label: str) -> str:
    text = " ".join(NOT_IN_XML.sub(" ", label).split())
    return f"'{text}" if looks_like_formula(text) else text
