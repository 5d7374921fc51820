"""The disk full, or read-only, at each kind of write."""

import contextlib
import json
import subprocess
import zipfile

from tests.support.process import APP, started
from tests.support.web import pin_of
from tests.torture.app import wait_for
from tests.torture.bench import ENDLESS, SHORT_REPLY
from tests.torture.ledger import rows
from tests.torture.volumes import Volume

FAULT = "Disk full, or home folder read-only"
MUST_HOLD = (
    "a sentence names it, the text stays on screen, and all is well once there is room; "
    "a saved state or a log line is left out without a word"
)
KINDS = (
    *("message", "streaming reply", "draft", "attachment", "settings"),
    *("export", "backup", "download", "saved state", "log"),
)
# One of these is in a sentence that names the fault.
NAMED = {
    "full": ("The disk is full.", "There is not enough room on the disk"),
    "read-only": ("cannot write to the folder", "that you may change"),
}


def run(bench):
    with Volume(bench.folder / "volume") as volume:
        place = bench.place("volume/home")
        faults = {"full": volume.full, "read-only": volume.read_only}
        order = [(fault, kind) for fault in faults for kind in KINDS]
        if bench.short:
            order = [(bench.random.choice([*faults]), kind) for kind in KINDS]
        for _ in range(bench.count(2, 1)):
            bench.random.shuffle(order)
            with place.start(**volume.variables) as app:
                for fault, kind in order:
                    with bench.trial(f"{kind} ({fault})"):
                        writes = Writes(bench, place, app, volume.path, faults[fault], NAMED[fault])
                        getattr(writes, kind.replace(" ", "_"))()
            place.check()
        with bench.trial("start (read-only)"):
            _start_read_only(place, volume)
        if not bench.short:
            with bench.trial("start (full)"):
                _start_full(bench, place, volume)
    bench.figures.append(
        "full is a real tmpfs; read-only is a real remount for the start, and a preloaded "
        "library while the app runs"
    )


