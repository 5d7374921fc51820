"""How much of the disk each kind of data takes."""

import contextlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from bonsai_desktop.system.home import Home
from bonsai_desktop.system.tasks import in_daemon_thread


@dataclass(frozen=True)
class DiskUse:
    size: int
    folder: Path


async def disk_use(home: Home, models: Path) -> dict[str, DiskUse]:
    """By kind: models, engines, chats, attachments and cache."""

    def measure() -> dict[str, DiskUse]:
        return {
            "models": _folder(models),
            "engines": _folder(home.engines),
            "chats": DiskUse(size_of(home.root.glob(f"{home.store.stem}*")), home.root),
            "attachments": _folder(home.attachments),
            "cache": _folder(home.cache),
        }

    # The models may be on a network drive that has gone away.
    return await in_daemon_thread(measure)


def size_of(files: Iterable[Path]) -> int:
    """Blocking. A link counts as itself, not as the file that it leads to."""
    total = 0
    for file in files:
        with contextlib.suppress(OSError):
            total += file.lstat().st_size
    return total


def _folder(folder: Path) -> DiskUse:
    files = (Path(parent, name) for parent, _folders, names in os.walk(folder) for name in names)
    return DiskUse(size_of(files), folder)
