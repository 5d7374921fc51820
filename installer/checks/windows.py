"""Installs, uses, upgrades and removes the Windows package in a fresh Wine, as the user 山 é."""

import contextlib
import json
import re
import shutil
import socket
import struct
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from bonsai_desktop import __version__
from bonsai_desktop.engine.builds.inventory import MANIFEST
from bonsai_desktop.engine.process.supervisor import free_port
from installer.checks import watching
from installer.checks.watching import COLOUR_QUESTION, expect, reply, says_red, started, until
from installer.targets import Target
from installer.tools import BUILD, HERE, ROOT, BuildError, Word, emptied, need, run, say
from installer.windows.building import ENDING
from installer.windows.wine import GCC, TOOLS, Wine

_UNINSTALL_KEY = r"HKCU\Software\Microsoft\Windows\CurrentVersion\Uninstall\Bonsai"
_WINDOWED, _CONSOLE = 2, 3
_STAND_IN = b"version: 0 (stand-in)"
# Longer than the strings of NSIS, and with a variable that must stay one.
_OWN_PATH = ";".join([r"%USERPROFILE%\bin", *(rf"C:\tools\number-{n}" for n in range(80))])


@dataclass(frozen=True)
class Computer:
    wine: Wine
    setup: Path

    @property
    def folder(self) -> Path:
        return self.wine.profile / "AppData/Local/Programs/Bonsai"

    @property
    def home(self) -> Path:
        return self.wine.profile / ".bonsai"

    def command(self, *words: Word) -> str:
        return self.wine.run(self.folder / "bonsai.exe", *words, seconds=watching.SECONDS)

    @contextlib.contextmanager
    def program(self, name: str, *words: Word, **env: str) -> Iterator[subprocess.Popen[bytes]]:
        line = self.wine.command_line(self.folder / f"{name}.exe", *words)
        with started(*line, log=self.log(name), env=self.wine.variables | env) as process:
            yield process

    def captured(self, *words: Word) -> Path:
        """Runs the command as a Windows shell does, until its pipe closes. Returns the log."""
        capture = self.wine.prefix / "capture.exe"
        run(GCC, "-o", capture, HERE / "checks" / "capture.c")
        line = self.wine.command_line(capture, self.folder / "bonsai.exe", *words)
        with started(*line, log=(log := self.log("capture")), env=self.wine.variables) as process:
            until(lambda: process.poll() is not None, "the command's pipe to close")
            expect(process.returncode == 0, f"bonsai {words[0]} ends, and nobody holds its pipe")
        return log

    def log(self, name: str) -> Path:
        return self.wine.prefix / f"{name}.log"

    def uninstall(self, *options: str) -> None:
        """It copies itself elsewhere, and goes on from there. Its own key goes last."""
        self.wine.run(self.folder / "Uninstall Bonsai.exe", "/S", *options)
        until(lambda: r"Uninstall\Bonsai]" not in self.registry(), "the uninstaller", 120)

    def registry(self) -> str:
        exported = self.wine.prefix / "exported.reg"
        self.wine.run("reg", "export", "HKCU", exported, "/y")
        return exported.read_text("utf-16")

    def path_variable(self) -> str:
        said = self.wine.run("reg", "query", r"HKCU\Environment", "/v", "Path")
        return said.partition("REG_EXPAND_SZ")[2].strip()

    def files(self) -> set[Path]:
        passing = (self.home, self.wine.profile / "Temp", self.wine.profile / "AppData/Local/Temp")
        found = (path for path in (self.wine.prefix / "drive_c").rglob("*") if path.is_file())
        return {path for path in found if not any(map(path.is_relative_to, passing))}


def stand_in_engine(folder: Path) -> Path:
    need(TOOLS)
    source = ROOT / "tests" / "support" / "stand_in_engine.c"
    run(GCC, "-s", "-o", emptied(folder) / "llama-server.exe", source, "-lws2_32")
    return folder


