"""What has been learnt on this computer: each model's fallback, and which builds passed."""

import asyncio
import hashlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

from bonsai_desktop.engine.hardware import Hardware
from bonsai_desktop.engine.launching.speeds import Speed
from bonsai_desktop.engine.planning.fallbacks import Fallback
from bonsai_desktop.engine.planning.plan import Limits
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.files import read_cache, write_cache

VERSION = 1


class LaunchHistory:
    """A new card or driver makes a new computer, with nothing learnt yet."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._entries: dict[str, Any] = {}
        self._saving = asyncio.Lock()

    async def load(self) -> None:
        self._entries = await asyncio.to_thread(read_cache, self._path, VERSION)

    def fallback(self, model: Model, hardware: Hardware) -> tuple[Fallback, str]:
        """The fallback that worked, and the sentence that told the person why."""
        try:
            stored = self._entries[_fallback_key(model, hardware)]
            return Fallback(Limits(**stored["limits"]), frozenset(stored["avoided"])), stored["why"]
        except (KeyError, TypeError):
            return Fallback(), ""

    async def remember(
        self, model: Model, hardware: Hardware, fallback: Fallback, why: str
    ) -> None:
        stored = {
            "limits": asdict(fallback.limits),
            "avoided": sorted(fallback.avoided),
            "why": why,
        }
        await self._set(_fallback_key(model, hardware), stored)

    async def forget(self, model: Model, hardware: Hardware) -> None:
        await self._set(_fallback_key(model, hardware), None)

    def speeds(self, hardware: Hardware) -> dict[str, Speed]:
        """By model."""
        try:
            stored = self._entries.get(_key("speeds", hardware.signature), {})
            return {name: Speed(**speed) for name, speed in stored.items()}
        except (AttributeError, TypeError):
            return {}

    async def record_speed(self, model: Model, hardware: Hardware, speed: Speed) -> None:
        speeds = self.speeds(hardware) | {model.name: speed}
        await self._set(
            _key("speeds", hardware.signature), {n: asdict(s) for n, s in speeds.items()}
        )

    def passed(self, *what: str) -> bool:
        return _key("passed", *what) in self._entries

    async def record_pass(self, *what: str) -> None:
        await self._set(_key("passed", *what), True)

    def saving(self, recipe: str) -> str:
        """What came of trying to save a chat's state; empty if it has not been tried."""
        return str(self._entries.get(_key("saving", recipe)) or "")

    async def record_saving(self, recipe: str, verdict: str) -> None:
        await self._set(_key("saving", recipe), verdict)

    async def _set(self, key: str, value: object) -> None:
        self._entries[key] = value
        async with self._saving:
            kept = {key: value for key, value in self._entries.items() if value is not None}
            await asyncio.to_thread(write_cache, self._path, VERSION, kept)


def _fallback_key(model: Model, hardware: Hardware) -> str:
    drivers = [gpu.vulkan_driver for gpu in hardware.gpus if gpu.vulkan_driver]
    return _key("rung", model.name, str(model.size), hardware.signature, *drivers)


def _key(kind: str, *parts: str) -> str:
    return f"{kind}-{hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]}"
