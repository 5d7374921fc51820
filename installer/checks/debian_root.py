"""A minimal Debian in a folder: no Python, and only what the package says that it needs."""

import hashlib
import shutil
from pathlib import Path

from installer.tools import CACHE, need, run, say

SUITE = "bookworm"


def debian_with(depends: str) -> Path:
    """Made once. Copy it before changing it."""
    need({"debootstrap": "debootstrap"})
    base = CACHE / SUITE
    if not (base / "complete").exists():
        say("Making a minimal Debian, once")
        shutil.rmtree(base, ignore_errors=True)
        base.mkdir(parents=True)
        run("unshare", "--mount", "debootstrap", "--variant=minbase", SUITE, base)
        (base / "complete").touch()
    root = CACHE / f"{SUITE}-{hashlib.sha256(depends.encode()).hexdigest()[:8]}"
    if not (root / "satisfied").exists():
        say("Adding what the package depends on, once")
        shutil.rmtree(root, ignore_errors=True)
        run("cp", "-a", base, root)
        apt, quiet = ("chroot", root, "apt-get", "--yes"), {"DEBIAN_FRONTEND": "noninteractive"}
        run(*apt, "update")
        run(*apt, "satisfy", "--no-install-recommends", depends, env=quiet)
        run(*apt, "clean")
        (root / "satisfied").touch()
    return root
