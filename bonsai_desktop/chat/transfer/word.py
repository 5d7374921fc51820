"""A reply's pieces as a Word file, with Word's own headings, lists, links and tables."""

import io
import itertools
import re
from collections.abc import Iterator, Sequence

from docx.document import Document
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml.ns import qn
from docx.oxml.text.run import CT_R
from docx.shared import Emu, Pt
from docx.text.paragraph import Paragraph

from bonsai_desktop.chat.transfer import word_styles
from bonsai_desktop.chat.transfer.spreadsheet import NOT_IN_XML
from bonsai_desktop.chat.transfer.word_styles import DEEPEST_LEVEL, INDENT, element
from bonsai_desktop.markdown.as_text import written
from bonsai_desktop.markdown.columns import Needs, column_widths, widest
from bonsai_desktop.markdown.direction import has_right_to_left
from bonsai_desktop.markdown.pieces import LINE_BREAK, Kind, Piece, Run, Runs, Style, grouped

# Word cannot open a file with a wider table.
MOST_COLUMNS = 63
# No font is at hand to measure with, so a letter counts as a wide one.
_LETTER, _CELL_PADDING = Pt(7), Pt(14)
_LONGEST_WORD = 30
_LATIN = re.compile("([A-Za-z](?:[ -~]*[A-Za-z0-9])?)")
_ALIGNMENTS = {"center": WD_ALIGN_PARAGRAPH.CENTER, "right": WD_ALIGN_PARAGRAPH.RIGHT}
_STYLES = {Kind.CODE: word_styles.CODE, Kind.RULE: word_styles.RULE}


def as_docx(
    pieces: Sequence[Piece], pictures: Sequence[bytes] = (), *, letter_paper: bool = False
) -> bytes:
    """Blocking. The pictures follow the text."""
    document = word_styles.new_document(letter_paper=letter_paper)
    writer = _Writer(document)
    for group in grouped(pieces):
        writer.add(group)
    for picture in pictures:
        document.add_picture(io.BytesIO(picture), width=writer.width)
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


