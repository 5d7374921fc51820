"""Asks each build once what it can do, and remembers the answer."""

import asyncio
import contextlib
from dataclasses import replace
from pathlib import Path

from bonsai_desktop.engine import environment, faults
from bonsai_desktop.engine.builds import evidence
from bonsai_desktop.engine.builds.build import Abilities, Build
from bonsai_desktop.engine.faults import Cause, EngineFaultError
from bonsai_desktop.engine.hardware import Hardware
from bonsai_desktop.system import children
from bonsai_desktop.system.files import fingerprint, read_cache, write_cache

# Raise this whenever `Abilities` or the way they are read changes.
VERSION = 1
# Generous, because a virus scanner reads every library on a build's first start.
SECONDS = 90.0
DEVICE_SECONDS = 30.0
TIER_FLAG = "--kv-vram-cells"


class Prober:
    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._probing = asyncio.Lock()

    async def abilities(self, build: Build, hardware: Hardware) -> Abilities:
        """Raises EngineFaultError if the build does not start on this computer."""
        async with self._probing:
            key = await asyncio.to_thread(identity, build) + hardware.signature
            known = await asyncio.to_thread(read_cache, self._cache, VERSION)
            with contextlib.suppress(KeyError, TypeError, ValueError):
                if known[build.id]["key"] == key:
                    return Abilities.from_dict(known[build.id]["abilities"])
            abilities, complete = await _probe(build.program)
            if complete:
                known[build.id] = {"key": key, "abilities": abilities.to_dict()}
                await asyncio.to_thread(write_cache, self._cache, VERSION, known)
            return abilities

    async def forget(self) -> None:
        async with self._probing:
            await asyncio.to_thread(write_cache, self._cache, VERSION, {})


def identity(build: Build) -> str:
    """Changes when the program or a core library is replaced."""
    try:
        return "|".join(map(fingerprint, evidence.core_files(build.program)))
    except OSError as error:
        raise EngineFaultError(Cause.CANNOT_START, repr(error)) from error


async def with_fresh_devices(build: Build, abilities: Abilities) -> Abilities:
    """For the free memory of cards that only the engine can see."""
    listing = await _ask(build.program, "--list-devices", DEVICE_SECONDS)
    return replace(abilities, devices=evidence.devices_in(listing.output))


async def _probe(program: Path) -> tuple[Abilities, bool]:
    version = await _require(program, "--version")
    help_text = await _require(program, "--help")
    flags = evidence.flags_in(help_text)
    if not {"--model", "--port", "--ctx-size"} <= flags:
        raise EngineFaultError(Cause.NOT_AN_ENGINE, help_text[:2_000])
    listing = children.Outcome(0, "")
    if "--list-devices" in flags:
        listing = await _ask(program, "--list-devices", DEVICE_SECONDS)
    strings = await asyncio.to_thread(evidence.library_strings, program, TIER_FLAG in flags)
    return evidence.abilities_from(version, help_text, listing.output, strings), listing.code == 0


async def _require(program: Path, flag: str) -> str:
    outcome = await _ask(program, flag, SECONDS)
    if outcome.code is None:
        raise EngineFaultError(Cause.CANNOT_START, outcome.output)
    if outcome.code:
        raise faults.diagnose(outcome.code, outcome.output, loading=False)
    return outcome.output


async def _ask(program: Path, flag: str, seconds: float) -> children.Outcome:
    return await children.run([str(program), flag], seconds, environment.base(), program.parent)
