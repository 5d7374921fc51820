"""Turns the numbers by which a reply cites its passages into chips that name them."""

from collections.abc import Iterator, Sequence

from bonsai_desktop.chat.citations import citations
from bonsai_desktop.markdown.pieces import Kind, Piece, Run, Runs, Style

# Before the number of a chip's source, in its link. No link that a model writes may begin so.
_SCHEME = "source:"


def with_chips(pieces: list[Piece], labels: Sequence[str]) -> list[Piece]:
    """`labels` has one for each passage that was sent. Any other number stays as it is."""
    if not labels:
        return pieces
    return [
        piece
        if piece.kind is Kind.CODE
        else piece._replace(
            runs=tuple(_runs(piece.runs, labels)),
            cells=tuple(tuple(_runs(cell, labels)) for cell in piece.cells),
        )
        for piece in pieces
    ]


def source_number(link: str) -> int:
    """0 if the link is no chip's."""
    return int(link.removeprefix(_SCHEME)) if link.startswith(_SCHEME) else 0


def _runs(runs: Runs, labels: Sequence[str]) -> Iterator[Run]:
    for run in runs:
        is_prose, at = not (run.link or run.style & (Style.CODE | Style.MATHS)), 0
        for citation in citations(run.text, len(labels)) if is_prose else ():
            before = run.text[at : citation.start]
            for number in citation.numbers:
                yield run._replace(text=before if before.endswith(" ") else f"{before} ")
                yield Run(labels[number - 1], Style.CHIP, f"{_SCHEME}{number}")
                before = ""
            at = citation.end
        if not at or run.text[at:]:
            yield run._replace(text=run.text[at:])
