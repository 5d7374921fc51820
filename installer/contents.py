"""What goes into a frozen app and what stays out. The spec imports this, so it needs no library."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]

# Each of these may be imported by a library if it is there, and no feature needs it.
EXCLUDED_MODULES = (
    *("bonsai_desktop.engine.builds.conda", "rattler", "hf_xet", "fsspec"),
    *("PyInstaller", "setuptools", "pkg_resources", "distutils", "pip", "pefile"),
    *("tkinter", "PIL.ImageTk", "PIL.ImageQt", "unittest", "pydoc", "pydoc_data", "doctest"),
    *("lib2to3", "curses", "lxml.objectify", "lxml.isoschematron", "huggingface_hub.cli"),
    *("PySide6.QtMultimediaWidgets", "pywhispercpp.examples", "py3langid.train"),
    *("numpy.f2py", "numpy.random", "numpy.testing", "numpy.polynomial", "numpy.distutils"),
    # It would bring GNU Readline, which is under the GPL.
    "readline",
)
# They import their parts by name, or read files beside their code.
WHOLE_LIBRARIES = (
    "py3langid",
    "wakepy",
    "ziamath",
    "ziafont",
    "latex2mathml",
    "pydantic_monty",
    "docx",
)
# On Windows each of the two programs holds all modules, but for these, which lie beside them.
LOOSE = ("pygments", "huggingface_hub", "pydantic", "prompt_toolkit", "mcp", "numpy", "openpyxl")
# It reads its own version there.
WITH_METADATA = ("pywhispercpp",)
# Recording and reading aloud need none of it.
_FFMPEG = r"(?:^|/)(?:lib)?(?:av(?:codec|format|util)|sw(?:resample|scale))[-.]|FFmpegStub"
# The build fails if one of these is found inside.
FORBIDDEN = re.compile(
    r"^(pillow_heif|openai|gguf|rattler|pytest|_pytest|mypy|hypothesis|tests|PyInstaller)\b"
    r"|x265|WebEngine|Qt6?(Qml|Quick)|libreadline|ffmpegmediaplugin|" + _FFMPEG
)

_QT_PLUGIN = re.compile(r"PySide6/(Qt/)?plugins/")
_WANTED_PLUGIN = re.compile(
    r"platforms/(lib)?q(windows|cocoa|xcb|wayland|offscreen)"
    r"|imageformats/(lib)?q(gif|ico|jpeg|svg|tiff|webp|macheif)"
    r"|iconengines/|styles/|printsupport/|xdgdesktopportal|(compose|ibus)platforminput"
    r"|wayland-decoration-client/|libxdg-shell|libqt-plugin-wayland-egl|xcbglintegrations/"
    r"|texttospeech/|multimedia/(lib)?(windows|darwin)mediaplugin"
)
_QT_CATALOGUE = re.compile(r"PySide6/(?:Qt/)?translations/(?:qtbase_(\w+)\.qm)?")
_UNWANTED = re.compile(
    r"Qt6?(Qml|Quick|Pdf|VirtualKeyboard|EglFS|WlShell)|opengl32sw"
    # Part of Windows 10. Under Wine they would be its imitations.
    r"|ucrtbase|api-ms-win|(^|/)icu(uc|in|dt)?\d*\.dll|mscms|" + _FFMPEG,
    re.IGNORECASE,
)
# Small, and missing or differently named on many Linux desktops.
_CARRIED = re.compile(
    r"lib(xcb-(cursor|icccm|keysyms|image|render-util|util)|va(-drm)?(?=\.)|bz2|ffi|python)\b"
)


def app_modules() -> list[str]:
    """All of them, since workers and much else are imported by name."""
    files = (ROOT / "bonsai_desktop").rglob("*.py")
    names = (".".join(file.relative_to(ROOT).with_suffix("").parts) for file in files)
    return sorted({name.removesuffix(".__init__") for name in names} - {*EXCLUDED_MODULES})


def sandbox_program(site: Path) -> Path:
    """Monty runs code in a program of its own, which uv puts beside the libraries."""
    for folder in ("bin", "Scripts"):
        for name in ("monty", "monty.exe"):
            if (site / folder / name).is_file():
                return site / folder / name
    raise FileNotFoundError(f"Monty's program is not in {site}.")


def is_wanted(name: str, source: str) -> bool:
    """`name` is a file's place in the app."""
    name = name.replace("\\", "/")
    if _QT_PLUGIN.match(name):
        return bool(_WANTED_PLUGIN.search(name))
    if catalogue := _QT_CATALOGUE.match(name):
        return bool(catalogue[1]) and (ROOT / "resources" / "locale" / catalogue[1]).is_dir()
    if is_system_library(name, source):
        return bool(_CARRIED.match(name.replace("libpython3", "libpython.")))
    return not _UNWANTED.search(name)


def is_system_library(name: str, source: str) -> bool:
    return bool(re.match(r"(/usr)?/lib", source) and re.fullmatch(r"lib[^/]*\.so[.\d]*", name))
