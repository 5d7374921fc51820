"""What can be known of the macOS package without a Mac. On one, use --smoke."""

import json
import plistlib
import shutil
from dataclasses import replace
from pathlib import Path

from PIL import Image

from bonsai_desktop.engine.builds import published
from bonsai_desktop.system.edition import STAMP
from installer import libraries
from installer.checks.watching import expect
from installer.freezing import Frozen
from installer.icons import write_icon
from installer.macos.building import info, lay_out
from installer.targets import Target
from installer.tools import BUILD, CACHE, OLDEST_MACOS, ROOT, emptied, put, run, say


def check(target: Target) -> None:
    work = emptied(BUILD / "check-macos")
    for arch in ("arm64", "x64"):
        say(f"macOS {OLDEST_MACOS}, {arch}")
        one = replace(target, arch=arch)
        resolved = libraries.resolve(one, work)
        expect(
            any("pyside6" in line for line in resolved), f"{len(resolved)} locked wheels resolve"
        )
        [engine] = (build for build in published.all_builds() if build.target in one.engines)
        expect(engine.pinned, f"the engine {engine.id} is pinned")
        check_bundle(one, emptied(work / arch))
    with Image.open(write_icon(work / "bonsai.icns", 1024)) as icon:
        expect(icon.format == "ICNS" and len(icon.info["sizes"]) > 4, "the icon has its sizes")
    check_workflows()


def check_bundle(target: Target, work: Path) -> None:
    """PyInstaller makes an .app only on a Mac, so this starts from an outline of one."""
    frozen, written = Frozen(work / "Bonsai.app"), plistlib.dumps(info())
    put(frozen.folder / "Contents/MacOS/bonsai-desktop", "", 0o755)
    frozen.resources.mkdir(parents=True)
    put(work / "engines/one/llama-server", "")
    disk = lay_out(target, frozen, work / "engines", work / "disk")
    app, plist = Frozen(disk / "Bonsai.app"), plistlib.loads(written)
    programs = app.folder / "Contents/MacOS"
    expect(
        (disk / "Applications").readlink() == Path("/Applications"), "there is a place to drag to"
    )
    expect((programs / "bonsai").samefile(programs / plist["CFBundleExecutable"]), "both programs")
    expect((app.resources / "engines/one/llama-server").exists(), "the engine is a resource")
    stamp = json.loads((app.resources / STAMP).read_bytes())
    expect(target.package(".dmg").name.endswith(stamp["package"]), "the stamp names this .dmg")
    types = {name for kind in plist["CFBundleDocumentTypes"] for name in kind["LSItemContentTypes"]}
    own = {kind["UTTypeIdentifier"] for kind in plist["UTImportedTypeDeclarations"]}
    expect({"public.png", "public.heic", *own} <= types, "Info.plist opens pictures and models")
    expect(plist.get("NSMicrophoneUsageDescription"), "it says what the microphone is for")


def check_workflows() -> None:
    folder = CACHE / "actionlint"
    if not (program := shutil.which("actionlint") or shutil.which(folder / "bin" / "actionlint")):
        source = ("--override-channels", "--channel", "conda-forge")
        run(
            "micromamba", "create", "--yes", "--prefix", folder, *source, "actionlint", "shellcheck"
        )
        program = str(folder / "bin" / "actionlint")
    workflows = sorted(ROOT.glob(".github/workflows/*.yml"))
    said = run(program, "-shellcheck", Path(program).with_name("shellcheck"), *workflows, cwd=ROOT)
    expect(not said, f"actionlint passes {len(workflows)} workflows", said)
