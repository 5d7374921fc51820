"""The app as a process of its own."""

import contextlib
import sqlite3
import subprocess
import sys

LONG_ANSWER = "Write a very long story about a dragon, in twenty chapters."
APP = (sys.executable, "-m", "bonsai_desktop")


def always_the_same_answers(home):
    home.settings.write_text('{"answers": {"temperature": "0"}}')


@contextlib.contextmanager
def started(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def stored_replies(home):
    """(state, text) of each reply, read beside the running app."""
    if not home.store.exists():
        return []
    with contextlib.closing(sqlite3.connect(home.store)) as db:
        try:
            return db.execute(
                "SELECT state, text FROM messages WHERE role = 'assistant'"
            ).fetchall()
        except sqlite3.OperationalError:
            return []


def finished_replies(home):
    return [text for state, text in stored_replies(home) if state == "done"]
