"""Pieces as what a voice should say: no code, marks or sources."""

import re
from collections.abc import Sequence

from bonsai_desktop.markdown.as_text import plain
from bonsai_desktop.markdown.pieces import LINE_BREAK, Kind, Piece, Run, Runs, Style

_UNSAID = Style.CHIP | Style.STRUCK


def as_speech(pieces: Sequence[Piece]) -> list[str]:
    """A paragraph, an item or a table's row at a time, so that the voice pauses between them."""
    lines = (
        ", ".join(filter(None, map(_said, piece.cells or [piece.runs])))
        for piece in pieces
        if piece.kind is not Kind.CODE
    )
    return [line for line in lines if re.search(r"\w", line)]


def _said(runs: Runs) -> str:
    return " ".join("".join(map(_word, runs)).replace(LINE_BREAK, " ").split())


def _word(run: Run) -> str:
    if run.style & _UNSAID:
        return ""
    if Style.MATHS in run.style:
        # `x = 4` can be said. TeX's commands cannot.
        return "" if re.search(r"[\\{^_]", run.text) else run.text
    if Style.CODE in run.style:
        # A name within a sentence is a word of it.
        return run.text if re.fullmatch(r"[\w.-]+", run.text) else ""
    return re.sub(r"^\w+://(www\.)?|/.*", "", run.text) if run.text == run.link else plain(run)
