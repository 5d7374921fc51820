"""A worker: reads one file from its input, and reports the copies asked for and its facts."""

import base64
import json
import traceback
from typing import Any

from bonsai_desktop.documents import tokens
from bonsai_desktop.documents.readers.document import Document
from bonsai_desktop.documents.readers.jobs import Copies, Copy, Form, Markup, ReadRequest
from bonsai_desktop.documents.readers.kinds import opened
from bonsai_desktop.documents.readers.refusals import (
    MAX_WORKER_BYTES,
    RefusalCause,
    UnreadableFileError,
)
from bonsai_desktop.system.processes.memory_cap import cap_memory
from bonsai_desktop.system.processes.workers import Report, read_input


def work(arguments: list[str], report: Report) -> None:
    cap_memory(MAX_WORKER_BYTES)
    asked = json.loads(arguments[0])
    job = ReadRequest([Copy(*copy) for copy in asked["wanted"]], Markup(asked["markup"]))
    try:
        facts, copies = read(read_input(), job)
    except UnreadableFileError as error:
        report({"refused": error.cause, "details": traceback.format_exc()})
        return
    for copy, items in copies.items():
        report({"copy": copy, "items": [base64.b64encode(item).decode() for item in items]})
    report({"facts": facts})


def read(data: bytes, job: ReadRequest) -> tuple[dict[str, Any], Copies]:
    """The facts are fields of an Attachment."""
    try:
        content = opened(data, job.markup)
        if isinstance(content, Document):
            return _read_document(content, job.wanted)
        return content.read(job.wanted)
    except (UnreadableFileError, ImportError):
        raise
    except MemoryError as error:
        raise UnreadableFileError(RefusalCause.MEMORY) from error
    except Exception as error:
        # Decoders meet damage with errors of every type.
        raise UnreadableFileError(RefusalCause.DAMAGED) from error


def _read_document(document: Document, wanted: list[Copy]) -> tuple[dict[str, Any], Copies]:
    facts: dict[str, Any] = {}
    copies: Copies = {}
    for copy in wanted:
        if copy.form == Form.TEXT:
            pages = document.pages()
            copies[copy] = [page.text.encode(errors="replace") for page in pages]
            facts["page_tokens"] = [tokens.estimate(page.text) for page in pages]
            facts["scans"] = [number for number, page in enumerate(pages, 1) if page.scanned]
        elif copy.form == Form.SCAN and document.draw:
            copies[copy] = [document.draw(copy.page, copy.measure)]
    return facts, copies
