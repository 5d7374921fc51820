"""Opens the zips inside an export, as when its chats and its pictures come in one each."""

import contextlib
import io
import re
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from bonsai_desktop.chat.transfer import bundle
from bonsai_desktop.chat.transfer.bundle import READ_FAULTS, Bundle, Member
from bonsai_desktop.chat.transfer.outcome import Skip, Skipped
from bonsai_desktop.system.errors import BonsaiError, write_failed
from bonsai_desktop.system.net.downloads import require_space
from bonsai_desktop.system.units import MIB

MAX_DEPTH = 2
# Each stays open, and a program on macOS may have 256 files open.
MAX_ZIPS = 100
MAX_UNPACKED_BYTES = 20_000_000_000
# A zip's list of files is read whole, and takes several times its size in memory.
MAX_LIST_BYTES = 32 * MIB
# Not a file that was uploaded to ChatGPT, nor the shadow of one that macOS adds.
_INNER_ZIP = re.compile(r"(?!file[-_][a-z0-9]{6}|\.).*\.zip", re.IGNORECASE)


class _Listing(io.BufferedReader):
    """Refuses a long read until the zip's list of files is read."""

    is_listed = False

    def read(self, size: int | None = -1, /) -> bytes:
        if not self.is_listed and (size or 0) > MAX_LIST_BYTES:
            raise ValueError("the list of files is too long")
        return super().read(size)


class InnerZips(contextlib.ExitStack):
    """Keeps them open. All of it blocks."""

    def __init__(self, scratch: Path, skipped: Skipped, is_wanted: Callable[[], bool]) -> None:
        super().__init__()
        self._scratch, self._skipped, self._is_wanted = scratch, skipped, is_wanted
        self._count = self._unpacked_bytes = 0

    def members(self, files: Bundle, depth: int = 1) -> Iterator[tuple[str, Member]]:
        """With each zip as a folder of that name. One that cannot be opened is counted."""
        for name, member in files.items():
            if not _INNER_ZIP.fullmatch(PurePosixPath(name).name):
                yield name, member
            elif depth <= MAX_DEPTH and (inside := self._listed(name, member)) is not None:
                yield from self.members(inside, depth + 1)
            else:
                self._skipped[Skip.ZIP] += 1

    def _listed(self, name: str, member: Member) -> Bundle | None:
        self._count += 1
        if self._count > MAX_ZIPS:
            return None
        try:
            source = self.enter_context(member.open())
            if isinstance(source, zipfile.ZipExtFile):
                if self._unpacked_bytes + member.size > MAX_UNPACKED_BYTES:
                    return None
                source = self._unpacked(source, member.size)
            file = self.enter_context(_Listing(io.FileIO(source.fileno(), closefd=False)))
            archive = self.enter_context(zipfile.ZipFile(file))
        except READ_FAULTS:
            return None
        file.is_listed = True
        with contextlib.suppress(BonsaiError):
            return {f"{name}/{inner}": each for inner, each in bundle.inside(archive, Path(name))}
        return None

    def _unpacked(self, source: IO[bytes], size: int) -> IO[bytes]:
        """Onto the disk, since each step back in a packed file would unpack it from its start."""
        self._scratch.mkdir(parents=True, exist_ok=True)
        require_space(self._scratch, size)
        self._unpacked_bytes += size
        copy = self.enter_context(tempfile.TemporaryFile(dir=self._scratch))  # noqa: SIM115
        while self._is_wanted() and (block := source.read(MIB)):
            try:
                copy.write(block)
                copy.flush()
            except OSError as error:
                raise write_failed(error, self._scratch) from error
        return copy
