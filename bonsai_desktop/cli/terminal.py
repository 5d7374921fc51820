"""All that the command writes. Answers go to standard output, and the rest to standard error."""

import io
import os
import re
import sys
from collections.abc import Sequence

from bonsai_desktop.system.errors import BonsaiError

# A colour, a cursor move or a window's title, as a model or a file might spell one.
_SEQUENCE = r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]{0,200}(?:\x07|\x1b\\)"
_UNWANTED = re.compile(rf"{_SEQUENCE}|[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_UNFINISHED = re.compile(
    r"(?:(?:\x1b\[|\x9b)[0-?]{0,40}[ -/]{0,4}|\x1b(?:\][^\x07\x1b\n]{0,200}\x1b?)?)\Z"
)

_status_width = 0


class Pieces:
    """Cleans a text that comes in pieces, which may split an escape code."""

    def __init__(self) -> None:
        self._held = ""

    def feed(self, piece: str) -> str:
        text = self._held + piece
        cut = found.start() if (found := _UNFINISHED.search(text)) else len(text)
        text, self._held = text[:cut], text[cut:]
        return clean(text)

    def end(self) -> str:
        held, self._held = self._held, ""
        return clean(held)


def clean(text: str) -> str:
    return _UNWANTED.sub("", text)


def prepare() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A pipe on Windows would get the old code page, which lacks most letters.
            chosen = stream.isatty() or os.environ.get("PYTHONIOENCODING")
            stream.reconfigure(encoding=None if chosen else "utf-8", errors="replace")


def say(text: str, end: str = "\n") -> None:
    status("")
    print(clean(text), end=end, flush=True)


def note(text: str, end: str = "\n") -> None:
    status("")
    text = clean(text)
    print(f"\x1b[2m{text}\x1b[0m" if _has_colour() else text, end=end, file=sys.stderr, flush=True)


def complain(problem: BonsaiError) -> None:
    status("")
    print(clean(str(problem)), file=sys.stderr, flush=True)


def status(text: str) -> None:
    """One line that the next replaces, on a terminal only. Empty removes it."""
    global _status_width
    if (text or _status_width) and sys.stderr.isatty():
        columns = os.get_terminal_size(sys.stderr.fileno()).columns or 80
        text = " ".join(clean(text).split("\n"))[: columns - 1]
        while _columns(text) >= columns:
            text = text[:-1]
        line = _padded(text, _status_width)
        print(f"\r{line}", end="" if text else "\r", file=sys.stderr, flush=True)
        _status_width = _columns(text)


def table(rows: Sequence[Sequence[object]]) -> str:
    cells = [[" ".join(clean(str(cell)).split()) for cell in row] for row in rows]
    widths = [max(map(_columns, column)) for column in zip(*cells, strict=True)]
    return "\n".join("   ".join(map(_padded, row, widths)).rstrip() for row in cells)


def _columns(text: str) -> int:
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return max(0, wcswidth(text))


def _padded(text: str, columns: int) -> str:
    return text + " " * (columns - _columns(text))


def _has_colour() -> bool:
    # Windows' old console prints the codes instead of obeying them.
    obeys = sys.platform != "win32" or "WT_SESSION" in os.environ
    wanted = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return obeys and wanted and sys.stderr.isatty()
