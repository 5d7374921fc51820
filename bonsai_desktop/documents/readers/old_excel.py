"""A workbook of Excel 2003 or earlier."""

import io
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import olefile
import xlrd

from bonsai_desktop.documents.readers import old_excel_records
from bonsai_desktop.documents.readers.cell_values import built_in_format, meant
from bonsai_desktop.documents.readers.document import Document
from bonsai_desktop.documents.readers.marks import Look, marked
from bonsai_desktop.documents.readers.refusals import RefusalCause, UnreadableFileError
from bonsai_desktop.documents.readers.sheets import Merge, Sheet, SheetCell, sheet_cell, workbook

_HEIGHTS = {1: Look.RAISED, 2: Look.LOWERED}


def opened(data: bytes) -> Document:
    return workbook(sheets(data))


def sheets(data: bytes) -> Iterator[Sheet]:
    try:
        book = xlrd.open_workbook(
            file_contents=data,
            formatting_info=True,
            ragged_rows=True,
            on_demand=True,
            logfile=io.StringIO(),
        )
    except xlrd.XLRDError as error:
        if "encrypted" in str(error):
            raise UnreadableFileError(RefusalCause.LOCKED) from error
        raise
    file = olefile.OleFileIO(io.BytesIO(data))
    stream = file.openstream("Workbook" if file.exists("Workbook") else "Book").read()
    tabs = {t.name: t for t in old_excel_records.tabs(stream, book.biff_version, book.encoding)}
    for number in range(book.nsheets):
        sheet = _sheet(book, book.sheet_by_index(number))
        sheet.remarks += tabs[sheet.name].remarks if sheet.name in tabs else []
        yield sheet
        book.unload_sheet(number)
    yield from (Sheet(t.name, t.hidden, remarks=t.remarks) for t in tabs.values() if t.is_chart)


def _sheet(book: Any, source: Any) -> Sheet:
    """xlrd counts from 0."""
    sheet = Sheet(source.name, bool(source.visibility))
    for row in range(source.nrows):
        for column, kind in enumerate(source.row_types(row)):
            if kind not in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK):
                runs = source.rich_text_runlist_map.get((row, column))
                sheet.put(row + 1, column + 1, _cell(book, source.cell(row, column), runs))
    for top, bottom, left, right in source.merged_cells:
        sheet.merges.append(Merge(range(top + 1, bottom + 1), range(left + 1, right + 1)))
    sheet.hidden_rows = {at + 1 for at, row in source.rowinfo_map.items() if row.hidden}
    columns = source.colinfo_map.items()
    sheet.hidden_columns = [range(at + 1, at + 2) for at, column in columns if column.hidden]
    for (row, column), note in sorted(source.cell_note_map.items()):
        sheet.comment(row + 1, column + 1, note.text)
    return sheet


def _cell(book: Any, cell: Any, runs: list[tuple[int, int]] | None) -> SheetCell:
    style, value = book.xf_list[cell.xf_index], cell.value
    own_format = book.format_map.get(style.format_key)
    number_format = (own_format and own_format.format_str) or built_in_format(style.format_key)
    if runs:
        # Each is where a font begins.
        changes = pairwise([(0, style.font_index), *runs, (len(value), 0)])
        pieces = ((value[start:end], _look(book, font)) for (start, font), (end, _next) in changes)
        return SheetCell(value, marked(pieces))
    match cell.ctype:
        case xlrd.XL_CELL_BOOLEAN:
            value = bool(value)
        case xlrd.XL_CELL_ERROR:
            value = xlrd.error_text_from_code.get(value, "#N/A")
        case xlrd.XL_CELL_NUMBER | xlrd.XL_CELL_DATE:
            value = meant(value, number_format, bool(book.datemode))
    return sheet_cell(value, number_format, _look(book, style.font_index))


def _look(book: Any, font_index: int) -> Look:
    if font_index >= len(book.font_list):
        return Look.PLAIN
    font = book.font_list[font_index]
    height = _HEIGHTS.get(font.escapement, Look.PLAIN)
    return height | Look.STRUCK if font.struck_out else height
