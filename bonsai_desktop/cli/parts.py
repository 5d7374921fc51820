"""A worker: tries each part that the app loads only at its first use, and reports how it went."""

import functools
import importlib
import io
import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path

import bonsai_desktop
from bonsai_desktop.documents.readers.jobs import Copy, Form, Markup, ReadRequest
from bonsai_desktop.documents.readers.worker import read
from bonsai_desktop.documents.speech.model import unsupported
from bonsai_desktop.system import i18n
from bonsai_desktop.system.processes.workers import Report

_PICTURES = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "ICO")
_QT_PLATFORMS = {"win32": ("qwindows",), "darwin": ("qcocoa",), "linux": ("qxcb", "qwayland")}
_QT_VOICES = {"win32": "sapi", "darwin": "speech"}
_RECORDINGS = (("WAV", "PCM_16"), ("MP3", "MPEG_LAYER_III"), ("FLAC", "PCM_16"), ("OGG", "OPUS"))
_HOTKEYS = {"win32": "windows", "darwin": "macos"}
# They need a system or libraries that not everyone has. Their own parts try them.
_NOT_EVERYWHERE = (".speech.sound", ".hotkey.windows", ".hotkey.wayland", ".desktop.portal")
_KEYRINGS = {"win32": "Windows", "darwin": "macOS.api", "linux": "SecretService"}


def work(arguments: list[str], report: Report) -> None:
    """Reports [name, problem] for each; the problem is empty if there is none."""
    for name, attempt in parts().items():
        try:
            attempt()
        except Exception as error:
            report([name, repr(error.__cause__ or error)])
        else:
            report([name, ""])


def parts() -> dict[str, Callable[[], object]]:
    return {
        **{kind: functools.partial(_picture, kind) for kind in _PICTURES},
        "HEIC": _heic,
        "SVG": lambda: _read(b'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'),
        "PDF": _pdf,
        "Word": lambda: _load(".documents.readers.word"),
        "PowerPoint": lambda: _load(".documents.readers.powerpoint"),
        "Excel": _excel,
        "RTF": lambda: _read(rb"{\rtf1 Leaf}"),
        "mail": lambda: _load("olefile", "compressed_rtf", ".documents.readers.outlook"),
        "web pages": lambda: _read(b"<html><p>Leaf</p></html>"),
        "text encodings": lambda: _read("Привет, как дела? Это письмо.".encode("cp1251")),
        "Python sandbox": _sandbox,
        "speech to text": _speech,
        "microphone and voices": _qt_audio,
        "connections": lambda: _load("mcp.client.session", "mcp.client.streamable_http"),
        "global key": lambda: _load(
            f".system.desktop.hotkey.{_HOTKEYS.get(sys.platform, 'wayland')}"
        ),
        "languages": _languages,
        "maths": _maths,
        "code colours": lambda: importlib.import_module("pygments.lexers").get_lexer_by_name("c"),
        "window": _window,
        "keyring": _keyring,
        "API server": lambda: _load(".api.server"),
        "downloads": _downloads,
        "chat search": _chat_search,
        "terminal chat": lambda: _load("prompt_toolkit.history", "prompt_toolkit.output"),
        "NVIDIA cards": lambda: _load("pynvml"),
        "staying awake": lambda: importlib.import_module("wakepy").keep.running,
        "own modules": _own_modules,
    }


def _load(*names: str) -> None:
    for name in names:
        importlib.import_module(name, bonsai_desktop.__name__)


def _require(value: object, missing: str) -> None:
    if not value:
        raise LookupError(missing)


def _read(data: bytes) -> None:
    wanted = [Copy(Form.SCREEN, 16), Copy(Form.TEXT, Markup.UNKNOWN)]
    _require(read(data, ReadRequest(wanted))[1], "nothing was read")


def _written(save: Callable[[io.BytesIO], object]) -> bytes:
    file = io.BytesIO()
    save(file)
    return file.getvalue()


def _picture(kind: str) -> None:
    from PIL import Image

    _read(_written(lambda file: Image.new("RGB", (32, 32), "green").save(file, kind)))


