import os
from dataclasses import replace

import pytest

from bonsai_desktop.engine.builds import inventory, published
from bonsai_desktop.engine.builds.choice import to_get
from bonsai_desktop.models import catalogue
from tests.support.asking import ask
from tests.support.computers import ARC, IRIS, RADEON, RTX_2060S, RTX_4070, computer, mac, nvidia
from tests.support.headers import write_model, write_variant
from tests.support.scripted import CUDA, VULKAN

CUDA_12, CUDA_13 = ("vulkan", "cuda-12"), ("vulkan", "cuda-13")
RTX_5090 = nvidia("RTX 5090", 32607, 31000, "12.0")
GTX_1080 = nvidia("GTX 1080 Ti", 11264, 10000, "6.1", "581.57")

# (computer, the engine for Bonsai 2 27B, the engine for Bonsai 2 9B)
COMPUTERS = [
    (computer("windows", 32, RTX_4070), "win-x64", "win-cuda-13.3-x64"),
    (computer("windows", 16, IRIS, RTX_2060S), "win-x64", "win-cuda-13.3-x64"),
    (computer("windows", 64, RTX_5090), "win-x64", "win-cuda-13.3-x64"),
    (computer("windows", 16, replace(RTX_4070, driver="566.36")), *["win-cuda-12.4-x64"] * 2),
    (computer("windows", 16, replace(RTX_4070, driver="537.13")), *["win-vulkan-x64"] * 2),
    (computer("windows", 64, replace(RTX_5090, driver="572.16")), *["win-vulkan-x64"] * 2),
    (computer("windows", 16, GTX_1080), *["win-cuda-12.4-x64"] * 2),
    (computer("windows", 16, nvidia("GTX 1660", 6144, 5500, "7.5")), *["win-cuda-13.3-x64"] * 2),
    (computer("windows", 16, nvidia("RTX 3050", 4096, 3800, "8.6")), *["win-cuda-13.3-x64"] * 2),
    (computer("windows", 32, RADEON, runtimes=("vulkan", "rocm")), *["win-vulkan-x64"] * 2),
    (computer("windows", 32, ARC), *["win-vulkan-x64"] * 2),
    (computer("windows", 8, IRIS), *["win-vulkan-x64"] * 2),
    (computer("windows", 4), *["win-cpu-x64"] * 2),
    (computer("windows", 16, arch="arm64"), *["win-cpu-arm64"] * 2),
    (computer("linux", 32, RTX_4070), *["ubuntu-vulkan-x64"] * 2),
    (computer("linux", 32, RTX_4070, runtimes=CUDA_13), *["linux-cuda-13.3-x64"] * 2),
    (computer("linux", 32, RTX_5090, runtimes=CUDA_12), *["linux-cuda-12.8-x64"] * 2),
    (
        computer("linux", 32, replace(GTX_1080, driver="535.2"), runtimes=CUDA_12),
        *["linux-cuda-12.4-x64"] * 2,
    ),
    (computer("linux", 32, RADEON, runtimes=("vulkan", "rocm")), *["ubuntu-vulkan-x64"] * 2),
    (computer("linux", 32, RADEON, runtimes=("rocm",)), *["ubuntu-rocm-7.2-x64"] * 2),
    (computer("linux", 32, ARC, runtimes=("sycl",)), *["ubuntu-x64"] * 2),
    (computer("linux", 8, arch="arm64", glibc="2.39"), *["ubuntu-arm64"] * 2),
    (computer("linux", 8, glibc="2.31"), None, None),
    (mac("M4 Pro", 24, os_version="15.5"), *["macos-arm64"] * 2),
    (mac("M1", 8, os_version="13.6"), None, None),
    (computer("macos", 16, os_version="13.6"), *["macos-x64"] * 2),
]


def header(name):
    return catalogue.named(name).variants[0].header


