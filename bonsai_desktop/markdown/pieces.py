"""The units that a message is drawn in: a paragraph, a line of code, a table's row."""

from collections.abc import Iterable
from enum import Enum, Flag, auto
from typing import NamedTuple

LINE_BREAK = "\u2028"
# The markers of a task list.
TO_DO, DONE = "☐", "☑"
# By the depth of the list.
BULLETS = "•◦▪"


class Style(Flag):
    PLAIN = 0
    BOLD = auto()
    ITALIC = auto()
    STRUCK = auto()
    CODE = auto()
    # The run's text is TeX, set within the line or, with DISPLAYED, at full height.
    MATHS = auto()
    DISPLAYED = auto()
    RAISED = auto()
    LOWERED = auto()
    # The run's text names a source, and its link is no address.
    CHIP = auto()


class Run(NamedTuple):
    """Text in one style."""

    text: str
    style: Style = Style.PLAIN
    link: str = ""
    # The name of one of the theme's colours.
    colour: str = ""


Runs = tuple[Run, ...]


def prose(runs: Runs) -> str:
    """Without code and formulas."""
    return " ".join(run.text for run in runs if not run.style & (Style.CODE | Style.MATHS))


class Kind(Enum):
    """Of a piece."""

    TEXT = auto()
    # Of plain text.
    LINE = auto()
    HEADING = auto()
    CODE = auto()
    ROW = auto()
    RULE = auto()
    # One displayed formula.
    FORMULA = auto()


class Piece(NamedTuple):
    """A paragraph, a line of code or a table's row."""

    kind: Kind
    runs: Runs = ()
    # How many lists and quotes it stands in, and which of those levels are quotes.
    depth: int = 0
    quotes: tuple[int, ...] = ()
    # A list item's bullet or number.
    marker: str = ""
    # False for what belongs to the piece before: further lines, rows and items of a tight list.
    first: bool = True
    level: int = 0
    # All that follows the fence: the language, and perhaps a title.
    language: str = ""
    cells: tuple[Runs, ...] = ()
    alignments: tuple[str, ...] = ()
    # Its margin, marker and first column are on the right.
    mirrored: bool = False
    # For each digit past the second in the numbers of the items it stands in, that item's level.
    digits: tuple[int, ...] = ()


class BegunList(NamedTuple):
    """What the rest of a list must know of the items before it."""

    # That of its first item.
    number: int
    mirrored: bool


def grouped(pieces: Iterable[Piece]) -> list[list[Piece]]:
    """The lines of one code block or plain text together, and the rows of one table."""
    groups: list[list[Piece]] = []
    for piece in pieces:
        continues = piece.kind is Kind.LINE or (
            piece.kind in (Kind.CODE, Kind.ROW) and not piece.first
        )
        if continues and groups and groups[-1][0].kind is piece.kind:
            groups[-1].append(piece)
        else:
            groups.append([piece])
    return groups
