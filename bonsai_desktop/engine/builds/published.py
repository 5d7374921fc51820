"""The builds that can be downloaded, from `resources/engines.toml`, and which suit a computer."""

import functools
import json
import os
from dataclasses import dataclass, field
from typing import Any

from bonsai_desktop.engine.builds.build import Abilities, Backend, Device, Family, title_of
from bonsai_desktop.engine.builds.evidence import CUDA_STRINGS, DRAFT_HEAD, FLASH_TAKES_VALUE
from bonsai_desktop.engine.hardware import Gpu, Hardware, version
from bonsai_desktop.models.catalogue import hub_url
from bonsai_desktop.models.formats import Format
from bonsai_desktop.system.edition import is_packaged
from bonsai_desktop.system.net.downloads import Pin
from bonsai_desktop.system.resources import read_toml, resource

_BACKEND_VENDORS = {
    Backend.CUDA: "nvidia",
    Backend.METAL: "apple",
    Backend.ROCM: "amd",
    Backend.SYCL: "intel",
}


@dataclass(frozen=True)
class Release:
    """One version of a family of builds."""

    family: Family
    tag: str
    formats: frozenset[Format]
    rotation: int
    repo: str = ""
    hub_repo: str = ""
    hub_revision: str = ""
    keep: tuple[str, ...] = ()
    package: str = ""
    # Stands in for a size that is not known.
    about_bytes: int = 0
    # A newer release of its family is the default, and this one is kept as the step back.
    superseded: bool = False

    def urls(self, archive: str) -> tuple[str, ...]:
        base = _mirror() or f"https://github.com/{self.repo}/releases/download"
        second = [hub_url(self.hub_repo, self.hub_revision, archive)] if self.hub_repo else []
        return (f"{base}/{self.tag}/{archive}", *second)

    @property
    def listing_url(self) -> str:
        """Where GitHub states each archive's current size and digest."""
        if mirror := _mirror():
            return f"{mirror}/{self.tag}/release.json"
        return f"https://api.github.com/repos/{self.repo}/releases/tags/{self.tag}"


@dataclass(frozen=True)
class Archive:
    name: str
    pins: tuple[Pin, ...]


@dataclass(frozen=True)
class Needs:
    """What a computer must have. Empty means no demand."""

    os: str = ""
    arch: str = ""
    os_version: str = ""
    glibc: str = ""
    runtime: str = ""
    driver: str = ""
    compute: str = ""
    compute_below: str = ""
    card_name: str = ""


@dataclass(frozen=True)
class Published:
    """A build that can be downloaded."""

    release: Release
    target: str
    backend: Backend
    archives: tuple[Archive, ...] = ()
    needs: Needs = field(default_factory=Needs)

    @property
    def id(self) -> str:
        return f"{self.release.tag}-{self.target}"

    @property
    def title(self) -> str:
        return title_of(self.release.family, self.backend)

    @property
    def pinned(self) -> bool:
        return all(archive.pins for archive in self.archives)

    @property
    def size(self) -> int:
        pinned = sum(archive.pins[0].size for archive in self.archives if archive.pins)
        return pinned or self.release.about_bytes

    @property
    def size_is_known(self) -> bool:
        return bool(self.archives) and all(a.pins and a.pins[0].size for a in self.archives)

    def suits(self, hardware: Hardware) -> bool:
        needs = self.needs
        return (
            needs.os in ("", hardware.os)
            and needs.arch in ("", hardware.arch)
            and needs.runtime in ("", *hardware.runtimes)
            and _at_least(hardware.os_version, needs.os_version)
            and _at_least(hardware.glibc, needs.glibc)
            and (self.backend is Backend.CPU or any(map(self.drives, hardware.gpus)))
        )

    def drives(self, gpu: Gpu) -> bool:
        needs = self.needs
        return (
            self.backend is not Backend.CPU
            and _BACKEND_VENDORS.get(self.backend, gpu.vendor) == gpu.vendor
            and needs.card_name in gpu.name
            and version(gpu.driver) >= version(needs.driver)
            and version(gpu.compute) >= version(needs.compute)
            and not (needs.compute_below and version(gpu.compute) >= version(needs.compute_below))
        )


@functools.cache
def _data() -> dict[str, Any]:
    return read_toml("engines.toml")


