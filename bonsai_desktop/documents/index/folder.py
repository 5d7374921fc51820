"""Keeps the index of a folder in step with its files. The folder itself is only read."""

import asyncio
import contextlib
import json
import sqlite3
from collections.abc import Awaitable, Callable
from enum import Enum, auto
from pathlib import Path
from typing import Any

from bonsai_desktop.documents.index.index_file import IndexedFile, IndexFile
from bonsai_desktop.documents.index.listing import (
    CLOSED,
    IN_THE_CLOUD,
    MOST_FILES,
    PICTURE,
    Listing,
    TooManyFilesError,
    list_folder,
)
from bonsai_desktop.documents.index.passages import CutPage
from bonsai_desktop.documents.readers.refusals import RefusalCause, refusal
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.notifier import Notifier
from bonsai_desktop.system.processes.workers import WorkerFailedError, run_worker
from bonsai_desktop.system.tasks import Tasks, in_daemon_thread

FILES_A_WORKER = 100
FILE_SECONDS = 120.0
# Files that are read within this time of each other go into the index together.
GATHER_SECONDS = 0.25
LISTING_SECONDS = 30.0
REST_SECONDS = 2.0
_DEVICE = "device"


class FolderState(Enum):
    UNSEEN = auto()
    THERE = auto()
    MISSING = auto()
    TOO_LARGE = auto()
    # Its index cannot be written.
    UNWRITABLE = auto()


async def never() -> bool:
    return False


