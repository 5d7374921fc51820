"""Asks the worker about words. If there is no checker, or it fails, every word is right."""

import asyncio
import contextlib
import json
import logging
import os
import queue
import subprocess
import threading

from bonsai_desktop.system.processes import tether, workers
from bonsai_desktop.system.tasks import call_on

WORKER = "system.desktop.spelling.worker"
ANSWER_SECONDS = 15.0
IDLE_SECONDS = 120.0
MOST_REMEMBERED = 20_000

log = logging.getLogger(__name__)


class Speller:
    """The worker starts at the first question, and ends when none has come for a while."""

    def __init__(self, languages: list[str]) -> None:
        """As `en_GB`, the person's main one first."""
        self._languages = languages
        self.available = bool(languages)
        self._wrong: dict[str, bool] = {}
        self._worker: _Worker | None = None
        self._idle: asyncio.TimerHandle | None = None
        self._turn = asyncio.Lock()

    def is_wrong(self, word: str) -> bool:
        """As far as `check` has found."""
        return self._wrong.get(word, False)

    def unchecked(self, words: list[str]) -> list[str]:
        return list(set(words).difference(self._wrong))

    async def check(self, words: list[str]) -> None:
        wrong = set(await self._ask("check", words))
        if len(self._wrong) > MOST_REMEMBERED:
            self._wrong.clear()
        self._wrong.update((word, word in wrong) for word in words)

    async def corrections(self, word: str) -> list[str]:
        return await self._ask("suggest", [word])

    def stop(self) -> None:
        if self._idle:
            self._idle.cancel()
        if self._worker:
            self._worker.stop()
        self._worker = self._idle = None

    async def _ask(self, question: str, words: list[str]) -> list[str]:
        async with self._turn:
            if not self.available:
                return []
            if self._idle:
                self._idle.cancel()
            worker = self._worker = self._worker or _Worker(self._languages)
            worker.questions.put(json.dumps([question, words]).encode() + b"\n")
            try:
                async with asyncio.timeout(ANSWER_SECONDS):
                    answer: list[str] = json.loads(await worker.answers.get())
            except (TimeoutError, ValueError):
                log.info("Spelling is not checked: no checker answers for %s", self._languages)
                self.available = False
                self._wrong.clear()
                self.stop()
                return []
            except asyncio.CancelledError:
                # Its answer would be taken for the next question's.
                self.stop()
                raise
            self._idle = asyncio.get_running_loop().call_later(IDLE_SECONDS, self.stop)
            return answer


class _Worker:
    """One line out for each line in, and an empty one at its end. Words go by pipe alone."""

    def __init__(self, languages: list[str]) -> None:
        self.questions: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self.answers: asyncio.Queue[bytes] = asyncio.Queue()
        self._loop = asyncio.get_running_loop()
        self._process: tether.Process | None = None
        threading.Thread(target=self._keep, args=[languages], daemon=True).start()

    def stop(self) -> None:
        self.questions.put(b"")
        if self._process and self._process.returncode is None:
            tether.end(self._process, force=True)

    def _keep(self, languages: list[str]) -> None:
        program, folder = workers.own_program()
        argv = [*program, workers.FLAG, WORKER, *languages]
        with (
            contextlib.suppress(OSError, subprocess.SubprocessError),
            tether.tethered(
                argv, dict(os.environ), folder, piped=True, stderr=subprocess.DEVNULL
            ) as process,
        ):
            self._process = process
            assert process.stdin and process.stdout
            while question := self.questions.get():
                process.stdin.write(question)
                process.stdin.flush()
                call_on(self._loop, self.answers.put_nowait, process.stdout.readline())
        call_on(self._loop, self.answers.put_nowait, b"")
