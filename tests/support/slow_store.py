"""A store that keeps its callers waiting, as one on a busy disk does."""

import asyncio
import contextlib
import threading
import time


@contextlib.asynccontextmanager
async def busy_store(chats):
    done = threading.Event()
    blocking = asyncio.ensure_future(chats.database.run(lambda db: done.wait(60)))
    await asyncio.sleep(0)
    try:
        yield
    finally:
        done.set()
        await blocking


def slow_down(database, monkeypatch, seconds):
    """`seconds` is asked before each transaction."""
    run = database.run

    def slowly(query, *args, **kwargs):
        wait = seconds()

        def late(db):
            time.sleep(wait)
            return query(db, *args, **kwargs)

        return run(late)

    monkeypatch.setattr(database, "run", slowly)
