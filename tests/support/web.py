"""A file server on loopback that understands Range and misbehaves on request."""

import contextlib
import functools
import hashlib
import threading
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bonsai_desktop.system.net.downloads import Pin

BLOCK = 1 << 16


@functools.lru_cache(maxsize=8)
def _pin_of_file(path, changed):
    return pin_of(path.read_bytes())


def pin_of(content):
    if isinstance(content, Path):
        return _pin_of_file(content, content.stat().st_mtime_ns)
    return Pin(len(content), hashlib.sha256(content).hexdigest())


class Web(ThreadingHTTPServer):
    """`files` maps a path to bytes or a file; `faults` to what its next requests meet.

    A fault is an HTTP status, "ignore-range", "login", or ("drop" | "stall", after_bytes).
    """

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.reset()

    def reset(self):
        self.files, self.faults, self.requests = {}, defaultdict(list), []
        # Path to a function of the request that returns (status, headers, body).
        self.routes = {}
        self.seconds_per_block = 0

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def ranges(self, path):
        return [headers.get("Range") for asked, headers in self.requests if asked == path]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        server, path = self.server, unquote(urlsplit(self.path).path)
        server.requests.append((path, self.headers))
        fault = server.faults[path].pop(0) if server.faults[path] else None
        with contextlib.suppress(OSError):
            if isinstance(fault, int):
                self._answer(fault)
            elif fault == "login":
                self._answer(200, {"Content-Type": "text/html"}, b"<html>Sign in</html>")
            elif path in server.routes:
                self._answer(*server.routes[path](self))
            elif path in server.files:
                self._send_file(server.files[path], fault)
            else:
                self._answer(404)

    do_POST = do_HEAD = do_GET  # noqa: N815

    def _answer(self, status, headers=None, body=b""):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def _send_file(self, content, fault):
        data = memoryview(content.read_bytes() if isinstance(content, Path) else content)
        size, status, headers = len(data), 200, {}
        if (asked := self.headers["Range"]) and fault != "ignore-range":
            first, last = asked.removeprefix("bytes=").split("-")
            first, last = int(first), min(int(last or size), size - 1)
            if first >= size:
                return self._answer(416)
            status, data = 206, data[first : last + 1]
            headers["Content-Range"] = f"bytes {first}-{last}/{size}"
        self._answer(status, headers | {"Content-Length": len(data)})
        how, limit = fault if isinstance(fault, tuple) else (None, len(data))
        for start in range(0, limit, BLOCK):
            self.wfile.write(data[start : min(start + BLOCK, limit)])
            time.sleep(self.server.seconds_per_block)
        if how == "stall":
            self.connection.settimeout(30)
            self.rfile.read(1)
        return None
