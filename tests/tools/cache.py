"""The real engine and the sample models that development uses, made once for each user."""

import asyncio
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

from bonsai_desktop.engine.builds import conda, installer, published
from bonsai_desktop.engine.builds.inventory import program_in

TOOLS = Path(__file__).parent
ROOT = Path(os.environ.get("BONSAI_DEV_CACHE") or Path.home() / ".cache" / "bonsai-desktop-dev")

CHAT = "smollm2-135m-q8_0.gguf"
VISION = "smolvlm-256m-q8_0.gguf"
PROJECTOR = "mmproj-smolvlm-256m-f16.gguf"
ONE_BIT = "tiny-random-q1_0.gguf"
HYBRID = "tiny-hybrid.gguf"
HYBRID_PROJECTOR = f"mmproj-{HYBRID}"
OLLAMA = "ollama 0.24.* cpu*"


def models() -> Path:
    """The folder is named after the converters, so that changing one makes its models again."""
    converters = [TOOLS / "make_test_models.py", TOOLS / "make_hybrid_model.py"]
    version = hashlib.sha256(b"".join(path.read_bytes() for path in converters)).hexdigest()[:8]
    folder = ROOT / f"models-{version}"
    if not (folder / "complete").exists():
        print("== Converting the sample models (800 MB to download, once)", flush=True)
        subprocess.run([sys.executable, converters[0], folder], check=True)
        subprocess.run([sys.executable, converters[1], folder / CHAT, folder / HYBRID], check=True)
        (folder / "complete").touch()
    return folder


def engine() -> Path:
    """conda-forge's llama-server, fetched by the app's own installer."""
    build = published.by_id("conda-forge-cpu")
    folder = ROOT / "engines" / build.id
    if not program_in(folder):
        print("== Installing the engine for the tests (about 200 MB, once)", flush=True)
        asyncio.run(installer.install(build, folder.parent, lambda done, total: None))
    return program_in(folder)


def ollama() -> Path:
    """conda-forge's Ollama for the processor, as a real remote server."""
    folder, staging = ROOT / "ollama", ROOT / "ollama.part"
    if not folder.exists():
        print("== Installing Ollama for the tests (80 MB on disk, once)", flush=True)
        shutil.rmtree(staging, ignore_errors=True)
        places = [str(staging), str(folder), str(ROOT / "conda")]
        conda.work([OLLAMA, *places], lambda progress: None)
        staging.rename(folder)
        shutil.rmtree(ROOT / "conda")
    return next(
        path
        for path in folder.rglob("ollama*")
        if path.name in ("ollama", "ollama.exe") and path.is_file()
    )
