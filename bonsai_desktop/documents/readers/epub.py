"""An e-book: its title and authors, then each chapter in reading order."""

import posixpath
import re
from functools import partial
from urllib.parse import unquote

from bonsai_desktop.documents.readers import web_page
from bonsai_desktop.documents.readers.archive import Zip
from bonsai_desktop.documents.readers.document import Document, one_line
from bonsai_desktop.documents.readers.nesting import joined, titled, unless_blank
from bonsai_desktop.documents.readers.office import attribute, find, find_all
from bonsai_desktop.documents.readers.refusals import RefusalCause, UnreadableFileError
from bonsai_desktop.documents.readers.text import decoded

_ENCRYPTION = "META-INF/encryption.xml"
# Read as HTML, such a tag would stay open and take in the rest of the chapter.
_EMPTY_TAG = re.compile(r"<(?!br\b)([\w:]++)([^<>]*)/>")
# A chapter's title is often its file's name. A picture without a description still counts.
_UNWANTED = re.compile(r'<title\b[^<>]*>[^<>]*</title>| alt=""(?=[^<>]*>)')
_STYLE_SHEET = re.compile(r"""<link\b[^<>]*rel=["']stylesheet[^<>]*>""")
# Covers and full-page pictures come wrapped in one.
_DRAWING = re.compile(r"<svg\b.*?</svg>", re.DOTALL)
# LibreOffice raises and lowers text by moving it.
_SHIFTED = re.compile(r"position:\s*relative;\s*top:\s*(?P<up>-)?0?\.[2-9]\d*em[^{}]*")


def opened(archive: Zip) -> Document:
    listing = attribute(find(archive.xml("META-INF/container.xml"), ".//rootfile"), "full-path")
    book = archive.xml(listing)
    items = {item.get("id"): item.get("href", "") for item in find_all(book, "manifest/item")}
    paths = [_path(listing, items[entry.get("idref")]) for entry in find_all(book, "spine/itemref")]
    # Books that anyone may read list their fonts here too.
    locks = (
        find_all(archive.xml(_ENCRYPTION), ".//CipherReference") if _ENCRYPTION in archive else []
    )
    if {_path("", lock.get("URI", "")) for lock in locks} & {*paths}:
        raise UnreadableFileError(RefusalCause.COPY_PROTECTED)
    reads = (partial(_chapter, archive, path) for path in dict.fromkeys(paths))
    chapters = joined(chapter for read in reads for chapter in unless_blank(read))
    if not chapters.pages():
        raise UnreadableFileError(RefusalCause.NO_TEXT)
    facts = (
        f"{label}: {one_line(each.text or '')}\n"
        for label, tag in (("Title", "title"), ("Author", "creator"))
        for each in find_all(book, f"metadata//{tag}")
        if each.text
    )
    return titled(f"{''.join(facts)}\n".lstrip(), chapters)


def _chapter(archive: Zip, path: str) -> Document:
    def load(link: str) -> bytes:
        return archive.data(_path(path, link))

    def style_sheet(found: re.Match[str]) -> str:
        if _path(path, link := _address(found[0])) not in archive:
            return ""
        css = load(link).decode("utf-8-sig", "replace").replace("<", " ")
        return "<style>" + _SHIFTED.sub(_as_aligned, css) + "</style>"

    source = _STYLE_SHEET.sub(style_sheet, decoded(archive.data(path)))
    source = _DRAWING.sub(lambda found: f'<img src="{_address(found[0])}">', source)
    source = _UNWANTED.sub("", _EMPTY_TAG.sub(r"<\1\2></\1>", source))
    return web_page.opened(source, load)


def _address(tags: str) -> str:
    return found[1] if (found := re.search(r"""href=["']([^"']*)""", tags)) else ""


def _as_aligned(found: re.Match[str]) -> str:
    return f"{found[0]};vertical-align:{'super' if found['up'] else 'sub'}"


def _path(base: str, link: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(base), unquote(link)))
