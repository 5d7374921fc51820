"""What a tool and its worker say to each other."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from bonsai_desktop.documents.tables.table import Field
from bonsai_desktop.system.processes.memory_cap import cap_memory
from bonsai_desktop.system.processes.workers import read_input
from bonsai_desktop.system.units import GIB

# Reported once the data are loaded. The time limit counts from then.
MODULES = (
    "math, statistics, decimal, datetime, time, random, re, json, csv, collections, itertools, "
    "functools, bisect, copy, dataclasses, pathlib"
)
STARTED = "started"
_WORKER_BYTES = 4 * GIB


@dataclass(frozen=True)
class Limits:
    seconds: float = 10
    memory: int = 512_000_000
    characters: int = 8_000


@dataclass(frozen=True)
class Job:
    code: str
    limits: Limits
    # By table, the name and kind of each column.
    tables: dict[str, dict[str, str]]
    # For Python: by file name, the table or the text that it holds.
    table_files: dict[str, str] = field(default_factory=dict)
    text_files: dict[str, str] = field(default_factory=dict)
    # How many of the result's rows to hand back as data.
    data_rows: int = 0

    def packed(self, rows: Sequence[bytes]) -> bytes:
        """Not as arguments, which other programs can see. `rows` has a line for each table."""
        return b"\n".join([json.dumps(asdict(self)).encode(), *rows])


@dataclass
class Result:
    text: str
    failed: bool = False
    # The columns that were read, by table, and the other files.
    used: dict[str, list[str]] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)
    headings: list[str] = field(default_factory=list)
    rows: list[list[Field]] = field(default_factory=list)


def received() -> tuple[Job, dict[str, bytes]]:
    """The worker's side: the job, and each table's rows as JSON."""
    cap_memory(_WORKER_BYTES)
    first, *rows = read_input().split(b"\n")
    facts: dict[str, Any] = json.loads(first)
    job = Job(limits=Limits(**facts.pop("limits")), **facts)
    return job, dict(zip(job.tables, rows, strict=True))


def shortened(text: str, limit: int) -> str:
    """Keeps the end too, where an answer or an error usually stands."""
    if len(text) <= limit:
        return text
    start, end = text[: limit * 3 // 4], text[-(limit // 4) :]
    return f"{start}\n[Cut here: the output is over {limit} characters.]\n{end}"
