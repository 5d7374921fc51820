import asyncio
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from bonsai_desktop.engine import survey
from bonsai_desktop.engine.builds.build import Abilities, Backend
from bonsai_desktop.engine.builds.choice import Route
from bonsai_desktop.engine.builds.evidence import devices_in
from bonsai_desktop.engine.hardware import Gpu, looks_integrated
from bonsai_desktop.engine.planning.cards import cards_for
from bonsai_desktop.engine.survey import Survey, graphics, memory, processor
from tests.support.computers import RTX_2060S, RTX_4070, computer


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{content}\n")


async def test_this_computer(tmp_path):
    hardware = await Survey(tmp_path / "not" / "there").now()
    assert 1 <= hardware.cpu_cores <= psutil.cpu_count()
    assert 0 < hardware.ram_free_mib <= hardware.ram_mib <= psutil.virtual_memory().total >> 20
    assert hardware.disk_free_mib > 0
    assert hardware.arch in ("x86_64", "arm64")
    assert hardware.cpu_features


async def test_two_nvidia_cards_and_their_free_memory_as_it_changes(
    nvidia_driver, tmp_path, monkeypatch
):
    looking = Survey(tmp_path)
    hardware = await looking.now()
    assert hardware.gpus[:2] == (RTX_2060S, RTX_4070)
    assert hardware.summary().startswith("GeForce RTX 4070 with 12 GB")
    monkeypatch.setenv("NVML_STUB", "wrap")
    assert (await looking.now()).gpus[0].vram_free_mib == 0


@pytest.mark.parametrize("fault", ["hang", "crash"])
async def test_a_broken_driver_costs_only_the_cards(nvidia_driver, tmp_path, monkeypatch, fault):
    monkeypatch.setenv("NVML_STUB", fault)
    monkeypatch.setattr(survey, "DRIVER_SECONDS", 2)
    looking, turns = asyncio.ensure_future(Survey(tmp_path).now()), 0
    while not looking.done():
        turns += 1
        await asyncio.sleep(0.001)
    assert turns > 20
    assert not any(gpu.compute for gpu in looking.result().gpus)
    assert not [child for child in psutil.Process().children() if "--worker" in child.cmdline()]


def test_a_containers_limits_count(tmp_path):
    group = "sys/fs/cgroup/outer"
    files = {"proc/self/cgroup": "0::/outer/inner", f"{group}/inner/cpu.max": "max 100000"}
    files |= {f"{group}/cpu.max": "100000 100000", f"{group}/memory.max": 300 << 20}
    write(tmp_path, files | {f"{group}/memory.stat": f"anon {100 << 20}\nfile 5"})
    assert processor.usable_cores(tmp_path) == 1
    assert memory.mib(tmp_path)[:2] == (300, 200)


def test_cards_as_linux_lists_them(tmp_path):
    files = {"card0/device/vendor": "0x1002", "card0/device/mem_info_vram_total": 16 << 30}
    files |= {"card0/device/mem_info_vram_used": 1 << 30, "card0/card0-DP-1/status": "connected"}
    files |= {"card1/device/vendor": "0x1002", "card1/device/mem_info_vram_total": 512 << 20}
    write(tmp_path, files | {"card2/device/vendor": "0x1234"})
    assert list(graphics.linux_cards(tmp_path)) == [
        Gpu("amd", "AMD", 16384, 15360),
        Gpu("amd", "AMD", 512, 512, display=False, integrated=True),
    ]


def test_cards_as_windows_lists_them():
    rows = {
        "0000": ("Intel(R) UHD Graphics 770", None),
        "0001": ("AMD Radeon RX 6600", (8 << 30).to_bytes(8, "little")),
        "0002": ("Microsoft Remote Display Adapter", None),
    }
    cards = graphics.windows_cards(
        lambda key, name: rows.get(key[-4:], [None] * 2)[name != "DriverDesc"]
    )
    assert [(c.vendor, c.vram_mib, c.integrated) for c in cards] == [
        ("intel", 0, True),
        ("amd", 8192, False),
    ]


@pytest.mark.parametrize(
    ("name", "integrated"),
    [
        ("AMD Radeon(TM) Graphics", True),
        ("AMD Radeon 890M Graphics (RADV GFX1150)", True),
        ("Intel(R) Arc(TM) Graphics", True),
        ("Intel(R) Arc(TM) 140V GPU", True),
        ("Intel(R) Arc(TM) A770 Graphics", False),
        ("AMD Radeon RX 7600M XT", False),
        ("NVIDIA GeForce RTX 4070 Laptop GPU", False),
        ("AMD Custom GPU 0405 (RADV VANGOGH)", True),
        ("Intel(R) Arc(TM) B390 GPU", True),
        ("Intel(R) Arc(TM) Pro B60 Graphics", False),
        ("Radeon RX Vega 11 Graphics", True),
        ("Radeon RX Vega 56", False),
        ("AMD Radeon Graphics (RADV GFX1201)", False),
        ("Intel(R) Graphics (BMG G21)", False),
    ],
)
def test_built_in_graphics_by_name(name, integrated):
    assert looks_integrated(name) is integrated


def test_only_real_graphics_chips_count_as_devices():
    listing = """Available devices:
      BLAS: MKL (0 MiB, 0 MiB free)
      Vulkan0: llvmpipe (LLVM 15.0.6, 256 bits) (24102 MiB, 24102 MiB free)
      Vulkan1: AMD Radeon RX 7800 XT (RADV NAVI32) (16368 MiB, 15000 MiB free)
      Metal: Apple M1 (5461 MiB, 5460 MiB free)"""
    found = [(device.id, device.backend, device.free_mib) for device in devices_in(listing)]
    assert found == [("Vulkan1", "vulkan", 15000), ("Metal", "metal", 5460)]


@pytest.mark.skipif(sys.platform != "linux", reason="the stub is loaded through LD_LIBRARY_PATH")
async def test_the_driver_outranks_a_guess_at_what_is_built_in(tmp_path, monkeypatch):
    source = Path(__file__).parents[1] / "support/vulkan_loader.c"
    subprocess.run(["gcc", "-shared", "-o", tmp_path / "libvulkan.so.1", source], check=True)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    # With 4 GB set aside for it the chip looks like a card, and a small card like a chip.
    for card, model, size in (("card0", "0x163f", 4 << 30), ("card1", "0x7550", 2 << 30)):
        facts = {"vendor": "0x1002", "device": model, "mem_info_vram_total": size}
        write(tmp_path / card / "device", facts)
    monkeypatch.setattr(graphics, "cards", lambda *_: list(graphics.linux_cards(tmp_path)))
    gpus = (await Survey(tmp_path).now()).gpus
    assert [(gpu.integrated, gpu.vulkan_driver) for gpu in gpus] == [(True, "101"), (False, "102")]


@pytest.mark.parametrize("uma", [0, 1])
def test_the_engine_outranks_the_name(uma):
    name = "AMD Radeon RX 6600" if uma else "AMD Radeon Graphics"
    listing = f"""0.00.020.590 D ggml_vulkan: 0 = {name} (radv) | uma: {uma} | fp16: 1
      Vulkan0: {name} (8192 MiB, 8000 MiB free)"""
    route = Route(None, Abilities(devices=devices_in(listing)), Backend.VULKAN)
    assert cards_for(route, computer("linux", 16), 0).shared is bool(uma)
