"""What can be built."""

import platform
import sys
from dataclasses import dataclass
from pathlib import Path

from bonsai_desktop import __version__
from bonsai_desktop.system.edition import Edition
from bonsai_desktop.system.i18n import gettext_noop
from installer.tools import DIST

NAMES = ("windows", "windows-nvidia", "macos", "linux", "linux-nvidia")
# The patched engine for Linux, which has no published archive.
COMPILED_ENGINE = "linux-x64"
HOST_SYSTEM = {"win32": "windows", "darwin": "macos"}.get(sys.platform, sys.platform)
HOST_ARCH = "arm64" if platform.machine().lower() in ("arm64", "aarch64") else "x64"
# What "Open with" offers Bonsai for: an ending, its media type, and its type on macOS.
PICTURES = (
    ("png", "image/png", "public.png"),
    ("jpg", "image/jpeg", "public.jpeg"),
    ("jpeg", "image/jpeg", "public.jpeg"),
    ("webp", "image/webp", "org.webmproject.webp"),
    ("gif", "image/gif", "com.compuserve.gif"),
    ("bmp", "image/bmp", "com.microsoft.bmp"),
    ("tif", "image/tiff", "public.tiff"),
    ("tiff", "image/tiff", "public.tiff"),
    ("heic", "image/heif", "public.heic"),
    ("heif", "image/heif", "public.heif"),
    ("avif", "image/avif", "public.avif"),
    ("svg", "image/svg+xml", "public.svg-image"),
)
SUMMARY = gettext_noop("Chat in private with AI models on your own computer")


@dataclass(frozen=True)
class Target:
    name: str
    arch: str
    # Stamped into the package for its update check.
    latest_release_url: str = ""
    folder: Path = DIST

    @property
    def system(self) -> str:
        return self.name.partition("-")[0]

    @property
    def engines(self) -> tuple[str, ...]:
        """Their `target` in resources/engines.toml, or COMPILED_ENGINE."""
        return {
            "windows": ("win-vulkan-x64",),
            "windows-nvidia": ("win-vulkan-x64", "win-x64"),
            "macos": (f"macos-{self.arch}",),
            "linux": (f"ubuntu-vulkan-{self.arch}",),
            "linux-nvidia": ("ubuntu-vulkan-x64", COMPILED_ENGINE),
        }[self.name]

    @property
    def endings(self) -> tuple[str, ...]:
        kinds = {"windows": ("-setup.exe",), "macos": (".dmg",), "linux": (".deb", ".tar.gz")}
        return kinds[self.system]

    def edition(self, ending: str) -> Edition:
        return Edition(f"{self.name}-{self.arch}{ending}", self.latest_release_url)

    def package(self, ending: str) -> Path:
        return self.folder / self.edition(ending).installer_name(__version__)


def target_here(name: str, latest_release_url: str = "") -> Target:
    """Windows on ARM runs the x64 package."""
    return Target(name, "x64" if name.startswith("windows") else HOST_ARCH, latest_release_url)
