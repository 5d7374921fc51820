"""Search by meaning and across languages: an optional download. Without it, words are enough."""

import asyncio
import contextlib
import functools
import logging
import sqlite3
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bonsai_desktop.documents.index import vectors
from bonsai_desktop.documents.index.index_file import IndexFile
from bonsai_desktop.documents.index.ranking import Query
from bonsai_desktop.engine.manager import Engine
from bonsai_desktop.models.catalogue import HubFile
from bonsai_desktop.system.errors import BonsaiError, Remedy
from bonsai_desktop.system.home import Home, path_variable
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.download_queue import DownloadQueue, Job, Work
from bonsai_desktop.system.net.downloads import Download, OnProgress, Pin, fetch, require_space
from bonsai_desktop.system.notifier import Notifier
from bonsai_desktop.system.resources import read_toml
from bonsai_desktop.system.tasks import Tasks

JOB = "embedder"
# Another embedding model's GGUF file, which gets no prefixes.
VARIABLE = "BONSAI_EMBEDDER"
# Few, since a question waits for the batch that is under way.
PASSAGES_AT_ONCE = 4
QUESTION_SECONDS = 8.0
REST_SECONDS = 2.0
# Characters. The second is for a text with more tokens than the embedder takes.
_LENGTHS = (2_000, 200)
# A question, its answer in other words, and a text that only shares words with it.
_KNOWN = (
    "How much do I pay for the flat?",
    "The monthly rent of the apartment is 800 euros.",
    "How much water do I pour on the basil for it to grow?",
)
_LEAST_LEAD = 0.05

log = logging.getLogger(__name__)


