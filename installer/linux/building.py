"""Builds the .deb, and the .tar.gz that runs where it is unpacked."""

import platform
import re
import shutil
from pathlib import Path

from bonsai_desktop import __version__
from bonsai_desktop.system import i18n
from bonsai_desktop.system.licences import Licence
from installer import contents, icons
from installer.freezing import Frozen, freeze, inside
from installer.targets import PICTURES, SUMMARY, Target
from installer.tools import ROOT, emptied, files_in, need, put, run, say, size_of

NAME = "bonsai-desktop"
INSTALLED = Path("/opt", NAME)
MODEL_TYPE = "application/x-gguf"
_LIBRARIES = """
libstdc++6 libgomp1 libvulkan1 liblzma5 libzstd1 zlib1g libuuid1 libssl3 libsqlite3-0 libdbus-1-3
libglib2.0-0 libegl1 libgl1 libfontconfig1 libx11-xcb1 libxkbcommon-x11-0 libxcb-shape0
libxcb-randr0 libxcb-render0 libxcb-shm0 libxcb-sync1 libxcb-xfixes0 libwayland-client0
libwayland-cursor0 libwayland-egl1 libgssapi-krb5-2 libpulse0 libdrm2 ca-certificates
"""
_CLOSE = f"""#!/bin/sh
# A running Bonsai saves its work and ends before its files are replaced or removed.
{INSTALLED}/{NAME} --setup close || true
"""
_MODEL_TYPE_XML = f"""<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="{MODEL_TYPE}">
    <comment>AI model</comment>
    <glob pattern="*.gguf"/>
    <magic><match type="string" offset="0" value="GGUF"/></magic>
  </mime-type>
</mime-info>
"""


def build(target: Target, work: Path, engines: Path, programs: list[Path]) -> None:
    need({"dpkg-deb": "dpkg", "strip": "binutils"})
    frozen = freeze(target, work, {})
    (frozen.folder / "bonsai").symlink_to(NAME)
    run("strip", *frozen.folder.glob("*/libpython*"), *_unpatched_modules(frozen.folder))
    carried = [
        Path(source) for name, source in inside(work) if contents.is_system_library(name, source)
    ]
    frozen.require_small()
    for program in programs:
        carried += _add_openmp(program)
    frozen.add_licences([*map(_debian_licence, carried)])
    frozen.take_engines(engines)
    for path in (frozen.folder, *frozen.folder.rglob("*")):
        if not path.is_symlink():
            path.chmod(0o755 if path.is_dir() or path.stat().st_mode & 0o100 else 0o644)
    _write_archive(target, frozen)
    _write_deb(target, frozen, work / "deb")


def _unpatched_modules(folder: Path) -> list[Path]:
    """Stripping breaks those that a wheel has pointed at libraries of its own."""
    modules = {*folder.rglob("*.cpython-*.so"), *folder.rglob("*.abi3.so")}
    return [
        module
        for module in sorted(modules)
        if "lib-dynload" in module.parts or "$ORIGIN" not in run("readelf", "--dynamic", module)
    ]


def depends() -> str:
    """It runs on the C library that it was built with, and on newer ones."""
    return ", ".join([f"libc6 (>= {platform.libc_ver()[1]})", *_LIBRARIES.split()])


def desktop_entry() -> str:
    types = dict.fromkeys([*(media for _ending, media, _macos in PICTURES), MODEL_TYPE])
    fields = {
        "Type": "Application",
        "Name": "Bonsai",
        "Comment": SUMMARY,
        **{f"Comment[{code}]": i18n.catalogue(code).gettext(SUMMARY) for code in i18n.LANGUAGES},
        "Exec": f"{NAME} %F",
        "Icon": NAME,
        "Categories": "Utility;",
        "Keywords": "AI;chat;assistant;",
        "MimeType": "".join(f"{media};" for media in types),
        "StartupWMClass": "Bonsai",
        # A picture viewer stays the first choice for pictures.
        "InitialPreference": "0",
    }
    return "[Desktop Entry]\n" + "".join(f"{key}={value}\n" for key, value in fields.items())


def _add_openmp(program: Path) -> list[Path]:
    """The one library of the engine's that a desktop may lack. It looks beside itself first."""
    name = "libgomp.so.1"
    found = re.search(rf"{re.escape(name)} .*=> (\S+)", run("/sbin/ldconfig", "--print-cache"))
    places = (program.parent, program.parents[1] / "lib")
    if not found or any((place / name).exists() for place in places):
        return []
    shutil.copyfile(found[1], program.with_name(name))
    return [Path(found[1])]


def _debian_licence(library: Path) -> Licence:
    package = run("dpkg-query", "--search", f"*/{library.resolve().name}").partition(":")[0]
    return Licence(package, Path("/usr/share/doc", package, "copyright").read_text("utf-8"))


def _write_archive(target: Target, frozen: Frozen) -> None:
    say("Packing the .tar.gz")
    frozen.stamp(target.edition(".tar.gz"))
    archive = target.package(".tar.gz")
    run("tar", "--owner=0", "--group=0", "-czf", archive, "-C", frozen.folder.parent, NAME)


def _write_deb(target: Target, frozen: Frozen, root: Path) -> None:
    say("Packing the .deb")
    frozen.stamp(target.edition(".deb"))
    (emptied(root) / "opt").mkdir()
    frozen.folder.rename(root / "opt" / NAME)
    share, commands = root / "usr/share", emptied(root / "usr/bin")
    for name in (NAME, "bonsai"):
        (commands / name).symlink_to(INSTALLED / name)
    put(share / "applications" / f"{NAME}.desktop", desktop_entry())
    put(share / "mime/packages" / f"{NAME}.xml", _MODEL_TYPE_XML)
    put(share / "icons/hicolor/scalable/apps" / f"{NAME}.svg", icons.SOURCE.read_text())
    icons.write_icon(share / "icons/hicolor/256x256/apps" / f"{NAME}.png", 256)
    others = f"The licences of what it contains are in {INSTALLED}, and under Help, About.\n"
    put(share / "doc" / NAME / "copyright", f"{(ROOT / 'LICENSE').read_text()}\n{others}")
    control = {
        "Package": NAME,
        "Version": __version__,
        "Architecture": "arm64" if target.arch == "arm64" else "amd64",
        "Maintainer": "The Bonsai Desktop contributors",
        "Section": "utils",
        "Priority": "optional",
        "Installed-Size": size_of(root) // 1024,
        "Depends": depends(),
        "Recommends": "mesa-vulkan-drivers | vulkan-icd, xdg-utils, libcups2, speech-dispatcher",
        "Description": f"{SUMMARY}\n Runs PrismML's Bonsai models, with the engine inside.",
    }
    put(root / "DEBIAN/control", "".join(f"{key}: {value}\n" for key, value in control.items()))
    put(root / "DEBIAN/prerm", _CLOSE, 0o755)
    for folder in (root, *root.glob("**/")):
        folder.chmod(0o755)
    for file in files_in(share):
        file.chmod(0o644)
    run("dpkg-deb", "--root-owner-group", "-Zzstd", "--build", root, target.package(".deb"))
