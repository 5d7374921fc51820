"""Asks each build once what it can do, and remembers the answer."""

import asyncio
import contextlib
from dataclasses import replace
from pathlib import Path

from bonsai_desktop.engine import environment, faults
from bonsai_desktop.engine.builds import evidence
from bonsai_desktop.engine.builds.build import Abilities, Build
from bonsai_desktop.engine.faults import EngineFaultError, FaultCause
from bonsai_desktop.engine.hardware import Hardware
from bonsai_desktop.system.files import fingerprint, read_cache, write_cache
from bonsai_desktop.system.processes import children

# Raise this whenever `Abilities` or the way they are read changes.
VERSION = 2
# Generous, because a virus scanner reads every library on a build's first start.
SECONDS = 90.0
DEVICE_SECONDS = 30.0
TIER_FLAG = "--kv-vram-cells"


class Prober:
    """Probes builds, and caches the answers."""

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

    async def look_for_devices(self, build: Build) -> None:
        """Where the build found none last time: a driver may have begun to work since."""
        async with self._probing:
            known = await asyncio.to_thread(read_cache, self._cache, VERSION)
            with contextlib.suppress(KeyError, TypeError, ValueError):
                before = Abilities.from_dict(known[build.id]["abilities"])
                if before.devices or "--list-devices" not in before.flags:
                    return
                if (now := await with_fresh_devices(build, before)).devices:
                    known[build.id]["abilities"] = now.to_dict()
                    await asyncio.to_thread(write_cache, self._cache, VERSION, known)

    async def forget(self) -> None:
        async with self._probing:
            await asyncio.to_thread(write_cache, self._cache, VERSION, {})


def identity(build: Build) -> str:
    """Changes when the program or a core library is replaced."""
    try:
        return "|".join(map(fingerprint, evidence.core_files(build.program)))
    except OSError as error:
        raise EngineFaultError(FaultCause.CANNOT_START, repr(error)) from error


async def with_fresh_devices(build: Build, abilities: Abilities) -> Abilities:
    """For the free memory of cards that only the engine can see."""
    listing = await _list_devices(build.program, abilities.flags)
    return replace(abilities, devices=evidence.devices_in(listing.output))


async def _probe(program: Path) -> tuple[Abilities, bool]:
    version = await _require(program, "--version")
    help_text = await _require(program, "--help")
    flags = evidence.flags_in(help_text)
    if not {"--model", "--port", "--ctx-size"} <= flags:
        raise EngineFaultError(FaultCause.NOT_AN_ENGINE, help_text[:2_000])
    listing = children.ProcessResult(0, "")
    if "--list-devices" in flags:
        listing = await _list_devices(program, flags)
    strings = await asyncio.to_thread(evidence.library_strings, program, TIER_FLAG in flags)
    return evidence.abilities_from(version, help_text, listing.output, strings), listing.code == 0


async def _require(program: Path, flag: str) -> str:
    outcome = await _ask(program, [flag], SECONDS, environment.WITHOUT_GRAPHICS)
    if outcome.code is None:
        raise EngineFaultError(FaultCause.CANNOT_START, outcome.output)
    if outcome.code:
        raise faults.diagnose(outcome.code, outcome.output, loading=False)
    return outcome.output


async def _list_devices(program: Path, flags: frozenset[str]) -> children.ProcessResult:
    """Only its fuller log says which chips share the system's memory."""
    verbose = ["--verbose"] * ("--verbose" in flags)
    return await _ask(program, [*verbose, "--list-devices"], DEVICE_SECONDS, {})


async def _ask(
    program: Path, words: list[str], seconds: float, env: dict[str, str]
) -> children.ProcessResult:
    inherited = await asyncio.to_thread(environment.base)
    return await children.run([str(program), *words], seconds, inherited | env, program.parent)
