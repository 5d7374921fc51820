"""Writes the PDFs of this folder that are named after a program.

Needs LibreOffice and the DejaVu fonts, and `pip install fpdf2 reportlab uharfbuzz`.
"""

import subprocess
import tempfile
from pathlib import Path

import docx
import openpyxl
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import RGBColor
from fpdf import FPDF
from PySide6.QtGui import QGuiApplication, QPdfWriter, QTextDocument
from reportlab.pdfbase import cidfonts, pdfmetrics
from reportlab.pdfgen.canvas import Canvas

from tests.support.pdf_pages import ARABIC, HEBREW, HEBREW_STATEMENT, PROSE, STATEMENT

HERE = Path(__file__).parent


def add_flag(properties, name, **attributes):
    properties.append(OxmlElement(name, {qn(f"w:{key}"): each for key, each in attributes.items()}))


def writer(path):
    document = docx.Document()
    document.styles["Normal"].font.name = "DejaVu Sans"
    for style in ("Table Grid", None):
        table = document.add_table(0, 5, style)
        for row in STATEMENT:
            for index, (cell, text) in enumerate(zip(table.add_row().cells, row, strict=True)):
                cell.text = text
                if index > 1 and row is not STATEMENT[0]:
                    cell.paragraphs[0].alignment = WD_ALIGN_PARAGRAPH.RIGHT
        document.add_page_break()
    line = document.add_paragraph("Limit 10")
    line.add_run("6").font.superscript = True
    line.add_run(" of CO")
    line.add_run("2").font.subscript = True
    line.add_run(", price ")
    line.add_run("90").font.strike = True
    line.add_run(" 70, ")
    line.add_run("underlined").font.underline = True
    line.add_run(" and ")
    line.add_run("white").font.color.rgb = RGBColor(255, 255, 255)
    for text in (ARABIC, HEBREW):
        line = document.add_paragraph()
        add_flag(line._p.get_or_add_pPr(), "w:bidi")
        add_flag(line.add_run(text)._r.get_or_add_rPr(), "w:rFonts", cs="DejaVu Sans")
    section = document.add_section()
    section._sectPr.find(qn("w:cols")).set(qn("w:num"), "3")
    for _paragraph in range(6):
        document.add_paragraph(PROSE).alignment = WD_ALIGN_PARAGRAPH.JUSTIFY
    document.save(path)


def hebrew(path):
    document = docx.Document()

    def write(paragraph, text):
        add_flag(paragraph._p.get_or_add_pPr(), "w:bidi")
        add_flag(paragraph.add_run(text)._r.get_or_add_rPr(), "w:rFonts", cs="DejaVu Sans")

    table = document.add_table(0, 4, "Table Grid")
    add_flag(table._tbl.tblPr, "w:bidiVisual")
    for row in HEBREW_STATEMENT:
        for cell, text in zip(table.add_row().cells, row, strict=True):
            write(cell.paragraphs[0], text)
    document.add_paragraph()
    for from_right in ("0", "1"):
        section = document.add_section()._sectPr
        section.find(qn("w:cols")).set(qn("w:num"), "2")
        add_flag(section, "w:bidi", val=from_right)
        write(document.add_paragraph(), " ".join(f"{HEBREW} סעיף {each}" for each in range(45)))
    document.save(path)


def calc(path):
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.append(["Item", "Out", "Note", "In"])
    for number in range(1, 71):
        sheet.append(
            [f"Item {number}", number, "paid", None] if number % 3 else ["Gift", None, None, number]
        )
    book.save(path)


def qt():
    application = QGuiApplication(["", "-platform", "offscreen"])
    rows = "".join(
        "<tr>"
        + "".join(
            f"<td align={'right' if index > 1 else 'left'} valign=middle width=20%>{text}</td>"
            for index, text in enumerate(row)
        )
        for row in STATEMENT
    )
    document = QTextDocument()
    document.setHtml(
        f"<body style='font: 10pt \"DejaVu Sans\"'><table width=100% cellpadding=4>{rows}</table>"
        "<p style='page-break-before: always'>Limit 10<sup>6</sup> of CO<sub>2</sub>, "
        f"price <s>90</s> 70, <u>underlined</u><p dir=rtl>{ARABIC}<p dir=rtl>{HEBREW}"
        f"<p align=justify>{PROSE}"
    )
    document.print_(QPdfWriter(str(HERE / "qt.pdf")))
    application.quit()


def fpdf():
    file = FPDF()
    file.set_font("Helvetica", size=10)
    for borders in ("ALL", "HORIZONTAL_LINES", "NONE"):
        file.add_page()
        alignment = ("LEFT", "LEFT", "RIGHT", "RIGHT", "RIGHT")
        with file.table(
            STATEMENT, borders_layout=borders, text_align=alignment, line_height=4.5, padding=1
        ):
            pass
    file.add_page()
    with file.text_columns(ncols=2, text_align="J", balance=True) as columns:
        columns.write(" ".join([PROSE] * 3))
    file.add_page()
    file.add_font("DejaVu", fname="/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf")
    file.set_font("DejaVu")
    file.set_text_shaping(True)
    for text in (ARABIC, HEBREW):
        file.cell(0, 10, text, align="R", new_x="LMARGIN", new_y="NEXT")
    file.output(HERE / "fpdf2.pdf")


def reportlab():
    canvas = Canvas(str(HERE / "reportlab.pdf"))
    pdfmetrics.registerFont(cidfonts.UnicodeCIDFont("STSong-Light"))
    canvas.setFont("STSong-Light", 12)
    canvas.drawString(50, 700, "租金每月800元")
    for index, letter in enumerate("押金两个月"):
        canvas.drawString(50 + 12 * index, 680, letter)
    canvas.showPage()
    pdfmetrics.registerFont(cidfonts.UnicodeCIDFont("HeiseiMin-W3", isVertical=True))
    canvas.setFont("HeiseiMin-W3", 12)
    canvas.drawString(300, 700, "家賃は毎月八万円です")
    canvas.drawString(280, 700, "敷金は二か月分です")
    canvas.showPage()
    canvas.drawString(50, 700, "Tenant:")
    canvas.drawString(50, 670, "Pets:")
    canvas.drawString(140, 670, "Yes")
    canvas.drawString(220, 670, "No")
    canvas.drawString(50, 640, "Signed below")
    canvas.acroForm.checkbox(name="yes", x=120, y=668, size=12)
    canvas.acroForm.checkbox(name="no", x=200, y=668, size=12, checked=True)
    canvas.acroForm.textfield(name="t1", value="Anna Berg", x=120, y=695, height=18)
    canvas.save()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sources = [Path(scratch, name) for name in ("writer.docx", "calc.xlsx", "hebrew.docx")]
        writer(sources[0])
        calc(sources[1])
        hebrew(sources[2])
        profile = f"-env:UserInstallation={Path(scratch).as_uri()}/profile"
        convert = ["soffice", profile, "--headless", "--convert-to", "pdf", "--outdir", HERE]
        subprocess.run([*convert, *sources], check=True)
    qt()
    fpdf()
    reportlab()
