"""A worker: turns a picture into upright, opaque sRGB copies that carry no metadata."""

import base64
import contextlib
import io

from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from bonsai_desktop.system.workers import Report, read_input

MAX_PIXELS = 250_000_000
# Pillow knows more, some through outside programs that a chat should never start.
FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "ICO")
_PHOTOGRAPHS = ("JPEG", "MPO", "AVIF")
_SIDEWAYS = (5, 6, 7, 8)
_ORIENTATION = 0x0112


def work(arguments: list[str], report: Report) -> None:
    """The arguments are the longest edges wanted."""
    Image.MAX_IMAGE_PIXELS = None
    edges = sorted(map(int, arguments), reverse=True)
    try:
        picture = Image.open(io.BytesIO(read_input()), formats=FORMATS)
    except UnidentifiedImageError:
        report({"refused": "unknown"})
        return
    if picture.width * picture.height > MAX_PIXELS:
        report({"refused": "too large"})
        return
    sideways = picture.getexif().get(_ORIENTATION) in _SIDEWAYS
    size = picture.size[::-1] if sideways else picture.size
    photograph = picture.format in _PHOTOGRAPHS
    picture.draft(None, (edges[0], edges[0]))
    plain = _plain(ImageOps.exif_transpose(picture))
    copies = {}
    for edge in edges:
        plain.thumbnail((edge, edge), Image.Resampling.LANCZOS)
        copies[edge] = base64.b64encode(_encoded(plain, photograph)).decode()
    report({"size": size, "copies": copies})


def _plain(picture: Image.Image) -> Image.Image:
    profile = picture.info.get("icc_profile")
    if picture.mode.startswith("I"):
        # A plain conversion clips 16-bit grey to white instead of scaling it.
        picture = picture.convert("I").point(lambda value: value / 257).convert("L")
    alpha = picture.convert("RGBA").getchannel("A") if picture.has_transparency_data else None
    if picture.mode not in ("RGB", "CMYK", "L"):
        picture = picture.convert("RGBA").convert("RGB")
    if profile:
        with contextlib.suppress(ImageCms.PyCMSError, OSError):
            source, srgb = io.BytesIO(profile), ImageCms.createProfile("sRGB")
            picture = ImageCms.profileToProfile(picture, source, srgb, outputMode="RGB") or picture
    # The engine drops transparency, which would turn a clear background black.
    plain = Image.new("RGB", picture.size, "white")
    plain.paste(picture.convert("RGB"), mask=alpha)
    return plain


def _encoded(picture: Image.Image, photograph: bool) -> bytes:
    output = io.BytesIO()
    if photograph:
        picture.save(output, "JPEG", quality=92)
    else:
        picture.save(output, "PNG", compress_level=3)
    return output.getvalue()
