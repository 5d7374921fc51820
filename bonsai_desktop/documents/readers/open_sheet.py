"""An OpenDocument spreadsheet, packed in a zip or as one XML file."""

import datetime
import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache

from bonsai_desktop.documents.readers.archive import Zip
from bonsai_desktop.documents.readers.cell_values import Value
from bonsai_desktop.documents.readers.document import Document
from bonsai_desktop.documents.readers.marks import Look
from bonsai_desktop.documents.readers.office import Element, attribute, find_all, name
from bonsai_desktop.documents.readers.open_package import OpenPackage
from bonsai_desktop.documents.readers.open_styles import Styles
from bonsai_desktop.documents.readers.open_text import Reader
from bonsai_desktop.documents.readers.prose import Extras
from bonsai_desktop.documents.readers.refusals import (
    MAX_CHARACTERS,
    MAX_UNPACKED_BYTES,
    RefusalCause,
    UnreadableFileError,
)
from bonsai_desktop.documents.readers.sheets import (
    Merge,
    Sheet,
    SheetCell,
    sheet_cell,
    struck_by_rule,
    workbook,
)

_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")
_AMOUNT = re.compile(r"\d(?:\W?\d)*(?:[.,]-+)?|[-\u2212()\"]")
_SHEET_NAME = re.compile(r"(?:'[^']*+'|[^ :.'])*+\.")


def opened(data: bytes) -> Document:
    extras = Extras()
    return workbook(sheets(data, extras), extras.pictures)


def sheets(data: bytes, extras: Extras) -> Iterator[Sheet]:
    package = OpenPackage(_archive(data) if data.startswith(b"PK") else data)
    content, common = package.content, package.common
    styles = Styles(common, content)
    numbers = {
        attribute(style, "name"): style
        for root in (common, content)
        for style in root.iterfind("*/{urn:oasis:names:tc:opendocument:xmlns:datastyle:1.0}*")
    }
    # Conditional formatting names a style as the person sees it.
    striking = {
        attribute(style, "display-name") or attribute(style, "name")
        for style in common.iter("{*}style")
        if styles.strike("table-cell", attribute(style, "name"))
    }
    reader = _Reader(styles, numbers, striking, Reader(package, styles, extras))
    return map(reader.sheet, find_all(package.body, "table"))


def _archive(data: bytes) -> Zip:
    archive = Zip(data)
    if archive.size > MAX_UNPACKED_BYTES:
        raise UnreadableFileError(RefusalCause.UNPACKED_SIZE)
    return archive


