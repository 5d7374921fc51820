"""Tells a file's kind by its content and opens it. Each decoder is imported only for its kind."""

import re
from typing import TYPE_CHECKING

from bonsai_desktop.documents.readers.document import Document, flowing, picture_label
from bonsai_desktop.documents.readers.jobs import VERBATIM, Markup
from bonsai_desktop.documents.readers.refusals import (
    MAX_CHARACTERS,
    MAX_FILE_BYTES,
    RefusalCause,
    UnreadableFileError,
)

if TYPE_CHECKING:
    from bonsai_desktop.documents.readers.picture import Picture

# Each is long enough that no ordinary text starts with it.
_PICTURE = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a.{0,20}[\0-\x08\x80-\xff]|RIFF....WEBP|II[*+]\0|MM\0[*+]"
    rb"|BM.{12}[\x0c-\x7c]\0\0\0|\0\0\x01\0[^\0]\0|\0...ftyp(?:hei[cxms]|hev[cxms]|m[is]f1|avi[fs])",
    re.DOTALL,
)
_PDF = re.compile(rb"%PDF-\d\.\d")
_COMPOUND = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_STREAMS = {
    "EncryptedPackage": RefusalCause.LOCKED,
    "__properties_version1.0": RefusalCause.OTHER_DOCUMENT,
    "PowerPoint Document": RefusalCause.OLD_POWERPOINT,
    "WordDocument": RefusalCause.OLD_WORD,
    "Workbook": RefusalCause.OLD_EXCEL,
    "Book": RefusalCause.OLD_EXCEL,
}
_UNREADABLE = {
    rb"Rar!\x1a|7z\xbc\xaf|\xfd7zXZ|BZh\d1AY|\x28\xb5\x2f\xfd|.{257}ustar[ \0]": (
        RefusalCause.ARCHIVE
    ),
    rb"8BPS\0|\xff\x0a|\0\0\0\x0c(?:JXL|jP )|\0...ftypcrx|FUJIFILMCCD|IIRO\x08|IIU\0": (
        RefusalCause.OTHER_PICTURE
    ),
    rb"\0...ftyp|ID3[\x02-\x04]|\xff[\xfb\xf3]|OggS\0|fLaC\0|RIFF....(?:WAVE|AVI )|\x1aE\xdf\xa3": (
        RefusalCause.RECORDING
    ),
    rb"MZ.{0,60}\0\0|\x7fELF|\xcf\xfa\xed\xfe|\xca\xfe\xba\xbe": RefusalCause.PROGRAM,
    rb"\{\\rtf1|AT&TFORM|.{60}BOOKMOBI": RefusalCause.OTHER_DOCUMENT,
}
_PROLOGUE = r"(?>\s+|<\?xml.*?\?>|<!--.*?-->)*+"
_SVG = re.compile(_PROLOGUE + r"(?:<!DOCTYPE\s+svg|<(?:\w+:)?svg[\s>])", re.DOTALL | re.IGNORECASE)
_HTML = re.compile(
    _PROLOGUE + r"<(?:(?:!DOCTYPE\s+html|html|head|body)[\s>]|meta\s+(?:charset|http-equiv)"
    r"|table[^>]*>\s*<(?:tr|thead|tbody|caption|colgroup)[\s>])",
    re.DOTALL | re.IGNORECASE,
)


def opened(data: bytes, markup: Markup) -> "Document | Picture":
    if data.startswith(VERBATIM):
        return flowing(data.decode(errors="replace").lstrip("\ufeff"))
    if _PICTURE.match(data):
        from bonsai_desktop.documents.readers import picture

        return picture.opened(data)
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _office(data)
    if data.startswith(_COMPOUND):
        raise UnreadableFileError(_compound_cause(data))
    if data.startswith(b"\x1f\x8b"):
        return _packed_drawing(data)
    # Some servers put a few lines before a PDF.
    if _PDF.match(data) or (_PDF.search(data, 0, 1024) and b"startxref" in data[-1024:]):
        from bonsai_desktop.documents.readers import pdf

        return pdf.opened(data)
    if cause := refusal_by_start(data):
        raise UnreadableFileError(cause)
    return _written(data, markup)


def refusal_by_start(data: bytes) -> RefusalCause | None:
    """For the kinds that their first bytes rule out, such as a video."""
    if data.startswith((VERBATIM, b"PK")) or _PICTURE.match(data) or _PDF.match(data):
        return None
    causes = (cause for start, cause in _UNREADABLE.items() if re.match(start, data, re.DOTALL))
    return next(causes, None)


def _written(data: bytes, markup: Markup) -> "Document | Picture":
    from bonsai_desktop.documents.readers.text import decoded

    if len(data) > MAX_CHARACTERS * 4:
        # No character takes over four bytes, but markup may hold pictures and little text.
        start = decoded(data[:65_536])
        if not (_SVG.match(start) or _HTML.match(start)):
            raise UnreadableFileError(RefusalCause.TEXT_SIZE)
    text = decoded(data)
    if markup != Markup.SOURCE and _SVG.match(text):
        from bonsai_desktop.documents.readers import svg

        return svg.opened(text)
    if markup != Markup.SOURCE and (_HTML.match(text) or (markup == Markup.PAGE and "</" in text)):
        from bonsai_desktop.documents.readers import web_page

        return web_page.opened(text)
    from bonsai_desktop.documents.readers import delimited

    return delimited.opened(text)


def _office(data: bytes) -> Document:
    from bonsai_desktop.documents.readers.office import Package

    package = Package(data)
    if package.kind == "document":
        from bonsai_desktop.documents.readers import word

        return word.opened(package)
    if package.kind == "presentation":
        from bonsai_desktop.documents.readers import powerpoint

        return powerpoint.opened(package)
    if package.kind == "workbook":
        from bonsai_desktop.documents.readers import excel

        return excel.opened(package, data)
    raise UnreadableFileError(RefusalCause.OTHER_DOCUMENT)


def _packed_drawing(data: bytes) -> "Picture":
    import gzip
    import io

    from bonsai_desktop.documents.readers import svg
    from bonsai_desktop.documents.readers.text import decoded

    with gzip.open(io.BytesIO(data)) as file:
        start = file.read(4096)
        if not _SVG.match(start.decode("utf-8-sig", errors="replace")):
            raise UnreadableFileError(RefusalCause.ARCHIVE)
        whole = start + file.read(MAX_FILE_BYTES)
    if len(whole) > MAX_FILE_BYTES:
        raise UnreadableFileError(RefusalCause.FILE_SIZE)
    return svg.opened(decoded(whole))


def _compound_cause(data: bytes) -> RefusalCause:
    """Office's old container also wraps a new file that has a password."""
    for stream, cause in _STREAMS.items():
        # An entry of its directory: the name in 64 bytes, then the name's length.
        name = f"{stream}\0".encode("utf-16-le")
        if name.ljust(64, b"\0") + bytes([len(name), 0]) in data:
            return cause
    return RefusalCause.UNKNOWN


def enclosed_text(data: bytes) -> str:
    """The text of a file that lies within a document."""
    if re.match(rb"MIME-Version:", data, re.IGNORECASE):
        import email
        import email.policy

        body = email.message_from_bytes(data, policy=email.policy.default).get_body()
        data = body.get_content().encode() if body else b""
    content = opened(data, Markup.PAGE)
    if not isinstance(content, Document):
        return picture_label()
    return "".join(page.text for page in content.pages())
