"""Workbooks of every format, and the headings on each page of a long table."""

import csv
import io
import random
import re
import struct
from pathlib import Path

import openpyxl
import pytest
from openpyxl.drawing.image import Image as SheetImage
from PIL import Image

from bonsai_desktop.documents.readers import excel, old_excel, open_sheet
from bonsai_desktop.documents.readers.office import Package
from bonsai_desktop.documents.readers.refusals import RefusalCause, UnreadableFileError
from tests.support.documents import compound_file, pages_of, saved, text_of, unzipped, zipped

FILES = Path(__file__).with_name("files") / "office"
READERS = {
    "xlsx": lambda data: excel.opened(Package(data), data),
    "xls": old_excel.opened,
    "ods": open_sheet.opened,
}
LEDGER = """\
[Sheet: Staff]
| Staff of the spring |  |  |  |
| Team | Name | [Hidden: Pay] | Note |
| North | Ann | [Hidden: 10] | 10^6 |
| North | Tom | [Hidden: 20] | ~~90~~ 70 |
| ~~South~~ | ~~Eva~~ | [Hidden: ~~30~~] | ~~two~~<br>~~lines~~ |
| West | Max | [Hidden: 40] |  | [Hidden row] |
[Comment on B3: On leave]

[Sheet: Values, hidden]
| Date | 2024-02-01 |
| Moment | 2024-02-01 09:30 |
| Time | 09:30 |
| Hours | 37:30:00 |
| Share | 7.5% |
| Euros | 1234.5 € |
| Debt | -5 $ |
| Weight | 2.5 kg |
| Short | 5000 |
| Code | 00501 |
| Text | 007 |
| Truth | TRUE |
| Sum | 42 |
| Error | #DIV/0! |
"""
SHEET, BOOK = "xl/worksheets/sheet1.xml", "xl/workbook.xml"


def whole(document):
    return "".join(page.text for page in document.pages())


def workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def edited(data, part, pattern, new):
    parts = unzipped(data)
    changed, count = re.subn(pattern, new, parts[part])
    assert count
    return zipped(parts | {part: changed})


@pytest.mark.parametrize("kind", READERS)
def test_every_format_gives_the_same_text(kind):
    assert whole(READERS[kind]((FILES / f"ledger.{kind}").read_bytes())) == LEDGER


@pytest.mark.parametrize("kind", READERS)
def test_styles_rules_charts_and_pictures_are_marked_in_every_format(kind):
    lines = text_of((FILES / f"tasks.{kind}").read_bytes()).splitlines()
    assert lines[1:3] == ["| ~~Paint~~ | dropped | ~~1~~ |", "| Roof | done | 2 |"]
    assert sorted(line.replace(": Picture", "") for line in lines[3:] if line[0] != "|") == [
        "[A rule may strike out cells in A2:C2. They are not marked.]",
        "[Chart]",
        "[Comment on A1: Too dear]",
        "[Picture]",
    ]


def test_a_text_box_and_a_chart_sheet_in_an_old_workbook():
    def record(code, data=b""):
        return struct.pack("<HH", code, len(data)) + data

    def part(kind, *records):
        return record(0x809, struct.pack("<HH12x", 0x600, kind)) + b"".join(records) + record(0xA)

    def listing(start):
        plan = record(0x85, struct.pack("<IBBBB", start, 0, 0, 4, 0) + b"Plan")
        sales = record(0x85, struct.pack("<IBBBB", start + len(sheet), 1, 2, 5, 0) + b"Sales")
        return part(5, record(0xE0, bytes(20)), plan, sales)

    sheet = part(
        0x10,
        record(0x5D, struct.pack("<3H20x", 0x15, 18, 6)),
        record(0x1B6, struct.pack("<10xHH4x", 11, 16)),
        record(0x3C, b"\0All in "),
        record(0x3C, b"\1" + "тыс.".encode("utf-16-le")),
        record(0x3C, bytes(16)),
    )
    stream = listing(len(listing(0))) + sheet + part(0x20)
    assert text_of(compound_file(streams={"Workbook": stream})) == (
        "[Sheet: Plan]\nAll in тыс.\n\n[Sheet: Sales, hidden]\n[Chart]\n"
    )


