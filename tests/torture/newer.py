"""A store that a later version of the app has written."""

import contextlib
import sqlite3

from bonsai_desktop.chat.store import schema

FAULT = "A store from a newer version"
MUST_HOLD = "refused with the reason, byte for byte untouched; what was typed stays on screen"
REASON = "saved by a newer version of Bonsai"


def run(bench):
    place = bench.place("home")
    store = place.home.store
    with contextlib.closing(sqlite3.connect(store)) as db:
        db.executescript(f"""PRAGMA journal_mode = WAL; {schema.STEPS[0]}
            CREATE TABLE not_invented_yet (id); PRAGMA user_version = {len(schema.STEPS) + 1}""")
    before = _files(store)
    with bench.trial("window"):
        with place.start() as app:
            app.sees(REASON)
            app.dismiss()
            app.write(text := bench.sentence())
            app.enter()
            app.sees(REASON)
            assert app.draft() == text
            assert REASON in app.import_from(bench.export_of(1, "export"))
        assert _files(store) == before, "the store was touched"
    for words in bench.count([["list"], ["import", bench.export_of(1, "export")]], [["list"]]):
        with bench.trial("command"):
            assert REASON in place.bonsai("chats", *words, status=1)
            assert _files(store) == before, "the store was touched"


def _files(store):
    return {path.name: path.read_bytes() for path in store.parent.glob("chats*")}
