"""A PDF's text, page by page and by its position there, and pictures of the pages."""

import contextlib
import math
from collections.abc import Iterator
from functools import partial
from itertools import islice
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
)
from bonsai_desktop.documents.readers.pdf.frame import around, shares
from bonsai_desktop.documents.readers.pdf.layout import FEW_CHARACTERS, Layout, Line, Tables
from bonsai_desktop.documents.readers.pdf.tables import Headings
from bonsai_desktop.documents.readers.refusals import RefusalCause, UnreadableFileError

__all__ = ["FEW_CHARACTERS", "opened"]

# How many earlier tables are tried for the headings of one that has none.
_MOST_TRIES = 4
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
    reader = _Reader(pdf)
    return Document(
        pages=lambda: list(reader.each_page()),
        draw=reader.draw,
        page_count=len(pdf),
        each_page=reader.each_page,
        places=reader.places,
        figures=reader.figures,
    )


class _Reader:
    def __init__(self, pdf: Any) -> None:
        self._pdf = pdf
        # What is kept of each page that has been read.
        self._illustrated: dict[int, bool] = {}
        self._tables: dict[int, Tables] = {}

    def each_page(self) -> Iterator[Page]:
        allowance, blank = Allowance(), True
        for number in range(1, len(self._pdf) + 1):
            layout = self._layout(number)
            text = "\n".join([line.text for line in self._lines(number, layout)])
            blank = blank and not layout.scanned and not text.strip()
            yield Page(allowance.spend(headed(f"Page {number}", text)), layout.scanned)
        if blank:
            raise UnreadableFileError(RefusalCause.NO_TEXT)

    def places(self, number: int) -> list[Place]:
        places, offset = [], len(f"[Page {number}]\n")
        lines = self._lines(number, self._layout(number))
        with self._page(number) as page:
            for line in lines:
                texts = line.text[2:-2].split(" | ") if line.in_table else [line.text]
                start = offset + 2 * line.in_table
                for text, cell in zip(texts, line.cells, strict=False):
                    spans = [span for row in cell for phrase in row for span in phrase.spans]
                    if spans:
                        box = around([span.box.turned(-span.turn) for span in spans])
                        places.append(Place(start, start + len(text), *shares(page, box)))
                    start += len(text) + len(" | ")
                offset += len(line.text) + 1
        return places

    def figures(self) -> list[Figure]:
        numbers = range(1, len(self._pdf) + 1)
        for number in set(numbers) - self._illustrated.keys():
            self._layout(number)
        return [
            Figure(each, partial(self.draw, each)) for each in numbers if self._illustrated[each]
        ]

    def draw(self, number: int, pixels: int) -> bytes:
        from bonsai_desktop.documents.readers.picture import encoded, within_area

        with self._page(number) as page:
            # Drawn larger and then reduced, thin strokes of a fine scan survive.
            scale = 1.5 * math.sqrt(pixels / math.prod(page.get_size()))
            picture = page.render(scale=scale).to_pil().convert("RGB")
        return encoded(picture.resize(within_area(picture.size, pixels)), photograph=True)

    def _page(self, number: int) -> contextlib.closing[Any]:
        return contextlib.closing(self._pdf[number - 1])

    def _layout(self, number: int) -> Layout:
        with self._page(number) as page:
            layout = Layout(self._pdf, page)
        self._illustrated[number] = layout.illustrated
        self._tables[number] = layout.tables()
        return layout

    def _lines(self, number: int, layout: Layout) -> list[Line]:
        return list(layout.lines(lambda: islice(self._headings_before(number), _MOST_TRIES)))

    def _headings_before(self, number: int) -> Iterator[Headings]:
        """Reads back no further than it must, and than rows without headings go."""
        seen = set()
        for earlier in range(number - 1, 0, -1):
            if earlier not in self._tables:
                self._layout(earlier)
            for headings in self._tables[earlier].headings:
                if (key := tuple(heading.text for heading in headings)) not in seen:
                    seen.add(key)
                    yield headings
            if not self._tables[earlier].headless:
                return
