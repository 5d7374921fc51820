"""Text that grows at its end: finished blocks are parsed once, and only the last one again."""

from typing import Protocol

from bonsai_desktop.ui.markdown.direction import has_right_to_left, reads_right_to_left
from bonsai_desktop.ui.markdown.pieces import Kind, Piece, Run


class Growing(Protocol):
    def extend(self, text: str, *, whole: bool) -> tuple[list[Piece], list[Piece]]:
        """Given all the text so far: the pieces newly finished, and those still open."""


class GrowingMarkdown:
    def __init__(self) -> None:
        self._finished = 0

    def extend(self, text: str, *, whole: bool) -> tuple[list[Piece], list[Piece]]:
        # Imported here, so that a window with no reply in it never loads the parser.
        from bonsai_desktop.ui.markdown.blocks import parse, pieces_of
        from bonsai_desktop.ui.markdown.healing import healed
        from bonsai_desktop.ui.markdown.maths import UNDECIDED, before_open_formula

        rest = text[self._finished :]
        # A half line can still turn out to belong to the block before it, so it closes nothing.
        env: dict[str, int] = {}
        tokens = parse(rest[: rest.rfind("\n") + 1], env)
        starts = [(at, t.map[0]) for at, t in enumerate(tokens) if t.level == 0 and t.map]
        if (undecided := env.get(UNDECIDED)) is not None:
            # Until a formula is closed, its lines may still be a list or the paragraph before.
            starts = [start for start in starts if start[1] < undecided]
            if not whole:
                *lines, opening, _inside = rest.split("\n", undecided + 1)
                rest = "\n".join([*lines, before_open_formula(opening)])
                tokens = parse(rest[: rest.rfind("\n") + 1]) if len(starts) < 2 else tokens
        finished: list[Piece] = []
        if len(starts) > 1:
            at, line = starts[-1]
            finished = pieces_of(tokens[:at])
            open_block = rest.split("\n", line)[line]
            self._finished += len(rest) - len(open_block)
            rest = open_block
            tokens = parse(rest[: rest.rfind("\n") + 1])
        return finished, pieces_of(parse(rest if whole else healed(rest, tokens)))


class GrowingPlainText:
    """What the person typed is shown as typed."""

    def __init__(self) -> None:
        self._finished = 0

    def extend(self, text: str, *, whole: bool) -> tuple[list[Piece], list[Piece]]:
        lines = text[self._finished :].split("\n")
        self._finished = len(text) - len(lines[-1])
        pieces = [
            Piece(
                Kind.LINE,
                (Run(line),),
                mirrored=has_right_to_left(line) and bool(reads_right_to_left([line])),
            )
            for line in lines
        ]
        return pieces[:-1], pieces[-1:]
