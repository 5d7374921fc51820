"""The one queue for the engine's single slot."""

import asyncio
import contextlib
import heapq
import itertools
from collections.abc import AsyncIterator, Callable, Coroutine
from enum import IntEnum
from typing import Any, TypeVar

T = TypeVar("T")


class Priority(IntEnum):
    PERSON = 0
    API = 1
    BACKGROUND = 2


class Queue:
    """The most urgent first, and among equals the one that came first."""

    def __init__(self) -> None:
        self.busy = False
        self._waiting: list[tuple[Priority, int, asyncio.Future[None]]] = []
        self._arrivals = itertools.count()
        self._spare_work: asyncio.Task[Any] | None = None

    async def when_spare(self, work: Callable[[], Coroutine[Any, Any, T]]) -> T | None:
        """Runs after all that is more urgent, and gives way, with None, as soon as more comes."""
        async with self.turn(Priority.BACKGROUND):
            if any(p < Priority.BACKGROUND and not c.done() for p, _n, c in self._waiting):
                return None
            self._spare_work = task = asyncio.ensure_future(work())
            try:
                await asyncio.wait([task])
            finally:
                self._spare_work = None
                if task.cancel():
                    await asyncio.wait([task])
            return None if task.cancelled() else task.result()

    @contextlib.asynccontextmanager
    async def turn(self, priority: Priority) -> AsyncIterator[None]:
        if self.busy:
            called = asyncio.get_running_loop().create_future()
            heapq.heappush(self._waiting, (priority, next(self._arrivals), called))
            if self._spare_work and priority < Priority.BACKGROUND:
                self._spare_work.cancel()
            try:
                await called
            except asyncio.CancelledError:
                if not called.cancelled():
                    self._call_next()
                raise
        self.busy = True
        try:
            yield
        finally:
            self._call_next()

    def _call_next(self) -> None:
        while self._waiting:
            called = heapq.heappop(self._waiting)[2]
            if not called.cancelled():
                called.set_result(None)
                return
        self.busy = False
