"""Many turns in the window, while the command and the API use the same engine and store.

At temperature 0 the random model has one answer to each prompt, and no two are alike. So a reply
is its asker's own if it is the one that the same prompt got with nobody else about.
"""

import itertools
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx

from bonsai_desktop.engine.process.supervisor import free_port
from tests.torture.app import wait_for
from tests.torture.bench import SHORT_REPLY
from tests.torture.ledger import rows

FAULT = "Window, command and API at once"
MUST_HOLD = "no locked store, no crossed replies; memory, threads and file handles level off"
# What the last quarter of the run may have above the most of the second: 5 %, or a few in passing.
MEMORY_SLACK, COUNT_SLACK = 1.05, 2


def run(bench):
    port = free_port()
    place = bench.place("home", api_on=True, api_port=port)
    turns, chat_length = bench.count((2_000, 10), (24, 2))
    scripts = [[bench.sentence() for _ in range(chat_length)] for _ in range(bench.count(5, 2))]
    http = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=120)
    with place.start() as app, http:
        app.engine_ready()
        wait_for(lambda: _is_up(http), "the API")
        doors = {
            "API requests": (_api(http, stream=False), 4, bench.count(1.0, 0.1)),
            "streamed API requests": (_api(http, stream=True), 4, bench.count(1.0, 0.1)),
            "commands": (lambda text: place.bonsai("run", text), 1, bench.count(4.0, 0.5)),
        }
        alone = {
            door: {text: ask(text) for text in (bench.sentence() for _ in range(prompts))}
            for door, (ask, prompts, _pause) in doors.items()
        }
        chats = [[*_chat(app, script)] for script in scripts]
        answers = [*itertools.chain(*chats, *(each.values() for each in alone.values()))]
        assert all(answers) and len({*map(str.strip, answers)}) == len(answers), "alike answers"
        exports = [bench.export_of(2, f"export{n}") for n in range(bench.count(40, 1))]
        done, samples = threading.Event(), []

        def keep_asking(door):
            ask, _prompts, pause = doors[door]
            for text, own in itertools.cycle(alone[door].items()):
                with bench.trial(door):
                    assert (got := ask(text)) == own, f"{got!r} in place of {own!r}"
                if done.wait(pause):
                    return

        def keep_importing():
            for export in exports:
                with bench.trial("imports by command"):
                    place.bonsai("chats", "import", export)
                    query = "SELECT count(*) FROM chats WHERE title = ?"
                    assert rows(place.home.store, query, export.stem) == [(2,)]
                if done.wait(5):
                    return

        with ThreadPoolExecutor(len(doors) + 1) as others:
            for work in (*(lambda door=door: keep_asking(door) for door in doors), keep_importing):
                others.submit(work)
            try:
                began = time.monotonic()
                for number in range(turns // chat_length):
                    script, own = scripts[number % len(scripts)], chats[number % len(scripts)]
                    for got, expected in zip(_chat(app, script), own, strict=True):
                        with bench.trial("turns in the window"):
                            assert got == expected, f"{got!r} in place of {expected!r}"
                        samples.append(_use(app))
                seconds = time.monotonic() - began
            finally:
                done.set()
        assert not (said := app.notices_that_warn()), said
    place.check()
    bench.figures.append(f"{seconds / turns:.2f} s a turn")
    _level_off(bench, samples)


def _chat(app, script):
    app.open_chat()
    for text in script:
        yield app.turn(text)["text"]


def _api(http, stream):
    def ask(text):
        body = {"temperature": 0, "max_tokens": SHORT_REPLY, "stream": stream}
        body["messages"] = [{"role": "user", "content": text}]
        response = http.post("/v1/chat/completions", json=body)
        assert response.is_success, response.text
        if not stream:
            return response.json()["choices"][0]["message"]["content"]
        *events, last = (line[6:] for line in response.iter_lines() if line.startswith("data: "))
        assert last == "[DONE]", last
        choices = (choice for event in events for choice in json.loads(event)["choices"])
        return "".join(choice["delta"].get("content") or "" for choice in choices)

    return ask


def _is_up(http):
    try:
        return http.get("/health").is_success
    except httpx.TransportError:
        return False


def _use(app):
    return {
        f"{who} {what}": amount
        for who, process in (("app", app.process), ("engine", app.engine()))
        for what, amount in (
            ("MB", process.memory_info().rss / 1e6),
            ("threads", process.num_threads()),
            ("handles", process.num_fds()),
        )
    }


def _level_off(bench, samples):
    quarter = len(samples) // 4
    for name in samples[0]:
        amounts = [sample[name] for sample in samples]
        earlier, last = (
            max(amounts[quarter : 2 * quarter]),
            sorted(amounts[-quarter:])[quarter // 2],
        )
        bench.figures.append(f"{name} {earlier:.0f} halfway, {last:.0f} at the end")
        if last > (earlier * MEMORY_SLACK if "MB" in name else earlier + COUNT_SLACK):
            bench.broken.append(f"{name} grew from {earlier:.0f} to {last:.0f}")
