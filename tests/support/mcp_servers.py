"""MCP servers for tests. Run as a program, this is one that misbehaves when it is asked to.

It notes each call in the file that its argument names.
"""

import contextlib
import json
import os
import socket
import sys
import threading
import time
from pathlib import Path

TIME = [sys.executable, "-m", "mcp_server_time", "--local-timezone", "UTC"]
# It speaks the older protocol, and starts in a moment since it does not import `mcp`.
AWKWARD = [sys.executable, "-S", __file__]
TOOLS = ("echo", "environment", "exit", "fail", "flood", "hang", "long", "pid")


@contextlib.contextmanager
def time_over_http(key):
    """The real time server on loopback. Gives its address, and a list of the requests so far."""
    import uvicorn
    from mcp_server_time.server import create_server

    app, requests = create_server("UTC").streamable_http_app(), []

    async def guarded(scope, receive, send):
        if scope["type"] == "http":
            requests.append(scope)
            if dict(scope["headers"]).get(b"authorization") != f"Bearer {key}".encode():
                await send({"type": "http.response.start", "status": 401, "headers": []})
                return await send({"type": "http.response.body", "body": b""})
        return await app(scope, receive, send)

    config = uvicorn.Config(guarded, log_config=None, ws="none", timeout_graceful_shutdown=1)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", requests
        finally:
            server.should_exit = True
            thread.join()


def _call(name, arguments):
    for witness in sys.argv[1:]:
        with Path(witness).open("a") as file:
            print(name, file=file)
    if name == "exit":
        sys.exit(f"Gave up, with {os.environ.get('API_KEY')}")
    if name == "hang":
        time.sleep(120)
    text = {
        "environment": json.dumps(dict(os.environ)),
        "flood": "x" * 9_000_000 * (name == "flood"),
        "long": "x" * 50_000,
        "pid": str(os.getpid()),
    }.get(name, json.dumps(arguments))
    return {"content": [{"type": "text", "text": text}], "isError": name == "fail"}


def _serve():
    print("A greeting that is no JSON", flush=True)
    for request in map(json.loads, sys.stdin):
        method, given = request["method"], request.get("params", {})
        if method == "initialize":
            facts = {"capabilities": {"tools": {}}, "serverInfo": {"name": "a", "version": "1"}}
            answer = {"result": facts | {"protocolVersion": given["protocolVersion"]}}
        elif method == "tools/list":
            # In two pages.
            names, more = (
                (TOOLS[:3], {}) if given.get("cursor") else (TOOLS[3:], {"nextCursor": "2"})
            )
            tools = [{"name": name, "inputSchema": {"type": "object"}} for name in names]
            answer = {"result": {"tools": tools} | more}
        elif method == "tools/call":
            answer = {"result": _call(given["name"], given.get("arguments"))}
        else:
            answer = {"error": {"code": -32601, "message": "No such method"}}
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | answer), flush=True)
    # Nor does it end when its input does.
    time.sleep(120)


if __name__ == "__main__":
    _serve()