def test_a_merged_team_and_a_struck_row():
    assert text_of((FILES / "merged-struck.xlsx").read_bytes()) == (
        "[Sheet: Sheet]\n| Team | Name | Fee |\n| North | Anna | 10 |\n| North | Tom | 20 |\n"
        "| South | Mia | 30 |\n| ~~South~~ | ~~Old row~~ | ~~999~~ |\n"
    )


def test_a_merged_figure_stands_once_and_a_merged_year_in_each_column():
    book = workbook([["Name", 2024], [None, "In", "Out"], ["Ann", 2000, 1], ["Tom", None, 2]])
    book.active.append(["Sum", 7])
    book.active["B5"].number_format = '0" per hour"'
    for span in ("B1:C1", "B3:B4", "B5:C5"):
        book.active.merge_cells(span)
    assert text_of(saved(book)) == (
        "[Sheet: Sheet]\n| Name | 2024 | 2024 |\n|  | In | Out |\n| Ann | 2000 | 1 |\n"
        "| Tom | [Merged with above] | 2 |\n| Sum | 7 per hour | [Merged with left] |\n"
    )


def strict(parts):
    usual, other = b"schemas.openxmlformats.org/%b/2006", b"purl.oclc.org/ooxml/%b"
    for family in (b"spreadsheetml", b"officeDocument"):
        parts = {name: data.replace(usual % family, other % family) for name, data in parts.items()}
    return parts


def changed(part, pattern, new):
    return lambda parts: unzipped(edited(zipped(parts), part, pattern, new))


ODD = {
    "strict": strict,
    "backslashes": lambda parts: {name.replace("/", "\\"): data for name, data in parts.items()},
    "capitals": lambda parts: {name.upper(): data for name, data in parts.items()},
    "no content types": lambda parts: {n: data for n, data in parts.items() if n[0] != "["},
    "template": changed("[Content_Types].xml", rb"sheet\.main", b"template.main"),
    "unknown style": changed("xl/styles.xml", rb"<xf ", b'<xf colour="x" '),
    "unknown font": changed("xl/styles.xml", rb'<family val="\d+"', b'<family val="34"'),
    "lost drawing": changed("xl/worksheets/_rels/sheet1.xml.rels", rb"vmlDrawing\"", b'drawing"'),
    "no row numbers": changed(SHEET, rb'<row r="\d+"', b"<row"),
}


@pytest.mark.parametrize("change", ODD.values(), ids=ODD)
def test_oddly_saved_workbooks_read_as_the_usual_one(change):
    parts = unzipped((FILES / "ledger.xlsx").read_bytes())
    parts = {name: data for name, data in parts.items() if not name.endswith(".vml")}
    assert text_of(zipped(change(parts))) == LEDGER


def test_dates_of_other_calendars_and_editions():
    book = workbook([[45323, 45323]])
    book.active["A1"].number_format = book.active["B1"].number_format = "mm-dd-yy"
    data = edited(saved(book), SHEET, rb'(r="B1" s="1" t=)"n"><v>45323', rb'\1"d"><v>2024-03-04')
    japanese = edited(data, "xl/styles.xml", rb'numFmtId="14"', b'numFmtId="31"')
    assert text_of(data) == text_of(japanese) == "[Sheet: Sheet]\n| 2024-02-01 | 2024-03-04 |\n"
    mac = edited(data, BOOK, rb"<workbookPr\b", b'<workbookPr date1904="1"')
    assert text_of(mac) == "[Sheet: Sheet]\n| 2028-02-02 | 2024-03-04 |\n"


def test_a_formula_that_was_filled_down_names_its_own_row():
    data = edited(
        saved(workbook([[1, "=A1*2"], [2, "=0"]])), SHEET, rb"<f>", b'<f t="shared" si="0">'
    )
    assert text_of(edited(data, SHEET, rb">0</f>", b"/>")).endswith("| 2 | 2 | =A2*2 |\n")


