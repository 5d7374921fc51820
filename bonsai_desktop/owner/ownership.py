"""One process's time as the owner: from starting its server to making way for the next."""

import asyncio
import functools
from collections.abc import Awaitable, Callable

from bonsai_desktop.engine.status import EngineState
from bonsai_desktop.owner.handlers import RequestHandler
from bonsai_desktop.owner.protocol import (
    Ask,
    Frame,
    OnFrame,
    OwnerKind,
    OwnerUnavailableError,
    ResponseReader,
)
from bonsai_desktop.owner.server import OwnerServer
from bonsai_desktop.services import Services
from bonsai_desktop.system.api_switch import ApiAddress, Close
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.locks import Release, take_lock
from bonsai_desktop.system.tasks import Tasks, until_it_works

# The details of the error with which `bonsai stop` ends every request.
STOPPED = "stopped"

OpenApi = Callable[[Ask, ApiAddress], Awaitable[Close]]


class Ownership:
    """This process's time as the one that runs the engine."""

    def __init__(
        self,
        services: Services,
        kind: OwnerKind,
        release: Release | None = None,
        handler: RequestHandler | None = None,
    ) -> None:
        """With `release`, which gives up owner.lock, it makes way when it is asked to."""
        self.leaving = False
        # It has made way, and its engine has ended.
        self.left = asyncio.Event()
        self.server = OwnerServer(services.home, kind, self.ask)
        self._services = services
        self._kind = kind
        self._release = release
        self._release_engine: Release | None = None
        self._handler = handler or RequestHandler(services)
        self._tasks = Tasks(services.trouble.notify)
        # Each request being answered, with what its client is told if it is cut.
        self._work: dict[asyncio.Task[Frame], BonsaiError | None] = {}

    @property
    def in_use(self) -> bool:
        return bool(self._work) or self._services.engine.status.state in (
            EngineState.STARTING,
            EngineState.READY,
        )

    def begin(self, open_api: OpenApi | None = None) -> asyncio.Task[None]:
        """Call before anything asks for the engine. The task ends with the server listening."""
        self._tasks.start(self._follow_the_last_owner())
        return self._tasks.start(self._open(open_api))

    async def ask(self, request: Frame, send: OnFrame) -> Frame:
        if self.leaving:
            raise OwnerUnavailableError
        match request["ask"]:
            case "leave":
                return {"left": await self._make_way()}
            case "stop":
                return await self._stop()
            case "chats changed":
                if self._kind is OwnerKind.WINDOW:
                    await self._services.chats.reload()
                return {}
            case "status":
                return await self._handler.ask(request, send) | {"owner": self._kind}
        response = ResponseReader(send)
        work = asyncio.ensure_future(self._handler.ask(request, response.pass_on))
        self._work[work] = None
        try:
            await asyncio.wait([work])
            if work.cancelled():
                raise self._work[work] or response.broken_off()
            return work.result()
        finally:
            del self._work[work]
            if work.cancel():
                await asyncio.wait([work])

    async def finish_replies(self) -> None:
        """Make way, and return when the reply in progress is written."""
        await self._make_way()
        await self.left.wait()

    async def close(self) -> None:
        """At once, and the services with it."""
        self.leaving = True
        await self._tasks.cancel()
        await self.server.shut()
        self._cut(None)
        try:
            await self._services.close()
            await self.server.close()
        finally:
            self._let_go()

    async def _open(self, open_api: OpenApi | None) -> None:
        sharing = self._services.sharing
        if open_api:
            sharing.offer(functools.partial(open_api, self.ask))
        await self._services.looked.wait()
        try:
            await self.server.open()
        except BonsaiError as problem:
            if self._kind is not OwnerKind.WINDOW:
                raise
            # The window stays open on a full disk, and the command finds it once there is room.
            self._services.trouble.notify(problem)
            self._tasks.start(until_it_works(self.server.publish_address))
        if open_api:
            await sharing.restore()

    async def _follow_the_last_owner(self) -> None:
        """Two copies of a model do not fit."""
        lock = self._services.home.engine_lock
        self._release_engine = take_lock(lock)
        if not self._release_engine:
            async with self._services.engine.unloaded(_("Waiting for a reply in the terminal")):
                while not self._release_engine:
                    await asyncio.sleep(0.05)
                    self._release_engine = take_lock(lock)

    async def _make_way(self) -> bool:
        if self._release and not self.leaving:
            self.leaving = True
            await self.server.shut()
            self._release()
            self._tasks.start(self._wind_down())
        return self.leaving

    async def _wind_down(self) -> None:
        async with self._services.engine.unloaded():
            # What has not begun goes to the next owner.
            if waiting := self._cut(None):
                await asyncio.wait(waiting)
        self._let_go()
        await self.server.close()
        self.left.set()

    async def _stop(self) -> Frame:
        engine = self._services.engine
        was_running = engine.status.state in (EngineState.STARTING, EngineState.READY)
        self._cut(
            BonsaiError(_("The engine was stopped."), _("Ask again to start it."), details=STOPPED)
        )
        async with engine.unloaded():
            if self._kind is OwnerKind.BACKGROUND:
                await self._make_way()
        return {"was_running": was_running}

    def _cut(self, why: BonsaiError | None) -> list[asyncio.Task[Frame]]:
        cut = [work for work in self._work if work.cancel()]
        self._work |= dict.fromkeys(cut, why)
        return cut

    def _let_go(self) -> None:
        for release in (self._release_engine, self._release):
            if release:
                release()
        self._release_engine = self._release = None
