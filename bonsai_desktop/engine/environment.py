"""The engine's environment. It reads LLAMA_ARG_* as flags, so a leftover one would change it."""

import fnmatch
import os
from collections.abc import Mapping
from pathlib import Path

from bonsai_desktop.engine.planning.plan import HOST, Plan

_ENGINE_VARIABLES = ("LLAMA_*", "GGML_*", "MTMD_*")
# Listed in docs/engines.md.
_DOCUMENTED = (
    "LLAMA_ARG_CACHE_RAM",
    "LLAMA_ARG_CTX_CHECKPOINTS",
    "LLAMA_ARG_KQ_MASK_PACKED",
    "GGML_CUDA_*",
    "GGML_VK_VISIBLE_DEVICES",
)
_NOT_THE_ENGINES_BUSINESS = ("HF_TOKEN", "LLAMA_SERVER_BIN")


def base() -> dict[str, str]:
    withheld = {*ignored(), *_NOT_THE_ENGINES_BUSINESS}
    inherited = {name: value for name, value in os.environ.items() if name not in withheld}
    # CUDA numbers the fastest card first unless told to count as NVML does.
    return {"CUDA_DEVICE_ORDER": "PCI_BUS_ID"} | inherited


def for_engine(planned: Mapping[str, str]) -> dict[str, str]:
    """What the person set by hand wins over the plan."""
    return {**planned, **base()}


def applied() -> dict[str, str]:
    """Engine variables that the person set and that reach the engine."""
    return {name: value for name, value in os.environ.items() if _matches(name, _DOCUMENTED)}


def shown_launch(program: Path, plan: Plan) -> tuple[list[str], dict[str, str]]:
    """The arguments and variables with which a person could start the same engine by hand."""
    return [str(program), *plan.arguments, "--host", HOST], {**plan.env, **applied()}


def ignored() -> list[str]:
    return sorted(
        name
        for name in os.environ
        if _matches(name, _ENGINE_VARIABLES)
        and not _matches(name, (*_DOCUMENTED, *_NOT_THE_ENGINES_BUSINESS))
    )


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)
