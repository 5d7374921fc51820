"""Notices another program taking the card's memory, which slows the engine with no log line.

The thresholds are those of the spill guard in professorpalmer/bonsai-ada-surgery.
"""

import asyncio
from collections.abc import Callable

from bonsai_desktop.engine.planning.fallbacks import Attempt
from bonsai_desktop.engine.survey import Survey
from bonsai_desktop.system.notifier import Notifier

SAMPLE_SECONDS = 15.0
TAKEN_MIB = 128
LITTLE_MIB = 512
LITTLE_SHARE = 0.6


class VramWatch:
    """Looks only around replies: asking the driver keeps a laptop's card awake."""

    def __init__(self, survey: Survey) -> None:
        self.noticed: Notifier[[]] = Notifier()
        self._survey = survey
        # Free MiB on each card in use when the engine became ready, by its place in the list.
        self._at_first: dict[int, int] = {}
        self._watching = False

    async def begin(self, attempt: Attempt) -> None:
        self._at_first = {}
        names = {device.name for device in attempt.route.abilities.devices}
        if attempt.plan.memory.card_total and any(
            g.compute for g in (await self._survey.known()).gpus
        ):
            gpus = enumerate((await self._survey.now()).gpus)
            self._at_first = {n: g.vram_free_mib for n, g in gpus if g.compute and g.name in names}

    async def watch(self, in_use: Callable[[], bool]) -> None:
        if self._watching:
            return
        self._watching, squeezed = True, 0
        try:
            while self._at_first and (in_use() or squeezed):
                squeezed = squeezed + 1 if await self._is_squeezed() else 0
                if squeezed == 2:
                    self._at_first = {}
                    self.noticed.notify()
                await asyncio.sleep(SAMPLE_SECONDS)
        finally:
            self._watching = False

    async def _is_squeezed(self) -> bool:
        free = dict(enumerate(gpu.vram_free_mib for gpu in (await self._survey.now()).gpus))
        return any(
            first - (now := free.get(card, first)) >= TAKEN_MIB
            and now < min(LITTLE_MIB, LITTLE_SHARE * first)
            for card, first in self._at_first.items()
        )
