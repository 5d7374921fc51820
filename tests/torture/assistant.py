"""`kill -9` of the app while it indexes, runs a tool, waits for approval or takes dictation.

No model here calls a tool on cue, so those kills have a scripted engine. The tools are real.
"""

import contextlib
import os
import shutil
import subprocess
import time

import psutil

from tests.support import speech
from tests.support.calls import call, python, rounds, write_tool_model
from tests.support.mcp_servers import AWKWARD
from tests.support.scripted import ScriptedEngine
from tests.tools import cache
from tests.torture.app import wait_for
from tests.torture.ledger import assert_sound, copy_of

FAULT = "Kills of the app at work on files, tools and speech"
MUST_HOLD = (
    "no message or draft is lost, no file is indexed and no tool is run twice, nothing runs "
    "unapproved, no sound is stored, and no process is left"
)
NEW_FILES, MOST_FILES = 60, 600


def run(bench):
    with contextlib.ExitStack() as stack:
        indexing, tools, dictation = Indexing(bench), Tools(bench), Dictation(bench, stack)
        kinds = {
            "indexing": (indexing.kill, 100),
            "calculating": (tools.calculating, 60),
            "in a connection's tool": (tools.calling, 60),
            "at an approval": (tools.approving, 100),
            "dictating": (dictation.listening, 40),
            "writing speech down": (dictation.writing_down, 40),
        }
        order = [kind for kind, (_, times) in kinds.items() for _ in range(bench.count(times, 1))]
        bench.random.shuffle(order)
        for kind in order:
            with bench.trial(kind):
                kinds[kind][0]()
        for each in (indexing, tools, dictation):
            with bench.trial("plain starts afterwards"):
                each.finish()


def has_process(app, word):
    with contextlib.suppress(psutil.NoSuchProcess):
        return any(word in " ".join(p.cmdline()) for p in app.process.children(recursive=True))


class Indexing:
    """One folder, which grows before each start."""

    def __init__(self, bench):
        self.bench, self.place = bench, bench.place("indexing")
        self.folder, self.texts = bench.folder / "papers", {}
        self.folder.mkdir()

    def kill(self):
        """A kill that comes after the last file does not count."""
        assert any(self._kill_lands() for _ in range(3)), "it was over already"

    def _kill_lands(self):
        if len(self.texts) >= MOST_FILES:
            self.finish()
            shutil.rmtree(self.folder)
            self.folder.mkdir()
            self.texts = {}
        for _ in range(NEW_FILES):
            name, text = f"{self.bench.random.getrandbits(48)}.txt", self.bench.sentence(3_000)
            (self.folder / name).write_text(text)
            self.texts[name] = text
        with self.place.start() as app:
            app.index(self.folder, self.bench.random.randint(1, NEW_FILES // 2))
            app.kill()
        return len(self.indexed().keys() & self.texts) < len(self.texts)

    def indexed(self):
        """Each file's last word. A file is there whole or not at all, and once."""
        [index] = self.place.home.root.glob("cache/folders/*.db")
        with copy_of(index) as db:
            assert_sound(db)
            [(passages, different, terms)] = db.execute(
                """SELECT count(*), count(DISTINCT file || ' ' || page || ' ' || start),
                   (SELECT count(*) FROM terms_docsize) FROM passages"""
            )
            assert passages == different == terms, "a passage is indexed twice, or not at all"
            ends = db.execute(
                """SELECT name, text FROM files
                   LEFT JOIN pages ON pages.file = files.id AND number = files.pages"""
            )
            found = {name: (text or "?").split()[-1] for name, text in ends}
        for name in found.keys() & self.texts:
            assert found[name] == self.texts[name].split()[-1], f"half of {name} is indexed"
        return found

    def finish(self):
        with self.place.start() as app:
            app.index(self.folder, None)
        assert self.indexed().keys() == self.texts.keys(), "the index is not of the folder"


class Tools:
    def __init__(self, bench):
        self.bench, self.place = bench, bench.place("tools", model="")
        write_tool_model(self.place.home)
        self.engine = ScriptedEngine(bench.folder / "scripted", cache.engine())
        self.place.environment["LLAMA_SERVER_BIN"] = str(self.engine.program)
        (calls := bench.folder / "calls").touch()
        self.calls, self.allowed = calls, 0
        with self.place.start() as app:
            self.hang = app.connect([*AWKWARD, calls], "hang")

    @contextlib.contextmanager
    def asked_for(self, step):
        with self.place.start() as app:
            assert not app.is_busy(), "a reply went on by itself after a kill"
            app.open_chat()
            self.engine.change(rules=rounds(step))
            app.submit(self.bench.sentence())
            yield app
            time.sleep(self.bench.random.uniform(0, 0.2))
            self.place.check(app.kill())
        self.assert_each_ran_once()

    def assert_each_ran_once(self):
        ran = len(self.calls.read_text().split())
        assert ran == self.allowed, f"{self.allowed} calls were allowed, and {ran} ran"

    def calculating(self):
        with self.asked_for(python("while True: pass")) as app:
            wait_for(lambda: has_process(app, "monty"), "the sandbox")

    def approving(self):
        with self.asked_for(call(self.hang, {})) as app:
            app.approval()

    def calling(self):
        with self.asked_for(call(self.hang, {})) as app:
            app.approval()
            app.allow()
            self.allowed += 1
            wait_for(lambda: len(self.calls.read_text().split()) >= self.allowed, "the call")

    def finish(self):
        self.engine.change(rules=[])
        with self.place.start() as app:
            app.open_chat()
            app.turn(self.bench.sentence())
        self.place.check()
        self.assert_each_ran_once()


class Dictation:
    def __init__(self, bench, stack):
        self.bench, self.place, self.typed = bench, bench.place("dictation"), ""
        sound = {"PULSE_SERVER": stack.enter_context(speech.private_pulseaudio())}
        os.environ.update(sound)
        self.place.environment |= sound | {
            "QT_AUDIO_BACKEND": "pulseaudio",
            "BONSAI_SPEECH_MODEL": str(cache.speech_model()),
        }

    @contextlib.contextmanager
    def dictating(self):
        with self.place.start() as app:
            assert app.saved_draft() == self.typed, "the draft has changed"
            app.write(word := f"{self.bench.sentence(0)} ")
            self.typed = app.saved_draft()
            assert word in self.typed
            app.dictate()
            yield app
            app.kill()
        wait_for(lambda: "protocol-native" not in self.recorders(), "the microphone is free", 5)
        for file in filter(os.path.isfile, self.place.home.root.rglob("*")):
            with file.open("rb") as content:
                assert content.read(4) != b"RIFF", f"{file.name} holds sound"

    def recorders(self):
        return subprocess.check_output(["pactl", "list", "short", "source-outputs"], text=True)

    def listening(self):
        with self.dictating():
            time.sleep(self.bench.random.uniform(0, 0.3))

    def writing_down(self):
        with self.dictating() as app:
            speech.say(speech.spoken("Good morning"))
            app.enter()
            wait_for(lambda: has_process(app, "speech.worker"), "the worker")
            time.sleep(self.bench.random.uniform(0, 0.3))

    def finish(self):
        with self.place.start() as app:
            assert app.saved_draft() == self.typed, "the draft has changed"
            app.turn()
        self.place.check()
