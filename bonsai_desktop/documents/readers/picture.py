"""Turns a picture into upright, opaque sRGB copies that carry no metadata."""

import contextlib
import io
import math
from dataclasses import dataclass
from typing import Any, cast

from PIL import Image, ImageCms, TiffImagePlugin

from bonsai_desktop.documents.readers.document import Document, Page, headed
from bonsai_desktop.documents.readers.jobs import Copies, Copy, Form
from bonsai_desktop.documents.readers.refusals import MAX_PIXELS, RefusalCause, UnreadableFileError

# Pillow knows more, some through outside programs that a chat should never start.
FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "ICO")
# The share of a part that its neighbour shows too, so that a line cut in one is whole in the other.
OVERLAP = 0.1
_GRIDS = ((1, 2), (2, 1), (1, 3), (3, 1), (2, 2), (1, 4), (4, 1))
_PHOTOGRAPHS = ("JPEG", "MPO", "AVIF", "HEIF")
_LONGEST_JPEG = 65_500
_ORIENTATION, _SUBFILE_TYPE, _DNG_VERSION = 0x0112, 0x00FE, 0xC612
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = (5, 6, 7, 8)

Size = tuple[int, int]


@dataclass(frozen=True)
class Picture:
    """Its pixels are decoded only once it is known how many are needed."""

    source: Image.Image

    def read(self, wanted: list[Copy]) -> tuple[dict[str, Any], Copies]:
        source = self.source
        wanted = [copy for copy in wanted if copy.form in (Form.SCREEN, Form.VIEW, Form.PARTS)]
        if source.width * source.height > MAX_PIXELS:
            raise UnreadableFileError(RefusalCause.PIXELS)
        if source.format not in ("JPEG", "MPO"):
            # Some decoders turn the picture themselves as they load it.
            source.load()
        photograph, orientation, size = source.format in _PHOTOGRAPHS, _turn(source), source.size
        needed = max((_needed(size, copy) for copy in wanted), default=(1, 1), key=math.prod)
        source.draft(None, needed)
        plain = _plain(source, needed)
        if orientation in _TURNS:
            plain = plain.transpose(_TURNS[orientation])
        if orientation in _SIDEWAYS:
            size = size[1], size[0]
        copies: Copies = {}
        for copy in wanted:
            if copy.form == Form.PARTS:
                views = _parts(plain, size, copy.measure)
            else:
                views = [_resized(plain, _needed(size, copy))]
            copies[copy] = [encoded(view, photograph) for view in views]
        return {"width": size[0], "height": size[1]}, copies


def opened(data: bytes) -> Picture | Document:
    Image.MAX_IMAGE_PIXELS = None
    formats: tuple[str, ...] = FORMATS
    if data[4:8] == b"ftyp" and b"avi" not in data[8 : int.from_bytes(data[:4])]:
        import pi_heif

        pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
        formats = ("HEIF",)
    source = Image.open(io.BytesIO(data), formats=formats)
    if isinstance(source, TiffImagePlugin.TiffImageFile):
        # A camera's raw file is a TIFF too, of which only a small preview could be shown.
        if _DNG_VERSION in source.tag_v2 or _is_preview(source, 0):
            raise UnreadableFileError(RefusalCause.OTHER_PICTURE)
        frames = [frame for frame in range(source.n_frames) if not _is_preview(source, frame)]
        source.seek(0)
        if len(frames) > 1:
            return _scanned_pages(source, frames)
    return Picture(source)


def within_area(size: Size, pixels: int) -> Size:
    scale = min(1.0, math.sqrt(pixels / math.prod(size)))
    width, height = (max(1, int(side * scale)) for side in size)
    # A side that was raised to one pixel leaves less for the other.
    return min(width, pixels), min(height, pixels)


def encoded(picture: Image.Image, photograph: bool) -> bytes:
    output = io.BytesIO()
    if photograph and max(picture.size) <= _LONGEST_JPEG:
        picture.save(output, "JPEG", quality=92)
    else:
        picture.save(output, "PNG", compress_level=3)
    return output.getvalue()


