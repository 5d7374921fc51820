"""The window's peer: llama-server's own web page in Chromium, driven through DevTools."""

import contextlib
import itertools
import json
import time

import aiohttp

from benchmarks.processes import Tree, environment, eventually, running
from benchmarks.window import BEAT_MS
from tests.support.command import free_port

FLAGS = (
    "--window-size=1200,780",
    "--no-first-run",
    "--password-store=basic",
    # A virtual screen has no graphics card, and imitating one would cost the page more.
    "--disable-gpu",
    # It refuses to start as root otherwise, and shows only the page on loopback.
    "--no-sandbox",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
_COMPOSER = "document.querySelector('textarea:not([disabled])')"
_NEXT_FRAME = "new Promise(drawn => requestAnimationFrame(() => setTimeout(drawn)))"
_HEARTBEAT = f"""{{
    let last = performance.now();
    window.longestPause = 0;
    setInterval(() => {{
        const now = performance.now();
        longestPause = Math.max(longestPause, now - last);
        last = now;
    }}, {BEAT_MS});
}}"""


class Page:
    def __init__(self, pid, socket):
        self.tree = Tree(pid)
        self.launch_seconds = 0.0
        self._socket = socket
        self._numbers = itertools.count(1)

    async def take_a_key(self):
        if not await self._value(f"{_COMPOSER}?.focus(), !!{_COMPOSER}"):
            return False
        await self._call("Input.insertText", text="x")
        return await self._value(f"{_NEXT_FRAME}.then(() => !!{_COMPOSER}.value)")

    async def send(self, text):
        await self._value(f"{_COMPOSER}.select()")
        await self._call("Input.insertText", text=text)
        await self._value(_HEARTBEAT)
        for kind in ("keyDown", "keyUp"):
            await self._call(
                "Input.dispatchKeyEvent", type=kind, key="Enter", windowsVirtualKeyCode=13
            )

    async def longest_pause_until(self, words):
        async def shown():
            return await self._value(f"document.body.textContent.includes({json.dumps(words)})")

        await eventually(shown, every=0.25)
        return await self._value(f"{_NEXT_FRAME}.then(() => longestPause)")

    async def _value(self, script):
        answer = await self._call("Runtime.evaluate", expression=script, awaitPromise=True)
        return answer.get("result", {}).get("value")

    async def _call(self, method, **params):
        number = next(self._numbers)
        await self._socket.send_json({"id": number, "method": method, "params": params})
        while (answer := await self._socket.receive_json()).get("id") != number:
            pass
        return answer.get("result", {})


@contextlib.asynccontextmanager
async def opened_page(url, folder):
    port, profile = free_port(), folder / "chromium"
    own = (f"--user-data-dir={profile}", f"--remote-debugging-port={port}")
    async with aiohttp.ClientSession() as session:

        async def tab():
            async with session.get(f"http://127.0.0.1:{port}/json") as response:
                return next((t for t in await response.json() if t["url"].startswith(url)), None)

        began = time.monotonic()
        async with running("chromium", *FLAGS, *own, url, env=environment(HOME=profile)) as browser:
            address = (await eventually(tab, [aiohttp.ClientError], 0.02))["webSocketDebuggerUrl"]
            async with session.ws_connect(address) as socket:
                page = Page(browser.pid, socket)
                await eventually(page.take_a_key)
                page.launch_seconds = time.monotonic() - began
                yield page
