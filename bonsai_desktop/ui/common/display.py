"""Which kind of desktop the windows are on."""

import os

from PySide6.QtGui import QGuiApplication


def display_system() -> str:
    """One of Qt's platforms, such as "windows", "cocoa", "xcb" or "wayland"."""
    name = QGuiApplication.platformName()
    # An X11 program on a Wayland desktop has no say over other programs' keys and pixels.
    is_guest = name == "xcb" and os.environ.get("XDG_SESSION_TYPE") == "wayland"
    return "wayland" if is_guest or name.startswith("wayland") else name
