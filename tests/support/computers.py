"""Computers that people have."""

from bonsai_desktop.engine.hardware import Gpu, Hardware


def nvidia(name, vram, free, compute, driver="591.86", display=True):
    return Gpu("nvidia", f"NVIDIA GeForce {name}", vram, free, compute, driver, display)


def computer(os, ram_gib, *gpus, arch="x86_64", cores=8, free_mib=None, **more):
    free = free_mib or ram_gib * 1024 * 7 // 10
    return Hardware(os, arch, cores, ram_gib * 1024, free, gpus, **more)


def mac(chip, ram_gib, **more):
    return computer(
        "macos", ram_gib, Gpu("apple", f"Apple {chip}", integrated=True), arch="arm64", **more
    )


IRIS = Gpu("intel", "Intel(R) Iris(R) Xe Graphics", integrated=True)
RADEON = Gpu("amd", "AMD Radeon RX 7800 XT", 16368, 15000)
ARC = Gpu("intel", "Intel(R) Arc(TM) B580 Graphics", 12116, 11000)
RTX_2060S = nvidia("RTX 2060 SUPER", 8192, 7769, "7.5")
RTX_4070 = nvidia("RTX 4070", 12282, 11976, "8.9", display=False)
RTX_4090 = nvidia("RTX 4090", 24564, 23000, "8.9")


def pretend(monkeypatch, hardware):
    async def look(survey):
        survey.latest = hardware
        return hardware

    monkeypatch.setattr("bonsai_desktop.engine.survey.Survey._look", look)
