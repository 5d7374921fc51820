"""PDF, Word, Excel and PowerPoint, and what is refused. Read in this process."""

import datetime
import gzip
import io
import struct
import zlib

import docx
import openpyxl
import pptx
import pytest
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from openpyxl.comments import Comment
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from bonsai_desktop.documents.readers.jobs import Copy, Form, ReadRequest
from bonsai_desktop.documents.readers.office import MAX_NODES
from bonsai_desktop.documents.readers.refusals import (
    MAX_CHARACTERS,
    RefusalCause,
    UnreadableFileError,
    refusal,
)
from bonsai_desktop.documents.readers.worker import read
from tests.support.documents import (
    compound_file,
    locked_pdf,
    pages_of,
    pdf,
    saved,
    text_of,
    unzipped,
    zipped,
)

RED = Image.new("RGB", (60, 80), "red")
PNG = saved(RED, format="PNG")
OFFICE = "http://schemas.openxmlformats.org"
NAMES = (
    f'xmlns:w="{OFFICE}/wordprocessingml/2006/main" xmlns:m="{OFFICE}/officeDocument/2006/math"'
    f' xmlns:mc="{OFFICE}/markup-compatibility/2006"'
)


def edited(data, part, old, new):
    parts = unzipped(data)
    assert old in parts[part]
    return zipped(parts | {part: parts[part].replace(old, new)})


def test_a_pdf_of_text_scans_and_blank_pages():
    read_by_machine = "The words of the scan, as its scanner read them.\n" * 4
    pages = ["Café\nsecond line", RED, "", (RED, "Scanned with an app"), (RED, read_by_machine)]
    facts, texts = pages_of(b"Content-Type: application/pdf\n\n" + pdf(*pages), "file.txt")
    assert texts == [
        "[Page 1]\nCafé\nsecond line\n\n",
        "[Page 2]\n\n",
        "[Page 3]\n\n",
        "[Page 4]\nScanned with an app\n\n",
        f"[Page 5]\n{read_by_machine}\n",
    ]
    assert (facts["scans"], len(facts["page_tokens"])) == ([2, 4], 5)


def test_what_was_filled_into_a_pdf_or_noted_on_it():
    notes = [
        "/Type/Annot/Subtype/Widget/FT/Tx/T(Name)/V(Ada)/Rect[9 9 99 29]",
        "/Type/Annot/Subtype/Widget/FT/Btn/T(Married)/V/Off/AS/Off/Rect[9 39 19 49]",
        "/Type/Annot/Subtype/Text/Contents(Check this)/Rect[9 59 19 69]",
    ]
    data = pdf("Form", notes=notes, catalogue="/AcroForm<</Fields[4 0 R 5 0 R]>>")
    assert text_of(data) == "[Page 1]\nForm\n[Field Name: Ada]\n[Comment: Check this]\n\n"


def test_word_in_reading_order():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Draft"
    document.sections[0].footer.paragraphs[0].text = "Acme"
    document.add_heading("Terms", 2)
    for text, style in [("One", "List Number"), ("Dot", "List Bullet"), ("Two", "List Number")]:
        document.add_paragraph(text, style)
    grid = document.add_table(3, 3)
    grid.cell(0, 0).merge(grid.cell(0, 1)).text = "Wide"
    grid.cell(1, 0).merge(grid.cell(2, 0)).text = "Tall"
    grid.cell(0, 2).text, grid.cell(1, 1).text = "Sum", "a\nb"
    grid.cell(2, 2).add_table(1, 1).cell(0, 0).text = "Inner"
    document.add_comment(document.add_paragraph("After\tit").runs, "Why?", author="Ada")
    document.add_picture(io.BytesIO(PNG))
    assert text_of(saved(document)) == (
        "[Header]\nDraft\n\n## Terms\n1. One\n- Dot\n2. Two\n\n"
        "| Wide | Wide | Sum |\n| Tall | a<br>b |  |\n| Tall |  | \\| Inner \\| |\n\n"
        "After\tit[^comment 0]\n[Picture]\n\n[Footer]\nAcme\n\n[^comment 0]: (Ada) Why?\n"
    )


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def word(*paragraphs):
    document = docx.Document()
    for inside in paragraphs:
        document.element.body[-1].addprevious(parse_xml(f"<w:p {NAMES}>{inside}</w:p>"))
    return document


