"""Remembers headers by path, size and date, so that listing models reads no model."""

from pathlib import Path

from bonsai_desktop.models.header import Header, read_header, unreadable
from bonsai_desktop.system.files import fingerprint, read_cache, write_cache

# Raise this whenever `Header` or the way it is read changes.
VERSION = 2


class HeaderCache:
    """For one scan: `save` keeps just the headers that were asked for."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._stored = read_cache(path, VERSION)
        self._asked: dict[str, Header] = {}
        self._read_any = False

    def get(self, file: Path) -> Header:
        try:
            key = fingerprint(file)
        except OSError as error:
            raise unreadable(file.name, error) from error
        if key not in self._asked:
            try:
                self._asked[key] = Header.from_dict(self._stored[key])
            except (KeyError, TypeError, ValueError):
                self._asked[key] = read_header(file)
                self._read_any = True
        return self._asked[key]

    def save(self) -> None:
        if self._read_any or self._asked.keys() != self._stored.keys():
            entries = {key: header.to_dict() for key, header in self._asked.items()}
            write_cache(self._path, VERSION, entries)
