"""Finds the models that other apps keep on this computer."""

import contextlib
import json
import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from bonsai_desktop.models.header_cache import HeaderCache
from bonsai_desktop.models.model import Model, Projector
from bonsai_desktop.models.scan import gguf_files, scan
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.home import path_variable
from bonsai_desktop.system.i18n import _

OLLAMA = "Ollama"
# models--owner--repo/snapshots/commit/packing/file
_DEPTH = 4


def places() -> list[tuple[str, Path]]:
    home = Path.home()
    data = {
        "win32": path_variable("APPDATA") or home,
        "darwin": home / "Library" / "Application Support",
    }.get(sys.platform, path_variable("XDG_DATA_HOME") or home / ".local" / "share")
    hub = path_variable("HF_HOME") or home / ".cache" / "huggingface"
    return [
        (_("the bonsai command"), home / ".bonsai" / "models"),
        ("LM Studio", home / ".lmstudio" / "models"),
        ("LM Studio", home / ".cache" / "lm-studio" / "models"),
        ("Jan", data / "Jan" / "data" / "llamacpp" / "models"),
        ("Jan", data / "Jan" / "data" / "models"),
        ("Jan", home / "jan" / "models"),
        ("Hugging Face", path_variable("HF_HUB_CACHE") or hub / "hub"),
        (OLLAMA, path_variable("OLLAMA_MODELS") or home / ".ollama" / "models"),
        (OLLAMA, Path("/usr/share/ollama/.ollama/models")),
    ]


def find_elsewhere(cache: Path) -> list[Model]:
    headers = HeaderCache(cache / "other-headers.json")
    models = [model for app, folder in places() for model in models_of(app, folder, headers)]
    headers.save()
    return [model for model in models if not model.problem]


def models_of(app: str, folder: Path, headers: HeaderCache) -> list[Model]:
    if app == OLLAMA:
        return list(_ollama(folder, headers))
    return scan(gguf_files(folder, _DEPTH), headers, app)


def _ollama(folder: Path, headers: HeaderCache) -> Iterator[Model]:
    """Its files are named by hash; a manifest for each name:tag lists them."""
    with contextlib.suppress(OSError):
        for manifest in sorted(folder.glob("manifests/*/*/*/*")):
            with contextlib.suppress(OSError, ValueError, KeyError, TypeError, BonsaiError):
                blobs = {
                    layer["mediaType"].rpartition(".")[2]: folder / "blobs" / f"sha256-{digest[1]}"
                    for layer in json.loads(manifest.read_bytes())["layers"]
                    if (digest := re.fullmatch(r"sha256:([0-9a-f]+)", layer["digest"]))
                }
                name, eyes = f"{manifest.parent.name}:{manifest.name}", blobs.get("projector")
                projector = (
                    Projector(eyes, eyes.stat().st_size, headers.get(eyes)) if eyes else None
                )
                for model in scan([blobs["model"]], headers, OLLAMA):
                    yield replace(model, name=name.casefold(), title=name, projector=projector)
