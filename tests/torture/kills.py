"""`kill -9` of the app, at each kind of moment. A kill counts once it is known to have landed."""

import contextlib
import json
import shutil
import sqlite3
import time

from bonsai_desktop.chat.store import schema
from bonsai_desktop.chat.store.words import searchable
from bonsai_desktop.system.net.downloads import Pin
from tests.support.web import pin_of
from tests.torture.app import wait_for
from tests.torture.bench import ENDLESS, MESSAGES_IN_AN_IMPORTED_CHAT
from tests.torture.ledger import assert_sound, copy_of, rows

FAULT = "Kills of the app"
MUST_HOLD = (
    "every sent message and finished reply is there, at most 1 s of a streaming one is gone, "
    "the store is sound, no engine is left, and the work is finished after a restart"
)
IMPORTED_CHATS, OLD_MESSAGES, LONG_CHARACTERS = 140, 6_000, 14_000


def run(bench):
    place = bench.place("home")
    moments = Moments(bench, place)
    oldest, released = OldStore(bench, 1), OldStore(bench, 2)
    kinds = {
        "streaming": (moments.streaming, 100, 0),
        "streaming a long reply": (moments.streaming_long, 10, 1),
        "sending": (moments.sending, 70, 0),
        "as a reply ends": (moments.ending, 70, 1),
        "importing": (moments.importing, 30, 1),
        "migrating from format 1": (oldest.migrating, 40, 0),
        "migrating from format 2": (released.migrating, 140, 1),
        "downloading": (moments.downloading, 60, 1),
        "saving settings": (moments.saving_settings, 80, 1),
    }
    order = [kind for kind, (_, *times) in kinds.items() for _ in range(bench.count(*times))]
    bench.random.shuffle(order)
    for kind in order:
        with bench.trial(kind):
            kinds[kind][0]()
    for finish in (moments.finish, oldest.finish, released.finish):
        with bench.trial("plain starts afterwards"):
            finish()
    bench.figures += [
        f"most streamed text lost: {place.ledger.most_lost:.2f} s",
        f"{len(place.ledger.seen):,} messages compared",
    ]