class Meaning:
    """Gets the embedder, checks it, and has passages turned into vectors in the background."""

    def __init__(
        self, home: Home, engine: Engine, should_rest: Callable[[], Awaitable[bool]]
    ) -> None:
        self.changed: Notifier[[]] = Notifier()
        self.is_installed = False
        # Why it is not used, until the app next starts.
        self.problem: BonsaiError | None = None
        self._home, self._engine = home, engine
        self._should_rest = should_rest
        self._jobs: DownloadQueue | None = None
        # Tells one file from another, whose vectors would not compare.
        self._stamp = ""
        self._checked = False
        self._waiting: dict[object, IndexFile] = {}
        self._tasks = Tasks()
        self._task: asyncio.Task[None] | None = None

    @property
    def size(self) -> int:
        return _published().size

    @property
    def job(self) -> Job | None:
        return self._jobs.find(JOB, "") if self._jobs else None

    @property
    def is_working(self) -> bool:
        return bool(self._waiting)

    def offer_through(self, jobs: DownloadQueue) -> None:
        self._jobs = jobs
        jobs.register(JOB, self._work)

    def download(self) -> None:
        if self._jobs:
            self._jobs.add(JOB, "")

    async def look(self) -> None:
        self._stamp = await asyncio.to_thread(self._stamp_of_file)
        self.is_installed, self.problem, self._checked = bool(self._stamp), None, False
        self.changed.notify()

    async def remove(self) -> None:
        await self.forget()
        await self._engine.stop_embedder()
        await asyncio.to_thread((self._home.embedders / _published().name).unlink, missing_ok=True)
        await self.look()

    async def forget(self) -> None:
        self._waiting = {}
        await self._tasks.cancel()

    async def settled(self) -> None:
        await self._tasks.finish()

    def embed_soon(self, indexes: Iterable[IndexFile]) -> None:
        if self.is_installed and not self.problem:
            self._waiting |= {index.path or index: index for index in indexes}
            if self._waiting and (not self._task or self._task.done()):
                self._task = self._tasks.start(self._embed_all())

    async def added_to(self, query: Query, question: str) -> Query:
        """As it was, if the embedder is missing, broken or slow to answer."""
        with contextlib.suppress(TimeoutError):
            # Shielded, so that a slow start is not begun anew with every key.
            asking = asyncio.shield(self._tasks.start(self._embed("question", [question])))
            for vector in await asyncio.wait_for(asking, QUESTION_SECONDS):
                return replace(query, vector=vector, embedder=self._stamp)
        return query

    async def embed_as_given(self, texts: Sequence[str]) -> tuple[str, list[list[float]], int]:
        """For the API, with no prefix and uncut. The embedder's name, vectors, and tokens read."""
        if not self.is_installed:
            raise BonsaiError(
                _("No embedder is installed."),
                _(
                    "Download “Search by meaning” under Settings, General, "
                    "or name an embedding model's GGUF file in BONSAI_EMBEDDER."
                ),
                remedy=Remedy.GET_MODEL,
            )
        if not self._checked:
            await self._embed("question", _KNOWN[:1])
        if self.problem:
            raise BonsaiError(self.problem.what, details=self.problem.details)
        return self._file().stem, *await self._engine.embed_and_count(self._file(), texts)

    async def _embed_all(self) -> None:
        while self._waiting and not self.problem:
            key, index = next(iter(self._waiting.items()))
            lacking = []
            with contextlib.suppress(sqlite3.Error):
                lacking = await asyncio.to_thread(
                    vectors.lacking, index, self._stamp, PASSAGES_AT_ONCE
                )
                if lacking and await self._should_rest():
                    await asyncio.sleep(REST_SECONDS)
                    continue
                made = await self._embed("passage", [text for _id, text in lacking])
                pairs = [*zip((at for at, _text in lacking), made, strict=False)]
                await asyncio.to_thread(vectors.put, index, pairs)
                if lacking:
                    continue
            self._waiting.pop(key, None)
        self._waiting = {}
        self.changed.notify()

    async def _embed(self, kind: str, texts: Sequence[str]) -> list[list[float]]:
        if self.problem or not (self.is_installed and texts):
            return []
        try:
            if not self._checked:
                (asked,) = await self._ask("question", _KNOWN[:1])
                near, far = (
                    vectors.cosine(asked, v) for v in await self._ask("passage", _KNOWN[1:])
                )
                if not near - far >= _LEAST_LEAD:
                    raise BonsaiError(
                        f"a known pair scored {near:.2f}, and an unrelated one {far:.2f}"
                    )
                self._checked = True
            with contextlib.suppress(BonsaiError):
                return await self._ask(kind, [text[: _LENGTHS[0]] for text in texts])
            return await self._ask(kind, [text[: _LENGTHS[1]] for text in texts])
        except (BonsaiError, OSError, ValueError, TypeError) as error:
            log.warning("Search by meaning is off: %r", error)
            self.problem = BonsaiError(
                _("Search by meaning does not work on this computer."),
                _("Bonsai searches by words instead."),
                details=f"{error!r} {getattr(error, 'details', '')}",
            )
            self.changed.notify()
            return []

    async def _ask(self, kind: str, texts: Sequence[str]) -> list[list[float]]:
        prefix = "" if path_variable(VARIABLE) else _facts()[f"{kind}_prefix"]
        return await self._engine.embed(self._file(), [prefix + text for text in texts])

    def _file(self) -> Path:
        return path_variable(VARIABLE) or self._home.embedders / _published().name

    def _stamp_of_file(self) -> str:
        try:
            status = self._file().stat()
        except OSError:
            return ""
        return f"{status.st_size} {status.st_mtime_ns}"

    def _work(self, key: str) -> Work:
        file = _published()
        download = Download(
            (file.url,), self._home.embedders / file.name, (Pin(file.size, file.sha256),)
        )

        async def run(on_progress: OnProgress) -> None:
            await asyncio.to_thread(require_space, self._home.root, file.size)
            await fetch([download], on_progress)
            await self.look()

        return Work(
            _("Search by meaning"), file.size, run, lambda: download.partial.unlink(missing_ok=True)
        )


@functools.cache
def _facts() -> dict[str, Any]:
    return read_toml("embedder.toml")


def _published() -> HubFile:
    return HubFile(**_facts()["file"])
