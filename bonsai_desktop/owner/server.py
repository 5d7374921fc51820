"""The owner's server, and a call to it from a process that has an event loop."""

import asyncio
import contextlib
import hmac
import json
import secrets

from bonsai_desktop import __version__
from bonsai_desktop.owner import protocol
from bonsai_desktop.owner.protocol import (
    Ask,
    Frame,
    OnFrame,
    OwnerAddress,
    OwnerKind,
    ResponseReader,
)
from bonsai_desktop.system.errors import explained
from bonsai_desktop.system.files import write_json
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.tasks import Tasks

LONGEST_LINE = 1 << 30
# A longer one is parsed on a thread.
SHORT_LINE = 100_000
PARTING_SECONDS = 2.0


class OwnerServer:
    def __init__(self, home: Home, kind: OwnerKind, ask: Ask) -> None:
        self.address: OwnerAddress | None = None
        self._home = home
        self._kind = kind
        self._ask = ask
        self._server: asyncio.Server | None = None
        self._visits = Tasks()

    async def open(self) -> None:
        self._server = await asyncio.start_server(self._admit, protocol.HOST, 0, limit=LONGEST_LINE)
        port = self._server.sockets[0].getsockname()[1]
        key, proof = secrets.token_hex(24), secrets.token_hex(24)
        self.address = OwnerAddress(
            port, key, proof, self._kind, __version__, protocol.engine_variables()
        )
        await self.publish_address()

    async def publish_address(self) -> None:
        assert self.address
        await asyncio.to_thread(
            write_json, self._home.owner_address, self.address._asdict(), private=True
        )

    async def shut(self) -> None:
        """Those who are inside stay. Only while this process is still the owner."""
        server, self._server = self._server, None
        if server:
            server.close()
            with contextlib.suppress(OSError):
                await asyncio.to_thread(self._home.owner_address.unlink)

    async def close(self) -> None:
        await self.shut()
        # A call whose work is over still has its last line to send.
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._visits.finish(), PARTING_SECONDS)
        await self._visits.cancel()

    def _admit(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._visits.start(self._visit(reader, writer)).add_done_callback(
            lambda ended: writer.close()
        )

    async def _visit(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        def send(message: Frame) -> None:
            if not writer.is_closing():
                writer.write(protocol.line_of(message))

        assert self.address
        with contextlib.suppress(OSError, EOFError, ValueError):
            async with asyncio.timeout(protocol.GREETING_SECONDS):
                key = await reader.readexactly(len(self.address.key))
            if not hmac.compare_digest(key, self.address.key.encode()):
                return
            writer.write(self.address.proof.encode())
            request = await _parsed(await reader.readline())
            work = asyncio.ensure_future(self._answer(request, send))
            hang_up = asyncio.ensure_future(_hung_up(reader))
            try:
                await asyncio.wait([work, hang_up], return_when=asyncio.FIRST_COMPLETED)
            finally:
                work.cancel()
                hang_up.cancel()
                await asyncio.wait([work, hang_up])
            writer.close()
            await writer.wait_closed()

    async def _answer(self, request: Frame, send: OnFrame) -> None:
        try:
            send({"end": await self._ask(request, send)})
        except protocol.OwnerUnavailableError:
            return
        except Exception as error:
            send({"problem": explained(error).to_dict()})


async def call(address: OwnerAddress, request: Frame, on_message: OnFrame) -> Frame:
    """As `protocol.call`."""
    response, line = ResponseReader(on_message), await asyncio.to_thread(protocol.line_of, request)
    with contextlib.suppress(OSError, EOFError), contextlib.ExitStack() as stack:
        async with asyncio.timeout(protocol.GREETING_SECONDS):
            reader, writer = await asyncio.open_connection(
                protocol.HOST, address.port, limit=LONGEST_LINE
            )
            stack.callback(writer.close)
            writer.write(address.key.encode())
            if await reader.readexactly(len(address.proof)) != address.proof.encode():
                raise protocol.OwnerUnavailableError
        writer.write(line)
        while True:
            if (outcome := response.hear(await _parsed(await reader.readuntil()))) is not None:
                return outcome
    raise response.broken_off()


async def _parsed(line: bytes) -> Frame:
    short = len(line) < SHORT_LINE
    return dict(json.loads(line) if short else await asyncio.to_thread(json.loads, line))


async def _hung_up(reader: asyncio.StreamReader) -> None:
    with contextlib.suppress(OSError):
        await reader.read(1)
