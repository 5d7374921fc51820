"""Where the API listens, with which key, and the window's switch for it."""

import asyncio
import secrets
import socket
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.net.network import LOOPBACK
from bonsai_desktop.system.secrets import Secrets
from bonsai_desktop.system.settings import Settings

KEY = "api-key"
EVERYWHERE = ("0.0.0.0", "::")

Close = Callable[[], Awaitable[None]]


@dataclass(frozen=True)
class ApiAddress:
    host: str
    port: int
    # Empty on loopback, where any key will do.
    key: str = field(default="", repr=False)
    # For a request that names none; empty for the usual one.
    model: str = ""

    @property
    def url(self) -> str:
        host = self.host
        if host in EVERYWHERE:
            host = socket.gethostname()
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"


class ApiSwitch:
    """Starts and stops the API."""

    def __init__(self, settings: Settings, store: Secrets) -> None:
        # Where the API of this process answers now.
        self.place: ApiAddress | None = None
        self._settings = settings
        self._secrets = store
        self._listen: Callable[[ApiAddress], Awaitable[Close]] | None = None
        self._close: Close | None = None
        self._changing = asyncio.Lock()

    def offer(self, listen: Callable[[ApiAddress], Awaitable[Close]]) -> None:
        """How to start the API, which lives in a layer above."""
        self._listen = listen

    async def restore(self) -> None:
        values = self._settings.values
        if values.api_on:
            await self.start(values.api_host, values.api_port)

    async def start(self, host: str, port: int, model: str = "") -> ApiAddress:
        assert self._listen
        host = host.strip().strip("[]").lower() or LOOPBACK[0]
        async with self._changing:
            await self._stop()
            place = ApiAddress(host, port, "" if host in LOOPBACK else await self._key(), model)
            self._close, self.place = await self._listen(place), place
        return place

    async def switch(self, on: bool, host: str, port: int) -> None:
        """Remembered for the next start. If it cannot start, it raises and stays off."""
        try:
            await (self.start(host, port) if on else self.close())
        except BonsaiError:
            on = False
            raise
        finally:
            await self._settings.update(api_on=on, api_host=host, api_port=port)

    async def renew_key(self) -> None:
        await self._secrets.set(KEY, "")
        if place := self.place:
            await self.start(place.host, place.port, place.model)

    async def close(self) -> None:
        async with self._changing:
            await self._stop()

    async def _stop(self) -> None:
        close, self._close, self.place = self._close, None, None
        if close:
            await close()

    async def _key(self) -> str:
        if not (key := await self._secrets.get(KEY)):
            await self._secrets.set(KEY, key := f"bonsai-{secrets.token_urlsafe(24)}")
        return key
