"""Reads the metadata and tensor table of a GGUF file, in bounded time and memory.

Format: https://github.com/ggml-org/ggml/blob/master/docs/gguf.md
"""

import math
import struct
from dataclasses import dataclass, field
from typing import Protocol

from bonsai_desktop.system.units import MIB

MAGIC = b"GGUF"
DEFAULT_ALIGNMENT = 32

# Each limit is several times what the largest real models need.
MAX_HEADER_BYTES = 256 * MIB
MAX_KEPT_BYTES = 16 * MIB
MAX_KEYS = 16_384
MAX_TENSORS = 65_536
MAX_STRINGS = 4_000_000
MAX_NAME_BYTES = 1_024
LONGEST_KEPT_TEXT = MIB
LONGEST_KEPT_ARRAY = 1_024

_STRING, _ARRAY = 8, 9
_SCALARS = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIif?Qqd", strict=True))
_LENGTH = struct.Struct("<Q")


class Source(Protocol):
    """Where a file's bytes are read from."""

    def seek(self, offset: int, /) -> object: ...
    def read(self, size: int, /) -> bytes: ...


class NotGgufError(ValueError):
    pass


class DamagedError(ValueError):
    pass


class CutShortError(DamagedError):
    pass


@dataclass(frozen=True)
class Skipped:
    """An array or a text too long to keep, such as the vocabulary."""

    length: int
    # Of an array's first item, in the file.
    start: int = field(default=0, compare=False)


Value = int | float | str | tuple[int | float, ...] | Skipped


@dataclass(frozen=True, slots=True)
class Tensor:
    weights: int
    type_id: int
    offset: int
    name: str = field(default="", compare=False)
    # Where the file holds `type_id`, which `offset` follows.
    type_position: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Gguf:
    metadata: dict[str, Value]
    tensors: list[Tensor]
    alignment: int
    data_start: int


def read_gguf(source: Source, size: int) -> Gguf:
    reader = _Reader(source, size)
    if size < len(MAGIC) or reader.take(len(MAGIC)) != MAGIC:
        raise NotGgufError("the file does not start with GGUF")
    if (version := reader.integer("I")) not in (2, 3):
        raise DamagedError(f"unknown GGUF version {version}")
    tensor_count, key_count = reader.count(MAX_TENSORS), reader.count(MAX_KEYS)
    metadata = {reader.name(): reader.value() for _ in range(key_count)}
    tensors = [reader.tensor() for _ in range(tensor_count)]
    alignment = metadata.get("general.alignment", DEFAULT_ALIGNMENT)
    if not isinstance(alignment, int) or alignment < 1 or alignment & (alignment - 1):
        raise DamagedError("the alignment is not a power of two")
    return Gguf(metadata, tensors, alignment, aligned(reader.position, alignment))


def aligned(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


class _Reader:
    def __init__(self, source: Source, size: int) -> None:
        self.position = 0
        self._source = source
        self._size = size
        self._window = b""
        self._window_start = 0
        self._kept = 0
        self._strings_left = MAX_STRINGS

    def take(self, size: int) -> bytes:
        self._kept += size
        if self._kept > MAX_KEPT_BYTES:
            raise DamagedError("the header holds too much")
        start = self._load(size)
        self.position += size
        return self._window[start : start + size]

    def integer(self, code: str) -> int:
        return int.from_bytes(self.take(struct.calcsize(code)), "little")

    def count(self, most: int) -> int:
        if (count := self.integer("Q")) > most:
            raise DamagedError(f"a count of {count} at byte {self.position}")
        return count

    def name(self) -> str:
        return self.take(self.count(MAX_NAME_BYTES)).decode(errors="replace")

    def value(self) -> Value:
        kind = self.integer("I")
        if kind == _STRING:
            if (length := self.count(MAX_HEADER_BYTES)) <= LONGEST_KEPT_TEXT:
                return self.take(length).decode(errors="replace")
            self._skip(length)
            return Skipped(length)
        if kind == _ARRAY:
            return self._array()
        return self._numbers(kind, 1)[0]

    def tensor(self) -> Tensor:
        name = self.name()
        if (dimensions := self.integer("I")) > 4:
            raise DamagedError(f"a tensor of {dimensions} dimensions")
        weights = math.prod(self.integer("Q") for _ in range(dimensions))
        position = self.position
        return Tensor(weights, self.integer("I"), self.integer("Q"), name, position)

    def _array(self) -> Value:
        kind, length = self.integer("I"), self.count(MAX_HEADER_BYTES)
        start = self.position
        if kind == _STRING:
            self._skip_strings(length)
        elif length <= LONGEST_KEPT_ARRAY:
            return self._numbers(kind, length)
        else:
            self._skip(length * struct.calcsize(self._code(kind)))
        return Skipped(length, start)

    def _numbers(self, kind: int, count: int) -> tuple[int | float, ...]:
        layout = f"<{count}{self._code(kind)}"
        return struct.unpack(layout, self.take(struct.calcsize(layout)))

    def _code(self, kind: int) -> str:
        if kind not in _SCALARS:
            raise DamagedError(f"a value of unknown type {kind} at byte {self.position}")
        return _SCALARS[kind]

    def _skip_strings(self, count: int) -> None:
        self._strings_left -= count
        if self._strings_left < 0:
            raise DamagedError("the header holds too many strings")
        while count:
            # The hot loop: a vocabulary and its merges are half a million strings.
            at = start = self._load(_LENGTH.size)
            window, unpack = self._window, _LENGTH.unpack_from
            last = len(window) - _LENGTH.size
            while count and at <= last:
                at += 8 + unpack(window, at)[0]
                count -= 1
            self._skip(at - start)

    def _skip(self, size: int) -> None:
        self._require(size)
        self.position += size

    def _require(self, size: int) -> None:
        if self.position + size > MAX_HEADER_BYTES:
            raise DamagedError("the header is too long")
        if self.position + size > self._size:
            raise CutShortError("the file ends inside its header")

    def _load(self, size: int) -> int:
        """Bring the next `size` bytes into the window, and return where they start in it."""
        self._require(size)
        if self.position + size > self._window_start + len(self._window):
            self._source.seek(self.position)
            self._window, self._window_start = self._source.read(max(size, MIB)), self.position
            if len(self._window) < size:
                raise CutShortError("the file ends inside its header")
        return self.position - self._window_start
