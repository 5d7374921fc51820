"""Compiles the patched engine for Linux, for which its authors publish a script and no archive."""

import hashlib
import os
import re
import shutil
from pathlib import Path

from bonsai_desktop.engine.builds.build import Backend, Family
from bonsai_desktop.engine.builds.installer import write_manifest
from bonsai_desktop.engine.builds.published import Published, Release
from installer.targets import COMPILED_ENGINE
from installer.tools import CACHE, BuildError, emptied, need, put, run, say

REPOSITORY = "https://github.com/professorpalmer/bonsai-ada-surgery.git"
# The commit that records this bundle as published.
TAG, COMMIT = "bundle-20261123", "9c11ca19847dc1ccc17d73ca9af04c4e54522826"
# Those of the authors' Windows archive: RTX 20, 30 and 40, and PTX for later cards.
_CARDS = "75-real;86-real;89-real;89-virtual"
# The script builds for the computer that it runs on, and takes no options for CMake.
_PORTABLE = {
    "GGML_NATIVE": "OFF",
    "CMAKE_BUILD_WITH_INSTALL_RPATH": "ON",
    "CMAKE_INSTALL_RPATH": "$ORIGIN",
    # A build machine has no driver.
    "CMAKE_EXE_LINKER_FLAGS": "-Wl,--allow-shlib-undefined",
    "GGML_CUDA_NCCL": "OFF",
    "LLAMA_OPENSSL": "OFF",
    "LLAMA_BUILD_UI": "OFF",
    "LLAMA_USE_PREBUILT_UI": "OFF",
}
# libcuda is part of the driver.
_OF_THE_SYSTEM = re.compile(r"ld-linux|lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s|gomp|cuda)\.so")


def compiled_engine() -> Path:
    """Its folder, with a manifest and NVIDIA's libraries. It is compiled once."""
    recipe = hashlib.sha256(repr((COMMIT, _CARDS, _PORTABLE)).encode()).hexdigest()[:8]
    folder, work = CACHE / f"linux-patched-{recipe}", CACHE / f"linux-patched-{recipe}.work"
    if folder.exists():
        return folder
    toolkit = _toolkit()
    terms = _nvidias_terms(toolkit)
    need({"git": "git", "c++": "g++", "make": "make", "cmake": "cmake", "readelf": "binutils"})
    say(f"Compiling the patched engine {TAG}, once")
    source, result = emptied(work / "source"), emptied(work / "result")
    built = _run_script(source, work)
    program = _copy_with_libraries(built, toolkit / "lib64", emptied(result / "bin"))
    licences = {"patches": source / "LICENSE", "llama.cpp": built.parents[2] / "LICENSE"}
    for name, file in (licences | {"NVIDIA": terms}).items():
        shutil.copyfile(file, result / f"LICENSE-{name}.txt")
    release = Release(Family.TIERED, TAG, frozenset(), 0)
    write_manifest(Published(release, COMPILED_ENGINE, Backend.CUDA), result, program)
    result.rename(folder)
    shutil.rmtree(work)
    return folder


def _toolkit() -> Path:
    if compiler := shutil.which("nvcc"):
        return Path(compiler).resolve().parents[1]
    raise BuildError("The patched engine needs NVIDIA's CUDA toolkit 13, with nvcc on PATH.")


def _nvidias_terms(toolkit: Path) -> Path:
    """Its own installer leaves the first, and its Debian packages the second."""
    for file in (*toolkit.glob("EULA.txt"), *Path("/usr/share/doc").glob("cuda-cudart*/copyright")):
        return file
    raise BuildError(f"NVIDIA's libraries ship with their licence, and {toolkit} has no EULA.txt.")


def _run_script(source: Path, work: Path) -> Path:
    run("git", "init", "--quiet", cwd=source)
    run("git", "fetch", "--depth=1", REPOSITORY, COMMIT, cwd=source)
    run("git", "checkout", "--detach", COMMIT, cwd=source)
    presets = "".join(f'set({name} "{v}" CACHE STRING "")\n' for name, v in _PORTABLE.items())
    variables = {
        "BONSAI_CUDA_ARCH": _CARDS,
        "BONSAI_BUILD_JOBS": str(os.cpu_count() or 1),
        "CMAKE_TOOLCHAIN_FILE": str(put(work / "portable.cmake", presets)),
    }
    run("bash", "build/build_linux.sh", cwd=source, env=variables)
    return Path((source / "tooling" / "linux-server-path").read_text().strip())


def _copy_with_libraries(built: Path, nvidias: Path, folder: Path) -> Path:
    waiting = [built.name]
    while waiting:
        name = waiting.pop()
        if _OF_THE_SYSTEM.match(name) or (folder / name).exists():
            continue
        found = [place / name for place in (built.parent, nvidias) if (place / name).exists()]
        if not found:
            raise BuildError(f"The patched engine needs {name}, which a desktop may not have.")
        shutil.copy(found[0], folder)
        needs = run("readelf", "--dynamic", folder / name, env={"LC_ALL": "C"})
        waiting += re.findall(r"\(NEEDED\).*\[(.+)\]", needs)
    loaded = run("ldd", folder / built.name, env={"LD_LIBRARY_PATH": ""})
    for name, path in re.findall(r"(\S+) => (.+?)(?: \(0x\w+\))?$", loaded, re.MULTILINE):
        if (folder / name).exists() and Path(path).resolve() != (folder / name).resolve():
            raise BuildError(f"The patched engine does not load the {name} beside it: {path}")
    return folder / built.name
