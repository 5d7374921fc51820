"""Downloads a catalogue model, in the packing that suits this computer and its engine."""

from bonsai_desktop.models import catalogue
from bonsai_desktop.models.catalogue import Entry, Variant
from bonsai_desktop.models.formats import Format
from bonsai_desktop.models.library import Library
from bonsai_desktop.system.downloads import OnProgress, fetch
from bonsai_desktop.system.jobs import Jobs, Work

JOB = "model"


class Getter:
    def __init__(self, library: Library, jobs: Jobs) -> None:
        self._library = library
        self._jobs = jobs
        jobs.register(JOB, self._work)

    async def get_and_use(self, entry: Entry) -> None:
        variant = min(entry.variants, key=_preference)
        await self._jobs.add(JOB, variant.file.name).outcome()
        await self._library.choose(self._library.find(variant.file.name))

    def _work(self, file_name: str) -> Work | None:
        known = ((e, v) for e in catalogue.entries() for v in e.variants)
        if not (found := next(((e, v) for e, v in known if v.file.name == file_name), None)):
            return None
        entry, variant = found
        files = [file for file in (entry.projector, variant.file) if file]
        downloads = [file.download(self._library.folder) for file in files]

        async def run(on_progress: OnProgress) -> None:
            await fetch(downloads, on_progress)
            await self._library.refresh()

        def discard() -> None:
            for download in downloads:
                download.partial.unlink(missing_ok=True)

        return Work(entry.title, sum(file.size for file in files), run, discard)


def _preference(variant: Variant) -> tuple[bool, bool, bool]:
    return (
        variant.format is Format.Q2_0_LEGACY,
        variant.format is not Format.PQ2_0,
        variant.header.draft_head,
    )
