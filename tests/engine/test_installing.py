import asyncio
import io
import json
import os
import random
import shutil
import struct
import zipfile
from dataclasses import replace

import pytest

from bonsai_desktop.engine.builds import installer, inventory, published, runtime
from bonsai_desktop.engine.status import EngineState
from bonsai_desktop.system.errors import BonsaiError, Remedy
from bonsai_desktop.system.net.download_queue import JobState
from bonsai_desktop.system.resources import resource
from tests.support.asking import ask
from tests.support.headers import write_model
from tests.support.mirror import list_release, publish, tarball
from tests.support.waiting import until
from tests.support.web import pin_of
from tests.tools import cache, refresh_pins


@pytest.fixture
def archive(scripted, tmp_path):
    engine = scripted.at(tmp_path / "release")
    (engine.folder / "ballast").write_bytes(random.Random(0).randbytes(2_000_000))
    return tarball(engine.folder)


def in_engines(home):
    return sorted(path.name for path in home.engines.iterdir())


async def test_nothing_downloads_until_a_message_is_sent(
    archive, web, home, monkeypatch, open_services
):
    build, _path = publish(web, monkeypatch, archive)
    write_model(home.models / "m.gguf", "PQ2_0")
    services = await open_services()
    services.engine.warm(services.library.current())
    assert (await until(lambda: services.engine.status.problem)).remedy is Remedy.GET_ENGINE
    assert not web.requests
    assert (await ask(services)).text == "Hello there."
    assert in_engines(home) == [build.id]


async def test_with_no_archive_in_reach_conda_forge_is_the_last_resort(
    install, home, open_services
):
    install(cache.CHAT)
    services, fractions = await open_services(), []
    services.jobs.progressed.listen(lambda job: fractions.append(job.fraction))
    assert "Paris" in (await ask(services)).text
    assert len(fractions) > 10
    assert fractions[-1] == 1
    assert in_engines(home) == ["conda-forge-cpu"]
    better = await services.engine.missing_builds(services.library.current().header)
    assert {build.release.family for build in better} == {"prism"}
    async with services.engine.unloaded():
        await services.engine.remove_build((await services.engine.installed_builds())[0].build)
    assert in_engines(home) == []


async def test_the_last_resort_is_not_fetched_for_a_file_it_cannot_run(home, open_services):
    write_model(home.models / "m.gguf", "PQ2_0")
    services = await open_services()
    assert "does not have this file" in (await ask(services)).problem.what
    await until(lambda: services.engine.status.state is EngineState.STOPPED)
    assert not services.jobs.all


async def test_pause_restart_resume_and_cancel(archive, web, home, monkeypatch, open_services):
    build, path = publish(web, monkeypatch, archive)
    web.seconds_per_block = 0.03
    services = await open_services()
    job = services.engine.download_build(build)
    await until(lambda: job.done > 200_000)
    services.jobs.pause(job)
    services = await open_services()
    [job] = services.jobs.all
    assert job.state is JobState.PAUSED
    assert await services.engine.installed_builds() == []
    services.jobs.resume(job)
    await until(lambda: job.done > 800_000)
    services = await open_services()
    await services.jobs.all[0].outcome()
    starts = [int((asked or "=0-").split("=")[1][:-1]) for asked in web.ranges(path)]
    assert starts[0] == 0 and starts[1] > 200_000 and starts[2] > 800_000
    assert len(await services.engine.installed_builds()) == 1
    job = services.engine.download_build(build)
    await until(lambda: job.done > 200_000)
    services.jobs.cancel(job)
    await until(lambda: in_engines(home) == [build.id])


async def test_a_replaced_archive_is_installed_only_by_choice_and_by_githubs_digest(
    archive, web, home, monkeypatch, open_services
):
    build, path = publish(web, monkeypatch, b"as first released")
    web.files[path] = archive
    build_manager = (await open_services()).engine._builds
    with pytest.raises(BonsaiError, match="not the one Bonsai expected"):
        await build_manager.download(build).outcome()
    assert (build_manager.replaced, await build_manager.installed()) == ({build.id}, [])
    list_release(web, build.release.tag, {build.archives[0].name: bytes(len(archive))})
    with pytest.raises(BonsaiError, match="not the one Bonsai expected"):
        await build_manager.download(build, as_published_now=True).outcome()
    list_release(web, build.release.tag, {build.archives[0].name: archive})
    await build_manager.download(build, as_published_now=True).outcome()
    assert in_engines(home) == [build.id]


def zipped(*names):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as file:
        for name in names:
            file.writestr(name, "x")
    return data.getvalue()


