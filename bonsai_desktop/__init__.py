"""Bonsai Desktop: private chat with local models."""

from bonsai_desktop import _compat

__version__ = "0.1.0"

_compat.install()
