"""Awkward names, a C locale and a dead proxy, all at once."""

import json
import shutil
import socket
import subprocess

import httpx

from bonsai_desktop.engine.process.supervisor import free_port
from tests.support.pictures import solid
from tests.support.process import APP
from tests.tools import cache
from tests.torture.app import wait_for
from tests.torture.ledger import rows

FAULT = "Awkward home and file names, a C locale, a dead proxy"
MUST_HOLD = "everything local works"
AWKWARD = "Zoë's 山水 #1 100%25 50%"
PROXIES = ("http_proxy", "https_proxy", "all_proxy")


def run(bench):
    (files := bench.folder / f"files {AWKWARD}").mkdir()
    port, model = free_port(), f"tiny {AWKWARD}"
    place = bench.place(f"home {AWKWARD}", model="", api_on=True, api_port=port)
    for sample, name in ((cache.HYBRID, model), (cache.HYBRID_PROJECTOR, f"mmproj-{model}")):
        shutil.copyfile(cache.models() / sample, place.home.models / f"{name}.gguf")
    (note := files / f"{AWKWARD}.txt").write_text(bench.sentence(), "utf-8")
    picture = solid(files / f"{AWKWARD}.png", "blue")
    question = f"{AWKWARD} {bench.sentence()}"
    # Bound and not listening: it refuses every connection, and nothing else can take its port.
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{dead.getsockname()[1]}"
        kept = {k: v for k, v in place.environment.items() if k.lower() != "no_proxy"}
        place.environment = kept | {"LC_ALL": "C", "LANG": "C", "BONSAI_MODEL": model}
        place.environment |= {name: proxy for low in PROXIES for name in (low, low.upper())}
        with place.start() as app:
            with bench.trial("chat with attachments"):
                app.open_chat()
                app.engine_ready()
                assert app.attach(note, picture) == [note.name, picture.name], app.notices()
                app.turn(question)
            with bench.trial("search"):
                app.search(AWKWARD.split()[1])
            _files(bench, app, files)
            with bench.trial("saved state"):
                app.open_chat()
                app.turn(bench.sentence(3_000))
                wait_for(lambda: [*place.home.states.glob("*.state")], "a saved state", 30)
            _other_doors(bench, place, note, port, model)
    place.check()


def _files(bench, app, files):
    for ending in (".md", ".json", ".pdf"):
        with bench.trial("exports"):
            app.export(path := files / f"{AWKWARD}{ending}")
            app.sees(f"Saved as {path.name}.", 30)
            assert path.stat().st_size
    with bench.trial("import"):
        app.import_from(bench.export_of(1, AWKWARD))
        assert not (said := app.notices_that_warn()), said
    with bench.trial("backup and restore"):
        path = files / f"{AWKWARD}.zip"
        assert app.back_up(path) == f"Saved as {path.name}."
        app.restore(path)
        assert not (said := app.notices_that_warn()), said


def _other_doors(bench, place, note, port, model):
    with bench.trial("commands"):
        assert place.bonsai("run", "--attach", note, f"{AWKWARD} please").strip()
    with bench.trial("commands"):
        chats = json.loads(place.bonsai("chats", "list", "--json"))
        assert AWKWARD in [chat["title"] for chat in chats]
    with bench.trial("API request"):
        body = {"model": model, "max_tokens": 4, "messages": [{"role": "user", "content": AWKWARD}]}
        address = f"http://127.0.0.1:{port}/v1/chat/completions"
        assert httpx.post(address, json=body, trust_env=False, timeout=60).is_success
    with bench.trial("second launch"):
        prompt = f"{AWKWARD} again"
        command = [*APP, note, "--prompt", prompt]
        subprocess.run(command, env=place.environment, check=True, timeout=60)
        query = """SELECT reply.id FROM messages AS reply, messages AS asked, attachments
                   WHERE reply.parent_id = asked.id AND message_id = asked.id
                   AND asked.text = ? AND reply.state = 'hit_limit'"""
        wait_for(lambda: rows(place.home.store, query, prompt), "an answer to the second launch")
