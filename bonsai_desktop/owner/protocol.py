"""How a client calls the owner. A warm `bonsai run` needs little else: keep it light.

A call is one connection on loopback. The client sends the address's key and the owner its proof,
then the client one JSON line, and the owner any number. The last holds "end" or "problem".
Hanging up cancels the work.
"""

import contextlib
import json
import os
import socket
from collections.abc import Awaitable, Callable, Collection
from enum import StrEnum
from typing import Any, NamedTuple

from bonsai_desktop import __version__
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.i18n import _

HOST = "127.0.0.1"
GREETING_SECONDS = 5.0
# The owner may be just starting, or just ending.
PATIENCE_SECONDS = 60.0
# These belong to one command, and travel with its request.
PER_COMMAND = (
    "BONSAI_MODEL",
    "BONSAI_MODELS_DIR",
    "BONSAI_HOST",
    "BONSAI_HOST_KEY",
    "BONSAI_PORT",
    "BONSAI_THINK",
    "BONSAI_THINK_BUDGET",
)
_NOT_THE_ENGINES = (*PER_COMMAND, "BONSAI_HOME", "BONSAI_THEME", "LLAMA_API_KEY")

Frame = dict[str, Any]
OnFrame = Callable[[Frame], None]
Ask = Callable[[Frame, OnFrame], Awaitable[Frame]]


class OwnerKind(StrEnum):
    WINDOW = "window"
    # `bonsai serve` or `bonsai api`.
    FOREGROUND = "foreground"
    # Left by `bonsai run`.
    BACKGROUND = "background"


class OwnerAddress(NamedTuple):
    """Where the owner listens, as owner.json records it."""

    port: int
    key: str
    # Tells the owner from a program that got the port of a dead one.
    proof: str
    kind: str
    version: str
    variables: dict[str, str]

    @property
    def is_like_this_process(self) -> bool:
        return (self.version, self.variables) == (__version__, engine_variables())


class OwnerUnavailableError(Exception):
    """No owner answers, or it left before it began: the request can be made again."""


class ResponseReader:
    """What a client has had of the answer to one request."""

    def __init__(self, on_message: OnFrame) -> None:
        self._on_message = on_message
        self._begun = False

    def hear(self, message: Frame) -> Frame | None:
        """Returns the outcome once it has come."""
        if "problem" in message:
            raise BonsaiError.from_dict(message["problem"])
        if "end" in message:
            return dict(message["end"])
        self.pass_on(message)
        return None

    def pass_on(self, message: Frame) -> None:
        self._begun = self._begun or not message.keys() & {"status", "note"}
        self._on_message(message)

    def broken_off(self) -> Exception:
        if not self._begun:
            return OwnerUnavailableError()
        return BonsaiError(_("Bonsai was closed in the middle of this reply."), _("Ask again."))


def ignore(message: Frame) -> None:
    """For a request of which only the outcome matters."""


def engine_variables() -> dict[str, str]:
    """Those that decide how the engine runs. A file's path holds in any working folder."""
    return {
        name: os.path.abspath(value) if os.path.isfile(value) else value  # noqa: PTH100, PTH113
        for name, value in os.environ.items()
        if name.startswith(("BONSAI_", "LLAMA_", "GGML_")) and name not in _NOT_THE_ENGINES
    }


def read_address(home: Home) -> OwnerAddress | None:
    try:
        return OwnerAddress(**json.loads(home.owner_address.read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def line_of(message: Frame) -> bytes:
    return json.dumps(message).encode() + b"\n"


def call(address: OwnerAddress | None, request: Frame, on_message: OnFrame = ignore) -> Frame:
    """Blocking. Raises NobodyThereError, or the BonsaiError that the owner met."""
    response = ResponseReader(on_message)
    with contextlib.ExitStack() as stack:
        try:
            if not address:
                raise OwnerUnavailableError
            connection = stack.enter_context(socket.socket())
            connection.settimeout(GREETING_SECONDS)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.connect((HOST, address.port))
            connection.sendall(address.key.encode())
            if connection.recv(len(address.proof)) != address.proof.encode():
                raise OwnerUnavailableError
            connection.settimeout(None)
            connection.sendall(line_of(request))
        except (OSError, OverflowError) as error:
            raise OwnerUnavailableError from error
        # On Windows Ctrl+C does not interrupt a wait on a socket.
        connection.settimeout(0.2)
        rest = bytearray()
        while data := _receive(connection):
            rest += data
            if b"\n" in data:
                *lines, rest = rest.split(b"\n")
                for line in lines:
                    if (outcome := response.hear(json.loads(line))) is not None:
                        return outcome
    raise response.broken_off()


def call_if_running(home: Home, request: Frame) -> Frame | None:
    with contextlib.suppress(OwnerUnavailableError):
        return call(read_address(home), request)
    return None


def ask_to_leave(home: Home, kinds: Collection[OwnerKind]) -> bool:
    """Whether an owner of such a kind has let go. It still finishes the reply in progress."""
    address = read_address(home)
    with contextlib.suppress(OwnerUnavailableError):
        return bool(address and address.kind in kinds and call(address, {"ask": "leave"})["left"])
    return False


def no_answer() -> BonsaiError:
    what = _("Another Bonsai program has the engine, but does not answer.")
    return BonsaiError(what, _("Close it and try again."))


def _receive(connection: socket.socket) -> bytes:
    while True:
        try:
            return connection.recv(1 << 16)
        except TimeoutError:
            continue
        except OSError:
            return b""
