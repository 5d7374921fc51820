"""A worker: reads the files that its input names, and reports each one cut into passages."""

import contextlib
import hashlib
import json
from pathlib import Path
from typing import Any

import psutil

from bonsai_desktop.documents.index.listing import CLOSED, PICTURE
from bonsai_desktop.documents.index.passages import cut_page
from bonsai_desktop.documents.readers.jobs import Copy, Form, ReadRequest, markup_of
from bonsai_desktop.documents.readers.kinds import refusal_by_start
from bonsai_desktop.documents.readers.refusals import (
    MAX_FILE_BYTES,
    MAX_WORKER_BYTES,
    RefusalCause,
    UnreadableFileError,
)
from bonsai_desktop.documents.readers.worker import read
from bonsai_desktop.system.processes.memory_cap import cap_memory
from bonsai_desktop.system.processes.workers import Report, read_input

_NICE = 10


def work(arguments: list[str], report: Report) -> None:
    cap_memory(MAX_WORKER_BYTES)
    with contextlib.suppress(psutil.Error):
        psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", _NICE))
    for path in json.loads(read_input()):
        try:
            report(_read(Path(path)))
        except UnreadableFileError as error:
            report({"problem": error.cause})
        except OSError:
            report({"problem": CLOSED})


def _read(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        if cause := refusal_by_start(data := file.read(1_024)):
            raise UnreadableFileError(cause)
        if not data or path.stat().st_size > MAX_FILE_BYTES:
            raise UnreadableFileError(RefusalCause.FILE_SIZE if data else RefusalCause.EMPTY)
        data += file.read(MAX_FILE_BYTES)
    text = Copy(Form.TEXT, markup_of(path.name))
    facts, copies = read(data, ReadRequest([text], markup_of(path.name)))
    if text not in copies:
        return {"problem": PICTURE}
    scans = set(facts["scans"])
    pages = [cut_page(page.decode(), n in scans) for n, page in enumerate(copies[text], 1)]
    return {"sha256": hashlib.sha256(data).hexdigest(), "pages": pages}
