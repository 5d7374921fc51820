"""Reads the rows that are left in a damaged SQLite file, page by page.

SQLite itself reads nothing once the first page is gone, and stops at the first bad one.
Format: https://www.sqlite.org/fileformat2.html
"""

import contextlib
import os
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

Value = int | float | str | bytes | None

# Every store is made with SQLite's default.
PAGE = 4_096
_TABLE_LEAF = 0x0D
_FILE_HEADER, _LOG_HEADER, _FRAME_HEADER = 100, 32, 24
_MOST_IN_PAGE = PAGE - 35
_LEAST_IN_PAGE = (PAGE - 12) * 32 // 255 - 23
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}


def rows_in(path: Path) -> Iterator[tuple[int, list[Value]]]:
    """The rowid and the values of each row of every table that is still whole."""
    with contextlib.ExitStack() as files:
        store = files.enter_context(path.open("rb"))
        size = os.fstat(store.fileno()).st_size
        places = {1 + at // PAGE: (store, at) for at in range(0, size, PAGE)}
        with contextlib.suppress(FileNotFoundError):
            log = files.enter_context(Path(f"{path}-wal").open("rb"))
            places |= {number: (log, at) for number, at in _committed(log).items()}

        def page(number: int) -> bytes:
            file, at = places[number]
            file.seek(at)
            return file.read(PAGE).ljust(PAGE, b"\0")

        for number in places:
            data, start = page(number), _FILE_HEADER * (number == 1)
            if data[start] != _TABLE_LEAF:
                continue
            count = min(int.from_bytes(data[start + 3 : start + 5]), PAGE // 4)
            for cell in struct.unpack_from(f">{count}H", data, start + 8):
                with contextlib.suppress(LookupError, ValueError, struct.error):
                    yield _row(data, cell, page, len(places))


def _committed(log: BinaryIO) -> dict[int, int]:
    """Where the write-ahead log has the newest copy of each page."""
    salt, done, pending = log.read(_LOG_HEADER)[16:24], dict[int, int](), {}
    while len(frame := log.read(_FRAME_HEADER)) == _FRAME_HEADER and frame[8:16] == salt:
        pending[int.from_bytes(frame[:4])] = log.tell()
        log.seek(PAGE, os.SEEK_CUR)
        if any(frame[4:8]):
            done |= pending
            pending.clear()
    return done


def _row(data: bytes, at: int, page: Callable[[int], bytes], pages: int) -> tuple[int, list[Value]]:
    size, at = _varint(data, at)
    rowid, at = _varint(data, at)
    if not 0 < size <= pages * PAGE:
        raise ValueError("no row")
    here = size
    if size > _MOST_IN_PAGE:
        here = _LEAST_IN_PAGE + (size - _LEAST_IN_PAGE) % (PAGE - 4)
        here = here if here <= _MOST_IN_PAGE else _LEAST_IN_PAGE
    record, following = bytearray(data[at : at + here]), data[at + here : at + here + 4]
    while len(record) < size:
        more = page(int.from_bytes(following))
        record += more[4:]
        following = more[:4]
    return rowid, _values(bytes(record[:size]))


def _values(record: bytes) -> list[Value]:
    values: list[Value] = []
    end, at = _varint(record, 0)
    start = end
    while at < end:
        kind, at = _varint(record, at)
        size = (kind - 12) // 2 if kind >= 12 else 8 if kind == 7 else _INTEGER_BYTES.get(kind, 0)
        content, start = record[start : start + size], start + size
        if kind >= 12:
            if kind % 2 and b"\0" * 8 in content:
                raise ValueError("a text with a stretch overwritten")
            values.append(content.decode() if kind % 2 else content)
        elif kind == 7:
            values.append(struct.unpack(">d", content)[0])
        else:
            values.append({0: None, 8: 0, 9: 1}.get(kind, int.from_bytes(content, signed=True)))
    if start != len(record):
        raise ValueError("the sizes do not add up")
    return values


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for end in range(at, at + 8):
        value = value << 7 | data[end] & 0x7F
        if data[end] < 0x80:
            return value, end + 1
    return value << 8 | data[at + 8], at + 9
