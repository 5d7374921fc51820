"""One reply or one table, taken out of the window."""

import contextlib
import io
import sys
import time
import zipfile

import docx
import openpyxl
import pypdfium2
import pytest
from PySide6.QtCore import QDateTime, QLocale, QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QFileDialog, QWidget
from qasync import asyncWrap

from bonsai_desktop.chat.records import Message, Role
from bonsai_desktop.chat.transfer.spreadsheet import Figure, as_xlsx
from bonsai_desktop.chat.transfer.table_cells import cells_of
from bonsai_desktop.chat.transfer.word import as_docx
from bonsai_desktop.ui.chat.print_layout import paper_colours
from bonsai_desktop.ui.chat.printing import print_reply
from bonsai_desktop.ui.transcript.clipboard import table_data
from bonsai_desktop.ui.transcript.document import MessageDocument
from bonsai_desktop.ui.transcript.stamp import stamp_of
from tests.support.pictures import solid
from tests.support.replies import pieces
from tests.support.waiting import until

LETTER = "Ann Lee\n4 Mill Lane\n\nDear Sir,\n\nThe kettle **leaks**."
TABLE = "| Item | Code | Price |\n|-|-|-:|\n| Kettle | 007 | $1,200.50 |\n| Lid | 12 | -$3.00 |"
WORDY = (
    "| Transactions | Description | Notes | Account |\n|-|-|-|-|\n"
    "| 12 | illicitly WWWWWWW and a good many more words, which go on and on for a while "
    "| `minimum_illicit_fill` **Rechtsschutz**versicherung | 1\u00a0200\u00a0000 is due at once |"
)


def word(markdown, pictures=()):
    return docx.Document(io.BytesIO(as_docx(pieces(markdown), pictures)))


def pdf_text(path):
    with contextlib.closing(pypdfium2.PdfDocument(path)) as pdf:
        return " ".join(page.get_textpage().get_text_range() for page in pdf).split()


def column(*texts, decimal_point="."):
    table = "| h | x |\n|-|-|\n" + "".join(f"| {text} | x |\n" for text in texts)
    return [row[0] for row in cells_of(pieces(table), decimal_point)[1:]]


async def choose(driver, path, typed=""):
    dialog = await driver.dialog(QFileDialog)
    assert dialog.selectedFiles()[0].endswith(path.suffix)
    dialog.fileSelected.emit(str(path.with_name(typed or path.name)))
    dialog.reject()


async def test_a_reply_and_its_table_are_saved_without_the_chat(open_window, tmp_path):
    driver = await open_window()
    await driver.ask("Hi")
    reply = Message(100, None, Role.ASSISTANT, f"{LETTER}\n\n{TABLE}", model="Tiny")
    reply.thinking, reply.created, reply.tokens_per_second = "Pondering", time.time(), 12.4
    driver.transcript.show_messages([Message(99, None, Role.USER, "Complain"), reply])
    for label, name in (("Word", "a.docx"), ("PDF", "a.pdf"), ("Markdown", "a.md")):
        await driver.click("Save or print")
        await driver.pick(f"Save as {label}")
        await choose(driver, tmp_path / name)
        await driver.sees(f"Saved as {name}.", 20)
    paragraphs = [each.text for each in docx.Document(tmp_path / "a.docx").paragraphs]
    assert paragraphs == ["Ann Lee\n4 Mill Lane", "Dear Sir,", "The kettle leaks."]
    cells = "Item Code Price Kettle 007 $1,200.50 Lid 12 -$3.00"
    assert pdf_text(tmp_path / "a.pdf") == [*" ".join(paragraphs).split(), *cells.split()]
    assert pieces((tmp_path / "a.md").read_text(encoding="utf-8")) == pieces(reply.text)

    await driver.click("Copy table")
    copied = QApplication.clipboard().mimeData()
    assert copied.text() == "Item\tCode\tPrice\nKettle\t007\t$1,200.50\nLid\t12\t-$3.00\n"
    assert "<td>Kettle</td>" in copied.html() and 'sdnum="1033;0;@">007<' in copied.html()
    await driver.click("Save as spreadsheet")
    await choose(driver, tmp_path / "For Mr. Lee.xlsx", typed="For Mr. Lee")
    await driver.sees("Saved as For Mr. Lee.xlsx.")
    saved = list(openpyxl.load_workbook(tmp_path / "For Mr. Lee.xlsx").active.values)
    assert saved[1:] == [("Kettle", "007", 1200.5), ("Lid", "12", -3)]

    await driver.click("Save or print")
    await driver.pick("Save as Word")
    await choose(driver, tmp_path / "a.md" / "b.docx")
    await driver.sees("cannot write")


