"""Unpacks a zip or tar archive without letting it write outside its folder."""

import contextlib
import fnmatch
import os
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import IO

from bonsai_desktop.system.units import GIB

MAX_BYTES = 8 * GIB
MAX_FILES = 20_000


class BadArchiveError(ValueError):
    pass


def unpack(archive: Path, folder: Path, keep: Sequence[str] = ()) -> None:
    """`keep` lists the patterns to unpack; empty means all."""
    unpacker = _Unpacker(folder, keep)
    try:
        if zipfile.is_zipfile(archive):
            unpacker.zip(archive)
        else:
            unpacker.tar(archive)
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError) as error:
        raise BadArchiveError(repr(error)) from error
    unpacker.make_links()


class _Unpacker:
    def __init__(self, folder: Path, keep: Sequence[str]) -> None:
        self._folder = folder
        self._keep = [pattern.lower() for pattern in keep]
        self._links: dict[Path, Path] = {}
        self._bytes = 0
        self._files = 0

    def zip(self, archive: Path) -> None:
        with zipfile.ZipFile(archive) as source:
            for member in source.infolist():
                if member.is_dir() or not (path := self._admit(member.filename, member.file_size)):
                    continue
                mode = member.external_attr >> 16
                with source.open(member) as content:
                    if stat.S_ISLNK(mode):
                        self._links[path] = path.parent / content.read(4096).decode(
                            errors="replace"
                        )
                    else:
                        self._write(path, content, mode)

    def tar(self, archive: Path) -> None:
        with tarfile.open(archive) as source:
            for member in source:
                if member.isdir() or not (path := self._admit(member.name, member.size)):
                    continue
                if member.issym() or member.islnk():
                    base = path.parent if member.issym() else self._folder
                    self._links[path] = base / member.linkname
                elif member.isfile() and (content := source.extractfile(member)):
                    self._write(path, content, member.mode)
                else:
                    raise BadArchiveError(f"{member.name} is neither a file nor a link")

    def make_links(self) -> None:
        """Last, and only to files of this archive, so that nothing is written through one."""
        links = {path: Path(os.path.normpath(target)) for path, target in self._links.items()}
        for path, target in links.items():
            for _hop in range(8):
                target = links.get(target, target)
            if not target.is_relative_to(self._folder) or not target.is_file() or target == path:
                raise BadArchiveError(f"the link {path.name} leads to no file of the archive")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            if os.name == "posix":
                with contextlib.suppress(OSError):
                    path.symlink_to(os.path.relpath(target, path.parent))
            if not path.exists():
                shutil.copy2(target, path)

    def _admit(self, name: str, size: int) -> Path | None:
        relative = PurePosixPath(name.replace("\\", "/"))
        if relative.is_absolute() or ".." in relative.parts or ":" in name or not relative.parts:
            raise BadArchiveError(f"{name!r} lies outside the archive's folder")
        wanted = (fnmatch.fnmatchcase(str(relative).lower(), pattern) for pattern in self._keep)
        if self._keep and not any(wanted):
            return None
        self._bytes += size
        self._files += 1
        if self._bytes > MAX_BYTES or self._files > MAX_FILES:
            raise BadArchiveError("the archive unpacks to too much")
        return self._folder.joinpath(*relative.parts)

    def _write(self, path: Path, content: IO[bytes], mode: int) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        with path.open("wb") as file:
            shutil.copyfileobj(content, file)
        path.chmod(0o755 if mode & 0o100 else 0o644)
