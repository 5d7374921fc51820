"""Installs the package on this very computer, asks it about a picture, and removes it.

For build machines: it replaces, and then removes, any Bonsai that is installed.
"""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from bonsai_desktop.models import catalogue
from installer.checks import watching
from installer.checks.watching import COLOUR_QUESTION, expect, reply, says_red, started, until
from installer.targets import HOST_SYSTEM, Target
from installer.tools import BUILD, BuildError, Word, emptied, is_root, run, say

QUESTION = "What is the capital of France?"
# A model may think first, and a build machine has no graphics card.
_REPLY_SECONDS = 900


def smoke(target: Target, model: str) -> None:
    if target.system != HOST_SYSTEM:
        raise BuildError(f"--smoke installs the package here, so it needs {target.system}.")
    package, work = watching.built(target, target.endings[0]), emptied(BUILD / "smoke")
    watching.forget_app_variables()
    home = work / "home 山 é"
    # No model is chosen: this home gets only one, whose name there may differ from `model`.
    os.environ["BONSAI_HOME"] = str(home)
    say(f"Installing {package.name} on this computer")
    screen = watching.screen() if sys.platform == "linux" else contextlib.nullcontext()
    with screen, _installed(package, work) as (window, command):
        print(run(command, "doctor", seconds=watching.SECONDS))
        run(command, "pull", model)
        if sees(model, home):
            picture = watching.red_picture(work / "photo é.png")
            answer = _ask(window, home, picture, "--prompt", COLOUR_QUESTION)
            expect(says_red(answer), f"the window sees the picture: {answer!r}")
        else:
            answer = _ask(window, home, "--prompt", QUESTION)
            expect("paris" in answer.lower(), f"the window answers, with no picture: {answer!r}")
        _ask_through_a_pipe(command)


def sees(model: str, home: Path) -> bool:
    """The catalogue's word comes first, so that a projector that failed to arrive is noticed."""
    if entry := catalogue.named(model):
        return bool(entry.projector)
    return any(home.glob("models/**/*mmproj*.gguf"))


def _ask(window: Path, home: Path, *arguments: Word) -> str:
    with started(window, *arguments, log=home.with_name("output")) as process:
        answer = reply(home, 1, process, _REPLY_SECONDS)
        log = (home / "server.log").read_text("utf-8", "replace")
        expect("_resources" in log, "the bundled engine answers", log[:2_000])
        return answer


def _ask_through_a_pipe(command: Path) -> None:
    """If the owner in the background held the pipe, `run` would return only after its end."""
    try:
        run(command, "run", QUESTION, seconds=_REPLY_SECONDS)
        running = run(command, "ps", "--json")
        expect('"owner_pid"' in running, "bonsai run lets go of its pipe, and the owner stays")
    finally:
        run(command, "stop")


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
