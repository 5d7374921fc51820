"""A computer, as plain data. `survey` fills it in; the chooser and the planner only read it."""

import re
from dataclasses import asdict, dataclass, field
from typing import Any

from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.units import memory_text

# For when neither the driver nor the engine says. Mesa adds the chip's code name in brackets.
_INTEGRATED = re.compile(
    r"^apple|intel|radeon\W*(tm\W*)?((rx )?vega \d+|graphics|\d{3,4}[ms]\b)|amd custom gpu"
    r"|adreno|mali|tegra|orin|\bgb10\b",
    re.IGNORECASE,
)
_SEPARATE = re.compile(
    r"\barc\b.*\b(a\d{2,3}|b(?!3\d\d)\d{2,3})|vega (56|64)|\b(bmg|dg[12]|navi\d+|gfx120\d)\b",
    re.IGNORECASE,
)
_VENDORS = {
    "nvidia": r"nvidia|geforce|quadro|tesla|\b[rg]tx\b",
    "amd": r"\bamd\b|radeon",
    "intel": r"intel",
    "apple": r"apple",
}


@dataclass(frozen=True)
class Gpu:
    vendor: str
    name: str
    vram_mib: int = 0
    vram_free_mib: int = 0
    compute: str = ""
    driver: str = ""
    display: bool = True
    # It has no memory of its own, and shares the processor's.
    integrated: bool = False
    # Those that hold the most of its memory.
    programs: tuple[str, ...] = field(default=(), compare=False)
    # Vendor and device, as 1002:163f.
    pci_id: str = field(default="", compare=False)
    # A number of the maker's own, which changes with each version.
    vulkan_driver: str = field(default="", compare=False)


@dataclass(frozen=True)
class Hardware:
    os: str
    arch: str
    cpu_cores: int
    ram_mib: int
    ram_free_mib: int
    gpus: tuple[Gpu, ...] = ()
    cpu_name: str = ""
    cpu_features: tuple[str, ...] = ()
    os_version: str = ""
    glibc: str = ""
    # Vendor libraries that load here: vulkan, cuda-12, cuda-13, rocm, sycl.
    runtimes: tuple[str, ...] = ("vulkan",)
    swap_free_mib: int = 0
    disk_free_mib: int = 0

    @property
    def main_gpu(self) -> Gpu | None:
        return max(self.gpus, key=lambda gpu: (not gpu.integrated, gpu.vram_mib), default=None)

    @property
    def signature(self) -> str:
        """Changes with the parts and the driver, not with what is free."""
        cards = [f"{gpu.name}/{gpu.driver}" for gpu in self.gpus]
        return "|".join([self.cpu_name, str(round(self.ram_mib / 1024)), *cards, *self.runtimes])

    def summary(self) -> str:
        gpu = self.main_gpu
        if gpu and not gpu.integrated and gpu.vram_mib:
            chip = _("{card} with {memory}").format(
                card=short_name(gpu.name), memory=memory_text(gpu.vram_mib)
            )
        else:
            chip = self.cpu_name or (gpu.name if gpu else _("No graphics card"))
        return " · ".join([chip, _("{memory} of RAM").format(memory=memory_text(self.ram_mib))])

    def to_dict(self) -> dict[str, Any]:
        """For a report, which has no business naming the person's programs."""
        data = asdict(self)
        for gpu in data["gpus"]:
            del gpu["programs"]
        return data


def short_name(card: str) -> str:
    return re.sub(r"^(NVIDIA|AMD) (?=\D)|\((R|TM)\)", "", card)


def looks_integrated(name: str) -> bool:
    return bool(_INTEGRATED.search(name)) and not _SEPARATE.search(name)


def vendor_of(name: str) -> str:
    known = (vendor for vendor, words in _VENDORS.items() if re.search(words, name, re.IGNORECASE))
    return next(known, "other")


def version(text: str) -> tuple[int, ...]:
    """For comparing: "580" equals "580.0", and an unknown version is the lowest."""
    numbers = [int(number) for number in re.findall(r"\d+", text)]
    return tuple(numbers + [0] * (4 - len(numbers)))
