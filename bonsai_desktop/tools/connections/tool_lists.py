"""What each server offered when it was last reached, so that none is started just to ask."""

import asyncio
import contextlib
from collections.abc import Collection
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from bonsai_desktop.system.files import read_cache, write_cache

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Listing:
    """One tool, as its server describes it."""

    name: str
    description: str
    parameters: dict[str, Any]


class ToolLists:
    def __init__(self, path: Path) -> None:
        # By the server's identity.
        self.known: dict[str, list[Listing]] = {}
        self._path = path
        self._is_loaded = False
        self._using_file = asyncio.Lock()

    async def load(self) -> None:
        if not self._is_loaded:
            async with self._using_file:
                if not self._is_loaded:
                    self.known = await asyncio.to_thread(self._read)
                    self._is_loaded = True

    def keep_only(self, identities: Collection[str]) -> bool:
        """Whether any was dropped."""
        before = len(self.known)
        self.known = {key: tools for key, tools in self.known.items() if key in identities}
        return len(self.known) < before

    async def save(self) -> None:
        async with self._using_file:
            await asyncio.to_thread(self._write, dict(self.known))

    def _read(self) -> dict[str, list[Listing]]:
        known = {}
        for identity, stored in read_cache(self._path, FORMAT_VERSION).items():
            with contextlib.suppress(TypeError):
                tools = [Listing(**each) for each in stored]
                kinds = {tuple(map(type, vars(tool).values())) for tool in tools}
                if kinds <= {(str, str, dict)}:
                    known[identity] = tools
        return known

    def _write(self, known: dict[str, list[Listing]]) -> None:
        if known:
            entries = {identity: [*map(asdict, tools)] for identity, tools in known.items()}
            write_cache(self._path, FORMAT_VERSION, entries)
        else:
            with contextlib.suppress(OSError):
                self._path.unlink()