@functools.cache
def _bundles() -> list[dict[str, Any]]:
    return list(read_toml("recipes.toml")["bundles"])


@functools.cache
def all_builds() -> tuple[Published, ...]:
    data = _data()
    pins = json.loads(resource("engine-pins.json").read_bytes())
    releases = {Family(name): _release(name, row) for name, row in data["families"].items()}
    builds = [
        _build(row, release, pins)
        for row in data["builds"]
        for release in (releases[Family(row["family"])], *map(_earlier, row.get("earlier", ())))
    ]
    if is_packaged():
        # It has an engine inside, and leaves out the library that fetches the last resort.
        return tuple(builds)
    return (*builds, Published(releases[Family.MAINLINE], "cpu", Backend.CPU))


def by_id(build_id: str) -> Published | None:
    return next((build for build in all_builds() if build.id == build_id), None)


def offered(hardware: Hardware) -> list[Published]:
    """The builds that this computer can run, best first."""
    suited = [build for build in all_builds() if build.pinned and build.suits(hardware)]
    gpu = hardware.main_gpu

    def rank(build: Published) -> tuple[bool, bool, int]:
        last_resort = build.release.family is Family.MAINLINE
        return last_resort, not (gpu and build.drives(gpu)), list(Backend).index(build.backend)

    return sorted(suited, key=rank)


def expected_abilities(build: Published, hardware: Hardware) -> Abilities:
    """What a build should turn out to do here, for planning before it is installed."""
    expected, patched = _data()["expected"], build.release.family is Family.TIERED
    prefix = {Backend.METAL: "MTL", Backend.VULKAN: "Vulkan", Backend.ROCM: "ROCm"}
    known = (row["marks"] for row in _bundles() if row["tag"] == build.release.tag)
    patches = (*CUDA_STRINGS, *next(known, ())) if patched else ()
    devices = []
    for number, gpu in enumerate(filter(build.drives, hardware.gpus)):
        # Graphics that share the system's memory get about two thirds of it.
        share = hardware.ram_mib * 2 // 3
        sizes = (share, share) if gpu.integrated else (gpu.vram_mib, gpu.vram_free_mib)
        name = f"{prefix.get(build.backend, build.backend.upper())}{number}"
        devices.append(Device(name, build.backend, gpu.name, *sizes))
    return Abilities(
        flags=frozenset(f"{expected['flags']} {expected['patched_flags'] * patched}".split()),
        kv_types=frozenset(expected["kv_types"] + expected["patched_kv_types"] * patched),
        devices=tuple(devices),
        formats=build.release.formats,
        rotation=build.release.rotation,
        marks=frozenset({FLASH_TAKES_VALUE, DRAFT_HEAD, *patches}),
    )


def pins_in(listing: Any) -> dict[str, Pin]:
    """Archive name to pin, from the answer of GitHub's release API."""
    return {
        asset["name"]: Pin(int(asset["size"]), asset["digest"].removeprefix("sha256:"))
        for asset in listing["assets"]
        if str(asset.get("digest")).startswith("sha256:")
    }


def _mirror() -> str:
    return os.environ.get("BONSAI_ENGINE_MIRROR", "").strip().rstrip("/")


def _at_least(have: str, need: str) -> bool:
    """An unknown version passes: the probe finds out soon enough."""
    return not have or version(have) >= version(need)


def _release(name: str, row: dict[str, Any]) -> Release:
    typed: dict[str, Any] = {
        "formats": frozenset(map(Format, row["formats"])),
        "keep": tuple(row.get("keep", ())),
    }
    return Release(Family(name), **row | typed)


def _earlier(tag: str) -> Release:
    row = _data()["earlier"][tag] | {"tag": tag, "superseded": True}
    family = row.pop("family")
    return _release(family, _data()["families"][family] | row)


def _build(row: dict[str, Any], release: Release, pins: Any) -> Published:
    row = {key: value for key, value in row.items() if key not in ("family", "earlier")}
    names = [name.format(tag=release.tag) for name in row.pop("archives")]
    known = pins.get(release.tag, {})
    archives = [Archive(name, tuple(Pin(**pin) for pin in known.get(name, ()))) for name in names]
    target, backend = row.pop("target"), Backend(row.pop("backend"))
    return Published(release, target, backend, tuple(archives), Needs(**row))
