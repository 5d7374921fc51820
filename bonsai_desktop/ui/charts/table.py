"""A chart's data for a spreadsheet. Labels come from files and models, so none may be a formula."""

import csv
import io
import re
import unicodedata

from bonsai_desktop.tools.chart import Chart

LONGEST_CELL = 32_767
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def as_text(chart: Chart, decimal_point: str = ".") -> str:
    """With tabs between the cells, as spreadsheets paste it."""
    text = io.StringIO()
    table = csv.writer(text, delimiter="\t", lineterminator="\n")
    table.writerow(map(_inert, chart.headings))
    for label, *values in zip(chart.labels, *chart.series, strict=True):
        numbers = ("" if value is None else f"{value:.15g}" for value in values)
        table.writerow([_inert(label), *(each.replace(".", decimal_point) for each in numbers)])
    return text.getvalue()


def as_workbook(chart: Chart) -> bytes:
    """Blocking."""
    import openpyxl
    from openpyxl.styles import Font

    book = openpyxl.Workbook()
    sheet = book.worksheets[0]
    rows = [chart.headings, *zip(chart.labels, *chart.series, strict=True)]
    for row, values in enumerate(rows, 1):
        for column, value in enumerate(values, 1):
            cell = sheet.cell(row, column)
            if isinstance(value, str):
                cell.value = _NOT_IN_XML.sub(" ", value)[:LONGEST_CELL]
                # The format keeps it text after the person has edited the cell, too.
                cell.data_type, cell.number_format = "s", "@"
            else:
                cell.value = value
            if row == 1:
                cell.font = Font(bold=True)
    sheet.column_dimensions["A"].width = min(60, max(10, *map(len, chart.labels)) + 2)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def _inert(label: str) -> str:
    text = " ".join(_NOT_IN_XML.sub(" ", label).split())
    first = next((each for each in text if each.isprintable() and each != " "), "")
    return f"'{text}" if unicodedata.normalize("NFKC", first) in ("=", "+", "-", "@") else text
