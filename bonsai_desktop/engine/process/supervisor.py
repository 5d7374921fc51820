"""Runs one `llama-server`: starts it, watches it, and ends it."""

import asyncio
import contextlib
import secrets
import socket
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from bonsai_desktop.engine import environment
from bonsai_desktop.engine.events import Done, OnEvent, Request
from bonsai_desktop.engine.faults import LAST_LINES, EngineFaultError, FaultCause, diagnose
from bonsai_desktop.engine.log_filter import LogFilter
from bonsai_desktop.engine.planning.fallbacks import Attempt
from bonsai_desktop.engine.planning.plan import HOST, Arguments, command_line
from bonsai_desktop.engine.process.activity import ProcessActivity
from bonsai_desktop.engine.process.saved_states import States
from bonsai_desktop.engine.protocol.client import BrokenOffError, Client, cannot_compute
from bonsai_desktop.engine.protocol.features import (
    CONTROL_ROUTE,
    END_THOUGHT,
    Features,
    probe_features,
)
from bonsai_desktop.engine.protocol.relay import Call, OnPart, alias_of
from bonsai_desktop.engine.protocol.stream import RequestRefusedError, refusal
from bonsai_desktop.engine.status import Deadlines, EngineState
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.files import write_atomically
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.logs import CappedLog
from bonsai_desktop.system.notifier import Notifier
from bonsai_desktop.system.processes.ascii_paths import ascii_spelling
from bonsai_desktop.system.processes.children import Child

TRIES = 4
# A start that ends this soon without saying why is cheap to repeat.
QUICK_SECONDS = 10.0
_UNEXPLAINED = (FaultCause.UNKNOWN, FaultCause.CRASH_AT_LOAD)
_ANSWERS_TO_CHECKS = ("Invalid API Key", "got exception", "unknown completion id")
SHOWN_LOG_LINES = 500


class _Output:
    """One process's lines, without chat text."""

    def __init__(self, write: Callable[[str], None]) -> None:
        self.filter = LogFilter()
        self.last: deque[str] = deque(maxlen=LAST_LINES)
        self._write = write

    def take(self, line: str) -> None:
        """On a thread."""
        if (kept := self.filter.clean(line)) is not None:
            self.last.append(kept)
            self._write(kept)


@dataclass
class _Server:
    child: Child
    client: Client
    output: _Output
    features: Features = field(default_factory=Features)
    # Ends with the fault that ended the server.
    watch: asyncio.Task[EngineFaultError] | None = None


