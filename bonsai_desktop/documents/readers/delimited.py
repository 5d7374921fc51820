"""Plain text, which may be a table of delimited values."""

from bonsai_desktop.documents.readers.document import Document, flowing


def opened(text: str) -> Document:
    return flowing(text)
