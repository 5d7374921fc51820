"""An empty Word document with plain styles, and the numbering of its lists."""

import datetime
from typing import Any

import docx
from docx.document import Document
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Mm, Pt, RGBColor, Twips

CODE, INLINE_CODE, LINK, CELL, RULE = "Code", "Inline Code", "Hyperlink", "Table Text", "Rule"
INDENT = Twips(400)
# Word's lists have nine levels.
DEEPEST_LEVEL = 8
_HEADING_POINTS = (18, 15, 13, 11, 11, 11)
_FONT, _CODE_FONT = "Calibri", "Consolas"


def new_document(*, letter_paper: bool) -> Document:
    document = docx.Document()
    page = document.sections[0]
    page.page_width, page.page_height = (
        (Inches(8.5), Inches(11)) if letter_paper else (Mm(210), Mm(297))
    )
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Inches(1)
    _forget_template(document)
    _set_styles(document)
    return document


def element(tag: str, *children: Any, **attributes: object) -> Any:
    """For what python-docx has no call for."""
    made = OxmlElement(f"w:{tag}", {qn(f"w:{key}"): str(to) for key, to in attributes.items()})
    made.extend(children)
    return made


def add_list(document: Document, level: int, marker: str) -> int:
    """Returns the id of a new list, whose first item has that bullet or number."""
    numbering = document.part.numbering_part.element
    kind = len(numbering)
    is_numbered = marker[0].isdigit()
    levels = (
        element(
            "lvl",
            element("start", val=int(marker[:-1]) if is_numbered and at == level else 1),
            element("numFmt", val="decimal" if is_numbered else "bullet"),
            element("lvlText", val=f"%{at + 1}." if is_numbered else marker),
            element("pPr", element("ind", left=INDENT.twips * (at + 1), hanging=INDENT.twips)),
            ilvl=at,
        )
        for at in range(DEEPEST_LEVEL + 1)
    )
    # Word wants every kind of list before the first list.
    numbering.find(qn("w:num")).addprevious(element("abstractNum", *levels, abstractNumId=kind))
    return int(numbering.add_num(kind).numId)


def _forget_template(document: Document) -> None:
    """The library's template has its own author, date and preview, and is for Word 2010."""
    about = document.core_properties
    about.author = about.comments = ""
    about.created = about.modified = datetime.datetime.now(datetime.UTC)
    relations = document.part.package.rels
    for key in [key for key, each in relations.items() if each.reltype.endswith("/thumbnail")]:
        del relations[key]
    for mode in document.settings.element.xpath(".//w:compatSetting[@w:name='compatibilityMode']"):
        mode.set(qn("w:val"), "15")


def _set_styles(document: Document) -> None:
    styles = document.styles
    normal = styles["Normal"]
    normal.font.name, normal.font.size = _FONT, Pt(11)
    normal.paragraph_format.space_after, normal.paragraph_format.line_spacing = Pt(9), 1.1
    for level, points in enumerate(_HEADING_POINTS, 1):
        heading = styles[f"Heading {level}"]
        heading.font.size, heading.font.bold = Pt(points), True
        heading.font.color.rgb = RGBColor(0, 0, 0)
        heading.paragraph_format.space_before = Pt(14)
        heading.paragraph_format.space_after = Pt(4)
    code, cell, rule = (
        styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH) for name in (CODE, CELL, RULE)
    )
    code.base_style = cell.base_style = rule.base_style = normal
    code.element.get_or_add_pPr().append(element("shd", val="clear", fill="F3F3F1"))
    code.font.name, code.font.size = _CODE_FONT, Pt(9.5)
    cell.font.size = Pt(10)
    cell.paragraph_format.space_before = cell.paragraph_format.space_after = Pt(2)
    line = element("bottom", val="single", sz=4, color="BBBBBB")
    rule.element.get_or_add_pPr().append(element("pBdr", line))
    styles.add_style(INLINE_CODE, WD_STYLE_TYPE.CHARACTER).font.name = _CODE_FONT
    link = styles.add_style(LINK, WD_STYLE_TYPE.CHARACTER, builtin=True).font
    link.color.rgb, link.underline = RGBColor(0x05, 0x63, 0xC1), True
