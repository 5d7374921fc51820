"""For `serve` and `api`, which run for long: owns the engine when nobody else does."""

import asyncio
import contextlib
import time

from bonsai_desktop.owner import door, doorway
from bonsai_desktop.owner.desk import Desk
from bonsai_desktop.owner.door import Kind, Message, NobodyThereError, OnMessage
from bonsai_desktop.owner.tenure import STOPPED, Tenure
from bonsai_desktop.services import Services
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.home import path_variable
from bonsai_desktop.system.ownership import take_ownership
from bonsai_desktop.system.sharing import Place


class Link:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._desk = Desk(services)
        self._tenure: Tenure | None = None
        self._claiming = asyncio.Lock()

    async def open(self) -> None:
        if not self._services.library.server:
            await asyncio.to_thread(door.ask_to_leave, self._services.home, [Kind.BACKGROUND])
            await self._claim()

    async def ask(self, request: Message, on_message: OnMessage = door.ignore) -> Message:
        if self._services.library.server:
            return await self._desk.ask(request, on_message)
        request = request | {"folder": str(path_variable("BONSAI_MODELS_DIR") or ""), "local": True}
        deadline, tried = time.monotonic() + door.PATIENCE_SECONDS, None
        while time.monotonic() < deadline:
            owner: object = None
            with contextlib.suppress(NobodyThereError):
                if tenure := await self._claim():
                    owner = tenure
                    return await tenure.ask(request, on_message)
                if card := await asyncio.to_thread(door.read_card, self._services.home):
                    owner = card
                    return await doorway.visit(card, request, on_message)
            if owner and owner != tried:
                # The request may have waited long for an owner that then made way.
                deadline, tried = time.monotonic() + door.PATIENCE_SECONDS, owner
            await asyncio.sleep(0.05)
        raise door.no_answer()

    async def attend(self, place: Place) -> None:
        """Has whoever owns the engine list this API, and returns at a `bonsai stop`."""
        while True:
            try:
                await self.ask({"ask": "attend", "url": place.url, "port": place.port})
            except BonsaiError as problem:
                if problem.details == STOPPED:
                    return
                await asyncio.sleep(1)

    async def close(self) -> None:
        await (self._tenure or self._services).close()

    async def _claim(self) -> Tenure | None:
        async with self._claiming:
            if (last := self._tenure) and not last.left.is_set():
                return None if last.leaving else last
            if not (release := take_ownership(self._services.home)):
                return None
            self._tenure = tenure = Tenure(self._services, Kind.FOREGROUND, release, self._desk)
            opened = tenure.begin()
            if last:
                # The window may have changed the settings meanwhile.
                await self._services.look()
            await asyncio.shield(opened)
            return tenure
