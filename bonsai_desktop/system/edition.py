"""What the packaging stamped into this copy. A checkout or a pip install has no stamp."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

from bonsai_desktop.system.resources import resource

STAMP = "edition.json"


@dataclass(frozen=True)
class Edition:
    """Which package this is."""

    # How the name of its installer ends, as "windows-x64-setup.exe".
    package: str
    # Where GitHub describes the newest release. Empty unless the release workflow built this.
    latest_release_url: str = ""

    def installer_name(self, version: str) -> str:
        return f"Bonsai-{version}-{self.package}"


def this_edition() -> Edition | None:
    """Blocking."""
    try:
        return Edition(**json.loads(resource(STAMP).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def is_packaged() -> bool:
    return bool(getattr(sys, "frozen", False))


def window_command() -> list[str]:
    """Opens the window, with no console beside it."""
    program = Path(sys.executable)
    if is_packaged():
        return [str(program.with_stem("bonsai-desktop"))]
    if sys.platform == "win32":
        program = program.with_stem("pythonw")
    return [str(program), "-m", "bonsai_desktop"]
