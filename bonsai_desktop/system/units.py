"""Sizes in the words that a person uses."""

from bonsai_desktop.system.i18n import _

MIB = 1 << 20
GIB = 1 << 30


def size_text(size: float) -> str:
    """A file size, in the decimal units that download pages show."""
    if size >= 999_500_000:
        return _("{size:.1f} GB").format(size=size / 1e9)
    if size >= 999_500:
        return _("{size:.0f} MB").format(size=size / 1e6)
    return _("{size:.0f} KB").format(size=size / 1e3)
