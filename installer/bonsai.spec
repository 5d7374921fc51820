"""The one PyInstaller spec. installer/freezing.py runs it, and says what to build in job.json."""

import importlib.util
import json
import sys
import sysconfig
from pathlib import Path

import PyInstaller
from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

sys.path.insert(0, str(Path(SPECPATH).parent))
from installer import contents

work = Path(DISTPATH).parent
job = json.loads((work / "job.json").read_bytes())
site = Path(sysconfig.get_path("purelib"))

datas = [(str(contents.ROOT / "resources"), "bonsai_desktop/_resources")]
# The hub's package finds its parts by name, at their first use.
modules = [*contents.app_modules(), "huggingface_hub.hf_api", "huggingface_hub.utils"]
for library in contents.WHOLE_LIBRARIES:
    datas += collect_data_files(library)
    modules += collect_submodules(library)
# Some systems do without these.
for library in filter(importlib.util.find_spec, contents.WITH_METADATA):
    datas += copy_metadata(library)
# All of the C++ runtime, since downloaded engines get theirs from here.
runtime = [(str(file), "shiboken6") for file in site.glob("shiboken6/*140*.dll")]

found = Analysis(
    [str(contents.ROOT / "installer" / "inside" / "start.py")],
    pathex=[str(contents.ROOT)],
    binaries=[*runtime, (str(contents.sandbox_program(site)), ".")],
    datas=datas,
    hiddenimports=modules,
    excludes=list(contents.EXCLUDED_MODULES),
    module_collection_mode=dict.fromkeys(contents.LOOSE * (sys.platform == "win32"), "pyc"),
)

files = [entry for entry in found.binaries + found.datas if contents.is_wanted(*entry[:2])]
real = {name for name, source, kind in files if kind != "SYMLINK"}
if sys.platform == "linux":
    files = [entry for entry in files if entry[2] != "SYMLINK" or entry[1] in real]

# Setting Qt up loads it, so start.py does that for the window alone.
scripts = [entry for entry in found.scripts if entry[0] != "pyi_rth_pyside6"]
hook = Path(PyInstaller.__file__).parent / "hooks" / "rthooks" / "pyi_rth_pyside6.py"
pure = [*found.pure, ("pyi_rth_pyside6", str(hook), "PYMODULE")]
(work / "inside.json").write_text(json.dumps([entry[:2] for entry in pure + files]))

code = PYZ(pure)
common = {"exclude_binaries": True, "upx": False}
if sys.platform == "win32":
    common |= {"icon": str(work / "bonsai.ico"), "version": str(work / "version.txt")}
programs = [EXE(code, scripts, name="bonsai-desktop", console=False, **common)]
if sys.platform == "win32":
    # Elsewhere the command is a link to the same program.
    programs.append(EXE(code, scripts, name="bonsai", console=True, **common))
folder = COLLECT(*programs, files, name="bonsai-desktop", upx=False)

if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="Bonsai.app",
        icon=str(work / "bonsai.icns"),
        bundle_identifier=job["info"]["CFBundleIdentifier"],
        info_plist=job["info"],
    )
