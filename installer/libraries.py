"""A clean set of libraries at the locked versions, so that nothing of .venv gets packaged."""

import sys
import tomllib
from pathlib import Path

from installer.targets import Target
from installer.tools import ROOT, Word, put, uv

# A package brings its engine, and downloads models over plain HTTP.
LEFT_OUT = ("py-rattler", "hf-xet")
_LOCKED = ("--constraints", ROOT / "requirements.lock", "--only-binary", ":all:")


def into(site: Path, python: list[Word]) -> list[Word]:
    """uv's options for the functions below. `python` is empty for one like this one."""
    return [*python, "--python", sys.executable, "--target", site]


def install_for_app(where: list[Word], work: Path) -> None:
    uv("pip", "install", *_wanted(work), *where)


def install_freezer(where: list[Word]) -> None:
    uv("pip", "install", "pyinstaller", *_LOCKED, *where)


def install_for_tests(where: list[Word]) -> None:
    project = (f"{ROOT}[test]", "--constraints", ROOT / "requirements.lock")
    uv("pip", "install", "--editable", *project, *where)


def resolve(target: Target, work: Path) -> list[str]:
    """What another system would get, without installing it."""
    wanted = [word for word in _wanted(work) if word != "--requirements"]
    options = ("--no-header", "--no-annotate", "--output-file", work / "resolved.txt")
    (work / "resolved.txt").unlink(missing_ok=True)
    uv("pip", "compile", *wanted, *foreign_python(target), *options)
    return (work / "resolved.txt").read_text().split()


def foreign_python(target: Target) -> list[Word]:
    processor = "aarch64" if target.arch == "arm64" else "x86_64"
    system = "apple-darwin" if target.system == "macos" else "pc-windows-msvc"
    return ["--python-platform", f"{processor}-{system}", "--python-version", "3.11"]


def _wanted(work: Path) -> list[Word]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    wanted = put(work / "wanted.txt", "\n".join(project["dependencies"]))
    unwanted = put(work / "unwanted.txt", "\n".join(LEFT_OUT))
    return ["--requirements", wanted, "--excludes", unwanted, *_LOCKED]
