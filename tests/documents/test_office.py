"""Formatting that carries meaning in Word, PowerPoint and HTML, and their figures."""

import io
from pathlib import Path

import docx
import pptx
import pytest
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import parse_xml
from PIL import Image

from bonsai_desktop.documents.readers import kinds, web_page
from bonsai_desktop.documents.readers.jobs import Markup
from tests.support.documents import pages_of, saved, text_of, unzipped, zipped

FILES = Path(__file__).with_name("files") / "office"
MARKS = "10^6 of H_2O for ~~90~~ 70."
TEAM = "| Team | Name | Name |\n| North | Ann | Berg |\n| North | Tom | Hale |\n"
TEXTS = {
    "power.pptx": "[Slide 1]\n# Limit: 10^6 cells. Price ~~90~~ 70\n\n",
    "hidden-text.docx": "Pay within 30 days. [Hidden: Drafting note: accept 60 if pushed.]\n",
    "marks.docx": f"{MARKS} [Hidden: Ask for more.]\n~~No pets.~~\n\n{TEAM}\n[Picture]\n",
    "marks.html": f"{MARKS} [Hidden: Ask for more.]\n\n~~No pets.~~\n\n{TEAM}\n[Picture]\n",
    "slides.pptx": f"[Slide 1]\n{MARKS}\n{TEAM}\n[Slide 2, hidden]\n[Picture: image.png]\n\n",
}
OFFICE = "http://schemas.openxmlformats.org"
PNG = saved(Image.new("RGB", (90, 60), "blue"), format="PNG")


@pytest.mark.parametrize(("name", "text"), TEXTS.items(), ids=TEXTS)
def test_formatting_survives(name, text):
    assert text_of((FILES / name).read_bytes(), name) == text


@pytest.mark.parametrize(
    ("name", "page"), [("marks.docx", 1), ("marks.html", 1), ("slides.pptx", 2)]
)
def test_a_picture_is_drawn_from_its_page(name, page):
    (figure,) = kinds.opened((FILES / name).read_bytes(), Markup.PAGE).figures()
    drawn = Image.open(io.BytesIO(figure.draw(9_999)))
    assert (figure.page, drawn.size, drawn.getpixel((9, 9))) == (page, (90, 60), (0, 0, 255))


def test_a_word_file_of_pictures_alone_opens():
    document = docx.Document()
    document.add_picture(io.BytesIO(PNG))
    assert text_of(saved(document)) == "[Picture]\n"


@pytest.mark.parametrize("name", ["marks.docx", "slides.pptx"])
def test_backslashes_and_capitals_in_the_names_of_parts(name):
    parts = unzipped((FILES / name).read_bytes())
    odd = {part.replace("/", "\\").title(): data for part, data in parts.items()}
    assert text_of(zipped(odd)) == TEXTS[name]


def test_a_link_to_a_header_that_is_gone_costs_only_the_header():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Draft"
    document.add_paragraph("Body")
    parts = unzipped(saved(document))
    del parts["word/header1.xml"]
    assert text_of(zipped(parts)) == "Body\n"


def run(text, look=""):
    return f'<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


UP = '<w:vertAlign w:val="superscript"/>'


@pytest.mark.parametrize(
    ("inside", "text"),
    [
        (run(10) + run(1, UP) + "<w:proofErr/>" + run(2, UP), "10^12"),
        (run("$500") + run(1, UP) + f"<w:smartTag>{run(20)}</w:smartTag>", "$500^(1)20"),
        (
            run("$500") + f'<w:r><w:rPr>{UP}</w:rPr><w:footnoteReference w:id="1"/></w:r>',
            "$500[^1]",
        ),
        (run(10) + run(6, '<w:position w:val="6"/>'), "10^6"),
        (run(500, '<w:position w:val="6"/>'), "500"),
        (run("a", '<w:rStyle w:val="Heir"/>'), "[Hidden: a]"),
        (run("a", '<w:rStyle w:val="Heir"/><w:vanish w:val="0"/>'), "a"),
        (run("a", '<w:strike w:val="false"/><w:webHidden/>'), "a"),
    ],
)
def test_the_looks_of_runs_in_word(inside, text):
    document = docx.Document()
    secret, heir = (document.styles.add_style(n, WD_STYLE_TYPE.CHARACTER) for n in ("Note", "Heir"))
    secret.font.hidden, heir.base_style = True, secret
    paragraph = f'<w:p xmlns:w="{OFFICE}/wordprocessingml/2006/main">{inside}</w:p>'
    document.element.body[-1].addprevious(parse_xml(paragraph))
    assert text_of(saved(document)) == f"{text}\n"


