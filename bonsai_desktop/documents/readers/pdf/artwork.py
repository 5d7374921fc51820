"""What a page draws besides text: pictures, filled shapes and rules."""

import ctypes
import math
from collections.abc import Iterable
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from bonsai_desktop.documents.readers.pdf import calls
from bonsai_desktop.documents.readers.pdf.frame import Box, box_of

# In points. A shape no thicker than this is a rule.
_THIN = 3.5
# Past these, the paths are a map or a drawing, and are not searched for rules.
_MOST_SHAPES, _MOST_SEGMENTS = 20_000, 2_000
# In points: the sides of a check box.
_SMALLEST_BOX, _LARGEST_BOX = 5.5, 20


class Artwork:
    """Make it before the page's text is loaded: it also keeps PDFium from dropping letters."""

    def __init__(self, page: Any) -> None:
        self.pictures: list[Box] = []
        self.picture_area = 0.0
        self.fills: list[Box] = []
        self.rules: list[Box] = []
        self.shapes = 0
        # Small shapes: empty squares and circles, black ones, and whatever else may be a tick.
        self.outlines: list[Box] = []
        self.solids: list[Box] = []
        self.marks: list[Box] = []
        # Rules as short as the side of a check box.
        self.dashes: list[Box] = []
        # The render mode that an object had, where it was changed.
        self.modes: dict[int, int] = {}
        self._numbers, self._to_numbers = calls.results(ctypes.c_float, 6)
        self._flags, self._to_flags = calls.results(ctypes.c_int, 4)
        count = raw.FPDFPage_CountObjects(page)
        self._walk((calls.page_object(page.raw, index) for index in range(count)), None)

    def _walk(self, addresses: Iterable[int], outer: Any) -> None:
        numbers, to_bounds = self._numbers, self._to_numbers[:4]
        for address in addresses:
            item = calls.handle(address)
            kind = calls.object_type(item)
            calls.object_bounds(item, *to_bounds)
            if kind == raw.FPDF_PAGEOBJ_TEXT:
                if numbers[2] - numbers[0] < 0.02:
                    self._widen(address)
                continue
            box = box_of(*(outer.on_rect(*numbers[:4]) if outer else numbers[:4]))
            if kind == raw.FPDF_PAGEOBJ_PATH:
                self.shapes += 1
                if self.shapes < _MOST_SHAPES:
                    self._path(item, box, outer)
            elif kind == raw.FPDF_PAGEOBJ_IMAGE:
                matrix = self._matrix(item, outer)
                self.picture_area += abs(matrix.a * matrix.d - matrix.b * matrix.c)
                self.pictures.append(box)
            elif kind == raw.FPDF_PAGEOBJ_FORM:
                inner = [calls.form_object(item, index) for index in range(calls.form_size(item))]
                self._walk(inner, self._matrix(item, outer))
            else:
                self.fills.append(box)

    def _widen(self, address: int) -> None:
        """A letter whose font is missing has no width, and PDFium skips it. An outline has one."""
        item = ctypes.cast(address, raw.FPDF_PAGEOBJECT)
        self.modes[address] = raw.FPDFTextObj_GetTextRenderMode(item)
        raw.FPDFTextObj_SetTextRenderMode(item, raw.FPDF_TEXTRENDERMODE_FILL_STROKE)
        raw.FPDFPageObj_SetStrokeWidth(item, 1)
        raw.FPDFPageObj_Transform(item, 1, 0, 0, 1, 0, 0)

    def _matrix(self, item: Any, outer: Any) -> Any:
        calls.object_matrix(item, self._to_numbers[0])
        matrix = pdfium.PdfMatrix(*self._numbers)
        return matrix.multiply(outer) if outer else matrix

    def _path(self, item: Any, box: Box, outer: Any) -> None:
        calls.draw_mode(item, *self._to_flags[:2])
        filled, stroked = self._flags[:2]
        if filled and not stroked:
            calls.fill_colour(item, *self._to_flags)
            if min(self._flags[:3]) == 255:
                return
        width, height = box.right - box.left, box.bottom - box.top
        if width < 1.5 * _LARGEST_BOX > height and min(width, height) > 2.5:
            self._small(item, box, filled, stroked)
        if min(width, height) <= _THIN:
            self.rules.append(box)
            if _SMALLEST_BOX < max(width, height) < _LARGEST_BOX:
                self.dashes.append(box)
            return
        if filled:
            self.fills.append(box)
        count = calls.segment_count(item)
        # One filled path may hold many thin rectangles.
        if (stroked or count > 5) and count < _MOST_SEGMENTS:
            self._sides(item, count, self._matrix(item, outer))

    def _small(self, item: Any, box: Box, filled: bool, stroked: bool) -> None:
        width, height = box.right - box.left, box.bottom - box.top
        calls.fill_colour(item, *self._to_flags)
        light, dark = not filled or min(self._flags[:3]) > 200, max(self._flags[:3]) < 80
        boxlike = _SMALLEST_BOX < width < _LARGEST_BOX and abs(width - height) < 0.2 * width
        if boxlike and self._is_closed(item):
            if stroked and light:
                self.outlines.append(box)
            elif dark:
                self.solids.append(box)
        if stroked or not light:
            self.marks.append(box)

    def _is_closed(self, item: Any) -> bool:
        """As a square or a circle is, and a tick or a cross is not."""
        count, ends = calls.segment_count(item), []
        for index in (0, count - 1):
            calls.segment_point(calls.handle(calls.segment(item, index)), *self._to_numbers[:2])
            ends.append(self._numbers[:2])
        return bool(count > 4) and math.dist(*ends) < 0.01

    def _sides(self, item: Any, count: int, matrix: Any) -> None:
        last = (0.0, 0.0)
        for index in range(count):
            segment = calls.handle(calls.segment(item, index))
            calls.segment_point(segment, *self._to_numbers[:2])
            point = matrix.on_point(*self._numbers[:2])
            across, down = abs(point[0] - last[0]), abs(point[1] - last[1])
            straight = min(across, down) < 0.5 and max(across, down) > _THIN
            if straight and calls.segment_type(segment) == raw.FPDF_SEGMENT_LINETO:
                self.rules.append(box_of(*last, *point))
            last = point