class Supervisor:
    """stopped → starting → ready, and from either of those to failed or stopped."""

    def __init__(self, home: Home, deadlines: Deadlines, *, chats: bool = True) -> None:
        """Without `chats` it runs a second process, which has no saved states and no pid file."""
        self.state = EngineState.STOPPED
        self.died: Notifier[[EngineFaultError]] = Notifier()
        self.woke: Notifier[[]] = Notifier()
        self.states = States(home.states)
        self._home = home
        self._deadlines = deadlines
        self._server: _Server | None = None
        self._chats = chats
        self._log = CappedLog(home.server_log if chats else home.embedder_log)
        self._recent: deque[str] = deque(maxlen=SHOWN_LOG_LINES)

    @property
    def recent_log(self) -> str:
        return "\n".join(self._recent.copy())

    @property
    def features(self) -> Features:
        return self._server.features if self._server else Features()

    @property
    def fault(self) -> EngineFaultError | None:
        """What ended a server that had become ready."""
        watch = self._server.watch if self._server else None
        return watch.result() if watch and watch.done() and not watch.cancelled() else None

    async def start(self, attempt: Attempt) -> None:
        """Replaces whatever runs. Raises EngineFaultError."""
        for tries_left in reversed(range(TRIES)):
            await self.stop()
            self.state = EngineState.STARTING
            port, began = await asyncio.to_thread(free_port), time.monotonic()
            try:
                server = await self._spawn(attempt, port)
                await self._wait_until_ready(server)
                if self._chats:
                    server.features = await self._features(server, attempt)
                server.output.filter.serving = True
            except EngineFaultError as fault:
                await self.stop()
                self.state = EngineState.FAILED
                # The engine often loses its last lines as it ends, and with them the cause.
                if fault.cause is FaultCause.UNKNOWN and await asyncio.to_thread(_is_taken, port):
                    fault.cause = FaultCause.PORT_TAKEN
                mute = fault.cause in _UNEXPLAINED and time.monotonic() - began < QUICK_SECONDS
                if not (tries_left and (mute or fault.cause is FaultCause.PORT_TAKEN)):
                    raise
            else:
                self.state = EngineState.READY
                server.watch = asyncio.ensure_future(self._watch(server))
                return

    async def stop(self) -> None:
        """Safe to cancel: the next call finishes the job."""
        self.state = EngineState.STOPPED
        if server := self._server:
            if server.watch:
                server.watch.cancel()
            await server.child.stop(self._deadlines.terminate)
            await server.client.close()
            await asyncio.to_thread(self._tidy)
            self._server = None

    async def is_well(self) -> bool:
        return bool(
            self._server and self.state is EngineState.READY and await self._server.client.healthy()
        )

    async def chat(self, request: Request, on_event: OnEvent) -> Done:
        """Raises RefusedError if the engine declines, and EngineFaultError if it dies."""
        async with self._client() as client:
            return await client.chat(self.features.fit(request), on_event)

    async def end_thought(self) -> None:
        """Of the reply in progress. Raises RefusedError."""
        if self._server and (reply := self._server.client.reply_id):
            await self.post(CONTROL_ROUTE, {"id": reply, "action": END_THOUGHT})

    async def read(self, prompt: object, *, cache_prompt: bool = True) -> Done:
        """Raises as `chat` does."""
        async with self._client() as client:
            return await client.read(prompt, cache_prompt=cache_prompt)

    async def relay(self, call: Call, on_part: OnPart) -> None:
        """Raises EngineFaultError if the engine dies."""
        async with self._client() as client:
            listening = asyncio.create_task(client.listen_in())
            try:
                await client.relay(self.features.fit_call(call), on_part)
            finally:
                listening.cancel()

    async def post(self, path: str, body: Mapping[str, Any]) -> Any:
        """Raises RefusedError, whatever goes wrong."""
        if not self._server or self.state is not EngineState.READY:
            raise refusal("the engine is not running")
        return await self._server.client.post(path, body)

    @contextlib.asynccontextmanager
    async def _client(self) -> AsyncIterator[Client]:
        """Tells an engine that declines from one that has died."""
        server = self._server
        if not server or not server.watch or server.watch.cancelled():
            raise refusal("the engine is not running")
        try:
            yield server.client
        except BrokenOffError as error:
            if await server.child.wait(0.2) or not await server.client.healthy():
                # It is dead, dying or stuck, and the watch ends with which.
                await asyncio.wait([server.watch], timeout=2 * self._deadlines.idle)
            if server.watch.done() and not server.watch.cancelled():
                raise server.watch.result() from error
            raise refusal(str(error)) from error
        except RequestRefusedError as refused:
            if not cannot_compute(refused.details):
                raise
            await server.child.stop()
            raise await asyncio.shield(server.watch) from refused

    async def _spawn(self, attempt: Attempt, port: int) -> _Server:
        program, plan = attempt.route.build.program, attempt.plan
        flags = Arguments(attempt.route.abilities)
        flags.add("--host", HOST)
        flags.add("--port", port)
        flags.add("--no-webui" if "--no-ui" not in attempt.route.abilities.flags else "--no-ui")
        flags.add("--alias", alias_of(attempt.model.path.name))
        if self._chats and await asyncio.to_thread(self.states.is_there):
            flags.add(
                "--slot-save-path", await asyncio.to_thread(ascii_spelling, self.states.folder)
            )
        if await asyncio.to_thread(environment.has_system_config):
            for flag, values in environment.OVER_SYSTEM_CONFIG.items():
                flags.add(flag, *values)
        argv = [str(program), *plan.arguments, *flags.done()]
        key = secrets.token_hex(24)
        client = await asyncio.to_thread(Client.local, port, key)
        await asyncio.to_thread(self._announce, argv, dict(plan.env))
        env = await asyncio.to_thread(environment.for_engine, plan.env) | {"LLAMA_API_KEY": key}
        if not attempt.route.on_card:
            env |= environment.WITHOUT_GRAPHICS
        output = _Output(self._write_log)
        self._server = _Server(Child(argv, env, program.parent, output.take), client, output)
        return self._server

    async def _wait_until_ready(self, server: _Server) -> None:
        child, deadlines = server.child, self._deadlines
        activity, lines, pause = ProcessActivity(), 0, 0.02
        # Time is counted in pauses, so that a laptop's sleep does not use it up.
        waited = quiet = unchecked = 0.0
        while not await child.wait(pause):
            if await server.client.healthy():
                if not await server.client.is_ours():
                    raise EngineFaultError(
                        FaultCause.PORT_TAKEN, "another server answers on the port"
                    )
                return await asyncio.to_thread(self._record_pid, child.pid)
            waited, unchecked = waited + pause, unchecked + pause
            pause = min(pause * 1.15, 0.5)
            if unchecked >= deadlines.tick:
                working = await asyncio.to_thread(activity.is_working, child.pid)
                quiet = 0 if working or child.line_count != lines else quiet + unchecked
                lines, unchecked = child.line_count, 0
            if quiet >= deadlines.idle or waited >= deadlines.busy:
                raise EngineFaultError(FaultCause.HANG, f"not ready after {waited:.0f} s")
        raise _ending(server, loading=True)

    async def _features(self, server: _Server, attempt: Attempt) -> Features:
        try:
            async with asyncio.timeout(self._deadlines.idle):
                return await probe_features(server.client.post, attempt.model.header.template)
        except TimeoutError:
            raise EngineFaultError(FaultCause.HANG, "it does not say what it offers") from None

    async def _watch(self, server: _Server) -> EngineFaultError:
        hung = await self._hangs(server)
        await server.child.stop()
        fault = _ending(server, loading=False) if not hung else EngineFaultError(FaultCause.HANG)
        self.state = EngineState.FAILED
        self.died.notify(fault)
        return fault

    async def _hangs(self, server: _Server) -> bool:
        """Returns when the server ends by itself (False) or stops making progress (True)."""
        child, client, deadlines = server.child, server.client, self._deadlines
        activity, heard, silent, quiet = ProcessActivity(), 0, 0.0, 0.0
        clock = time.time()
        while not await child.wait(deadlines.tick):
            clock, before = time.time(), clock
            if clock - before > deadlines.tick + deadlines.sleep:
                silent = quiet = 0
                self.woke.notify()
            # The health route answers even when the part that computes is stuck.
            well = client.bytes_heard != heard if client.waiting else await client.healthy()
            heard = client.bytes_heard
            working = well or await asyncio.to_thread(activity.is_working, child.pid)
            silent = 0 if well else silent + deadlines.tick
            quiet = 0 if working else quiet + deadlines.tick
            # A frozen card can keep a core spinning, but no token takes this long.
            patience = deadlines.token if client.writing else deadlines.busy
            if quiet >= deadlines.idle or silent >= patience:
                return True
        return False

    def _announce(self, argv: list[str], env: dict[str, str]) -> None:
        """On a thread."""
        self._write_log(f"--- {time.strftime('%Y-%m-%d %H:%M:%S')} {command_line(argv, env)}")
        if applied := environment.applied():
            self._write_log(f"--- applied from your environment: {', '.join(sorted(applied))}")
        if ignored := environment.ignored():
            self._write_log(f"--- ignored in your environment: {', '.join(ignored)}")
        for file in environment.config_files().values():
            self._write_log(f"--- hidden from the engine: {file}")
        if environment.has_system_config():
            self._write_log(f"--- cannot be hidden from the engine: {environment.SYSTEM_CONFIG}")
        # The start may be cancelled meanwhile, and then nothing else would close it.
        self._log.release_file()

    def _write_log(self, line: str) -> None:
        """On a thread."""
        if self.state is EngineState.STARTING and any(
            answer in line for answer in _ANSWERS_TO_CHECKS
        ):
            line += " (expected: Bonsai checks that the engine is locked, and what it offers)"
        self._recent.append(line)
        self._log.write_line(line)

    def _record_pid(self, pid: int | None) -> None:
        with contextlib.suppress(BonsaiError):
            if self._chats:
                write_atomically(self._home.server_pid, f"{pid}\n".encode())

    def _tidy(self) -> None:
        with contextlib.suppress(OSError):
            self._log.release_file()
            if self._chats:
                self._home.server_pid.unlink(missing_ok=True)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


def _is_taken(port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(0.5)
        return probe.connect_ex((HOST, port)) == 0


def _ending(server: _Server, *, loading: bool) -> EngineFaultError:
    exited = server.child.exited
    if not exited.done():
        return EngineFaultError(FaultCause.HANG, "it cannot be killed")
    if error := exited.exception():
        return EngineFaultError(FaultCause.CANNOT_START, repr(error))
    return diagnose(exited.result(), "\n".join(server.output.last), loading=loading)
