"""Attached files: the original under its hash, and copies for the model and the screen."""

import asyncio
import base64
import contextlib
import hashlib
import json
import sqlite3
import stat
import weakref
from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.documents.file_stores import DiskFiles, FileStore, MemoryFiles
from bonsai_desktop.documents.index.index_file import IndexedFile, IndexFile
from bonsai_desktop.documents.index.passages import cut_page
from bonsai_desktop.documents.readers.document import Place
from bonsai_desktop.documents.readers.jobs import (
    VERBATIM,
    Copies,
    Copy,
    Form,
    ReadRequest,
    markup_of,
    table_copies,
)
from bonsai_desktop.documents.readers.kinds import is_recording, refusal_by_start
from bonsai_desktop.documents.readers.refusals import MAX_FILE_BYTES as MAX_FILE_BYTES
from bonsai_desktop.documents.readers.refusals import RefusalCause, refusal
from bonsai_desktop.documents.speech.transcript import transcribe
from bonsai_desktop.documents.tables.table import Table
from bonsai_desktop.system.errors import BonsaiError, Remedy
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.processes.workers import WorkerFailedError, run_worker
from bonsai_desktop.system.tasks import in_daemon_thread

# Longest edges, in pixels.
THUMBNAIL = 480
FULL_SIZE = 4_096
# The area that a model usually gets of a picture.
PIXELS = 1_024 * 1_024
PAGE_PIXELS = 3 * PIXELS
READERS_AT_ONCE = 2
READER_SECONDS = 120.0
SCANS_AT_ONCE = 32
# Files over this size are in memory one at a time.
LARGE_FILE_BYTES = 5_000_000

_ENDINGS = """
    jpg jpeg jfif png webp gif bmp tif tiff heic heif avif svg svgz ico
    pdf docx docm dotx xlsx xlsm xltx xls pptx pptm ppsx potx html htm xhtml csv tsv
    odt ott fodt ods ots fods odp otp fodp rtf epub eml emlx mbox msg mht mhtml zip
    wav mp3 flac ogg oga opus
    txt text md markdown rst tex log json jsonl xml yaml yml toml ini cfg srt vtt
    py ipynb js jsx ts tsx vue css c h cpp hpp cs java kt swift go rs rb php lua r sql sh bat ps1
"""
# For an Open dialog. Any other name works too, since a file is known by its content.
FILE_PATTERNS = tuple(f"*.{ending}" for ending in _ENDINGS.split())


@dataclass(frozen=True)
class ReadProgress:
    """How far a long document has been read, and its first pages."""

    done: int
    count: int
    first: Attachment
    first_pages: list[str]


OnProgress = Callable[[ReadProgress], object]
# With the percentage of a recording that is written down.
OnTranscribing = Callable[[int], object]


