"""Installs the .deb into a minimal Debian with no Python and no network, and uses it there."""

import fcntl
import functools
import json
import os
import shutil
import socket
import struct
import sys
from collections.abc import Sequence
from pathlib import Path

import psutil

from installer.checks import watching
from installer.checks.debian_root import debian_with
from installer.checks.watching import COLOUR_QUESTION, expect, reply, says_red, started, until
from installer.linux.building import INSTALLED, NAME
from installer.targets import Target
from installer.tools import BUILD, ROOT, BuildError, Word, emptied, is_root, need, run, say

assert sys.platform == "linux"

PROFILE = Path("/home/山 é")
_USER_ID = 1000
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1


def check(target: Target) -> None:
    if not is_root():
        raise BuildError("This check makes a system of its own with chroot, so it needs root.")
    need({"Xvfb": "xvfb", "desktop-file-validate": "desktop-file-utils"})
    deb, archive = (watching.built(target, ending) for ending in target.endings)
    base = debian_with(run("dpkg-deb", "--field", deb, "Depends").strip())
    root = emptied(BUILD / "check-linux")
    run("cp", "-a", f"{base}/.", root)
    profile = root / PROFILE.relative_to("/")
    watching.add_seeing_model(profile / ".bonsai" / "models")
    watching.red_picture(profile / "photo é.png")
    shutil.copyfile(deb, root / "tmp/bonsai.deb")
    if earlier := os.environ.get("BONSAI_EARLIER_PACKAGE"):
        shutil.copyfile(earlier, root / "tmp/earlier.deb")
    run("tar", "-xzf", archive, "-C", emptied(profile / "unpacked here"))
    run("chown", "-R", f"{_USER_ID}:{_USER_ID}", profile)
    _lend_loader(root)
    say("Trying it in a minimal Debian")
    # Its mounts and its processes end with it.
    apart = ("unshare", "--mount", "--net", "--pid", "--fork", "--kill-child", "--mount-proc")
    print(run(*apart, sys.executable, "-m", __name__, root, cwd=ROOT), end="")
    shutil.rmtree(root)


def _lend_loader(root: Path) -> None:
    """The tests' engine, which may be the one inside, names its own C library's loader by path."""
    if engine := watching.test_cache().debian_engine(fetch=False):
        for loader in engine.parent.glob("ld-linux*"):
            (copy := root / loader.relative_to("/")).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(loader, copy)
            for folder in loader.parents[:-1]:
                (root / folder.relative_to("/")).chmod(0o755)


