"""The one queue for the engine's single slot."""

import asyncio
import contextlib
import heapq
import itertools
from collections.abc import AsyncIterator
from enum import IntEnum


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

    @contextlib.asynccontextmanager
    async def turn(self, priority: Priority) -> AsyncIterator[None]:
        if self.busy:
            called = asyncio.get_running_loop().create_future()
            heapq.heappush(self._waiting, (priority, next(self._arrivals), called))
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
