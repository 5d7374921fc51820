#!/usr/bin/env python3
"""Develop Bonsai Desktop. Needs Python 3.11 or newer, and nothing else.

python dev.py run [ARGUMENT...]   open the app, with an engine and a model; arguments go to it
python dev.py test [ARGUMENT...]  ruff, mypy, import-linter and pytest; arguments go to pytest
python dev.py bench [ROW...]      measure the app beside its peers; --help lists the rows
python dev.py torture [ROW...]    kill, freeze and starve the real app; --help lists the rows
python dev.py fuzz [PARSER...]    fuzz the parsers, on Linux, and see how their cost grows
python dev.py package TARGET      build an installer into dist/; --help lists the options
python dev.py pictures [FOLDER]   take the guide's pictures; with a folder, those of every screen
python dev.py translations        update and compile the catalogues, and list what they lack
python dev.py lock                pin the dependencies of pyproject.toml in requirements.lock
python dev.py pins                refresh the engine archives' hashes from GitHub
"""

from __future__ import annotations

import ctypes
import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
LOCK = ROOT / "requirements.lock"
# How tests/tools/prepare.py says that the hub does not serve Bonsai.
NEEDS_SAMPLES = 3

# What Qt loads on Linux: (Debian and Ubuntu package, Fedora package).
LIBRARIES = {
    "libEGL.so.1": ("libegl1", "libglvnd-egl"),
    "libGL.so.1": ("libgl1", "libglvnd-glx"),
    "libX11-xcb.so.1": ("libx11-xcb1", "libX11-xcb"),
    "libdbus-1.so.3": ("libdbus-1-3", "dbus-libs"),
    "libfontconfig.so.1": ("libfontconfig1", "fontconfig"),
    "libglib-2.0.so.0": ("libglib2.0-0", "glib2"),
    "libgssapi_krb5.so.2": ("libgssapi-krb5-2", "krb5-libs"),
    "libpulse.so.0": ("libpulse0", "pulseaudio-libs"),
    "libva.so.2": ("libva2", "libva"),
    "libva-drm.so.2": ("libva-drm2", "libva"),
    "libxcb-cursor.so.0": ("libxcb-cursor0", "xcb-util-cursor"),
    "libxcb-icccm.so.4": ("libxcb-icccm4", "xcb-util-wm"),
    "libxcb-keysyms.so.1": ("libxcb-keysyms1", "xcb-util-keysyms"),
    "libxcb-randr.so.0": ("libxcb-randr0", "libxcb"),
    "libxcb-shape.so.0": ("libxcb-shape0", "libxcb"),
    "libxcb-sync.so.1": ("libxcb-sync1", "libxcb"),
    "libxcb-xfixes.so.0": ("libxcb-xfixes0", "libxcb"),
    "libxkbcommon-x11.so.0": ("libxkbcommon-x11-0", "libxkbcommon-x11"),
}
XVFB = {"Xvfb": ("xvfb", "xorg-x11-server-Xvfb"), "xauth": ("xauth", "xorg-x11-xauth")}
FOR_DEBIANS_ENGINE = {"patchelf": ("patchelf", "patchelf")} if shutil.which("apt-get") else {}
TEST_PROGRAMS = {
    **XVFB,
    **FOR_DEBIANS_ENGINE,
    "xdotool": ("xdotool", "xdotool"),
    "gcc": ("gcc libc6-dev", "gcc"),
    "git": ("git", "git"),
    "espeak-ng": ("espeak-ng", "espeak-ng"),
    "paplay": ("pulseaudio-utils", "pulseaudio-utils"),
    "pulseaudio": ("pulseaudio", "pulseaudio"),
}


def run(arguments: list[str]) -> int:
    only_asks = bool({"-h", "--help", "--version"} & set(arguments))
    displays = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    headless = sys.platform == "linux" and not any(map(os.environ.get, displays))
    need_system_packages((XVFB if headless else {}) | FOR_DEBIANS_ENGINE)
    if names_a_path(engine := os.environ.get("BONSAI_DEV_ENGINE", "")):
        os.environ["LLAMA_SERVER_BIN"] = engine
    if headless and not only_asks:
        raise SystemExit(
            "There is no display to open the window on. To run it on a virtual one:\n"
            "  xvfb-run -a -s '-screen 0 1280x800x24' python dev.py run"
        )
    install()
    if not only_asks and python("-m", "tests.tools.prepare", "app", allow=NEEDS_SAMPLES):
        install("samples")
        python("-m", "tests.tools.prepare", "samples")
    # From the caller's folder, where the files that it names are.
    app = [str(PYTHON), "-m", "bonsai_desktop", *arguments]
    if os.name == "posix":
        os.execv(PYTHON, app)
    return subprocess.call(app)


def test(arguments: list[str]) -> int:
    prepare_tests()
    python("-m", "ruff", "check")
    python("-m", "ruff", "format", "--check")
    python("-m", "mypy")
    call([str(PYTHON.with_name("lint-imports")), "--no-cache"])
    # Much of the suite waits on other processes, so two at a time pay even on two cores.
    side_by_side = [] if arguments else ["--numprocesses=2", "--dist=loadfile"]
    return python("-m", "pytest", *side_by_side, *arguments)


def bench(arguments: list[str]) -> int:
    prepare_tests()
    return python("-m", "benchmarks", *arguments)


def torture(arguments: list[str]) -> int:
    prepare_tests()
    return python("-m", "tests.torture", *arguments)


