"""Windows programs on Linux, for building and checking where there is no Windows."""

import contextlib
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from installer.tools import CACHE, Word, emptied, need, put, run, say

GCC, OBJDUMP = "x86_64-w64-mingw32-gcc", "x86_64-w64-mingw32-objdump"
TOOLS = {"wine": "wine wine64 fonts-wine", GCC: "gcc-mingw-w64-x86-64-win32"}
_OVERRIDES = "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=;mscms=n;ucrtbase=n,b"
_COLOUR_FUNCTIONS = (
    "OpenColorProfileW",
    "CloseColorProfile",
    "GetColorProfileFromHandle",
    "WcsCreateIccProfile",
)
_KEEPER = """
#include <windows.h>
int main(int count, char **words) {
    GetDesktopWindow();
    if (count > 1) Sleep(INFINITE);
    STARTUPINFOA start = {sizeof start};
    PROCESS_INFORMATION stayer;
    char line[] = "keeper stay";
    if (!CreateProcessA(words[0], line, 0, 0, 0, 0, 0, 0, &start, &stayer)) return 1;
    Sleep(2000);
}
"""
# For libraries written in Rust.
_RANDOM = """
char SystemFunction036(void *bytes, unsigned count);
int ProcessPrng(void *bytes, unsigned long long count) { return SystemFunction036(bytes, count); }
"""


@dataclass(frozen=True)
class Wine:
    prefix: Path
    user: str = "builder"

    @property
    def variables(self) -> dict[str, str]:
        return {
            "WINEPREFIX": str(self.prefix),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": _OVERRIDES,
            "USER": self.user,
            "LC_ALL": "C.UTF-8",
        }

    @property
    def profile(self) -> Path:
        return self.prefix / "drive_c" / "users" / self.user

    def spelled(self, path: Path) -> str:
        """As Windows programs know it."""
        drive = self.prefix / "drive_c"
        inside = path.is_relative_to(drive)
        return (f"C:/{path.relative_to(drive)}" if inside else f"Z:{path}").replace("/", "\\")

    def command_line(self, *command: Word) -> list[str]:
        return ["wine", *(self.spelled(w) if isinstance(w, Path) else w for w in command)]

    def run(self, *command: Word, env: dict[str, str] | None = None, seconds: float = 1_800) -> str:
        return run(*self.command_line(*command), env=self.variables | (env or {}), seconds=seconds)

    @contextlib.contextmanager
    def running(self) -> Iterator["Wine"]:
        """Ends every program of this prefix afterwards."""
        need(TOOLS)
        new = not (self.prefix / "system.reg").exists()
        self.prefix.mkdir(parents=True, exist_ok=True)
        try:
            # Started apart, or Wine's own services would hold the first command's output open.
            self._quietly("wineserver", "--persistent")
            self._quietly("wine", "wineboot")
            if new:
                self.run("winecfg", "-v", "win10")
            self._keep_desktop()
            yield self
        finally:
            self._quietly("wineserver", "--kill")
            self._quietly("wineserver", "--wait")

    def mend_for_qt(self, site: Path) -> set[Path]:
        """Wine 8 lacks three libraries of Windows. Returns their imitations, which never ship.

        It also gets Microsoft's C runtime, since its own lacks functions that numpy calls.
        """
        system, work = self.prefix / "drive_c/windows/system32", emptied(self.prefix / "mending")
        libraries = conda_environment("icu", "--no-deps") / "Library" / "bin"
        version = max(libraries.glob("icuuc?*.dll")).stem.removeprefix("icuuc")
        imports = run(OBJDUMP, "-p", site / "PySide6" / "Qt6Core.dll")
        names = sorted(set(re.findall(r"\b(?:ucnv|UCNV)_\w+", imports)))
        forwards = "".join(f"{name}=icuuc{version}.{name}_{version}\n" for name in names)
        stubs = "".join(f"void *{name}(void) {{ return 0; }}\n" for name in _COLOUR_FUNCTIONS)
        sources = {
            "icuuc.def": f"EXPORTS\n{forwards}",
            "mscms.c": stubs,
            "bcryptprimitives.c": _RANDOM,
        }
        made = {
            system / f"{Path(name).stem}.dll": put(work / name, text)
            for name, text in sources.items()
        }
        for library, source in made.items():
            run(GCC, "-shared", "-nostdlib", "-Wl,-e,0", "-o", library, source, "-ladvapi32")
        real = (f"icuuc{version}.dll", f"icudt{version}.dll")
        for name in real:
            shutil.copyfile(libraries / name, system / name)
        # Unlinked first, since Wine's own programs are running on the old one.
        (system / "ucrtbase.dll").unlink()
        shutil.copy(conda_environment("ucrt", "--no-deps") / "ucrtbase.dll", system)
        return {*made, *(system / name for name in real)}

    def _keep_desktop(self) -> None:
        """Or the first program to want it would start it, and hand it its own output to hold."""
        keeper = self.prefix / "keeper.exe"
        run(GCC, "-mwindows", "-o", keeper, put(self.prefix / "keeper.c", _KEEPER))
        self._quietly("wine", str(keeper))

    def _quietly(self, *command: str) -> None:
        nowhere = subprocess.DEVNULL
        variables = {**os.environ, **self.variables}
        subprocess.run(command, env=variables, stdin=nowhere, stdout=nowhere, stderr=nowhere)


def conda_environment(package: str, *options: str) -> Path:
    """A package of conda-forge for Windows, fetched once."""
    folder = CACHE / f"win-{re.sub(r'[^a-z0-9.]+', '-', package)}"
    if not (folder / "complete").exists():
        say(f"Fetching {package} for Windows from conda-forge")
        shutil.rmtree(folder, ignore_errors=True)
        where = ("--prefix", folder, "--platform", "win-64", "--override-channels")
        run("micromamba", "create", "--yes", *where, "--channel", "conda-forge", *options, package)
        # A twin of Lib, which only a system that tells capitals apart can have.
        shutil.rmtree(folder / "lib", ignore_errors=True)
        (folder / "complete").touch()
    return folder
