"""The owner's side of the door, and a visit from a process that has an event loop."""

import asyncio
import contextlib
import hmac
import json
import secrets

from bonsai_desktop import __version__
from bonsai_desktop.owner import door
from bonsai_desktop.owner.door import Ask, Card, Hearing, Kind, Message, OnMessage
from bonsai_desktop.system.errors import explained
from bonsai_desktop.system.files import write_json
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.tasks import Tasks

LONGEST_LINE = 1 << 30
# A longer one is parsed on a thread.
SHORT_LINE = 100_000
PARTING_SECONDS = 2.0


class Doorway:
    def __init__(self, home: Home, kind: Kind, ask: Ask) -> None:
        self.card: Card | None = None
        self._home = home
        self._kind = kind
        self._ask = ask
        self._server: asyncio.Server | None = None
        self._visits = Tasks()

    async def open(self) -> None:
        self._server = await asyncio.start_server(self._admit, door.HOST, 0, limit=LONGEST_LINE)
        port = self._server.sockets[0].getsockname()[1]
        key, proof = secrets.token_hex(24), secrets.token_hex(24)
        self.card = Card(port, key, proof, self._kind, __version__, door.engine_variables())
        await self.put_up_card()

    async def put_up_card(self) -> None:
        assert self.card
        await asyncio.to_thread(
            write_json, self._home.owner_card, self.card._asdict(), private=True
        )

    async def shut(self) -> None:
        """Those who are inside stay. Only while this process is still the owner."""
        server, self._server = self._server, None
        if server:
            server.close()
            with contextlib.suppress(OSError):
                await asyncio.to_thread(self._home.owner_card.unlink)

    async def close(self) -> None:
        await self.shut()
        # A visit whose work is over still has its last line to send.
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._visits.finish(), PARTING_SECONDS)
        await self._visits.cancel()

    def _admit(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._visits.start(self._visit(reader, writer)).add_done_callback(
            lambda ended: writer.close()
        )

    async def _visit(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        def send(message: Message) -> None:
            if not writer.is_closing():
                writer.write(door.line_of(message))

        assert self.card
        with contextlib.suppress(OSError, EOFError, ValueError):
            async with asyncio.timeout(door.GREETING_SECONDS):
                key = await reader.readexactly(len(self.card.key))
            if not hmac.compare_digest(key, self.card.key.encode()):
                return
            writer.write(self.card.proof.encode())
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

    async def _answer(self, request: Message, send: OnMessage) -> None:
        try:
            send({"end": await self._ask(request, send)})
        except door.NobodyThereError:
            return
        except Exception as error:
            send({"problem": explained(error).to_dict()})


async def visit(card: Card, request: Message, on_message: OnMessage) -> Message:
    """As `door.visit`."""
    hearing, line = Hearing(on_message), await asyncio.to_thread(door.line_of, request)
    with contextlib.suppress(OSError, EOFError), contextlib.ExitStack() as stack:
        async with asyncio.timeout(door.GREETING_SECONDS):
            reader, writer = await asyncio.open_connection(door.HOST, card.port, limit=LONGEST_LINE)
            stack.callback(writer.close)
            writer.write(card.key.encode())
            if await reader.readexactly(len(card.proof)) != card.proof.encode():
                raise door.NobodyThereError
        writer.write(line)
        while True:
            if (outcome := hearing.hear(await _parsed(await reader.readuntil()))) is not None:
                return outcome
    raise hearing.broken_off()


async def _parsed(line: bytes) -> Message:
    short = len(line) < SHORT_LINE
    return dict(json.loads(line) if short else await asyncio.to_thread(json.loads, line))


async def _hung_up(reader: asyncio.StreamReader) -> None:
    with contextlib.suppress(OSError):
        await reader.read(1)
