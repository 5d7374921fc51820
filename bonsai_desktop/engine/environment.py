"""The engine's environment. It reads LLAMA_ARG_* as flags, so a leftover one would change it."""

import fnmatch
import os
import sys
from collections.abc import Mapping
from pathlib import Path

_ENGINE_VARIABLES = ("LLAMA_*", "GGML_*", "MTMD_*")
# Listed in docs/engines.md.
_DOCUMENTED = (
    "LLAMA_ARG_CACHE_RAM",
    "LLAMA_ARG_CTX_CHECKPOINTS",
    "LLAMA_ARG_KQ_MASK_PACKED",
    "GGML_CUDA_*",
    "GGML_VK_VISIBLE_DEVICES",
    "GGML_VK_DISABLE_*",
)
_NOT_THE_ENGINES_BUSINESS = ("HF_TOKEN", "LLAMA_SERVER_BIN")
# A Vulkan build loads every driver as it starts, also where it is to use none of them.
WITHOUT_GRAPHICS = {"VK_LOADER_DRIVERS_DISABLE": "*"}
# The engine reads this one whatever its environment says.
SYSTEM_CONFIG = Path("/etc/llama.cpp/config.ini")
# Flags outrank that file. These undo what in it would write chats down or reach out.
OVER_SYSTEM_CONFIG = {
    "--log-prompts-dir": ("",),
    "--log-file": (os.devnull,),
    "--verbosity": ("3",),
    "--no-agent": (),
    "--mcp-servers-config": ("",),
    "--mcp-servers-json": ("",),
    "--offline": (),
}


def base() -> dict[str, str]:
    """Blocking."""
    withheld = {*ignored(), *_NOT_THE_ENGINES_BUSINESS}
    inherited = {name: value for name, value in os.environ.items() if name not in withheld}
    # Only where there is such a file, since drivers keep their own things in those folders.
    inherited |= dict.fromkeys(config_files(), os.devnull)
    # CUDA numbers the fastest card first unless told to count as NVML does.
    return {"CUDA_DEVICE_ORDER": "PCI_BUS_ID"} | inherited


def for_engine(planned: Mapping[str, str]) -> dict[str, str]:
    """Blocking. What the person set by hand wins over the plan."""
    return {**planned, **base()}


def config_files() -> dict[str, Path]:
    """Blocking. The person's own settings for llama.cpp, by the variable that leads to each."""
    if sys.platform == "win32":
        folders = {name: os.environ.get(name, "") for name in ("PROGRAMDATA", "APPDATA")}
    else:
        usual = Path.home() / ".config"
        folders = {"XDG_CONFIG_HOME": os.environ.get("XDG_CONFIG_HOME") or str(usual)}
    files = {name: Path(f, "llama.cpp", "config.ini") for name, f in folders.items() if f}
    return {name: file for name, file in files.items() if os.access(file, os.F_OK)}


def has_system_config() -> bool:
    """Blocking."""
    return sys.platform != "win32" and os.access(SYSTEM_CONFIG, os.F_OK)


def applied() -> dict[str, str]:
    """Engine variables that the person set and that reach the engine."""
    return {name: value for name, value in os.environ.items() if _matches(name, _DOCUMENTED)}


def ignored() -> list[str]:
    return sorted(
        name
        for name in os.environ
        if _matches(name, _ENGINE_VARIABLES)
        and not _matches(name, (*_DOCUMENTED, *_NOT_THE_ENGINES_BUSINESS))
    )


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)
