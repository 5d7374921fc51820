"""A worker: fetches a page, and reports it whole or its best passages."""

import base64
import re
from urllib.parse import unquote, urlsplit

from bonsai_desktop.documents.readers.jobs import VERBATIM, Copy, Form, Markup, ReadRequest
from bonsai_desktop.documents.readers.refusals import RefusalCause, UnreadableFileError, refusal
from bonsai_desktop.documents.readers.text import as_labelled
from bonsai_desktop.documents.readers.worker import read
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.network import host_of
from bonsai_desktop.system.processes.workers import Report
from bonsai_desktop.tools.web.cleaning import cleaned
from bonsai_desktop.tools.web.fetch import Download, download, save_it_instead
from bonsai_desktop.tools.web.jobs import serve_job
from bonsai_desktop.tools.web.passages import WebText, best_passages, short_title

_HTML_TYPES = ("text/html", "application/xhtml+xml")
_HTML = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!DOCTYPE\s+html|html)[\s>]", re.IGNORECASE)
_NO_TEXT = (RefusalCause.NO_TEXT, RefusalCause.ONLY_PICTURES)


def work(arguments: list[str], report: Report) -> None:
    serve_job(read_page, report)


def read_page(address: str, typed: bool, asked: str | None = None) -> object:
    """The passages for what was `asked`, or else a name and a file to attach."""
    got = download(address, typed=typed)
    name = short_title(unquote(urlsplit(got.address).path.rpartition("/")[2])) or host_of(address)
    if _is_html(got):
        title, content = cleaned(got.data, got.charset)
        name = short_title(title) or name
        pages = _pages(f"<html>{content}".encode(), name, address)
        data = VERBATIM + f"{name}\n{address}\n\n{''.join(pages)}".encode(errors="replace")
    else:
        is_text = got.charset and got.media_type.startswith("text/")
        data = as_labelled(got.data, got.charset).encode(errors="replace") if is_text else got.data
        pages = [] if asked is None else _pages(data, name, address)
    if asked is None:
        # Other attachments are named after files, so no name holds a path.
        return re.sub(r"[/\\]", "-", name), base64.b64encode(data).decode()
    if not (passages := best_passages([WebText(name, address, pages)], asked, "")):
        raise _no_text(address)
    return passages


def _is_html(got: Download) -> bool:
    """Some servers call everything HTML, and some name no type."""
    if got.data.startswith((b"%PDF-", b"PK\x03\x04")):
        return False
    return got.media_type in _HTML_TYPES or bool(_HTML.match(got.data))


def _pages(data: bytes, name: str, address: str) -> list[str]:
    """A picture has none, and a scanned page has no text."""
    if not data:
        raise _no_text(address)
    text = Copy(Form.TEXT, Markup.UNKNOWN)
    try:
        facts, copies = read(data, ReadRequest([text]))
    except UnreadableFileError as error:
        raise (
            _no_text(address) if error.cause in _NO_TEXT else refusal(error.cause, name)
        ) from error
    pages = enumerate(copies.get(text, ()), 1)
    return [page.decode() for number, page in pages if number not in facts["scans"]]


def _no_text(address: str) -> BonsaiError:
    what = _("The page at {host} has no text that Bonsai can read without a browser.")
    return BonsaiError(what.format(host=host_of(address)), save_it_instead())
