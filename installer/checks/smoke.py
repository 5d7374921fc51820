"""Installs the package on this very computer, asks one question in the window, and removes it.

For build machines: it replaces, and then removes, any Bonsai that is installed.
"""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from installer.checks import watching
from installer.checks.watching import expect, reply, started, until
from installer.targets import HOST_SYSTEM, Target
from installer.tools import BUILD, BuildError, emptied, is_root, run, say

QUESTION = "What is the capital of France?"


def smoke(target: Target, model: str) -> None:
    if target.system != HOST_SYSTEM:
        raise BuildError(f"--smoke installs the package here, so it needs {target.system}.")
    package, work = watching.built(target, target.endings[0]), emptied(BUILD / "smoke")
    watching.forget_app_variables()
    home = work / "home 山 é"
    os.environ.update(BONSAI_HOME=str(home), BONSAI_MODEL=model)
    say(f"Installing {package.name} on this computer")
    screen = watching.screen() if sys.platform == "linux" else contextlib.nullcontext()
    with screen, _installed(package, work) as (window, command):
        print(run(command, "doctor", seconds=watching.SECONDS))
        run(command, "pull", model)
        with started(window, "--prompt", QUESTION, log=work / "output") as process:
            answer = reply(home, 1, process)
            expect("paris" in answer.lower(), f"the window answers: {answer!r}")
            log = (home / "server.log").read_text("utf-8", "replace")
            expect("_resources" in log, "through the bundled engine", log[:2_000])


@contextlib.contextmanager
def _installed(package: Path, work: Path) -> Iterator[tuple[Path, Path]]:
    """The window's program and the command."""
    if package.suffix == ".exe":
        folder = Path(os.environ["LOCALAPPDATA"], "Programs", "Bonsai")
        run(package, "/S")
        try:
            yield folder / "bonsai-desktop.exe", folder / "bonsai.exe"
        finally:
            run(folder / "Uninstall Bonsai.exe", "/S")
        until(lambda: not folder.exists(), "the uninstaller to remove its folder")
    elif package.suffix == ".dmg":
        run("hdiutil", "attach", "-nobrowse", "-mountpoint", work / "disk", package)
        try:
            run("ditto", work / "disk" / "Bonsai.app", work / "Bonsai.app")
        finally:
            run("hdiutil", "detach", "-force", work / "disk")
        programs = work / "Bonsai.app" / "Contents" / "MacOS"
        yield programs / "bonsai-desktop", programs / "bonsai"
    else:
        apt = (*(() if is_root() else ("sudo",)), "apt-get", "--yes", "--no-install-recommends")
        run(*apt, "install", package)
        try:
            yield Path("/usr/bin/bonsai-desktop"), Path("/usr/bin/bonsai")
        finally:
            run(*apt, "purge", "bonsai-desktop")
