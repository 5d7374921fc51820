"""What was typed into a form, added as a comment or struck out lies outside the page's text."""

import ctypes
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import pypdfium2.raw as raw

from bonsai_desktop.documents.readers.document import one_line
from bonsai_desktop.documents.readers.pdf.frame import Box, box_of

_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_CHOSEN = (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_DRAWN = (raw.FPDF_ANNOT_INK, raw.FPDF_ANNOT_LINE, raw.FPDF_ANNOT_STAMP, raw.FPDF_ANNOT_FREETEXT)


class Field(NamedTuple):
    """How it reads beside the page's own words, and how on a line by itself."""

    box: Box
    beside: str
    alone: str


class Annotations:
    def __init__(self, pdf: Any, page: Any) -> None:
        self.fields: list[Field] = []
        self.comments: list[str] = []
        self.strikes: list[Box] = []
        # What was drawn or typed on the page, which may be a tick.
        self.marks: list[Box] = []
        for index in range(raw.FPDFPage_GetAnnotCount(page)):
            note = raw.FPDFPage_GetAnnot(page, index)
            kind = raw.FPDFAnnot_GetSubtype(note)
            if kind == raw.FPDF_ANNOT_WIDGET and pdf.formenv:
                self.fields += _field(pdf.formenv, note)
            elif kind not in (raw.FPDF_ANNOT_POPUP, raw.FPDF_ANNOT_LINK):
                if comment := _string(raw.FPDFAnnot_GetStringValue, note, b"Contents"):
                    self.comments.append(f"[Comment: {comment}]")
                if kind == raw.FPDF_ANNOT_STRIKEOUT:
                    self.strikes += list(_quads(note)) or [_box(note)]
                elif kind in _DRAWN:
                    self.marks.append(_box(note))
            raw.FPDFPage_CloseAnnot(note)


def _field(form: Any, note: Any) -> Iterator[Field]:
    value = _string(raw.FPDFAnnot_GetFormFieldValue, form, note)
    label = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, note)
    label = label or _string(raw.FPDFAnnot_GetFormFieldName, form, note)
    kind = raw.FPDFAnnot_GetFormFieldType(form, note)
    if kind in _CHOSEN:
        # The value is a code for programs, such as "fr" for France.
        shown = [
            _string(raw.FPDFAnnot_GetOptionLabel, form, note, index)
            for index in range(raw.FPDFAnnot_GetOptionCount(form, note))
            if raw.FPDFAnnot_IsOptionSelected(form, note, index)
        ]
        value = ", ".join(shown) or value
    text = f"[Field {label}: {value}]"
    if kind in _TICKED:
        ticked = (_string(raw.FPDFAnnot_GetStringValue, note, b"AS") or value) not in ("", "Off")
        yield Field(_box(note), "☒", text) if ticked else Field(_box(note), "☐", "")
    elif value:
        yield Field(_box(note), text, text)


def _box(note: Any) -> Box:
    rect = raw.FS_RECTF()
    raw.FPDFAnnot_GetRect(note, rect)
    return box_of(rect.left, rect.bottom, rect.right, rect.top)


def _quads(note: Any) -> Iterator[Box]:
    quad = raw.FS_QUADPOINTSF()
    for index in range(raw.FPDFAnnot_CountAttachmentPoints(note)):
        raw.FPDFAnnot_GetAttachmentPoints(note, index, quad)
        xs, ys = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
        yield box_of(min(xs), min(ys), max(xs), max(ys))


def _string(getter: Callable[..., int], *arguments: object) -> str:
    size = getter(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return one_line(buffer.raw[:-2].decode("utf-16-le", errors="replace"))
