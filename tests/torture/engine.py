"""The engine killed or frozen, under one app that stays open."""

import json
import time

from tests.support.waiting import is_alive
from tests.torture.app import wait_for
from tests.torture.bench import ENDLESS, SHORT_REPLY
from tests.torture.ledger import rows

FAULT = "Kills and freezes of the engine"
MUST_HOLD = "the partial reply stays and can be continued; the next message works"
# The app's own take 45 s to call an engine frozen.
HURRIED = {"tick": 0.25, "idle": 2, "terminate": 0.3}


def run(bench):
    place = bench.place("home")
    order = [
        *[("kill", True)] * bench.count(55, 1),
        *[("freeze", True)] * bench.count(29, 1),
        *[("kill", False)] * bench.count(10, 1),
        *[("freeze", False)] * bench.count(5, 0),
    ]
    bench.random.shuffle(order)
    with place.start(TORTURE_DEADLINES=json.dumps(HURRIED)) as app:
        app.engine_ready()
        for how, streaming in order:
            with bench.trial(f"{how} {'in a reply' if streaming else 'at rest'}"):
                (_in_a_reply if streaming else _at_rest)(bench, place, app, how)
    bench.figures.append(f"the 45 s that make a freeze are cut to {HURRIED['idle']} s")
    if not bench.short:
        with bench.trial("freeze with the app's own deadlines"), place.start() as app:
            seconds = _in_a_reply(bench, place, app, "freeze")
            bench.figures.append(f"uncut, a freeze is told after {seconds:.0f} s")
    place.check()


def _strike(app, how):
    engine = app.engine()
    engine.kill() if how == "kill" else engine.suspend()
    return engine


def _in_a_reply(bench, place, app, how):
    """Returns how long the person waited to be told."""
    app.open_chat()
    app.limit(ENDLESS)
    app.submit(bench.sentence())
    shown = app.longer_than(bench.random.randint(1, 1_000))
    engine, began = _strike(app, how), time.monotonic()
    cut = app.ending()
    waited = time.monotonic() - began
    assert len(cut["text"]) >= shown, "the partial reply is gone"
    app.sees("What was written is kept", 5)
    query = "SELECT text FROM messages WHERE id = ?"
    wait_for(lambda: rows(place.home.store, query, cut["id"]) == [(cut["text"],)], "it is stored")
    app.limit(SHORT_REPLY)
    app.click("Continue")
    whole = app.continued(len(cut["text"]))
    assert whole["text"].startswith(cut["text"]) and not whole["problem"], whole["problem"]
    app.turn(bench.sentence())
    assert not is_alive(engine.pid), "the old engine is still there"
    return waited


def _at_rest(bench, place, app, how):
    app.open_chat()
    app.turn(bench.sentence())
    engine = _strike(app, how)
    time.sleep(bench.random.uniform(0, 0.3))
    app.turn(bench.sentence())
    assert not is_alive(engine.pid), "the old engine is still there"
