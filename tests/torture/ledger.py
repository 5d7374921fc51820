"""What the person saw, held against what the store has."""

import contextlib
import shutil
import sqlite3
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

MOST_LOST_SECONDS = 1.0


@dataclass
class Seen:
    state: str = ""
    text: str = ""
    # When the text had which length.
    growth: list = field(default_factory=list)


class Ledger:
    def __init__(self):
        self.seen = {}
        self.most_lost = 0.0

    def note(self, saw, at, state, same, more):
        seen = self.seen.setdefault(saw, Seen())
        seen.state, seen.text = state, seen.text[:same] + more
        seen.growth.append((at, len(seen.text)))

    def check(self, store, killed_at=None):
        """Only a kill may cost anything, and only the end of a reply that was being written."""
        with copy_of(store) as db:
            assert_sound(db)
            stored = {row[0]: row[1:] for row in db.execute("SELECT id, state, text FROM messages")}
        for number, seen in self.seen.items():
            assert number in stored, f"message {number} was on screen, and is not in the store"
            state, text = stored[number]
            if seen.state != "writing":
                assert (state, text) == (seen.state, seen.text), (
                    f"message {number} was {seen.state} with {len(seen.text)} characters on "
                    f"screen, and is {state} with {len(text)} in the store"
                )
                continue
            assert seen.text.startswith(text) or text.startswith(seen.text), "a reply changed"
            if len(text) < len(seen.text):
                assert killed_at, f"the end of reply {number} is gone"
                lost = killed_at - next(at for at, length in seen.growth if length > len(text))
                self.most_lost = max(self.most_lost, lost)
                assert lost <= MOST_LOST_SECONDS, f"{lost:.2f} s of a streaming reply are gone"
                seen.text = text


@contextlib.contextmanager
def copy_of(store):
    """Opening the store itself would tidy up after a kill, which is the app's job."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "copy.db"
        for ending in ("", "-wal", "-journal"):
            with contextlib.suppress(FileNotFoundError):
                shutil.copyfile(f"{store}{ending}", f"{copy}{ending}")
        with contextlib.closing(sqlite3.connect(copy)) as db:
            yield db


def assert_sound(db):
    verdict = db.execute("PRAGMA integrity_check").fetchall()
    assert verdict == [("ok",)], f"the store fails its integrity check: {verdict[:3]}"
    assert not db.execute("PRAGMA foreign_key_check").fetchall(), "rows without their chat"
    for (index,) in db.execute("SELECT name FROM sqlite_master WHERE sql LIKE '%fts5%'").fetchall():
        db.execute(f"INSERT INTO {index} ({index}) VALUES ('integrity-check')")


def rows(store, query, *values):
    """Read beside the running app."""
    with contextlib.closing(sqlite3.connect(store, timeout=10)) as db:
        return db.execute(query, values).fetchall()
