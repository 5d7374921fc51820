"""What is known of an attached file."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Attachment:
    """A picture, or a document if it has pages."""

    sha256: str
    name: str
    width: int = 0
    height: int = 0
    # The model also gets the picture in enlarged parts.
    small_print: bool = False
    # The estimated tokens of each page's text.
    page_tokens: tuple[int, ...] = ()
    # The pages, counted from 1, that are pictures with no text of their own.
    scans: tuple[int, ...] = ()
    # The first and last page that the person chose to send.
    page_range: tuple[int, ...] = ()
    # The page of each picture within a document, and whether the model gets those pictures.
    figures: tuple[int, ...] = ()
    with_figures: bool = False
    # Pages after the last that were left out, since the person did not wait for them.
    unread_pages: int = 0
    # The model gets passages of it with each question, in place of its text.
    searched: bool = False
    # The person wants all of it read for this message, however long that takes.
    read_all: bool = False
    # The rows of data in a sheet or CSV file, without headings and totals.
    rows: int = 0

    @property
    def is_document(self) -> bool:
        return bool(self.page_tokens)

    @property
    def chosen_pages(self) -> range:
        first, last = self.page_range or (1, len(self.page_tokens))
        return range(first, last + 1)

    @property
    def page_count(self) -> int:
        return len(self.page_tokens) + self.unread_pages

    @property
    def chosen_figures(self) -> list[tuple[int, int]]:
        """The number, counted from 1, and the page of each picture on the chosen pages."""
        return [(n, page) for n, page in enumerate(self.figures, 1) if page in self.chosen_pages]

    def chosen_among(self, pages: int) -> range:
        """A later version of the app may cut the same file into more pages, or fewer."""
        first, last = self.page_range or (1, pages)
        return range(min(first, pages), min(last, pages) + 1)

    @staticmethod
    def from_dict(facts: dict[str, Any]) -> "Attachment":
        typed: dict[str, Any] = {
            k: tuple(v) if isinstance(v, list) else v for k, v in facts.items()
        }
        return Attachment(**typed)
