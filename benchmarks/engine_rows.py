"""The wait for an answer, in the window, beside bare llama-server and Ollama.

All get the same file, context, instructions and text, at temperature 0. Our times end when the
text is painted, and the peers' when it reaches a socket.
"""

import base64
import itertools
import os
import random
import shutil
from pathlib import Path

import psutil
from PIL import Image

from benchmarks import texts
from benchmarks.homes import make_home
from benchmarks.servers import CONTEXT, llama_server, llama_server_with, ollama
from benchmarks.table import Row, Samples, at_least, at_most, share
from benchmarks.window import opened_window
from tests.tools import cache

BARE, OLLAMA = "llama-server", "Ollama"
FOLLOW_UP = "What does the river carry?"
QUESTION = "Please read this and tell me in a few words what it says about the old harbour."
# 40 words a minute, at five characters a word.
TYPING_SECONDS = len(QUESTION) * 60 / (40 * 5)
STORY = "Write a very long story about a dragon, in twenty chapters."
STORY_TOKENS = 400
# What the template puts round a message.
FRAME = 5
NICENESS = 10
_COMPARED = (("first_token", "First token", "s"), ("tokens_per_second", "Tokens a second", ""))


async def paragraphs(tokens, each=0):
    """An even number of them, with that many tokens in all."""
    dice, made = random.Random(4), []
    async with llama_server(cache.models() / cache.CHAT) as engine:
        while tokens > 0 or len(made) % 2:
            made.append(texts.paragraph(dice))
            tokens -= await engine.count_tokens(made[-1]) + each
    return made


async def _first_tokens_of_peers(folder, said):
    model = cache.models() / cache.CHAT
    async with llama_server(model) as server:
        bare = await server.ask(said, 8)
    async with ollama(model, folder) as server:
        other = await server.ask(said, 8)
    return {BARE: bare.first_token, OLLAMA: other.first_token}


async def _asked(window, text):
    await window.do("settled")
    await window.do("type", text, 0.5)
    return await window.do("timed_reply")


async def _home_with_chat(root, model, history, picture=None):
    """Its last turn was made in the app, which was then closed."""
    home = make_home(root, model=model, chats=[("chat", history)])
    async with opened_window(home) as window:
        await window.do("model_loaded")
        if picture:
            await window.do("attach", str(picture))
            await window.do("files_read")
        await _asked(window, "Go on.")
        await window.do("settled")
    return home


async def _reopen(home, samples):
    """The turn after a restart, and the same words once more with no restart before them."""
    async with opened_window(home) as window:
        loaded = await window.do("model_loaded")
        samples.add(restoring=await window.do("settled") - loaded)
        reopened, kept = await _asked(window, FOLLOW_UP), await _asked(window, FOLLOW_UP)
        await window.do("settled")
    samples.add(
        reopened=reopened["first_token"], kept=kept["first_token"], read=reopened["tokens_read"]
    )


def _resume_rows(name, samples):
    kept = {"never left memory": samples["kept"]}
    yield Row(f"First token, reopened, {name}", "s", samples["reopened"], kept, at_most(1.2))
    yield Row(f"Tokens read for it, {name}", "", samples["read"], {}, at_most(64))
    yield Row(f"From model loaded to chat restored, {name}", "s", samples["restoring"], {}, None)


async def resume(folder, runs=5):
    """A 4,000-token chat, reopened after a restart."""
    history, ours, peers = await paragraphs(4_000, FRAME), Samples(), Samples()
    home = await _home_with_chat(folder / "home", cache.CHAT, history)
    for _run in range(runs):
        await _reopen(home, ours)
        peers.add(**await _first_tokens_of_peers(folder, [*history, FOLLOW_UP]))
    measure = "First token in a 4,000-token chat reopened after a restart, model loaded"
    yield Row(measure, "s", ours["reopened"], peers, share(50))
    for row in _resume_rows("SmolLM2", ours):
        yield row


async def resume_picture(folder, runs=5):
    """The same with a picture in it, on SmolVLM."""
    history, ours, bare = await paragraphs(4_000, FRAME), Samples(), []
    Image.linear_gradient("L").resize((512, 512)).save(picture := folder / "picture.png")
    address = f"data:image/png;base64,{base64.b64encode(picture.read_bytes()).decode()}"
    parts = [
        {"type": "image_url", "image_url": {"url": address}},
        {"type": "text", "text": "Go on."},
    ]
    home = await _home_with_chat(folder / "home", cache.VISION, history, picture)
    for _run in range(runs):
        await _reopen(home, ours)
        projector = ("--mmproj", cache.models() / cache.PROJECTOR)
        async with llama_server(cache.models() / cache.VISION, *projector) as server:
            bare.append(
                (await server.ask([*history, parts, "It is grey.", FOLLOW_UP], 8)).first_token
            )
    yield Row("The same with a picture in it", "s", ours["reopened"], {BARE: bare}, share(50))


