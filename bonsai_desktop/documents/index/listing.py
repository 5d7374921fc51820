"""Lists the files of a folder that may be read. It never leaves the folder."""

import os
import stat
from dataclasses import dataclass, field
from pathlib import Path

MOST_FILES = 20_000
# Why a file is not searched, beside the causes for which an attached one is refused.
CLOSED, PICTURE, IN_THE_CLOUD = "closed", "picture", "in_the_cloud"
# On Windows: offline, recalled on open, and recalled on data access. On macOS: dataless.
_IN_THE_CLOUD_ATTRIBUTES, _DATALESS = 0x1000 | 0x40000 | 0x400000, 0x40000000
_JUNCTION = 0xA0000003
# What programs leave beside a person's files.
_LEFT_BY_PROGRAMS = {"thumbs.db", "desktop.ini", "node_modules", "__pycache__", "__macosx"}


class TooManyFilesError(Exception):
    pass


@dataclass
class Listing:
    """Names are within the folder, with slashes."""

    device: int
    # Each file's size and time.
    stamps: dict[str, str] = field(default_factory=dict)
    # Reading these would download them.
    in_the_cloud: list[str] = field(default_factory=list)
    closed: list[str] = field(default_factory=list)


def list_folder(root: Path, leave_out: Path) -> Listing:
    """Blocking. Raises OSError if the folder is not there or may not be opened."""
    listing, waiting, left_out = Listing(root.stat().st_dev), [""], os.path.realpath(leave_out)
    root = root.resolve()
    while waiting:
        folder = waiting.pop()
        try:
            with os.scandir(root / folder) as found:
                entries = list(found)
        except OSError:
            if not folder:
                raise
            listing.closed.append(folder)
            continue
        for entry in entries:
            if entry.path != left_out and _note(listing, entry, name := folder + entry.name):
                waiting.append(f"{name}/")
            if len(listing.stamps) > MOST_FILES:
                raise TooManyFilesError
    return listing


def _note(listing: Listing, entry: os.DirEntry[str], name: str) -> bool:
    """Returns whether it is a folder to go into."""
    if entry.name.startswith((".", "~$")) or entry.name.lower() in _LEFT_BY_PROGRAMS:
        return False
    try:
        status = entry.stat(follow_symlinks=False)
        # SQLite holds no name that is not Unicode.
        name.encode()
    except (OSError, UnicodeError):
        listing.closed.append(name.encode(errors="replace").decode())
        return False
    attributes, flags = getattr(status, "st_file_attributes", 0), getattr(status, "st_flags", 0)
    is_hidden = attributes & stat.FILE_ATTRIBUTE_HIDDEN or flags & stat.UF_HIDDEN
    if is_hidden or getattr(status, "st_reparse_tag", 0) == _JUNCTION:
        return False
    if stat.S_ISDIR(status.st_mode) and not flags & _DATALESS:
        return True
    if attributes & _IN_THE_CLOUD_ATTRIBUTES or flags & _DATALESS:
        listing.in_the_cloud.append(name)
    elif stat.S_ISREG(status.st_mode):
        listing.stamps[name] = f"{status.st_size} {status.st_mtime_ns}"
    return False