def check(target: Target) -> None:
    if sys.platform != "linux":
        raise BuildError("This check runs on Linux, under Wine. On Windows, use --smoke.")
    setup = watching.built(target, ENDING)
    watching.test_cache().models()
    watching.forget_app_variables()
    say("Trying it in a fresh Wine")
    with watching.screen(), Wine(emptied(BUILD / "check-windows"), "山 é").running() as wine:
        computer = Computer(wine, setup)
        picture = watching.red_picture(wine.profile / "photo é.png")
        wine.run(
            "reg", "add", r"HKCU\Environment", "/v", "Path", "/t", "REG_EXPAND_SZ", "/d", _OWN_PATH
        )
        files = computer.files()
        computer.wine.run(setup, "/S", "/PATH=1", "/LOGIN=1")
        files |= wine.mend_for_qt(computer.folder / "_internal")
        _look_around(computer)
        _chat_and_upgrade(computer, picture)
        watching.add_seeing_model(computer.home / "models")
        _use_bundled_engine(computer, picture)
        _use_stand_in(computer, picture)
        _uninstall(computer, files)
    shutil.rmtree(wine.prefix)


def _look_around(computer: Computer) -> None:
    folder = computer.folder
    expect(folder.exists(), f"it installs silently into {computer.wine.spelled(folder)}")
    kinds = [_subsystem(folder / name) for name in ("bonsai-desktop.exe", "bonsai.exe")]
    expect(kinds == [_WINDOWED, _CONSOLE], "only the command has a console", kinds)
    expect([*computer.wine.profile.rglob("Start Menu/Programs/Bonsai.lnk")], "it is in Start")
    _expect_choices(computer)
    for manifest in folder.glob(f"_internal/bonsai_desktop/_resources/engines/*/{MANIFEST}"):
        program = manifest.parent / json.loads(manifest.read_bytes())["program"]
        expect(program.with_name("msvcp140.dll").exists(), "the C++ runtime is beside the engine")
    report = computer.command("doctor")
    expect("Part: engine" in report, "bonsai doctor finds every part and the engine", report)


def _expect_choices(computer: Computer) -> None:
    registry, path = computer.registry(), computer.path_variable()
    offered = (rf"\{ending}\OpenWithProgids]" for ending in (".png", ".heic", ".gguf"))
    expect(all(key in registry for key in offered), '"Open with" offers it')
    expect(re.search(r'\\Run\]\n"Bonsai"=', registry), "it opens at login")
    added = path.removeprefix(f"{_OWN_PATH};")
    expect(added.endswith(r"\Bonsai") and ";" not in added, "it is on a long PATH, once", path)


def _chat_and_upgrade(computer: Computer, picture: Path) -> None:
    question, wine = (picture, "--prompt", COLOUR_QUESTION), computer.wine
    with (
        _real_server(computer.log("server")) as address,
        computer.program("bonsai-desktop", *question, BONSAI_HOST=address) as window,
    ):
        answer = reply(computer.home, 1, window)
        expect(says_red(answer), f"the window sees a picture on a real server: {answer!r}")
        with _api(computer) as (api, key):
            expect(key not in (computer.home / "secrets.json").read_text(), "a key is in no file")
            # What an older version would have left.
            (stale := computer.folder / "_internal" / "stale.dll").touch()
            wine.run("reg", "add", _UNINSTALL_KEY, "/v", "DisplayVersion", "/d", "0.0.1", "/f")
            wine.run(computer.setup, "/S")
            expect(window.wait(5) == 0, "an upgrade closes the window in good order")
            expect(api.poll() is not None, "and a running command")
    version = wine.run("reg", "query", _UNINSTALL_KEY, "/v", "DisplayVersion")
    expect(__version__ in version and not stale.exists(), "and replaces the older version")
    chats = json.loads(computer.command("chats", "list", "--json"))
    expect(len(chats) == 1, "and keeps the chat", chats)
    _expect_choices(computer)
    with _api(computer) as (api, again):
        expect(again == key, "the key survives in the credential store")


def _use_bundled_engine(computer: Computer, picture: Path) -> None:
    if any(_STAND_IN in file.read_bytes() for file in computer.folder.rglob("llama-server.exe")):
        say("No real engine is inside, so none is asked about a picture")
        return
    question, so_far = (picture, "--prompt", COLOUR_QUESTION), len(watching.replies(computer.home))
    with computer.program("bonsai-desktop", *question, BONSAI_MODEL="smolvlm") as window:
        answer = reply(computer.home, so_far + 1, window)
        expect(says_red(answer), f"the window sees a picture on the bundled engine: {answer!r}")
        [engine] = _engines(computer)
        mapped = {Path(part.path) for part in engine.memory_maps()}
        expect(mapped & {*computer.folder.rglob("llama-server.exe")}, "which is the one installed")
    until(lambda: not _engines(computer), "the engine to end with its killed window", 20)

    def answer_about(file: Path, question: str) -> str:
        words = ("run", "smolvlm", "--attach", computer.wine.spelled(file), question)
        return computer.captured(*words).read_text("utf-8", "replace")

    watching.ask_about_documents(computer.wine.profile, answer_about)
    computer.command("stop")
    until(lambda: not _engines(computer), "the engine to stop", 20)


