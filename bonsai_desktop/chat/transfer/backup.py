"""Writes a backup: one zip with the store, the attached files and the portable settings."""

import contextlib
import json
import os
import secrets
import shutil
import sqlite3
import tempfile
import time
import zipfile
from collections.abc import Generator, Iterator
from pathlib import Path

from bonsai_desktop import __version__
from bonsai_desktop.chat.chats import Chats
from bonsai_desktop.chat.store import copies, queries
from bonsai_desktop.chat.transfer.bundle import BACKUP_MARK
from bonsai_desktop.chat.transfer.portable_settings import portable
from bonsai_desktop.chat.transfer.threaded import on_thread
from bonsai_desktop.system.errors import BonsaiError, write_failed
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.downloads import OnProgress, require_space
from bonsai_desktop.system.settings import Settings
from bonsai_desktop.system.units import MIB

FORMAT, VERSION = "bonsai-backup", 1
STORE, ATTACHMENTS = "chats.db", "attachments/"
BLOCK = MIB
_SCRATCH = "transfer-"
_ABANDONED_SECONDS = 86_400


async def back_up(
    home: Home,
    chats: Chats,
    settings: Settings,
    path: Path,
    on_progress: OnProgress = lambda done, total: None,
) -> None:
    """A file already at `path` is replaced only by a whole backup."""
    # The store works in order, so all that was being saved is in it after this.
    await chats.database.run(queries.draft_ids)
    mark = {"format": FORMAT, "version": VERSION, "app": __version__, "created": time.time()}
    described = json.dumps(mark | {"settings": portable(settings.values)}, indent=1)
    try:
        async with on_thread(_written(home, described, path)) as steps:
            async for done, total in steps:
                on_progress(done, total)
    except OSError as error:
        raise write_failed(error, path.parent) from error
    except sqlite3.DatabaseError as error:
        what, advice = _("Bonsai could not copy your chats."), _("Check that the disk has room.")
        raise BonsaiError(what, advice, details=repr(error)) from error


@contextlib.contextmanager
def scratch_folder(home: Home) -> Iterator[Path]:
    """Blocking. In the home folder, so that chats stay private and a rename can move a file."""
    home.cache.mkdir(parents=True, exist_ok=True)
    for left in home.cache.glob(f"{_SCRATCH}*"):
        with contextlib.suppress(OSError):
            if time.time() - left.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(left)
    with tempfile.TemporaryDirectory("", _SCRATCH, home.cache, True) as folder:
        yield Path(folder)


def _written(home: Home, described: str, path: Path) -> Generator[tuple[int, int], None, None]:
    if path.resolve().is_relative_to(home.root.resolve()):
        what = _("A backup in Bonsai's own folder would be lost with it.")
        raise BonsaiError(what, _("Choose another folder."))
    partial = path.with_name(f".bonsai-{secrets.token_hex(4)}.tmp")
    with scratch_folder(home) as scratch, contextlib.ExitStack() as tidy:
        require_space(scratch, home.store.stat().st_size)
        files = {STORE: scratch / STORE}
        for sha256 in copies.snapshot(home.store, files[STORE]):
            if (home.attachments / sha256).is_file():
                files[ATTACHMENTS + sha256] = home.attachments / sha256
        done, total = 0, sum(file.stat().st_size for file in files.values())
        partial.touch(0o600)
        tidy.callback(partial.unlink, missing_ok=True)
        with partial.open("wb") as output:
            with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                archive.writestr(BACKUP_MARK, described)
                for name, file in files.items():
                    with contextlib.closing(_packed(archive, name, file)) as sizes:
                        for size in sizes:
                            yield (done := done + size), total
            output.flush()
            os.fsync(output.fileno())
        partial.replace(path)


def _packed(archive: zipfile.ZipFile, name: str, file: Path) -> Generator[int, None, None]:
    # An attachment's chat may have been deleted for good meanwhile.
    with (
        contextlib.suppress(FileNotFoundError),
        file.open("rb") as source,
        archive.open(name, "w", force_zip64=name == STORE) as target,
    ):
        while block := source.read(BLOCK):
            yield target.write(block)
