"""A second `llama-server`, which turns texts into vectors. It never takes graphics memory."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from bonsai_desktop.engine.builds.build import Backend
from bonsai_desktop.engine.faults import EngineFaultError, as_problem
from bonsai_desktop.engine.launching.launcher import Launcher
from bonsai_desktop.engine.planning.fallbacks import Attempt, Fallback
from bonsai_desktop.engine.planning.knobs import Knobs
from bonsai_desktop.engine.planning.plan import Arguments, Memory, Plan
from bonsai_desktop.engine.process.supervisor import Supervisor
from bonsai_desktop.engine.protocol.stream import refusal
from bonsai_desktop.engine.status import Deadlines
from bonsai_desktop.models.header import read_header
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.tasks import Tasks, in_daemon_thread

IDLE_SECONDS = 120.0
# Tokens. A text is read in one batch, so this is the batch's size too.
LONGEST_TEXT = 2_048


class Embedder:
    """Starts at the first request, and rests when idle."""

    def __init__(self, home: Home, deadlines: Deadlines, launcher: Launcher) -> None:
        self._supervisor = Supervisor(home, deadlines, chats=False)
        self._launcher = launcher
        self._file: Path | None = None
        self._in_use = asyncio.Lock()
        self._resting = Tasks()

    async def embed(self, file: Path, texts: Sequence[str]) -> tuple[list[list[float]], int]:
        """The vectors, and the number of tokens in the texts."""
        async with self._in_use:
            await self._resting.cancel()
            try:
                if file != self._file or not await self._supervisor.is_well():
                    await self._start(file)
                answer = await self._supervisor.post("/v1/embeddings", {"input": list(texts)})
            finally:
                self._resting.start(self._rest())
        try:
            rows = sorted(answer["data"], key=lambda row: row["index"])
            return [r["embedding"] for r in rows], answer.get("usage", {}).get("prompt_tokens", 0)
        except (KeyError, TypeError) as error:
            raise refusal(repr(error)) from error

    async def stop(self) -> None:
        async with self._in_use:
            await self._resting.cancel()
            await self._supervisor.stop()

    async def _rest(self) -> None:
        await asyncio.sleep(IDLE_SECONDS)
        await self._supervisor.stop()

    async def _start(self, file: Path) -> None:
        header, self._file = await in_daemon_thread(lambda: read_header(file)), None
        model = Model(file.stem.casefold(), file.stem, file, 0, header)
        route = (await self._launcher.routes(model, Knobs(backend=Backend.CPU)))[0]
        context = min(LONGEST_TEXT, header.geometry.context or LONGEST_TEXT)
        line = Arguments(route.abilities)
        line.add_model(model)
        line.add("--embeddings")
        line.add_all({"-c": context, "-b": context, "-ub": context, "-np": 1, "--cache-ram": 0})
        line.add_all({"-ngl": 0, "--device": "none", "--fit": "off"})
        plan = Plan(line.done(), {}, context, "f16", 0, False, False, Memory(), ())
        try:
            await self._supervisor.start(Attempt(model, route, plan, Fallback()))
        except EngineFaultError as fault:
            raise as_problem(fault, model) from fault
        self._file = file
