"""A table as a reader hands it over."""

import unicodedata
from dataclasses import dataclass, field

from bonsai_desktop.documents.tables.dates import Day
from bonsai_desktop.documents.tables.numbers import Amount
from bonsai_desktop.documents.tables.table import Doubt


@dataclass(frozen=True, slots=True)
class Typed:
    """A cell that a workbook holds as a number or a date."""

    text: str
    meaning: Amount | Day

    def __str__(self) -> str:
        return self.text


# An empty one is "".
Cell = str | Typed


def tidied(text: str) -> str:
    """What looks the same must compare as equal."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ").strip("\u200b\ufeff")
    return text.strip()


@dataclass
class Grid:
    """Every row is as long as the headings, and none is empty."""

    sheet: str
    headings: list[str]
    rows: list[list[Cell]]
    # Whether the file's own form points to decimal commas, as semicolons do.
    is_continental: bool = False
    doubts: list[Doubt] = field(default_factory=list)
