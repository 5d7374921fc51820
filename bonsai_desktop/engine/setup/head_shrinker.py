"""Gives a model a smaller draft head, and replaces its file only once the new one has answered."""

import asyncio
import contextlib
import functools
import logging
from collections.abc import AsyncIterator
from dataclasses import replace
from enum import Enum, auto
from pathlib import Path
from typing import Any

from bonsai_desktop.engine.hardware import Hardware
from bonsai_desktop.engine.manager import Engine
from bonsai_desktop.engine.planning.fallbacks import Attempt
from bonsai_desktop.engine.planning.knobs import Knobs
from bonsai_desktop.engine.planning.plan import Limits, Plan
from bonsai_desktop.engine.planning.planner import plan_launch
from bonsai_desktop.engine.planning.tiered_line import recipes
from bonsai_desktop.models import catalogue
from bonsai_desktop.models.header import read_header, unreadable
from bonsai_desktop.models.library import Library
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.errors import BonsaiError, explained, write_failed
from bonsai_desktop.system.files import fingerprint
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.downloads import require_space
from bonsai_desktop.system.notifier import Notifier
from bonsai_desktop.system.processes.workers import WorkerFailedError, run_worker
from bonsai_desktop.system.tasks import Tasks, in_daemon_thread

# Not a .gguf, so that no list of models shows it.
UNFINISHED = ".smaller-draft-head.tmp"

log = logging.getLogger(__name__)


class ShrinkStep(Enum):
    IDLE = auto()
    WRITING = auto()
    TESTING = auto()
    DONE = auto()


def plan_with_smaller_head(attempt: Attempt, hardware: Hardware, knobs: Knobs) -> Plan | None:
    """None unless it would keep more of a chat on an 8 GB card, or let that card draft. Pure."""
    model, now, variant = attempt.model, attempt.plan, attempt.model.variant
    # Another app's file is not ours to replace.
    if not variant or model.source:
        return None
    smaller = replace(model, size=model.size - variant.smaller_head_saves)
    if not variant.is_with_smaller_head(smaller.size):
        return None
    plan = plan_launch(smaller, hardware, attempt.route, Limits(), knobs)
    line, small = plan.automatic.get("vram_line"), plan.memory.card_total <= recipes()["small_card"]
    if not (line and small and plan.automatic["draft_tokens"]):
        return None
    drafts_now = now.automatic.get("vram_line") and now.automatic["draft_tokens"]
    return None if drafts_now and line == now.automatic["vram_line"] else plan