@pytest.mark.parametrize(("hardware", "for_27b", "for_9b"), COMPUTERS)
def test_the_engine_to_get(hardware, for_27b, for_9b):
    best = [
        [b.target for b in to_get(header(m), hardware)] for m in ("bonsai-2-27b", "bonsai-2-9b")
    ]
    assert [targets[0] if targets else None for targets in best] == [for_27b, for_9b]
    assert to_get(header("bonsai-8b"), hardware)[-1].id == "conda-forge-cpu"


def test_builds_without_a_hash_are_not_offered():
    unpinned = {build.target for build in published.all_builds() if not build.pinned}
    assert unpinned <= {
        "win-sycl-x64",
        "win-cuda-13.4-arm64",
        "ubuntu-sycl-fp16-x64",
        "ubuntu-sycl-fp32-x64",
    }
    assert not unpinned & {
        build.target for build in published.offered(computer("windows", 32, ARC))
    }


def test_windows_cuda_brings_its_runtime_and_the_patched_engine_has_two_sources(monkeypatch):
    monkeypatch.delenv("BONSAI_ENGINE_MIRROR")
    monkeypatch.delenv("HF_ENDPOINT")
    cuda = published.by_id("prism-b12178-03ec600-win-cuda-13.3-x64")
    assert [archive.name[:6] for archive in cuda.archives] == ["llama-", "cudart"]
    assert len(cuda.archives[0].pins) >= 2
    assert published.by_id("bundle-20261015c-win-x64").release.urls("a.zip") == (
        "https://github.com/professorpalmer/bonsai-ada-surgery/releases/download/bundle-20261015c/a.zip",
        "https://huggingface.co/CaryPalmer/Ternary-Bonsai-2-27B-262k-GGUF/resolve/f0ecff7/a.zip",
    )


async def test_the_order_in_which_engines_are_looked_for(
    scripted, home, tmp_path, open_services, monkeypatch
):
    async def used():
        services = await open_services()
        await ask(services)
        return services.engine.running.attempt.route.build.program

    write_model(home.models / "m.gguf")
    brewed = scripted.at(tmp_path / "brew")
    monkeypatch.setattr(inventory, "usual_folders", lambda: [brewed.folder])
    assert await used() == brewed.program
    on_path = scripted.at(tmp_path / "path")
    monkeypatch.setenv("PATH", f"{on_path.folder}{os.pathsep}{os.environ['PATH']}")
    assert await used() == on_path.program
    bundled = scripted.install()
    (tmp_path / "resources").mkdir()
    home.engines.rename(tmp_path / "resources" / "engines")
    downloaded = scripted.install()
    assert await used() == downloaded.program
    monkeypatch.setattr(inventory, "resource", lambda name: tmp_path / "resources" / name)
    assert await used() == tmp_path / "resources" / "engines" / bundled.folder.name / "llama-server"
    monkeypatch.setenv("LLAMA_SERVER_BIN", str(brewed.folder))
    assert await used() == brewed.program


async def test_among_installed_builds(scripted, home, open_services):
    async def used(model):
        await ask(services, model=model)
        return services.engine.running.attempt.route.key

    for name in ("bonsai-2-27b", "bonsai-2-9b"):
        write_variant(home.models, entry := catalogue.named(name), entry.variants[0])
    scripted.install("vulkan", devices=[VULKAN])
    scripted.install("cuda", tag="prism-b900", devices=[CUDA])
    scripted.install("cuda", tag="prism-b1000", devices=[CUDA])
    scripted.install("cuda", "tiered", "bundle-1", generation="patched", devices=[CUDA])
    services = await open_services()
    assert await used("bonsai-2-9b") == "prism-b1000-cuda@cuda"
    assert await used("bonsai-2-27b") == "bundle-1-cuda@cuda"
    services.settings.values.engine = "prism-b900-cuda"
    assert await used("bonsai-2-9b") == "prism-b900-cuda@cuda"
