"""Attached files: the original under its hash, and copies for the model and the screen."""

import asyncio
import base64
import contextlib
import hashlib
import stat
from pathlib import Path
from typing import Any

from bonsai_desktop.chat.records import Attachment
from bonsai_desktop.system.errors import BonsaiError, Mend
from bonsai_desktop.system.files import write_atomically
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.tasks import in_daemon_thread
from bonsai_desktop.system.units import size_text
from bonsai_desktop.system.workers import WorkerFailedError, run_worker

MAX_FILE_BYTES = 200_000_000
# Longest edges, in pixels.
THUMBNAIL = 480
FOR_MODEL = 1_536
READERS_AT_ONCE = 2
READER_SECONDS = 120.0


class Attachments:
    def __init__(self, home: Home) -> None:
        self._originals = home.attachments
        self._copies = home.cache / "pictures"
        self._readers = asyncio.Semaphore(READERS_AT_ONCE)

    async def add_file(self, path: Path) -> Attachment:
        return await self.add(await in_daemon_thread(lambda: _read(path)), path.name)

    async def add(self, data: bytes, name: str) -> Attachment:
        name = name.encode(errors="replace").decode()
        if not data:
            raise _refused(_("{name} is empty."), name)
        sha256 = await asyncio.to_thread(lambda: hashlib.sha256(data).hexdigest())
        width, height = await self._make_copies(data, sha256, name, (THUMBNAIL, FOR_MODEL))
        await asyncio.to_thread(write_atomically, self._originals / sha256, data)
        return Attachment(sha256, name, width, height)

    async def picture(self, attachment: Attachment, edge: int) -> bytes:
        """A PNG or JPEG of at most that many pixels a side."""
        copy = self._copy(attachment.sha256, edge)
        with contextlib.suppress(OSError):
            return await asyncio.to_thread(copy.read_bytes)
        try:
            data = await asyncio.to_thread((self._originals / attachment.sha256).read_bytes)
        except OSError as error:
            raise BonsaiError(
                _("{name} is missing from Bonsai's folder.").format(name=attachment.name),
                _("Attach it again in a new chat."),
                details=repr(error),
                mend=Mend.NEW_CHAT,
            ) from error
        await self._make_copies(data, attachment.sha256, attachment.name, (edge,))
        return await asyncio.to_thread(copy.read_bytes)

    def delete(self, sha256: str) -> None:
        """Blocking."""
        for path in (self._originals / sha256, *self._copies.glob(f"{sha256}-*")):
            with contextlib.suppress(OSError):
                path.unlink()

    def _copy(self, sha256: str, edge: int) -> Path:
        return self._copies / f"{sha256}-{edge}"

    async def _make_copies(
        self, data: bytes, sha256: str, name: str, edges: tuple[int, ...]
    ) -> tuple[int, int]:
        result: dict[str, Any] = {}
        try:
            async with self._readers, asyncio.timeout(READER_SECONDS):
                await run_worker("chat.picture_reader", [*map(str, edges)], result.update, data)
        except (WorkerFailedError, TimeoutError) as error:
            raise _refused(_("{name} is damaged or incomplete."), name, str(error)) from error
        if result.get("refused") == "too large":
            raise _refused(_("{name} has more than 250 megapixels."), name)
        if "refused" in result:
            raise BonsaiError(
                _("{name} is not a picture that Bonsai can open.").format(name=name),
                _("Attach a JPEG, PNG, WebP, GIF, BMP, TIFF or AVIF picture."),
            )
        for edge, text in result["copies"].items():
            copy = self._copy(sha256, edge)
            await asyncio.to_thread(write_atomically, copy, base64.b64decode(text))
        return result["size"][0], result["size"][1]


def _read(path: Path) -> bytes:
    name = path.name or str(path)
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            what = _("{name} is not a file.").format(name=name)
            raise BonsaiError(what, _("If it is a folder, attach the files inside it."))
        if status.st_size > MAX_FILE_BYTES:
            what = _("{name} is larger than {limit}.")
            limit = size_text(MAX_FILE_BYTES)
            raise BonsaiError(what.format(name=name, limit=limit), _("Attach a smaller copy."))
        return path.read_bytes()
    except FileNotFoundError as error:
        what = _("{name} was not found.").format(name=name)
        raise BonsaiError(what, _("It may have been moved or deleted.")) from error
    except OSError as error:
        what = _("Bonsai may not open {name}.").format(name=name)
        advice = _("Close it in other programs, or attach a copy.")
        raise BonsaiError(what, advice, details=repr(error)) from error


def _refused(what: str, name: str, details: str = "") -> BonsaiError:
    return BonsaiError(what.format(name=name), _("Attach another copy of it."), details=details)
