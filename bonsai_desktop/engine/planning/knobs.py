"""The person's choices for a launch. None, 0 and the empty text mean automatic."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bonsai_desktop.engine.builds.build import Backend
from bonsai_desktop.system.errors import Remedy
from bonsai_desktop.system.fields import Reader, one_of, read_field, switch, whole
from bonsai_desktop.system.i18n import _

RECIPES = ("auto", "exact", "long", "room")
KV_TYPES = ("f16", "q8_0", "q4_0", "q3_0")
# The words that Bonsai 2's template takes. It answers any other with an error.
EFFORTS = ("low", "medium", "xhigh")
# These would unlock the engine, or move it from where the app looks.
_THE_SUPERVISORS = ("--host", "--port", "--api-key", "--api-key-file", "--api-prefix")


@dataclass(frozen=True)
class Knobs:
    """The person's settings for a launch."""

    recipe: str = "auto"
    context: int = 0
    kv_type: str = ""
    flash_attention: bool | None = None
    backend: str = ""
    gpu_layers: int | None = None
    threads: int = 0
    micro_batch: int = 0
    image_tokens: int = 0
    projector_file: str = ""
    projector_on_card: bool | None = None
    draft_tokens: int | None = None
    lookup: bool | None = None
    tier: bool | None = None
    vram_line: int = 0
    vram_margin: int | None = None
    sparse: bool | None = None
    shared_pool: bool | None = None
    packed_mask: bool | None = None
    ram_budget: bool | None = None
    cache_mib: int | None = None
    checkpoints: int | None = None
    effort: str = "medium"
    extra: tuple[str, ...] = ()
    replay: bool | None = None


def _arguments(text: str) -> tuple[str, ...]:
    try:
        words = shlex.split(text.replace("\\", "\\\\") if os.name == "nt" else text)
    except ValueError as error:
        raise ValueError(_("a list of arguments in which every quote is closed")) from error
    if taken := [word for word in words if word.replace("_", "-") in _THE_SUPERVISORS]:
        raise ValueError(_("a list without {flag}, which Bonsai sets").format(flag=taken[0]))
    return tuple(words)


# Knob: how it is read, and the variable that overrules the panel.
SPECS: dict[str, tuple[Reader, str]] = {
    "recipe": (one_of(*RECIPES), ""),
    "context": (whole(256, 1 << 24), "BONSAI_CTX"),
    "kv_type": (one_of(*KV_TYPES), "BONSAI_CTK"),
    "flash_attention": (switch, ""),
    "backend": (one_of(*Backend), ""),
    "gpu_layers": (whole(0, 999), ""),
    "threads": (whole(1, 1_024), "BONSAI_THREADS"),
    "micro_batch": (whole(32, 8_192), "BONSAI_UBATCH"),
    "image_tokens": (whole(64, 16_384), ""),
    "projector_file": (str, "BONSAI_MMPROJ"),
    "projector_on_card": (switch, "BONSAI_MMPROJ_GPU"),
    "draft_tokens": (whole(0, 16), "BONSAI_SPEC"),
    "lookup": (switch, "BONSAI_LOOKUP"),
    "replay": (switch, "BONSAI_RS_REPLAY"),
    "tier": (switch, "BONSAI_TIER"),
    "vram_line": (whole(16_384, 1 << 24), "BONSAI_KV_VRAM_CELLS"),
    "vram_margin": (whole(0, 1 << 20), "BONSAI_VRAM_MARGIN"),
    "sparse": (switch, "BONSAI_SPARSE"),
    "shared_pool": (switch, "BONSAI_SHARED_POOL"),
    "packed_mask": (switch, "LLAMA_ARG_KQ_MASK_PACKED"),
    "ram_budget": (switch, "BONSAI_RAM_BUDGET"),
    "cache_mib": (whole(-1, 1 << 24), "LLAMA_ARG_CACHE_RAM"),
    "checkpoints": (whole(0, 1_024), "LLAMA_ARG_CTX_CHECKPOINTS"),
    "effort": (one_of(*EFFORTS), "BONSAI_EFFORT"),
    "extra": (_arguments, ""),
}


def overruled(environment: Mapping[str, str]) -> dict[str, str]:
    """Knob to variable, for each that is set."""
    found = {
        knob: name for knob, (_read, name) in SPECS.items() if environment.get(name, "").strip()
    }
    if environment.get("GGML_CUDA_SHARED_POOL"):
        # It reaches the engine as it is, so the plan has to count on it.
        found["shared_pool"] = "GGML_CUDA_SHARED_POOL"
    return found


def read_knobs(panel: Mapping[str, str], environment: Mapping[str, str]) -> Knobs:
    """A bad value is named."""
    texts = {knob: (label_of(knob), text) for knob, text in panel.items() if knob in SPECS}
    texts |= {knob: (name, environment[name]) for knob, name in overruled(environment).items()}
    values: dict[str, Any] = {
        knob: read_field(label, SPECS[knob][0], text, Remedy.MEMORY_SETTINGS)
        for knob, (label, text) in texts.items()
        if text.strip()
    }
    return Knobs(**values)


def label_of(knob: str) -> str:
    return {
        "recipe": _("Recipe"),
        "context": _("Context, tokens"),
        "kv_type": _("K/V precision"),
        "flash_attention": _("Flash attention"),
        "backend": _("Backend"),
        "gpu_layers": _("Layers on the card"),
        "threads": _("Threads"),
        "micro_batch": _("Micro-batch"),
        "image_tokens": _("Tokens for a picture"),
        "projector_file": _("Projector file"),
        "projector_on_card": _("Image reader on the card"),
        "draft_tokens": _("Drafted tokens"),
        "lookup": _("Lookup drafting"),
        "replay": _("Rollback by replay"),
        "tier": _("Tiered K/V"),
        "vram_line": _("VRAM line, tokens"),
        "vram_margin": _("VRAM margin, MiB"),
        "sparse": _("Sparse reads"),
        "shared_pool": _("Shared pool"),
        "packed_mask": _("Packed mask"),
        "ram_budget": _("RAM budget"),
        "cache_mib": _("Prompt cache, MiB"),
        "checkpoints": _("Checkpoints"),
        "effort": _("Thinking effort"),
        "extra": _("Extra arguments"),
    }[knob]
