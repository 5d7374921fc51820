"""Pieces as plain text."""

from collections.abc import Sequence

from bonsai_desktop.markdown.pieces import LINE_BREAK, Kind, Piece, Run, Runs, Style

_PLAIN = "0123456789+-\u2212=()"
# The mark for the rest, and the signs that Unicode has in that place.
_SCRIPTS = {
    Style.RAISED: ("^", str.maketrans(_PLAIN, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾")),
    Style.LOWERED: ("_", str.maketrans(_PLAIN, "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎")),
}


def as_text(pieces: Sequence[Piece]) -> str:
    """Table cells are set apart by tabs."""
    parts: list[str] = []
    for piece in pieces:
        parts.append("\n\n" if piece.first and piece.kind is not Kind.LINE else "\n")
        if piece.marker:
            parts.append(f"{'  ' * (piece.depth - 1)}{piece.marker} ")
        parts.append(_words(piece.runs))
        parts.append("\t".join(_words(cell).replace("\n", " ") for cell in piece.cells))
    return "".join(parts).lstrip("\n")


def written(run: Run) -> str:
    """A formula is its TeX between dollars, and a chip its name between brackets."""
    if Style.CHIP in run.style:
        return f"[{run.text}]"
    dollars = "$" * ((Style.MATHS in run.style) + (Style.DISPLAYED in run.style))
    return dollars + run.text + dollars


def _words(runs: Runs) -> str:
    return "".join(map(plain, runs)).replace(LINE_BREAK, "\n")


def plain(run: Run) -> str:
    """Ten to the sixth must not become 106."""
    text = written(run)
    for style, (mark, signs) in _SCRIPTS.items():
        if style in run.style:
            if not text.strip(_PLAIN):
                return text.translate(signs)
            return mark + (text if len(text) == 1 or text[0] == "[" else f"({text})")
    return text