def test_words_changes_boxes_fields_formulas_and_footnotes():
    box = f"<w:txbxContent><w:p>{run('Boxed')}</w:p></w:txbxContent>"
    document = word(
        f"{run('Pay ')}<w:del><w:r><w:delText>5</w:delText></w:r></w:del><w:ins>{run(6)}</w:ins>"
        f'<w:moveFrom>{run("moved")}</w:moveFrom><w:r><w:footnoteReference w:id="2"/></w:r>',
        f"<w:r><mc:AlternateContent><mc:Choice>{box}</mc:Choice>"
        f"<mc:Fallback>{box}</mc:Fallback></mc:AlternateContent></w:r>",
        f"<w:r><w:instrText>DATE</w:instrText></w:r><w:sdt><w:sdtContent>{run('Today')}"
        "</w:sdtContent></w:sdt>",
        f"<m:oMath><m:f><m:num>{run('a')}</m:num><m:den>{run('b')}</m:den></m:f></m:oMath>",
    )
    notes = (
        f'<w:footnotes {NAMES}><w:footnote w:id="0" w:type="separator"><w:p>{run("-")}</w:p>'
        f'</w:footnote><w:footnote w:id="2"><w:p>{run(" Net")}</w:p></w:footnote></w:footnotes>'
    )
    part = Part(PackURI("/word/footnotes.xml"), "text/xml", notes.encode(), document.part.package)
    document.part.relate_to(part, f"{OFFICE}/officeDocument/2006/relationships/footnotes")
    assert text_of(saved(document)) == (
        "Pay [Deleted: 5][Inserted: 6][^2]\n\n[Text box]\nBoxed\nToday\n(a)/(b)\n\n[^2]: Net\n"
    )


def test_clauses_have_the_numbers_that_word_shows():
    items = [(90, 0), (90, 1), (90, 1), (90, 2), (90, 0), (90, 1), (91, 0)]
    document = word(
        *(
            f'<w:pPr><w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{key}"/></w:numPr></w:pPr>'
            + run("x")
            for key, level in items
        )
    )
    forms = [("upperRoman", "%1."), ("decimal", "%1.%2"), ("lowerLetter", "(%3)")]
    levels = "".join(
        f'<w:lvl w:ilvl="{at}"><w:numFmt w:val="{form}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for at, (form, text) in enumerate(forms)
    )
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="9"/></w:lvlOverride>'
    for entry in (
        f'<w:abstractNum {NAMES} w:abstractNumId="90">{levels}</w:abstractNum>',
        f'<w:num {NAMES} w:numId="90"><w:abstractNumId w:val="90"/></w:num>',
        f'<w:num {NAMES} w:numId="91"><w:abstractNumId w:val="90"/>{restart}</w:num>',
    ):
        document.part.numbering_part.element.append(parse_xml(entry))
    assert text_of(saved(document)) == "I. x\n  I.1 x\n  I.2 x\n    (a) x\nII. x\n  II.1 x\nIX. x\n"


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (datetime.date(2024, 2, 1), "dd/mm/yyyy", "2024-02-01"),
        (datetime.datetime(2024, 2, 1, 9, 30), "m/d/yy h:mm", "2024-02-01 09:30"),
        (datetime.time(9, 30), "h:mm", "09:30"),
        (datetime.timedelta(hours=37.5), "[h]:mm", "37:30:00"),
        (0.075, "0.0%", "7.5%"),
        (7, '0"%"', "7 %"),
        (0.1 + 0.2, "General", "0.3"),
        (1234.5, "#,##0.00 [$€-407]", "1234.5 €"),
        (-5, '_("$"* #,##0_);_("$"* (#,##0)', "-5 $"),
        (5000, '0,"K"', "5000"),
        (501, "00000", "00501"),
        (False, "General", "FALSE"),
    ],
)
def test_cells_mean_what_they_do_in_excel(value, number_format, shown):
    book = workbook([value])
    book.active["A1"].number_format = number_format
    assert text_of(saved(book)) == f"[Sheet: Sheet]\n| {shown} |\n"