class _Reader:
    def __init__(
        self, styles: Styles, numbers: dict[str, Element], striking: set[str], prose: Reader
    ) -> None:
        self._styles, self._numbers, self._prose = styles, numbers, prose
        self._striking = striking
        self._format = cache(self._number_format)

    def sheet(self, grid: Element) -> Sheet:
        shown = self._styles.setting("table", attribute(grid, "style-name"), "display")
        sheet = Sheet(attribute(grid, "name"), shown == "false")
        # Where each run of columns starts, and the style of its cells.
        starts, defaults = [1], []
        for element in _own(grid, "table-column"):
            starts.append(starts[-1] + _count(element, "number-columns-repeated"))
            defaults.append(element.get(f"{_TABLE}default-cell-style-name", ""))
            if _is_hidden(element):
                sheet.hidden_columns.append(range(*starts[-2:]))
        top = 1
        for line in _own(grid, "table-row"):
            rows = range(top, top := top + _count(line, "number-rows-repeated"))
            left = 1
            for cell in line:
                columns = range(left, left := left + _count(cell, "number-columns-repeated"))
                if len(cell) or cell.get(f"{_OFFICE}value-type") or cell.get(f"{_TABLE}formula"):
                    at = bisect_right(starts, columns.start) - 1
                    default = line.get(f"{_TABLE}default-cell-style-name") or "".join(
                        defaults[at : at + 1]
                    )
                    self._put(sheet, rows, columns, cell, cell.get(f"{_TABLE}style-name", default))
            if _is_hidden(line) and rows.start in sheet.rows:
                sheet.hidden_rows.update(rows)
        for shape in find_all(grid, "shapes/*"):
            sheet.remarks += filter(None, self._prose.blocks(shape))
        for rules in grid.iterfind("{*}conditional-formats/*"):
            if any(attribute(rule, "apply-style-name") in self._striking for rule in rules):
                cells = _SHEET_NAME.sub("", attribute(rules, "target-range-address"))
                sheet.remarks.append(struck_by_rule(cells))
        return sheet

    def _put(self, sheet: Sheet, rows: range, columns: range, cell: Element, style: str) -> None:
        for child in cell:
            if name(child) == "annotation":
                sheet.comment(rows.start, columns.start, self._prose.text(child))
            elif ":drawing:" in str(child.tag):
                sheet.remarks += filter(None, self._prose.blocks(child))
        content = self._cell(cell, style)
        if not content.text.strip():
            return
        # A repeat costs the file nothing, so it is weighed before it is made.
        if len(rows) * len(columns) * len(f"{content.text} | ") > MAX_CHARACTERS:
            raise UnreadableFileError(RefusalCause.TEXT_SIZE)
        down, across = (_count(cell, f"number-{way}-spanned") for way in ("rows", "columns"))
        for row in rows:
            for column in columns:
                sheet.put(row, column, content)
                if down * across > 1:
                    sheet.merges.append(
                        Merge(range(row, row + down), range(column, column + across))
                    )

    def _cell(self, cell: Element, style: str) -> SheetCell:
        look, number_format = (
            self._styles.look("table-cell", style, Look.PLAIN),
            self._format(style),
        )
        kind = cell.get(f"{_OFFICE}value-type", "string")
        lines = list(cell.iterchildren("{*}p", "{*}h"))
        if len(lines) == 1:
            look = self._styles.look("paragraph", attribute(lines[0], "style-name"), look)
            # A number's text is not read, but may be struck out as a whole.
            if len(line := lines[0]) == 1 and not line.text and not line[0].tail:
                look |= self._styles.strike("text", attribute(line[0], "style-name"))
        if kind == "percentage":
            number_format = "0%"
        elif kind == "currency":
            # The style leaves out the symbol of the writer's own currency. The text has it.
            written = "".join(str(text) for line in lines for text in line.itertext())
            symbol = " ".join(_AMOUNT.sub("", written).split())
            number_format = '"' + (symbol or cell.get(f"{_OFFICE}currency", "")) + '"'
        # A formula that failed has the value 0, and its error as its text.
        failed = "error" in (value for key, value in cell.items() if key.endswith("}value-type"))
        if not failed and (value := _value(cell, kind, number_format)) is not None:
            return sheet_cell(value, number_format, look)
        if not lines:
            formula = re.sub(r"^\w+:=", "=", cell.get(f"{_TABLE}formula", ""))
            formula = re.sub(r"\[\.([$\w]+)(?:(:)\.([$\w]+))?]", r"\1\2\3", formula)
            return sheet_cell(cell.get(f"{_OFFICE}string-value", formula), number_format, look)
        if len(lines) == 1 and not len(lines[0]):
            return sheet_cell(lines[0].text or "", number_format, look)
        plain = "\n".join("".join(map(str, line.itertext())) for line in lines)
        return SheetCell(
            plain, "\n".join(b for line in lines for b in self._prose.blocks(line, look))
        )

    def _number_format(self, cell_style: str) -> str:
        """As Excel would write what matters of it."""
        style = self._numbers.get(self._styles.setting("table-cell", cell_style, "data-style-name"))
        # The style for positive numbers is the first that it refers to.
        for other in find_all(style, "map")[:1]:
            style = self._numbers.get(attribute(other, "apply-style-name"), style)
        if attribute(style, "truncate-on-overflow") == "false":
            return "[h]"
        return "".join(map(_format_code, find_all(style, "*")))


def _format_code(part: Element) -> str:
    match name(part):
        case "text" if part.text and part.text.strip():
            return '"' + part.text.replace('"', "") + '"'
        case "number" if attribute(part, "display-factor"):
            return "0,"
        case "number" if attribute(part, "decimal-places", "0") == "0" and not attribute(
            part, "grouping"
        ):
            return "0" * min(int(attribute(part, "min-integer-digits", "1")), 30)
    return ""


def _value(cell: Element, kind: str, number_format: str) -> Value | None:
    if number := cell.get(f"{_OFFICE}value") if kind != "string" else None:
        # LibreOffice saves a truth that has no format of its own as 0 or 1.
        if number in ("0", "1") and cell.findtext("{*}p") in ("FALSE", "TRUE"):
            return number == "1"
        return int(number) if number.lstrip("-").isdigit() else float(number)
    if truth := cell.get(f"{_OFFICE}boolean-value"):
        return truth == "true"
    if re.match(r"(?!0000)\d{4}-", date := cell.get(f"{_OFFICE}date-value", "")):
        return datetime.datetime.fromisoformat(date)
    if found := _DURATION.fullmatch(cell.get(f"{_OFFICE}time-value", "")):
        days, hours, minutes, seconds = (float(part or 0) for part in found.groups()[1:])
        span = datetime.timedelta(days, seconds, minutes=minutes, hours=hours)
        if found[1] or span.days or number_format == "[h]":
            return -span if found[1] else span
        return (datetime.datetime.min + span).time()
    return None


def _own(parent: Element, tag: str) -> Iterator[Element]:
    """Rows and columns may lie in groups, and a table in a cell has rows of its own."""
    for child in parent:
        if name(child) == tag:
            yield child
        elif name(child).endswith(("-group", "-rows", "-columns")):
            yield from _own(child, tag)


def _count(element: Element, key: str) -> int:
    return max(1, int(element.get(_TABLE + key, 1)))


def _is_hidden(element: Element) -> bool:
    return element.get(f"{_TABLE}visibility", "visible") != "visible"