def _is_preview(source: TiffImagePlugin.TiffImageFile, frame: int) -> bool:
    source.seek(frame)
    return bool(source.tag_v2.get(_SUBFILE_TYPE, 0) & 1)


def _scanned_pages(source: Image.Image, frames: list[int]) -> Document:
    """Scanners and fax machines put many pages into one TIFF."""

    def draw(page: int, pixels: int) -> bytes:
        source.seek(frames[page - 1])
        view = Copy(Form.VIEW, pixels)
        return Picture(source).read([view])[1][view][0]

    def pages() -> list[Page]:
        numbers = range(1, len(frames) + 1)
        for number in numbers:
            # Damage should show when the file is attached, not when it is sent.
            draw(number, 1)
        return [Page(headed(f"Page {number}", ""), scanned=True) for number in numbers]

    return Document(pages, draw)


def _turn(source: Image.Image) -> int:
    # Damaged metadata is no reason to refuse a sound picture.
    with contextlib.suppress(Exception):
        return int(source.getexif().get(_ORIENTATION, 1))
    return 1


def _needed(size: Size, copy: Copy) -> Size:
    if copy.form == Form.SCREEN:
        scale = min(1.0, copy.measure / max(size))
        return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))
    return within_area(size, copy.measure * (4 if copy.form == Form.PARTS else 1))


def _resized(picture: Image.Image, size: Size) -> Image.Image:
    if picture.size == size:
        return picture
    return picture.resize(size, Image.Resampling.LANCZOS, reducing_gap=3)


def _parts(picture: Image.Image, full: Size, pixels: int) -> list[Image.Image]:
    """The fewest that show every detail, or else four; and of those the squarest."""

    def part(size: Size, grid: Size) -> Size:
        width, height = (
            math.ceil(side / (count - (count - 1) * OVERLAP))
            for side, count in zip(size, grid, strict=True)
        )
        return width, height

    def rank(grid: Size) -> tuple[int, float]:
        width, height = part(full, grid)
        count = math.prod(grid)
        enough = count == 4 or width * height <= pixels
        return count if enough else 5, abs(math.log(width / height))

    columns, rows = grid = min(_GRIDS, key=rank)
    width, height = size = part(picture.size, grid)
    lefts = [(picture.width - width) * n // max(1, columns - 1) for n in range(columns)]
    tops = [(picture.height - height) * n // max(1, rows - 1) for n in range(rows)]
    boxes = [(left, top, left + width, top + height) for top in tops for left in lefts]
    return [_resized(picture.crop(box), within_area(size, pixels)) for box in boxes]


def _plain(picture: Image.Image, size: Size) -> Image.Image:
    profile = picture.info.get("icc_profile")
    picture = _resized(_eight_bit(picture), size)
    alpha = picture.getchannel("A") if picture.mode in ("RGBA", "LA") else None
    if alpha:
        picture = picture.convert(picture.mode.removesuffix("A"))
    if profile:
        with contextlib.suppress(ImageCms.PyCMSError, OSError):
            source, srgb = io.BytesIO(profile), ImageCms.createProfile("sRGB")
            picture = ImageCms.profileToProfile(picture, source, srgb, outputMode="RGB") or picture
    # The engine drops transparency, which would turn a clear background black.
    plain = Image.new("RGB", picture.size, "white")
    plain.paste(picture.convert("RGB"), mask=alpha)
    return plain


def _eight_bit(picture: Image.Image) -> Image.Image:
    """In a mode that can be scaled smoothly."""
    if picture.mode.startswith(("I", "F")):
        # A plain conversion clips deep grey to white instead of scaling it.
        deep = picture if picture.mode == "F" else picture.convert("I")
        brightest = cast(float, deep.getextrema()[1])
        white = max(brightest, 1 if picture.mode == "F" else 65_535)
        return deep.point(lambda value: value * (255 / white) + 0.5).convert("L")
    if picture.has_transparency_data:
        mode = "LA" if picture.mode in ("1", "L", "LA") else "RGBA"
    else:
        mode = {"1": "L", "L": "L", "CMYK": "CMYK"}.get(picture.mode, "RGB")
    return picture if picture.mode == mode else picture.convert(mode)
