"""Downloads models into the library."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path, PurePosixPath

from bonsai_desktop.models import catalogue
from bonsai_desktop.models.catalogue import Entry, HubFile, Variant
from bonsai_desktop.models.hub import Hub
from bonsai_desktop.models.library import Library
from bonsai_desktop.models.model import Model, template_beside
from bonsai_desktop.system.errors import BonsaiError, write_failed
from bonsai_desktop.system.files import write_atomically
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.download_queue import DownloadQueue, Job, Work
from bonsai_desktop.system.net.downloads import Download, OnProgress, Pin, fetch, require_space
from bonsai_desktop.system.notifier import Notifier

# The key is the file's name in the catalogue.
CATALOGUE_JOB = "model"
# The key is JSON: a title, and the files with the model's own last.
HUB_JOB = "hub"


class ModelDownloader:
    def __init__(self, library: Library, hub: Hub, jobs: DownloadQueue) -> None:
        self.arrived: Notifier[[Model]] = Notifier()
        self._library = library
        self._hub = hub
        self._jobs = jobs
        jobs.register(CATALOGUE_JOB, self._catalogue_work)
        jobs.register(HUB_JOB, self._hub_work)

    def download(self, variant: Variant) -> Job:
        return self._jobs.add(CATALOGUE_JOB, variant.file.name)

    def download_files(self, title: str, files: Sequence[HubFile]) -> Job:
        return self._jobs.add(HUB_JOB, json.dumps([title, [*map(asdict, files)]]))

    def is_downloading(self, entry: Entry) -> bool:
        return any(self._jobs.find(CATALOGUE_JOB, v.file.name) for v in entry.variants)

    async def get(self, variant: Variant) -> Model:
        """Without a download if the very file is here already, perhaps in another app."""
        library = self._library
        await library.look_in_other_apps()
        for model in (*library.models, *library.found):
            if (
                model.variant == variant
                and model.entry
                and model.sees == bool(model.entry.projector)
            ):
                return await library.link(model.path)
        await self.download(variant).outcome()
        return library.at(library.folder / variant.file.name) or library.find(variant.file.name)

    def _catalogue_work(self, file_name: str) -> Work | None:
        if not (found := catalogue.with_file(file_name)):
            return None
        entry, variant = found
        official = entry.variants[0].file if variant.community else None
        files = [file for file in (entry.projector, variant.file) if file]
        return self._work(entry.title, files, Path(), official)

    def _hub_work(self, key: str) -> Work | None:
        try:
            title, listed = json.loads(key)
            files = [HubFile(**file) for file in listed]
        except (ValueError, TypeError):
            return None
        return self._work(title, files, Path(files[0].repo), None)

    def _work(
        self, title: str, files: list[HubFile], inside: Path, template: HubFile | None
    ) -> Work:
        """The model's own file comes last, so that it never shows without the rest."""

        def target(file: HubFile) -> Path:
            return self._library.folder / inside / PurePosixPath(file.name).name

        def was_made_smaller(file: HubFile) -> bool:
            model = self._library.at(target(file))
            return bool(model and model.variant and model.variant.is_with_smaller_head(model.size))

        async def run(on_progress: OnProgress) -> None:
            token, current = (
                await self._hub.token(),
                [await self._hub.as_it_is_now(f) for f in files if not was_made_smaller(f)],
            )
            wanted = [
                Download((f.url,), target(f), (Pin(f.size, f.sha256),), token) for f in current
            ]
            downloads = await asyncio.to_thread(_still_needed, wanted, self._library.folder)
            if template:
                header = await self._hub.header([await self._hub.as_it_is_now(template)])
                beside = template_beside(target(files[-1]))
                await asyncio.to_thread(write_atomically, beside, header.template.encode())
            whole = sum(file.size for file in current)
            await fetch(downloads, lambda done, total: on_progress(whole - total + done, whole))
            await self._library.refresh()
            if model := self._library.at(target(files[-1])):
                self.arrived.notify(model)

        def discard() -> None:
            for file in files:
                Download((), target(file), ()).partial.unlink(missing_ok=True)
            if not target(files[-1]).exists():
                template_beside(target(files[-1])).unlink(missing_ok=True)
                in_use = {model.projector.path for model in self._library.models if model.projector}
                for path in {*map(target, files)} - in_use:
                    path.unlink(missing_ok=True)

        return Work(title, sum(file.size for file in files), run, discard)


def drive_unplugged() -> BonsaiError:
    what = _("The drive that holds your models is not plugged in.")
    return BonsaiError(what, _("Plug it in and try again."))


def _still_needed(downloads: list[Download], folder: Path) -> list[Download]:
    """Also checks that all of them together have room."""
    if not folder.parent.is_dir():
        raise drive_unplugged()
    try:
        folder.mkdir(exist_ok=True)
        needed = [d for d in downloads if _size(d.target) != d.pins[0].size]
        require_space(folder, sum(d.pins[0].size - _size(d.partial) for d in needed))
    except OSError as error:
        raise write_failed(error, folder) from error
    return needed


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