async def test_time_and_speed_show_under_the_pointer_and_with_the_focus(open_window):
    driver = await open_window()
    await driver.ask("Hi")
    driver.transcript.show_messages(
        [
            Message(99, None, Role.USER, "Hi", created=time.time()),
            Message(100, 99, Role.ASSISTANT, "Yes", created=time.time(), tokens_per_second=12.4),
        ]
    )
    handle, rows = driver.window.windowHandle(), driver.transcript.rows

    async def point_at(widget):
        await asyncWrap(QTest.mouseMove, handle, widget.mapTo(driver.window, QPoint(9, 9)))

    await point_at(driver.editor)
    await until(lambda: "Today, " not in driver.words() and "tokens/s" not in driver.words())
    places = [row.geometry() for row in rows.values()]
    await point_at(rows[1].body)
    await driver.sees("tokens/s", 5)
    await point_at(rows[0])
    await until(lambda: "Today, " in driver.words() and "tokens/s" not in driver.words())
    assert [row.geometry() for row in rows.values()] == places
    await point_at(driver.editor)
    rows[1].setFocus(Qt.FocusReason.TabFocusReason)
    await driver.sees("tokens/s", 5)
    assert rows[1].accessibleDescription() == stamp_of(driver.transcript.messages[1])


def test_older_messages_name_their_day(qt):
    def stamp(moment):
        return stamp_of(Message(1, None, Role.USER, created=moment.toSecsSinceEpoch()))

    now = QDateTime.currentDateTime()
    assert stamp(now.addDays(-1)).startswith("Yesterday, ")
    day = QLocale().toString(now.addDays(-9).date(), QLocale.FormatType.ShortFormat)
    assert stamp(now.addDays(-9)).startswith(f"{day}, ")
    assert stamp_of(Message(1, None, Role.USER)) == ""


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the dialog is the system's own")
async def test_one_reply_is_printed(qt, tmp_path):
    parent, started = QWidget(), []
    print_reply(parent, Message(1, None, Role.ASSISTANT, "Dear Sir", model="Tiny"), started.append)
    dialog = await until(QApplication.activeModalWidget)
    dialog.printer().setOutputFileName(str(tmp_path / "printed.pdf"))
    QDialog.done(dialog, QDialog.DialogCode.Accepted)
    await started[0]
    assert pdf_text(tmp_path / "printed.pdf") == ["Dear", "Sir"]


def test_word_gets_its_own_headings_emphasis_links_code_and_tables(tmp_path):
    solid(tmp_path / "chart.png")
    document = word(
        "## Claim\n\n**a** *b* ~~c~~ `d` [e **f**](https://e.org/?a=1&b=2) <b>\x0b\x01\n\n"
        f"> Quoted\n\n```\nif x:\n\ty\n```\n\n{TABLE}",
        [(tmp_path / "chart.png").read_bytes()],
    )
    heading, prose, quote, code, _picture = document.paragraphs
    styles = [each.style.name for each in (heading, prose, quote, code)]
    assert styles == ["Heading 2", "Normal", "Quote", "Code"]
    runs = {run.text: run for run in prose.runs}
    assert runs["a"].bold and runs["b"].italic and runs["c"].font.strike
    assert runs["d"].style.font.name == "Consolas"
    assert [(link.text, link.url) for link in prose.hyperlinks] == [
        ("e f", "https://e.org/?a=1&b=2")
    ]
    assert "<b>" in prose.text
    assert code.text == "if x:\n\ty"
    [table] = document.tables
    assert [cell.text for cell in table.rows[1].cells] == ["Kettle", "007", "$1,200.50"]
    assert table.rows[0]._tr.xpath("w:trPr/w:tblHeader")
    assert table.cell(1, 2).paragraphs[0].alignment.name == "RIGHT"
    assert len(document.inline_shapes) == 1


