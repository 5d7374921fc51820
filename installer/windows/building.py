"""Builds the installer: on Windows, or on Linux with Wine."""

import os
import re
import shutil
import sys
from pathlib import Path

from bonsai_desktop import __version__
from bonsai_desktop.engine.builds.runtime import add_cpp_runtime
from bonsai_desktop.system.desktop import autostart
from installer.freezing import Frozen, freeze
from installer.icons import write_icon
from installer.targets import PICTURES, Target
from installer.tools import HERE, ROOT, BuildError, files_in, need, put, run, say, size_of
from installer.windows import signing, words

ENDING = "-setup.exe"
_NEEDED_RUNTIME = ("msvcp140.dll", "vcruntime140.dll", "vcruntime140_1.dll", "vcomp140.dll")


def build(target: Target, work: Path, engines: Path, programs: list[Path]) -> None:
    _makensis()
    write_icon(work / "bonsai.ico", 256)
    put(work / "version.txt", _version_resource())
    frozen = freeze(target, work, {})
    frozen.require_small()
    for program in programs:
        _give_runtime(program, frozen)
    code = (file for file in files_in(engines) if file.suffix in (".exe", ".dll"))
    # Microsoft's and NVIDIA's libraries keep their own signatures.
    ours = [file for file in code if file.name.startswith(("llama", "ggml", "mtmd"))]
    signing.sign(*frozen.folder.glob("*.exe"), frozen.folder / "_internal" / "monty.exe", *ours)
    frozen.take_engines(engines)
    frozen.stamp(target.edition(ENDING))
    _pack(frozen, work, target.package(ENDING))


def _give_runtime(program: Path, frozen: Frozen) -> None:
    """A clean Windows has no Visual C++ runtime. Qt's wheel brings it."""
    folders = [frozen.folder / "_internal" / "shiboken6"]
    if sys.platform == "win32":
        folders.append(Path(os.environ["SYSTEMROOT"], "System32"))
    add_cpp_runtime(program, folders)
    if missing := [name for name in _NEEDED_RUNTIME if not program.with_name(name).exists()]:
        raise BuildError(f"{', '.join(missing)} for this engine's processor cannot be found.")


def _pack(frozen: Frozen, work: Path, installer: Path) -> None:
    say(f"Packing {installer.name}")
    endings = [*(ending for ending, _media, _macos in PICTURES), "gguf"]
    lines = "".join(f'  !insertmacro ${{STEP}} ".{ending}"\n' for ending in endings)
    values = {
        "VERSION": __version__,
        "NUMBERS": _numbers_of(__version__),
        "WORDS": put(work / "words.nsh", words.script()),
        "SOURCE": frozen.folder,
        "OUTPUT": installer,
        "ICON": work / "bonsai.ico",
        "ENDINGS": put(work / "endings.nsh", f"!macro ForEachEnding STEP\n{lines}!macroend\n"),
        "KILOBYTES": size_of(frozen.folder) // 1024,
        "RUN_KEY": autostart.RUN_KEY,
        "RUN_VALUE": autostart.RUN_VALUE,
    }
    if signing.is_set_up():
        values["SIGNING_PYTHON"] = sys.executable
    defines = (f"-D{name}={value}" for name, value in values.items())
    # NSIS for Windows has only the 32-bit installer, which a 64-bit Wine cannot start.
    kind = "x86" if sys.platform == "win32" else "amd64"
    options = ("-V2", "-WX", "-INPUTCHARSET", "UTF8", f"-XTarget {kind}-unicode")
    script = HERE / "windows" / "bonsai.nsi"
    run(_makensis(), *options, *defines, script, env={"PYTHONPATH": str(ROOT)})
    signing.sign(installer)


def _makensis() -> str:
    if sys.platform != "win32":
        need({"makensis": "nsis"})
    usual = Path(os.environ.get("PROGRAMFILES(X86)", ""), "NSIS")
    if found := shutil.which("makensis") or shutil.which("makensis", path=usual):
        return found
    raise BuildError("NSIS is missing. Install it with: winget install NSIS.NSIS")


def _version_resource() -> str:
    """In PyInstaller's notation. Task Manager and "Open with" show the description."""
    numbers = (*map(int, _numbers_of(__version__).split(".")), 0)
    texts = {"FileDescription": "Bonsai", "ProductName": "Bonsai"}
    texts |= {"FileVersion": __version__, "ProductVersion": __version__}
    table = ", ".join(f"StringStruct({name!r}, {text!r})" for name, text in texts.items())
    return (
        f"VSVersionInfo(ffi=FixedFileInfo(filevers={numbers}, prodvers={numbers}), kids=["
        f"StringFileInfo([StringTable('040904B0', [{table}])]), "
        "VarFileInfo([VarStruct('Translation', [0x409, 1200])])])"
    )


def _numbers_of(version: str) -> str:
    """Windows has no place for the "rc1" of 1.0.0rc1."""
    return ".".join(re.findall(r"\d+", version)[:3])
