"""Saves soon after each change. A failure is told once, not at every key, and is tried again."""

import asyncio
from collections.abc import Awaitable, Callable

from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.tasks import RETRY_SECONDS, Tasks

SAVE_SECONDS = 0.4


class Autosave:
    def __init__(self, tasks: Tasks, on_problem: Callable[[BonsaiError], object]) -> None:
        self._tasks = tasks
        self._on_problem = on_problem
        self._changed = False
        self._task: asyncio.Task[None] | None = None

    def soon(self, save: Callable[[], Awaitable[None]]) -> None:
        """The wait is not begun anew, so that unbroken typing is saved too."""
        self._changed = True
        if not self._task or self._task.done():
            self._task = self._tasks.start(self._keep_saving(save))

    async def _keep_saving(self, save: Callable[[], Awaitable[None]]) -> None:
        failing = False
        while self._changed:
            await asyncio.sleep(RETRY_SECONDS if failing else SAVE_SECONDS)
            self._changed = False
            try:
                await save()
            except BonsaiError as problem:
                if not failing:
                    self._on_problem(problem)
                self._changed = failing = True
            else:
                failing = False