def test_a_merge_over_the_whole_sheet_costs_only_the_cells_in_use():
    merge = b'</sheetData><mergeCells><mergeCell ref="B1:XFD1048576"/></mergeCells>'
    data = edited(
        saved(workbook([["a", "all"], ["b"], ["c", "old"]])), SHEET, b"</sheetData>", merge
    )
    assert text_of(data) == "[Sheet: Sheet]\n| a | all |\n| b | all |\n| c | all [Hidden: old] |\n"


def test_values_scattered_over_millions_of_cells_are_refused():
    book = workbook([])
    for at in range(1, 3_000):
        book.active.cell(at, at, 1)
    with pytest.raises(UnreadableFileError) as refused:
        text_of(saved(book))
    assert refused.value.cause == RefusalCause.TEXT_SIZE


def test_a_picture_on_a_sheet_is_a_figure():
    book = workbook([["Plan"]])
    book.active.add_image(SheetImage(io.BytesIO(saved(Image.new("RGB", (90, 60)), format="PNG"))))
    (figure,) = READERS["xlsx"](saved(book)).figures()
    assert Image.open(io.BytesIO(figure.draw(9_999))).size == (90, 60)


def open_document(rows, styles=""):
    names = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "style")
    )
    grid = (
        f'<office:spreadsheet><table:table table:name="S">{rows}</table:table></office:spreadsheet>'
    )
    parts = f"<office:styles>{styles}</office:styles><office:body>{grid}</office:body>"
    return f"<office:document {names}>{parts}</office:document>".encode()


@pytest.mark.parametrize(
    ("family", "cell"),
    [
        ("table-cell", ' table:style-name="Gone"><text:p>9</text:p>'),
        ("paragraph", '><text:p text:style-name="Gone">9</text:p>'),
        ("text", '><text:p><text:span text:style-name="Gone">9</text:span></text:p>'),
    ],
)
def test_a_number_is_struck_out_by_any_style_though_its_parent_has_no_line(family, cell):
    styles = (
        f'<style:style style:name="Plain" style:family="{family}">'
        '<style:text-properties style:text-line-through-style="none"/></style:style>'
        f'<style:style style:name="Gone" style:family="{family}" style:parent-style-name="Plain">'
        '<style:text-properties style:text-line-through-type="single"/></style:style>'
    )
    cell = f'<table:table-cell office:value-type="float" office:value="9"{cell}</table:table-cell>'
    data = open_document(f"<table:table-row>{cell}</table:table-row>", styles)
    assert whole(open_sheet.opened(data)) == "[Sheet: S]\n| ~~9~~ |\n"


def repeated(rows, columns, text):
    cell = f'table:number-columns-repeated="{columns}"><text:p>{text}</text:p></table:table-cell>'
    line = f'table:number-rows-repeated="{rows}"><table:table-cell {cell}'
    return f"<table:table-row {line}</table:table-row>"


def test_repeated_cells_are_read_if_few_skipped_if_empty_and_refused_if_endless():
    rows = repeated(2, 2, "a") + repeated(10**9, 10**9, "") + repeated(1, 1, "z")
    assert whole(open_sheet.opened(open_document(rows))) == (
        "[Sheet: S]\n| a | a |\n| a | a |\n| z |  |\n"
    )
    with pytest.raises(UnreadableFileError) as refused:
        open_sheet.opened(open_document(repeated(10**6, 10**4, "a")))
    assert refused.value.cause == RefusalCause.TEXT_SIZE


def test_a_locked_open_document_sheet():
    with pytest.raises(UnreadableFileError) as refused:
        open_sheet.opened(zipped({"META-INF/manifest.xml": "<encryption-data/>"}))
    assert refused.value.cause == RefusalCause.LOCKED


PAYMENTS = [[f"Payee {n}", n * n % 97, n * 7 % 13, n % 5] for n in range(300)]
NAMES = ["Name", "Paid in", "Paid out", "Fee"]
TOPS = {
    "plain": ([], [NAMES]),
    "title": ([["Statement"], ["Account", 12345678], []], [NAMES]),
    "years": ([], [[None, 2022, 2023, 2024]]),
    "steps": ([], [["Hour", 0, 6, 12]]),
    "sizes": ([], [["Name", "Small", "Large", "12 kg"]]),
    "two rows": ([["Statement"]], [[None, "Paid", "Paid", None], ["Name", "In", "Out", "Fee"]]),
    "groups": ([], [[None, 2023, None, 2024], ["Name", "In", "Out", "In"]]),
    "units": ([], [NAMES, [None, "EUR", "EUR", "USD"]]),
    "none": ([], []),
}


