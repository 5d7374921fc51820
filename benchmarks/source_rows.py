"""Asking long documents and folders. Every group takes its text from XQuAD's folder."""

import asyncio
import itertools
import json
import os
import subprocess
import sys
from unittest import mock

from benchmarks import texts
from benchmarks.homes import make_home
from benchmarks.interface_rows import SETTLE_SECONDS
from benchmarks.processes import Tree, environment, running
from benchmarks.replay import QUESTION, replaying
from benchmarks.searching import found, indexed
from benchmarks.servers import llama_server
from benchmarks.table import Row, Samples, at_least, at_most
from benchmarks.window import BEAT_MS, opened_window
from benchmarks.xquad import LANGUAGES, Prose, bare, place, read
from bonsai_desktop.chat.sources.material import Material
from bonsai_desktop.services import Services
from tests.tools import cache

LONG, SHORT = 300, 2
LARGE, SMALL = 10_000, 1_000
PAGES_A_FILE = 10
SEARCHES = 100
FILES = 1_000


def _written(folder, contents):
    """Numbers for names, so that no title helps the search."""
    folder.mkdir()
    for number, (ending, content) in enumerate(contents):
        (folder / f"{number:04}.{ending}").write_bytes(content)
    return folder


async def recall_of(home, articles, questions, meaning=None):
    """Percent of the questions for which one of the passages holds the answer's whole span."""
    shared = await indexed(home, articles)
    files = (await Material.of(*shared)).files
    pages = [file.index.pages(file.entry.id, 1, file.entry.pages) for file in files]
    for file, own in zip(files, pages, strict=True):
        assert bare("".join(own)) == bare((articles / file.name).read_text()), file.name
    if meaning:
        meaning.embed_soon({file.index for file in files})
        await meaning.settled()

    def holds(source, question):
        own, at = pages[question.article], max(source.page, 1) - 1
        start, end = (place("".join(own[:at]) + own[at][:to]) for to in (source.start, source.end))
        return start <= question.start and question.end <= end

    hits = 0
    for question in questions:
        sources = await found(shared, question.text, meaning)
        own = (source for source in sources if source.title == files[question.article].name)
        hits += any(holds(source, question) for source in own)
    return 100 * hits / len(questions)


def articles_in(folder, xquad, language):
    articles, questions = read(xquad, language)
    return _written(folder / language, (("txt", each.encode()) for each in articles)), questions


async def recall(folder, xquad, runs=1):
    """Recall@5 by words alone, in three languages. It is the same on every run."""
    home = make_home(folder / "home")
    for language, name in LANGUAGES.items():
        percent = await recall_of(home, *articles_in(folder, xquad, language))
        yield Row(f"Recall@5 by words, {name}", "%", [percent], {}, at_least(95))


async def meaning(folder, xquad, runs=1):
    """Recall@5 for every third German question on the English text, with an embedder."""
    home, (articles, english) = make_home(folder / "home"), articles_in(folder, xquad, "en")
    both = zip(english, read(xquad, "de")[1], strict=True)
    questions = [question._replace(text=german.text) for question, german in both][::3]
    embedder = os.environ.get("BONSAI_EMBEDDER") or cache.embedder(multilingual=True)
    env = environment(HOME=folder, LLAMA_SERVER_BIN=cache.engine(), BONSAI_EMBEDDER=embedder)
    measure = "Recall@5, German questions on the English text"
    yield Row(f"{measure}, by words", "%", [await recall_of(home, articles, questions)], {}, None)
    with mock.patch.dict(os.environ, env, clear=True):
        services = Services(home)
        try:
            await services.open()
            percent = await recall_of(home, articles, questions, services.meaning)
        finally:
            await services.close()
    yield Row("The same, by words and meaning", "%", [percent], {}, at_least(90))