async def new_chat(folder, runs=5):
    """A new chat's first token with tools, About you and a project's instructions, and without."""
    dice, plain, full = random.Random(1), Samples(), Samples()
    about_you, instructions = texts.paragraph(dice), texts.paragraph(dice)
    for run in range(runs):
        bare = make_home(folder / f"plain-{run}")
        home = make_home(folder / f"full-{run}", about_you=about_you, web="ask")
        template = Path(cache.__file__).with_name("tool_template.jinja")
        shutil.copyfile(template, (home.models / cache.CHAT).with_suffix(".jinja"))
        for each, samples in ((bare, plain), (home, full)):
            async with opened_window(each) as window:
                loaded = await window.do("model_loaded")
                if samples is full:
                    await window.do("open_project", instructions)
                samples.add(ready=await window.do("settled") - loaded)
                samples.add(**await _asked(window, FOLLOW_UP))
    measure = "A new chat's first token, with tools, About you and a project's instructions"
    yield Row(measure, "s", full["first_token"], {"without": plain["first_token"]}, at_most(1.1))
    yield Row("Tokens in its prompt", "", full["prompt"], {"without": plain["prompt"]}, None)
    yield Row("From model loaded until those are read", "s", full["ready"], {}, None)


async def hybrid(folder, runs=3):
    """The same chat on the hybrid test model, which cannot roll its state back."""
    ours = Samples()
    home = await _home_with_chat(folder / "home", cache.HYBRID, await paragraphs(4_000, FRAME))
    for _run in range(runs):
        await _reopen(home, ours)
    for row in _resume_rows("hybrid", ours):
        yield row


async def document(folder, runs=5):
    """A 3,000-token document, attached before the question is typed."""
    path, ours, peers = folder / "notes.txt", Samples(), Samples()
    path.write_text(text := "\n".join(await paragraphs(3_000, 1)))
    for run in range(runs):
        async with opened_window(make_home(folder / f"home-{run}")) as window:
            await window.do("model_loaded")
            await window.do("attach", str(path))
            await window.do("type", QUESTION, TYPING_SECONDS)
            ours.add(**await window.do("timed_reply"))
            warm = (await _asked(window, QUESTION))["first_token"]
        async with llama_server(cache.models() / cache.CHAT) as server:
            bare = (await server.ask([f"{text}\n\n{QUESTION}"], 8)).first_token
        peers.add(bare=bare, allowed=max(bare - 0.9 * TYPING_SECONDS, warm))
    measure = (
        "First token after Send, a 3,000-token document attached "
        f"{TYPING_SECONDS:.0f} s of typing earlier"
    )
    allowed = {"a warm turn, or the bare wait less 90 % of the typing": peers["allowed"]}
    yield Row(measure, "s", ours["first_token"], allowed, at_most(1))
    yield Row("The same", "s", ours["first_token"], {BARE: peers["bare"]}, None)


async def speed(folder, runs=5):
    """Tokens a second as drawn, beside a second llama-server with the app's own arguments."""
    home, ours, bare = make_home(folder / "home", longest=STORY_TOKENS), [], []
    async with opened_window(home) as window:
        await window.do("model_loaded")
        async with llama_server_with(*launch_of(home)) as server:
            for _run in range(runs):
                await window.do("open_chat", "")
                ours.append((await _asked(window, STORY))["tokens_per_second"])
                await window.do("settled")
                bare.append((await server.ask([STORY], STORY_TOKENS)).tokens_per_second)
    yield Row("Tokens a second as drawn in the window", "", ours, {BARE: bare}, at_least(0.95))


async def threads(folder, runs=2):
    """Only when named: other launches beside the planner's, on a 1,000-token prompt."""
    cores = len(os.sched_getaffinity(0))
    # The knobs, and whose niceness is raised.
    ways = {
        "as planned": ({}, ""),
        f"-t {cores}": ({"threads": str(cores)}, ""),
        f"-t {max(1, cores - 1)}": ({"threads": str(max(1, cores - 1))}, ""),
        "--poll 0": ({"extra": "--poll 0"}, ""),
        "a nice engine": ({}, "engine"),
        "a nice window": ({}, "window"),
        "f16 K/V": ({"kv_type": "f16"}, ""),
        "q8_0 K/V": ({"kv_type": "q8_0"}, ""),
    }
    prompt = "\n".join([*await paragraphs(1_000, 1), STORY])
    samples = {name: Samples() for name in ways}
    for number, (_run, name) in enumerate(itertools.product(range(runs), ways)):
        knobs, nice = ways[name]
        home = make_home(folder / f"home-{number}", longest=STORY_TOKENS // 2, knobs=knobs)
        async with opened_window(home) as window:
            await window.do("model_loaded")
            if nice:
                pid = window.pid if nice == "window" else int(home.server_pid.read_text())
                # On Linux each thread has a niceness of its own.
                for thread in psutil.Process(pid).threads():
                    os.setpriority(os.PRIO_PROCESS, thread.id, NICENESS)
            await window.do("paste", prompt)
            samples[name].add(**await window.do("timed_reply"))
    planned = samples.pop("as planned")
    for (key, measure, unit), name in itertools.product(_COMPARED, samples):
        yield Row(f"{measure}, {name}", unit, samples[name][key], {"planned": planned[key]}, None)


def launch_of(home):
    """The running engine's arguments and environment, without its port and key."""
    engine = psutil.Process(int(home.server_pid.read_text()))
    words, env = engine.cmdline()[1:], engine.environ()
    assert str(CONTEXT) in words
    del words[words.index("--port") : words.index("--port") + 2], env["LLAMA_API_KEY"]
    return words, env
