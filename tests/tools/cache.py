"""The real engines and the sample models that development uses, made once for each user."""

import asyncio
import functools
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

from bonsai_desktop.engine.builds import conda, installer, published
from bonsai_desktop.engine.builds.build import Backend, Family
from bonsai_desktop.engine.builds.inventory import program_in, require_program_in
from bonsai_desktop.engine.survey import Survey
from bonsai_desktop.system.errors import BonsaiError

TOOLS = Path(__file__).parent
ROOT = Path(os.environ.get("BONSAI_DEV_CACHE") or Path.home() / ".cache" / "bonsai-desktop-dev")
# Best first. BONSAI_DEV_ENGINE names the one to begin with, or any engine's program or folder.
SOURCES = ("prism", "debian", "conda-forge")
ASKED = os.environ.get("BONSAI_DEV_ENGINE", "").strip() or SOURCES[0]
ONLY_THE_OLD_ENGINE = "Using conda-forge's llama.cpp, which is older than the engines that ship."

CHAT = "smollm2-135m-q8_0.gguf"
VISION = "smolvlm-256m-q8_0.gguf"
PROJECTOR = "mmproj-smolvlm-256m-f16.gguf"
ONE_BIT = "tiny-random-q1_0.gguf"
HYBRID = "tiny-hybrid.gguf"
HYBRID_PROJECTOR = f"mmproj-{HYBRID}"
ROTATED = "smollm2-135m-rotated.gguf"
THINKER = "tiny-thinker.gguf"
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


def embedder(*, multilingual: bool = False) -> Path:
    converter = TOOLS / ("make_multilingual_embedder.py" if multilingual else "make_embedder.py")
    path = ROOT / f"embedder-{hashlib.sha256(converter.read_bytes()).hexdigest()[:8]}.gguf"
    if not path.exists():
        subprocess.run([sys.executable, converter, path], check=True)
    return path


def speech_model() -> Path:
    converter = TOOLS / "make_speech_model.py"
    path = ROOT / f"whisper-tiny-{hashlib.sha256(converter.read_bytes()).hexdigest()[:8]}.bin"
    if not path.exists():
        print("== Converting Whisper tiny (150 MB to download, once)", flush=True)
        ROOT.mkdir(parents=True, exist_ok=True)
        subprocess.run([sys.executable, converter, path], check=True)
    return path


def larger_model() -> Path:
    """For trials outside the test suite."""
    sources = [TOOLS / "make_larger_model.py", TOOLS / "tool_template.jinja"]
    version = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:8]
    path = ROOT / f"larger-{version}" / "smollm2-1.7b-q4_0.gguf"
    if not path.exists():
        print("== Converting SmolLM2-1.7B (3.4 GB to download, once)", flush=True)
        path.parent.mkdir(exist_ok=True)
        subprocess.run([sys.executable, sources[0], path], check=True)
    return path


def more_models() -> Path:
    """Those of `make_more_models.py` that the tests use."""
    converter = TOOLS / "make_more_models.py"
    version = hashlib.sha256(converter.read_bytes()).hexdigest()[:8]
    folder = models().with_name(f"more-{models().name}-{version}")
    if not (folder / "complete").exists():
        subprocess.run([sys.executable, converter, folder, models() / CHAT], check=True)
        (folder / "complete").touch()
    return folder


@functools.cache
def engine() -> Path:
    """The nearest to what ships that can be had here, unless BONSAI_DEV_ENGINE says otherwise."""
    if ASKED not in SOURCES:
        return require_program_in(Path(ASKED))
    # One that is here already spares asking for a better one at every run.
    wanted = SOURCES[SOURCES.index(ASKED) : -1]
    for fetch in (False, True):
        for source in wanted:
            if program := {"prism": prism_engine, "debian": debian_engine}[source](fetch=fetch):
                return program
    print(f"== {ONLY_THE_OLD_ENGINE}", flush=True)
    return old_engine()


def prism_engine(*, fetch: bool = True) -> Path | None:
    """PrismML's pinned archive, for the processor or for Metal."""
    pinned = [b for b in published.all_builds() if b.release.family is Family.PRISM]
    if not fetch:
        return next(filter(None, (program_in(ROOT / "engines" / b.id) for b in pinned)), None)
    offered = published.offered(asyncio.run(Survey(ROOT).known()))
    for build in offered:
        if build in pinned and build.backend in (Backend.METAL, Backend.CPU):
            try:
                return _installed(build)
            except BonsaiError as problem:
                print(f"PrismML's engine cannot be had here: {problem.what}", flush=True)
    return None


def debian_engine(*, fetch: bool = True) -> Path | None:
    """Debian testing's llama.cpp, with a Vulkan device that runs on the processor."""
    folder = ROOT / "engines" / "debian"
    possible = shutil.which("apt-get") and shutil.which("patchelf")
    if fetch and possible and not (folder / "complete").exists():
        print("== Getting Debian testing's llama.cpp (260 MB on disk, once)", flush=True)
        shutil.rmtree(folder, ignore_errors=True)
        if not subprocess.call(["bash", TOOLS / "get_debian_engine.sh", folder]):
            (folder / "complete").touch()
    return program_in(folder) if (folder / "complete").exists() else None


def old_engine() -> Path:
    """conda-forge's llama-server, which the app fetches as its last resort."""
    return _installed(published.by_id("conda-forge-cpu"))


def _installed(build: published.Published) -> Path:
    folder = ROOT / "engines" / build.id
    if not program_in(folder):
        print(f"== Installing the engine {build.id} (once)", flush=True)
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


def hunspell() -> Path:
    """conda-forge's Hunspell with its English dictionaries, as a real checker for Linux."""
    folder, staging = ROOT / "hunspell", ROOT / "hunspell.part"
    if not folder.exists():
        print("== Installing Hunspell for the tests (once)", flush=True)
        shutil.rmtree(staging, ignore_errors=True)
        places = [str(staging), str(folder), str(ROOT / "hunspell-packages")]
        conda.work(["hunspell-en", *places], lambda progress: None)
        staging.rename(folder)
        shutil.rmtree(ROOT / "hunspell-packages")
    return folder
