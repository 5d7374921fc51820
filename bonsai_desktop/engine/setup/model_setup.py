"""From an empty home folder to a model that runs: asks the advisor, and fetches what it names."""

import contextlib
from dataclasses import replace
from pathlib import Path

from bonsai_desktop.engine.builds.build import Abilities, Backend, Origin
from bonsai_desktop.engine.manager import Engine
from bonsai_desktop.engine.setup import tuner
from bonsai_desktop.engine.setup.advice import Advisor, Fit, Judgement, Recommendation
from bonsai_desktop.models.catalogue import Entry
from bonsai_desktop.models.downloader import ModelDownloader
from bonsai_desktop.models.library import Library
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.notifier import Notifier
from bonsai_desktop.system.settings import Settings
from bonsai_desktop.system.tasks import Tasks

# A pause that long means that the person is reading, or away.
IDLE_SECONDS = 20.0


class ModelSetup:
    def __init__(
        self,
        engine: Engine,
        library: Library,
        downloader: ModelDownloader,
        settings: Settings,
        engines: Path,
    ) -> None:
        # A larger model that the measured speed would carry.
        self.larger_would_run: Notifier[[Judgement]] = Notifier()
        self._engine = engine
        self._library = library
        self._downloader = downloader
        self._settings = settings
        self._engines = engines
        self._tasks = Tasks()

    async def close(self) -> None:
        await self._tasks.cancel()

    async def advisor(self) -> Advisor:
        """For the memory that is free now, counting what our own engine would give back."""
        engine, values = self._engine, self._settings.values
        hardware = await (
            engine.hardware_unloaded() if engine.running else engine.hardware(fresh=True)
        )
        installed = await engine.installed_builds()
        return Advisor(
            hardware,
            self._library.folder,
            self._engines,
            [(p.build, p.abilities) for p in installed if isinstance(p.abilities, Abilities)],
            await engine.speeds(),
            may_download=not any(probed.build.origin is Origin.VARIABLE for probed in installed),
            preferred=values.engine,
            trust_own=values.trust_own_engines,
            backend=Backend.CPU if values.processor_wins_on == hardware.signature else "",
        )

    async def get(self, judgement: Judgement) -> Model:
        """A catalogue model, after the engine that it needs."""
        await self.get_engine(judgement)
        assert judgement.model.variant
        return await self._downloader.get(judgement.model.variant)

    async def get_and_use(self, entry: Entry) -> None:
        await self._library.choose(await self.get((await self.advisor()).files_of(entry)[0]))

    async def get_engine(self, judgement: Judgement) -> None:
        if judgement.engine:
            try:
                await self._engine.get_build(judgement.model.header, judgement.engine)
            except BonsaiError as problem:
                # A slower engine that is here already is better than no model.
                try:
                    await self._engine.check(judgement.model)
                except BonsaiError:
                    raise problem from None

    async def first_run(self, recommendation: Recommendation) -> None:
        """Returns when there is a model to chat with. A large one goes on downloading."""
        best, starter = recommendation.best, recommendation.starter
        if starter and starter.engine:
            # The small engine, so that the first chat does not wait for a card's large one.
            missing = await self._engine.missing_builds(starter.model.header)
            small = (build for build in missing if build.backend is Backend.VULKAN)
            starter = replace(starter, engine=next(small, starter.engine))
        await self._library.choose(await self.get(starter or best))
        if starter and best.model.variant:
            if best.engine in await self._engine.missing_builds(best.model.header) and best.engine:
                self._engine.download_build(best.engine)
            self._downloader.download(best.model.variant)

    def _has(self, judgement: Judgement) -> bool:
        offered = judgement.model
        return any(m.entry == offered.entry or m.path == offered.path for m in self._library.models)

    def time_when_idle(self, model: Model) -> None:
        """In a pause after the first reply, if that model is still the one in use."""

        async def wait_and_time() -> None:
            while True:
                await self._engine.idle(IDLE_SECONDS)
                if not self._engine.context_of(model) or await self.time_and_offer_more(model):
                    return

        self._tasks.start(wait_and_time())

    async def time_and_offer_more(self, model: Model) -> bool:
        """On the processor and on built-in graphics; the faster is used from then on.

        False if it gave way to the person.
        """
        with contextlib.suppress(BonsaiError):
            changes = await tuner.changes_to_try(self._engine, model, backends_only=True)
            known = (await self._engine.speeds()).get(model.name)
            # With nothing to compare, a reply may have shown all that a trial would.
            if len(changes) > 1 or not (known and known.reads):
                if not (best := await tuner.measure_if_spare(self._engine, model, changes)):
                    return False
                if best.change.get("backend") == Backend.CPU:
                    computer = (await self._engine.hardware()).signature
                    await self._settings.update(processor_wins_on=computer)
                    await self._engine.restart(model)
            advice = (await self.advisor()).recommend()
            if advice and advice.best.fit is Fit.WELL and not self._has(advice.best):
                self.larger_would_run.notify(advice.best)
        return True