async def test_the_patched_engine_from_the_hub_without_its_tunnel(web, home, monkeypatch):
    monkeypatch.setattr(inventory, "PROGRAM", "llama-server.exe")
    earlier = published.by_id("bundle-20261015c-win-x64").release
    wanted = ["bin/cublas64_13.dll", "bin/llama-server.exe"]
    content = zipped(*wanted, "bin/cloudflared.exe", "bin/test-backend-ops.exe", "start-server.ps1")
    build, path = publish(web, monkeypatch, content, "win-x64")
    build = replace(build, release=earlier)
    web.files[f"/{earlier.hub_repo}/resolve/f0ecff7/bonsai-bundle-win-x64.zip"] = web.files.pop(
        path
    )
    await installer.install(build, home.engines, lambda done, total: None)
    folder = home.engines / build.id
    assert sorted(p.relative_to(folder).as_posix() for p in folder.glob("**/*.*")) == [
        *wanted,
        "build.json",
    ]


async def test_an_archive_without_a_server_installs_nothing(web, home, monkeypatch):
    build, _path = publish(web, monkeypatch, zipped("ggml-vulkan.dll"))
    with pytest.raises(BonsaiError, match="not usable"):
        await installer.install(build, home.engines, lambda done, total: None)
    assert inventory.find_builds(home.engines, []) == []


def windows_program(path, machine=0x8664, linker=30):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(
        b"MZ".ljust(0x3C, b"\0") + struct.pack("<I4sH20xBB", 64, b"PE", machine, 14, linker)
    )
    return path


def test_the_newest_cpp_runtime_of_the_right_kind_goes_beside_the_engine(tmp_path):
    program = windows_program(tmp_path / "engine" / "llama-server.exe")
    windows_program(tmp_path / "old" / "msvcp140.dll", linker=20)
    windows_program(tmp_path / "old" / "vcomp140.dll")
    windows_program(tmp_path / "old" / "vcruntime140d.dll")
    newest = windows_program(tmp_path / "new" / "msvcp140.dll", linker=44)
    windows_program(tmp_path / "arm" / "msvcp140.dll", machine=0xAA64, linker=50)
    runtime.add_cpp_runtime(program, [tmp_path / name for name in ("old", "new", "arm")])
    assert sorted(p.name for p in program.parent.glob("*.dll")) == ["msvcp140.dll", "vcomp140.dll"]
    assert program.with_name("msvcp140.dll").read_bytes() == newest.read_bytes()


@pytest.mark.skipif(os.name != "posix", reason="stands shell scripts in for Apple's tools")
async def test_macos_clears_quarantine_and_signs_only_what_is_unsigned(tmp_path, monkeypatch):
    (folder := tmp_path / "engine").mkdir()
    for name, content in (
        ("signed", b"\xcf\xfa\xed\xfe"),
        ("plain", b"\xcf\xfa\xed\xfe"),
        ("text", b"x"),
    ):
        (folder / name).write_bytes(content)
    for tool in ("xattr", "codesign"):
        script = f'echo {tool} "$@" >> {tmp_path}/calls\ncase "$*" in --verify*plain) exit 1; esac'
        (tmp_path / tool).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / tool).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    await runtime.approve_for_macos(folder)
    calls = [
        line for line in (tmp_path / "calls").read_text().splitlines() if "--verify" not in line
    ]
    assert calls == [f"xattr -cr {folder}", f"codesign --force --sign - {folder}/plain"]


async def test_refreshing_the_pins_adds_and_never_drops(web, tmp_path):
    path = tmp_path / "pins.json"
    shutil.copyfile(resource("engine-pins.json"), path)
    before, tag = (
        json.loads(path.read_text()),
        published.by_id("prism-b12178-03ec600-ubuntu-x64").release.tag,
    )
    sycl, cpu = (f"llama-{tag}-bin-{target}.zip" for target in ("win-sycl-x64", "win-cpu-x64"))
    list_release(web, tag, {sycl: b"new", cpu: b"replaced"})
    list_release(web, "bundle-20261015c", {})
    list_release(web, "bundle-20261123", {"bonsai-bundle-win-x64.zip": b"sized at last"})
    sized = vars(pin_of(b"sized at last"))
    before["bundle-20261123"]["bonsai-bundle-win-x64.zip"] = [sized | {"size": 0}]
    path.write_text(json.dumps(before))
    before["bundle-20261123"]["bonsai-bundle-win-x64.zip"] = [sized]
    await asyncio.to_thread(refresh_pins.refresh, path)
    for name, content in ((sycl, b"new"), (cpu, b"replaced")):
        before[tag].setdefault(name, []).insert(0, vars(pin_of(content)))
    assert json.loads(path.read_text()) == before
