"""Builds the .dmg for this Mac's processor, and signs and notarises it if it has the keys."""

import os
import plistlib
from pathlib import Path

from bonsai_desktop import __version__
from bonsai_desktop.engine.builds.runtime import mach_o_files
from bonsai_desktop.system.desktop.autostart import MACOS_ID
from installer.freezing import Frozen, freeze
from installer.icons import write_icon
from installer.targets import PICTURES, Target
from installer.tools import OLDEST_MACOS, Word, emptied, run, say

IDENTITY = "BONSAI_MACOS_IDENTITY"
NOTARY = {
    "--apple-id": "BONSAI_APPLE_ID",
    "--team-id": "BONSAI_APPLE_TEAM",
    "--password": "BONSAI_APPLE_PASSWORD",
}
_MODEL_TYPE = f"{MACOS_ID}.gguf"
_ENTITLEMENTS = {
    # ctypes writes the code of its callbacks while the program runs.
    "com.apple.security.cs.allow-unsigned-executable-memory": True,
    "com.apple.security.device.audio-input": True,
}


def build(target: Target, work: Path, engines: Path, programs: list[Path]) -> None:
    write_icon(work / "bonsai.icns", 1024)
    frozen = freeze(target, work, {"info": info()})
    frozen.require_small()
    disk = lay_out(target, frozen, engines, work / "disk")
    _sign(disk / frozen.folder.name, work)
    say("Packing the .dmg")
    image = target.package(".dmg")
    layout = ("-volname", "Bonsai", "-fs", "HFS+", "-format", "UDZO")
    run("hdiutil", "create", "-ov", *layout, "-srcfolder", disk, image)
    if os.environ.get(IDENTITY):
        run("codesign", "--sign", os.environ[IDENTITY], "--timestamp", image)
        _notarise(image)


def info() -> dict[str, object]:
    """Info.plist. "Alternate" offers Bonsai for pictures without taking them from Preview."""
    kinds = (
        ("Picture", "Alternate", sorted({macos for _ending, _media, macos in PICTURES})),
        ("AI model", "Default", [_MODEL_TYPE]),
    )
    return {
        "CFBundleIdentifier": MACOS_ID,
        "CFBundleName": "Bonsai",
        "CFBundleDisplayName": "Bonsai",
        "CFBundleExecutable": "bonsai-desktop",
        "CFBundlePackageType": "APPL",
        "CFBundleShortVersionString": __version__,
        "CFBundleVersion": __version__,
        "LSMinimumSystemVersion": OLDEST_MACOS,
        "LSApplicationCategoryType": "public.app-category.productivity",
        "NSHighResolutionCapable": True,
        "NSLocalNetworkUsageDescription": "To reach a model server that you name in Settings.",
        "NSMicrophoneUsageDescription": "To write down what you dictate. It stays on this Mac.",
        "CFBundleDocumentTypes": [
            {
                "CFBundleTypeName": name,
                "CFBundleTypeRole": "Viewer",
                "LSHandlerRank": rank,
                "LSItemContentTypes": types,
            }
            for name, rank, types in kinds
        ],
        "UTImportedTypeDeclarations": [
            {
                "UTTypeIdentifier": _MODEL_TYPE,
                "UTTypeDescription": "AI model",
                "UTTypeConformsTo": ["public.data"],
                "UTTypeTagSpecification": {"public.filename-extension": ["gguf"]},
            }
        ],
    }


def lay_out(target: Target, frozen: Frozen, engines: Path, disk: Path) -> Path:
    """What the person sees on opening the .dmg: the app, and the folder to drag it to."""
    frozen.take_engines(engines)
    frozen.stamp(target.edition(".dmg"))
    (frozen.folder / "Contents/MacOS/bonsai").symlink_to("bonsai-desktop")
    frozen.folder.rename(emptied(disk) / frozen.folder.name)
    (disk / "Applications").symlink_to("/Applications")
    return disk


def _sign(app: Path, work: Path) -> None:
    """From the inside out. With no identity ad hoc, without which Apple silicon runs nothing."""
    options: list[Word] = ["--force", "--sign", os.environ.get(IDENTITY) or "-"]
    if os.environ.get(IDENTITY):
        entitlements = work / "entitlements.plist"
        entitlements.write_bytes(plistlib.dumps(_ENTITLEMENTS))
        options += ["--timestamp", "--options", "runtime", "--entitlements", entitlements]
    run("xattr", "-cr", app)
    # `--deep` does not look among the resources, where the engine is.
    run("codesign", *options, *mach_o_files(app / "Contents" / "Resources"))
    run("codesign", *options, "--deep", app)
    run("codesign", "--verify", "--deep", "--strict", app)


def _notarise(image: Path) -> None:
    if all(map(os.environ.get, NOTARY.values())):
        say("Waiting for Apple to notarise it")
        keys = (word for flag, name in NOTARY.items() for word in (flag, os.environ[name]))
        print(run("xcrun", "notarytool", "submit", image, *keys, "--wait"))
        run("xcrun", "stapler", "staple", image)