class Writes:
    """Each begins in a chat that has had one turn."""

    def __init__(self, bench, place, app, volume, fault, named):
        self.bench, self.place, self.home, self.app = bench, place, place.home, app
        self.volume, self._fault, self.named = volume, fault, named
        self.text = bench.sentence()
        self.name = self.text.split()[-1]
        app.open_chat()
        app.turn(bench.sentence())
        app.reading_ahead_done()
        app.dismiss()

    @contextlib.contextmanager
    def fault(self):
        # Otherwise the store might write into room that its log has already.
        wait_for(
            lambda: rows(self.home.store, "PRAGMA wal_checkpoint(TRUNCATE)")[0][0] == 0, "a pause"
        )
        with self._fault():
            yield

    def is_named(self):
        _is_named(self.app, self.named)

    def is_stored(self, query, *values):
        wait_for(lambda: rows(self.home.store, query, *values), "it is saved after all", 15)

    def message(self):
        with self.fault():
            self.app.write(self.text)
            self.app.enter()
            self.is_named()
            assert self.app.draft() == self.text, "the text is gone"
        self.app.turn()
        self.is_stored("SELECT id FROM messages WHERE text = ?", self.text)

    def streaming_reply(self):
        self.app.limit(ENDLESS)
        self.app.submit(self.text)
        shown = self.app.longer_than(0)
        with self.fault():
            self.is_named()
            shown = self.app.longer_than(shown + 100)
            reply = self.app.stop()
            assert len(reply["text"]) >= shown, "the text is gone"
            self.app.sees(reply["text"].split()[-1], 5)
        query = "SELECT id FROM messages WHERE text = ? AND state = 'stopped'"
        self.is_stored(query, reply["text"])

    def draft(self):
        with self.fault():
            self.app.write(self.text)
            self.is_named()
            assert self.app.draft() == self.text, "the text is gone"
        self.is_stored("SELECT chat_id FROM drafts WHERE text = ?", self.text)

    def attachment(self):
        (note := self.bench.folder / f"{self.name}.txt").write_text(self.bench.sentence(), "utf-8")
        self.app.write(self.text)
        with self.fault():
            assert not self.app.attach(note), "attached without being stored"
            self.is_named()
            assert self.app.draft() == self.text, "the text is gone"
        assert self.app.attach(note) == [note.name]
        self.app.turn()
        assert (self.home.attachments / pin_of(note).sha256).read_bytes() == note.read_bytes()

    def settings(self):
        def stored():
            return json.loads(self.home.settings.read_text())

        before = stored()
        theme = "light" if before.get("theme") == "dark" else "dark"
        with self.fault():
            self.app.choose("theme", theme)
            self.is_named()
            assert stored() == before, "the settings on disk changed"
        self.app.choose("theme", theme)
        wait_for(lambda: stored().get("theme") == theme, "the setting is saved")

    def export(self):
        path = self.volume / f"{self.name}{self.bench.random.choice(['.md', '.json', '.pdf'])}"
        with self.leaving_nothing(), self.fault():
            self.app.export(path)
            self.is_named()
        self.app.export(path)
        self.app.sees(f"Saved as {path.name}.", 30)
        assert path.stat().st_size

    def backup(self):
        path = self.volume / f"{self.name}.zip"
        with self.leaving_nothing(), self.fault():
            self.app.back_up(path)
            self.is_named()
        assert self.app.back_up(path) == f"Saved as {path.name}."
        with zipfile.ZipFile(path) as archive:
            assert archive.testzip() is None

    @contextlib.contextmanager
    def leaving_nothing(self):
        before = set(self.volume.iterdir())
        yield
        assert set(self.volume.iterdir()) == before, "half a file is left"

    def download(self):
        target = self.place.downloaded(file := self.bench.on_the_hub())
        self.bench.hub.web.seconds_per_block = 0.05
        self.app.download(file)
        wait_for(lambda: any(p.stat().st_size for p in target.parent.glob("*.part")), "bytes")
        with self.fault():
            self.bench.hub.web.seconds_per_block = 0
            self.is_named()
            assert not target.exists()
        self.app.click("Retry")
        self.app.downloads_done()
        assert pin_of(target).sha256 == file["sha256"]
        target.unlink()

    def saved_state(self):
        """It is written after a reply, so the fault comes before that ends."""
        self.app.open_chat()
        before = set(self.home.states.iterdir())
        self.app.limit(600)
        self.app.submit(self.text)
        with self.fault():
            assert self.app.is_writing(), "the reply was over already"
            assert not self.app.ending()["problem"]
            self.app.reading_ahead_done()
            assert set(self.home.states.iterdir()) == before, "half a state is left"
        self.app.limit(SHORT_REPLY)
        self.app.turn(self.bench.sentence())
        wait_for(lambda: set(self.home.states.glob("*.state")) - before, "a saved state", 15)

    def log(self):
        """An engine that starts has much to say."""
        with self.fault():
            (engine := self.app.engine()).kill()
            wait_for(lambda: self.app.engine().pid != engine.pid, "another engine")
            self.app.engine_ready()
        size = self.home.server_log.stat().st_size
        self.app.turn(self.text)
        wait_for(lambda: self.home.server_log.stat().st_size != size, "the log goes on", 15)


def _is_named(app, named):
    try:
        wait_for(lambda: any(words in app.read() for words in named), "", 15, 0.05)
    except AssertionError:
        raise AssertionError(f"no sentence names it: {app.notices()}") from None


def _start_read_only(place, volume):
    """The app cannot own such a folder, and says so on standard error as well as in a dialog."""
    options = {"env": place.environment, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with volume.mounted_read_only(), started(*APP, **options) as app:
        said = next((line for line in app.stderr if "Bonsai" in line), "")
    assert NAMED["read-only"][0] in said, said
    place.check()


def _start_full(bench, place, volume):
    with contextlib.ExitStack() as fault:
        fault.enter_context(volume.full())
        with place.start() as app:
            _is_named(app, NAMED["full"])
            fault.close()
            app.open_chat()
            app.turn(bench.sentence())
            stored = len(rows(place.home.store, "SELECT id FROM chats"))
            wait_for(lambda: app.chats_listed() == stored, "all chats are listed", 15)
            place.bonsai("run", bench.sentence())
    place.check()
