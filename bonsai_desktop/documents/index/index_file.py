"""The index of one document or one folder: an SQLite file of its own, or none for a temporary
chat. So deleting it leaves no trace in another's, and it can always be made again.
"""

import contextlib
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from bonsai_desktop.documents.index.passages import CutPage, cut_page, passage_text
from bonsai_desktop.documents.index.terms import terms_of
from bonsai_desktop.documents.readers.jobs import TEXT_VERSION

# An index of any other version is made again.
VERSION = 100 * TEXT_VERSION + 1
_SCHEMA = f"""
    BEGIN;
    CREATE TABLE files (
        id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE, sha256 TEXT, stamp TEXT,
        problem TEXT, pages INTEGER, tokens INTEGER
    );
    -- `scanned` stays 1 until a model has read the page into text.
    CREATE TABLE pages (
        file INTEGER, number INTEGER, scanned INTEGER, tokens INTEGER, text TEXT,
        PRIMARY KEY (file, number)
    );
    CREATE INDEX scans ON pages (file, number) WHERE scanned;
    CREATE TABLE passages (
        id INTEGER PRIMARY KEY AUTOINCREMENT, file INTEGER, page INTEGER, start INTEGER, end INTEGER
    );
    CREATE INDEX passages_of_page ON passages (file, page);
    CREATE VIRTUAL TABLE terms USING fts5 (
        words, stems, content = '', tokenize = "porter unicode61 categories 'L* N* Co M*'"
    );
    CREATE TABLE vectors (id INTEGER PRIMARY KEY, signs BLOB, vector BLOB);
    CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT);
    PRAGMA user_version = {VERSION};
    COMMIT;
"""


class IndexedFile(NamedTuple):
    # Within its folder, with slashes.
    name: str
    sha256: str = ""
    # Changes when the file does.
    stamp: str = ""
    # A RefusalCause, if it could not be read.
    problem: str = ""
    pages: int = 0
    tokens: int = 0
    id: int = 0


class Passage(NamedTuple):
    file: int
    page: int
    start: int
    end: int
    text: str


