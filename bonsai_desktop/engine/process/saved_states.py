"""The saved states on disk: for each chat and recipe, the engine's file and a note on it."""

import contextlib
import hashlib
import os
import shutil
import zlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

from bonsai_desktop.system.files import read_cache, write_cache
from bonsai_desktop.system.units import GIB, MIB

VERSION = 1
# The engine writes here, and the file gets its name once it is whole.
UNFINISHED = "unfinished.part"
# The patched engine writes the draft head's state beside a file, under its name with this ending.
DRAFT = ".draft"
KEPT_FREE = 2 * GIB


@dataclass(frozen=True)
class Note:
    """What is recorded beside a saved state."""

    tokens: int
    # Of the prefix that was read.
    digest: str
    # Of the file: the engine would take one with zeros in it, and answer wrongly.
    checksum: int


class States:
    """Every method blocks."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def prepare(self) -> bool:
        """Whether the folder is there, and clear of what an earlier save left unfinished."""
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            for path in _with_draft(self.folder / UNFINISHED):
                path.unlink(missing_ok=True)
        except OSError:
            return False
        return True

    def is_there(self) -> bool:
        """Also if it cannot be written to just now: the engine is told of it only at its start."""
        return self.prepare() or os.path.isdir(self.folder)  # noqa: PTH112

    def has_room(self, size: float, cap: int) -> bool:
        return (
            size <= cap
            and self.prepare()
            and shutil.disk_usage(self.folder).free > size + KEPT_FREE
        )

    def size(self) -> int:
        return sum(size for _time, size, _path in self._files())

    def has(self, chat: str) -> bool:
        """For any recipe."""
        return any(self.folder.glob(f"{_short(chat)}-*.json"))

    def note(self, name: str) -> Note | None:
        try:
            return Note(**read_cache(self._note(name), VERSION))
        except TypeError:
            return None

    def is_whole(self, name: str, note: Note) -> bool:
        """A file that is counts as just used; one that is not is deleted."""
        with contextlib.suppress(OSError):
            if _checksum(self.folder / name) == note.checksum:
                (self.folder / name).touch()
                return True
        self.delete(name)
        return False

    def adopt(self, name: str, tokens: int, digest: str, cap: int) -> None:
        """Gives the file that the engine has just written its name."""
        with contextlib.suppress(OSError):
            note = Note(tokens, digest, _checksum(self.folder / UNFINISHED))
            self.delete(name)
            for path in _with_draft(self.folder / UNFINISHED):
                path.replace(self.folder / path.name.replace(UNFINISHED, name))
            write_cache(self._note(name), VERSION, asdict(note))
        self.trim(cap)

    def trim(self, cap: int) -> None:
        """The longest unused go first."""
        for _time, size, path in sorted(self._files(), reverse=True):
            if (cap := cap - size) < 0:
                self.delete(path.name)

    def forget(self, chats: Iterable[str]) -> None:
        gone = {*map(_short, chats)}
        for _time, _size, path in self._files():
            if path.name.partition("-")[0] in gone:
                self.delete(path.name)

    def delete(self, name: str) -> None:
        for path in (self._note(name), *_with_draft(self.folder / name)):
            with contextlib.suppress(OSError):
                path.unlink()

    def _note(self, name: str) -> Path:
        return (self.folder / name).with_suffix(".json")

    def _files(self) -> list[tuple[int, int, Path]]:
        found = []
        for path in self.folder.glob("*.state"):
            with contextlib.suppress(OSError):
                size = sum(part.stat().st_size for part in _with_draft(path))
                found.append((path.stat().st_mtime_ns, size, path))
        return found


def state_name(chat: str, recipe: str) -> str:
    return f"{_short(chat)}-{_short(recipe)}.state"


def _short(text: str) -> str:
    return hashlib.sha256(ascii(text).encode()).hexdigest()[:20]


def _with_draft(path: Path) -> list[Path]:
    draft = path.with_name(path.name + DRAFT)
    return [path, draft] if os.access(draft, os.F_OK) else [path]


def _checksum(path: Path) -> int:
    checksum = 0
    for part in _with_draft(path):
        with part.open("rb") as file:
            while block := file.read(MIB):
                checksum = zlib.crc32(block, checksum)
    return checksum
