"""Runs a blocking generator on a thread of its own, one step at a time."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Generator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


@contextlib.asynccontextmanager
async def on_thread(steps: Generator[T, None, None]) -> AsyncIterator[AsyncIterator[T]]:
    """On the way out, cancelled or not, the generator is closed on that same thread."""
    thread = ThreadPoolExecutor(1, "transfer")

    def step() -> list[T]:
        return next(([value] for value in steps), [])

    async def each() -> AsyncIterator[T]:
        while taken := await asyncio.wrap_future(thread.submit(step)):
            yield taken[0]
            if (task := asyncio.current_task()) and task.cancelling():
                # Lets the cancellation arrive before another step, perhaps the last, begins.
                await asyncio.sleep(0)

    try:
        yield each()
    finally:
        closed = asyncio.wrap_future(thread.submit(steps.close))
        thread.shutdown(wait=False)
        await asyncio.shield(closed)
