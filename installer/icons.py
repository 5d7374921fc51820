"""The app's icon in each system's format, drawn from its one SVG."""

import io
from pathlib import Path

import resvg_py
from PIL import Image

from bonsai_desktop.system.resources import resource

SOURCE = resource("icons", "app.svg")


def write_icon(path: Path, size: int) -> Path:
    """An .ico or .icns gets the smaller sizes too."""
    drawn = resvg_py.svg_to_bytes(svg_string=SOURCE.read_text(), width=size, height=size)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.open(io.BytesIO(bytes(drawn))).save(path)
    return path
