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

    @property
    def is_document(self) -> bool:
        return bool(self.page_tokens)

    @property
    def chosen_pages(self) -> range:
        first, last = self.page_range or (1, len(self.page_tokens))
        return range(first, last + 1)

    @staticmethod
    def from_dict(facts: dict[str, Any]) -> "Attachment":
        typed: dict[str, Any] = {
            k: tuple(v) if isinstance(v, list) else v for k, v in facts.items()
        }
        return Attachment(**typed)