class Folder:
    """What is known of a folder's files. Call `refresh` to have changes noticed."""

    def __init__(
        self,
        path: Path,
        index: IndexFile,
        home: Path,
        should_rest: Callable[[], Awaitable[bool]] = never,
    ) -> None:
        self.path, self.index = path, index
        self.state = FolderState.UNSEEN
        # By name. Those that could not be read are among them.
        self.files: dict[str, IndexedFile] = {}
        # New and changed files, with their stamps.
        self.waiting: dict[str, str] = {}
        self.is_resting = False
        self.changed: Notifier[[]] = Notifier()
        self._home = home
        self._should_rest = should_rest
        self._left_alone: dict[str, str] = {}
        self._tasks = Tasks()
        self._task: asyncio.Task[None] | None = None
        self._list_again = False
        self._people_waiting = 0

    @property
    def name(self) -> str:
        return (self.path.name or str(self.path)).encode(errors="replace").decode()

    @property
    def readable(self) -> list[IndexedFile]:
        return [file for file in self.files.values() if not file.problem]

    @property
    def problems(self) -> dict[str, str]:
        """The cause, by name. `explain` puts it into words."""
        return {f.name: f.problem for f in self.files.values() if f.problem} | self._left_alone

    def refresh(self) -> None:
        self._list_again = True
        if not self._task or self._task.done():
            self._task = self._tasks.start(self._follow())

    async def catch_up(self, seconds: float | None) -> None:
        """For someone who waits, so it does not rest. It goes on after that time."""
        self._people_waiting += 1
        try:
            self.refresh()
            await asyncio.wait([self._task] if self._task else [], timeout=seconds)
        finally:
            self._people_waiting -= 1

    async def close(self) -> None:
        await self._tasks.cancel()

    async def forget(self) -> None:
        """Deletes its index. `refresh` would make it again."""
        await self.close()
        with contextlib.suppress(OSError):
            await asyncio.to_thread(self.index.delete)
        self.state, self.files, self.waiting = FolderState.UNSEEN, {}, {}

    async def _follow(self) -> None:
        for is_last_try in (False, True):
            try:
                while self._list_again or self.waiting:
                    await (self._list() if self._list_again else self._read_some())
                return
            except (sqlite3.Error, OSError) as error:
                self.waiting = {}
                if is_last_try or getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_FULL:
                    break
                with contextlib.suppress(OSError):
                    await asyncio.to_thread(self.index.delete)
                self.state, self.files, self._list_again = FolderState.UNSEEN, {}, True
        self.state = FolderState.UNWRITABLE
        self.changed.notify()

    async def _list(self) -> None:
        self._list_again, before = False, (self.state, self._left_alone, len(self.files))
        if self.state in (FolderState.UNSEEN, FolderState.UNWRITABLE):
            await _to_the_end(self.index.create)
            self.files = {file.name: file for file in await asyncio.to_thread(self.index.files)}
        try:
            # A network drive that has gone away may never answer.
            async with asyncio.timeout(LISTING_SECONDS):
                listing = await in_daemon_thread(lambda: list_folder(self.path, self._home))
        except OSError:
            self.state, self.waiting = FolderState.MISSING, {}
        except TooManyFilesError:
            self.state, self.waiting = FolderState.TOO_LARGE, {}
        else:
            await self._take_in(listing)
        if self.waiting or before != (self.state, self._left_alone, len(self.files)):
            self.changed.notify()

    async def _take_in(self, listing: Listing) -> None:
        if await asyncio.to_thread(self.index.recall, _DEVICE) != str(listing.device):
            if self.files and not listing.stamps:
                # An unplugged drive leaves the empty folder on which it was mounted.
                self.state, self.waiting = FolderState.MISSING, {}
                return
            await asyncio.to_thread(self.index.remember, _DEVICE, str(listing.device))
        # One that has gone to the cloud keeps what was read of it.
        for name in self.files.keys() - listing.stamps.keys() - {*listing.in_the_cloud}:
            await asyncio.to_thread(self.index.remove, name)
            del self.files[name]
        self._left_alone = dict.fromkeys(listing.closed, CLOSED) | {
            name: IN_THE_CLOUD for name in listing.in_the_cloud if name not in self.files
        }
        # Another program may have let go of a file since.
        known = {name: file.stamp for name, file in self.files.items() if file.problem != CLOSED}
        self.waiting = {n: stamp for n, stamp in listing.stamps.items() if known.get(n) != stamp}
        self.state = FolderState.THERE

    async def _read_some(self) -> None:
        if (resting := await self._rests()) != self.is_resting:
            self.is_resting = resting
            self.changed.notify()
        if resting:
            await asyncio.sleep(REST_SECONDS)
            return None
        names = list(self.waiting)[:FILES_A_WORKER]
        paths = json.dumps([str(self.path / name) for name in names]).encode()
        reports = asyncio.Queue[dict[str, Any] | None]()

        async def run() -> None:
            with contextlib.suppress(WorkerFailedError):
                await run_worker("documents.index.worker", [], reports.put_nowait, paths)
            reports.put_nowait(None)

        worker = Tasks()
        running = worker.start(run())
        try:
            while names:
                try:
                    ready = [await asyncio.wait_for(reports.get(), FILE_SECONDS)]
                except TimeoutError:
                    return await self._put([(names[0], {"problem": RefusalCause.TOO_SLOW})])
                await asyncio.wait([running], timeout=GATHER_SECONDS)
                ready += [reports.get_nowait() for _ in range(reports.qsize())]
                told = (report or {"problem": RefusalCause.DAMAGED} for report in ready)
                await self._put([*zip(names, told, strict=False)])
                if not all(ready) or await self._rests():
                    return None
                names = names[len(ready) :]
        finally:
            await worker.cancel()

    async def _rests(self) -> bool:
        return not self._people_waiting and await self._should_rest()

    async def _put(self, reports: list[tuple[str, dict[str, Any]]]) -> None:
        files = [
            (
                IndexedFile(name, of.get("sha256", ""), self.waiting[name], of.get("problem", "")),
                [CutPage(*page) for page in of.get("pages", ())],
            )
            for name, of in reports
        ]
        for file in await asyncio.to_thread(self.index.put_all, files):
            self.files[file.name] = file
            del self.waiting[file.name]
        self.changed.notify()


def explain(name: str, cause: str) -> str:
    """Why that file of a folder is not searched."""
    own = {
        CLOSED: _("Bonsai may not open {name}."),
        PICTURE: _("{name} is a picture. Attach it to ask about it."),
        IN_THE_CLOUD: _("{name} is in the cloud, and not on this computer."),
    }
    return own[cause].format(name=name) if cause in own else refusal(RefusalCause(cause), name).what


def trouble_with(folder: Folder) -> str:
    """Empty if there is none."""
    said = {
        FolderState.MISSING: _("The folder {name} cannot be found. Is its drive plugged in?"),
        FolderState.TOO_LARGE: _(
            "The folder {name} has more than {count:,} files. Choose a folder inside it."
        ),
        FolderState.UNWRITABLE: _(
            "Bonsai cannot save what it reads of {name}. Check that the disk has room."
        ),
    }
    return said.get(folder.state, "").format(name=folder.name, count=MOST_FILES)


async def _to_the_end(work: Callable[[], None]) -> None:
    """Even if it is cancelled: whoever then deletes the index must come after it."""
    running = asyncio.ensure_future(asyncio.to_thread(work))
    try:
        await asyncio.shield(running)
    finally:
        await asyncio.wait([running])
