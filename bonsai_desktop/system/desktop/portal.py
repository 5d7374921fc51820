"""The desktop portal, through which a Wayland desktop lends what programs cannot take."""

import asyncio
import contextlib
import uuid
from collections import deque
from collections.abc import AsyncIterator
from enum import IntEnum
from typing import Any

from jeepney import (
    DBusAddress,
    DBusErrorResponse,
    HeaderFields,
    MatchRule,
    MessageType,
    message_bus,
    new_method_call,
)
from jeepney.io.asyncio import open_dbus_connection
from jeepney.wrappers import unwrap_msg

NAME, PATH = "org.freedesktop.portal.Desktop", "/org/freedesktop/portal/desktop"
# The name of the desktop file.
APP_ID = "bonsai-desktop"
# For a call to be taken. The person's answer may take any time.
CALL_SECONDS = 25.0


class Response(IntEnum):
    DONE = 0
    CANCELLED = 1


class PortalError(Exception):
    """There is no portal, it lacks what was asked for, or it has gone."""


class Portal:
    def __init__(self, connection: Any) -> None:
        self._connection = connection
        self._signals: deque[Any] = deque()

    async def request(
        self, method: str, signature: str, *arguments: object, **options: tuple[str, object]
    ) -> tuple[int, dict[str, Any]]:
        """Calls a method such as "Screenshot.Screenshot", and waits for its response."""
        interface, member = method.split(".")
        address = DBusAddress(PATH, NAME, f"org.freedesktop.portal.{interface}")
        body = (*arguments, {"handle_token": ("s", token()), **options})
        [handle] = await self.call(new_method_call(address, member, f"{signature}a{{sv}}", body))
        while True:
            path, name, said = await self.signal()
            if (path, name) == (handle, "Response"):
                return said[0], plain(said[1])

    async def call(self, message: Any) -> Any:
        serial = next(self._connection.outgoing_serial)
        async with asyncio.timeout(CALL_SECONDS):
            await self._connection.send(message, serial=serial)
            while True:
                heard = await self._connection.receive()
                if heard.header.fields.get(HeaderFields.reply_serial) == serial:
                    return unwrap_msg(heard)
                self._signals.append(heard)

    async def signal(self) -> tuple[str, str, Any]:
        """The next one's path, name and arguments."""
        while True:
            heard = self._signals.popleft() if self._signals else await self._connection.receive()
            if heard.header.message_type is MessageType.signal:
                name = heard.header.fields[HeaderFields.member]
                if name == "NameOwnerChanged" and not heard.body[2]:
                    raise PortalError("The portal has ended.")
                return heard.header.fields[HeaderFields.path], name, heard.body


@contextlib.asynccontextmanager
async def opened() -> AsyncIterator[Portal]:
    """The portal ends our sessions and dialogs when the connection closes."""
    try:
        connection = await open_dbus_connection()
    except (KeyError, RuntimeError, ValueError, OSError, EOFError) as error:
        raise PortalError(f"No session bus: {error!r}") from error
    try:
        portal = Portal(connection)
        ended = MatchRule(type="signal", sender=message_bus.bus_name, member="NameOwnerChanged")
        ended.add_arg_condition(0, NAME)
        for rule in (ended, MatchRule(type="signal", sender=NAME)):
            await portal.call(message_bus.AddMatch(rule))
        # Newer portals want this before any other call, and older ones do not have it.
        with contextlib.suppress(DBusErrorResponse):
            registry = DBusAddress(PATH, NAME, "org.freedesktop.host.portal.Registry")
            await portal.call(new_method_call(registry, "Register", "sa{sv}", (APP_ID, {})))
        yield portal
    except (DBusErrorResponse, OSError, EOFError) as error:
        raise PortalError(repr(error)) from error
    finally:
        connection.writer.close()


def token() -> str:
    return f"bonsai{uuid.uuid4().hex}"


def plain(variants: dict[str, tuple[str, Any]]) -> dict[str, Any]:
    return {name: value for name, (_signature, value) in variants.items()}
