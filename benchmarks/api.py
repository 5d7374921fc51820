"""What the API and a warm `bonsai run` add to the engine that they use, alternating with it.

.venv/bin/python -m benchmarks.api [RUNS]

The bare requests go straight to the very same llama-server, so both sides have one launch,
one model and one prompt cache.
"""

import http.client
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from bonsai_desktop.chat.reply_settings import ENGINE_SAMPLING
from tests.support.command import BONSAI, address_of, free_port, running
from tests.tools import cache

TOKENS = 100
STORY = "Write a very long story about a dragon."
QUESTION = "What is the capital of France?"
SAME = ENGINE_SAMPLING | {"temperature": 0, "chat_template_kwargs": {"enable_thinking": False}}


def post(port, key, prompt, **options):
    body = SAME | options | {"messages": [{"role": "user", "content": prompt}]}
    connection = http.client.HTTPConnection("127.0.0.1", port)
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    connection.request("POST", "/v1/chat/completions", json.dumps(body), headers)
    response = connection.getresponse()
    answer = response.read()
    connection.close()
    assert response.status == 200, answer
    assert "max_tokens" not in options or f'"predicted_n":{TOKENS},'.encode() in answer


def alternating(runs, *works):
    """Seconds for each, after one round to warm up. The order turns round each time."""
    seconds = [[] for _ in works]
    for run in range(runs + 1):
        for place in sorted(range(len(works)), reverse=bool(run % 2)):
            began = time.perf_counter()
            works[place]()
            seconds[place] += [time.perf_counter() - began] * bool(run)
    return seconds


def spread(seconds):
    low, middle, high = (1000 * value for value in statistics.quantiles(seconds))
    return f"{middle:.0f} ms (quartiles {low:.0f}-{high:.0f})"


def measure_api(runs, title, port, engine):
    for stream in (True, False):
        options = {"max_tokens": TOKENS, "ignore_eos": True, "stream": stream}
        ours, bare = alternating(
            runs,
            lambda options=options: post(port, "unused", STORY, **options),
            lambda options=options: post(*engine, STORY, **options),
        )
        ratio = statistics.median(ours) / statistics.median(bare)
        print(f"{title}, {TOKENS} tokens, {'streamed' if stream else 'whole'}")
        print(f"  API {spread(ours)}, bare engine {spread(bare)}")
        print(f"  ratio {ratio:.3f} (target: at most 1.05)", flush=True)


def measure_run(runs, env, engine):
    def run(*command):
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
        subprocess.run(command, env=env, check=True, **quiet)

    ours, bare, python = alternating(
        runs,
        lambda: run(*BONSAI, "run", QUESTION),
        lambda: post(*engine, QUESTION, stream=True),
        lambda: run(sys.executable, "-c", "import asyncio"),
    )
    allowed = statistics.median(bare) + 3 * statistics.median(python)
    print("A warm bonsai run")
    print(f"  run {spread(ours)}, bare request {spread(bare)}, import asyncio {spread(python)}")
    print(f"  ratio {statistics.median(ours) / allowed:.3f} (target: at most 1)", flush=True)


def main(runs):
    with tempfile.TemporaryDirectory() as folder:
        home, ports = Path(folder), (free_port(), free_port())
        (home / "models").mkdir()
        shutil.copyfile(cache.models() / cache.CHAT, home / "models" / cache.CHAT)
        answers = {"temperature": "0", "instructions": ""}
        (home / "settings.json").write_text(json.dumps({"answers": answers}))
        env = {name: text for name, text in os.environ.items() if not name.startswith("BONSAI_")}
        env |= {"BONSAI_HOME": folder, "LLAMA_SERVER_BIN": str(cache.engine())}
        with running("serve", "--port", ports[0], env=env) as server:
            address_of(server)
            process = psutil.Process(int((home / "server.pid").read_text()))
            words = process.cmdline()
            engine = int(words[words.index("--port") + 1]), process.environ()["LLAMA_API_KEY"]
            measure_run(3 * runs, env, engine)
            measure_api(runs, "In the engine's owner", ports[0], engine)
            with running("api", "--port", ports[1], env=env) as visitor:
                address_of(visitor)
                measure_api(runs, "Through another owner", ports[1], engine)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 9)
