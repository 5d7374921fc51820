"""PDFium's functions that are called for every word or object.

pypdfium2's bindings check each argument, which takes four times as long as these calls do.
Handles are plain addresses here, and are passed as `handle(address)`.
"""

import ctypes
from typing import Any

import pypdfium2.raw as raw


def _unchecked(function: Any, result: Any = ctypes.c_int) -> Any:
    return ctypes.cast(function, ctypes.PYFUNCTYPE(result))


handle = ctypes.c_void_p

page_object = _unchecked(raw.FPDFPage_GetObject, handle)
form_object = _unchecked(raw.FPDFFormObj_GetObject, handle)
form_size = _unchecked(raw.FPDFFormObj_CountObjects)
object_type = _unchecked(raw.FPDFPageObj_GetType)
object_bounds = _unchecked(raw.FPDFPageObj_GetBounds)
object_matrix = _unchecked(raw.FPDFPageObj_GetMatrix)
fill_colour = _unchecked(raw.FPDFPageObj_GetFillColor)
draw_mode = _unchecked(raw.FPDFPath_GetDrawMode)
segment_count = _unchecked(raw.FPDFPath_CountSegments)
segment = _unchecked(raw.FPDFPath_GetPathSegment, handle)
segment_point = _unchecked(raw.FPDFPathSegment_GetPoint)
segment_type = _unchecked(raw.FPDFPathSegment_GetType)
render_mode = _unchecked(raw.FPDFTextObj_GetTextRenderMode)
font_size = _unchecked(raw.FPDFTextObj_GetFontSize)

char_object = _unchecked(raw.FPDFText_GetTextObject, handle)
char_code = _unchecked(raw.FPDFText_GetUnicode)
char_box = _unchecked(raw.FPDFText_GetLooseCharBox)
char_matrix = _unchecked(raw.FPDFText_GetMatrix)
char_is_generated = _unchecked(raw.FPDFText_IsGenerated)
char_is_unmapped = _unchecked(raw.FPDFText_HasUnicodeMapError)


def results(kind: Any, count: int) -> tuple[Any, list[Any]]:
    """An array for a call to write into, and a pointer to each of its items."""
    array = (kind * count)()
    return array, [ctypes.byref(array, index * ctypes.sizeof(kind)) for index in range(count)]
