"""A PDF's text, page by page, and pictures of the pages that have none."""

import contextlib
import ctypes
import math
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from bonsai_desktop.documents.readers.document import (
    Allowance,
    Document,
    Figure,
    Page,
    Place,
    headed,
    one_line,
    picture_label,
)
from bonsai_desktop.documents.readers.pdf.frame import around, box_of, shares
from bonsai_desktop.documents.readers.refusals import RefusalCause, UnreadableFileError

# A scanner's stamp or a page number does not make a page text.
FEW_CHARACTERS = 120
# Shares of a page that pictures cover: on a scan, and where they are worth a mention.
_SCANNED, _ILLUSTRATED = 0.4, 0.05
# So many shapes on a page with hardly any text are outlined letters or a drawing.
_MANY_SHAPES = 200
# What a font without a table of its letters gives.
_UNREADABLE = re.compile(r"[\0-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_LOCKS = (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)


def opened(data: bytes) -> Document:
    try:
        pdf = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        raise UnreadableFileError(
            RefusalCause.LOCKED if error.err_code in _LOCKS else RefusalCause.DAMAGED
        ) from error
    if pdf.get_formtype() == raw.FORMTYPE_XFA_FULL:
        raise UnreadableFileError(RefusalCause.FORM)
    if pdf.get_formtype() == raw.FORMTYPE_ACRO_FORM:
        pdf.init_forms()
    return Document(
        pages=lambda: list(_pages(pdf)),
        draw=partial(_drawn, pdf),
        page_count=len(pdf),
        each_page=partial(_pages, pdf),
        places=partial(_places, pdf),
        figures=lambda: [
            Figure(number, partial(_drawn, pdf, number))
            for number, page in enumerate(_pages(pdf), 1)
            if picture_label() in page.text
        ],
    )


def _pages(pdf: Any) -> Iterator[Page]:
    allowance, blank = Allowance(), True
    for index in range(len(pdf)):
        with contextlib.closing(pdf[index]) as page:
            text, scanned = _read(page)
            text = "\n".join([text, *_remarks(pdf, page)])
        blank = blank and not scanned and not text.strip()
        yield Page(allowance.spend(headed(f"Page {index + 1}", text)), scanned)
    if blank:
        raise UnreadableFileError(RefusalCause.NO_TEXT)


def _places(pdf: Any, number: int) -> list[Place]:
    with contextlib.closing(pdf[number - 1]) as page:
        text, layer = headed(f"Page {number}", _read(page).text), page.get_textpage()
        places, end = [], text.index("\n")
        for line in re.finditer(r"\S[^\r\n]*\S|\S", layer.get_text_range(errors="replace")):
            count = layer.count_rects(line.start(), len(line[0]))
            if count and (start := text.find(re.sub(r"[\x02\ufffe]", "-", line[0]), end)) >= 0:
                end = start + len(line[0])
                box = around([box_of(*layer.get_rect(index)) for index in range(count)])
                places.append(Place(start, end, *shares(page, box)))
    return places


def _read(page: Any) -> Page:
    text = page.get_textpage().get_text_range(errors="replace")
    # PDFium marks a hyphen at a line's end, and cannot tell whether it belongs to the word.
    text = re.sub(r"[\x02\ufffe]", "-", text.replace("\r\n", "\n")).strip()
    letters = len("".join(text.split()))
    if len(_UNREADABLE.findall(text)) > letters / 4:
        return Page("", scanned=True)
    text = text.replace("\0", "\ufffd")
    objects = list(page.get_objects())
    covered = sum(_area(each) for each in objects if each.type == raw.FPDF_PAGEOBJ_IMAGE)
    covered /= math.prod(page.get_size())
    shapes = sum(each.type == raw.FPDF_PAGEOBJ_PATH for each in objects)
    if not letters:
        return Page("", scanned=bool(covered or shapes))
    if letters < FEW_CHARACTERS and (covered > _SCANNED or shapes > _MANY_SHAPES):
        return Page(text, scanned=True)
    # A picture that fills the page is a background, or the scan that this text was read from.
    return Page(f"{text}\n{picture_label()}" if _ILLUSTRATED < covered < 0.9 else text)


def _area(picture: Any) -> float:
    area = 1.0
    while picture is not None:
        matrix = picture.get_matrix()
        area *= abs(matrix.a * matrix.d - matrix.b * matrix.c)
        picture = picture.container
    return area


def _remarks(pdf: Any, page: Any) -> Iterator[str]:
    """What was typed into a form or added as a comment lies outside the page's text."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        note = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(note)
        if kind == raw.FPDF_ANNOT_WIDGET and pdf.formenv:
            value = _string(raw.FPDFAnnot_GetFormFieldValue, pdf.formenv, note)
            label = _string(raw.FPDFAnnot_GetFormFieldAlternateName, pdf.formenv, note)
            label = label or _string(raw.FPDFAnnot_GetFormFieldName, pdf.formenv, note)
            if value and _string(raw.FPDFAnnot_GetStringValue, note, b"AS") != "Off":
                yield f"[Field {label}: {value}]"
        elif kind not in (raw.FPDF_ANNOT_POPUP, raw.FPDF_ANNOT_LINK) and (
            comment := _string(raw.FPDFAnnot_GetStringValue, note, b"Contents")
        ):
            yield f"[Comment: {comment}]"
        raw.FPDFPage_CloseAnnot(note)


def _string(downloader: Callable[..., int], *arguments: object) -> str:
    size = downloader(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    downloader(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return one_line(buffer.raw[:-2].decode("utf-16-le", errors="replace"))


def _drawn(pdf: Any, number: int, pixels: int) -> bytes:
    from bonsai_desktop.documents.readers.picture import encoded, within_area

    with contextlib.closing(pdf[number - 1]) as page:
        # Drawn larger and then reduced, thin strokes of a fine scan survive.
        scale = 1.5 * math.sqrt(pixels / math.prod(page.get_size()))
        picture = page.render(scale=scale).to_pil().convert("RGB")
    return encoded(picture.resize(within_area(picture.size, pixels)), photograph=True)
