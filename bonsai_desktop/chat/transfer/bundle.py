"""The files of an export: a zip, a folder or a single file. Nothing outside it is ever opened."""

import contextlib
import lzma
import os
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _

MAX_FILES = 200_000
# What reading a damaged, locked or oddly packed zip can raise.
READ_FAULTS = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
)
JAN_THREAD, JAN_MESSAGES = "thread.json", "messages.jsonl"
BACKUP_MARK = "bonsai-backup.json"


@dataclass(frozen=True)
class Member:
    """One file of an export."""

    size: int
    open: Callable[[], IO[bytes]]


# By path, with forward slashes.
Bundle = dict[str, Member]


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Bundle]:
    """Blocking."""
    with contextlib.ExitStack() as stack:
        try:
            bundle = _listed(path, stack)
        except FileNotFoundError as error:
            what = _("{name} was not found.").format(name=path.name)
            raise BonsaiError(what, _("It may have been moved or deleted.")) from error
        except PermissionError as error:
            what = _("Bonsai may not open {name}.").format(name=path.name)
            raise BonsaiError(what, _("Close it in other programs, or choose a copy.")) from error
        except READ_FAULTS as error:
            raise damaged(path, repr(error)) from error
        yield bundle


def damaged(path: Path, details: str = "") -> BonsaiError:
    what = _("{name} is damaged or incomplete.").format(name=path.name)
    return BonsaiError(what, _("Download or copy it again."), details=details)


def _listed(path: Path, stack: contextlib.ExitStack) -> Bundle:
    mode = path.stat().st_mode
    if stat.S_ISDIR(mode):
        return limited(_below(path), path)
    if not stat.S_ISREG(mode):
        what = _("{name} is not a file.").format(name=path.name)
        raise BonsaiError(what, _("Choose a file or a folder."))
    with path.open("rb") as file:
        is_zip = file.read(2) == b"PK"
    if is_zip:
        return limited(inside(stack.enter_context(zipfile.ZipFile(path)), path), path)
    if path.name in (JAN_THREAD, JAN_MESSAGES):
        pair = (path.with_name(name) for name in (JAN_THREAD, JAN_MESSAGES))
        return {file.name: _on_disk(file) for file in pair if file.is_file()}
    # Whatever it is called, it is read as JSON.
    return {f"{path.name.lstrip('.')}.json": _on_disk(path)}


def inside(archive: zipfile.ZipFile, path: Path) -> Iterator[tuple[str, Member]]:
    for entry in archive.infolist():
        if entry.flag_bits & 1:
            what = _("{name} is locked with a password.").format(name=path.name)
            raise BonsaiError(what, _("Unpack it, then choose the folder."))
        yield (
            entry.filename.replace("\\", "/"),
            Member(entry.file_size, partial(archive.open, entry)),
        )


def _below(folder: Path) -> Iterator[tuple[str, Member]]:
    """A link could lead out of the folder, so none is followed."""
    for parent, _folders, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            with contextlib.suppress(OSError):
                if stat.S_ISREG(path.lstat().st_mode):
                    yield path.relative_to(folder).as_posix(), _on_disk(path)


def _on_disk(path: Path) -> Member:
    return Member(path.stat().st_size, lambda: path.open("rb"))


def limited(members: Iterator[tuple[str, Member]], path: Path) -> Bundle:
    bundle = {}
    for name, member in members:
        bundle[name] = member
        if len(bundle) > MAX_FILES:
            what = _("{name} holds more than {count:,} files.")
            advice = _("Choose only the folder or file with the chats.")
            raise BonsaiError(what.format(name=path.name, count=MAX_FILES), advice)
    return bundle
