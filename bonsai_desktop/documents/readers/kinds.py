"""Tells a file's kind by its content and opens it. Each decoder is imported only for its kind."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from bonsai_desktop.documents.readers.document import Document, flowing, picture_label
from bonsai_desktop.documents.readers.jobs import VERBATIM, Markup
from bonsai_desktop.documents.readers.nesting import Container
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
_RTF = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{\\rtf\d?[\\{\s]")
_FLAT_OPEN_DOCUMENT = re.compile(
    rb"(?:\xef\xbb\xbf)?<\?xml[^>]*>\s*<office:document\s[^>]*"
    rb"opendocument\.(text|presentation|spreadsheet)"
)
_OPEN_DOCUMENT = re.compile(rb"application/vnd\.oasis\.opendocument\.(text|presentation|graphics)")
# Parts of iWork files.
_OTHER_DOCUMENTS = ("Index/Document.iwa", "Metadata/Properties.plist", "buildVersionHistory.plist")
_REFUSED_STREAMS = {
    "EncryptedPackage": RefusalCause.LOCKED,
    "WordDocument": RefusalCause.OLD_WORD,
    "PowerPoint Document": RefusalCause.OLD_POWERPOINT,
}
_UNREADABLE = {
    rb"Rar!\x1a|7z\xbc\xaf|\xfd7zXZ|BZh\d1AY|\x28\xb5\x2f\xfd|.{257}ustar[ \0]": (
        RefusalCause.ARCHIVE
    ),
    rb"8BPS\0|\xff\x0a|\0\0\0\x0c(?:JXL|jP )|\0...ftypcrx|FUJIFILMCCD|IIRO\x08|IIU\0": (
        RefusalCause.OTHER_PICTURE
    ),
    # The third byte tells an MP3 from Russian text in its Windows encoding.
    rb"ID3[\x02-\x04]|\xff(?:[\xfb\xf3]|[\xfa\xf2\xe3\xe2][\x10-\xdf])|fLaC[\0\x80]"
    rb"|(?:RIFF|RF64)....WAVE|OggS\0.{23}(?:\x01vorbis|OpusHead)": RefusalCause.NOT_TRANSCRIBED,
    rb"\0...ftyp|OggS\0|RIFF....AVI |\x1aE\xdf\xa3|#!AMR[\n-]|0&\xb2u\x8e|FORM....AIF|caff\0"
    rb"|\xff[\xf1\xf9][\x40-\x7f][\x40\x80]": RefusalCause.RECORDING,
    rb"MZ.{0,60}\0\0|\x7fELF|\xcf\xfa\xed\xfe|\xca\xfe\xba\xbe": RefusalCause.PROGRAM,
    rb"AT&TFORM|.{60}BOOKMOBI|!BDN.{4}S[MO]": RefusalCause.OTHER_DOCUMENT,
}
_PROLOGUE = r"(?>\s+|<\?xml.*?\?>|<!--.*?-->)*+"
_SVG = re.compile(_PROLOGUE + r"(?:<!DOCTYPE\s+svg|<(?:\w+:)?svg[\s>])", re.DOTALL | re.IGNORECASE)
_HTML = re.compile(
    _PROLOGUE + r"<(?:(?:!DOCTYPE\s+html|html|head|body)[\s>]|meta\s+(?:charset|http-equiv)"
    r"|table[^>]*>\s*<(?:tr|thead|tbody|caption|colgroup)[\s>])",
    re.DOTALL | re.IGNORECASE,
)


def opened(data: bytes, markup: Markup) -> "Document | Picture":
    return _opened(data, markup, Container(_opened))


def _opened(data: bytes, markup: Markup, container: Container) -> "Document | Picture":
    if data.startswith(VERBATIM):
        return flowing(data.decode(errors="replace").lstrip("\ufeff"))
    if _PICTURE.match(data):
        from bonsai_desktop.documents.readers import picture

        return picture.opened(data)
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _zipped(data, container)
    if data.startswith(_COMPOUND):
        return _compound(data, container)
    if data.startswith(b"\x1f\x8b"):
        return _packed_drawing(data, container)
    if _RTF.match(data):
        from bonsai_desktop.documents.readers import rtf

        return rtf.opened(data)
    if flat := _FLAT_OPEN_DOCUMENT.match(data):
        if flat[1] == b"spreadsheet":
            return _open_sheet(data)
        from bonsai_desktop.documents.readers import open_document

        return open_document.opened(data)
    from bonsai_desktop.documents.readers import mail

    if message := mail.found_in(data):
        return mail.opened(message, container)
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


def is_recording(start: bytes) -> bool:
    """Of a kind that `documents/speech` writes down. The readers here only name it."""
    return refusal_by_start(start) is RefusalCause.NOT_TRANSCRIBED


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

    return replace(delimited.opened(text), plain_text=text)


def _zipped(data: bytes, container: Container) -> Document:
    from bonsai_desktop.documents.readers import archive

    parts = archive.Zip(data)
    container.budget.spend(size=parts.size)
    if "_rels/.rels" in parts:
        return _office(data)
    kind = parts.data("mimetype").strip() if "mimetype" in parts else b""
    if _OPEN_DOCUMENT.match(kind):
        from bonsai_desktop.documents.readers import open_document

        return open_document.opened(parts)
    if kind.startswith(b"application/vnd.oasis.opendocument.spreadsheet"):
        return _open_sheet(data)
    if kind == b"application/epub+zip":
        from bonsai_desktop.documents.readers import epub

        return epub.opened(parts)
    if kind.startswith(b"application/") or any(part in parts for part in _OTHER_DOCUMENTS):
        raise UnreadableFileError(RefusalCause.OTHER_DOCUMENT)
    return archive.opened(parts, container)


def _open_sheet(data: bytes) -> Document:
    from bonsai_desktop.documents.readers import open_sheet

    return open_sheet.opened(data)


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


def _packed_drawing(data: bytes, container: Container) -> "Picture":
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
    container.budget.spend(size=len(whole))
    return svg.opened(decoded(whole))


def _compound(data: bytes, container: Container) -> Document:
    """Office's old container. Only its top level tells, since a file may hold one of any kind."""
    import io

    import olefile

    file = olefile.OleFileIO(io.BytesIO(data))
    if file.exists("__properties_version1.0"):
        from bonsai_desktop.documents.readers import outlook

        return outlook.opened(file, container)
    if file.exists("Workbook") or file.exists("Book"):
        from bonsai_desktop.documents.readers import old_excel

        return old_excel.opened(data)
    causes = (cause for stream, cause in _REFUSED_STREAMS.items() if file.exists(stream))
    raise UnreadableFileError(next(causes, RefusalCause.UNKNOWN))


def enclosed_text(data: bytes) -> str:
    """The text of a file that lies within a document."""
    content = opened(data, Markup.PAGE)
    if not isinstance(content, Document):
        return picture_label()
    return "".join(page.text for page in content.pages())
