"""The two releases of the patched engine, as planned for and as scripted engines."""

from pathlib import Path

from bonsai_desktop.engine.builds import evidence, published
from bonsai_desktop.engine.builds.build import Build, Origin
from bonsai_desktop.engine.setup.advice import Advisor

NEWEST, EARLIER = "bundle-20261123", "bundle-20261015c"


def advisor_with(hardware, tag):
    """That release is installed and chosen, if the default for this computer is a patched one."""
    here, release = Path("models"), published.by_id(f"{tag}-win-x64")
    if not release.suits(hardware):
        return Advisor(hardware, here, here)
    build = Build(release.id, release.release.family, Origin.DOWNLOADED, here, tag, "win-x64")
    installed = [(build, published.expected_abilities(release, hardware))]
    return Advisor(hardware, here, here, installed, preferred=build.id)


def as_newest(engine):
    """Gives a scripted engine of the "patched" generation the later patches' strings."""
    for name, strings in (
        ("libllama.so", [evidence.REPLAY]),
        ("libggml-cuda.so", [evidence.TIMED_SPARSE, evidence.LATE_RESERVE]),
    ):
        with (engine.folder / name).open("ab") as library:
            library.write("\0".join(["", *strings]).encode())
    return engine
