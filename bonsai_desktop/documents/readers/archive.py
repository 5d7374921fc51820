"""A zip: the files in it as one document, and the parts of a format that is packed as one."""

import io
import re
import zipfile
from collections.abc import Iterator
from functools import partial

from lxml import etree

from bonsai_desktop.documents.readers.document import Document
from bonsai_desktop.documents.readers.nesting import Container, joined
from bonsai_desktop.documents.readers.office import MAX_NODES, Element
from bonsai_desktop.documents.readers.refusals import (
    MAX_FILE_BYTES,
    RefusalCause,
    UnreadableFileError,
)
from bonsai_desktop.documents.readers.text import detected_encoding

# Folders themselves, and what systems and programs leave in them.
_CLUTTER = re.compile(
    r"/$|(?:^|/)(?:(?:__MACOSX|\.git)/|(?:\._|~\$|\.~lock\.)[^/]*$"
    r"|(?:\.DS_Store|Thumbs\.db|desktop\.ini)$)",
    re.IGNORECASE,
)
_LOCKED, _UTF8_NAME = 0x1, 0x800
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
# Windows writes names in its console's code page.
_NAME_ENCODINGS = "cp850 cp852 cp866 cp874 cp932 cp949 gb18030 big5"


class Zip:
    """Parts are found whatever the case of their names."""

    def __init__(self, data: bytes) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(data))
        entries = self._zip.infolist()
        self.entries = list(zip(_names(entries), entries, strict=True))
        self.size = sum(entry.file_size for entry in entries)
        self._parts = {name.lower(): entry for name, entry in self.entries}

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._parts

    def data(self, name: str) -> bytes:
        return self.read(self._parts[name.lower()])

    def xml(self, name: str) -> Element:
        return parsed_xml(self.data(name))

    def read(self, entry: zipfile.ZipInfo) -> bytes:
        if entry.flag_bits & _LOCKED:
            raise UnreadableFileError(RefusalCause.LOCKED)
        with self._zip.open(entry) as file:
            # No more than it claims to hold, which is what the limit has counted.
            return file.read(entry.file_size)


def opened(archive: Zip, container: Container) -> Document:
    files = [(name, entry) for name, entry in archive.entries if not _CLUTTER.search(name)]
    container.budget.spend(files=len(files))
    if any(e.compress_type not in _METHODS and not e.flag_bits & _LOCKED for _name, e in files):
        raise UnreadableFileError(RefusalCause.ARCHIVE)
    document = joined(
        container.unread(name, RefusalCause.FILE_SIZE)
        if entry.file_size > MAX_FILE_BYTES
        else container.file(name, partial(archive.read, entry))
        for name, entry in files
    )
    if len(container.refused) == len(files):
        locked = RefusalCause.LOCKED in container.refused
        raise UnreadableFileError(RefusalCause.LOCKED if locked else RefusalCause.NO_READABLE_FILE)
    return document


def parsed_xml(data: bytes) -> Element:
    if data.count(b"<") + data.count(b"=") > MAX_NODES:
        raise UnreadableFileError(RefusalCause.MEMORY)
    # A picture in base64 is a very long text, and LibreOffice may give two lists one id.
    parser = etree.XMLParser(
        resolve_entities=False,
        remove_comments=True,
        remove_pis=True,
        huge_tree=True,
        collect_ids=False,
    )
    return etree.fromstring(data, parser)


def _names(entries: list[zipfile.ZipInfo]) -> Iterator[str]:
    """Without a flag the standard means code page 437, but each system writes its own."""
    unflagged = {
        e: e.orig_filename.encode("cp437") for e in entries if not e.flag_bits & _UTF8_NAME
    }
    sample = b"\n".join(name for name in unflagged.values() if not name.isascii())
    try:
        sample.decode(encoding := "utf-8")
    except UnicodeError:
        encoding = detected_encoding(sample, _NAME_ENCODINGS) or "cp437"
    for entry in entries:
        name = (
            unflagged[entry].decode(encoding, "replace") if entry in unflagged else entry.filename
        )
        yield name.replace("\\", "/")
