"""The `bonsai` command as a process of its own."""

import contextlib
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import psutil

from bonsai_desktop.owner import protocol

ROOT = Path(__file__).parents[2]
BONSAI = (sys.executable, "-m", "bonsai_desktop", "--command")


def environment(**variables):
    return os.environ | {"PYTHONPATH": str(ROOT)} | {k: str(v) for k, v in variables.items()}


def bonsai(*words, piped="", cwd=ROOT, fails=False, **variables):
    done = subprocess.run(
        [*BONSAI, *map(str, words)],
        input=piped,
        capture_output=True,
        encoding="utf-8",
        env=environment(**variables),
        cwd=cwd,
        timeout=120,
    )
    assert bool(done.returncode) == fails, done.stderr
    assert "Traceback" not in done.stderr
    assert not (fails and done.stdout)
    return done


@contextlib.contextmanager
def running(*words, program=BONSAI, env=None, stdin=subprocess.DEVNULL, **variables):
    with subprocess.Popen(
        [*program, *map(str, words)],
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        env=env or environment(**variables),
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def address_of(server):
    """Waits for `serve` or `api` to be ready."""
    line = server.stdout.readline()
    assert line.startswith("Listening on "), server.stderr.read()
    return line.split()[-1]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def status_of(home):
    return protocol.call_if_running(home, {"ask": "status"}) or {}


def end_background_owner(home):
    """For the end of a test."""
    if (status := status_of(home)).get("owner") == protocol.OwnerKind.BACKGROUND:
        with contextlib.suppress(psutil.NoSuchProcess):
            psutil.Process(status["owner_pid"]).kill()


def as_events(*pieces):
    """A route of `Web` that streams a chat completion."""
    choices = [*({"delta": {"content": piece}} for piece in pieces), {"finish_reason": "stop"}]
    body = "".join(f"data: {json.dumps({'choices': [choice]})}\n\n" for choice in choices)
    return 200, {"Content-Type": "text/event-stream"}, body.encode()
