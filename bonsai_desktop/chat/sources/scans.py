"""Has a model that sees read scanned pages into text, so that they can be found."""

import asyncio
import contextlib
import sqlite3
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace

from bonsai_desktop.chat.records import Chat, Role
from bonsai_desktop.chat.reply.prompt import SpelledMessage, with_picture
from bonsai_desktop.chat.reply.requests import RequestBuilder, background_settings
from bonsai_desktop.chat.reply.toolbox import ToolUse
from bonsai_desktop.chat.sources.material import SourceFile
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.documents.attachments import Attachments
from bonsai_desktop.documents.index.folder import never
from bonsai_desktop.engine.events import Request
from bonsai_desktop.engine.manager import Engine
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.notifier import Notifier
from bonsai_desktop.system.tasks import Tasks

QUESTION = "Write out all the text on this page, exactly as it stands, and nothing else."
LONGEST_TRANSCRIPT = 2_000
# After a key, the engine is left to read ahead for the person.
QUIET_SECONDS = 20.0
REST_SECONDS = 2.0
_NO_CHAT = Chat("", "", 0, 0)

Scan = tuple[SourceFile, int]


class ScanReader:
    """In the background it uses only a model that is loaded here, and never a server."""

    def __init__(
        self,
        home: Home,
        files: Attachments,
        engine: Engine,
        requests: RequestBuilder,
        should_rest: Callable[[], Awaitable[bool]] = never,
    ) -> None:
        self.changed: Notifier[[]] = Notifier()
        # Pages read since there were last none waiting.
        self.done = 0
        self._home, self._files, self._engine = home, files, engine
        self._should_rest = should_rest
        # By the file's hash and the page.
        self._waiting: dict[tuple[str, int], Scan] = {}
        self._failed: set[tuple[str, int]] = set()
        self._opened: tuple[SourceFile, Attachments, Attachment] | None = None
        self._quiet_until = 0.0
        self._tasks = Tasks()
        self._task: asyncio.Task[None] | None = None
        self._requests = requests

    @property
    def left(self) -> int:
        """0 while no model that sees is loaded."""
        return len(self._waiting) if self._model() else 0

    def read_soon(self, scans: Iterable[Scan]) -> None:
        wanted = {(file.entry.sha256, page): (file, page) for file, page in scans}
        self._waiting |= {key: scan for key, scan in wanted.items() if key not in self._failed}
        self.go_on()

    def give_way(self) -> None:
        self._quiet_until = time.monotonic() + QUIET_SECONDS
        if self._task and self._task.cancel():
            self._task = None
            self.go_on()

    async def forget(self) -> None:
        self._waiting, self._opened, self.done = {}, None, 0
        await self._tasks.cancel()

    async def read_now(self, scan: Scan, model: Model) -> None:
        """For a person who waits, with the chat's own model."""
        text, _done = await self._requests.answer(await self._request(scan, model))
        await self._keep(scan, text)

    def _model(self) -> Model | None:
        running = self._engine.running
        return running.attempt.model if running and running.attempt.model.sees else None

    def go_on(self) -> None:
        """Call when another model may have been loaded."""
        if self.left and (not self._task or self._task.done()):
            self._task = self._tasks.start(self._read_all())

    async def _read_all(self) -> None:
        self.changed.notify()
        while self._waiting and (model := self._model()):
            key, scan = next(iter(self._waiting.items()))
            text = None
            try:
                if time.monotonic() > self._quiet_until and not await self._should_rest():
                    text = await self._engine.in_background(await self._request(scan, model))
                await (asyncio.sleep(REST_SECONDS) if text is None else self._keep(scan, text))
            except (BonsaiError, LookupError):
                # It stays a scan, and each reply says so.
                self._failed.add(key)
                self._waiting.pop(key, None)
        self._opened, self.done = None, self.done * bool(self._waiting)
        self.changed.notify()

    async def _request(self, scan: Scan, model: Model) -> Request:
        file, page = scan
        if not self._opened or self._opened[0] is not file:
            self._opened = (file, *await file.opened(self._home, self._files))
        _file, files, document = self._opened
        asked = SpelledMessage(
            0, None, Role.USER, content=with_picture(await files.scan(document, page), QUESTION)
        )
        settings = background_settings(LONGEST_TRANSCRIPT, ToolUse.LEFT_OUT)
        settings |= {"temperature": 0, "instructions": ""}
        request = await self._requests.request(_NO_CHAT, [asked], model, settings)
        return replace(request, private=True)

    async def _keep(self, scan: Scan, text: str) -> None:
        file, page = scan
        # Its chat or project may have been deleted meanwhile.
        with contextlib.suppress(sqlite3.Error):
            await asyncio.to_thread(file.index.put_transcript, file.entry.id, page, text)
        self.done += bool(self._waiting.pop((file.entry.sha256, page), None))
        self.changed.notify()
