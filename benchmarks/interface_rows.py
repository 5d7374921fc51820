"""The window beside llama-server's web page, and the window at rest."""

import asyncio
import functools
import itertools
import time

import psutil

from benchmarks import texts
from benchmarks.browser import opened_page
from benchmarks.homes import make_home
from benchmarks.replay import PARTS, QUESTION, replaying
from benchmarks.servers import web_page_server
from benchmarks.table import Row, Samples, Target, at_most, share
from benchmarks.window import opened_window

PAGE = "web page"
# From a start until the work that follows it is over.
SETTLE_SECONDS = 3
IDLE_SECONDS = 60


async def reply(folder, runs=3):
    """One long reply, replayed: processor time, pauses and memory."""
    ours, theirs = Samples(), Samples()
    async with (
        web_page_server() as engine,
        replaying(engine, texts.long_reply()) as replay,
    ):
        for run in range(runs):
            home = make_home(folder / f"home-{run}")
            async with opened_window(home, BONSAI_HOST=replay.url) as window:
                ours.add(**await _drawn(window, replay))
            async with opened_page(replay.url, folder) as page:
                theirs.add(**await _drawn(page, replay))
    yield Row(
        "Processor time to draw the long reply", "s", ours["time"], {PAGE: theirs["time"]}, share(8)
    )
    yield Row(
        "Processor time a token, in its last fifth",
        "ms",
        ours["last"],
        {"first fifth": ours["first"], "second fifth": ours["second"]},
        at_most(1.1, "the same (at most 1.1)"),
    )
    yield Row("Longest pause during it", "ms", ours["pause"], {PAGE: theirs["pause"]}, share(8))
    yield Row("Memory (PSS) after it", "MB", ours["memory"], {PAGE: theirs["memory"]}, share(4))


async def _drawn(interface, replay):
    await asyncio.sleep(SETTLE_SECONDS)
    used, marks = interface.tree.processor_seconds, []
    replay.on_part = lambda: marks.append(used())
    replay.ended.clear()
    before = used()
    await interface.send(QUESTION)
    await asyncio.wait_for(replay.ended.wait(), 300)
    pause = await interface.longest_pause_until(texts.LAST_WORDS)
    seconds, part = used() - before, len(replay.tokens) // PARTS
    each = [1000 * (end - start) / part for start, end in itertools.pairwise(marks)]
    fifths = {"first": each[0], "second": each[1], "last": each[PARTS - 1]}
    memory = interface.tree.megabytes()
    return {"time": seconds, "pause": pause, "memory": memory} | fifths


async def launch(folder, runs=5):
    """Launch, and memory at rest. The page's server is up already; ours starts its own."""
    ours, theirs, home = Samples(), Samples(), make_home(folder / "home")
    async with web_page_server() as engine:
        sides = (
            (ours, functools.partial(opened_window, home)),
            (theirs, functools.partial(opened_page, engine.url, folder)),
        )
        for run, (samples, opened) in itertools.product(range(runs + 1), sides):
            async with opened() as interface:
                if samples is ours:
                    await interface.do("model_loaded")
                await asyncio.sleep(SETTLE_SECONDS)
                # The first run fills each side's caches.
                if run:
                    samples.add(time=interface.launch_seconds, memory=interface.tree.megabytes())
    yield Row(
        "Launch to a composer that takes typing",
        "s",
        ours["time"],
        {f"browser and {PAGE}": theirs["time"]},
        share(2),
    )
    yield Row("Memory (PSS), idle", "MB", ours["memory"], {PAGE: theirs["memory"]}, share(4))


async def quick_ask(folder, runs=5):
    """From the global key until the small window takes typing, beside a launch."""
    samples, home = Samples(), make_home(folder / "home")
    for run in range(runs + 1):
        async with opened_window(home) as window:
            await window.do("model_loaded")
            await asyncio.sleep(SETTLE_SECONDS)
            first, later = await window.do("quick_ask"), await window.do("quick_ask")
            # The first run fills the caches.
            if run:
                samples.add(launch=window.launch_seconds, first=first, later=later)
    launch = {"a launch": samples["launch"]}
    yield Row("Quick ask's key to typing, the first time", "s", samples["first"], launch, share(5))
    yield Row("Quick ask's key to typing, later", "s", samples["later"], launch, share(5))


async def idle(folder, runs=1):
    """A minute after a reply, with the model loaded and the cursor in the composer."""
    samples = Samples()
    for run in range(runs):
        home = make_home(folder / f"home-{run}")
        async with opened_window(home) as window:
            await window.do("model_loaded")
            await window.do("type", "Hello.", 0)
            await window.do("timed_reply")
            await window.do("settled")
            await asyncio.sleep(SETTLE_SECONDS)
            engine = psutil.Process(int(home.server_pid.read_text()))

            def used(engine=engine):
                return window.tree.processor_seconds() + sum(engine.cpu_times()[:2])

            before, began = used(), time.time()
            await asyncio.sleep(IDLE_SECONDS)
            paths = (folder, *folder.rglob("*"))
            samples.add(
                percent=100 * (used() - before) / IDLE_SECONDS,
                written=sum(path.lstat().st_mtime >= began for path in paths),
            )
    under = Target("under 0.5", most=0.499)
    yield Row("Idle minute: share of a core, engine included", "%", samples["percent"], {}, under)
    yield Row("Idle minute: files written to", "", samples["written"], {}, at_most(0, "none"))
