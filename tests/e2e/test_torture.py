"""The short form of `python dev.py torture`: each kind of fault once."""

import contextlib
import sqlite3
import subprocess
import sys

import pytest

from tests.support.command import ROOT
from tests.torture.ledger import Ledger

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Xvfb and POSIX signals")
ROWS = 8


def test_nothing_is_lost():
    command = [sys.executable, "-m", "tests.torture", "--short", "--jobs=3"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", cwd=ROOT)
    assert done.returncode == 0, done.stdout + done.stderr
    skipped = done.stdout.count("| Skipped: this machine")
    assert skipped <= 1 and done.stdout.count("| Holds: ") == ROWS - skipped, done.stdout


@pytest.mark.parametrize(
    ("stored", "state", "complaint"),
    [
        ("NULL", "done", "is not in the store"),
        ("'Once'", "done", "9 characters on screen"),
        ("'Once'", "writing", "1.50 s of a streaming reply are gone"),
        ("'Twice'", "writing", "a reply changed"),
    ],
)
def test_a_loss_would_be_noticed(tmp_path, stored, state, complaint):
    with contextlib.closing(sqlite3.connect(tmp_path / "chats.db")) as db:
        db.executescript(f"""CREATE TABLE messages (id, state, text);
            INSERT INTO messages SELECT 1, '{state}', {stored} WHERE {stored} NOTNULL""")
    ledger = Ledger()
    ledger.note(saw=1, at=10, state="writing", same=0, more="Once")
    ledger.note(saw=1, at=11, state=state, same=4, more=" upon")
    with pytest.raises(AssertionError, match=complaint):
        ledger.check(tmp_path / "chats.db", killed_at=12.5)
