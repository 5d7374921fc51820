"""An e-book: its title and authors, then each chapter in reading order from a new page."""

import posixpath
import re
from collections.abc import Iterator
from urllib.parse import unquote

from bonsai_desktop.documents.readers import web_page
from bonsai_desktop.documents.readers.archive import Zip
from bonsai_desktop.documents.readers.document import Document, one_line
from bonsai_desktop.documents.readers.nesting import joined, titled
from bonsai_desktop.documents.readers.office import attribute, find, find_all
from bonsai_desktop.documents.readers.refusals import RefusalCause, UnreadableFileError
from bonsai_desktop.documents.readers.text import decoded

_ENCRYPTION = "META-INF/encryption.xml"
# Read as HTML, such a tag would stay open and take in the rest of the chapter.
_EMPTY_TAG = re.compile(r"<(?!br\b)([\w:]++)([^<>]*)/>")
# A chapter's title is often the book's, or the name of its file.
_TITLE = re.compile(r"<title\b[^<>]*>[^<>]*</title>")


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
    chapters = joined(_chapters(archive, dict.fromkeys(paths)))
    if not chapters.pages():
        raise UnreadableFileError(RefusalCause.NO_TEXT)
    facts = (
        f"{label}: {one_line(each.text or '')}\n"
        for label, tag in (("Title", "title"), ("Author", "creator"))
        for each in find_all(book, f"metadata//{tag}")
        if each.text
    )
    return titled(f"{''.join(facts)}\n".lstrip(), chapters)


def _chapters(archive: Zip, paths: dict[str, None]) -> Iterator[Document]:
    for path in paths:
        source = _TITLE.sub("", _EMPTY_TAG.sub(r"<\1\2></\1>", decoded(archive.data(path))))
        try:
            yield web_page.opened(source)
        except UnreadableFileError as error:
            if error.cause == RefusalCause.ONLY_PICTURES:
                yield titled("[Picture]", None)
            elif error.cause != RefusalCause.NO_TEXT:
                raise


def _path(base: str, link: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(base), unquote(link)))
