"""A worker that copies a model file, with its draft head turned from Q8_0 into Q4_0."""

import os
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from bonsai_desktop.models import gguf
from bonsai_desktop.models.header import damaged, incomplete, read_header
from bonsai_desktop.models.quantising import Q4_0, Q4_0_BYTES, Q8_0, Q8_0_BYTES, WEIGHTS, to_q4_0
from bonsai_desktop.system.errors import BonsaiError, write_failed
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.processes.workers import Report

# Whole blocks, and about 2 MB.
PIECE_BYTES = Q8_0_BYTES << 16
# For even progress: quantising a byte takes about this many times as long as copying it.
QUANTISING_COST = 20


@dataclass(frozen=True)
class _Part:
    tensor: gguf.Tensor
    size: int
    quantised: bool


def work(arguments: list[str], report: Report) -> None:
    """Reports the percent done, and a problem as a dict."""
    source, target = map(Path, arguments)
    try:
        rewrite(source, target, report)
    except BonsaiError as problem:
        report(problem.to_dict())


def rewrite(source: Path, target: Path, on_percent: Callable[[int], None]) -> None:
    """All else is copied as bytes, so the other tensors' types need not be known."""
    header = read_header(source)
    if header.missing_bytes:
        raise incomplete(source.name, f"{header.missing_bytes} bytes are missing")
    try:
        with source.open("rb") as reading:
            size = os.fstat(reading.fileno()).st_size
            file = gguf.read_gguf(reading, size)
            parts = _parts(file, size, f"blk.{header.geometry.layers}.")
            if not header.draft_head or not any(part.quantised for part in parts):
                raise BonsaiError(
                    _("{name} has no draft head that can be made smaller.").format(
                        name=source.name
                    ),
                    _("Use it as it is."),
                )
            with target.open("wb") as writing:
                _write(file, parts, reading, writing, on_percent)
                writing.flush()
                os.fsync(writing.fileno())
    except (gguf.DamagedError, OverflowError) as error:
        raise damaged(source.name, str(error)) from error
    except OSError as error:
        raise write_failed(error, target.parent) from error


def _parts(file: gguf.Gguf, size: int, head: str) -> list[_Part]:
    """In the order of their data. A tensor that is copied reaches to the next one."""
    tensors = sorted(file.tensors, key=lambda tensor: tensor.offset)
    ends = [*(tensor.offset for tensor in tensors), size - file.data_start][1:]
    parts = []
    for tensor, end in zip(tensors, ends, strict=True):
        room = end - tensor.offset
        quantised = tensor.type_id == Q8_0 and tensor.name.startswith(head)
        needed = tensor.weights // WEIGHTS * Q8_0_BYTES if quantised else room
        if not 0 <= needed <= room or (quantised and tensor.weights % WEIGHTS):
            raise gguf.DamagedError(f"{tensor.name} does not fit its place")
        parts.append(_Part(tensor, needed, quantised))
    return parts


def _write(
    file: gguf.Gguf,
    parts: list[_Part],
    reading: BinaryIO,
    writing: BinaryIO,
    on_percent: Callable[[int], None],
) -> None:
    writing.writelines(_pieces(reading, 0, file.data_start))
    total = sum(part.size * (QUANTISING_COST if part.quantised else 1) for part in parts)
    offset = done = percent = 0
    for part in parts:
        tensor = part.tensor
        writing.seek(tensor.type_position)
        writing.write(struct.pack("<IQ", Q4_0 if part.quantised else tensor.type_id, offset))
        writing.seek(file.data_start + offset)
        for piece in _pieces(reading, file.data_start + tensor.offset, part.size):
            writing.write(to_q4_0(piece) if part.quantised else piece)
            done += len(piece) * (QUANTISING_COST if part.quantised else 1)
            if done * 100 // total > percent:
                on_percent(percent := done * 100 // total)
        written = part.size // Q8_0_BYTES * Q4_0_BYTES if part.quantised else part.size
        padded = gguf.aligned(written, file.alignment)
        writing.write(bytes(padded - written))
        offset += padded


def _pieces(file: BinaryIO, start: int, size: int) -> Iterator[bytes]:
    file.seek(start)
    for done in range(0, size, PIECE_BYTES):
        wanted = min(PIECE_BYTES, size - done)
        if len(piece := file.read(wanted)) < wanted:
            raise gguf.CutShortError("the file ends inside a tensor")
        yield piece