class HeadShrinker:
    def __init__(self, engine: Engine, library: Library) -> None:
        self.changed: Notifier[[]] = Notifier()
        self.step = ShrinkStep.IDLE
        self.percent = 0
        # Of the last try, which left the model as it was.
        self.problem: BonsaiError | None = None
        self._engine = engine
        self._library = library
        self._tasks = Tasks()
        self._task: asyncio.Task[None] | None = None
        self._using_files = asyncio.Lock()

    @property
    def busy(self) -> bool:
        return self.step in (ShrinkStep.WRITING, ShrinkStep.TESTING)

    def open(self) -> None:
        """Deletes what a killed app left behind."""
        self._tasks.start(self._sweep())

    async def close(self) -> None:
        self.cancel()
        await self._tasks.finish()

    def start(self, model: Model) -> None:
        if not self.busy:
            self.problem = None
            self._show(ShrinkStep.WRITING)
            self._task = self._tasks.start(self._shrink(model))
            self._task.add_done_callback(self._ended)

    def cancel(self) -> None:
        # Only once, so that the clearing up is not cut short.
        if self._task and not self._task.cancelling():
            self._task.cancel()

    def _show(self, step: ShrinkStep, percent: int = 0) -> None:
        self.step, self.percent = step, percent
        self.changed.notify()

    def _ended(self, task: asyncio.Task[None]) -> None:
        error = None if task.cancelled() else task.exception()
        self.problem = explained(error) if error else None
        self._show(ShrinkStep.IDLE if error or task.cancelled() else ShrinkStep.DONE)

    async def _sweep(self) -> None:
        own = (model for model in self._library.models if model.header.draft_head)
        folders = {self._library.folder, *(model.path.parent for model in own if not model.source)}
        async with self._using_files:
            for folder in folders:
                await in_daemon_thread(functools.partial(_delete, folder / UNFINISHED))

    async def _shrink(self, model: Model) -> None:
        new = model.path.with_name(UNFINISHED)
        async with self._using_files:
            try:
                original = await in_daemon_thread(lambda: _prepare(model, new))
                await self._write(model, new)
                await self._test_and_replace(model, new, original)
            finally:
                await asyncio.to_thread(_delete, new)

    async def _write(self, model: Model, new: Path) -> None:
        problems: list[BonsaiError] = []

        def hear(report: Any) -> None:
            if isinstance(report, dict):
                problems.append(BonsaiError.from_dict(report))
            elif self.step is ShrinkStep.WRITING:
                self._show(ShrinkStep.WRITING, report)

        try:
            await run_worker("models.draft_head", [str(model.path), str(new)], hear)
        except WorkerFailedError as error:
            what = _("Bonsai could not finish the smaller file.")
            raise BonsaiError(what, _("Try again."), details=str(error)) from error
        if problems:
            raise problems[0]

    async def _test_and_replace(self, model: Model, new: Path, original: str) -> None:
        self._show(ShrinkStep.TESTING)
        engine, began, passed = self._engine, False, False
        candidate = await in_daemon_thread(lambda: _candidate(model, new))
        knobs = engine.knobs(model)
        knobs = replace(knobs, draft_tokens=knobs.draft_tokens or 1)
        try:
            async with engine.trying(model):
                began = True
                await self._test(candidate, knobs)
                passed = True
        finally:
            if began:
                # Windows neither replaces nor deletes a file that an engine has open.
                async with self._engine_stopped():
                    if passed:
                        await asyncio.to_thread(_replace, model, new, original)

    @contextlib.asynccontextmanager
    async def _engine_stopped(self) -> AsyncIterator[None]:
        async with self._engine.unloaded():
            try:
                yield
            finally:
                await self._library.refresh()
                with contextlib.suppress(BonsaiError):
                    self._engine.warm(self._library.current())

    async def _test(self, candidate: Model, knobs: Knobs) -> None:
        try:
            running = await self._engine.launch_exactly(candidate, knobs)
        except BonsaiError as problem:
            raise BonsaiError(
                _("The smaller file did not pass its test."),
                _("Close other programs and try again."),
                details=f"{problem.what}\n{problem.details}",
            ) from problem
        if not running.attempt.plan.automatic.get("draft_tokens"):
            raise BonsaiError(
                _("The graphics card has too little room free to test the smaller file."),
                _("Close other programs and try again."),
            )


def _prepare(model: Model, new: Path) -> str:
    """Returns the original's fingerprint."""
    _delete(new)
    try:
        require_space(new.parent, model.size)
        return fingerprint(model.path)
    except OSError as error:
        raise unreadable(model.path.name, error) from error


def _candidate(model: Model, new: Path) -> Model:
    header, size = read_header(new), new.stat().st_size
    known = catalogue.recognise(model.path.name, size, header)
    if model.variant and known != (model.entry, model.variant):
        raise BonsaiError(
            _("This file of {model} is not laid out as Bonsai expects.").format(model=model.title),
            _("Use it as it is, or look for a newer version of Bonsai."),
            details=f"{model.size} bytes became {size}",
        )
    header = replace(header, catalogue_name=model.header.catalogue_name)
    return replace(model, path=new, size=size, header=header)


def _replace(model: Model, new: Path, original: str) -> None:
    """Under the same name, by which chats, settings and its template know it."""
    try:
        if not model.path.exists() or fingerprint(model.path) != original:
            what = _("{model} was moved, changed or deleted meanwhile.").format(model=model.title)
            raise BonsaiError(what, _("Try again."))
        new.replace(model.path)
    except OSError as error:
        raise write_failed(error, new.parent) from error


def _delete(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        log.warning("An unfinished model file stays until the next start: %r", error)
