"""Stands in for `llama-server` where the real one cannot: graphics cards, forks and faults.

It obeys script.json in the folder given first, and notes each launch and request there.
"""

import json
import os
import re
import signal
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

FOLDER, ARGS = Path(sys.argv[1]), sys.argv[2:]


def script():
    return json.loads((FOLDER / "script.json").read_text())


def note(name, value):
    with (FOLDER / name).open("a") as file:
        file.write(json.dumps(value) + "\n")


def rule_for(moment):
    """The first rule for this moment whose pattern matches, and that is not used up."""
    line = " ".join([*(f"{k}={v}" for k, v in os.environ.items() if k.startswith("GGML")), *ARGS])
    for number, rule in enumerate(script()["rules"]):
        used = FOLDER / f"used-{moment}-{number}"
        if rule["at"] != moment or not re.search(rule.get("when", ""), line):
            continue
        if re.search(rule.get("unless", "$^"), line):
            continue
        if used.exists() and used.stat().st_size >= rule.get("times", 1 << 30):
            continue
        with used.open("a") as file:
            file.write("x")
        return rule
    return {}


def obey(rule):
    if "log" in rule:
        print(rule["log"], file=sys.stderr, flush=True)
    if rule.get("ignore_sigterm"):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    end = time.monotonic() + rule.get("busy", 0)
    while time.monotonic() < end:
        pass
    time.sleep(rule.get("sleep", 0))
    if "signal" in rule:
        os.kill(os.getpid(), rule["signal"])
        # Another thread may be the one that takes it.
        time.sleep(60)
    if "exit" in rule:
        os._exit(rule["exit"])


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def begin(self):
        key = self.headers["Authorization"] == f"Bearer {os.environ['LLAMA_API_KEY']}"
        self.send_response(200 if key or self.path == "/health" else 401)
        self.end_headers()

    def do_GET(self):
        self.begin()
        if self.path == "/slots":
            read = int(time.time() * 100) * script().get("reads_on", False)
            self.wfile.write(json.dumps([{"n_prompt_tokens_processed": read}]).encode())

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "messages" not in body or not self.path.endswith("/completions"):
            return self.send_error(404)
        if "Write a title" in str(body["messages"]):
            note("titles", body)
            self.begin()
            obey(rule_for("title"))
            title = {"content": script().get("title", "")}
            return self.event({"delta": title, "finish_reason": "stop"})
        testing = "short check" in str(body["messages"])
        note("tests" if testing else "requests", body)
        rule = rule_for("test" if testing else "reply")
        if not body.get("stream") and "sleep" in rule:
            # Without a stream, the real one sends not even its headers before it has finished.
            time.sleep(rule.pop("sleep"))
        self.begin()
        for delta in rule.get("write", ["Paris"] if testing else script()["reply"]):
            self.event({"delta": delta if isinstance(delta, dict) else {"content": delta}})
            time.sleep(rule.get("pause", script()["pause"]))
        for _ping in range(rule.get("pings", 0)):
            self.wfile.write(b":\n\n")
            time.sleep(0.05)
        obey(rule)
        if "error" in rule:
            return self.wfile.write(f"data: {json.dumps({'error': rule['error']})}\n\n".encode())
        speed = rule.get("speed", script()["speed"])
        timings = {"predicted_n": 20, "predicted_per_second": speed}
        timings |= {"prompt_n": 200, "prompt_per_second": speed * 5}
        self.event({"delta": {}, "finish_reason": rule.get("finish", "stop")}, timings=timings)
        self.wfile.write(b"data: [DONE]\n\n")
        return None

    def event(self, choice, **more):
        self.wfile.write(f"data: {json.dumps({'choices': [choice], **more})}\n\n".encode())


if ARGS[-1] in ("--version", "--help", "--list-devices"):
    note("probes", ARGS[-1])
    obey(rule_for("probe"))
    print(script()[ARGS[-1]])
else:
    note("launches", {"args": ARGS, "env": dict(os.environ)})
    obey(rule_for("load"))
    server = ThreadingHTTPServer(("127.0.0.1", int(ARGS[ARGS.index("--port") + 1])), Handler)
    server.handle_error = lambda *arguments: None
    server.serve_forever()
