"""Folders, and the running of other programs."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HERE = ROOT / "installer"
BUILD, DIST = ROOT / "build", ROOT / "dist"
_DEV_CACHE = os.environ.get("BONSAI_DEV_CACHE") or Path.home() / ".cache" / "bonsai-desktop-dev"
CACHE = Path(_DEV_CACHE).absolute() / "package"
# The oldest for which Qt has a wheel.
OLDEST_MACOS = "14.0"

Word = str | Path


class BuildError(Exception):
    """Says what is wrong and what to do."""


def say(text: str) -> None:
    print(f"== {text}", flush=True)


def run(
    *command: Word,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    seconds: float | None = None,
) -> str:
    """Its output. `env` adds to this process's. A failure never repeats the arguments, which
    may hold a password.
    """
    name = Path(command[0]).name
    try:
        done = subprocess.run(
            command,
            env={**os.environ, **(env or {})},
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=seconds,
        )
    except OSError as error:
        raise BuildError(f"{name} cannot be started: {error.strerror}.") from None
    except subprocess.TimeoutExpired:
        raise BuildError(f"{name} did not end within {seconds} s.") from None
    output = done.stdout.decode(errors="replace").replace("\r\n", "\n")
    if done.returncode:
        raise BuildError(f"{output[-6_000:]}\n{name} ended with {done.returncode}.")
    return output


def uv(*arguments: Word) -> str:
    oldest = {"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS}
    return run(sys.executable, "-m", "uv", "--quiet", *arguments, env=oldest)


def need(programs: Mapping[str, str]) -> None:
    """Program to Debian packages. As root they are installed; otherwise the command is named."""
    missing = " ".join(names for program, names in programs.items() if not shutil.which(program))
    if not missing:
        return
    command = f"apt-get install --yes --no-install-recommends {missing}"
    if not is_root() or not shutil.which("apt-get"):
        raise BuildError(f"Some tools are missing. On Debian or Ubuntu: sudo {command}")
    say(f"Installing {missing}")
    run("apt-get", "update")
    run(*command.split(), env={"DEBIAN_FRONTEND": "noninteractive"})


def is_root() -> bool:
    return sys.platform != "win32" and os.geteuid() == 0


def emptied(folder: Path) -> Path:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in files_in(folder))


def put(path: Path, text: str, mode: int = 0o644) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")
    path.chmod(mode)
    return path
