"""A worker: reads one file from its input, and reports the copies asked for and its facts."""

import base64
import json
import traceback
from typing import Any

from bonsai_desktop.chat import tokens
from bonsai_desktop.chat.readers.document import Document
from bonsai_desktop.chat.readers.jobs import Copies, Copy, Form, Job, Markup
from bonsai_desktop.chat.readers.kinds import opened
from bonsai_desktop.chat.readers.refusals import MAX_WORKER_BYTES, Cause, RefusedError
from bonsai_desktop.system.memory_cap import cap_memory
from bonsai_desktop.system.workers import Report, read_input


def work(arguments: list[str], report: Report) -> None:
    cap_memory(MAX_WORKER_BYTES)
    asked = json.loads(arguments[0])
    job = Job([Copy(*copy) for copy in asked["wanted"]], Markup(asked["markup"]))
    try:
        facts, copies = read(read_input(), job)
    except RefusedError as error:
        report({"refused": error.cause, "details": traceback.format_exc()})
        return
    for copy, items in copies.items():
        report({"copy": copy, "items": [base64.b64encode(item).decode() for item in items]})
    report({"facts": facts})


def read(data: bytes, job: Job) -> tuple[dict[str, Any], Copies]:
    """The facts are fields of an Attachment."""
    try:
        content = opened(data, job.markup)
        if isinstance(content, Document):
            return _read_document(content, job.wanted)
        return content.read(job.wanted)
    except (RefusedError, ImportError):
        raise
    except MemoryError as error:
        raise RefusedError(Cause.MEMORY) from error
    except Exception as error:
        # Decoders meet damage with errors of every type.
        raise RefusedError(Cause.DAMAGED) from error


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
