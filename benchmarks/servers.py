"""The engine's peers: bare llama-server and Ollama, on loopback."""

import contextlib
import json
import time
from dataclasses import dataclass

import aiohttp

from benchmarks.processes import environment, eventually, running
from tests.support.command import free_port
from tests.tools import cache

CONTEXT = 8_192
INSTRUCTIONS = "You are a helpful assistant."
NAME = "sample"


@dataclass
class Timed:
    first_token: float
    tokens_per_second: float
    text: str


class Server:
    def __init__(self):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    async def wait_for(self, path):
        async def answers():
            async with aiohttp.request("GET", self.url + path) as response:
                return response.ok

        await eventually(answers, [aiohttp.ClientError], every=0.05)

    async def count_tokens(self, text):
        body = {"content": text}
        async with aiohttp.request("POST", f"{self.url}/tokenize", json=body) as response:
            return len((await response.json())["tokens"])

    async def ask(self, texts, longest, **options):
        """`texts` are the person's and the model's in turn."""
        turns = [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]
        body = {
            "model": NAME,
            "messages": [{"role": "system", "content": INSTRUCTIONS}, *turns],
            "temperature": 0,
            "max_tokens": longest,
            "stream": True,
            "stream_options": {"include_usage": True},
            **options,
        }
        url, began, arrivals, tokens = f"{self.url}/v1/chat/completions", time.monotonic(), [], 0
        text = ""
        async with aiohttp.request("POST", url, json=body, raise_for_status=True) as response:
            async for line in response.content:
                if line.startswith(b"data: {"):
                    chunk = json.loads(line[6:])
                    tokens = (chunk.get("usage") or {}).get("completion_tokens", tokens)
                    if piece := "".join(map(_text_of, chunk["choices"])):
                        text += piece
                        arrivals.append(time.monotonic())
        writing = arrivals[-1] - arrivals[0]
        return Timed(arrivals[0] - began, (tokens - 1) / writing if writing else 0, text)


def _text_of(choice):
    return choice["delta"].get("content") or choice["delta"].get("reasoning_content") or ""


@contextlib.asynccontextmanager
async def llama_server(model, *more):
    """At its defaults but for the context."""
    async with llama_server_with(["-m", model, "-c", CONTEXT, *more], environment()) as server:
        yield server


@contextlib.asynccontextmanager
async def web_page_server():
    """Debian builds the engine without its web page, so conda-forge's serves that."""
    arguments = ["-m", cache.models() / cache.CHAT, "-c", CONTEXT]
    async with llama_server_with(arguments, environment(), cache.old_engine()) as server:
        yield server


@contextlib.asynccontextmanager
async def llama_server_with(arguments, env, program=None):
    server = Server()
    async with running(program or cache.engine(), *arguments, "--port", server.port, env=env):
        await server.wait_for("/health")
        await server.ask(["Hello."], 4)
        yield server


@contextlib.asynccontextmanager
async def ollama(model, folder):
    """At its defaults but for the context, with the model loaded."""
    server, recipe = Server(), folder / "ollama" / "Modelfile"
    env = environment(
        HOME=recipe.parent,
        OLLAMA_HOST=f"127.0.0.1:{server.port}",
        OLLAMA_NO_CLOUD=1,
        OLLAMA_CONTEXT_LENGTH=CONTEXT,
    )
    recipe.parent.mkdir(exist_ok=True)
    async with running(cache.ollama(), "serve", env=env):
        await server.wait_for("/api/version")
        if not recipe.exists():
            recipe.write_text(f"FROM {model}\n")
            async with running(cache.ollama(), "create", NAME, "-f", recipe, env=env) as creating:
                assert not await creating.wait(), "Ollama did not take the model"
        await server.ask(["Hello."], 4)
        yield server
