"""Text that grows at its end: finished blocks are parsed once, and only the last one again."""

from __future__ import annotations

import asyncio
from importlib import import_module
from typing import TYPE_CHECKING, Protocol

from bonsai_desktop.markdown.direction import has_right_to_left, reads_right_to_left
from bonsai_desktop.markdown.pieces import BegunList, Kind, Piece, Run

if TYPE_CHECKING:
    from markdown_it.token import Token

_loaded: set[str] = set()


async def load_parser() -> None:
    """Before a reply is drawn, since importing it takes a tenth of a second."""
    for name in ("bonsai_desktop.markdown.blocks", f"{__package__}.close_open_markup"):
        if name not in _loaded:
            _loaded.add((await asyncio.to_thread(import_module, name)).__name__)


class Growing(Protocol):
    """Parses a text that is still being written."""

    def extend(self, text: str, *, whole: bool) -> tuple[list[Piece], list[Piece]]:
        """Given all the text so far: the pieces newly finished, and those still open."""


class GrowingMarkdown:
    def __init__(self) -> None:
        self._finished = 0
        self._begun: BegunList | None = None
        # The first lines of the open code block or table, if more of it than that is finished.
        self._head = ""
        # The open block's complete lines, which most calls leave as they were.
        self._parsed: tuple[str, list[Token], dict[str, int]] = ("", [], {})

    def extend(self, text: str, *, whole: bool) -> tuple[list[Piece], list[Piece]]:
        # Imported here, so that a window with no reply in it never loads the parser.
        from bonsai_desktop.markdown.blocks import (
            finished_items,
            finished_lines,
            parse,
            pieces_of,
        )
        from bonsai_desktop.markdown.maths import UNDECIDED, before_open_formula
        from bonsai_desktop.ui.markdown.close_open_markup import healed

        finished: list[Piece] = []
        while True:
            rest, env = self._head + text[self._finished :], dict[str, int]()
            # A half line can still turn out to belong to the block before it, so it closes nothing.
            complete, lines = rest[: rest.rfind("\n") + 1], rest.split("\n")
            if complete != self._parsed[0]:
                self._parsed = (complete, parse(complete, env), env)
            _complete, tokens, env = self._parsed
            # Nor does a formula that is not closed: it may yet be a list, or part of a paragraph.
            sure = lines[: env.get(UNDECIDED, -1)]
            starts = [(at, t.map[0]) for at, t in enumerate(tokens) if t.level == 0 and t.map]
            starts = [start for start in starts if start[1] < len(sure)]
            head = ""
            if len(starts) > 1:
                at, line = starts[-1]
                pieces, self._begun = pieces_of(tokens[:at], self._begun), None
            elif items := finished_items(tokens, self._begun, sure):
                pieces, self._begun, line = items
            elif UNDECIDED not in env and (part := finished_lines(tokens)):
                pieces, kept, line = part
                head = "".join(f"{lines[at]}\n" for at in kept)
            else:
                break
            finished += self._new_among(pieces)
            self._finished += sum(map(len, lines[:line])) + line - len(self._head)
            self._head = head
        if UNDECIDED in env and not whole:
            rest = "\n".join([*sure, before_open_formula(lines[len(sure)])])
            tokens = parse(rest[: rest.rfind("\n") + 1])
        tokens = parse(rest if whole else healed(rest, tokens))
        return finished, self._new_among(pieces_of(tokens, self._begun, hurried=not whole))

    def _new_among(self, pieces: list[Piece]) -> list[Piece]:
        from bonsai_desktop.markdown.blocks import without_head

        return without_head(pieces) if self._head else pieces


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