def test_every_sheet_however_far_its_cells_lie_apart():
    book = workbook(["a", None, "c"], [], [None, 2])
    book.active["XFD1048576"] = "far"
    book.active["A1"].comment = Comment("Check", "Ada")
    book.create_sheet("Secret").append(["s"])
    book["Secret"].sheet_state = "hidden"
    data = edited(saved(book), "xl/worksheets/sheet1.xml", b"A1:XFD1048576", b"A1")
    assert text_of(data) == (
        "[Sheet: Sheet]\n| a |  | c |  |\n|  | 2 |  |  |\n|  |  |  | far |\n"
        "[Comment on A1: Check]\n\n[Sheet: Secret, hidden]\n| s |\n"
    )


def test_a_formula_stands_in_where_no_result_was_saved():
    data, sheet = saved(workbook([], [2, "=A2*2"])), "xl/worksheets/sheet1.xml"
    formula = "[Sheet: Sheet]\n|  | A | B |\n| 2 | 2 | =A2*2 |\n"
    assert text_of(data) == text_of(edited(data, sheet, b"<v></v>", b"<v>0</v>")) == formula
    assert text_of(edited(data, "xl/workbook.xml", b'fullCalcOnLoad="1"', b"")) == formula
    assert text_of(edited(data, sheet, b"<v></v>", b"<v>4</v>")) == "[Sheet: Sheet]\n| 2 | 4 |\n"


def test_slides_with_tables_groups_charts_and_notes():
    deck = pptx.Presentation()
    first, second = (deck.slides.add_slide(deck.slide_layouts[n]) for n in (5, 6))
    grid = first.shapes.add_table(1, 2, 0, 900, 99, 99).table
    grid.cell(0, 0).text, grid.cell(0, 1).text = "a", "b"
    first.shapes.add_group_shape().shapes.add_textbox(0, 100, 9, 9).text_frame.text = "In\va group"
    first.shapes.title.text, first.notes_slide.notes_text_frame.text = "Plan", "Smile"
    figures = CategoryChartData()
    figures.categories = ["May", "June"]
    figures.add_series("Sales", [3, 4])
    second.shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 99, 99, figures)
    second.element.set("show", "0")
    assert pages_of(saved(deck))[1] == [
        "[Slide 1]\n# Plan\nIn\na group\n| a | b |\n[Notes]\nSmile\n\n",
        "[Slide 2, hidden]\n[Chart]\n|  | May | June |\n| Sales | 3 | 4 |\n\n",
    ]


def only_an_icon():
    document = docx.Document()
    document.add_picture(io.BytesIO(saved(RED.resize((16, 16)), format="PNG")))
    return saved(document)


def claiming_a_gigabyte():
    data = bytearray(saved(workbook([1])))
    struct.pack_into("<I", data, data.rindex(b"PK\1\2") + 24, 1_000_000_001)
    return bytes(data)


def claiming_400_megapixels():
    header = b"IHDR" + struct.pack(">II", 20_000, 20_000) + PNG[24:29]
    return PNG[:12] + header + struct.pack(">I", zlib.crc32(header)) + PNG[33:]


def with_millions_of_tags():
    return edited(
        saved(word()), "word/document.xml", b"<w:body>", b"<w:body>" + b"<a/>" * MAX_NODES
    )


