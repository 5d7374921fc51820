"""Finds the engines on this computer."""

import json
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from bonsai_desktop.engine.builds.build import PROGRAM, Backend, Build, Family, Origin
from bonsai_desktop.system.errors import BonsaiError, Remedy
from bonsai_desktop.system.home import path_variable
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.resources import resource

MANIFEST = "build.json"
VARIABLE = "LLAMA_SERVER_BIN"

# Where the program lies in a release archive, a build tree or a conda environment.
_LAYOUTS = ("", "bin", "build/bin", "build/bin/Release", "Library/bin", "*", "*/bin")


def find_builds(engines: Path, added: Sequence[str]) -> list[Build]:
    """LLAMA_SERVER_BIN, when set, is the only one."""
    if place := path_variable(VARIABLE):
        if program := program_in(place) or _on_path(os.environ[VARIABLE]):
            return [_own(program, Origin.VARIABLE)]
        raise BonsaiError(
            _("There is no engine at {path}, where LLAMA_SERVER_BIN points.").format(path=place),
            _("Correct or remove that variable, then start Bonsai again."),
        )
    builds = [
        *bundled_builds(),
        *_managed(engines, Origin.DOWNLOADED),
        *(_own(Path(program), Origin.ADDED) for program in added),
        *(_own(program, Origin.FOUND) for program in _elsewhere()),
    ]
    first: dict[str, Build] = {}
    for build in builds:
        first.setdefault(build.id, build)
    return list(first.values())


def bundled_builds() -> list[Build]:
    return list(_managed(resource("engines"), Origin.BUNDLED))


def program_in(place: Path, name: str = "") -> Path | None:
    if os.path.isfile(place):  # noqa: PTH113 (Path.is_file raises where it may not look)
        return place
    found = (
        path
        for layout in _LAYOUTS
        for path in sorted(place.glob(str(Path(layout, name or PROGRAM))))
    )
    return next((path for path in found if path.is_file()), None)


def require_program_in(place: Path) -> Path:
    if program := program_in(place):
        return program
    raise BonsaiError(
        _("There is no {program} in {folder}.").format(program=PROGRAM, folder=place),
        _("Choose the folder that holds it."),
        remedy=Remedy.ENGINE_SETTINGS,
    )


def _managed(root: Path, origin: Origin) -> Iterator[Build]:
    for manifest in sorted(root.glob(f"[!.]*/{MANIFEST}")):
        try:
            data = json.loads(manifest.read_bytes())
            yield Build(
                id=manifest.parent.name,
                family=Family(data["family"]),
                origin=origin,
                program=manifest.parent / data["program"],
                tag=data["tag"],
                target=data["target"],
                backend=Backend(data["backend"]),
                size=data["size"],
            )
        except (OSError, ValueError, KeyError, TypeError):
            continue


def _own(program: Path, origin: Origin) -> Build:
    return Build(str(program), Family.OWN, origin, program)


def _on_path(name: str) -> Path | None:
    found = shutil.which(name)
    # On Windows `which` looks in the working folder first, which may be anyone's download.
    return Path(found) if found and Path(found).is_absolute() else None


def _elsewhere() -> Iterator[Path]:
    programs = [_on_path(PROGRAM), *(folder / PROGRAM for folder in usual_folders())]
    yield from dict.fromkeys(p.resolve() for p in programs if p and os.access(p, os.X_OK))


def usual_folders() -> list[Path]:
    """An app started from the Dock or the Start menu does not get the shell's PATH."""
    if sys.platform == "win32":
        winget = Path(os.environ.get("LOCALAPPDATA", Path.home()), "Microsoft", "WinGet")
        return [*sorted(winget.glob("Packages/ggml.llamacpp*")), winget / "Links"]
    brews = ("/opt/homebrew", "/usr/local", "/home/linuxbrew/.linuxbrew")
    return [Path(prefix, "bin") for prefix in (*brews, Path.home() / ".local")]
