"""The engine as the app launches it, beside the same engine at its defaults. Both at a socket."""

import contextlib
import random

from benchmarks import texts
from benchmarks.engine_rows import BARE, STORY, launch_of, paragraphs
from benchmarks.homes import make_home
from benchmarks.servers import llama_server, llama_server_with
from benchmarks.table import Row, Samples, at_least
from benchmarks.window import opened_window
from tests.tools import cache

STORY_TOKENS = 150
# A small model that always takes the likeliest word repeats itself, which drafting would guess.
FREELY = {"temperature": 0.8, "ignore_eos": True}
LETTER = """Dear Sir or Madam,

On the third of March I bought a washing machine from your shop in the High Street. It was
delivered a week later, and it has never worked properly. The drum stops half way through each
programme, and the door stays locked until I pull out the plug. I have telephoned your service
department three times, and each time I was promised that an engineer would come within two days.
Nobody has came, and nobody has called me back. Meanwhile I have to take the washing of a family of
five to a laundrette, which costs me twelve pounds a week and most of my Saturday.

I would like you to collect the machine and refund the full price within fourteen days. I enclose a
copy of the reciept and of the delivery note. If I do not hear from you by then, I will ask my bank
to reverse the payment."""
PROOFREAD = (
    "Correct the spelling and grammar of this letter, and change nothing else. "
    f"Answer with the whole letter.\n\n{' '.join(LETTER.splitlines())}"
)
# So that even the smallest model takes up the letter, and does not talk about it.
BEGUN = "Dear Sir or Madam,  On the third of March"


async def launch_135m(folder, runs=5):
    """Reading, writing and proofreading as planned, on SmolLM2-135M."""
    async for row in _compared(folder, "135M", cache.models() / cache.CHAT, runs):
        yield row


async def launch_1_7b(folder, runs=5):
    """Only when named: the same on SmolLM2-1.7B."""
    async for row in _compared(folder, "1.7B", cache.larger_model(), runs):
        yield row


async def _compared(folder, name, model, runs):
    async with opened_window(home := make_home(folder / "home", model=model)) as window:
        await window.do("model_loaded")
        planned = launch_of(home)
    async with contextlib.AsyncExitStack() as stack:
        starts = llama_server_with(*planned), llama_server(model)
        ours, bare = await measured([await stack.enter_async_context(s) for s in starts], runs)
    for key, measure, unit, least in (
        ("reads", "Reading a 2,000-token prompt", "tokens/s", 1),
        ("writes", "Writing free text, at the start", "tokens/s", 1),
        ("deep", "Writing free text, 4,000 tokens in", "tokens/s", 1),
        ("proofreads", "Proofreading a letter", "tokens/s", 2),
    ):
        yield Row(f"{measure}, {name}", unit, ours[key], {BARE: bare[key]}, at_least(least))
    same = [100 * (a == b) for a, b in zip(ours["letter"], bare["letter"], strict=True)]
    yield Row(f"Its text is the same, {name}", "%", same, {}, at_least(100))


async def measured(servers, runs):
    """Each server's samples. They take turns at every step."""
    samples, history = [Samples() for _server in servers], await paragraphs(4_000, 1)
    turns = [(run, *side) for run in range(runs) for side in zip(servers, samples, strict=True)]
    for run, server, found in turns:
        # Another opening each time, so that nothing is in the engine's cache.
        opening = texts.sentence(random.Random(run))
        prompt = "\n".join([opening, *history[: len(history) // 2]])
        wait = (await server.ask([prompt], 2, ignore_eos=True)).first_token
        found.add(reads=await server.count_tokens(prompt) / wait)
    for run, server, found in turns:
        story = await server.ask([STORY], STORY_TOKENS, seed=run, **FREELY)
        letter = await server.ask([PROOFREAD, BEGUN], STORY_TOKENS)
        found.add(writes=story.tokens_per_second)
        found.add(proofreads=letter.tokens_per_second, letter=letter.text)
    for run, server, found in turns:
        said = ["\n".join(history), "I have read it.", STORY, "Once upon a time, a dragon"]
        found.add(deep=(await server.ask(said, STORY_TOKENS, seed=run, **FREELY)).tokens_per_second)
    return samples
