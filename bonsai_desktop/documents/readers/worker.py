"""A worker: reads one file from its input, and reports the copies asked for and its facts."""

import base64
import contextlib
import itertools
import json
import sys
import time
import traceback
from collections.abc import Iterator
from typing import Any

from bonsai_desktop.documents import tokens
from bonsai_desktop.documents.readers.delimited_grids import delimited_grids
from bonsai_desktop.documents.readers.document import Document, Page, has_words
from bonsai_desktop.documents.readers.jobs import Copies, Copy, Form, Markup, ReadRequest
from bonsai_desktop.documents.readers.kinds import opened
from bonsai_desktop.documents.readers.refusals import (
    MAX_WORKER_BYTES,
    RefusalCause,
    UnreadableFileError,
)
from bonsai_desktop.documents.tables.loading import loaded_tables
from bonsai_desktop.documents.tables.table import Field, Table
from bonsai_desktop.system.processes.memory_cap import cap_memory
from bonsai_desktop.system.processes.workers import Report, read_input

# A document that takes longer than this tells how far it is, and hands on its first pages.
PROGRESS_SECONDS = 0.3
FIRST_PAGES = 20


def work(arguments: list[str], report: Report) -> None:
    cap_memory(MAX_WORKER_BYTES)
    # openpyxl loads it if it is there, which triples its start-up time for nothing.
    sys.modules["numpy"] = None  # type: ignore[assignment]
    asked = json.loads(arguments[0])
    job = ReadRequest([Copy(*copy) for copy in asked["wanted"]], Markup(asked["markup"]))
    try:
        facts, copies = read(read_input(), job, report)
    except UnreadableFileError as error:
        report({"refused": error.cause, "details": traceback.format_exc()})
        return
    for copy, items in copies.items():
        report({"copy": copy, "items": [base64.b64encode(item).decode() for item in items]})
    report({"facts": facts})


def read(
    data: bytes, job: ReadRequest, on_progress: Report = lambda progress: None
) -> tuple[dict[str, Any], Copies]:
    """The facts are fields of an Attachment."""
    try:
        content = opened(data, job.markup)
        if isinstance(content, Document):
            return _read_document(content, job.wanted, on_progress)
        return content.read(job.wanted)
    except (UnreadableFileError, ImportError):
        raise
    except MemoryError as error:
        raise UnreadableFileError(RefusalCause.MEMORY) from error
    except Exception as error:
        # Decoders meet damage with errors of every type.
        raise UnreadableFileError(RefusalCause.DAMAGED) from error


def _read_document(
    document: Document, wanted: list[Copy], on_progress: Report
) -> tuple[dict[str, Any], Copies]:
    facts: dict[str, Any] = {}
    copies: Copies = {}
    figures = document.figures() if any(copy.form == Form.FIGURE for copy in wanted) else []
    for copy in wanted:
        if copy.form == Form.TEXT:
            pages = [*itertools.islice(_each_page(document, on_progress), copy.page or None)]
            copies[copy] = [page.text.encode(errors="replace") for page in pages]
            facts |= _facts(document, pages)
        elif copy.form == Form.TABLES:
            tables = _tables(document, is_delimited=bool(copy.measure))
            # Most files that are attached have none, and are never asked again.
            if tables or not facts:
                copies[copy] = [table.to_json() for table, _rows in tables]
                rows = [json.dumps(rows).encode() for _table, rows in tables]
                copies[copy._replace(form=Form.ROWS)] = rows
                facts["rows"] = sum(table.row_count for table, _rows in tables)
        elif copy.form == Form.SCAN and document.draw:
            # Of a mail or an archive, only the scanned pages can be drawn.
            with contextlib.suppress(LookupError):
                copies[copy] = [document.draw(copy.page, copy.measure)]
        elif copy.form == Form.PLACES:
            places = document.places(copy.page) if document.places else None
            copies[copy] = [json.dumps(places).encode()]
        elif copy.form == Form.FIGURE:
            copies[copy] = []
            # One damaged picture must not cost the others.
            with contextlib.suppress(Exception):
                copies[copy] = [figures[copy.page - 1].draw(copy.measure)]
    return facts, copies


def _tables(document: Document, is_delimited: bool) -> list[tuple[Table, list[list[Field]]]]:
    is_delimited = is_delimited and bool(document.plain_text)
    grids = delimited_grids(document.plain_text) if is_delimited else document.grids()
    try:
        return loaded_tables(grids)
    except MemoryError:
        # Its text can still be read.
        return []


def _each_page(document: Document, on_progress: Report) -> Iterator[Page]:
    if not document.each_page:
        yield from document.pages()
        return
    first: list[Page] = []
    told, handed_on = time.monotonic(), False
    for done, page in enumerate(document.each_page(), 1):
        first += [page] * (done <= FIRST_PAGES)
        if FIRST_PAGES <= done < document.page_count and time.monotonic() - told > PROGRESS_SECONDS:
            progress: dict[str, Any] = {"done": done, "count": document.page_count}
            if not handed_on:
                progress |= {"first": [p.text for p in first], "of": _facts(document, first)}
            on_progress({"progress": progress})
            told, handed_on = time.monotonic(), True
        yield page


def _facts(document: Document, pages: list[Page]) -> dict[str, Any]:
    unread = max(0, document.page_count - len(pages))
    figures = [] if unread else [figure.page for figure in document.figures()]
    return {
        "page_tokens": [tokens.estimate(page.text) for page in pages],
        "scans": [number for number, page in enumerate(pages, 1) if page.scanned],
        "figures": figures,
        # Without them, there would be nothing to send.
        "with_figures": bool(figures) and not any(has_words(page.text) for page in pages),
        "unread_pages": unread,
    }
