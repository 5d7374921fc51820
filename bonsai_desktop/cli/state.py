"""`bonsai ps`, `status` and `stop`."""

import argparse
import asyncio
import contextlib
import datetime
import json
import time

from bonsai_desktop.cli.terminal import table
from bonsai_desktop.owner import protocol
from bonsai_desktop.owner.model_names import USUAL, model_called
from bonsai_desktop.owner.protocol import Frame, OwnerKind
from bonsai_desktop.services import Services
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.locks import take_lock

SECONDS_TO_END = 5.0


async def ps(services: Services, arguments: argparse.Namespace) -> str:
    facts = _facts(services.home)
    names = ("pid", "model", "port", "context", "since", "owner", "owner_pid")
    running = [{name: facts[name] for name in names}] if facts.get("pid") else []
    if arguments.json:
        return json.dumps(running, indent=2)
    if not running:
        return facts["text"] if facts.get("state") == "starting" else _idle(facts)
    uptime = datetime.timedelta(seconds=max(0, int(time.time() - facts["since"])))
    row = (facts["pid"], facts["model"], facts["port"] or "-", uptime, _owner(facts["owner"]))
    return table([(_("PID"), _("MODEL"), _("PORT"), _("UPTIME"), _("OWNER")), row])


async def status(services: Services, arguments: argparse.Namespace) -> str:
    library = services.library
    await services.ask_server()
    facts = {} if library.server else _facts(services.home)
    model, server = library.wanted or USUAL, ""
    with contextlib.suppress(BonsaiError):
        usual = await model_called(library, "")
        model, server = library.short_name(usual), usual.server
    state = facts.get("state", "stopped").replace("ready", "running")
    if server and "model" not in facts:
        await services.engine.server_models(server)
        state, facts = "running", {"api": ", ".join(filter(None, [server, facts.get("api")]))}
    shown = {
        "status": state,
        "model": facts.get("model", model),
        "loaded": "model" in facts,
        "server": facts.get("api") or None,
        **{name: facts.get(name) for name in ("pid", "owner", "text")},
    }
    if arguments.json:
        return json.dumps(shown, indent=2)
    how = _("{model} (loaded)") if shown["loaded"] else _("{model} (configured)")
    rows = {
        _("Server:"): shown["server"] or _("no API is on"),
        _("Model:"): how.format(model=shown["model"]),
        _("Status:"): state,
        _("Engine:"): shown["text"],
        _("Owner:"): shown["owner"] and _owner(shown["owner"]),
    }
    return table([row for row in rows.items() if row[1]])


async def stop(services: Services, arguments: argparse.Namespace) -> str:
    home = services.home
    if outcome := protocol.call_if_running(home, {"ask": "stop"}):
        stopped = outcome["was_running"]
    elif home.root.is_dir() and (release := take_lock(home.engine_lock)):
        try:
            stopped = await asyncio.to_thread(_stop_leftover, home)
        finally:
            release()
    elif home.root.is_dir():
        raise protocol.no_answer()
    else:
        stopped = False
    return _("Server stopped.") if stopped else _idle(_facts(home))


def _idle(facts: Frame) -> str:
    if api := facts.get("api"):
        return _("No model is loaded. The API at {url} loads one when it is asked.").format(url=api)
    return _("No server is running.")


def _facts(home: Home) -> Frame:
    return protocol.call_if_running(home, {"ask": "status"}) or {}


def _owner(kind: str) -> str:
    return {
        OwnerKind.WINDOW: _("the window"),
        OwnerKind.FOREGROUND: _("a terminal"),
        OwnerKind.BACKGROUND: _("background"),
    }[OwnerKind(kind)]


def _stop_leftover(home: Home) -> bool:
    """Our engine ends with its owner, but one of the Go `bonsai` command lives on. Its process
    id may be another program's by now, so it must be as old as the file and run that model.
    """
    import psutil

    stopped = False
    with contextlib.suppress(OSError, ValueError, TypeError, KeyError, psutil.Error):
        written = home.server_pid.stat().st_mtime
        left = json.loads(home.server_pid.read_bytes())
        process = psutil.Process(left["pid"])
        words = process.cmdline()
        same_words = left["model_path"] in words and str(left["port"]) in words
        if same_words and abs(process.create_time() - written) < 60:
            stopped = True
            process.terminate()
            if psutil.wait_procs([process], SECONDS_TO_END)[1]:
                process.kill()
    with contextlib.suppress(OSError):
        home.server_pid.unlink()
    return stopped
