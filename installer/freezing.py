"""Turns the source into a folder that runs without Python, and fills in what it ships with."""

import importlib.metadata
import json
import sys
import sysconfig
import zlib
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from bonsai_desktop import __version__
from bonsai_desktop.system.edition import STAMP, Edition
from bonsai_desktop.system.licences import Licence, licence_of
from installer import contents, libraries
from installer.targets import HOST_SYSTEM, Target
from installer.tools import (
    CACHE,
    HERE,
    ROOT,
    BuildError,
    Word,
    emptied,
    files_in,
    put,
    run,
    say,
    uv,
)
from installer.windows.wine import Wine, conda_environment

MOST_BYTES_WITHOUT_ENGINE = 130_000_000


@dataclass(frozen=True)
class Frozen:
    folder: Path

    @property
    def resources(self) -> Path:
        inner = "Contents/Resources" if self.folder.suffix == ".app" else "_internal"
        return self.folder / inner / "bonsai_desktop" / "_resources"

    def add_licences(self, licences: list[Licence]) -> None:
        for licence in licences:
            put(self.resources / "licences" / f"{licence.name}.txt", licence.text)

    def take_engines(self, gathered: Path) -> None:
        """After freezing, since PyInstaller would rewrite their libraries' search paths."""
        gathered.rename(self.resources / "engines")

    def stamp(self, edition: Edition) -> None:
        put(self.resources / STAMP, json.dumps(asdict(edition)))

    def require_small(self) -> None:
        """Call before the engines are in. No package packs worse than this measure."""
        size = sum(len(zlib.compress(file.read_bytes())) for file in files_in(self.folder))
        say(f"Without an engine it packs to {size / 1e6:.1f} MB with gzip")
        if size > MOST_BYTES_WITHOUT_ENGINE:
            raise BuildError("That is over 130 MB. installer/contents.py says what stays out.")


@dataclass(frozen=True)
class _Python:
    """The one that gets frozen. It has no libraries but those put into `site`."""

    home: Path
    site: Path
    uv_options: list[Word]
    run: Callable[[list[Word]], str]


def freeze(target: Target, work: Path, job: Mapping[str, object]) -> Frozen:
    here = target.system == HOST_SYSTEM
    python = _python_here(work / "python") if here else _python_under_wine(target)
    put(work / "job.json", json.dumps(job))
    say("Installing the locked libraries")
    where = libraries.into(python.site, python.uv_options)
    libraries.install_for_app(where, work)
    licences = [*map(licence_of, importlib.metadata.distributions(path=[str(python.site)]))]
    libraries.install_freezer(where)
    say("Freezing the app")
    places = ("--distpath", emptied(work / "frozen"), "--workpath", work / "pyinstaller")
    python.run(["-m", "PyInstaller", "--noconfirm", *places, HERE / "bonsai.spec"])
    if bad := sorted(name for name, _source in inside(work) if contents.FORBIDDEN.search(name)):
        raise BuildError(f"These must not be packaged: {', '.join(bad[:20])}")
    frozen = Frozen(
        work / "frozen" / ("Bonsai.app" if target.system == "macos" else "bonsai-desktop")
    )
    [freezer] = importlib.metadata.distributions(name="pyinstaller", path=[str(python.site)])
    own = Licence(f"bonsai-desktop {__version__}", (ROOT / "LICENSE").read_text(encoding="utf-8"))
    frozen.add_licences([own, _python_licence(python.home), licence_of(freezer), *licences])
    return frozen


def inside(work: Path) -> list[tuple[str, str]]:
    """Each module and file of the last freeze, with where it came from."""
    return [(name, source) for name, source in json.loads((work / "inside.json").read_bytes())]


def _python_here(folder: Path) -> _Python:
    """An empty virtual environment."""
    uv("venv", "--python", sys.executable, emptied(folder))
    places = sysconfig.get_paths("venv", {"base": str(folder), "platbase": str(folder)})
    program = Path(places["scripts"], "python.exe" if sys.platform == "win32" else "python")
    home = Path(sys.base_prefix if sys.platform == "win32" else sysconfig.get_path("stdlib"))
    return _Python(
        home, Path(places["purelib"]), [], lambda words: run(program, *words, cwd=folder)
    )


def _python_under_wine(target: Target) -> _Python:
    home = conda_environment("python=3.11")
    site = emptied(home / "Lib" / "site-packages")

    def run_under_wine(words: list[Word]) -> str:
        with Wine(CACHE / "wine").running() as wine:
            wine.mend_for_qt(site)
            path = {"WINEPATH": wine.spelled(home / "Library" / "bin")}
            return wine.run(home / "python.exe", *words, env=path)

    return _Python(home, site, libraries.foreign_python(target), run_under_wine)


def _python_licence(home: Path) -> Licence:
    """On Windows it also covers the libraries that come with Python."""
    for file in sorted(home.glob("LICENSE*.txt")):
        return Licence("Python", file.read_text(encoding="utf-8", errors="replace"))
    raise BuildError(f"This Python has no LICENSE.txt in {home}. Build with one from python.org.")
