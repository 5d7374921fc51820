"""PDFs that other programs wrote. `files/pdf/make.py` says how."""

from collections import Counter
from pathlib import Path

import pypdfium2 as pdfium
import pytest

from bonsai_desktop.documents.readers import pdf
from bonsai_desktop.documents.readers.document import table
from tests.support.pdf_pages import ARABIC, HEBREW, HEBREW_STATEMENT, PROSE, STATEMENT

FILES = Path(__file__).parent / "files" / "pdf"


def opened(name):
    return pdf.opened((FILES / f"{name}.pdf").read_bytes())


def lines(name, number=1):
    return opened(name).pages()[number - 1].text.strip().splitlines()[1:]


def test_an_amount_stays_under_its_heading():
    assert lines("statement") == [
        "| Date | Details | Paid out | Paid in | Balance |",
        "| 3 Mar | J Smith | 250.00 |  |  |",
        "| 4 Mar | A Jones |  | 250.00 | 900.00 |",
    ]


def test_raised_digits_do_not_join_a_number():
    assert lines("power") == ["The limit is 10^6 cells. The fee is $500^1 a year."]


def test_values_stand_beside_their_labels():
    expected = ["Tenant: Anna Berg", "Landlord: Tom Hale", "Rent: 800", "Deposit: 1200"]
    assert lines("form-order") == expected


def test_columns_that_were_drawn_row_by_row():
    assert " ".join(lines("columns-by-row")) == (
        "The basic plan costs 10 a month and does not cover dental care. "
        "The family plan costs 25 a month and does include free glasses."
    )


@pytest.mark.parametrize(
    ("name", "number"),
    [("writer", 1), ("writer", 2), ("qt", 1), ("fpdf2", 1), ("fpdf2", 2), ("fpdf2", 3)],
)
def test_statements_with_wrapped_cells_and_any_rules(name, number):
    rows = [line.replace("<br>", " ") for line in lines(name, number) if line.startswith("|")]
    assert rows == table(STATEMENT).splitlines()


def test_a_sheet_goes_on_under_its_headings():
    second = lines("calc", 2)
    assert second[0] == lines("calc")[0] == "| Item | Out | Note | In |"
    assert second[-2:] == ["| Gift |  |  | 69 |", "| Item 70 | 70 | paid |  |"]


def test_marks():
    start = "Limit 10^6 of CO_2, price ~~90~~ 70, underlined"
    assert lines("qt", 2)[0] == start
    assert lines("writer", 3)[0] == f"{start} and [Hidden: white]"


@pytest.mark.parametrize(("name", "number"), [("writer", 3), ("qt", 2), ("fpdf2", 5)])
def test_arabic_and_hebrew_are_in_the_order_that_they_were_typed(name, number):
    assert {ARABIC, HEBREW} <= set(lines(name, number))


def test_tables_and_columns_that_read_from_the_right():
    assert lines("hebrew") == table(HEBREW_STATEMENT).splitlines()
    expected = " ".join(f"{HEBREW} סעיף {number}" for number in range(45))
    assert " ".join(lines("hebrew", 2)) == " ".join(lines("hebrew", 3)) == expected


@pytest.mark.parametrize(("name", "times"), [("writer", 6), ("fpdf2", 3)])
def test_justified_columns(name, times):
    assert " ".join(lines(name, 4)) == " ".join([PROSE] * times)


def test_chinese_and_japanese_in_fonts_that_are_not_embedded():
    assert lines("reportlab") == ["租金每月800元", "押金两个月"]
    assert lines("reportlab", 2) == ["家賃は毎月八万円です", "敷金は二か月分です"]


def test_fields_and_check_boxes_stand_beside_their_labels():
    expected = ["Tenant: [Field t1: Anna Berg]", "Pets: ☐ Yes ☒ No", "Signed below"]
    assert lines("reportlab", 3) == expected


@pytest.mark.parametrize("name", ["writer", "qt", "fpdf2"])
def test_no_letter_is_lost_or_doubled(name):
    plain = pdfium.PdfDocument(FILES / f"{name}.pdf")
    for page, read in zip(plain, opened(name).pages(), strict=True):
        text = read.text.partition("\n")[2].replace("<br>", "").replace("[Hidden:", "")
        expected = page.get_textpage().get_text_range()
        assert Counter(filter(str.isalnum, text)) == Counter(filter(str.isalnum, expected))
    plain.close()


@pytest.mark.parametrize("name", ["writer", "calc", "reportlab"])
def test_a_pages_places_cover_its_text_though_no_other_page_was_read(name):
    for number, page in enumerate(opened(name).pages(), 1):
        left = list(page.text)
        for place in opened(name).places(number):
            assert 0 <= place.left < place.right <= 1
            assert 0 <= place.top < place.bottom <= 1
            left[place.start : place.end] = " " * (place.end - place.start)
        repeated = ["Item", "Out", "Note", "In"] if (name, number) == ("calc", 2) else []
        assert "".join(left).replace("|", "").split() == ["[Page", f"{number}]", *repeated]
