"""A clean set of libraries at the locked versions, so that nothing of .venv gets packaged."""

import importlib.metadata
import tomllib
from pathlib import Path

from bonsai_desktop.system.licences import Licence, licence_of
from installer.targets import OLDEST_MACOS, Target
from installer.tools import ROOT, Word, put, uv

# A package brings its engine, and downloads models over plain HTTP.
LEFT_OUT = ("py-rattler", "hf-xet")
_LOCKED = ("--constraints", ROOT / "requirements.lock", "--only-binary", ":all:")


def install_for_app(target: Target, python: list[Word], site: Path, work: Path) -> list[Licence]:
    """`python` holds uv's options that say which Python they are for."""
    uv("pip", "install", *_wanted(work), *python, "--target", site, env=_oldest_system(target))
    libraries = importlib.metadata.distributions(path=[str(site)])
    return [licence_of(library) for library in libraries]


def install_freezer(python: list[Word], site: Path) -> None:
    uv("pip", "install", "pyinstaller", *_LOCKED, *python, "--target", site)


def resolve(target: Target, work: Path) -> list[str]:
    """What another system would get, without installing it."""
    wanted = [word for word in _wanted(work) if word != "--requirements"]
    options = ("--no-header", "--no-annotate", "--output-file", work / "resolved.txt")
    (work / "resolved.txt").unlink(missing_ok=True)
    uv("pip", "compile", *wanted, *foreign_python(target), *options, env=_oldest_system(target))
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


def _oldest_system(target: Target) -> dict[str, str]:
    return {"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS[target.arch]}