def _use_stand_in(computer: Computer, picture: Path) -> None:
    """It takes each engine's place, since it can tell what it was given."""
    stand_in = stand_in_engine(computer.wine.prefix / "stand-in") / "llama-server.exe"
    for program in computer.folder.rglob(stand_in.name):
        shutil.copyfile(stand_in, program)
    question, so_far = (picture, "--prompt", COLOUR_QUESTION), len(watching.replies(computer.home))
    with computer.program("bonsai-desktop", *question, BONSAI_MODEL="smolvlm") as window:
        answer = reply(computer.home, so_far + 1, window)
        expect("opened 2" in answer, "the bundled engine opens model and projector", answer)
        expect("leaked 0" in answer, "and gets none of the app's library folders", answer)
        expect(_listens(port := int(answer.split()[-1])), "it runs")
    ended = until(lambda: not _listens(port), "the engine to end with its killed window", 20)
    expect(ended, "the Job Object ends it when the window is killed")


def _uninstall(computer: Computer, files: set[Path]) -> None:
    log = computer.captured("run", "smolvlm", "Hello")
    port = int(until(lambda: re.search(r"port (\d+)", log.read_text()), "its answer", 10)[1])
    expect(_listens(port), "though it leaves an owner in the background")
    computer.uninstall()
    expect(not _listens(port), "a silent uninstall ends that")
    expect(len(watching.replies(computer.home)) >= 2, "and keeps the chats")
    expect([*computer.home.glob("models/*.gguf")], "and the models")
    changed = computer.files() ^ files
    expect(not changed and not computer.folder.exists(), "and no other file", changed)
    expect(computer.path_variable() == _OWN_PATH, "PATH is as it was", computer.path_variable())
    left = [line for line in computer.registry().splitlines() if "bonsai" in line.lower()]
    expect(all("Bonsai Desktop " in line for line in left), "only the key is left", left)
    computer.wine.run(computer.setup, "/S")
    computer.uninstall("/DELETEDATA")
    gone = not computer.home.exists() and "bonsai" not in computer.registry().lower()
    expect(gone, "with /DELETEDATA the chats, the models and the key go too")


@contextlib.contextmanager
def _api(computer: Computer) -> Iterator[tuple[subprocess.Popen[bytes], str]]:
    """On any address but 127.0.0.1, it makes a key and stores it."""
    place, log = ("--host", "127.0.0.2", "--port", str(free_port())), computer.log("bonsai")
    with computer.program("bonsai", "api", *place) as api:
        yield api, until(lambda: re.search(r"Key: (\S+)", log.read_text()), "the API's key")[1]


@contextlib.contextmanager
def _real_server(log: Path) -> Iterator[str]:
    import httpx

    def is_ready() -> bool:
        with contextlib.suppress(httpx.HTTPError):
            return httpx.get(f"{address}/health", trust_env=False).is_success
        return False

    cache, port = watching.test_cache(), free_port()
    address = f"http://127.0.0.1:{port}"
    model = ("-m", cache.models() / cache.VISION, "--mmproj", cache.models() / cache.PROJECTOR)
    # One thread, since on a busy computer several spend their time waiting for each other.
    options = ("--temp", "0", "-c", "4096", "-t", "1", "--port", str(port))
    with started(cache.engine(), *model, *options, log=log):
        until(is_ready, "the real server")
        yield address


def _engines(computer: Computer) -> list[psutil.Process]:
    named = (p for p in psutil.process_iter(["name"]) if p.info["name"].startswith("llama-server"))
    found = []
    for process in named:
        with contextlib.suppress(psutil.Error):
            if process.environ().get("WINEPREFIX") == str(computer.wine.prefix):
                found.append(process)
    return found


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _subsystem(program: Path) -> int:
    data = program.read_bytes()
    return int(struct.unpack_from("<H", data, struct.unpack_from("<I", data, 0x3C)[0] + 92)[0])
