"""Keys and tokens: in the system's keyring, or where none runs, in a file for the user alone."""

import asyncio
import contextlib
import hashlib
import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from bonsai_desktop.system.files import read_cache, write_json
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.tasks import in_daemon_thread

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

FORMAT_VERSION = 1
# A locked keyring blocks until the person answers its dialog, which they may never do.
KEYRING_SECONDS = 60.0


class Secrets:
    """The file lists every name, so that the keyring is woken only for what it really holds."""

    def __init__(self, home: Home) -> None:
        self._path = home.secrets
        self._service = f"Bonsai Desktop {hashlib.sha256(os.fsencode(home.root)).hexdigest()[:8]}"

    async def get(self, name: str) -> str:
        listed = await self._listed()
        if name not in listed or listed[name]:
            return listed.get(name) or ""
        return await _ask_keyring(lambda: _keyring().get_password(self._service, name)) or ""

    async def has(self, name: str) -> bool:
        return name in await self._listed()

    async def in_file(self, name: str) -> bool:
        return bool((await self._listed()).get(name))

    async def set(self, name: str, value: str) -> None:
        """Empty removes it."""

        def store() -> str:
            if value:
                _keyring().set_password(self._service, name, value)
            else:
                _keyring().delete_password(self._service, name)
            return "done"

        listed = await self._listed()
        if not value and name not in listed:
            return
        listed[name] = None if await _ask_keyring(store) else value
        if not value:
            del listed[name]
        content = {"version": FORMAT_VERSION, "entries": listed}
        await asyncio.to_thread(write_json, self._path, content, private=True)

    async def _listed(self) -> dict[str, str | None]:
        return await asyncio.to_thread(read_cache, self._path, FORMAT_VERSION)


def _keyring() -> "KeyringBackend":
    import keyring

    return keyring.get_keyring()


async def _ask_keyring(call: Callable[[], str | None]) -> str | None:
    # Each backend has its own errors, and all of them mean the same here.
    with contextlib.suppress(Exception):
        return await asyncio.wait_for(in_daemon_thread(call), KEYRING_SECONDS)
    return None
