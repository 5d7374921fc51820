"""One open connection, on a thread and a loop of its own, so that the window never waits."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.tasks import call_on, in_daemon_thread
from bonsai_desktop.tools.connections.server import Keys, Server
from bonsai_desktop.tools.connections.tool_lists import Listing
from bonsai_desktop.tools.tool import Arguments, ToolError

if TYPE_CHECKING:
    from bonsai_desktop.tools.connections.client import Client

T = TypeVar("T")

# `npx` and `uvx` download the server at its first start.
START_SECONDS = 120.0
CALL_SECONDS = 120.0
CLOSE_SECONDS = 2.0


class Session:
    """Starts at once."""

    _client: "Client"
    _loop: asyncio.AbstractEventLoop

    def __init__(self, server: Server, keys: Keys) -> None:
        self._server, self._keys = server, keys
        self._home_loop = asyncio.get_running_loop()
        self._listed: asyncio.Future[list[Listing]] = self._home_loop.create_future()
        self._is_closing = False
        self._cancel: Callable[[], None] = lambda: None
        self._ended = in_daemon_thread(lambda: asyncio.run(self._keep()))

    @property
    def is_open(self) -> bool:
        return not self._is_closing and not self._ended.done()

    async def tools(self) -> list[Listing]:
        """Waits until the server is ready."""
        return await self._within(START_SECONDS, self._listed)

    async def call(self, name: str, arguments: Arguments) -> str:
        """After `tools`."""
        answer: asyncio.Future[str | Exception] = self._home_loop.create_future()

        async def work() -> None:
            try:
                result: str | Exception = await self._client.call(name, arguments)
            except Exception as error:
                result = error
            call_on(self._home_loop, answer.set_result, result)

        call_on(self._loop, lambda: self._loop.create_task(work()))
        result = await self._within(CALL_SECONDS, answer)
        if isinstance(result, str):
            return result
        if isinstance(result, ToolError):
            raise result
        # Its last words are complete once it has ended.
        await self.close()
        raise self._client.explain(result)

    async def close(self) -> None:
        self._is_closing = True
        self._cancel()
        await asyncio.wait([self._ended], timeout=CLOSE_SECONDS)

    async def _within(self, seconds: float, wanted: asyncio.Future[T]) -> T:
        """A server that is given up on is ended: nothing else stops its work for certain."""
        either: list[asyncio.Future[T] | asyncio.Future[BonsaiError]] = [wanted, self._ended]
        try:
            await asyncio.wait(either, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            await self.close()
            raise
        if wanted.done():
            return wanted.result()
        if self._ended.done():
            raise self._ended.result()
        await self.close()
        raise BonsaiError(
            _("{name} did not answer in time.").format(name=self._server.name),
            _("Try again, or check it in Settings, Connections."),
        )

    async def _keep(self) -> BonsaiError:
        """On the session's thread. Returns why it ended."""
        import anyio

        from bonsai_desktop.tools.connections.client import Client

        self._loop, scope = asyncio.get_running_loop(), anyio.CancelScope()
        self._client = Client(self._server, self._keys, on_exit=scope.cancel)
        self._cancel = lambda: call_on(self._loop, scope.cancel)
        try:
            with scope, contextlib.suppress(BrokenPipeError):
                if not self._is_closing:
                    async with self._client.connected() as tools:
                        call_on(self._home_loop, self._listed.set_result, tools)
                        await anyio.sleep_forever()
        except Exception as error:
            return self._client.explain(error)
        return self._client.explain(None)
