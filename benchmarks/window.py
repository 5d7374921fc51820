"""The app as a process of its own, with `probe.py` in it to press its keys."""

import contextlib
import json
import subprocess
import sys
import time

from benchmarks.processes import Tree, environment, running
from tests.tools import cache

# How often each interface is asked whether it is free.
BEAT_MS = 5


class Window:
    def __init__(self, process):
        self.pid, self.tree = process.pid, Tree(process.pid)
        self.launched = self.launch_seconds = 0.0
        self._process = process

    async def do(self, name, *arguments):
        """Calls that method of the probe."""
        self._process.stdin.write(f"{json.dumps([name, *arguments])}\n".encode())
        if not (line := await self._process.stdout.readline()):
            raise RuntimeError(f"The app ended during {name}.")
        return json.loads(line)

    async def send(self, text):
        await self.do("watch_pauses", BEAT_MS)
        await self.do("paste", text)
        await self.do("send")

    async def longest_pause_until(self, words):
        return await self.do("longest_pause_until", words)


@contextlib.asynccontextmanager
async def opened_window(home, **variables):
    env = environment(
        BONSAI_HOME=home.root,
        # Other apps' models and engines stay out of it.
        HOME=home.root.parent,
        LLAMA_SERVER_BIN=cache.engine(),
        PYTHON_KEYRING_BACKEND="keyring.backends.fail.Keyring",
        # An installed app has its bytecode, whatever this shell says.
        PYTHONDONTWRITEBYTECODE="",
        PYTHONPYCACHEPREFIX=cache.ROOT / "bytecode",
        **variables,
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": None}
    began = time.monotonic()
    async with running(sys.executable, "-m", "benchmarks.probe", env=env, **pipes) as process:
        window = Window(process)
        window.launched, window.launch_seconds = began, await window.do("take_a_key") - began
        yield window