def line(row):
    return "| " + " | ".join("" if cell is None else str(cell) for cell in row) + " |\n"


@pytest.mark.parametrize(("title", "headings"), TOPS.values(), ids=TOPS)
def test_every_page_of_a_sheet_has_its_name_and_headings(title, headings):
    first, *others = pages_of(saved(workbook(title + headings + PAYMENTS)))[1]
    top = "[Sheet: Sheet, continued]\n" + "".join(map(line, headings))
    assert len(others) > 2
    assert all(page.startswith(f"{top}| Payee ") for page in others)
    rest = "".join(page.removeprefix(top) for page in others)
    assert (first + rest).endswith("".join(map(line, headings + PAYMENTS)))


def as_csv(rows, delimiter=","):
    output = io.StringIO()
    csv.writer(output, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return output.getvalue()


@pytest.mark.parametrize("save", [lambda r: saved(workbook(r)), lambda r: as_csv(r).encode()])
def test_a_second_table_below_has_its_own_headings(save):
    stock = [
        ["Stock"],
        ["Item", "Bought", "Sold", "Left"],
        *([f"Box {n}", 9, n, 1] for n in range(300)),
    ]
    pages = pages_of(save([NAMES, *PAYMENTS, [], *stock]))[1]
    tops = {
        tuple(re.search(r"\w+", row)[0] for row in page.splitlines()[1:3]) for page in pages[1:]
    }
    assert {("Name", "Payee"), ("Item", "Box")} <= tops
    assert not tops & {("Name", "Box"), ("Item", "Payee")}


def test_a_row_without_figures_after_a_gap_heads_nothing():
    rows = [NAMES, *PAYMENTS[:50], [], ["Payee X", "unpaid"], *PAYMENTS]
    assert pages_of(saved(workbook(rows)))[1][-1].splitlines(True)[1] == line(NAMES)


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize(("title", "headings"), list(TOPS.values())[:-1], ids=list(TOPS)[:-1])
def test_every_page_of_a_csv_has_its_headings_and_whole_records(delimiter, title, headings):
    chance = random.Random(1)
    notes = ["Payee", 'Payee, "the second"', "Payee;\nfloor 2,\n\nback door"]
    rows = [[chance.choice(notes), f"{a},50", *rest] for _name, a, *rest in PAYMENTS]
    text, top = as_csv(title + headings + rows, delimiter), as_csv(headings, delimiter)
    first, *others = pages_of(text.encode())[1]
    top = f"[Table, continued]\n{top}"
    assert len(others) > 2
    assert all(re.match(re.escape(top) + '"?Payee', page) for page in others)
    assert first + "".join(page.removeprefix(top) for page in others) == text


def test_a_csv_of_words_alone_repeats_its_headings():
    pages = pages_of(as_csv([["Name", "Town"], *[["Ann Berg", "Porto"]] * 999]).encode())[1]
    assert pages[-1].startswith("[Table, continued]\nName,Town\nAnn Berg,Porto\n")


@pytest.mark.parametrize(
    "text",
    [
        "Dear Ann, hello\n" + "It rained, so we stayed in, and read.\n" * 400,
        "Berg, Ann\n" + "Hale, Tom\n" * 999,
        "INFO 2024-02-01 09:30:00,123 started\n" * 400,
        '{"a":1,"b":2}\n' * 999,
        "int main() {\n" + "\tadd(1,2,3);\n" * 999,
        "all:\tone\n" + "\techo 1\n\n\n" * 999,
        "| a | b |\n|-|-|\n" + "| x | 1 |\n" * 999,
        as_csv(PAYMENTS),
        'a,b\n"' + "never closed, 1\n" * 20_000,
    ],
    ids=["prose", "names", "log", "json", "code", "make", "markdown", "no headings", "quote"],
)
def test_other_text_stays_as_it_is(text):
    assert text_of(text.encode()) == text
