"""What xlrd passes over in a workbook: charts, pictures, text boxes and rules that strike out.

The records are those of Microsoft's MS-XLS.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from openpyxl.utils import get_column_letter
from xlrd import biffh

from bonsai_desktop.documents.readers.document import picture_label
from bonsai_desktop.documents.readers.sheets import struck_by_rule

_BEGIN, _END, _SHEET, _CONTINUE = 0x0809, 0x000A, 0x0085, 0x003C
_OBJECT, _OBJECT_TEXT, _RULES, _RULE = 0x005D, 0x01B6, 0x01B0, 0x01B1
_CHART_SHEET = 2
_CHART, _PICTURE, _COMMENT = 5, 8, 25
_HAS_NUMBER_FORMAT, _HAS_FONT, _STRIKE = 1 << 25, 1 << 26, 0x80
_CHART_LABEL = "[Chart]"


class Tab(NamedTuple):
    name: str
    hidden: bool
    is_chart: bool
    remarks: list[str]


def tabs(stream: bytes, version: int, encoding: str) -> Iterator[Tab]:
    """`version` is 80 from Excel 97 on, which keeps text as Unicode."""
    for code, data in _records(stream, 0):
        if code == _SHEET:
            start, hidden, kind = struct.unpack_from("<IBB", data)
            if version >= 80:
                name = biffh.unpack_unicode(data, 6, lenlen=1)
            else:
                name = biffh.unpack_string(data, 6, encoding, lenlen=1)
            is_chart = kind == _CHART_SHEET
            remarks = [_CHART_LABEL] if is_chart else list(_remarks(stream, start))
            yield Tab(name, bool(hidden), is_chart, remarks)


def _records(stream: bytes, start: int) -> Iterator[tuple[int, bytes]]:
    """Those of the part that begins there, without the charts that lie within it."""
    depth = 0
    while start + 4 <= len(stream):
        code, size = struct.unpack_from("<HH", stream, start)
        start += 4 + size
        depth += (code == _BEGIN) - (code == _END)
        if depth < 1:
            return
        if depth == 1:
            yield code, stream[start - size : start]


def _remarks(stream: bytes, start: int) -> Iterator[str]:
    records, kind, cells = _records(stream, start), 0, ""
    for code, data in records:
        if code == _OBJECT:
            kind = _number(data, 4, 2)
            if kind in (_CHART, _PICTURE):
                yield _CHART_LABEL if kind == _CHART else picture_label()
        elif code == _OBJECT_TEXT and kind != _COMMENT:
            if text := _text(records, _number(data, 10, 2)).strip():
                yield text
        elif code == _RULES:
            top, bottom, left, right = (_number(data, at, 2) + 1 for at in (4, 6, 8, 10))
            left, right = min(left, 256), min(right, 256)
            cells = f"{get_column_letter(left)}{top}:{get_column_letter(right)}{bottom}"
        elif code == _RULE and cells and _strikes(data):
            yield struck_by_rule(cells)
            cells = ""


def _text(records: Iterator[tuple[int, bytes]], length: int) -> str:
    """It follows in pieces, each of which says whether its letters take two bytes."""
    wide = b""
    while len(wide) < 2 * length and (record := next(records, None)) and record[0] == _CONTINUE:
        piece = record[1][1:]
        wide += (
            piece if _number(record[1], 0, 1) & 1 else piece.decode("latin-1").encode("utf-16-le")
        )
    return wide[: 2 * length].decode("utf-16-le", "replace")


def _strikes(rule: bytes) -> bool:
    parts, font = _number(rule, 6, 4), 12
    if parts & _HAS_NUMBER_FORMAT:
        font += _number(rule, 12, 2) if _number(rule, 10, 2) & 1 else 2
    style, unchanged = _number(rule, font + 68, 4), _number(rule, font + 88, 4)
    return bool(parts & _HAS_FONT and style & ~unchanged & _STRIKE)


def _number(data: bytes, start: int, size: int) -> int:
    """0 past the end, so that a short record does not cost the sheet's cells."""
    return int.from_bytes(data[start : start + size], "little")
