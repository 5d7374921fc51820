"""A long chat and a large store, each beside a small one."""

import itertools
import random
import statistics

from benchmarks import texts
from benchmarks.homes import make_home
from benchmarks.table import Row, Samples, at_most
from benchmarks.window import opened_window
from bonsai_desktop.chat.store.queries import NEW_CHAT
from tests.tools import cache

# The smallest, so that its reading ahead takes least from the window.
MODEL = cache.HYBRID
PAGES = 3
CHATS, MESSAGES_EACH = 5_000, 40
SEARCHES = ("harbour", "narrow bridge", "vil", "quiet winter lamp", "the")


def _exchanges(count):
    """A short chat is the end of a long one, so that the same text is in view."""
    dice, said = random.Random(2), []
    for _ in range(count // 2):
        items = "\n".join(f"- {texts.sentence(dice)}" for _ in range(4))
        said += [
            f"{texts.paragraph(dice)}\n\n{items}\n\n{texts.paragraph(dice)}",
            texts.paragraph(dice, 2),
        ]
    return said[::-1]


async def long_chat(folder, runs=5):
    """Open a chat of 10,000 messages and scroll it."""
    sizes = {"long": 10_000, "short": 10}
    chats = [(name, _exchanges(count)) for name, count in sizes.items()]
    home = make_home(folder / "home", model=MODEL, chats=[*chats, ("other", ["Hi.", "- Hi."])])
    samples = {name: Samples() for name in sizes}
    for _run, name in itertools.product(range(runs), sizes):
        async with opened_window(home) as window:
            await window.do("chats_shown")
            await window.do("model_loaded")
            await window.do("settled")
            opening = 1000 * await window.do("open_chat", name)
            scrolling = 1000 * await window.do("scroll", PAGES)
            samples[name].add(open=opening, both=opening + scrolling, mb=window.tree.megabytes())
            await window.do("open_chat", "other")
    long, short = samples.values()
    yield Row(
        f"Open a chat of 10,000 messages, scroll {PAGES} pages up and back",
        "ms",
        long["both"],
        {"a chat of 10": short["both"]},
        at_most(2),
    )
    yield Row("Opening it alone", "ms", long["open"], {"a chat of 10": short["open"]}, None)
    more = [a - b for a, b in zip(long["mb"], short["mb"], strict=True)]
    yield Row("Its memory beyond a chat of 10", "MB", more, {}, at_most(30))


async def store(folder, runs=5):
    """Launch and search with 5,000 chats and 200,000 messages."""
    dice = random.Random(3)
    said = [texts.paragraph(dice, dice.randint(1, 4)) for _ in range(5_000)]
    chats = [(f"{number:032x}", dice.choices(said, k=MESSAGES_EACH)) for number in range(CHATS)]
    stores = {"large": chats, "tenth": chats[-CHATS // 10 :], "one": chats[-1:], "empty": []}
    homes = {
        name: make_home(folder / name, model=MODEL, chats=some) for name, some in stores.items()
    }
    samples = {name: Samples() for name in stores}
    for run, name in itertools.product(range(runs + 1), stores):
        # The first run fills the caches.
        own = samples[name] if run else Samples()
        async with opened_window(homes[name]) as window:
            own.add(launch=window.launch_seconds)
            if stores[name]:
                own.add(shown=await window.do("chats_shown") - window.launched)
            if name in ("large", "tenth"):
                await window.do("open_chat", NEW_CHAT)
                await window.do("model_loaded")
                await window.do("settled")
                seconds = [await window.do("search", words) for words in SEARCHES]
                own.add(search=1000 * statistics.mean(seconds))
                await window.do("open_chat", chats[-1][0])
    large, tenth, one, empty = samples.values()
    yield Row(
        "Launch with 5,000 chats and 200,000 messages",
        "s",
        large["launch"],
        {"an empty store": empty["launch"]},
        at_most(1.2),
    )
    yield Row(
        "The same, until the list and the last chat are drawn",
        "s",
        large["shown"],
        {"a store of that chat alone": one["shown"]},
        at_most(1.2),
    )
    yield Row(
        "A search in it, until the hits are drawn",
        "ms",
        large["search"],
        {"a store a tenth the size": tenth["search"]},
        at_most(2),
    )