class Attachments:
    """Adds files, and hands out the copies made of them."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._disk = DiskFiles(home)
        self._temporary: dict[str, MemoryFiles] = {}
        self._readers = asyncio.Semaphore(READERS_AT_ONCE)
        self._small_files, self._large_file = asyncio.Semaphore(READERS_AT_ONCE), asyncio.Lock()
        # One may take an hour, which other files must not wait for.
        self._recording = asyncio.Lock()
        self._turns = weakref.WeakValueDictionary[str, asyncio.Lock]()

    async def add_file(
        self,
        path: Path,
        temporary: bool = False,
        *,
        last_page: int = 0,
        on_progress: OnProgress | None = None,
        on_transcribing: OnTranscribing = lambda percent: None,
    ) -> Attachment:
        size, start = await in_daemon_thread(lambda: _size_and_start(path))
        turn = self._large_file if size > LARGE_FILE_BYTES else self._small_files
        async with self._recording if is_recording(start) else turn:
            data = await in_daemon_thread(lambda: _read(path))
            return await self.add(
                data,
                path.name,
                temporary,
                last_page=last_page,
                on_progress=on_progress,
                on_transcribing=on_transcribing,
            )

    async def add_text(self, text: str, name: str, temporary: bool = False) -> Attachment:
        """For a paste, which stays as it is even if it is the source of a web page or drawing."""
        return await self.add(VERBATIM + text.encode(errors="replace"), name, temporary)

    async def add(
        self,
        data: bytes,
        name: str,
        temporary: bool = False,
        *,
        last_page: int = 0,
        on_progress: OnProgress | None = None,
        on_transcribing: OnTranscribing = lambda percent: None,
    ) -> Attachment:
        """A temporary one stays in memory, and so does all that is made from it."""
        name = name.encode(errors="replace").decode()
        if not data:
            raise refusal(RefusalCause.EMPTY, name)
        if len(data) > MAX_FILE_BYTES:
            raise refusal(RefusalCause.FILE_SIZE, name)
        sha256 = await asyncio.to_thread(lambda: hashlib.sha256(data).hexdigest())
        text = Copy(Form.TEXT, markup_of(name), last_page)
        wanted = [Copy(Form.SCREEN, THUMBNAIL), Copy(Form.VIEW, PIXELS), text, *table_copies(name)]
        first: dict[str, Any] = {}

        def described(facts: dict[str, Any]) -> Attachment:
            return Attachment.from_dict({"sha256": sha256, "name": name, **facts})

        def tell(progress: dict[str, Any]) -> None:
            first.update(progress)
            if on_progress:
                start = described(first["of"])
                on_progress(ReadProgress(first["done"], first["count"], start, first["first"]))

        readable = await self._readable(data, name, on_transcribing)
        facts, copies = await self._run_reader(readable, name, wanted, tell)
        if temporary:
            self._temporary.setdefault(sha256, MemoryFiles(data)).put_copies(sha256, copies)
        else:
            await self._put(sha256, data, copies)
        return described(facts)

    async def original(self, attachment: Attachment) -> bytes:
        return await _original(self._store_of(attachment), attachment)

    async def picture(self, attachment: Attachment, edge: int) -> bytes:
        """For the screen: a PNG or JPEG of at most that many pixels a side."""
        return (await self._copy(attachment, Copy(Form.SCREEN, edge)))[0]

    async def views(self, attachment: Attachment, pixels: int = PIXELS) -> list[bytes]:
        """For a model: the whole picture, then its parts if small print is to be read."""
        views = await self._copy(attachment, Copy(Form.VIEW, pixels))
        if attachment.small_print and attachment.width * attachment.height > pixels:
            return views + await self._copy(attachment, Copy(Form.PARTS, pixels))
        return list(views)

    async def pages(self, attachment: Attachment) -> list[str]:
        """Any run of them, joined with nothing between, is the text that a model gets."""
        pages = await self._copy(attachment, _text_of(attachment))
        return await asyncio.to_thread(lambda: [page.decode() for page in pages])

    async def tables(self, attachment: Attachment) -> list[Table]:
        if not attachment.rows:
            return []
        tables = await self._copy(attachment, *table_copies(attachment.name))
        return await asyncio.to_thread(lambda: [*map(Table.from_json, tables)])

    async def table_rows(self, attachment: Attachment) -> list[bytes]:
        """For each of its tables, the rows as one line of JSON."""
        tables, rows = table_copies(attachment.name)
        return await self._copy(attachment, rows, tables)

    async def index(self, attachment: Attachment) -> tuple[IndexFile, IndexedFile]:
        """Made if it is not there yet. With a full disk it is made in memory, each time."""
        sha256, store = attachment.sha256, self._store_of(attachment)
        index = store.index(sha256, _text_of(attachment))
        if made := await asyncio.to_thread(_indexed, index):
            return index, made
        pages = await self.pages(attachment)

        def make() -> tuple[IndexFile, IndexedFile]:
            if made := _indexed(index):
                return index, made
            scans = set(attachment.scans)
            cut = [cut_page(text, number in scans) for number, text in enumerate(pages, 1)]
            # It may have been deleted meanwhile.
            if store is not self._disk or self._disk.has(sha256):
                with contextlib.suppress(sqlite3.Error, OSError):
                    index.delete()
                    index.create()
                    return index, index.put(IndexedFile("", sha256), cut)
            (in_memory := IndexFile(None)).create()
            return in_memory, in_memory.put(IndexedFile("", sha256), cut)

        async def in_turn() -> tuple[IndexFile, IndexedFile]:
            async with self._turns.setdefault(sha256, asyncio.Lock()):
                return await asyncio.to_thread(make)

        # The turn must last as long as the thread does.
        return await asyncio.shield(in_turn())

    async def scan(self, attachment: Attachment, page: int, pixels: int = PIXELS) -> bytes:
        """A picture of that page, counted from 1."""
        scans = [n for n in attachment.scans if n in attachment.chosen_pages]
        return (await self._copy(attachment, *_batch(Form.SCAN, pixels, page, scans)))[0]

    async def figure(self, attachment: Attachment, number: int) -> bytes:
        """That picture within a document, counted from 1; empty if it cannot be drawn."""
        others = [n for n, _page in attachment.chosen_figures]
        return b"".join(await self._copy(attachment, *_batch(Form.FIGURE, PIXELS, number, others)))

    async def drawn_page(self, document: Attachment, page: int) -> tuple[bytes, list[Place]] | None:
        """For the screen, with where each line stands; None if the kind has no such pages."""
        picture, places = Copy(Form.SCAN, PAGE_PIXELS, page), Copy(Form.PLACES, 0, page)
        lines = json.loads((await self._copy(document, places, picture))[0])
        if lines is None and page not in document.scans:
            return None
        return (await self._copy(document, picture))[0], [Place(*line) for line in lines or ()]

    async def keep(self, attachment: Attachment) -> None:
        """Moves a temporary one to the disk."""
        sha256 = attachment.sha256
        if held := self._temporary.get(sha256):
            data = await _original(held, attachment)
            await asyncio.to_thread(self._disk.put, sha256, data, dict(held.copies))
            self._temporary.pop(sha256, None)

    def forget_temporary(self, sha256s: Iterable[str]) -> None:
        for sha256 in sha256s:
            self._temporary.pop(sha256, None)

    def is_temporary(self, sha256: str) -> bool:
        return sha256 in self._temporary

    async def delete_unless(self, sha256: str, is_wanted: Callable[[str], Awaitable[bool]]) -> None:
        """From the disk. The same file cannot be added between the answer and the deleting."""
        async with self._turns.setdefault(sha256, asyncio.Lock()):
            if not await is_wanted(sha256):
                await asyncio.to_thread(self._disk.delete, sha256)

    def delete(self, sha256: str) -> None:
        """Blocking. A file that a temporary chat holds as well only leaves the disk."""
        if not self._disk.has(sha256):
            self._temporary.pop(sha256, None)
        self._disk.delete(sha256)

    async def _put(self, sha256: str, data: bytes, copies: Copies) -> None:
        """Leaves no new file behind if it is cancelled."""
        async with self._turns.setdefault(sha256, asyncio.Lock()):
            was_there = await asyncio.to_thread(self._disk.has, sha256)
            writing = asyncio.ensure_future(asyncio.to_thread(self._disk.put, sha256, data, copies))
            try:
                await asyncio.shield(writing)
            except asyncio.CancelledError:
                await asyncio.gather(writing, return_exceptions=True)
                if not was_there:
                    await asyncio.to_thread(self._disk.delete, sha256)
                raise

    def _store_of(self, attachment: Attachment) -> FileStore:
        return self._temporary.get(attachment.sha256, self._disk)

    async def _copy(self, attachment: Attachment, copy: Copy, *soon: Copy) -> list[bytes]:
        sha256, store = attachment.sha256, self._store_of(attachment)
        if (found := await asyncio.to_thread(store.copy, sha256, copy)) is not None:
            return found
        async with self._turns.setdefault(sha256, asyncio.Lock()):
            # Whoever had the turn before may have made it.
            if (found := await asyncio.to_thread(store.copy, sha256, copy)) is not None:
                return found
            data = await _original(store, attachment)
            if copy.form is Form.PLACES and is_recording(data):
                return [b"null"]
            data = await self._readable(data, attachment.name)
            _facts, copies = await self._run_reader(data, attachment.name, [copy, *soon])
            await asyncio.to_thread(store.put_copies, sha256, copies)
        if copy not in copies:
            raise LookupError(f"this kind of attachment has no {copy}")
        return copies[copy]

    async def _readable(
        self, data: bytes, name: str, on_transcribing: OnTranscribing = lambda percent: None
    ) -> bytes:
        """The reader gets a recording as text, and any other file as it is."""
        if not is_recording(data):
            return data
        transcript = await transcribe(self._home, data, name, on_transcribing)
        if not transcript.lines:
            cause = RefusalCause.DAMAGED if transcript.is_cut_short else RefusalCause.NO_SPEECH
            raise refusal(cause, name)
        return VERBATIM + transcript.with_times().encode()

    async def _run_reader(
        self,
        data: bytes,
        name: str,
        wanted: list[Copy],
        on_progress: Callable[[dict[str, Any]], None] = lambda progress: None,
    ) -> tuple[dict[str, Any], Copies]:
        job = json.dumps(asdict(ReadRequest(wanted, markup_of(name))))
        reports: list[dict[str, Any]] = []

        def hear(report: dict[str, Any]) -> None:
            if "progress" in report:
                on_progress(report["progress"])
            else:
                reports.append(report)

        try:
            async with self._readers, asyncio.timeout(READER_SECONDS):
                await run_worker("documents.readers.worker", [job], hear, data)
        except WorkerFailedError as error:
            raise refusal(RefusalCause.DAMAGED, name, str(error)) from error
        except TimeoutError as error:
            raise refusal(RefusalCause.TOO_SLOW, name) from error
        *made, outcome = reports
        if "refused" in outcome:
            raise refusal(RefusalCause(outcome["refused"]), name, outcome["details"])
        return outcome["facts"], await asyncio.to_thread(_copies_in, made)


def _copies_in(reports: list[dict[str, Any]]) -> Copies:
    return {Copy(*each["copy"]): [*map(base64.b64decode, each["items"])] for each in reports}


def _text_of(document: Attachment) -> Copy:
    last = len(document.page_tokens) if document.unread_pages else 0
    return Copy(Form.TEXT, markup_of(document.name), last)


def _indexed(index: IndexFile) -> IndexedFile | None:
    with contextlib.suppress(sqlite3.Error):
        return next(iter(index.files()), None) if index.is_current() else None
    return None


def _batch(form: Form, pixels: int, number: int, others: list[int]) -> list[Copy]:
    """That copy first, then its neighbours: the same ones whichever of them is asked for."""
    numbers = sorted({number, *others})
    first = numbers.index(number) // SCANS_AT_ONCE * SCANS_AT_ONCE
    batch = dict.fromkeys([number, *numbers[first : first + SCANS_AT_ONCE]])
    return [Copy(form, pixels, n) for n in batch]


async def _original(store: FileStore, attachment: Attachment) -> bytes:
    try:
        return await asyncio.to_thread(store.original, attachment.sha256)
    except OSError as error:
        raise BonsaiError(
            _("{name} is missing from Bonsai's folder.").format(name=attachment.name),
            _("Attach it again in a new chat."),
            details=repr(error),
            remedy=Remedy.NEW_CHAT,
        ) from error


def _size_and_start(path: Path) -> tuple[int, bytes]:
    """Refuses what can be refused without reading it all."""
    name = path.name or str(path)
    with _explaining(name):
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            what, advice = _("{name} is a folder."), _("In a project, you can ask about its files.")
            raise BonsaiError(what.format(name=name), advice, remedy=Remedy.PROJECT)
        if not stat.S_ISREG(status.st_mode):
            what = _("{name} is not a file.").format(name=name)
            raise BonsaiError(what, _("Attach a picture or a document."))
        if status.st_size > MAX_FILE_BYTES:
            raise refusal(RefusalCause.FILE_SIZE, name)
        with path.open("rb") as file:
            start = file.read(1_024)
    if (cause := refusal_by_start(start)) and not is_recording(start):
        raise refusal(cause, name)
    return status.st_size, start


def _read(path: Path) -> bytes:
    with _explaining(path.name):
        return path.read_bytes()


@contextlib.contextmanager
def _explaining(name: str) -> Iterator[None]:
    name = name.encode(errors="replace").decode()
    try:
        yield
    except FileNotFoundError as error:
        what = _("{name} was not found.").format(name=name)
        raise BonsaiError(what, _("It may have been moved or deleted.")) from error
    except OSError as error:
        what = _("Bonsai may not open {name}.").format(name=name)
        advice = _("Close it in other programs, or attach a copy.")
        raise BonsaiError(what, advice, details=repr(error)) from error
