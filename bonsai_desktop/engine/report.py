"""Details for a bug report: no chat text, no keys, no user name."""

import contextlib
import getpass
import json
import platform
import re
from collections.abc import Iterator
from pathlib import Path

from bonsai_desktop import __version__
from bonsai_desktop.engine.builds.build import Abilities
from bonsai_desktop.engine.hardware import Hardware
from bonsai_desktop.engine.manager import Engine
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.units import memory_text

LOG_LINES = 120


async def bug_report(engine: Engine, *, live: bool = True) -> str:
    """`live` is False in a process that does not own the engine."""
    hardware = await engine.hardware(fresh=True)
    lines = [
        f"Bonsai Desktop {__version__}, Python {platform.python_version()}",
        *_described(hardware),
    ]
    if live:
        lines.append(f"Hardware: {json.dumps(hardware.to_dict())}")
        lines.append(f"State: {engine.status.state.name.lower()}")
    if problem := engine.status.problem:
        lines += [f"Problem: {problem}", problem.details]
    if running := engine.running:
        model = running.attempt.model
        lines.append(f"Model: {model.path.name}, {model.size} bytes, {model.header.architecture}")
        lines.append(f"Route: {running.attempt.route.key} {running.stepped_down}".rstrip())
    with contextlib.suppress(BonsaiError):
        for probed in await engine.installed_builds():
            found = probed.abilities
            facts = str(found)
            if isinstance(found, Abilities):
                facts = f"{found.version}; reads {', '.join(sorted(found.formats))}"
                facts += "".join(f"; {d.id} {d.name} {d.total_mib} MiB" for d in found.devices)
            lines.append(f"Engine: {probed.build.id} ({probed.build.origin}): {facts}")
    said = [line for line in engine.recent_log.splitlines() if " warmup: " not in line]
    lines += ["Log:", *said[-LOG_LINES:]] if said else []
    return anonymous("\n".join(lines))


def _described(hardware: Hardware) -> Iterator[str]:
    system = " ".join(filter(None, (hardware.os.capitalize(), hardware.os_version)))
    yield f"This computer runs {system} on {hardware.arch}."
    yield f"Its processor is {hardware.cpu_name or 'unknown'}, with {hardware.cpu_cores} cores."
    ram, free = memory_text(hardware.ram_mib), memory_text(hardware.ram_free_mib)
    yield f"It has {ram} of RAM, of which {free} are free."
    yield f"Its disk has {memory_text(hardware.disk_free_mib)} free."
    for gpu in hardware.gpus:
        size = "shares the RAM" if gpu.integrated else f"has {memory_text(gpu.vram_mib)}"
        yield f"Its graphics card {gpu.name} {size}. The driver is {gpu.driver or 'unknown'}."
    if not hardware.gpus:
        yield "No graphics card was found, so models run on the processor."


def anonymous(text: str) -> str:
    text = re.sub(r"(api_keys?: ).*", r"\1[…]", text)
    home = str(Path.home())
    for spelling in (home.replace("\\", "\\\\"), home, home.replace("\\", "/")):
        if len(spelling) > 1:
            text = re.sub(rf"{re.escape(spelling)}(?!\w)", "~", text, flags=re.IGNORECASE)
    with contextlib.suppress(OSError, KeyError):
        text = re.sub(rf"(?<!\w){re.escape(getpass.getuser())}(?!\w)", "USER", text, flags=re.I)
    return text
