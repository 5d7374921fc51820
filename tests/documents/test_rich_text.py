"""OpenDocument text and slides, RTF and EPUB."""

import io
from pathlib import Path

import pytest
from PIL import Image

from bonsai_desktop.documents.readers.jobs import Markup
from bonsai_desktop.documents.readers.kinds import opened
from bonsai_desktop.documents.readers.office import MAX_NODES
from bonsai_desktop.documents.readers.refusals import RefusalCause, UnreadableFileError
from tests.support.documents import pages_of, text_of, unzipped, zipped

FILES = Path(__file__).parent / "files" / "mail"
LEASE = """[Header]
Flat 7

# Lease
Miete 850 €, Привет, 你好, مرحبا, 😀.
Limit: 10^6 cells. Price ~~90~~ 70.
~~No pets.~~
Keys: two. [Hidden: Ask for three.]
Deposit $500[^1] is due[^comment 1].
Notice: [Deleted: five][Inserted: six] weeks.
4. Rent
  (a) monthly
  (b) in advance
See the rules (https://example.org/rules).
5. Repairs
- Boiler

| Team | Name | Out | In |
| North | Ann | 250 |  |
| North | Tom |  | 300 |
| Balance | Balance | Balance | 50 |

[Picture: Red door]
[Text box]
Keep a copy.
Signed.

[Footer]
Draft two

[^1]: Paid back in May.
[^comment 1]: (Tenant) Too high?
"""


def file(name):
    return (FILES / name).read_bytes()


def lines(text):
    return [line for line in text.splitlines() if line]


@pytest.mark.parametrize("name", ["lease.odt", "lease.rtf"])
def test_a_text_reads_as_it_does_from_word(name):
    assert lines(text_of(file(name))) == lines(LEASE)


def test_flat_open_document():
    assert sorted(lines(text_of(file("lease.fodt")))) == sorted(lines(LEASE))


@pytest.mark.parametrize("name", ["talk.odp", "talk.fodp"])
def test_slides(name):
    assert pages_of(file(name))[1] == [
        "[Slide 1]\n# Plans\nLimit: 10^6 cells. Price ~~90~~ 70\n1. Привет\n2. 你好\n"
        "[Notes]\nSpeak slowly.\n[Comment: Check the price.]\n\n",
        "[Slide 2, hidden]\n| Team | Out | In |\n| North | 250 |  |\n| North |  | 300 |\n"
        "[Picture: Red door]\n\n",
    ]


@pytest.mark.parametrize("name", ["lease.odt", "lease.fodt", "lease.rtf", "lease.epub", "talk.odp"])
def test_a_picture_is_a_figure(name):
    (figure,) = opened(file(name), Markup.UNKNOWN).figures()
    assert Image.open(io.BytesIO(figure.draw(999))).getpixel((0, 0)) == (255, 0, 0)


def odt(body, **parts):
    start = file("lease.fodt").decode().partition("<office:text>")[0]
    content = f"{start}<office:text>{body}</office:text></office:body></office:document>"
    kind = "application/vnd.oasis.opendocument.text"
    return zipped({"mimetype": kind, "content.xml": content} | parts)


def grid(rows=1, columns=1, text="<text:p>a</text:p>"):
    return (
        f'<table:table><table:table-row table:number-rows-repeated="{rows}"><table:table-cell'
        f' table:number-columns-repeated="{columns}">{text}</table:table-cell>'
        "</table:table-row></table:table>"
    )


def test_repeats_in_open_document():
    body = '<text:p>a<text:s text:c="2"/>b</text:p>' + grid(2, 2) + grid(10**9, 10**9, "")
    assert text_of(odt(body)).endswith("a  b\n\n| a | a |\n| a | a |\n\n[Footer]\nDraft two\n")


@pytest.mark.parametrize(
    ("family", "body"),
    [
        ("text", '<text:p><text:span text:style-name="Gone">a</text:span></text:p>'),
        (
            "table-cell",
            grid().replace("<table:table-cell", '<table:table-cell table:style-name="Gone"'),
        ),
        ("graphic", '<draw:rect draw:style-name="Gone"><text:p>a</text:p></draw:rect>'),
    ],
)
def test_a_line_through_by_its_type_alone_in_a_style_of_any_family(family, body):
    style = (
        f'<style name="Gone" family="{family}"><text-properties text-line-through-type="single"/>'
    )
    assert "~~a~~" in text_of(odt(body, **{"styles.xml": f"<styles>{style}</style></styles>"}))


def test_lists_that_share_an_id():
    item = "<text:list-item><text:p>a</text:p></text:list-item>"
    body = f'<text:list xml:id="x" text:style-name="Clauses">{item}</text:list>'
    assert "4. a\n4. a\n" in text_of(odt(body * 2))


def test_the_footer_of_a_slide():
    footer = b'<presentation:footer-decl presentation:name="f">Draft</presentation:footer-decl>'
    page = b'<draw:page presentation:use-footer-name="f">'
    assert "你好\nDraft\n[Notes]" in text_of(
        file("talk.fodp").replace(b"<draw:page>", footer + page)
    )


def test_a_chart_and_a_formula_in_open_document():
    frame = '<text:p><draw:frame><draw:object xlink:href="./{}"><p/></draw:object>'
    frame += "</draw:frame></text:p>"
    chart = "<chart><title><text:p>Rent</text:p></title>" + grid(1, 2) + "</chart>"
    chart = unzipped(odt(""))["content.xml"].replace(b"<office:text></office:text>", chart.encode())
    formula = "<math><mi>a</mi><annotation>a over b</annotation></math>"
    parts = {"A/content.xml": chart, "B/content.xml": formula}
    text = text_of(odt(frame.format("A") + frame.format("B"), **parts))
    assert "[Chart: Rent]\n| a | a |\na over b\n" in text


