"""The download queue: one job at a time, with pause and cancel, picked up again after a restart."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from bonsai_desktop.system.errors import BonsaiError, explained
from bonsai_desktop.system.files import read_cache, write_cache
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.downloads import OnProgress
from bonsai_desktop.system.net.network import LinkDownError
from bonsai_desktop.system.notifier import Notifier
from bonsai_desktop.system.tasks import Tasks
from bonsai_desktop.system.units import size_text, time_left_text

FORMAT_VERSION = 1
SPEED_WINDOW_SECONDS = 5.0
OUTAGE_SECONDS = 15.0
# So that a stall shows, and a restart knows how far the job was.
TICK_SECONDS = 3.0


@dataclass(frozen=True)
class Work:
    """What a download does, and how it is discarded."""

    title: str
    size: int
    # Goes on from whatever an earlier call left behind.
    run: Callable[[OnProgress], Awaitable[None]]
    # Deletes what was left behind. Called on a thread.
    discard: Callable[[], None]


class CancelledByPersonError(BonsaiError):
    """No news to the person, except where a message was waiting for it."""


class JobState(Enum):
    WAITING = auto()
    RUNNING = auto()
    PAUSED = auto()
    FAILED = auto()


class Job:
    """One download in the queue."""

    def __init__(self, kind: str, key: str, work: Work) -> None:
        self.kind = kind
        self.key = key
        self.work = work
        self.state = JobState.WAITING
        self.done = 0
        self.total = work.size
        self.problem: BonsaiError | None = None
        # Once it has, an outage is waited out instead of reported.
        self.begun = False
        self.outage = ""
        self._samples: deque[tuple[float, int]] = deque()
        self._ended = asyncio.Event()

    async def outcome(self) -> None:
        """Returns when the work is done, and raises if it fails or is cancelled."""
        await self._ended.wait()
        if self.problem:
            raise self.problem

    @property
    def fraction(self) -> float:
        return self.done / self.total if self.total else 0.0

    @property
    def progress_text(self) -> str:
        if self.problem:
            return str(self.problem)
        parts = []
        if self.total:
            sizes = {"done": size_text(self.done), "total": size_text(self.total)}
            parts.append(_("{done} of {total}").format(**sizes))
        if self.state is not JobState.RUNNING:
            parts.append(_("Paused") if self.state is JobState.PAUSED else _("Waiting its turn"))
        elif self.outage:
            parts.append(self.outage)
        elif self.total and self.done >= self.total:
            parts = [_("Finishing…")]
        elif self._samples and time.monotonic() - self._samples[-1][0] > SPEED_WINDOW_SECONDS:
            parts.append(_("Waiting for the connection…"))
        elif speed := self._speed():
            parts.append(_("{size}/s").format(size=size_text(speed)))
            parts.append(time_left_text((self.total - self.done) / speed))
        return " · ".join(parts) or _("Starting…")

    def move_to(self, state: JobState) -> None:
        self.state, self.problem, self.outage = state, None, ""
        self._samples.clear()
        self._ended.clear()

    def advance(self, done: int, total: int) -> None:
        now = time.monotonic()
        self.begun = self.begun or done > 0
        self.outage = self.outage if done == self.done else ""
        self.done, self.total = done, total
        self._samples.append((now, done))
        while now - self._samples[0][0] > SPEED_WINDOW_SECONDS:
            self._samples.popleft()

    def end(self, problem: BonsaiError | None) -> None:
        self.problem = problem
        self._ended.set()

    def _speed(self) -> float:
        if not self._samples:
            return 0
        (first, before), (last, after) = self._samples[0], self._samples[-1]
        return max(0, after - before) / (last - first) if last - first >= 0.5 else 0


async def _despite_outages(job: Job, on_progress: OnProgress) -> None:
    while True:
        try:
            return await job.work.run(on_progress)
        except LinkDownError as problem:
            if not job.begun:
                raise
            job.outage = _("{cause} Bonsai keeps trying.").format(cause=problem.what)
            on_progress(job.done, job.total)
            await asyncio.sleep(OUTAGE_SECONDS)


class DownloadQueue:
    def __init__(self, path: Path) -> None:
        self.all: list[Job] = []
        self.changed: Notifier[[]] = Notifier()
        self.progressed: Notifier[[Job]] = Notifier()
        self._path = path
        self._makers: dict[str, Callable[[str], Work | None]] = {}
        self._running: tuple[Job, asyncio.Task[None]] | None = None
        self._closed = False
        self._saving = asyncio.Lock()
        self._tasks = Tasks()

    def register(self, kind: str, make: Callable[[str], Work | None]) -> None:
        """`make` turns a stored key back into work, or into None if this version cannot."""
        self._makers[kind] = make

    async def restore(self) -> None:
        stored = await asyncio.to_thread(read_cache, self._path, FORMAT_VERSION)
        for name, state in stored.items():
            kind, _colon, key = name.partition(":")
            make = self._makers.get(kind)
            if make and not self.find(kind, key) and (work := make(key)):
                self.all.append(job := Job(kind, key, work))
                job.begun = True
                if isinstance(state, dict) and isinstance(state.get("done"), int):
                    job.done = state["done"]
                    job.state = JobState.PAUSED if state.get("paused") else job.state
        if self.all:
            self._advance()

    def find(self, kind: str, key: str) -> Job | None:
        return next((job for job in self.all if (job.kind, job.key) == (kind, key)), None)

    def add(self, kind: str, key: str) -> Job:
        """Start it, or take up again the same job if it is there."""
        if not (job := self.find(kind, key)):
            work = self._makers[kind](key)
            assert work, f"no {kind} called {key}"
            self.all.append(job := Job(kind, key, work))
        self.resume(job)
        return job

    def resume(self, job: Job) -> None:
        if job.state is not JobState.RUNNING:
            job.move_to(JobState.WAITING)
        self._advance()

    def pause(self, job: Job) -> None:
        self._interrupt(job)
        job.move_to(JobState.PAUSED)
        self._advance()

    def cancel(self, job: Job) -> None:
        if job not in self.all:
            return
        self.all.remove(job)
        job.end(job.problem or CancelledByPersonError(_("The download was cancelled.")))
        self._tasks.start(self._discard(job, self._interrupt(job)))
        self._advance()

    async def close(self) -> None:
        self._closed = True
        if self._running:
            self._running[1].cancel()
        await self._tasks.finish()

    def _interrupt(self, job: Job) -> asyncio.Task[None] | None:
        if not self._running or self._running[0] is not job:
            return None
        self._running[1].cancel()
        return self._running[1]

    def _advance(self) -> None:
        if self._closed:
            return
        waiting = next((job for job in self.all if job.state is JobState.WAITING), None)
        if waiting and not self._running:
            waiting.move_to(JobState.RUNNING)
            self._running = waiting, self._tasks.start(self._run(waiting))
            self._running[1].add_done_callback(self._next)
        self._tasks.start(self._save())
        self.changed.notify()

    def _next(self, ended: object) -> None:
        self._running = None
        self._advance()

    async def _run(self, job: Job) -> None:
        def on_progress(done: int, total: int) -> None:
            job.advance(done, total)
            self.progressed.notify(job)

        async def tick() -> None:
            while True:
                await asyncio.sleep(TICK_SECONDS)
                self.progressed.notify(job)
                self._tasks.start(self._save())

        ticking = self._tasks.start(tick())
        try:
            await _despite_outages(job, on_progress)
        except Exception as error:
            job.state = JobState.FAILED
            job.end(explained(error))
        else:
            self.all.remove(job)
            job.end(None)
        finally:
            ticking.cancel()

    async def _discard(self, job: Job, running: asyncio.Task[None] | None) -> None:
        if running:
            await asyncio.wait([running])
        if not self.find(job.kind, job.key):
            await asyncio.to_thread(job.work.discard)

    async def _save(self) -> None:
        async with self._saving:
            entries = {
                f"{job.kind}:{job.key}": {"paused": job.state is JobState.PAUSED, "done": job.done}
                for job in self.all
                # One that failed before its first byte is not tried again unasked.
                if job.done or job.state is not JobState.FAILED
            }
            await asyncio.to_thread(write_cache, self._path, FORMAT_VERSION, entries)