class IndexFile:
    """Every method blocks, and raises sqlite3.Error if the file is lost or damaged."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._memory: sqlite3.Connection | None = None
        self._lock = threading.RLock()

    @contextlib.contextmanager
    def opened(self) -> Iterator[sqlite3.Connection]:
        """One transaction. The file is closed after it, since Windows deletes no open file."""
        with self._lock, contextlib.ExitStack() as stack:
            if self.path:
                db = sqlite3.connect(f"{self.path.absolute().as_uri()}?mode=rw", uri=True)
                stack.callback(db.close)
            else:
                db = self._memory = self._memory or sqlite3.connect(
                    ":memory:", check_same_thread=False
                )
            db.executescript("PRAGMA synchronous = OFF; PRAGMA temp_store = MEMORY")
            with db:
                yield db

    def is_current(self) -> bool:
        with contextlib.suppress(sqlite3.Error), self.opened() as db:
            return bool(db.execute("PRAGMA user_version").fetchone()[0] == VERSION)
        return False

    def create(self) -> None:
        """Unless it is there, and of this version."""
        with self._lock:
            if self.is_current():
                return
            self.delete()
            if self.path:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self.path.touch()
            with self.opened() as db:
                db.executescript(_SCHEMA)

    def delete(self) -> None:
        with self._lock:
            if self._memory:
                self._memory.close()
                self._memory = None
            for ending in ("-journal", "") if self.path else ():
                Path(f"{self.path}{ending}").unlink(missing_ok=True)

    def files(self) -> list[IndexedFile]:
        with self.opened() as db:
            columns = ", ".join(IndexedFile._fields)
            return [
                IndexedFile(*r) for r in db.execute(f"SELECT {columns} FROM files ORDER BY name")
            ]

    def put(self, file: IndexedFile, pages: Sequence[CutPage]) -> IndexedFile:
        """In place of the file of that name."""
        return self.put_all([(file, pages)])[0]

    def put_all(self, files: Sequence[tuple[IndexedFile, Sequence[CutPage]]]) -> list[IndexedFile]:
        """In one transaction, since each leaves FTS5 another segment to merge."""
        with self.opened() as db:
            return [_put(db, file, pages) for file, pages in files]

    def remove(self, name: str) -> None:
        with self.opened() as db:
            _remove(db, name)

    def pages(self, file: int, first: int, last: int) -> list[str]:
        with self.opened() as db:
            which = "file = ? AND number BETWEEN ? AND ? ORDER BY number"
            rows = db.execute(f"SELECT text FROM pages WHERE {which}", [file, first, last])
            return [text for (text,) in rows]

    def page_tokens(self, file: int) -> list[int]:
        with self.opened() as db:
            rows = db.execute("SELECT tokens FROM pages WHERE file = ? ORDER BY number", [file])
            return [tokens for (tokens,) in rows]

    def scans(self) -> list[tuple[int, int]]:
        """The file and number of each page that is only a picture so far."""
        with self.opened() as db:
            return db.execute("SELECT file, number FROM pages WHERE scanned").fetchall()

    def put_transcript(self, file: int, number: int, transcript: str) -> None:
        page = cut_page(f"[Page {number}]\n{transcript.strip()}\n\n")
        with self.opened() as db:
            is_scan = "SELECT 1 FROM pages WHERE file = ? AND number = ? AND scanned"
            if db.execute(is_scan, [file, number]).fetchone():
                _remove_pages(db, file, number, number)
                _add_page(db, file, number, page)
                db.execute("UPDATE files SET tokens = tokens + ? WHERE id = ?", [page.tokens, file])

    def passages_on(self, file: int, first: int, last: int, most: int) -> list[Passage]:
        with self.opened() as db:
            which = "file = ? AND page BETWEEN ? AND ? ORDER BY page, start LIMIT ?"
            rows = db.execute(f"SELECT id FROM passages WHERE {which}", [file, first, last, most])
            return [passage(db, passage_id) for (passage_id,) in rows.fetchall()]

    def recall(self, name: str) -> str:
        with self.opened() as db:
            row = db.execute("SELECT value FROM facts WHERE name = ?", [name]).fetchone()
            return str(row[0]) if row else ""

    def remember(self, name: str, value: str) -> None:
        with self.opened() as db:
            db.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", [name, value])


def passage(db: sqlite3.Connection, passage_id: int) -> Passage:
    file, page, start, end, text = db.execute(
        """SELECT passages.file, page, start, end, text FROM passages
           JOIN pages ON pages.file = passages.file AND number = page WHERE id = ?""",
        [passage_id],
    ).fetchone()
    return Passage(file, page, start, end, passage_text(text, start, end))


def _put(db: sqlite3.Connection, file: IndexedFile, pages: Sequence[CutPage]) -> IndexedFile:
    file = file._replace(pages=len(pages), tokens=sum(page.tokens for page in pages))
    _remove(db, file.name)
    added = db.execute("INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?, ?)", file[:-1])
    file = file._replace(id=added.lastrowid or 0)
    for number, page in enumerate(pages, 1):
        _add_page(db, file.id, number, page)
    return file


def _add_page(db: sqlite3.Connection, file: int, number: int, page: CutPage) -> None:
    db.execute(
        "INSERT INTO pages VALUES (?, ?, ?, ?, ?)",
        [file, number, page.scanned, page.tokens, page.text],
    )
    for start, end, *terms in page.passages:
        added = db.execute(
            "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?)", [file, number, start, end]
        )
        db.execute(
            "INSERT INTO terms (rowid, words, stems) VALUES (?, ?, ?)", [added.lastrowid, *terms]
        )


def _remove(db: sqlite3.Connection, name: str) -> None:
    for file, pages in db.execute("SELECT id, pages FROM files WHERE name = ?", [name]).fetchall():
        _remove_pages(db, file, 1, pages)
        db.execute("DELETE FROM files WHERE id = ?", [file])


def _remove_pages(db: sqlite3.Connection, *which: int) -> None:
    rows = db.execute("SELECT id FROM passages WHERE file = ? AND page BETWEEN ? AND ?", which)
    for (gone,) in rows.fetchall():
        # FTS5 keeps no copy of the terms, and must be told them again.
        terms = terms_of(passage(db, gone).text)
        db.execute(
            "INSERT INTO terms (terms, rowid, words, stems) VALUES ('delete', ?, ?, ?)",
            [gone, *terms],
        )
        db.execute("DELETE FROM vectors WHERE id = ?", [gone])
        db.execute("DELETE FROM passages WHERE id = ?", [gone])
    db.execute("DELETE FROM pages WHERE file = ? AND number BETWEEN ? AND ?", which)
