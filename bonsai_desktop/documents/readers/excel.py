"""An Excel workbook in either Open XML standard.

openpyxl refuses a file over any style that it does not know, and when it streams it gives no
merged cells, hidden rows or marks. So the cells are read here, and it lends only its helpers.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from openpyxl.formula.translate import Translator
from openpyxl.utils import column_index_from_string, get_column_letter, range_boundaries
from openpyxl.utils.datetime import from_ISO8601

from bonsai_desktop.documents.readers.cell_values import Value, built_in_format, meant
from bonsai_desktop.documents.readers.document import Document, one_line
from bonsai_desktop.documents.readers.marks import Look, marked
from bonsai_desktop.documents.readers.office import (
    Element,
    Package,
    attribute,
    drawn_text,
    find,
    find_all,
    is_on,
    name,
)
from bonsai_desktop.documents.readers.sheets import (
    Merge,
    Sheet,
    SheetCell,
    sheet_cell,
    struck_by_rule,
    workbook,
)

# A run with no look of its own has that of its cell.
_Text = str | list[tuple[str, Look | None]]

_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_LEVELS = {"superscript": Look.RAISED, "subscript": Look.LOWERED}


class _Style(NamedTuple):
    number_format: str = "General"
    look: Look = Look.PLAIN


def opened(package: Package, data: bytes) -> Document:
    return workbook(sheets(package), package.pictures)


def sheets(package: Package) -> Iterator[Sheet]:
    reader = _Reader(package)
    for entry in find_all(package.root, "sheets/sheet"):
        sheet = Sheet(attribute(entry, "name"), attribute(entry, "state", "visible") != "visible")
        # A module of macros is listed as a sheet, and has no part.
        if attribute(entry, "id"):
            part = package.target(package.main, entry)
            reader.fill(sheet, part)
            sheet.remarks += _remarks(package, part)
        yield sheet


class _Reader:
    def __init__(self, package: Package) -> None:
        self._package = package
        self._styles = dict(_styles(package))
        self._striking = set(_striking_formats(package))
        parts = package.linked(package.main, "sharedStrings")
        self._strings = [_text(item) for part in parts for item in package.each(part, "si")]
        self._since_1904 = is_on(attribute(find(package.root, "workbookPr"), "date1904"))
        # Programs that cannot calculate leave a zero, and ask Excel to do it on opening.
        self._stale = is_on(attribute(find(package.root, "calcPr"), "fullCalcOnLoad"))
        self._shared_formulas: dict[str, tuple[str, str]] = {}

    def fill(self, sheet: Sheet, part: str) -> None:
        row = 0
        for element in self._package.each(part, "row", "col", "mergeCell", "conditionalFormatting"):
            unseen = is_on(element.get("hidden", ""))
            match name(element), name(element.getparent()):
                case "row", "sheetData":
                    row = int(float(element.get("r") or row + 1))
                    self._fill_row(sheet, row, element)
                    if unseen:
                        sheet.hidden_rows.add(row)
                case "col", "cols" if unseen:
                    first, last = (int(element.get(end, 0)) for end in ("min", "max"))
                    sheet.hidden_columns.append(range(first, last + 1))
                case "mergeCell", _:
                    left, top, right, bottom = (
                        n or 0 for n in range_boundaries(element.get("ref", ""))
                    )
                    sheet.merges.append(Merge(range(top, bottom + 1), range(left, right + 1)))
                case "conditionalFormatting", _ if any(map(self._strikes, element)):
                    cells = element.get("sqref") or element.findtext("{*}sqref", "")
                    sheet.remarks.append(struck_by_rule(cells))

    def _strikes(self, rule: Element) -> bool:
        """Newer kinds of rule hold their format themselves."""
        own = find(rule, "dxf/font")
        return rule.get("dxfId") in self._striking or (
            own is not None and Look.STRUCK in _look(own)
        )

    def _fill_row(self, sheet: Sheet, row: int, line: Element) -> None:
        column = 0
        for cell in line.iterchildren("{*}c"):
            letters = cell.get("r", "").rstrip("0123456789")
            column = column_index_from_string(letters) if letters else column + 1
            if len(cell):
                sheet.put(row, column, self._cell(cell, row, column))

    def _cell(self, cell: Element, row: int, column: int) -> SheetCell:
        parts = {name(part): part for part in cell}
        kind, saved = cell.get("t", "n"), parts["v"].text or "" if "v" in parts else ""
        number_format, look = self._styles.get(cell.get("s", "0"), _Style())
        if "f" in parts:
            # The type "str" with no value is a result too: an empty text.
            missing = (not saved and kind != "str" and "is" not in parts) or (
                self._stale and saved in ("0", "0.0")
            )
            place = f"{get_column_letter(column)}{row}"
            if formula := self._formula(parts["f"], place, missing):
                return sheet_cell(formula, "", look)
        content = _text(parts["is"]) if "is" in parts else self._value(kind, saved, number_format)
        if not isinstance(content, list):
            return sheet_cell(content, number_format, look)
        runs = [(text, look if own is None else own) for text, own in content]
        return SheetCell("".join(text for text, _look in runs), marked(runs))

    def _value(self, kind: str, saved: str, number_format: str) -> Value | _Text:
        if not saved.strip():
            return ""
        match kind:
            case "s":
                return self._strings[int(saved)]
            case "b":
                return is_on(saved)
            case "d":
                return from_ISO8601(saved) or ""
            case "n" if re.fullmatch(r"\s*[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?\s*", saved):
                number = int(saved) if saved.lstrip("-").isdigit() else float(saved)
                return meant(number, number_format, self._since_1904)
        return _unescaped(saved)

    def _formula(self, formula: Element, place: str, wanted: bool) -> str:
        """A formula that was filled down is written only in its first cell."""
        key = formula.get("si", "")
        if formula.text and key:
            self._shared_formulas[key] = f"={formula.text}", place
        if not wanted:
            return ""
        if formula.text or key not in self._shared_formulas:
            return f"={formula.text}" if formula.text else ""
        return str(Translator(*self._shared_formulas[key]).translate_formula(place))


def _styles(package: Package) -> Iterator[tuple[str, _Style]]:
    for root in map(package.xml, package.linked(package.main, "styles")):
        formats = {
            each.get("numFmtId"): each.get("formatCode", "")
            for each in find_all(root, "numFmts/numFmt")
        }
        fonts = {str(at): _look(font) for at, font in enumerate(find_all(root, "fonts//font"))}
        for at, style in enumerate(find_all(root, "cellXfs//xf")):
            key = style.get("numFmtId") or "0"
            number_format = formats.get(key) or built_in_format(int(key))
            yield str(at), _Style(number_format, fonts.get(style.get("fontId", "0"), Look.PLAIN))


def _striking_formats(package: Package) -> Iterator[str]:
    """Of those that conditional formatting applies."""
    for root in map(package.xml, package.linked(package.main, "styles")):
        for at, form in enumerate(find_all(root, "dxfs/dxf")):
            if any(Look.STRUCK in _look(font) for font in find_all(form, "font")):
                yield str(at)


def _look(font: Element) -> Look:
    strike = find(font, "strike")
    struck = strike is not None and is_on(strike.get("val", "1"))
    level = _LEVELS.get(attribute(find(font, "vertAlign")), Look.PLAIN)
    return level | Look.STRUCK if struck else level


def _text(item: Element) -> _Text:
    """Without the hints on pronunciation that Japanese text carries."""
    if len(item) == 1 and name(item[0]) == "t":
        return _unescaped(item[0].text or "")
    runs: list[tuple[str, Look | None]] = []
    for run in item.iterchildren("{*}t", "{*}r"):
        text, font = run.findtext("{*}t") if len(run) else run.text, find(run, "rPr")
        runs.append((_unescaped(text or ""), None if font is None else _look(font)))
    return runs


def _unescaped(text: str) -> str:
    """Excel spells out control characters."""
    return _ESCAPE.sub(lambda code: chr(int(code[1], 16)).strip("\r\0"), text)


def _remarks(package: Package, sheet: str) -> Iterator[str]:
    for part in package.linked(sheet, "drawing"):
        yield from drawn_text(package, part, package.xml(part))
    for part in package.linked(sheet, "comments"):
        for comment in find_all(package.xml(part), "commentList/comment"):
            text = "".join(piece.text or "" for piece in comment.iter("{*}t"))
            yield f"[Comment on {attribute(comment, 'ref')}: {one_line(_unescaped(text))}]"
