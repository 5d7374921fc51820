"""The released detector's functions, on the library that has replaced it."""

from bonsai_desktop.documents.readers.text import detected_encoding


def utf16(data: bytes) -> str | None:
    found = (detected_encoding(data) or "").lower()
    return found if found.startswith("utf-16") else None


def likeliest(data: bytes) -> str | None:
    return detected_encoding(data)
