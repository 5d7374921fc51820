"""Reads what a build can do out of its own words: version, help, device list and libraries."""

import re
from collections.abc import Iterable
from pathlib import Path

from bonsai_desktop.engine.builds.build import Abilities, Backend, Device
from bonsai_desktop.models.formats import Format
from bonsai_desktop.system.units import MIB

# Marks that the help or the device list gives.
FLASH_TAKES_VALUE = "flash-attn-takes-value"
DRAFT_HEAD = "draft-mtp"
BLAS = "blas"

# Exported names, because the bare type names hide in each other: "q2_0" ends "tq2_0".
_READABLE = "dequantize_row_q4_0"
_ROTATION, _TIED_ROTATION = "prism.hadamard.version", "prism.hadamard.tied_output"
_READERS = {
    "dequantize_row_q1_0": Format.Q1_0,
    "dequantize_row_q2_0": Format.Q2_0,
    "dequantize_row_pq2_0": Format.PQ2_0,
    "dequantize_row_ptq1_0": Format.PTQ1_0,
}
_CORE_STRINGS = (_READABLE, _ROTATION, _TIED_ROTATION, *_READERS)
CUDA_STRINGS = (
    "GGML_CUDA_KV_TIER_STAGING_FRAC",
    "GGML_CUDA_FA_CHUNK",
    "GGML_CUDA_FA_SPARSE_MIN_HOST",
    "GGML_CUDA_SHARED_POOL",
    "bounds int8",
)
# Added after bundle-20261015c. The last is in the core library.
TIMED_SPARSE, LATE_RESERVE = "GGML_CUDA_FA_SPARSE_AUTO", "GGML_CUDA_KV_TIER_DEMOTE_FRAC"
REPLAY = "LLAMA_RS_REPLAY"
PATCH_STRINGS = (*CUDA_STRINGS, TIMED_SPARSE, LATE_RESERVE, REPLAY)

# Build numbers known to read type 42 as groups of 128 and as groups of 64. A build made outside
# git calls itself 0 or 1.
_LEGACY_BUILDS = range(1_000, 9_597)
_FIRST_GROUP_64_BUILD = 10_257
_FIRST_ROTATING_MAINLINE_BUILD = 11_556

_DEVICE = re.compile(r"^\s*([A-Za-z]+)(\d*): (.*) \((\d+) MiB, (\d+) MiB free\)", re.MULTILINE)
_DEVICE_BACKENDS = {
    "cuda": Backend.CUDA,
    "metal": Backend.METAL,
    "mtl": Backend.METAL,
    "vulkan": Backend.VULKAN,
    "rocm": Backend.ROCM,
    "sycl": Backend.SYCL,
}
_UNIFIED_MEMORY = re.compile(r"ggml_vulkan: (\d+) = .* \| uma: ([01]) ")
_SOFTWARE_RENDERER = re.compile(r"llvmpipe|lavapipe|swiftshader|basic render", re.IGNORECASE)


def abilities_from(version: str, help_text: str, devices: str, strings: set[str]) -> Abilities:
    number = build_number(version)
    formats, unsure = _formats(strings, number)
    kv_types = re.search(r"--cache-type-k TYPE.*?allowed values: (.*?)\(default", help_text, re.S)
    seen = {
        FLASH_TAKES_VALUE: re.search(r"--flash-attn \[?on", help_text),
        DRAFT_HEAD: DRAFT_HEAD in help_text,
        BLAS: re.search(r"^\s*BLAS:", devices, re.MULTILINE),
    }
    named = re.search(r"^version: (.*)", version, re.MULTILINE)
    return Abilities(
        version=named[1].strip() if named else "",
        flags=flags_in(help_text),
        kv_types=frozenset(re.findall(r"\w+", kv_types[1]) if kv_types else ("f16",)),
        devices=devices_in(devices),
        formats=frozenset(formats),
        unsure_formats=frozenset(unsure),
        rotation=_rotation(strings, number),
        marks=frozenset({mark for mark in seen if seen[mark]} | strings & {*PATCH_STRINGS}),
    )


def build_number(version: str) -> int:
    match = re.search(r"\(build (\d+)|^version: (\d+) ", version, re.MULTILINE)
    return int(match[1] or match[2]) if match else 0


def flags_in(help_text: str) -> frozenset[str]:
    """Removed flags stay in the help, and are fatal."""
    entries = re.split(r"\n(?=-)", "\n" + help_text)
    live = (entry for entry in entries if "has been removed" not in entry)
    spellings = (re.match(r"(?:--?[a-z][\w-]*,?[ ]*)+", entry) for entry in live)
    return frozenset(f for match in spellings if match for f in re.findall(r"[\w-]+", match[0]))


def devices_in(listing: str) -> tuple[Device, ...]:
    shared = {f"Vulkan{index}": uma == "1" for index, uma in _UNIFIED_MEMORY.findall(listing)}
    return tuple(
        Device(kind + index, backend, name, int(total), int(free), shared.get(kind + index))
        for kind, index, name, total, free in _DEVICE.findall(listing)
        if (backend := _DEVICE_BACKENDS.get(kind.lower())) and not _SOFTWARE_RENDERER.search(name)
    )


def libraries(program: Path, stem: str) -> list[Path]:
    """The build's shared libraries of that name, whatever their prefix and version."""
    folder = program.resolve().parent
    pattern = re.compile(rf"(lib)?{stem}(\.\d+)*\.(so|dll|dylib)(\.\d+)*", re.IGNORECASE)
    for place in (folder, folder.parent / "lib", folder.parent / "lib64"):
        if found := {p.resolve() for p in place.glob(f"*{stem}*") if pattern.fullmatch(p.name)}:
            return sorted(found)
    return []


def core_files(program: Path) -> list[Path]:
    return [program, *libraries(program, "llama"), *libraries(program, "ggml-base")]


def library_strings(program: Path, patched: bool) -> set[str]:
    """The CUDA library is hundreds of megabytes, so only a patched build's is searched."""
    found = _search(core_files(program), (*_CORE_STRINGS, REPLAY))
    if patched:
        found |= _search(libraries(program, "ggml-cuda") or [program], PATCH_STRINGS)
    return found


def _search(files: Iterable[Path], wanted: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for path in files:
        try:
            with path.open("rb") as file:
                overlap = b""
                while block := file.read(MIB):
                    window, overlap = overlap + block, block[-64:]
                    found.update(text for text in wanted if text.encode() in window)
        except OSError:
            continue
    return found


def _formats(strings: set[str], number: int) -> tuple[set[Format], set[Format]]:
    if _READABLE not in strings:
        # A wrapper script, or a program stripped of its names.
        return set(), set(Format)
    formats = {packing for name, packing in _READERS.items() if name in strings}
    if Format.Q2_0 not in formats or Format.PQ2_0 in formats or _ROTATION in strings:
        return formats, set()
    if number >= _FIRST_GROUP_64_BUILD:
        return formats, set()
    if number in _LEGACY_BUILDS:
        return formats - {Format.Q2_0} | {Format.Q2_0_LEGACY}, set()
    return formats - {Format.Q2_0}, {Format.Q2_0, Format.Q2_0_LEGACY}


def _rotation(strings: set[str], number: int) -> int:
    if _ROTATION in strings:
        return 2 if _TIED_ROTATION in strings else 1
    return 2 if _READABLE not in strings and number >= _FIRST_ROTATING_MAINLINE_BUILD else 0
