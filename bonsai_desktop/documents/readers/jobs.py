"""What the app asks of the reading worker."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import NamedTuple

# Starts a text that is to be taken as it is: two byte order marks, which no editor shows.
VERBATIM = "\ufeff\ufeff".encode()

# Raised when the readers give another text or table, so that copies of the old one are not used.
TEXT_VERSION = 2

# Some programs call their delimited text a workbook.
_TABLES = ("csv", "tsv", "xls")
_WEB_PAGES = ("html", "htm", "xhtml")
_TEMPLATES = ("php", "jsp", "asp", "aspx", "cshtml", "erb", "ejs", "hbs", "j2", "jinja", "twig")
_COMPONENTS = ("vue", "svelte", "astro", "jsx", "tsx")


class Form(StrEnum):
    """What a copy of a file is for."""

    SCREEN = "screen"
    VIEW = "view"
    PARTS = "parts"
    SCAN = "scan"
    TEXT = "text"
    FIGURE = "figure"
    PLACES = "places"
    # An item for each table: what is known of it, and its rows.
    TABLES = "tables"
    ROWS = "rows"


class Markup(IntEnum):
    """What a name adds where content cannot tell: the same tags make a page or a program."""

    UNKNOWN = 0
    PAGE = 1
    SOURCE = 2


class Copy(NamedTuple):
    """`measure` is the longest edge for SCREEN, the Markup for TEXT, for TABLES and ROWS
    whether a plain text is a table, and else the area.
    `page` is a figure's number for FIGURE, and for TEXT the last page, or 0 for all.
    """

    form: Form
    measure: int
    page: int = 0


Copies = dict[Copy, list[bytes]]


@dataclass(frozen=True)
class ReadRequest:
    """Copies that the file's kind does not have are left out."""

    wanted: list[Copy]
    markup: Markup = Markup.UNKNOWN


def table_copies(name: str) -> tuple[Copy, Copy]:
    is_table = int(name.rpartition(".")[2].lower() in _TABLES)
    return Copy(Form.TABLES, is_table), Copy(Form.ROWS, is_table)


def markup_of(name: str) -> Markup:
    ending = name.rpartition(".")[2].lower()
    if ending in _WEB_PAGES:
        return Markup.PAGE
    return Markup.SOURCE if ending in _TEMPLATES + _COMPONENTS else Markup.UNKNOWN
