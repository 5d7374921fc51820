"""The transport to a program on this computer. The package's own would outlive a killed app."""

import asyncio
import contextlib
import os
import shutil
import subprocess
import sys
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import IO, Any

import anyio
from anyio.abc import ObjectReceiveStream, ObjectSendStream
from mcp.client.stdio import get_default_environment
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.processes import tether
from bonsai_desktop.system.tasks import in_daemon_thread
from bonsai_desktop.tools.connections.server import Keys, Server

SECONDS_TO_END = 0.5
LONGEST_LOG_LINE = 2_000
# An app that is started from the desktop lacks the shell's PATH, and so `npx` and `uvx`.
_USUAL_FOLDERS = ("~/.local/bin", "/opt/homebrew/bin", "/usr/local/bin")
_ALSO_INHERITED = ("LANG", "TMPDIR", "DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR")


class Program:
    def __init__(self, server: Server, keys: Keys, largest_message: int) -> None:
        self._server, self._keys, self._largest_message = server, keys, largest_message
        self._log: deque[str] = deque(maxlen=20)
        self.said_too_much = False

    @property
    def last_words(self) -> str:
        return "".join(self._log.copy())

    @contextlib.asynccontextmanager
    async def transport(self, on_exit: Callable[[], None]) -> AsyncIterator[tuple[Any, Any]]:
        """Blocks while the program starts and ends."""
        environment = _environment(self._keys)
        program, folder = self._find(environment["PATH"])
        argv = [program, *self._server.command[1:]]
        received, incoming = anyio.create_memory_object_stream[SessionMessage]()
        outgoing, to_send = anyio.create_memory_object_stream[SessionMessage]()
        started = tether.tethered(argv, environment, folder, piped=True, stderr=subprocess.PIPE)
        with received, incoming, outgoing, to_send, started as process:
            assert process.stdin and process.stdout and process.stderr
            log = threading.Thread(target=self._keep_log, args=[process.stderr], daemon=True)
            log.start()
            try:
                async with anyio.create_task_group() as group:
                    group.start_soon(self._read, process.stdout, received, on_exit)
                    group.start_soon(_write, process.stdin, to_send)
                    yield incoming, outgoing
                    group.cancel_scope.cancel()
            finally:
                tether.end(process, force=False)
                log.join(SECONDS_TO_END)

    def _find(self, search_path: str) -> tuple[str, Path]:
        """The program, and the folder to run it in."""
        folder = Path(self._server.folder or "~").expanduser()
        if not folder.is_dir():
            what = _("The folder {folder} is not there.").format(folder=folder)
            raise BonsaiError(what, _("Correct “cwd” in the server's JSON, and paste it again."))
        program = next(iter(self._server.command), "")
        is_path = Path(program).name != program
        wanted = str(folder / Path(program).expanduser()) if is_path else program
        if found := shutil.which(wanted, path=search_path):
            return found, folder
        raise BonsaiError(
            _("The program “{program}” was not found.").format(program=program),
            _("Install it, or give its full path in Settings, Connections."),
        )

    async def _read(
        self,
        output: IO[bytes],
        received: ObjectSendStream[SessionMessage],
        on_exit: Callable[[], None],
    ) -> None:
        def next_line() -> bytes:
            with contextlib.suppress(OSError, ValueError):
                return output.readline(self._largest_message)
            return b""

        while line := await in_daemon_thread(next_line):
            if len(line) == self._largest_message:
                self.said_too_much = True
                break
            try:
                message = jsonrpc_message_adapter.validate_json(line, by_name=False)
            except ValueError:
                # Many servers print a greeting here.
                self._log.append(line[:LONGEST_LOG_LINE].decode(errors="replace"))
                continue
            with contextlib.suppress(anyio.BrokenResourceError):
                await received.send(SessionMessage(message))
        on_exit()

    def _keep_log(self, errors: IO[bytes]) -> None:
        with contextlib.suppress(OSError, ValueError):
            while line := errors.readline(LONGEST_LOG_LINE):
                self._log.append(line.decode(errors="replace"))


async def _write(pipe: IO[bytes], to_send: ObjectReceiveStream[SessionMessage]) -> None:
    def write(line: str) -> None:
        # That the program has ended is noticed where its output is read.
        with contextlib.suppress(OSError, ValueError):
            pipe.write(f"{line}\n".encode())
            pipe.flush()

    async for each in to_send:
        line = each.message.model_dump_json(by_alias=True, exclude_unset=True)
        await asyncio.to_thread(write, line)


def _environment(keys: Keys) -> dict[str, str]:
    """Little of the app's own, which may hold keys for other things."""
    inherited = {name: os.environ[name] for name in _ALSO_INHERITED if name in os.environ}
    folders = os.get_exec_path()
    if sys.platform != "win32":
        folders += [str(Path(folder).expanduser()) for folder in _USUAL_FOLDERS]
    return {**get_default_environment(), **inherited, "PATH": os.pathsep.join(folders), **keys}