async def long_pdf(folder, xquad, runs=3):
    """From the drop of a 300-page PDF to the first token, beside one of 2 pages."""
    prose = Prose(xquad)
    for name, model in (("135M", cache.CHAT), ("1.7B", cache.larger_model())):
        samples = {LONG: Samples(), SHORT: Samples()}
        # With tools, the 1.7B may spend its few tokens on a call, and write nothing.
        home = make_home(folder / name, model=model, calculates=False)
        async with opened_window(home) as window:
            await window.do("model_loaded")
            # The app then knows this computer's speed, by which it counts the passages.
            await window.do("paste", prose.page())
            await window.do("timed_reply")
            for run, pages in itertools.product(range(runs), samples):
                # A new text each time, so that neither the index nor the engine has seen it.
                (path := folder / f"{name}-{run}-{pages}.pdf").write_bytes(prose.pdf(pages))
                await window.do("settled")
                await window.do("open_chat", "")
                await window.do("settled")
                question = prose.questions[run * len(prose.questions) // runs]
                timed = await window.do("drop_and_ask", str(path), question)
                assert timed.pop("searched") == (pages == LONG)
                samples[pages].add(**timed)
        long, short = samples.values()
        for measure, key, unit, target in (
            (f"From the drop of a {LONG}-page PDF to the first token", "wait", "s", at_most(1.5)),
            ("Of that, until the passages are found", "found", "s", None),
            ("Processor time for it, engine included", "processor", "s", None),
            ("Tokens in its prompt", "prompt", "", None),
        ):
            whole = {f"{SHORT} pages, whole": short[key]}
            yield Row(f"{measure}, {name}", unit, long[key], whole, target)


async def _indexed_and_searched(home, path, questions):
    command = (sys.executable, "-m", "benchmarks.searching", home, path, *questions)
    async with running(*command, env=environment(), stdout=subprocess.PIPE, stderr=None) as process:
        tree, peak, said = Tree(process.pid), 0, asyncio.ensure_future(process.stdout.readline())
        while not said.done():
            peak = max(peak, tree.megabytes())
            await asyncio.wait([said], timeout=0.05)
    return json.loads(said.result()) | {"memory": peak}


async def many_pages(folder, xquad, runs=3):
    """Indexing and searching a folder of 10,000 pages, beside one of 1,000."""
    prose, samples = Prose(xquad), {LARGE: Samples(), SMALL: Samples()}
    questions = prose.questions[:: len(prose.questions) // SEARCHES][:SEARCHES]
    for pages in samples:
        contents = (("txt", prose.text(PAGES_A_FILE)) for _ in range(pages // PAGES_A_FILE))
        _written(folder / str(pages), contents)
    for run, pages in itertools.product(range(runs), samples):
        home, path = folder / f"home-{run}-{pages}", folder / str(pages)
        samples[pages].add(**await _indexed_and_searched(home, path, questions))
    large, small = samples.values()
    for measure, key, unit, most in (
        (f"Processor time for a search in {LARGE:,} pages", "search", "ms", 3),
        ("Processor time to read and index them", "indexing", "s", LARGE / SMALL),
        ("Most memory (PSS) meanwhile", "memory", "MB", LARGE / SMALL),
    ):
        yield Row(measure, unit, large[key], {f"{SMALL:,} pages": small[key]}, at_most(most))


async def many_files(folder, xquad, runs=3):
    """The window's longest pause while 1,000 files are indexed, beside the long reply's."""
    prose, indexing, replying = Prose(xquad), Samples(), []
    kinds = itertools.cycle((("pdf", prose.pdf), ("txt", prose.text), ("md", prose.text)))
    contents = ((ending, make(3)) for ending, make in itertools.islice(kinds, FILES))
    files = _written(folder / "files", contents)
    async with (
        llama_server(cache.models() / cache.CHAT) as engine,
        replaying(engine, texts.long_reply()) as replay,
    ):
        for run in range(runs):
            homes = (make_home(folder / f"{side}-{run}") for side in ("indexing", "replying"))
            async with opened_window(next(homes), BONSAI_HOST=replay.url) as window:
                await asyncio.sleep(SETTLE_SECONDS)
                await window.do("watch_pauses", BEAT_MS)
                indexing.add(**await window.do("index_folder", str(files), FILES))
            async with opened_window(next(homes), BONSAI_HOST=replay.url) as window:
                await asyncio.sleep(SETTLE_SECONDS)
                replay.ended.clear()
                await window.send(QUESTION)
                await asyncio.wait_for(replay.ended.wait(), 300)
                replying.append(await window.longest_pause_until(texts.LAST_WORDS))
    measure, reply = f"Longest pause while {FILES:,} files are indexed", {"a reply": replying}
    yield Row(measure, "ms", indexing["pause"], reply, at_most(1))
    yield Row("Longest pause before that, as the project opens", "ms", indexing["first"], {}, None)
    yield Row("Until all are indexed", "s", indexing["seconds"], {}, None)
