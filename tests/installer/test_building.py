"""The quick parts of packaging. `python dev.py package TARGET --check` tries whole packages."""

import io
import os
import re
import shutil
import subprocess
import sys
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest

from bonsai_desktop.cli import doctor
from bonsai_desktop.engine.builds import inventory, published
from bonsai_desktop.engine.builds.build import Family, Origin
from bonsai_desktop.system.processes.ascii_paths import ascii_spelling
from installer import __main__ as packaging
from installer import contents, engines
from installer.checks.macos import check_bundle
from installer.checks.smoke import sees
from installer.inside import setup
from installer.inside.start import keep_libraries_to_ourselves
from installer.targets import COMPILED_ENGINE, NAMES, Target
from installer.tools import DIST, ROOT, BuildError
from tests.support.web import pin_of

LINUX, WINDOWS = Target("linux", "x64"), Target("windows", "x64")


def tarball(**files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(f"llama-1/{name.replace('_', '-')}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


@pytest.fixture
def bundled(tmp_path, monkeypatch):
    """Where the app looks for the engines inside it."""
    monkeypatch.setattr(inventory, "resource", tmp_path.joinpath)
    return tmp_path / "engines"


@pytest.fixture
def pinned(web, tmp_path, monkeypatch):
    """The address on the local mirror of an archive that the Linux engine is pinned to."""
    content = tarball(llama_server=b"\x7fELF", llama_cli=b"\x7fELF", LICENSE=b"MIT")
    [build] = (build for build in published.all_builds() if build.target in LINUX.engines)
    build = replace(build, archives=(replace(build.archives[0], pins=(pin_of(content),)),))
    monkeypatch.setattr(published, "all_builds", lambda: (build,))
    monkeypatch.setattr(engines, "CACHE", tmp_path / "cache")
    web.files[address := f"/engines/{build.release.tag}/{build.archives[0].name}"] = content
    return address


@pytest.mark.parametrize("arch", ["x64", "arm64"])
@pytest.mark.parametrize("name", NAMES)
def test_every_target_has_pinned_engines(name, arch):
    for wanted in {*Target(name, arch).engines} - {COMPILED_ENGINE}:
        assert {b.pinned for b in published.all_builds() if b.target == wanted} == {True}


def test_the_app_finds_the_pinned_engine_that_was_bundled(pinned, bundled, web, tmp_path):
    (tmp_path / "copy.tar.gz").write_bytes(web.files[pinned])
    for given in ([], [], [tmp_path / "copy.tar.gz"]):
        [program] = engines.gather(LINUX, given, bundled)
        [build] = inventory.bundled_builds()
        assert (build.program, build.family, build.origin) == (
            program,
            Family.PRISM,
            Origin.BUNDLED,
        )
        assert {file.name for file in program.parent.iterdir()} == {"llama-server", "LICENSE"}
    assert len(web.ranges(pinned)) == 1


@pytest.mark.parametrize("fault", ["changed", "gone"])
def test_without_the_pinned_archive_nothing_is_built(fault, pinned, bundled, web):
    content = web.files.pop(pinned)
    if fault == "changed":
        web.files[pinned] = content[::-1]
    with pytest.raises(BuildError, match="No package is built without its engine"):
        engines.gather(LINUX, [], bundled)
    assert not inventory.bundled_builds()


def test_an_archive_of_unknown_size_is_known_by_its_hash(pinned, bundled, web, monkeypatch):
    [(build, [cached])] = engines.download(LINUX)
    [archive] = build.archives
    sizeless = replace(archive, pins=(replace(archive.pins[0], size=0),))
    monkeypatch.setattr(published, "all_builds", lambda: (replace(build, archives=(sizeless,)),))
    for given in ([], [cached]):
        engines.gather(LINUX, given, bundled)
        assert [found.id for found in inventory.bundled_builds()] == [build.id]
    assert len(web.ranges(pinned)) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="the check needs Wine")
@pytest.mark.parametrize("served", ["pinned", "nothing", "another file"])
def test_only_a_check_takes_a_substitute_and_only_for_what_is_out_of_reach(
    served, pinned, web, monkeypatch, tmp_path
):
    monkeypatch.setattr(Target, "engines", LINUX.engines)
    monkeypatch.setattr(packaging.cross_compiling, "compiled_engine", lambda: tmp_path)
    if served == "pinned":
        assert packaging.for_checking(WINDOWS, builds=True) == (WINDOWS, [])
    elif served == "nothing":
        del web.files[pinned]
        target, given = packaging.for_checking(WINDOWS, builds=True)
        assert given == [tmp_path]
        assert not target.folder.is_relative_to(DIST)
        monkeypatch.setattr(packaging, "BUILD", tmp_path)
        assert packaging.main(["windows"]) == 1
    else:
        web.files[pinned] = web.files[pinned][::-1]
        with pytest.raises(BuildError, match="not the one Bonsai expected"):
            packaging.for_checking(WINDOWS, builds=True)


def test_the_release_asks_a_model_that_sees(tmp_path):
    workflow = (ROOT / ".github/workflows/package.yml").read_text()
    [model] = re.findall(r"--smoke (\S+)", workflow)
    assert sees(model, tmp_path)
    assert not sees("bonsai-1.7b", tmp_path)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (None, "There is no engine at"),
        (b"words", "not a usable archive"),
        (tarball(README=b""), "There is no llama-server in"),
        (tarball(llama_server=b"MZ"), "not a program for linux"),
    ],
    ids=["missing", "no archive", "no server", "another system's"],
)
def test_a_local_engine_must_be_one(content, said, bundled, tmp_path):
    if content:
        (tmp_path / "given").write_bytes(content)
    with pytest.raises(BuildError, match=said):
        engines.gather(LINUX, [tmp_path / "given"], bundled)


