"""Writes ledger.*, tasks.*, marks.* and slides.* beside itself. Needs LibreOffice's `soffice`.

python tests/documents/files/office/make.py
"""

import datetime
import io
import subprocess
import tempfile
from pathlib import Path

import docx
import openpyxl
import pptx
from docx.enum.style import WD_STYLE_TYPE
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.chart import BarChart, Reference
from openpyxl.comments import Comment
from openpyxl.drawing.image import Image as SheetImage
from openpyxl.formatting.rule import FormulaRule
from openpyxl.styles import Font, NamedStyle
from PIL import Image

VALUES = [
    ("Date", datetime.date(2024, 2, 1), "dd/mm/yyyy"),
    ("Moment", datetime.datetime(2024, 2, 1, 9, 30), "m/d/yy h:mm"),
    ("Time", datetime.time(9, 30), "h:mm"),
    ("Hours", datetime.timedelta(hours=37.5), "[h]:mm"),
    ("Share", 0.075, "0.0%"),
    ("Euros", 1234.5, "#,##0.00 [$€-407]"),
    ("Debt", -5, '"$"#,##0.00_);[Red]("$"#,##0.00)'),
    ("Weight", 2.5, '0.0" kg"'),
    ("Short", 5000, '0,"K"'),
    ("Code", 501, "00000"),
    ("Text", "007", "@"),
    ("Truth", True, "General"),
    ("Sum", "=2*21", "General"),
    ("Error", "=1/0", "General"),
]


def picture():
    output = io.BytesIO()
    Image.new("RGB", (90, 60), "blue").save(output, "PNG")
    return output


def ledger():
    book = openpyxl.Workbook()
    staff = book.active
    staff.title = "Staff"
    power = CellRichText("10", TextBlock(InlineFont(vertAlign="superscript"), "6"))
    price = CellRichText(TextBlock(InlineFont(strike=True), "90"), " 70")
    for row in [
        ["Staff of the spring"],
        ["Team", "Name", "Pay", "Note"],
        ["North", "Ann", 10, power],
        [None, "Tom", 20, price],
        ["South", "Eva", 30, "two\nlines"],
        ["West", "Max", 40],
    ]:
        staff.append(row)
    staff.merge_cells("A1:D1")
    staff.merge_cells("A3:A4")
    for cell in staff[5]:
        cell.font = Font(strike=True)
    staff.row_dimensions[6].hidden = staff.column_dimensions["C"].hidden = True
    staff["B3"].comment = Comment("On leave", "")
    values = book.create_sheet("Values")
    for row, (label, value, number_format) in enumerate(VALUES, 1):
        values.append([label, value])
        values.cell(row, 2).number_format = number_format
    values.sheet_state = "hidden"
    return book


def tasks():
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title = "To do"
    for row in [["Paint", "dropped", 1], ["Roof", "done", 2]]:
        sheet.append(row)
    sheet["A1"].style = sheet["C1"].style = NamedStyle("Dropped", Font(strike=True))
    sheet["A1"].comment = Comment("Too dear", "")
    for cells, font in [("A1:C1", Font(bold=True)), ("A2:C2", Font(strike=True))]:
        sheet.conditional_formatting.add(cells, FormulaRule(['$B2="done"'], font=font))
    chart = BarChart()
    chart.add_data(Reference(sheet, 3, 1, 3, 2))
    sheet.add_chart(chart, "E1")
    sheet.add_image(SheetImage(picture()), "E20")
    return book


def marks():
    document = docx.Document()
    document.styles.add_style("Power", WD_STYLE_TYPE.CHARACTER).font.superscript = True
    document.styles.add_style("Dropped", WD_STYLE_TYPE.PARAGRAPH).font.strike = True
    line = document.add_paragraph("10")
    line.add_run("6", "Power")
    line.add_run(" of H")
    line.add_run("2").font.subscript = True
    line.add_run("O for ")
    line.add_run("90").font.double_strike = True
    line.add_run(" 70.")
    line.add_run(" Ask for more.").font.hidden = True
    document.add_paragraph("No pets.", "Dropped")
    grid = document.add_table(3, 3)
    fill(grid)
    document.add_picture(picture())
    return document


def slides():
    deck = pptx.Presentation()
    first, second = (deck.slides.add_slide(deck.slide_layouts[6]) for _ in range(2))
    line = first.shapes.add_textbox(0, 0, 4_000_000, 500_000).text_frame.paragraphs[0]
    for text, look in [
        ("10", {}),
        ("6", {"baseline": "30000"}),
        (" of H", {}),
        ("2", {"baseline": "-25000"}),
        ("O for ", {}),
        ("90", {"strike": "sngStrike"}),
        (" 70.", {}),
    ]:
        run = line.add_run()
        run.text = text
        run.font._element.attrib.update(look)
    fill(first.shapes.add_table(3, 3, 0, 900_000, 4_000_000, 2_000_000).table)
    second.shapes.add_picture(picture(), 0, 0)
    second.element.set("show", "0")
    return deck


def fill(grid):
    grid.cell(0, 1).merge(grid.cell(0, 2))
    grid.cell(1, 0).merge(grid.cell(2, 0))
    texts = {(0, 0): "Team", (0, 1): "Name", (1, 0): "North"}
    texts |= {(1, 1): "Ann", (1, 2): "Berg", (2, 1): "Tom", (2, 2): "Hale"}
    for place, text in texts.items():
        grid.cell(*place).text = text


def main():
    with tempfile.TemporaryDirectory() as folder:
        profile = f"-env:UserInstallation={Path(folder, 'profile').as_uri()}"
        for name, content, kinds in [
            ("ledger.xlsx", ledger(), ["xlsx", "xls", "ods"]),
            ("tasks.xlsx", tasks(), ["xlsx", "xls", "ods"]),
            ("marks.docx", marks(), ["docx", "html:HTML (StarWriter):EmbedImages"]),
            ("slides.pptx", slides(), ["pptx"]),
        ]:
            content.save(source := str(Path(folder, name)))
            for kind in kinds:
                target = ["--convert-to", kind, "--outdir", str(Path(__file__).parent)]
                subprocess.run(["soffice", profile, "--headless", *target, source], check=True)


if __name__ == "__main__":
    main()
