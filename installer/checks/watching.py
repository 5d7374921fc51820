"""What the checks share: waiting, judging, and reading what the app has stored."""

import contextlib
import hashlib
import importlib
import os
import re
import shutil
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from threading import Thread
from typing import Any, TypeVar

import openpyxl
from PIL import Image

from installer.targets import Target
from installer.tools import BuildError, Word, need

T = TypeVar("T")

COLOUR_QUESTION = "What color is this image? Answer with one word."
# Generous, since a build machine may be slow and busy.
SECONDS = 300


def expect(holds: object, claim: str, seen: object = "") -> None:
    if not holds:
        raise BuildError(f"FAILED: {claim}\n{seen}".rstrip())
    print(f"   ok: {claim}", flush=True)


def until(condition: Callable[[], T | None], what: str, seconds: float = SECONDS) -> T:
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise BuildError(f"FAILED: waited {seconds} s for {what}")
        time.sleep(0.3)
    return value


def built(target: Target, ending: str) -> Path:
    package = target.package(ending)
    if not package.exists():
        raise BuildError(f"There is no {package}. Build it first.")
    with package.open("rb") as file:
        line = f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {package.name}"
    expect(line in package.with_name("SHA256SUMS").read_text(), f"SHA256SUMS has {package.name}")
    return package


def test_cache() -> Any:
    """The tests' real engine and sample models."""
    return importlib.import_module("tests.tools.cache")


def add_seeing_model(models: Path) -> None:
    cache = test_cache()
    models.mkdir(parents=True, exist_ok=True)
    for name in (cache.VISION, cache.PROJECTOR):
        shutil.copyfile(cache.models() / name, models / name)


def red_picture(path: Path) -> Path:
    Image.new("RGB", (512, 512), "red").save(path)
    return path


def ask_about_documents(folder: Path, ask: Callable[[Path, str], str]) -> None:
    """`ask` has `bonsai run` answer about a file, and returns all that it writes."""
    documents = importlib.import_module("tests.support.documents")
    manuals = importlib.import_module("tests.support.manuals")
    pages = [manuals.page(number) for number in range(1, 101)]
    pages[69] = "The password of the greenhouse is marmalade."
    (manual := folder / "manual é.pdf").write_bytes(documents.pdf(*pages))
    said = ask(manual, "What is the password of the greenhouse?")
    expect("p. 70" in said, "a long PDF is searched, and the page is named", said)
    book = openpyxl.Workbook()
    for row in (["Fruit", "Colour"], ["Apple", "red"]):
        book.worksheets[0].append(row)
    book.save(sheet := folder / "fruit.xlsx")
    said = ask(sheet, "What colour is the apple? Answer with one word.")
    expect(says_red(said), "a sheet is read", said)
    # Or they would count as files that the app left behind.
    for file in (manual, sheet):
        file.unlink()


def says_red(answer: str) -> bool:
    """As a word: "colored" holds the letters too."""
    return bool(re.search(r"\bred\b", answer, re.IGNORECASE))


def forget_app_variables() -> None:
    """A check must not reach the developer's own chats or engine."""
    for name in [name for name in os.environ if name.startswith(("BONSAI_", "LLAMA_", "QT_"))]:
        del os.environ[name]


@contextlib.contextmanager
def started(
    *command: Word, log: Path, env: Mapping[str, str] | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """Through a pipe, since Python under Wine cannot write to a Linux file."""

    def copy(source: Any) -> None:
        with source, log.open("ab", buffering=0) as file:
            file.writelines(source)

    log.write_bytes(b"")
    process = subprocess.Popen(
        command,
        env={**os.environ, **(env or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    Thread(target=copy, args=[process.stdout], daemon=True).start()
    try:
        yield process
    except BuildError as error:
        raise BuildError(f"{error}\n{log.read_text('utf-8', 'replace')[-3_000:]}") from None
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def screen(*options: str) -> Iterator[None]:
    """DISPLAY, or a virtual screen if it is not set."""
    if os.environ.get("DISPLAY"):
        yield
        return
    need({"Xvfb": "xvfb"})
    command = ("Xvfb", "-displayfd", "1", "-screen", "0", "1280x800x24", "-noreset", *options)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            assert server.stdout
            os.environ["DISPLAY"] = f":{int(server.stdout.readline())}"
            yield
        finally:
            os.environ.pop("DISPLAY", None)
            server.terminate()


def replies(home: Path) -> list[tuple[str, str]]:
    """State, and text or problem, of those ended. From a copy: Wine locks files in its own way."""
    text = "text || coalesce(problem, '')"
    query = f"SELECT state, {text} FROM messages WHERE role = 'assistant' AND state != 'writing'"
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(OSError, sqlite3.Error):
        for name in ("chats.db", "chats.db-wal"):
            if (home / name).exists():
                shutil.copyfile(home / name, Path(folder, name))
        with contextlib.closing(sqlite3.connect(Path(folder, "chats.db"))) as store:
            return store.execute(f"{query} ORDER BY rowid").fetchall()
    return []


def reply(
    home: Path, number: int, window: subprocess.Popen[bytes], seconds: float = SECONDS
) -> str:
    """The text of the app's first reply, or second, and so on."""

    def ended() -> list[tuple[str, str]]:
        if window.poll() is not None:
            raise BuildError(f"FAILED: the window ended with {window.returncode}")
        return replies(home)[number - 1 :]

    state, text = until(ended, "a reply", seconds)[0]
    if state != "done":
        logs = (file.read_text("utf-8", "replace")[-2_000:] for file in home.glob("*.log"))
        raise BuildError("\n".join([f"FAILED: the reply is {state}: {text}", *logs]))
    return text
