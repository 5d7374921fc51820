"""Line icons (Lucide) in the colour of the text beside them, and the app's own."""

import functools

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon, QPainter, QPixmap, QTransform
from PySide6.QtSvg import QSvgRenderer

from bonsai_desktop.system.resources import resource
from bonsai_desktop.ui.common.mirroring import is_mirrored

# These point along the line of text.
_DIRECTED = ("chevron-left", "chevron-right", "panel-left")


def icon(name: str, colour: str = "") -> QIcon:
    return _icon(name, colour, name in _DIRECTED and is_mirrored())


@functools.cache
def _icon(name: str, colour: str, flipped: bool) -> QIcon:
    drawing = (
        resource("icons", f"{name}.svg").read_bytes().replace(b"currentColor", colour.encode())
    )
    renderer, result = QSvgRenderer(drawing), QIcon()
    for size in (16, 32, 48) if colour else (16, 32, 64, 128, 256):
        pixmap = QPixmap(size, size)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            renderer.render(painter)
        result.addPixmap(pixmap.transformed(QTransform().scale(-1, 1)) if flipped else pixmap)
    return result
