"""What must hold for any input to the readers of documents and to what is made of their text."""

import traceback

from bonsai_desktop.documents.index.passages import spans
from bonsai_desktop.documents.readers.jobs import Copy, Form, ReadRequest, markup_of
from bonsai_desktop.documents.readers.refusals import RefusalCause, UnreadableFileError
from bonsai_desktop.documents.readers.worker import read
from tests.support.documents import pdf, zipped

# The worker would call the file damaged, but from our own code these are slips.
SLIPS = (AttributeError, IndexError, TypeError, AssertionError, NameError, ZeroDivisionError)


def reader(name, packed=lambda data: data):
    def check(data):
        markup = markup_of(name)
        text, tables = Copy(Form.TEXT, markup), Copy(Form.TABLES, name.endswith(".csv"))
        try:
            facts, copies = read(packed(data), ReadRequest([text, tables], markup))
        except UnreadableFileError as refused:
            if refused.cause is RefusalCause.DAMAGED and isinstance(refused.__cause__, SLIPS):
                place = traceback.extract_tb(refused.__cause__.__traceback__)[-1].filename
                assert "bonsai_desktop" not in place
        except LookupError:
            # It has become a picture, which has no text.
            pass
        else:
            assert len(facts.get("page_tokens", ())) == len(copies.get(text, ()))

    return check


def check_passages(data):
    """No word is left out of the index."""
    text, covered = data.decode(errors="replace").replace("[", "("), 0
    for start, end in spans(text):
        assert 0 <= start <= end <= len(text) and not text[covered:start].strip()
        covered = max(covered, end)
    assert not text[covered:].strip()


def usual_csv(units):
    rows = b'03.01.2026;"Bread; rye";-1.234,50 EUR\r\n14.02.2026;"Said ""hi""";7,00 EUR\r\n'
    return b"Date;What;Amount\r\n" + rows * units + b"Total;;-1.227,50 EUR\r\n"


def usual_rtf(units):
    body = (
        rb"{\b Gr\'fc\u223?e}\par\trowd\cellx900\cellx1800\intbl a\cell 12\cell\row\pard"
        rb'{\field{\*\fldinst HYPERLINK "a"}{\fldrslt b}}{\strike old}{\footnote 1}\par '
    )
    return rb"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0\fcharset0 Arial;}}" + body * units + b"}"


def usual_page(units):
    body = (
        b'<h2>Title</h2><p class="x">a<sup>2</sup> <del>b</del></p><ol start="3"><li>c</ol>'
        b'<table><tr><th colspan="2">d<tr><td rowspan="1">1<td>2</table><pre> e</pre>'
    )
    return b"<html><style>.y{display:none}</style><body>" + body * units + b"</body></html>"


def usual_mail(units):
    head = b"From: =?utf-8?q?A=C3=A9?= <a@example.com>\nTo: b@example.com\nSubject: Hi\n"
    head += b"Date: Mon, 2 Mar 2026 10:00:00 +0100\nContent-Type: multipart/mixed; boundary=x\n\n"
    part = b"--x\nContent-Type: text/plain; charset=utf-8; format=flowed\n\n> One \ntwo\n"
    return head + part * units + b"--x--\n"


def _open_document(kind, body):
    names = "".join(
        f' xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "text", "table")
    )
    return (
        f'<?xml version="1.0"?><office:document{names} '
        f'office:mimetype="application/vnd.oasis.opendocument.{kind}">'
        f"<office:body><office:{kind}>{body}</office:{kind}></office:body></office:document>"
    ).encode()


def _open_table(rows):
    row = (
        '<table:table-row table:number-rows-repeated="1">'
        '<table:table-cell table:number-columns-spanned="1"><text:p>a</text:p></table:table-cell>'
        '<table:table-cell office:value-type="float" office:value="2.5" '
        'table:number-columns-repeated="2"><text:p>2.50</text:p></table:table-cell>'
        "</table:table-row>"
    )
    return f'<table:table table:name="T">{row * rows}</table:table>'


def usual_open_text(units):
    body = (
        '<text:h text:outline-level="1">T</text:h><text:list><text:list-item text:start-value="4">'
        '<text:p>a<text:s text:c="2"/>b</text:p></text:list-item></text:list>'
    )
    return _open_document("text", (body + _open_table(2)) * units)


def usual_open_sheet(units):
    return _open_document("spreadsheet", _open_table(2 * units))


def usual_word(units):
    body = (
        b'<w:p><w:pPr><w:outlineLvl w:val="0"/><w:numPr><w:ilvl w:val="0"/><w:numId w:val="1"/>'
        b"</w:numPr></w:pPr><w:r><w:t>a</w:t></w:r><w:del><w:r><w:delText>b</w:delText></w:r>"
        b'</w:del></w:p><w:tbl><w:tr><w:tc><w:tcPr><w:gridSpan w:val="2"/></w:tcPr>'
        b"<w:p><w:r><w:t>c</w:t></w:r></w:p></w:tc></w:tr></w:tbl>"
    )
    start = b'<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">'
    return start + b"<w:body>" + body * units + b"</w:body></w:document>"


def as_word_file(document):
    schemas = "http://schemas.openxmlformats.org"
    relations = (
        f'<Relationships xmlns="{schemas}/package/2006/relationships"><Relationship Id="1" '
        f'Type="{schemas}/officeDocument/2006/relationships/officeDocument" '
        'Target="word/document.xml"/></Relationships>'
    )
    return zipped({"_rels/.rels": relations, "word/document.xml": document})


def usual_pdf(units):
    return pdf(
        *["Item      Price\nBread     2.50\nMilk      1.10\n\nA line of hy-\nphens."] * units
    )
