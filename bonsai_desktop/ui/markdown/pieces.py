"""The units that a message is drawn in: a paragraph, a line of code, a table's row."""

from enum import Enum, Flag, auto
from typing import NamedTuple


class Style(Flag):
    PLAIN = 0
    BOLD = auto()
    ITALIC = auto()
    STRUCK = auto()
    CODE = auto()


class Run(NamedTuple):
    text: str
    style: Style = Style.PLAIN
    link: str = ""
    # The name of one of the theme's colours.
    colour: str = ""


Runs = tuple[Run, ...]


class Kind(Enum):
    TEXT = auto()
    # Of plain text.
    LINE = auto()
    HEADING = auto()
    CODE = auto()
    ROW = auto()
    RULE = auto()


class Piece(NamedTuple):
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
    language: str = ""
    cells: tuple[Runs, ...] = ()
    alignments: tuple[str, ...] = ()
