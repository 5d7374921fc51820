"""The engine as the rest of the app sees it: ask for a reply, and it does what that takes."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import TypeVar

from bonsai_desktop.engine.builds.build import Build
from bonsai_desktop.engine.builds.choice import Route
from bonsai_desktop.engine.builds.manager import BuildManager, Probed
from bonsai_desktop.engine.builds.published import Published
from bonsai_desktop.engine.embedder import Embedder
from bonsai_desktop.engine.events import Done, Event, Failed, OnEvent, Request, Text
from bonsai_desktop.engine.faults import EngineFaultError
from bonsai_desktop.engine.hardware import Hardware
from bonsai_desktop.engine.launching.history import LaunchHistory
from bonsai_desktop.engine.launching.launcher import Running
from bonsai_desktop.engine.launching.speeds import Speed, estimate
from bonsai_desktop.engine.local import LocalEngine, Trial
from bonsai_desktop.engine.planning.fallbacks import Attempt
from bonsai_desktop.engine.planning.knobs import Knobs
from bonsai_desktop.engine.protocol.relay import Call, OnPart
from bonsai_desktop.engine.protocol.remote import Remote
from bonsai_desktop.engine.provider import Provider
from bonsai_desktop.engine.queue import Priority
from bonsai_desktop.engine.status import Deadlines, Status
from bonsai_desktop.engine.survey import Survey
from bonsai_desktop.models.header import Header
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.net.download_queue import DownloadQueue, Job
from bonsai_desktop.system.secrets import Secrets
from bonsai_desktop.system.settings import Settings

T = TypeVar("T")


class Engine:
    """All that other layers may ask of `engine/`. Its parts stay private."""

    def __init__(
        self,
        home: Home,
        settings: Settings,
        jobs: DownloadQueue,
        secrets: Secrets,
        deadlines: Deadlines,
    ) -> None:
        self._survey = Survey(home.models)
        self._builds = BuildManager(home, settings, self._survey, jobs)
        self._history = LaunchHistory(home.cache / "lessons.json")
        self._local = local = LocalEngine(
            home, settings, self._survey, self._builds, self._history, deadlines
        )
        self._remote = Remote(settings, secrets)
        self._embedder = Embedder(home, deadlines, local.launcher)
        self.changed = local.loader.changed
        # One line on what the engine changed by itself.
        self.stepped_down = local.loader.stepped_down
        self.vram_taken = local.vram_watch.noticed
        self.builds_changed = self._builds.changed
        # The last resort was downloaded in place of a better engine.
        self.fell_back = self._builds.fell_back
        # Of the latest reply, for its counts.
        self.last_done = Done()

    async def open(self) -> None:
        await self._history.load()

    async def close(self) -> None:
        await self._embedder.stop()
        await self._local.close()

    # Replies, from this computer or from a server.

    async def reply(
        self, request: Request, on_event: OnEvent, priority: Priority = Priority.PERSON
    ) -> None:
        """The last event is Done or Failed. Cancelling ends the work in the engine too."""
        try:
            self.last_done = await self._provider(request.model).chat(request, on_event, priority)
        except BonsaiError as problem:
            on_event(Failed(problem))
        else:
            on_event(self.last_done)

    async def aside(self, request: Request) -> str:
        """A short answer that nobody waits for. It is empty if it would have cost anything: a
        load, a fresh read of the chat, or a moment of someone else's time.
        """
        pieces: list[str] = []

        def keep(event: Event) -> None:
            pieces.append(event.text if isinstance(event, Text) else "")

        with contextlib.suppress(BonsaiError, EngineFaultError):
            if await self._provider(request.model).chat_if_spare(request, keep):
                return "".join(pieces)
        return ""

    async def in_background(self, request: Request) -> str | None:
        """For long work on the loaded model. None if that is another, or if it had to give way."""
        pieces: list[str] = []

        def keep(event: Event) -> None:
            pieces.append(event.text if isinstance(event, Text) else "")

        return "".join(pieces) if await self._local.chat_in_background(request, keep) else None

    async def relay(self, call: Call, on_part: OnPart) -> None:
        """For the API. Raises if no answer comes, or only part of one."""
        await self._provider(call.model).relay(call, on_part)

    async def load(self, model: Model) -> None:
        """Returns once it is ready, and gets an engine if there is none."""
        await self._provider(model).load(model)

    async def embed(self, file: Path, texts: Sequence[str]) -> list[list[float]]:
        """By that embedding model, in a process of its own, so it never waits for a reply."""
        return (await self.embed_and_count(file, texts))[0]

    async def embed_and_count(
        self, file: Path, texts: Sequence[str]
    ) -> tuple[list[list[float]], int]:
        """With the number of tokens in the texts."""
        return await self._embedder.embed(file, texts)

    async def stop_embedder(self) -> None:
        await self._embedder.stop()

    def _provider(self, model: Model) -> Provider:
        return self._remote if model.server else self._local

    # The model that is loaded here.

    @property
    def status(self) -> Status:
        return self._local.loader.status

    @property
    def running(self) -> Running | None:
        return self._local.loader.running

    @property
    def recent_log(self) -> str:
        return self._local.supervisor.recent_log

    def is_for(self, model: Model) -> bool:
        """Whether `status` is about this model, or about none yet."""
        wanted = self._local.loader.model
        return not model.server and (not wanted or wanted.name == model.name)

    def context_of(self, model: Model) -> int:
        """In tokens; 0 unless that model is loaded."""
        return self._local.context_of(model)

    async def count_tokens(self, model: Model, text: str) -> int | None:
        """None unless that model is loaded. It does not wait for a reply in progress."""
        return await self._local.count_tokens(model, text)

    async def count_prompt(self, request: Request) -> int | None:
        """Exactly, with its pictures and its template. None where the engine cannot."""
        return await self._local.count_prompt(request)

    def can_end_thought(self, chat: str) -> bool:
        """Whether the engine is at work on that chat, and can be told to stop thinking."""
        return self._local.answering == chat and self._local.supervisor.features.ends_thoughts

    async def end_thought(self, chat: str) -> None:
        """The model goes straight on to its answer, and reads nothing again."""
        if self.can_end_thought(chat):
            await self._local.supervisor.end_thought()

    def warm(self, model: Model) -> None:
        """Have this model loaded, once the work that is queued is done. Never downloads."""
        self._local.warm(model)

    def keep_awake(self, model: Model) -> None:
        """The person is typing to this model."""
        self._local.keep_awake(model)

    def arm_idle_timer(self) -> None:
        self._local.arm_idle_timer()

    async def restart(self, model: Model, *, fastest: bool = False) -> None:
        """After the reply in progress. `fastest` forgets what earlier faults ruled out."""
        await self._local.restart(model, fastest=fastest)

    @contextlib.asynccontextmanager
    async def unloaded(self, why: str = "") -> AsyncIterator[None]:
        """Keeps the engine stopped, so that its files or a model's can be changed, or another
        process can finish with its own. `why` is the status meanwhile.
        """
        async with self._local.unloaded(why):
            await self._embedder.stop()
            yield

    # Saved states, and reading ahead.

    async def read_ahead(
        self, history: Request, draft: Request | None, *, read: bool, afresh: bool
    ) -> bool:
        """See `Slot.read_ahead`. False if it gave way to other work."""
        return await self._local.read_ahead(history, draft, read=read, afresh=afresh)

    @property
    def slot_stamp(self) -> int:
        """Changes whenever what was read ahead may have been replaced."""
        return self._local.slot.stamp

    async def forget_chats(self, chats: Iterable[str]) -> None:
        await self._local.slot.forget(chats)

    async def saved_states_size(self) -> int:
        return await asyncio.to_thread(self._local.slot.states.size)

    async def trim_saved_states(self) -> None:
        """To the limit in the settings."""
        await asyncio.to_thread(self._local.slot.states.trim, self._local.slot.cap)

    # Planning and measuring.

    async def hardware(self, *, fresh: bool = False) -> Hardware:
        """`fresh` looks again at what is free."""
        return await (self._survey.now() if fresh else self._survey.known())

    async def hardware_unloaded(self) -> Hardware:
        """With the memory that was free before the last launch: what a new plan would have."""
        return self._local.launcher.hardware_unloaded or await self._survey.known()

    def knobs(self, model: Model) -> Knobs:
        return Knobs() if model.server else self._local.launcher.knobs(model)

    async def routes(self, model: Model, knobs: Knobs) -> list[Route]:
        """Best first. Raises, with the remedy, if there is none."""
        return await self._local.launcher.routes(model, knobs)

    async def check(self, model: Model) -> None:
        """Raises, with the remedy, if nothing installed can run this model."""
        await self.routes(model, self.knobs(model))

    async def preview(self, model: Model, knobs: Knobs) -> Attempt:
        """The launch that these knobs would give."""
        return await self._local.launcher.preview(model, knobs, await self.hardware_unloaded())

    async def apply(self, model: Model, panel: dict[str, str]) -> None:
        """Keep these knobs if the model starts with them; else raise, and go back."""
        await self._local.apply(model, panel)

    def trying(self, model: Model) -> AbstractAsyncContextManager[Trial]:
        """The engine to oneself, for launches with other knobs. The stored ones run afterwards."""
        return self._local.trying(model)

    async def try_if_spare(self, model: Model, work: Callable[[Trial], Awaitable[T]]) -> T | None:
        """Like `trying`, but it gives way, with None, as soon as anyone types or asks."""
        return await self._local.try_if_spare(model, work)

    async def idle(self, seconds: float) -> None:
        """Returns after the first reply, once nobody has typed or asked for that long."""
        await self._local.idle(seconds)

    async def launch_exactly(self, model: Model, knobs: Knobs) -> Running:
        """Only inside `trying`, for another file than the one that runs afterwards."""
        return await self._local.launcher.launch_exactly(model, knobs)

    async def speeds(self) -> dict[str, Speed]:
        """As measured on this computer, by model."""
        return self._history.speeds(await self.hardware())

    async def reading_speed(self, model: Model) -> float:
        """Tokens a second: measured on this computer, or estimated until it has been."""
        measured = await self.speeds()
        if (own := measured.get(model.name)) and own.reads:
            return own.reads
        running = self.running if self.context_of(model) else None
        attempt = running.attempt if running else await self.preview(model, self.knobs(model))
        return estimate(model, attempt.plan, await self.hardware(), measured).reads

    async def record_speed(self, model: Model, speed: Speed) -> None:
        await self._history.record_speed(model, await self.hardware(), speed)

    # Builds.

    async def installed_builds(self) -> list[Probed]:
        return await self._builds.installed()

    async def missing_builds(self, header: Header) -> list[Published]:
        """Those that would run this file and are not installed, best first."""
        return await self._builds.missing(header)

    async def get_build(self, header: Header, best: Published | None = None) -> None:
        """Downloads that one, or the best for this file that can be had."""
        await self._builds.get_for(header, best)

    def download_build(self, build: Published, *, as_published_now: bool = False) -> Job:
        return self._builds.download(build, as_published_now=as_published_now)

    def download_of(self, build: Published) -> Job | None:
        return self._builds.job_for(build)

    def was_replaced(self, build: Published) -> bool:
        """Whether its publisher has replaced the archive since it was pinned."""
        return build.id in self._builds.replaced

    async def add_build(self, place: Path) -> Build:
        return await self._builds.add_own(place)

    async def remove_build(self, build: Build) -> None:
        await self._builds.remove(build)

    # Servers.

    async def connect_server(self, address: str, key: str) -> None:
        await self._remote.connect(address, key)

    async def disconnect_server(self) -> None:
        await self._remote.disconnect()

    async def server_models(self, url: str) -> list[str]:
        return await self._remote.models(url)
