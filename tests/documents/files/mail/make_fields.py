"""Writes form.docx and sources.docx, each with one kind of field."""

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls


def add(paragraph, *contents):
    for content in contents:
        paragraph._p.append(parse_xml(f"<w:r {nsdecls('w')}>{content}</w:r>"))


def mark(kind, inner=""):
    return f'<w:fldChar w:fldCharType="{kind}">{inner}</w:fldChar>'


def code(text):
    return f"<w:instrText>{text}</w:instrText>"


form, ticked = docx.Document(), "<w:ffData><w:checkBox><w:checked/></w:checkBox></w:ffData>"
add(form.add_paragraph("Pets: "), mark("begin", ticked), code("FORMCHECKBOX"), mark("end"))
form.save("form.docx")

sources = docx.Document()
start = mark("begin"), code("ADDIN EN.REFLIST"), mark("separate")
add(sources.add_paragraph(), *start, "<w:t>Page 12</w:t>")
add(sources.add_paragraph("3 March"), mark("end"))
sources.save("sources.docx")