@pytest.mark.parametrize(
    ("part", "text"),
    [
        ("", "| ~~a~~ | ~~b~~ |\n| ~~c~~ | ~~d~~ |\n"),
        ("firstRow", "| ~~a~~ | ~~b~~ |\n| c | d |\n"),
        ("firstCol", "| ~~a~~ | b |\n| ~~c~~ | d |\n"),
        # The table does not ask for it.
        ("lastRow", "| a | b |\n| c | d |\n"),
    ],
)
def test_text_that_the_style_of_its_table_strikes_out(part, text):
    document = docx.Document()
    style = document.styles.add_style("Gone", WD_STYLE_TYPE.TABLE)
    if part:
        names = f'xmlns:w="{OFFICE}/wordprocessingml/2006/main"'
        font = "<w:rPr><w:strike/></w:rPr>"
        style.element.append(
            parse_xml(f'<w:tblStylePr {names} w:type="{part}">{font}</w:tblStylePr>')
        )
    else:
        style.font.strike = True
    grid = document.add_table(2, 2, style)
    for at, letter in enumerate("abcd"):
        grid.cell(*divmod(at, 2)).text = letter
    assert text_of(saved(document)) == text


def test_a_figure_that_is_merged_over_rows_in_word_stands_once():
    document = docx.Document()
    grid = document.add_table(3, 2)
    for column, text in enumerate(["North", "250"]):
        grid.cell(0, column).merge(grid.cell(2, column)).text = text
    assert text_of(saved(document)) == "| North | 250 |\n" + "| North | [Merged with above] |\n" * 2


def test_a_hidden_shape_and_a_formula_on_a_slide():
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    answer, formula = (shapes.add_textbox(0, top, 9, 9) for top in (0, 99))
    answer.text_frame.text = "The answer"
    answer.element[0][0].set("hidden", "1")
    power = "<sSup><e><r><t>x</t></r></e><sup><r><t>2</t></r></sup></sSup>"
    maths = parse_xml(f'<oMath xmlns="{OFFICE}/officeDocument/2006/math">{power}</oMath>')
    formula.text_frame.paragraphs[0]._element.append(maths)
    assert text_of(saved(deck)) == "[Slide 1]\n[Hidden: The answer]\nx^(2)\n\n"


STYLES = """<style>/* .a { display: none } */ .old, del.x { text-decoration: line-through }
.up { vertical-align: super } #note, .wide { display: none !important }
@media (min-width: 9em) { .wide { display: block } }
@media print { nav { display: none } }</style>"""


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("x<sup>n+<b>1</b></sup> 5<sup>1</sup>2 1<sup>st</sup>", "x^(n+1) 5^(1)2 1st"),
        ('<i class="a old">90 </i>70 10<i class=up>6</i>', "~~90~~ 70 10^6"),
        (
            '<p id=note>a <b>b</b></p><p hidden>c<p style="DISPLAY: None">d',
            "[Hidden: a b]\n\n[Hidden: c]\n\n[Hidden: d]",
        ),
        ("<div class=wide>a</div><nav>b</nav>", "a\nb"),
        ("<del><ul><li>a<li>b</ul></del>", "- ~~a~~\n- ~~b~~"),
        ('5<sup><a href="https://example.org">1</a></sup>', "5^1 (https://example.org)"),
        (
            "<table><tr class=old><td>a<td>1<tr><td rowspan=0>b<td>2<tr><td>3</table>",
            "| ~~a~~ | ~~1~~ |\n| b | 2 |\n| b | 3 |",
        ),
        (
            "<table><thead><tr><td rowspan=9>a<td>b</thead><tbody><tr><td>1<td>2</table>",
            "| a | b |\n| 1 | 2 |",
        ),
    ],
)
def test_the_looks_of_a_web_page(body, text):
    assert text_of(f"<html>{STYLES}<body>{body}".encode()) == f"{text}\n"


def test_a_web_page_gets_only_the_pictures_that_came_with_it():
    source = '<img src="cid:1"><img src="https://example.org/a.png">'
    assert len(web_page.opened(source, {"cid:1": PNG}.__getitem__).figures()) == 1


def test_a_long_table_in_a_document_repeats_its_headings():
    rows = "".join(f"<tr><td>Item<td>{n * n}" for n in range(600))
    source = f"<html><table><tr><th>Name<th>Price{rows}</table>" + "<p>Some words after it." * 300
    _first, *others = pages_of(source.encode())[1]
    in_table = [page for page in others if "| Item" in page]
    assert len(others) > len(in_table) > 1
    assert all(page.startswith("[Table, continued]\n| Name | Price |\n| Item") for page in in_table)
    assert "".join(others).count("[Table, continued]") == len(in_table)


def test_text_from_an_old_russian_mac():
    text = text_of((FILES / "mac-cyrillic.txt").read_bytes())
    assert text.strip() == (
        "Уважаемые жильцы, завтра с девяти утра до пяти вечера в доме не будет горячей воды. "
        "Приносим извинения."
    )
