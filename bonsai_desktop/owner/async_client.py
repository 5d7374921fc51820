"""For `serve` and `api`, which run for long: owns the engine when nobody else does."""

import asyncio
import contextlib
import time

from bonsai_desktop.owner import protocol, server
from bonsai_desktop.owner.handlers import RequestHandler
from bonsai_desktop.owner.ownership import STOPPED, Ownership
from bonsai_desktop.owner.protocol import Frame, OnFrame, OwnerKind, OwnerUnavailableError
from bonsai_desktop.services import Services
from bonsai_desktop.system.api_switch import ApiAddress
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.home import path_variable
from bonsai_desktop.system.locks import take_ownership


class OwnerClient:
    """Asks the owner, and becomes the owner if there is none."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._handler = RequestHandler(services)
        self._ownership: Ownership | None = None
        self._claiming = asyncio.Lock()

    async def open(self) -> None:
        if not self._services.library.server:
            await asyncio.to_thread(
                protocol.ask_to_leave, self._services.home, [OwnerKind.BACKGROUND]
            )
            await self._claim()

    async def ask(self, request: Frame, on_message: OnFrame = protocol.ignore) -> Frame:
        if self._services.library.server:
            return await self._handler.ask(request, on_message)
        request = request | {"folder": str(path_variable("BONSAI_MODELS_DIR") or ""), "local": True}
        deadline, tried = time.monotonic() + protocol.PATIENCE_SECONDS, None
        while time.monotonic() < deadline:
            owner: object = None
            with contextlib.suppress(OwnerUnavailableError):
                if ownership := await self._claim():
                    owner = ownership
                    return await ownership.ask(request, on_message)
                if address := await asyncio.to_thread(protocol.read_address, self._services.home):
                    owner = address
                    return await server.call(address, request, on_message)
            if owner and owner != tried:
                # The request may have waited long for an owner that then made way.
                deadline, tried = time.monotonic() + protocol.PATIENCE_SECONDS, owner
            await asyncio.sleep(0.05)
        raise protocol.no_answer()

    async def attend(self, place: ApiAddress) -> None:
        """Has whoever owns the engine list this API, and returns at a `bonsai stop`."""
        while True:
            try:
                await self.ask({"ask": "attend", "url": place.url, "port": place.port})
            except BonsaiError as problem:
                if problem.details == STOPPED:
                    return
                await asyncio.sleep(1)

    async def close(self) -> None:
        await (self._ownership or self._services).close()

    async def _claim(self) -> Ownership | None:
        async with self._claiming:
            if (last := self._ownership) and not last.left.is_set():
                return None if last.leaving else last
            if not (release := take_ownership(self._services.home)):
                return None
            self._ownership = ownership = Ownership(
                self._services, OwnerKind.FOREGROUND, release, self._handler
            )
            opened = ownership.begin()
            if last:
                # The window may have changed the settings meanwhile.
                await self._services.look()
            await asyncio.shield(opened)
            return ownership
