"""Deletes, copies and moves the files of the library. It never touches another app's."""

import asyncio
import contextlib
import filecmp
import itertools
import json
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path

from bonsai_desktop.models.downloader import drive_unplugged
from bonsai_desktop.models.library import Library
from bonsai_desktop.models.model import Model
from bonsai_desktop.models.scan import files_of
from bonsai_desktop.system.errors import BonsaiError, write_failed
from bonsai_desktop.system.home import path_variable
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.download_queue import DownloadQueue, Job, Work
from bonsai_desktop.system.net.downloads import OnProgress, require_space
from bonsai_desktop.system.settings import Settings
from bonsai_desktop.system.tasks import call_on
from bonsai_desktop.system.units import MIB

COPY_JOB, MOVE_JOB = "copy", "move"
# A folder of our own, so that it is plainly missing when its drive is.
FOLDER_NAME = "Bonsai models"
_OURS = (".gguf", ".jinja", ".part")

Pairs = Sequence[tuple[Path, Path]]


class ModelFiles:
    """Copies, moves and deletes the files of installed models."""

    def __init__(
        self,
        library: Library,
        settings: Settings,
        jobs: DownloadQueue,
        engine_stopped: Callable[[], AbstractAsyncContextManager[None]],
    ) -> None:
        self._library = library
        self._settings = settings
        self._jobs = jobs
        self._engine_stopped = engine_stopped
        jobs.register(COPY_JOB, self._copy_work)
        jobs.register(MOVE_JOB, self._move_work)

    def owned_files(self, model: Model) -> list[Path]:
        """What deleting it would remove. A projector stays while another model needs it."""
        if model.source or model.server:
            return []
        others = (other.projector for other in self._library.models if other.path != model.path)
        eyes = model.projector
        return files_of(model) + ([eyes.path] if eyes and eyes not in others else [])

    async def frees(self, model: Model) -> int:
        return await asyncio.to_thread(_total_size, self.owned_files(model))

    async def delete(self, model: Model) -> None:
        async with self._engine_stopped():
            await asyncio.to_thread(_delete, self.owned_files(model), self._library.folder)
            await self._library.unlink(model)

    async def copy(self, model: Model) -> Job:
        """Into a new folder of the library, so that no file is overwritten or renamed."""

        def free_folder() -> Path:
            names = (f"{model.path.stem} copy {number}" for number in itertools.count(1))
            return next(
                self._library.folder / n for n in names if not (self._library.folder / n).exists()
            )

        folder = await asyncio.to_thread(free_folder)
        pairs = [(path, path.name) for path in files_of(model)[::-1]]
        if model.projector:
            pairs.insert(0, (model.projector.path, "mmproj.gguf"))
        named = [(str(path), name if Path(name).suffix else f"{name}.gguf") for path, name in pairs]
        return self._jobs.add(COPY_JOB, json.dumps([model.title, str(folder), named]))

    async def move_to(self, place: Path) -> Job:
        folder = place if place.name == FOLDER_NAME else place / FOLDER_NAME
        if path_variable("BONSAI_MODELS_DIR"):
            what = _("BONSAI_MODELS_DIR decides where your models are.")
            raise BonsaiError(what, _("Remove that variable to move them from here."))
        old = self._library.folder
        if await asyncio.to_thread(lambda: folder.resolve().is_relative_to(old.resolve())):
            raise BonsaiError(_("Your models are in that folder already."), _("Choose another."))
        return self._jobs.add(MOVE_JOB, str(folder))

    def _copy_work(self, key: str) -> Work:
        title, folder, named = json.loads(key)
        pairs = [(Path(source), Path(folder, name)) for source, name in named]

        async def run(on_progress: OnProgress) -> None:
            await _copy(pairs, Path(folder), on_progress, link=False)
            await self._library.refresh()

        def discard() -> None:
            _delete([p for _from, to in pairs for p in (to, _partial(to))], Path(folder).parent)

        return Work(_("Copying {model}").format(model=title), 0, run, discard)

    def _move_work(self, key: str) -> Work:
        new = Path(key)

        def pairs() -> Pairs:
            old = self._library.folder
            if not old.is_dir() and any(
                model.path.is_relative_to(old) for model in self._library.models
            ):
                raise drive_unplugged()
            files = (p for p in sorted(old.rglob("*")) if p.suffix.lower() in _OURS and p.is_file())
            return [(path, new / path.relative_to(old)) for path in files if old != new]

        async def run(on_progress: OnProgress) -> None:
            old, moving = self._library.folder, await asyncio.to_thread(pairs)
            await _copy(moving, new, on_progress, link=True)
            # The originals go only once every copy is whole and the new place is on record.
            async with self._engine_stopped():
                await self._settings.update(models_folder=str(new))
                await asyncio.to_thread(_delete, [source for source, _to in moving], old)
                await self._library.refresh()

        def discard() -> None:
            _delete([*new.rglob(_partial(Path("*")).name)], new)

        return Work(_("Moving your models"), 0, run, discard)


async def _copy(pairs: Pairs, folder: Path, on_progress: OnProgress, *, link: bool) -> None:
    loop, cancelled = asyncio.get_running_loop(), threading.Event()

    def copy_all() -> None:
        folder.mkdir(parents=True, exist_ok=True)
        total, done = _total_size([source for source, _to in pairs]), 0
        for source, target in pairs:
            size = source.stat().st_size
            if not _is_there_already(source, target, link):
                require_space(folder, total - done)
                with source.open("rb") as reading, _partial(target).open("wb") as writing:
                    while block := reading.read(8 * MIB):
                        if cancelled.is_set():
                            return
                        writing.write(block)
                        call_on(loop, on_progress, done + reading.tell(), total)
                    writing.flush()
                    os.fsync(writing.fileno())
                _partial(target).replace(target)
            done += size

    try:
        await asyncio.to_thread(copy_all)
    except OSError as error:
        raise write_failed(error, folder) from error
    finally:
        cancelled.set()


def _is_there_already(source: Path, target: Path, link: bool) -> bool:
    target.parent.mkdir(parents=True, exist_ok=True)
    if link:
        # Instant on the same drive.
        with contextlib.suppress(OSError):
            target.hardlink_to(source.resolve())
    if target.exists() and not (
        target.samefile(source) or filecmp.cmp(source, target, shallow=False)
    ):
        what = _("There is another {name} in that folder already.").format(name=target.name)
        raise BonsaiError(what, _("Choose another folder."))
    return target.exists()


def _partial(target: Path) -> Path:
    return target.with_name(f"{target.name}.copying")


def _total_size(paths: Sequence[Path]) -> int:
    return sum(path.lstat().st_size for path in paths if path.exists())


def _delete(paths: Sequence[Path], root: Path) -> None:
    """Also the folders below `root` that this leaves empty."""
    for path in paths:
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise write_failed(error, path.parent) from error
        with contextlib.suppress(OSError):
            for folder in itertools.takewhile(lambda parent: root in parent.parents, path.parents):
                folder.rmdir()
