"""Background work that has an owner, so that it is neither lost nor left running."""

import asyncio
import contextlib
import threading
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from bonsai_desktop.system.errors import BonsaiError, explained

T = TypeVar("T")

RETRY_SECONDS = 2.0


class Tasks:
    """A group of tasks that end with their owner."""

    def __init__(self, on_problem: Callable[[BonsaiError], object] = lambda problem: None) -> None:
        self._running: set[asyncio.Task[Any]] = set()
        self.on_problem = on_problem

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.ensure_future(work)
        self._running.add(task)
        task.add_done_callback(self._finished)
        return task

    async def finish(self) -> None:
        while self._running:
            await asyncio.wait(self._running)

    async def cancel(self) -> None:
        for task in self._running:
            task.cancel()
        await self.finish()

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.on_problem(explained(error))


async def until_it_works(work: Callable[[], Awaitable[object]]) -> None:
    """For work that has just failed, and will go through once the disk has room."""
    while True:
        await asyncio.sleep(RETRY_SECONDS)
        with contextlib.suppress(BonsaiError):
            await work()
            return


def call_on(loop: asyncio.AbstractEventLoop, function: Callable[..., object], *args: Any) -> None:
    """Call from another thread, which may outlive the loop."""
    with contextlib.suppress(RuntimeError):
        loop.call_soon_threadsafe(function, *args)


def in_daemon_thread(function: Callable[[], T]) -> asyncio.Future[T]:
    """Like `asyncio.to_thread`, for calls that may block for good: it never delays exit."""
    loop = asyncio.get_running_loop()
    future: asyncio.Future[T] = loop.create_future()

    def settle(setter: Callable[[Any], None], value: object) -> None:
        if not future.done():
            setter(value)

    def run() -> None:
        try:
            call_on(loop, settle, future.set_result, function())
        except Exception as error:
            call_on(loop, settle, future.set_exception, error)

    threading.Thread(target=run, daemon=True).start()
    return future
