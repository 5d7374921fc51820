"""The engines at hand: lists them, and gets, adds and removes them."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from bonsai_desktop.engine.builds import installer, published
from bonsai_desktop.engine.builds.build import Abilities, Backend, Build, Family, Origin
from bonsai_desktop.engine.builds.choice import to_get
from bonsai_desktop.engine.builds.inventory import find_builds, require_program_in
from bonsai_desktop.engine.builds.probe import Prober
from bonsai_desktop.engine.builds.published import Published
from bonsai_desktop.engine.faults import EngineFaultError, as_problem
from bonsai_desktop.engine.survey import Survey
from bonsai_desktop.models.header import Header
from bonsai_desktop.system.errors import BonsaiError, Remedy
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.download_queue import DownloadQueue, Job, Work
from bonsai_desktop.system.net.downloads import OnProgress, WrongFileError
from bonsai_desktop.system.net.network import UnreachableError
from bonsai_desktop.system.notifier import Notifier
from bonsai_desktop.system.settings import Settings
from bonsai_desktop.system.tasks import in_daemon_thread

JOB = "engine"
JOB_AS_PUBLISHED_NOW = "engine-now"


@dataclass(frozen=True)
class Probed:
    """A build, with what it can do."""

    build: Build
    # A fault, if it does not start on this computer.
    abilities: Abilities | EngineFaultError


class BuildManager:
    def __init__(self, home: Home, settings: Settings, survey: Survey, jobs: DownloadQueue) -> None:
        self.changed: Notifier[[]] = Notifier()
        self.fell_back: Notifier[[]] = Notifier()
        # Builds whose archive the publisher has replaced since it was pinned.
        self.replaced: set[str] = set()
        self._home = home
        self._settings = settings
        self._survey = survey
        self._jobs = jobs
        self._prober = Prober(home.cache / "probes.json")
        jobs.register(JOB, lambda key: self._work(key, as_published_now=False))
        jobs.register(JOB_AS_PUBLISHED_NOW, lambda key: self._work(key, as_published_now=True))

    async def installed(self) -> list[Probed]:
        return [await self._probed(build) for build in await self._builds()]

    async def missing(self, header: Header) -> list[Published]:
        """Builds that would run this file and are not installed, best first."""
        installed = [probed.build for probed in await self.installed()]
        if any(build.origin is Origin.VARIABLE for build in installed):
            return []
        have = {build.id for build in installed}
        return [b for b in to_get(header, await self._survey.known()) if b.id not in have]

    async def get_for(self, header: Header, best: Published | None = None) -> None:
        """Download that engine or the best for a file. If it cannot be had: its earlier release,
        or the last resort.
        """
        wanted = await self.missing(header)
        if not wanted:
            return
        best = best or wanted[0]
        last_resort = next((b for b in wanted[1:] if b.release.family is Family.MAINLINE), None)
        job = self.download(best)
        try:
            await job.outcome()
        except (UnreachableError, WrongFileError):
            self._jobs.cancel(job)
            if earlier := next((b for b in wanted if _is_step_back(b, best)), None):
                await self.get_for(header, earlier)
                return
            if not last_resort:
                raise
            await self.download(last_resort).outcome()
            self.fell_back.notify()
            return
        if best.backend is Backend.CUDA:
            # Small, and the fallback if the card's own engine fails.
            for spare in [build for build in wanted if build.backend is Backend.VULKAN][:1]:
                self.download(spare)

    def download(self, build: Published, *, as_published_now: bool = False) -> Job:
        if as_published_now and (failed := self._jobs.find(JOB, build.id)):
            self._jobs.cancel(failed)
        return self._jobs.add(JOB_AS_PUBLISHED_NOW if as_published_now else JOB, build.id)

    def job_for(self, build: Published) -> Job | None:
        return self._jobs.find(JOB, build.id) or self._jobs.find(JOB_AS_PUBLISHED_NOW, build.id)

    async def add_own(self, place: Path) -> Build:
        program = await in_daemon_thread(lambda: require_program_in(place))
        build = Build(str(program), Family.OWN, Origin.ADDED, program)
        if isinstance(fault := (await self._probed(build)).abilities, EngineFaultError):
            advice = _("Choose a folder with a llama-server that runs on this computer.")
            raise BonsaiError(as_problem(fault).what, advice, details=fault.details)
        own = dict.fromkeys([*self._settings.values.own_engines, build.id])
        await self._settings.update(own_engines=list(own))
        self.changed.notify()
        return build

    async def remove(self, build: Build) -> None:
        """Deletes a downloaded build. The person's own is only taken off the list."""
        values = self._settings.values
        if build.origin is Origin.DOWNLOADED:
            await asyncio.to_thread(installer.remove, self._home.engines / build.id)
        await self._settings.update(
            own_engines=[program for program in values.own_engines if program != build.id],
            engine="" if values.engine == build.id else values.engine,
        )
        self.changed.notify()

    async def look_for_devices(self) -> None:
        for build in await self._builds():
            if build.backend is not Backend.CPU or build.family is Family.OWN:
                await self._prober.look_for_devices(build)

    async def _builds(self) -> list[Build]:
        added = list(self._settings.values.own_engines)
        return await in_daemon_thread(lambda: find_builds(self._home.engines, added))

    async def probe_again(self) -> None:
        await self._prober.forget()

    async def _probed(self, build: Build) -> Probed:
        try:
            return Probed(build, await self._prober.abilities(build, await self._survey.known()))
        except EngineFaultError as fault:
            return Probed(build, fault)

    def _work(self, build_id: str, *, as_published_now: bool) -> Work | None:
        if not (build := published.by_id(build_id)):
            return None

        async def run(on_progress: OnProgress) -> None:
            pinned = await installer.as_published_now(build) if as_published_now else build
            try:
                await installer.install(pinned, self._home.engines, on_progress)
            except WrongFileError as wrong:
                self.replaced.add(build.id)
                wrong.remedy = Remedy.ENGINE_SETTINGS
                raise
            finally:
                self.changed.notify()

        return Work(
            build.title, build.size, run, lambda: installer.discard(build, self._home.engines)
        )


def _is_step_back(build: Published, current: Published) -> bool:
    same = (build.release.family, build.target) == (current.release.family, current.target)
    return same and build.release.superseded and not current.release.superseded