def test_a_long_sentence_does_not_squeeze_a_word_in_word():
    [table] = word(f"| Transactions | Notes |\n|-|-|\n| 1 | {'word ' * 90} |").tables
    narrow, wide = (column.width.pt for column in table.columns)
    assert 90 < narrow < wide
    assert narrow + wide <= 452


def test_word_lists_count_as_they_were_written():
    document = word("3. a\n   - b\n4. c\n9. d\n\nText\n\n1. e")
    numbering, items = document.part.numbering_part.element, []
    for item in document.element.xpath("//w:numPr"):
        kind = numbering.num_having_numId(item.numId.val).abstractNumId.val
        level = f"w:abstractNum[@w:abstractNumId={kind}]/w:lvl[@w:ilvl={item.ilvl.val}]"
        items.append((item.numId.val, *numbering.xpath(f"{level}/*/@w:val")))
    assert [item[1:] for item in items] == [
        ("3", "decimal", "%1."),
        ("1", "bullet", "◦"),
        ("3", "decimal", "%1."),
        ("9", "decimal", "%1."),
        ("1", "decimal", "%1."),
    ]
    assert items[0] == items[2]
    assert [each.text for each in document.paragraphs] == ["a", "b", "c", "d", "Text", "e"]


def test_word_reads_hebrew_from_the_right_splits_a_vast_table_and_names_no_author():
    data = as_docx(pieces("- שלום עולם to you\n\n" + "| a " * 64 + "|\n" + "|-" * 64 + "|"))
    document = docx.Document(io.BytesIO(data))
    tags = [child.tag.rpartition("}")[2] for child in document.paragraphs[0]._p.pPr]
    assert tags == ["pStyle", "numPr", "bidi"]
    assert [len(table.columns) for table in document.tables] == [63, 1]
    assert [run.text for run in document.paragraphs[0].runs if not run.font.rtl] == ["to you"]
    with zipfile.ZipFile(io.BytesIO(data)) as file:
        assert b"python-docx" not in file.read("docProps/core.xml")


@pytest.mark.parametrize(
    "texts",
    [
        ("007", "12"),
        ("+441234", "+331234"),
        ("4155551234",),
        ("1.2.3", "1.2"),
        ("3/4", "2026-01-31", "1e5"),
        ("12", "about 3"),
        ("1.5", "1,5"),
    ],
)
def test_a_column_that_is_not_all_amounts_stays_text(texts):
    assert column(*texts) == list(texts)


def test_amounts_become_numbers_that_look_as_they_did():
    assert column("**$1,200.50**", "15%", "—", "3.10") == [
        Figure(1200.5, "$1,200.50", '"$"#,##0.00'),
        Figure(0.15, "15%", "0%"),
        "—",
        Figure(3.1, "3.10", "0.00"),
    ]
    assert [cell.value for cell in column("1.200", "3,50 €")] == [1200, 3.5]
    assert [column("1,200", decimal_point=mark)[0].value for mark in ".,"] == [1200, 1.2]


def test_no_cell_becomes_a_formula(qt):
    rows = pieces("| =A1 | b |\n|-|-|\n| =1+1 | @x |")
    sheet = openpyxl.load_workbook(io.BytesIO(as_xlsx(cells_of(rows)))).active
    assert list(sheet.values) == [("=A1", "b"), ("=1+1", "@x")]
    assert {cell.data_type for row in sheet for cell in row} == {"s"}
    copied = table_data(rows)
    assert (copied.text(), copied.hasHtml()) == ("'=A1\tb\n'=1+1\t'@x\n", False)


@pytest.mark.parametrize("on_paper", [False, True])
def test_a_table_breaks_no_word_at_any_width(qt, on_paper):
    text = MessageDocument(markdown=True, paper=paper_colours() if on_paper else None)
    text.advance(WORDY, whole=True)
    overflowed = []
    for width in range(200, 1_400, 23):
        text.fit(width)
        overflowed.append(bool(text.overflows))
        assert text.overflows or text.rect_of(0).width() <= width
        block = text.document.begin()
        while block.isValid():
            lines = block.layout()
            starts = [lines.lineAt(at).textStart() for at in range(1, lines.lineCount())]
            assert {block.text()[start - 1] for start in starts} <= {" "}, (width, block.text())
            block = block.next()
    assert overflowed[0] and not overflowed[-1]