REFUSED = {
    "spaces": (lambda: b" \r\n", RefusalCause.NO_TEXT),
    "blank pdf": (lambda: pdf(""), RefusalCause.NO_TEXT),
    "blank docx": (lambda: saved(docx.Document()), RefusalCause.NO_TEXT),
    "blank xlsx": (lambda: saved(workbook()), RefusalCause.NO_TEXT),
    "blank pptx": (lambda: saved(pptx.Presentation()), RefusalCause.NO_TEXT),
    "pictures": (only_an_icon, RefusalCause.ONLY_PICTURES),
    "zeros": (lambda: bytes(999), RefusalCause.DAMAGED),
    "cut png": (lambda: PNG[:80], RefusalCause.DAMAGED),
    "cut jpeg": (lambda: saved(RED, format="JPEG")[:-30], RefusalCause.DAMAGED),
    "cut heic": (lambda: b"\0\0\0\x18ftypheic" + bytes(99), RefusalCause.DAMAGED),
    "cut svg": (lambda: b"<svg><rect", RefusalCause.DAMAGED),
    "cut pdf": (lambda: pdf("Hello")[:90], RefusalCause.DAMAGED),
    "cut docx": (lambda: saved(docx.Document())[:-99], RefusalCause.DAMAGED),
    "locked pdf": (locked_pdf, RefusalCause.LOCKED),
    "locked docx": (
        lambda: compound_file("EncryptionInfo", "EncryptedPackage"),
        RefusalCause.LOCKED,
    ),
    "Word 6": (
        lambda: compound_file(streams={"WordDocument": b"\xdc\xa5" * 999}),
        RefusalCause.OLD_WORD,
    ),
    "ppt": (lambda: compound_file("PowerPoint Document"), RefusalCause.OLD_POWERPOINT),
    "pages": (lambda: zipped({"Index/Document.iwa": ""}), RefusalCause.OTHER_DOCUMENT),
    "raw": (lambda: saved(RED, format="TIFF", tiffinfo={254: 1}), RefusalCause.OTHER_PICTURE),
    "gzip": (lambda: gzip.compress(b"a"), RefusalCause.ARCHIVE),
    "mp4": (lambda: b"\0\0\0\x18ftypmp42" + bytes(99), RefusalCause.RECORDING),
    "exe": (lambda: b"MZ\x90" + bytes(99), RefusalCause.PROGRAM),
    "binary": (lambda: bytes(range(256)), RefusalCause.UNKNOWN),
    "bomb": (claiming_a_gigabyte, RefusalCause.UNPACKED_SIZE),
    "vast": (claiming_400_megapixels, RefusalCause.PIXELS),
    "tangle": (with_millions_of_tags, RefusalCause.MEMORY),
    "endless": (lambda: b"a" * (MAX_CHARACTERS + 1), RefusalCause.TEXT_SIZE),
}


@pytest.mark.parametrize(("make", "cause"), REFUSED.values(), ids=REFUSED)
def test_each_refusal_has_its_true_cause(make, cause):
    with pytest.raises(UnreadableFileError) as refused:
        read(make(), ReadRequest([Copy(Form.VIEW, 99), Copy(Form.TEXT, 0)]))
    assert refused.value.cause == cause


def test_a_locked_office_file_is_not_taken_for_an_old_one():
    def words(streams):
        with pytest.raises(UnreadableFileError) as refused:
            read(compound_file(streams=streams), ReadRequest([Copy(Form.TEXT, 0)]))
        problem = refusal(refused.value.cause, "It")
        return f"{problem.what} {problem.advice}"

    # Word, Excel and PowerPoint all put a locked file into this container.
    locked = {
        "\6DataSpaces/Version": b"1",
        "EncryptionInfo": b"\4\0",
        "EncryptedPackage": bytes(5_000),
    }
    assert words(locked) == (
        "It is locked with a password. Open it, save a copy without the password, and attach that."
    )
    assert words({"WordDocument": bytes(5_000), "ObjectPool/_1/EncryptedPackage": b"1"}) == (
        "It is in Word's old format. Open it, save it as .docx or PDF, and attach that."
    )


def test_each_cause_names_the_file_and_a_next_step():
    problems = [refusal(cause, "{my} file") for cause in RefusalCause]
    assert all(each.what.startswith("{my} file ") and each.advice for each in problems)
    assert len({each.what for each in problems}) == len(RefusalCause)
