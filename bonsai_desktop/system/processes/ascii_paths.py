"""For programs that open files by the Windows code page, and so cannot reach `C:\\Users\\山`."""

import ctypes
import sys
from pathlib import Path

_LONGEST_PATH = 32_768


def ascii_spelling(path: Path) -> Path:
    """Blocking. The same place, with Windows' short names for the parts that are not ASCII.

    A part has a short name only once it exists, and only on a disk that keeps them, so the
    result may still not be ASCII. Other systems need none.
    """
    if str(path).isascii():
        return path
    spelled = Path(path.anchor)
    for part in path.parts[bool(path.anchor) :]:
        short = part if part.isascii() else _short_name(spelled / part)
        spelled /= short if short.isascii() else part
    return spelled


def _short_name(path: Path) -> str:
    if sys.platform == "win32":
        found = ctypes.create_unicode_buffer(_LONGEST_PATH)
        if ctypes.WinDLL("kernel32").GetShortPathNameW(str(path), found, _LONGEST_PATH):
            return Path(found.value).name
    return path.name
