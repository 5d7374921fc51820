"""A second launch hands its files and prompt to the window that is already open."""

import ctypes
import hashlib
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path

from PySide6.QtNetwork import QLocalServer, QLocalSocket

from bonsai_desktop.system.home import Home

WAIT_MS = 3_000
_RECEIVED = b"ok"
# With it, a Wayland desktop lets a window come to the front. Qt looks for it there.
_TOKEN = "XDG_ACTIVATION_TOKEN"
_ANY_PROCESS = -1


def hand_over(home: Home, files: list[Path], prompt: str, ask: bool = False) -> bool:
    """Blocks, which is fine: this process has no window. False if nobody took it."""
    socket = QLocalSocket()
    socket.connectToServer(_address(home))
    if not socket.waitForConnected(WAIT_MS):
        return False
    if sys.platform == "win32":
        # Only the program that the person has just started may come to the front.
        ctypes.WinDLL("user32").AllowSetForegroundWindow(_ANY_PROCESS)
    message = {"files": [*map(str, files)], "prompt": prompt, "ask": ask}
    socket.write(json.dumps(message | {"token": os.environ.get(_TOKEN)}).encode() + b"\n")
    socket.waitForBytesWritten(WAIT_MS)
    return socket.waitForReadyRead(WAIT_MS * 5) and socket.readAll().data() == _RECEIVED


def listen(
    home: Home,
    on_launch: Callable[[list[Path], str], None],
    on_ask: Callable[[], None] | None = None,
) -> QLocalServer:
    """Only for the owner of the home folder, which may clear a dead owner's address."""
    server = QLocalServer()
    server.setSocketOptions(QLocalServer.SocketOption.UserAccessOption)

    def read(socket: QLocalSocket) -> None:
        if socket.canReadLine():
            message = json.loads(bytes(socket.readLine().data()))
            socket.write(_RECEIVED)
            socket.flush()
            if token := message.get("token"):
                os.putenv(_TOKEN, token)
            if on_ask and message.get("ask"):
                on_ask()
            else:
                on_launch([*map(Path, message["files"])], message["prompt"])

    def accept() -> None:
        socket = server.nextPendingConnection()
        socket.readyRead.connect(lambda: read(socket))
        socket.disconnected.connect(socket.deleteLater)
        read(socket)

    server.newConnection.connect(accept)
    QLocalServer.removeServer(_address(home))
    server.listen(_address(home))
    return server


def _address(home: Home) -> str:
    """Inside the private home folder where a socket's path fits; else a name of the system's."""
    inside = home.root.resolve() / "window.sock"
    # Qt makes the socket in a temporary folder beside it first, which needs room too.
    if os.name == "posix" and len(os.fsencode(inside)) < 90:
        return str(inside)
    return f"bonsai-{hashlib.sha256(os.fsencode(inside)).hexdigest()[:24]}"
