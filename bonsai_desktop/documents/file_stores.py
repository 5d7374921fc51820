"""Where an attached file and its copies lie: on the disk, or in memory for a temporary chat."""

import contextlib
import re
import struct
import zlib
from pathlib import Path

from bonsai_desktop.documents.index.index_file import IndexFile
from bonsai_desktop.documents.readers.jobs import TEXT_VERSION, Copies, Copy, Form
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.files import write_atomically
from bonsai_desktop.system.home import Home

_NUMBER = struct.Struct("<I")
_HASH = re.compile("[0-9a-f]{64}")


class DiskFiles:
    """Every method blocks."""

    def __init__(self, home: Home) -> None:
        self._originals = home.attachments
        self._pictures = home.cache / "pictures"
        self._texts = home.cache / "texts"

    def put(self, sha256: str, data: bytes, copies: Copies) -> None:
        write_atomically(self._originals / sha256, data)
        self.put_copies(sha256, copies)

    def put_copies(self, sha256: str, copies: Copies) -> None:
        # Losing a copy costs time only, so a full disk must not stop the work that made it.
        with contextlib.suppress(BonsaiError):
            for copy, items in copies.items():
                write_atomically(self._path(sha256, copy), _packed(items))
        # It may have been deleted while they were made.
        if not self.has(sha256):
            self._delete_copies(sha256)

    def has(self, sha256: str) -> bool:
        return (self._originals / sha256).exists()

    def hashes(self) -> set[str]:
        """Of every file of which anything lies here."""
        folders = (self._originals, self._pictures, self._texts)
        found = (_HASH.search(path.name) for folder in folders for path in folder.glob("*"))
        return {match[0] for match in found if match}

    def original(self, sha256: str) -> bytes:
        return (self._originals / sha256).read_bytes()

    def copy(self, sha256: str, copy: Copy) -> list[bytes] | None:
        try:
            return _unpacked(self._path(sha256, copy).read_bytes())
        except OSError:
            return None

    def index(self, sha256: str, text: Copy) -> IndexFile:
        """Of that copy of the text. It lies among the copies, and goes with them."""
        return IndexFile(self._path(sha256, text).with_suffix(".db"))

    def delete(self, sha256: str) -> None:
        for path in (self._originals / sha256, *self._originals.glob(f".{sha256}.*.tmp")):
            with contextlib.suppress(OSError):
                path.unlink()
        self._delete_copies(sha256)

    def _delete_copies(self, sha256: str) -> None:
        for folder in (self._pictures, self._texts):
            for path in folder.glob(f"*{sha256}-*"):
                with contextlib.suppress(OSError):
                    path.unlink()

    def _path(self, sha256: str, copy: Copy) -> Path:
        name = "-".join(map(str, (sha256, *copy)))
        if copy.form in (Form.TEXT, Form.PLACES, Form.TABLES, Form.ROWS):
            return self._texts / f"{name}-v{TEXT_VERSION}"
        return self._pictures / name


class MemoryFiles:
    """Holds one file."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self.copies: Copies = {}
        self._indexes: dict[Copy, IndexFile] = {}

    def index(self, sha256: str, text: Copy) -> IndexFile:
        return self._indexes.setdefault(text, IndexFile(None))

    def put_copies(self, sha256: str, copies: Copies) -> None:
        self.copies.update(copies)

    def original(self, sha256: str) -> bytes:
        return self._data

    def copy(self, sha256: str, copy: Copy) -> list[bytes] | None:
        return self.copies.get(copy)


FileStore = DiskFiles | MemoryFiles


def _packed(items: list[bytes]) -> bytes:
    """A checksum, then each item behind its length."""
    body = b"".join(_NUMBER.pack(len(item)) + item for item in items)
    return _NUMBER.pack(zlib.crc32(body, 1)) + body


def _unpacked(data: bytes) -> list[bytes] | None:
    at = _NUMBER.size
    # The sum starts from 1, or a file of four zeros would pass.
    if data[:at] != _NUMBER.pack(zlib.crc32(data[at:], 1)):
        return None
    items = []
    while at < len(data):
        start = at + _NUMBER.size
        at = start + _NUMBER.unpack_from(data, at)[0]
        items.append(data[start:at])
    return items
