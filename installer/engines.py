"""Puts engines into a folder, laid out as the app looks for them."""

import asyncio
import contextlib
import fnmatch
import hashlib
import json
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from bonsai_desktop.engine.builds import published
from bonsai_desktop.engine.builds.build import Backend, Family
from bonsai_desktop.engine.builds.installer import write_manifest
from bonsai_desktop.engine.builds.inventory import MANIFEST, program_in
from bonsai_desktop.engine.builds.published import Published, Release
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.net import archives
from bonsai_desktop.system.net.downloads import Download, Pin, fetch
from bonsai_desktop.system.net.network import UnreachableError
from installer.linux import patched_engine
from installer.targets import COMPILED_ENGINE, Target
from installer.tools import CACHE, BuildError, emptied, say

_MAGIC = {
    "windows": (b"MZ",),
    "linux": (b"\x7fELF",),
    "macos": (b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"),
}
_OTHER_PROGRAM = re.compile(r"(llama|rpc|test|ggml-rpc)-[\w-]+(\.exe)?")
_OF_A_CONDA_ENGINE = ("*bin/llama-server", "*bin/llama-server.exe", "lib/*.so*", "*bin/*.dll")
# Parts of Intel's maths library for clusters, Fortran and 64-bit indexes.
_UNUSED_IN_CONDA = re.compile(r"mkl_(scalapack|blacs|cdft|gf_|tbb|\w*ilp64)|\.bak$|libompd")


class OutOfReachError(BuildError):
    """No server gave a pinned archive. One that gives another file is a different failure."""


def gather(target: Target, given: Sequence[Path], folder: Path) -> list[Path]:
    """The programs. With none given, the pinned ones are downloaded, or compiled."""
    if given and len(given) != len(target.engines):
        raise BuildError(
            f"{target.name} takes --engine once for each of: {', '.join(target.engines)}."
        )
    emptied(folder)
    if given:
        return [_add_local(target, path, folder) for path in given]
    programs = [_add_archives(target, *each, folder) for each in download(target)]
    if COMPILED_ENGINE in target.engines:
        programs.append(_add_local(target, patched_engine.compiled_engine(), folder))
    return programs


def download(target: Target) -> list[tuple[Published, list[Path]]]:
    """Into the cache. Of two releases for one target, the default is listed first."""
    names = (name for name in target.engines if name != COMPILED_ENGINE)
    builds = (next(b for b in published.all_builds() if b.target == name) for name in names)
    return [(build, _downloaded(build)) for build in builds]


def _downloaded(build: Published) -> list[Path]:
    if not build.pinned:
        raise BuildError(f"The engine {build.id} has no pinned hash. Run: python dev.py pins")
    files = [CACHE / "archives" / build.release.tag / archive.name for archive in build.archives]
    wanted = []
    for file, archive in zip(files, build.archives, strict=True):
        if not file.exists() or not _is_among(_hash_of(file), archive.pins):
            file.unlink(missing_ok=True)
            wanted.append(Download(build.release.urls(archive.name), file, archive.pins))
    try:
        if wanted:
            say(f"Downloading the engine {build.id}")
            asyncio.run(fetch(wanted, lambda done, total: None))
    except BonsaiError as problem:
        advice = "No package is built without its engine. --engine PATH bundles a local one."
        kind = OutOfReachError if isinstance(problem, UnreachableError) else BuildError
        raise kind(f"{problem.what} {problem.details}\n{advice}") from problem
    return files


def _add_local(target: Target, path: Path, folder: Path) -> Path:
    if not path.exists():
        raise BuildError(f"There is no engine at {path}.")
    if path.is_file():
        sha256 = _hash_of(path)
        for build in published.all_builds():
            if len(build.archives) == 1 and _is_among(sha256, build.archives[0].pins):
                return _add_archives(target, build, [path], folder)
    build = _described(path, len(list(folder.iterdir())) + 1)
    if path.is_file():
        return _add_archives(target, build, [path], folder)
    if (path / "conda-meta").is_dir():
        _copy_from_conda(path, folder / build.id)
    else:
        shutil.copytree(path, folder / build.id, symlinks=True)
    return _finish(target, build, folder / build.id, path)


def _described(path: Path, number: int) -> Published:
    """One that the app has installed says what it is. The app probes any other."""
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        said = json.loads((path / MANIFEST).read_bytes())
        release = Release(Family(said["family"]), said["tag"], frozenset(), 0)
        return Published(release, said["target"], Backend(said["backend"]))
    return Published(Release(Family.OWN, "local", frozenset(), 0), str(number), Backend.CPU)


def _add_archives(target: Target, build: Published, files: list[Path], folder: Path) -> Path:
    for file in files:
        try:
            archives.unpack(file, folder / build.id, build.release.keep)
        except archives.BadArchiveError as error:
            raise BuildError(f"{file} is not a usable archive: {error}") from error
    return _finish(target, build, folder / build.id, files[0])


def _copy_from_conda(environment: Path, folder: Path) -> None:
    for file in environment.rglob("*"):
        name = file.relative_to(environment).as_posix()
        wanted = any(fnmatch.fnmatchcase(name, pattern) for pattern in _OF_A_CONDA_ENGINE)
        if wanted and not _UNUSED_IN_CONDA.search(name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(file, folder / name, follow_symlinks=False)
    records = (json.loads(file.read_bytes()) for file in environment.glob("conda-meta/*.json"))
    lines = sorted(f"{it['name']} {it['version']}: {it.get('license')}\n" for it in records)
    folder.mkdir(exist_ok=True)
    (folder / "LICENSES.txt").write_text("".join(lines), encoding="utf-8")


def _finish(target: Target, build: Published, folder: Path, source: Path) -> Path:
    name = "llama-server.exe" if target.system == "windows" else "llama-server"
    if not (program := program_in(folder, name)):
        raise BuildError(f"There is no {name} in {source}.")
    with program.open("rb") as file:
        if not file.read(4).startswith(_MAGIC[target.system]):
            raise BuildError(f"The {name} in {source} is not a program for {target.system}.")
    for other in program.parent.iterdir():
        if other != program and other.is_file() and _OTHER_PROGRAM.fullmatch(other.name):
            other.unlink()
    program.chmod(0o755)
    write_manifest(build, folder, program)
    return program


def _is_among(sha256: str, pins: Sequence[Pin]) -> bool:
    """By hash alone, since a pin may not know its size."""
    return any(pin.sha256 == sha256 for pin in pins)


def _hash_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
