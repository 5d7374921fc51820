"""Imports 5,000 generated chats into the real window, then backs up, restores and erases.

Run from the repository's root, on a display: python -m benchmarks.importing
"""

import asyncio
import contextlib
import json
import random
import statistics
import tempfile
import time
import zipfile
from pathlib import Path

import psutil

from bonsai_desktop.chat.store import queries
from bonsai_desktop.chat.transfer.backup import back_up
from bonsai_desktop.chat.transfer.erasing import Eraser
from bonsai_desktop.chat.transfer.importer import import_chats
from bonsai_desktop.chat.transfer.restore import restore
from bonsai_desktop.services import Services
from bonsai_desktop.system.home import Home
from bonsai_desktop.ui.app.launch import create_application, create_loop
from bonsai_desktop.ui.app.window_manager import WindowManager
from tests.support.exports import chatgpt

CHATS, MESSAGES = 5_000, 20
TICK = 0.01


def write_export(path):
    dice = random.Random(1)
    words = ["".join(dice.choices("etaoinshrdlucm", k=dice.randint(2, 9))) for _ in range(20_000)]
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("conversations.json", "w") as file,
    ):
        for chat in range(CHATS):
            rows = [
                (f"m{n}", f"m{n - 1}" if n else None, role, " ".join(dice.choices(words, k=length)))
                for n, (role, length) in enumerate(
                    [("user", 30), ("assistant", 200)] * (MESSAGES // 2)
                )
            ]
            file.write((b"," if chat else b"[") + json.dumps(chatgpt(rows, chat)).encode())
        file.write(b"]")


async def timed(name, work, services):
    """Meanwhile measures how late a timer fires, and how long a read of the store waits."""
    late, waits, memory, process = [], [], [], psutil.Process()

    async def watch(action, into, less):
        while True:
            before = time.perf_counter()
            await action()
            into.append(1000 * (time.perf_counter() - before - less))
            memory.append(process.memory_info().rss / 1e6)
            await asyncio.sleep(0 if less else 0.1)

    watchers = [
        asyncio.ensure_future(watch(lambda: asyncio.sleep(TICK), late, TICK)),
        asyncio.ensure_future(
            watch(lambda: services.chats.database.run(queries.recall, ""), waits, 0)
        ),
    ]
    start = time.perf_counter()
    outcome = await work
    seconds = time.perf_counter() - start
    await asyncio.sleep(0.2)
    for watcher in watchers:
        watcher.cancel()
    print(
        f"{name}: {seconds:.1f} s; window late by {statistics.median(late):.1f} ms (median), "
        f"{max(late):.0f} ms (worst); store waited {max(waits):.0f} ms (worst); "
        f"{max(memory):.0f} MB. {outcome.sentence() if outcome else ''}"
    )


@contextlib.asynccontextmanager
async def opened(folder):
    services = Services(Home.at(folder))
    windows = WindowManager(services)
    windows.first.show()
    await windows.open([], "")
    yield services, (services.home, services.chats, services.settings)
    await windows.finish()
    await services.close()


async def main(folder):
    export, backup = folder / "export.zip", folder / "backup.zip"
    async with opened(folder / "first") as (services, parts):
        print(f"before: {psutil.Process().memory_info().rss / 1e6:.0f} MB")
        await timed("import", import_chats(services.chats, export), services)
        await timed("import again", import_chats(services.chats, export), services)
        await timed("back up", back_up(*parts, backup), services)
    async with opened(folder / "second") as (services, parts):
        await timed("restore", restore(*parts, backup), services)
        rest = services.secrets, services.engine, services.library, services.model_files
        eraser = Eraser(*parts, *rest, services.jobs, services.sharing)
        await timed("erase", eraser.erase(models=False), services)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_export(Path(scratch, "export.zip"))
        with contextlib.closing(create_loop(create_application())) as loop:
            loop.run_until_complete(main(Path(scratch)))