class Moments:
    """All on one home folder, so that each start meets what the kill before it left."""

    def __init__(self, bench, place):
        self.bench, self.random, self.place, self.home = bench, bench.random, place, place.home
        self.imports = []
        self.file = bench.on_the_hub()
        self.target = place.downloaded(self.file)
        self.partial = self.target.with_name(f"{self.target.name}.part")

    @contextlib.contextmanager
    def life(self):
        with self.place.start() as app:
            app.open_chat()
            assert not (said := app.notices()), f"the start after a kill says {said}"
            yield app

    def streaming(self):
        with self.life() as app:
            app.limit(ENDLESS)
            reply = app.submit(self.bench.sentence())
            app.longer_than(0)
            time.sleep(self.random.uniform(0, 1.5))
            self.place.check(app.kill())
        assert self.place.ledger.seen[reply].state == "writing", "the reply was over already"

    def streaming_long(self):
        """Long ones are saved less often. The kill comes over a second after a save."""
        with self.life() as app:
            app.limit(ENDLESS)
            reply = app.submit(self.bench.sentence())
            query = "SELECT id FROM messages WHERE id = ? AND length(text) > ?"
            wait_for(lambda: rows(self.home.store, query, reply, LONG_CHARACTERS), "a long reply")
            time.sleep(self.random.uniform(1.1, 1.7))
            self.place.check(app.kill())
        assert self.place.ledger.seen[reply].state == "writing", "the reply was over already"

    def sending(self):
        with self.life() as app:
            app.turn(self.bench.sentence())
            chatter = app.begin("chatter", self.bench.sentence())
            time.sleep(self.random.uniform(0, 0.7))
            self.place.check(app.kill())
        assert not chatter.done(), chatter.exception()

    def ending(self):
        with self.life() as app:
            app.limit(self.random.randint(20, 200))
            seen = self.place.ledger.seen[app.submit(self.bench.sentence())]
            self.place.check(app.kill_when(lambda: seen.state != "writing", "the reply ends"))

    def importing(self):
        path = self.bench.export_of(IMPORTED_CHATS, f"import{len(self.imports)}")
        self.imports.append(path)
        enough = self.random.randint(1, IMPORTED_CHATS // 3)
        with self.life() as app:
            app.submit(self.bench.sentence())
            app.begin("import_from", path)
            query = "SELECT id FROM chats WHERE title = ?"
            wait_for(
                lambda: len(rows(self.home.store, query, path.stem)) >= enough, "chats", pause=0.002
            )
            self.place.check(app.kill())
        assert self.whole_chats(path) < IMPORTED_CHATS, "the import was over already"

    def whole_chats(self, path):
        query = """SELECT (SELECT count(*) FROM messages WHERE chat_id = chats.id)
                   FROM chats WHERE title = ?"""
        with copy_of(self.home.store) as db:
            sizes = [size for (size,) in db.execute(query, [path.stem])]
        assert set(sizes) == {MESSAGES_IN_AN_IMPORTED_CHAT}, "half a chat was imported"
        return len(sizes)

    def downloading(self):
        self.bench.hub.web.seconds_per_block = 0.02
        with self.life() as app:
            app.submit(self.bench.sentence())
            if self.partial.exists() or self.target.exists():
                self.finish_download(app)
                self.bench.hub.web.seconds_per_block = 0.02
            app.download(self.file)
            enough = self.random.uniform(0.02, 0.7) * self.file["size"]
            self.place.check(app.kill_when(lambda: _size(self.partial) > enough, "a download"))
        assert not self.target.exists(), "half a download has a model's name"

    def finish_download(self, app):
        """Unasked: a start takes it up by itself."""
        self.bench.hub.web.seconds_per_block = 0
        app.downloads_done()
        assert self.target.exists(), "the download was not taken up again"
        assert pin_of(self.target) == Pin(self.file["size"], self.file["sha256"])
        self.target.unlink()

    def saving_settings(self):
        before = json.loads(self.home.settings.read_text())
        with self.life() as app:
            app.submit(self.bench.sentence())
            left = self.half_written()
            app.begin("keep_saving_settings", before.get("idle_minutes", 30))
            wait_for(lambda: app.saved_setting, "a first save")
            time.sleep(self.random.uniform(0, 0.2))
            self.place.check(app.kill_when(lambda: self.half_written() - left, "a save"))
        after = json.loads(self.home.settings.read_text())
        assert after["idle_minutes"] >= app.saved_setting, "a saved setting is gone"
        assert after["answers"] == before["answers"], "another setting changed"

    def half_written(self):
        return set(self.home.root.glob(f".{self.home.settings.name}.*"))

    def finish(self):
        with self.life() as app:
            self.finish_download(app)
            for path in self.imports:
                app.import_from(path)
            app.open_chat()
            app.turn(self.bench.sentence())
        self.place.check()
        query = "SELECT count(*) FROM chats WHERE title LIKE 'import%'"
        assert rows(self.home.store, query) == [(IMPORTED_CHATS * len(self.imports),)]
        assert self.whole_chats(self.imports[-1]) == IMPORTED_CHATS


class OldStore:
    """A store of an earlier format. After a kill the next start goes on from what is left of it."""

    def __init__(self, bench, version):
        self.version, name = version, f"format-{version}"
        self.random, self.place = bench.random, bench.place(name, model="")
        self.store = self.place.home.store
        self.backup = self.store.with_name(f"chats-{name}.db")
        self.texts = [bench.sentence(40) for _ in range(OLD_MESSAGES)]
        self.original = bench.folder / f"{name}.db"
        with contextlib.closing(sqlite3.connect(self.original)) as db, db:
            db.executescript(
                f"PRAGMA journal_mode = WAL; {schema.STEPS[0]} PRAGMA user_version = 1"
            )
            for number, text in enumerate(self.texts, 1):
                chat, first = str((number - 1) // 20), number % 20 == 1
                db.execute("REPLACE INTO chats VALUES (?, 'Old', 1, 2, ?, '{}')", [chat, number])
                db.execute(
                    """INSERT INTO messages
                       VALUES (?, ?, ?, 'user', ?, 'done', '', 0, '', 0, NULL, 1)""",
                    [number, chat, None if first else number - 1, text],
                )
            db.create_function("searchable", 1, searchable)
            db.executescript(f"{''.join(schema.STEPS[1:version])} PRAGMA user_version = {version}")
        self.longest = 0.4
        self.put_back()

    def put_back(self):
        for path in self.store.parent.glob("chats*"):
            path.unlink()
        shutil.copyfile(self.original, self.store)

    def migrating(self):
        for _ in range(8):
            since = time.time_ns()
            with self.place.start() as app:
                wait_for(lambda t=since: self.backup_begun(t), "a backup", pause=0.001)
                # Squared, so that the short time of the backup gets its share.
                time.sleep(self.longest * self.random.random() ** 2)
                app.kill()
            if (reached := self.checked_format(self.store)) > self.version:
                assert self.checked_format(self.backup) == self.version
            if reached < len(schema.STEPS):
                return
            self.longest *= 0.7
            self.put_back()
        raise AssertionError("no kill landed in the migration")

    def backup_begun(self, since):
        with contextlib.suppress(FileNotFoundError):
            return any(p.stat().st_mtime_ns > since for p in self.store.parent.glob("*format-*"))

    def checked_format(self, store):
        with copy_of(store) as db:
            assert_sound(db)
            texts = [text for (text,) in db.execute("SELECT text FROM messages ORDER BY id")]
            assert texts == self.texts, f"messages are gone from {store.name}"
            return db.execute("PRAGMA user_version").fetchone()[0]

    def finish(self):
        with self.place.start() as app:
            app.search(self.texts[-1].split()[-1])
        assert self.checked_format(self.store) == len(schema.STEPS)
        assert self.checked_format(self.backup) == self.version


def _size(path):
    with contextlib.suppress(FileNotFoundError):
        return path.stat().st_size
    return 0