def test_the_nvidia_package_needs_both_engines(bundled, tmp_path):
    with pytest.raises(BuildError, match="once for each"):
        engines.gather(Target("windows-nvidia", "x64"), [tmp_path], bundled)


def test_a_package_never_offers_the_engine_that_it_cannot_fetch(monkeypatch):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    assert {b.release.family for b in published.all_builds.__wrapped__()} == {"prism", "tiered"}


def test_modules_that_are_loaded_by_name_are_packaged():
    modules = contents.app_modules()
    assert {"bonsai_desktop.documents.readers.worker", "bonsai_desktop.owner.background"} <= {
        *modules
    }
    assert "bonsai_desktop.engine.builds.conda" not in modules


def test_of_qts_multimedia_only_recording_and_voices_are_packaged():
    kept = (
        *("Qt/lib/libQt6Multimedia.so.6", "Qt6TextToSpeech.dll", "../pillow.libs/libavif-1.so"),
        *("plugins/texttospeech/qtexttospeech_sapi.dll", "../numpy/__init__.py"),
    )
    ffmpeg = (
        *("Qt/lib/libavcodec.so.61", "swresample-5.dll", "Qt/lib/libavutil.59.dylib"),
        *("Qt/lib/libQt6FFmpegStub-ssl.so.3", "plugins/multimedia/ffmpegmediaplugin.dll"),
    )
    for name in (*kept, *ffmpeg):
        assert contents.is_wanted(f"PySide6/{name}", "site") == (name in kept)
        assert bool(contents.FORBIDDEN.search(f"PySide6/{name}")) == (name in ffmpeg)


async def test_the_doctor_finds_every_part_but_a_broken_one(tmp_path, monkeypatch, bundled):
    (tmp_path / "resvg_py.py").write_text("raise ImportError('not packaged')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    problems = await doctor.check_parts()
    assert {"HEIC", "PDF", "maths", "keyring", "API server", "Python sandbox"} < problems.keys()
    assert {"speech to text", "microphone and voices"} < problems.keys()
    assert {name for name in problems if problems[name]} == {"SVG", "own modules"}
    assert await doctor.check_bundled_engines() == {"engine": "none is inside"}


@pytest.mark.skipif(os.name == "nt", reason="it makes links")
def test_the_macos_bundle_is_laid_out(tmp_path):
    check_bundle(Target("macos", "arm64"), tmp_path)
    assert {path.name for path in (tmp_path / "disk").iterdir()} == {"Bonsai.app", "Applications"}


@pytest.mark.parametrize("path", ["", r"%X%\bin", r"C:\a;;C:\Bonsai tools;"])
def test_the_path_gains_and_loses_only_our_folder(path):
    added = setup.path_with(path, r"C:\Bonsai", wanted=True)
    assert added.split(";")[-1] == r"C:\Bonsai"
    assert setup.path_with(added, r"c:\bonsai", wanted=True) == added
    assert setup.path_with(added, r"C:\Bonsai", wanted=False) == path


@pytest.mark.skipif(os.name == "nt", reason="it makes links")
def test_deleting_the_data_spares_what_is_only_linked(home, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere" / "model.gguf").write_bytes(b"m" * 500)
    (home.models / "linked").symlink_to(tmp_path / "elsewhere")
    home.store.write_bytes(b"c" * 30)
    assert setup.bytes_in(home.root) == 30
    setup.remove_data(home)
    assert not home.root.exists()
    assert (tmp_path / "elsewhere" / "model.gguf").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="it copies a system program")
def test_an_upgrade_ends_only_the_programs_of_its_folder(tmp_path):
    names = ("app/bonsai-desktop", "app/_internal/llama-server", "app/other", "app2/bonsai-desktop")
    processes = []
    for program in (tmp_path / name for name in names):
        program.parent.mkdir(exist_ok=True)
        processes.append(
            subprocess.Popen(["sleep", "60"], executable=shutil.copy("/bin/sleep", program))
        )
    closed = setup.close_programs_in(tmp_path / "app")
    codes = [process.poll() for process in processes]
    for process in processes:
        process.kill()
        process.wait()
    assert closed
    assert codes == [-15, -9, None, None]


@pytest.mark.skipif(sys.platform != "linux", reason="only there is the path a variable")
@pytest.mark.parametrize("before", [None, "/opt/cuda/lib"])
def test_children_get_the_library_path_that_the_person_had(before, monkeypatch):
    inherited = {"LD_LIBRARY_PATH": "/app/_internal", "_PYI_ARCHIVE_FILE": "/app/bonsai"}
    monkeypatch.setattr(os, "environ", inherited | {"LD_LIBRARY_PATH_ORIG": before or ""})
    keep_libraries_to_ourselves(Path("/app/_internal"))
    assert os.environ == ({"LD_LIBRARY_PATH": before} if before else {})


def test_an_ascii_spelling_leads_to_the_same_file(tmp_path):
    file = tmp_path / "山 é" / "A long name.gguf"
    file.parent.mkdir()
    file.touch()
    assert ascii_spelling(file).samefile(file)
    assert ascii_spelling(file).name == file.name


def test_children_get_none_of_the_apps_folders_on_their_path(monkeypatch, tmp_path):
    monkeypatch.setenv("LD_LIBRARY_PATH", "")
    monkeypatch.setenv("PATH", os.pathsep.join([str(tmp_path / "pywin32_system32"), "own"]))
    keep_libraries_to_ourselves(tmp_path)
    assert os.environ["PATH"] == "own"