def _check_inside(root: Path) -> None:
    with socket.socket() as loopback:
        fcntl.ioctl(loopback, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    run("mount", "-t", "proc", "proc", root / "proc")
    watching.forget_app_variables()
    os.environ.pop("DISPLAY", None)
    home, log = root / PROFILE.relative_to("/") / ".bonsai", root / "tmp/output"
    expect(not [*root.glob("usr/bin/python*")], "the system has no Python")
    up = [name for name, state in psutil.net_if_stats().items() if state.isup]
    expect(up == ["lo"], "and no network", up)
    before = _system_files(root)
    install = ("chroot", root, "dpkg", "--install", "/tmp/bonsai.deb")
    if (root / "tmp/earlier.deb").exists():
        _upgrade_from_earlier(root, install, log)
    run(*install)
    run("desktop-file-validate", root / f"usr/share/applications/{NAME}.desktop")
    with watching.screen("-nolisten", "unix"):
        report = run(*_as_user(root, "bonsai", "doctor"))
        expect("Part: engine" in report, "bonsai doctor finds every part and the engine", report)
        question = (PROFILE / "photo é.png", "--prompt", COLOUR_QUESTION)
        with started(*_as_user(root, NAME, *question), log=log) as window:
            answer = reply(home, 1, window)
            expect(says_red(answer), f"the window sees the picture: {answer!r}")
            [engine] = _programs("llama-server")
            expect(engine.uids().real == _USER_ID, "as an ordinary user")
            expect(f"{INSTALLED}/" in engine.exe(), "on the bundled engine", engine.exe())
            _expect_own_libraries(engine)
            run(*install)
            expect(window.wait(5) == 0, "an upgrade closes the window in good order")
            expect(not _programs("llama-server"), "and the engine")
        chats = run(*_as_user(root, "bonsai", "chats", "list", "--json"))
        expect('"id"' in chats and watching.replies(home), "and keeps the chat", chats)
        answer = run(*_as_user(root, "bonsai", "run", "--attach", question[0], COLOUR_QUESTION))
        expect(says_red(answer) and _programs("llama-server"), "bonsai run answers", answer)
        watching.ask_about_documents(home.parent, functools.partial(_answer_about, root))
        german = run(*_as_user(root, "LANGUAGE=de", "bonsai", "--help"))
        expect("Modell" in german, "the command speaks German", german)
        run("chroot", root, "dpkg", "--purge", NAME)
        expect(not _programs(NAME, "llama-server"), "removing it ends the owner in the background")
        changed = _system_files(root) ^ before
        expect(not changed, "and leaves the system as it was", sorted(changed))
        expect(watching.replies(home), "and the chats")
        portable, so_far = PROFILE / "unpacked here" / NAME / NAME, len(watching.replies(home))
        with started(*_as_user(root, portable, *question), log=log) as window:
            answer = reply(home, so_far + 1, window)
            expect(says_red(answer), "the .tar.gz answers where it is unpacked", answer)
        until(lambda: not _programs("llama-server"), "the engine to end with its window", 10)


def _upgrade_from_earlier(root: Path, install: Sequence[Word], log: Path) -> None:
    """In a home folder of its own, with the earlier window still open."""
    home, note = root / PROFILE.relative_to("/") / "earlier", PROFILE / "note é.txt"
    variables = (f"BONSAI_HOME={PROFILE}/earlier", "BONSAI_MODELS_DIR=/tmp/models")
    cache = watching.test_cache()
    # Without a projector, with which the first release does not start a current engine.
    shutil.copyfile(cache.models() / cache.CHAT, emptied(root / "tmp/models") / cache.CHAT)
    (home.parent / note.name).write_text("The door is green.")

    def stored() -> list[str]:
        listed = json.loads(run(*_as_user(root, *variables, "bonsai", "chats", "list", "--json")))
        shown = (("bonsai", "chats", "export", chat["id"]) for chat in listed)
        return [run(*_as_user(root, *variables, *words)) for words in shown]

    run("chroot", root, "dpkg", "--install", "/tmp/earlier.deb")
    with watching.screen("-nolisten", "unix"):
        command = _as_user(root, *variables, NAME)
        with started(*command, note, "--prompt", "What colour is the door?", log=log) as window:
            answers = [reply(home, 1, window)]
            run(*command, "--prompt", "What is the capital of France?")
            answers.append(reply(home, 2, window))
            run(*install)
            expect(window.wait(5) == 0, "an upgrade from the earlier package closes its window")
        chats = stored()
    is_whole = all(any(answer.strip() in chat for chat in chats) for answer in answers)
    expect(len(chats) == 2 and is_whole and note.name in "".join(chats), "and has its chats", chats)


def _answer_about(root: Path, file: Path, question: str) -> str:
    return run(*_as_user(root, "bonsai", "run", "--attach", PROFILE / file.name, question))


def _expect_own_libraries(engine: psutil.Process) -> None:
    leaked = [name for name, value in engine.environ().items() if "_internal" in value]
    leaked += [
        mapped.path
        for mapped in engine.memory_maps()
        if "_internal" in mapped.path and "/engines/" not in mapped.path
    ]
    expect(not leaked, "which has none of the app's libraries or search paths", leaked)


def _as_user(root: Path, *command: Word) -> list[Word]:
    variables = (
        f"HOME={PROFILE}",
        "PATH=/usr/bin",
        "LANG=C.UTF-8",
        f"DISPLAY={os.environ['DISPLAY']}",
    )
    return ["chroot", f"--userspec={_USER_ID}:{_USER_ID}", root, "env", "-i", *variables, *command]


def _programs(*names: str) -> list[psutil.Process]:
    """Nothing in here collects an orphan that has ended."""
    alive = (p for p in psutil.process_iter(["exe", "status"]) if p.info["status"] != "zombie")
    return [p for p in alive if Path(p.info["exe"] or "").name in names]


def _system_files(root: Path) -> set[Path]:
    return {path for name in ("etc", "opt", "usr") for path in (root / name).rglob("*")}


if __name__ == "__main__":
    try:
        _check_inside(Path(sys.argv[1]))
    except BuildError as error:
        sys.exit(str(error))