class _Writer:
    def __init__(self, document: Document) -> None:
        self._document = document
        page = document.sections[0]
        assert page.page_width and page.left_margin
        self.width = Emu(page.page_width - 2 * page.left_margin)
        # By depth, each open list's id and the marker with which it would go on.
        self._lists: dict[int, tuple[int, str]] = {}
        self._follows_table = False

    def add(self, group: list[Piece]) -> None:
        piece = group[0]
        self._lists = {at: each for at, each in self._lists.items() if at <= piece.depth}
        if piece.kind is not Kind.ROW:
            self._paragraph(group)
            return
        for start in range(0, len(piece.cells), MOST_COLUMNS):
            self._table(group, slice(start, start + MOST_COLUMNS))

    def _paragraph(self, lines: list[Piece]) -> None:
        piece = lines[0]
        paragraph = self._document.add_paragraph(style=_style_of(piece))
        look = paragraph.paragraph_format
        if piece.mirrored and piece.kind is not Kind.CODE:
            _read_from_right(paragraph)
        if piece.marker:
            self._make_item(paragraph, piece)
        elif piece.depth:
            look.left_indent = Emu(INDENT * min(piece.depth, DEEPEST_LEVEL + 1))
        if piece.kind is Kind.FORMULA:
            look.alignment = WD_ALIGN_PARAGRAPH.CENTER
        if self._follows_table and piece.kind is not Kind.HEADING:
            look.space_before = Pt(10)
        self._follows_table = False
        _write(paragraph, piece.runs)
        for line in lines[1:]:
            _write(paragraph, (Run(LINE_BREAK), *line.runs))

    def _make_item(self, paragraph: Paragraph, piece: Piece) -> None:
        """A number that does not count on begins a new list, so that it stays as written."""
        level, marker = min(piece.depth - 1, DEEPEST_LEVEL), piece.marker
        list_id, expected = self._lists.get(piece.depth, (0, ""))
        if marker != expected:
            list_id = word_styles.add_list(self._document, level, marker)
        following = f"{int(marker[:-1]) + 1}." if marker[0].isdigit() else marker
        self._lists[piece.depth] = list_id, following
        numbering = element("numPr", element("ilvl", val=level), element("numId", val=list_id))
        # Straight after the style, since Word minds the order.
        paragraph._p.get_or_add_pPr().insert(1, numbering)

    def _table(self, rows: list[Piece], columns: slice) -> None:
        if self._follows_table:
            # Word joins two tables that touch.
            self._document.add_paragraph()
        self._follows_table = True
        table = self._document.add_table(0, 0, "Table Grid")
        if rows[0].mirrored:
            table._tbl.tblPr.get_or_add_bidiVisual()
        for width in self._widths([row.cells[columns] for row in rows]):
            table.add_column(Emu(width))
        style = self._document.styles[word_styles.CELL].style_id
        for piece in rows:
            row = table.add_row()
            if piece.first:
                row._tr.get_or_add_trPr().append(element("tblHeader"))
            cells = zip(row.cells, piece.cells[columns], piece.alignments[columns], strict=True)
            for cell, runs, alignment in cells:
                paragraph = cell.paragraphs[0]
                # By id: looking its name up for each cell would take most of the time.
                paragraph._p.style = style
                if piece.mirrored:
                    _read_from_right(paragraph)
                paragraph.alignment = _ALIGNMENTS.get(alignment)
                heavy = Style.BOLD if piece.first else Style.PLAIN
                _write(paragraph, tuple(run._replace(style=run.style | heavy) for run in runs))

    def _widths(self, rows: Sequence[Sequence[Runs]]) -> list[int]:
        columns = [widest(map(_needs_of, cells)) for cells in zip(*rows, strict=True)]
        widths = column_widths(columns, self.width, 0) or [each.most for each in columns]
        # A page cannot scroll.
        return [width * self.width // max(self.width, sum(widths)) for width in widths]


def _style_of(piece: Piece) -> str | None:
    if piece.kind is Kind.HEADING:
        return f"Heading {piece.level}"
    prose = "List Paragraph" if piece.marker else "Quote" if piece.quotes else None
    return _STYLES.get(piece.kind, prose)


def _needs_of(cell: Runs) -> Needs:
    text = "".join(map(written, cell))
    word = min(_LONGEST_WORD, max(map(len, text.split()), default=0))
    line = max(map(len, text.split(LINE_BREAK)))
    return Needs(word * _LETTER + _CELL_PADDING, line * _LETTER + _CELL_PADDING)


def _read_from_right(paragraph: Paragraph) -> None:
    """Before any indent or alignment is set, since Word minds the order."""
    paragraph._p.get_or_add_pPr().append(element("bidi"))


def _write(paragraph: Paragraph, runs: Runs) -> None:
    for address, linked in itertools.groupby(_by_direction(runs), _address_of):
        added = [_add_run(paragraph, run) for run in linked]
        if address:
            link = element("hyperlink", *added)
            kind = RELATIONSHIP_TYPE.HYPERLINK
            link.set(qn("r:id"), paragraph.part.relate_to(address, kind, is_external=True))
            paragraph._p.append(link)


def _by_direction(runs: Runs) -> Iterator[Run]:
    """Word gives a whole run one direction."""
    for run in runs:
        if has_right_to_left(run.text) and not run.style & (Style.CHIP | Style.MATHS):
            yield from (run._replace(text=text) for text in _LATIN.split(run.text) if text)
        else:
            yield run


def _address_of(run: Run) -> str:
    return "" if Style.CHIP in run.style else NOT_IN_XML.sub("", run.link)


def _add_run(paragraph: Paragraph, run: Run) -> CT_R:
    text = NOT_IN_XML.sub(" ", written(run)).replace(LINE_BREAK, "\n")
    code = word_styles.INLINE_CODE if Style.CODE in run.style else None
    added = paragraph.add_run(text, word_styles.LINK if _address_of(run) else code)
    font = added.font
    if Style.BOLD in run.style:
        font.bold = font.cs_bold = True
    if Style.ITALIC in run.style:
        font.italic = font.cs_italic = True
    if Style.STRUCK in run.style:
        font.strike = True
    if Style.RAISED in run.style:
        font.superscript = True
    if Style.LOWERED in run.style:
        font.subscript = True
    if has_right_to_left(text):
        font.rtl = True
    return added._r
