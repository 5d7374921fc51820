"""What every row works with: seeded chance, home folders, a local hub, and its findings."""

import contextlib
import json
import os
import random
import shutil
import subprocess
import sys
import traceback
from collections import Counter
from dataclasses import asdict

from bonsai_desktop.models.catalogue import HubFile
from bonsai_desktop.system.home import Home
from tests.support import exports
from tests.support.command import BONSAI, ROOT
from tests.support.hub import COMMIT, LocalHub
from tests.support.web import pin_of
from tests.tools import cache
from tests.torture.app import App
from tests.torture.ledger import Ledger

SHORT_REPLY, ENDLESS = 8, 12_000
MESSAGES_IN_AN_IMPORTED_CHAT = len(exports.ROWS)
_WORDS = "moss pine slate river lantern harbour café 山 thistle ember quartz meadow".split()  # noqa: SIM905


class CannotRunError(Exception):
    """This machine lacks what the row needs."""


class Bench:
    def __init__(self, folder, web, seed, short):
        self.folder, self.short = folder, short
        self.random = random.Random(seed)
        self.hub = LocalHub(web)
        # How often each kind of fault was met, and what did not hold.
        self.times, self.broken, self.figures = Counter(), [], []

    def count(self, full, short):
        return short if self.short else full

    @contextlib.contextmanager
    def trial(self, kind):
        """What fails in it is noted, and the run goes on."""
        try:
            yield
        except CannotRunError:
            raise
        except Exception as error:
            traceback.print_exc()
            self.broken.append(f"{kind}: {error or type(error).__name__}")
        self.times[kind] += 1

    def sentence(self, words=6):
        return " ".join([*self.random.choices(_WORDS, k=words), f"n{self.random.getrandbits(40)}"])

    def place(self, name, model=cache.HYBRID, **settings):
        return Place(self, self.folder / name, model, settings)

    def export_of(self, chats, name):
        """A file of ChatGPT's, whose chats are all titled `name`."""
        made = []
        for number in range(chats):
            said = [(key, parent, role, self.sentence(30)) for key, parent, role, _ in exports.ROWS]
            made.append(exports.chatgpt(said, f"{name}-{number}") | {"title": name})
        (path := self.folder / f"{name}.json").write_text(json.dumps(made))
        return path

    def on_the_hub(self):
        """A model to download, as the person's `download` takes it."""
        source = cache.models() / cache.ONE_BIT
        self.hub.add("samples/tiny", source.name, source, COMMIT)
        return asdict(HubFile("samples/tiny", COMMIT, source.name, **asdict(pin_of(source))))


class Place:
    """A home folder with the tiny random model, and all that has been seen in it."""

    def __init__(self, bench, root, model, settings):
        self.home, self.ledger = Home.at(root), Ledger()
        self.home.create()
        if model:
            shutil.copyfile(cache.models() / model, self.home.models / model)
        answers = {"temperature": "0", "max_tokens": str(SHORT_REPLY), "instructions": ""}
        # Rows that run side by side would take the global key from each other.
        settings |= {"answers": answers | settings.get("answers", {}), "quick_ask": False}
        self.home.settings.write_text(json.dumps(settings))
        dropped = ("BONSAI_", "LLAMA_", "GGML_", "HF_", "LANGUAGE", "XDG_", "OLLAMA_")
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith(dropped)} | {
            "HOME": str(bench.folder),
            "BONSAI_HOME": str(root),
            "BONSAI_MODEL": model.removesuffix(".gguf"),
            "BONSAI_CTX": "16384",
            "BONSAI_THREADS": "1",
            "BONSAI_ENGINE_MIRROR": f"{bench.hub.web.url}/engines",
            "HF_ENDPOINT": bench.hub.web.url,
            "LLAMA_SERVER_BIN": str(cache.engine()),
            "OMP_WAIT_POLICY": "passive",
            "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
            "PYTHONPATH": str(ROOT),
        }

    def start(self, **variables):
        return App(self.ledger, self.environment | variables)

    def check(self, killed_at=None):
        self.ledger.check(self.home.store, killed_at)

    def bonsai(self, *words, status=0):
        """The command's output, or its complaint."""
        done = subprocess.run(
            [*BONSAI, *map(str, words)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            env=self.environment,
            timeout=120,
        )
        assert done.returncode == status, f"bonsai {words[0]}: {done.stderr}"
        return done.stderr if status else done.stdout

    def downloaded(self, file):
        return self.home.models / file["repo"] / file["name"]


def keep_bytecode():
    """Compiling would be most of each start. An installed app has its bytecode too."""
    if sys.dont_write_bytecode:
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(cache.ROOT / "bytecode")