def _heic() -> None:
    """The library only reads, so there is no way to make a sample."""
    _require(importlib.import_module("pi_heif").libheif_info()["decoders"], "no decoder")


def _pdf() -> None:
    import pypdfium2

    document = pypdfium2.PdfDocument.new()
    document.new_page(100, 100)
    _require(pypdfium2.PdfDocument(_written(document.save))[0].render().width, "no page")
    _load(".documents.readers.pdf")


def _excel() -> None:
    import openpyxl

    book = openpyxl.Workbook()
    book.worksheets[0].append(["Leaf", 1])
    _read(_written(book.save))


def _sandbox() -> None:
    from bonsai_desktop.tools.calculating.jobs import Job, Limits
    from bonsai_desktop.tools.calculating.python_worker import run

    job = Job("int(open('six').read()) * 7", Limits(), {}, text_files={"six": "6"})
    answer = run(job, {}, lambda: None).text
    _require(answer == "42", answer)


def _speech() -> None:
    if unsupported():
        return
    import soundfile
    from pywhispercpp.model import Model

    from bonsai_desktop.documents.speech.sound import RATE, Sound

    _require("en" in Model.available_languages(), "whisper.cpp knows no language")
    for kind, codec in _RECORDINGS:
        soundfile.write(file := io.BytesIO(), [0.0] * RATE, RATE, codec, format=kind)
        _require(sum(map(len, Sound(file.getvalue()).pieces())), f"no sound from {codec}")


def _qt_audio() -> None:
    """No microphone is opened."""
    _load("PySide6.QtMultimedia", "PySide6.QtTextToSpeech")
    _require_qt_plugins(f"texttospeech_{_QT_VOICES.get(sys.platform, 'speechd')}")


def _languages() -> None:
    language_of = importlib.import_module("bonsai_desktop.ui.chat.speech_worker").language_of
    folder = Path(str(importlib.import_module("PySide6").__file__)).parent
    for code in i18n.LANGUAGES.keys() - {i18n.ENGLISH}:
        _require(i18n.catalogue(code).gettext("Send") != "Send", f"the catalogue {code}")
        _require([*folder.glob(f"**/translations/qtbase_{code}.qm")], f"Qt's catalogue {code}")
    _require(language_of("Das ist ein kleiner Baum.", ["en", "de"], []) == "de", "py3langid")


def _maths() -> None:
    typesetting = importlib.import_module("bonsai_desktop.ui.markdown.typesetting")
    _require(typesetting.typeset(r"\frac{\alpha}{2}", True), "no drawing")


def _window() -> None:
    _load("PySide6.QtPrintSupport")
    _require_qt_plugins(*_QT_PLATFORMS.get(sys.platform, ()), "qjpeg", "qsvg")


def _require_qt_plugins(*plugins: str) -> None:
    folder = Path(str(importlib.import_module("PySide6").__file__)).parent
    for plugin in plugins:
        _require([*folder.glob(f"**/plugins/*/*{plugin}*")], f"Qt's plugin {plugin}")


def _keyring() -> None:
    """Whether this system's backend is there. Its service is not woken."""
    from importlib.metadata import entry_points

    _require(entry_points(group="keyring.backends"), "no backends are listed")
    _load(f"keyring.backends.{_KEYRINGS.get(sys.platform, 'SecretService')}")
    _load(
        *{"win32": ["win32ctypes.pywin32.win32cred"], "linux": ["secretstorage"]}.get(
            sys.platform, []
        )
    )


def _downloads() -> None:
    import httpx2
    from huggingface_hub import HfApi, RepoFile, set_client_factory

    from bonsai_desktop.system.net import network

    for kind in (importlib.import_module("httpx").Client, httpx2.Client):
        network.make_client(kind, "https://localhost", 1).close()
    _require(all((HfApi, RepoFile, set_client_factory)), "the hub's client")
    _load("socksio")


def _chat_search() -> None:
    import contextlib
    import sqlite3

    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE VIRTUAL TABLE words USING fts5(text)")


def _own_modules() -> None:
    for module in pkgutil.walk_packages(bonsai_desktop.__path__, "bonsai_desktop."):
        if not module.name.endswith(_NOT_EVERYWHERE):
            _load(module.name)