RTF = {
    "code page": (rb"\ansicpg1251 \'c4\'e0", "Да"),
    "fonts": (
        rb"\ansicpg1252{\fonttbl\f0\fcharset0 A;\f1\fcharset204 B;}\'e9{\f1\'c4}\'e9",
        "éДé",
    ),
    "two bytes": (rb"{\fonttbl{\f0\fcharset128 A;}}\f0\'95\\\'83e" + b"\r\n", "表テ"),
    "stand-ins": (rb"\uc2\u20320\'c4\'e3{\uc0\u22909 }\u-10179??\u-8704?? \{a\}", "你好😀 {a}"),
    "symbols": (rb"{\fonttbl{\f1\fcharset2 Symbol;}}{\f1\'a3 5 m}g", "≤ 5 μg"),
    "switched off": (rb"a\strike b\strike0 c\up6 2\up0  d\v e\plain f", "a~~b~~c^2 d[Hidden: e]f"),
    "UTF-8": ("Jörg 😀 1".encode(), "Jörg 😀 1"),
    "TextEdit": (b"a\\\nb", "a\nb"),
    "binary": (rb"a{\*\unknown\bin3 }}{}b", "ab"),
    "early end": (rb"a}b", "ab"),
    "ticked": (rb"{\field{\*\fldinst FORMCHECKBOX{\*\formfield{\fftype1\ffres1}}}}Yes", "☒Yes"),
    "late layout": (
        rb"\intbl a\cell b\cell c\cell\trowd\cellx1000\cellx2000\cellx3000\row"
        rb"\intbl d\cell\trowd\trleft2010\cellx3010\row",
        "| a | b | c |\n|  |  | d |",
    ),
    "merged figure": (
        rb"\trowd\cellx1000\clvmgf\cellx2000\intbl a\cell 250\cell\row"
        rb"\trowd\cellx1000\clvmrg\cellx2000\intbl b\cell\cell\row",
        "| a | 250 |\n| b | [Merged with above] |",
    ),
    "inner table": (
        rb"\trowd\cellx1000\cellx2000\intbl\itap2 a\nestcell b\nestcell"
        rb"{\*\nesttableprops\trowd\cellx500\cellx900\nestrow}{\nonesttables\par}"
        rb"\itap1\cell c\cell\row",
        "| a \\| b \\| | c |",
    ),
}


@pytest.mark.parametrize(("source", "text"), RTF.values(), ids=RTF)
def test_rtf_as_other_programs_write_it(source, text):
    assert text_of(rb"{\rtf1\ansi " + source + b"}") == text + "\n"


def epub(**parts):
    listing = """<package><metadata><title>Rain</title><creator>Anon</creator></metadata><manifest>
        <item id="a" href="a%20b.html"/><item id="z" href="../z.html"/></manifest>
        <spine><itemref idref="z"/><itemref idref="a"/></spine></package>"""
    book = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<c><rootfile full-path="book/list.opf"/></c>',
        "book/list.opf": listing,
        "book/a b.html": "<html><head><title>a</title></head><body><p>Second.</p></body></html>",
        "z.html": "<html><head><title/><script/></head><body><h1>First</h1></body></html>",
    }
    return zipped(book | parts)


def encrypted(path):
    return epub(**{"META-INF/encryption.xml": f'<e><CipherReference URI="{path}"/></e>'})


def test_a_book_is_read_in_the_order_of_its_spine():
    text = "Title: Rain\nAuthor: Anon\n\n# First\n\nSecond."
    assert text_of(epub()).strip() == text_of(encrypted("book/font.otf")).strip() == text


def test_a_book_keeps_what_its_style_sheet_marks():
    assert (
        "Limit: 10^6 cells. Price ~~90~~ 70.\n\n~~No pets.~~\n\nKeys: two. [Hidden: Ask for three.]"
    ) in text_of(file("lease.epub"))


def test_no_picture_of_a_book_goes_unmarked():
    page = '<svg><image xlink:href="cover.jpg"/></svg> <img alt="" src="map.png"/>'
    assert "\nMaps: [Picture] [Picture]\n" in text_of(epub(**{"z.html": f"Maps: {page}"}))
    assert "\n[Picture]\n\nSecond." in text_of(epub(**{"z.html": page}))


REFUSED = {
    "DRM": (lambda: encrypted("book/a%20b.html"), RefusalCause.COPY_PROTECTED),
    "password": (
        lambda: odt("", **{"META-INF/manifest.xml": "<m><encryption-data/></m>"}),
        RefusalCause.LOCKED,
    ),
    "rows": (lambda: odt(grid(rows=10**9)), RefusalCause.TEXT_SIZE),
    "columns": (lambda: odt(grid(columns=10**9)), RefusalCause.MEMORY),
    "groups": (lambda: rb"{\rtf1 " + b"{}" * MAX_NODES + b"}", RefusalCause.MEMORY),
    "blank rtf": (lambda: rb"{\rtf1\ansi\par}", RefusalCause.NO_TEXT),
    "cut rtf": (lambda: file("lease.rtf")[:9_000], RefusalCause.DAMAGED),
    "cut odt": (lambda: file("lease.odt")[:9_000], RefusalCause.DAMAGED),
    "doc": (lambda: file("lease.doc"), RefusalCause.OLD_WORD),
}


@pytest.mark.parametrize(("make", "cause"), REFUSED.values(), ids=REFUSED)
def test_each_refusal_has_its_true_cause(make, cause):
    with pytest.raises(UnreadableFileError) as refused:
        text_of(make())
    assert refused.value.cause == cause
