"""A workbook as every sheet format is read into it, and the text that a model gets of it."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

from openpyxl.utils import get_column_letter

from bonsai_desktop.documents.readers.cell_values import Value, shown
from bonsai_desktop.documents.readers.document import (
    Allowance,
    Document,
    headed,
    one_line,
    repeats_across,
    table,
)
from bonsai_desktop.documents.readers.headings import (
    MERGED_ABOVE,
    MERGED_LEFT,
    SAMPLE,
    begins_table,
    covered,
)
from bonsai_desktop.documents.readers.layout import Pictures, formatted
from bonsai_desktop.documents.readers.marks import Look, hidden, marked
from bonsai_desktop.documents.readers.refusals import (
    MAX_CHARACTERS,
    RefusalCause,
    UnreadableFileError,
)
from bonsai_desktop.documents.readers.sheet_grids import sheet_grids
from bonsai_desktop.documents.tables.grid import Grid


class SheetCell(NamedTuple):
    """`text` is the value with its unit and its marks."""

    value: Value
    text: str


class Merge(NamedTuple):
    rows: range
    columns: range


@dataclass
class Sheet:
    """Rows and columns are counted from 1. Only cells that hold something are kept."""

    name: str
    hidden: bool = False
    rows: dict[int, dict[int, SheetCell]] = field(default_factory=dict)
    merges: list[Merge] = field(default_factory=list)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: list[range] = field(default_factory=list)
    # Comments, charts, pictures and text boxes, as text.
    remarks: list[str] = field(default_factory=list)
    _allowance: Allowance = field(default_factory=Allowance)

    def put(self, row: int, column: int, cell: SheetCell) -> None:
        if cell.text.strip():
            self._allowance.spend(f"{cell.text} | ")
            self.rows.setdefault(row, {})[column] = cell

    def comment(self, row: int, column: int, text: str) -> None:
        self.remarks.append(f"[Comment on {get_column_letter(column)}{row}: {one_line(text)}]")

    def columns(self) -> list[int]:
        return sorted(set().union(*self.rows.values()))

    def unmerge(self) -> None:
        """Fills the cells that a merged one covers, in the rows and columns in use."""
        rows, columns = sorted(self.rows), self.columns()
        top = next((row for row in rows if len(self.rows[row]) > 1), 0)
        for merge in sorted(self.merges, key=lambda merge: merge.rows.start):
            first = self.rows.get(merge.rows.start, {})
            if not (cell := first.get(merge.columns.start)):
                continue
            wide = repeats_across(cell.text, alone=len(first) == 1)
            across = _among(columns, merge.columns) if wide else [merge.columns.start]
            is_number = type(cell.value) in (int, float)
            beside = covered(cell.text, MERGED_LEFT, merge.rows.start == top, is_number)
            for column in across:
                text = cell.text if column == merge.columns.start else beside
                below = covered(text, MERGED_ABOVE, column == columns[0], is_number)
                below = text if text == MERGED_LEFT else below
                for row in _among(rows, merge.rows):
                    own = cell._replace(text=text if row == merge.rows.start else below)
                    self.put(row, column, _covering(own, self.rows[row].get(column)))
        self.merges.clear()


def sheet_cell(value: Value, number_format: str, look: Look) -> SheetCell:
    text = shown(value, number_format)
    # The usual way to hide a single cell.
    if number_format == ";;;":
        look |= Look.HIDDEN
    return SheetCell(value, marked([(text, look)]) if look else text)


def struck_by_rule(cells: str) -> str:
    """Conditional formatting is not worked out, so the model is told what it cannot see."""
    return f"[A rule may strike out cells in {cells}. They are not marked.]"


def workbook(sheets: Iterable[Sheet], pictures: Pictures | None = None) -> Document:
    allowance = Allowance()
    read = [(sheet, allowance.spend(_text(sheet))) for sheet in sheets]

    def grids() -> Iterator[Grid]:
        for sheet, _words in read:
            yield from sheet_grids(sheet.name, sheet.rows, sheet.hidden_rows)

    text = "".join(words for _sheet, words in read)
    return replace(formatted(text.rstrip("\n") + "\n", pictures), grids=grids)


def _among(used: list[int], span: range) -> list[int]:
    return used[bisect_left(used, span.start) : bisect_left(used, span.stop)]


def _covering(cell: SheetCell, under: SheetCell | None) -> SheetCell:
    """A covered cell may still hold a value of its own, which the sheet does not show."""
    if under is None or under.value == cell.value:
        return cell
    return cell._replace(text=f"{cell.text} {hidden(under.text)}")


def _text(sheet: Sheet) -> str:
    sheet.unmerge()
    allowance = Allowance()
    tables = "\n".join(allowance.spend(table(rows)) for rows in _tables(sheet))
    title = f"Sheet: {one_line(sheet.name)}" + ", hidden" * sheet.hidden
    return headed(title, tables + "\n".join(sheet.remarks))


def _tables(sheet: Sheet) -> Iterator[Iterator[list[str]]]:
    """Empty rows and columns are left out, unless formulas refer to places: then all are named."""
    numbers, columns = sorted(sheet.rows), sheet.columns()
    # Empty cells take room too, and scattered values make very many.
    if len(numbers) * len(columns) * len(" | ") > MAX_CHARACTERS:
        raise UnreadableFileError(RefusalCause.TEXT_SIZE)
    unseen = {column for span in sheet.hidden_columns for column in _among(columns, span)}
    cells = (cell for row in sheet.rows.values() for cell in row.values())
    named = any(cell.text.startswith("=") for cell in cells)

    def texts(number: int) -> list[str]:
        row = sheet.rows[number]
        return [
            "" if at not in row else hidden(row[at].text) if at in unseen else row[at].text
            for at in columns
        ]

    def rows(part: list[int]) -> Iterator[list[str]]:
        if named:
            yield ["", *map(get_column_letter, columns)]
        for number in part:
            mark = ["[Hidden row]"] * (number in sheet.hidden_rows)
            yield [str(number)] * named + texts(number) + mark

    gaps = [at for at in range(1, len(numbers)) if numbers[at] > numbers[at - 1] + 1]
    starts = [
        start
        for start, end in pairwise([*gaps, len(numbers)])
        if end - start > 1
        and begins_table([*map(texts, numbers[start : min(end, start + SAMPLE)])])
    ]
    for start, end in pairwise([0, *starts, len(numbers)]):
        yield rows(numbers[start:end])