def fuzz(arguments: list[str]) -> int:
    install("fuzz")
    return python("-m", "tests.parsers", *arguments)


def package(arguments: list[str]) -> int:
    install("package")
    if {"--check", "--suite"} & set(arguments):
        install("test")
    os.environ["BONSAI_CALLER_FOLDER"] = str(Path.cwd())
    return python("-m", "installer", *arguments)


def pictures(arguments: list[str]) -> int:
    prepare_tests()
    folder = [str(Path(name).absolute()) for name in arguments[:1]]
    return python("-m", "tests.tools.pictures", *folder, *arguments[1:])


def translations(arguments: list[str]) -> int:
    install("test")
    return python("-m", "tests.tools.translations", *arguments)


def lock(arguments: list[str]) -> int:
    if not PYTHON.exists() or python("-m", "pip", "show", "--quiet", "uv", allow=1):
        install("test")
    options = ["--universal", "--all-extras", "--python-version=3.11", "--no-annotate", "--quiet"]
    options += ["--custom-compile-command=python dev.py lock", f"--output-file={LOCK.name}"]
    return python("-m", "uv", "pip", "compile", "pyproject.toml", *options, *arguments)


def pins(arguments: list[str]) -> int:
    install()
    return python("-m", "tests.tools.refresh_pins", *arguments)


def prepare_tests() -> None:
    need_system_packages(TEST_PROGRAMS)
    install("test")
    python("-m", "tests.tools.prepare", "tests")
    # Where Python is told to keep no bytecode, compiling would be half of each process's start.
    python("-m", "compileall", "-q", "bonsai_desktop", "tests")


def install(extra: str = "") -> None:
    """Into .venv, at the locked versions; at once if nothing has changed since last time."""
    wanted = LOCK.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + os.fsencode(ROOT)
    digest = hashlib.sha256(wanted).hexdigest()
    stamp = VENV / f"installed-{extra or 'app'}"
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == digest:
        return
    if not PYTHON.exists() or not any(PYTHON.parent.glob("pip*")):
        say("Making .venv")
        if subprocess.call([sys.executable, "-m", "venv", "--clear", str(VENV)]):
            install_packages([("python3-venv", "python3-pip")])
            call([sys.executable, "-m", "venv", "--clear", str(VENV)])
    say(f"Installing the app{f' and what the {extra} extra needs' if extra else ''}")
    target = f".[{extra}]" if extra else "."
    python("-m", "pip", "install", "--quiet", "--constraint", LOCK.name, "--editable", target)
    stamp.write_text(digest)


def need_system_packages(programs: dict[str, tuple[str, str]]) -> None:
    if sys.platform != "linux":
        return
    missing = [names for library, names in LIBRARIES.items() if not loads(library)]
    missing += [names for program, names in programs.items() if not shutil.which(program)]
    if not any(Path("/usr/share/fonts").rglob("*.[ot]t[fc]")):
        missing.append(("fonts-dejavu-core", "dejavu-sans-fonts"))
    if missing:
        install_packages(missing)


def install_packages(missing: list[tuple[str, str]]) -> None:
    debian, fedora = (" ".join(dict.fromkeys(names)) for names in zip(*missing, strict=True))
    if shutil.which("apt-get"):
        commands = ["apt-get update -qq", f"apt-get install -qq --no-install-recommends {debian}"]
    elif shutil.which("dnf"):
        commands = [f"dnf install -y {fedora}"]
    else:
        raise SystemExit(f"Please install your system's packages for these of Debian's: {debian}")
    if not (hasattr(os, "geteuid") and os.geteuid() == 0):
        line = " && ".join(f"sudo {command}" for command in commands)
        raise SystemExit(f"Some system packages are missing. This installs them:\n  {line}")
    say("Installing system packages")
    os.environ["DEBIAN_FRONTEND"] = "noninteractive"
    for command in commands:
        call(command.split())


def names_a_path(engine: str) -> bool:
    """Rather than one of the sources in tests/tools/cache.py."""
    return engine.strip() not in ("", "prism", "debian", "conda-forge")


def loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def python(*arguments: str, allow: int = 0) -> int:
    return call([str(PYTHON), *arguments], allow)


def call(command: list[str], allow: int = 0) -> int:
    """Ends this program if the command fails in any way but the allowed one."""
    code = subprocess.call(command, cwd=ROOT)
    if code not in (0, allow):
        raise SystemExit(code)
    return code


def say(text: str) -> None:
    print(f"== {text}", flush=True)


COMMANDS: dict[str, Callable[[list[str]], int]] = {
    f.__name__: f
    for f in (run, test, bench, torture, fuzz, package, pictures, translations, lock, pins)
}


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 (this very line has to run on older ones)
        raise SystemExit(f"This needs Python 3.11 or newer, not {sys.version.split()[0]}.")
    if not arguments or arguments[0] not in COMMANDS:
        print(__doc__)
        return 0 if arguments[:1] in (["-h"], ["--help"]) else 2
    engine = ["BONSAI_DEV_ENGINE"] * names_a_path(os.environ.get("BONSAI_DEV_ENGINE", ""))
    for name in ("BONSAI_HOME", "BONSAI_MODELS_DIR", *engine):
        # The steps run in the project's folder, where a relative path would mean another place.
        if os.environ.get(name):
            os.environ[name] = str(Path(os.environ[name]).expanduser().absolute())
    try:
        return COMMANDS[arguments[0]](arguments[1:])
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
