"""A stand-in for the desktop portal, on a session bus of its own. It follows the portal's XML."""

import asyncio
import contextlib
import subprocess
import tempfile
from pathlib import Path

from jeepney import (
    DBusAddress,
    HeaderFields,
    MessageType,
    message_bus,
    new_error,
    new_method_return,
    new_signal,
)
from jeepney.io.asyncio import open_dbus_connection

PATH, PREFIX = "/org/freedesktop/portal/desktop", "org.freedesktop.portal"
SIGNATURES = {
    "org.freedesktop.host.portal.Registry.Register": "sa{sv}",
    f"{PREFIX}.GlobalShortcuts.CreateSession": "a{sv}",
    f"{PREFIX}.GlobalShortcuts.BindShortcuts": "oa(sa{sv})sa{sv}",
    f"{PREFIX}.Screenshot.Screenshot": "sa{sv}",
}
# With no folders of services, so that it starts no real portal.
BUS = """<busconfig><type>session</type><listen>unix:dir={folder}</listen>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/>
</policy></busconfig>"""


class StandInPortal:
    def __init__(self, connection):
        self.connection = connection
        # (method, arguments) of each call.
        self.calls = []
        self.lacks = set()
        # The person's answer to a dialog; None leaves it open.
        self.response = 0
        self.picture = None
        self._session = self._shortcut = ""

    async def press(self):
        body = (self._session, self._shortcut, 1, {})
        await self._emit(PATH, "GlobalShortcuts", "Activated", "osta{sv}", body)

    async def serve(self):
        while True:
            call = await self.connection.receive()
            if call.header.message_type is MessageType.method_call:
                await self._answer(call, call.header.fields)

    async def _answer(self, call, fields):
        method = fields[HeaderFields.member]
        signature = SIGNATURES.get(f"{fields[HeaderFields.interface]}.{method}")
        self.calls.append((method, call.body))
        if method in self.lacks or signature != fields[HeaderFields.signature]:
            unknown = new_error(call, "org.freedesktop.DBus.Error.UnknownMethod")
            return await self.connection.send(unknown)
        if method == "Register":
            return await self.connection.send(new_method_return(call))
        caller, options = fields[HeaderFields.sender][1:].replace(".", "_"), call.body[-1]
        handle, response = f"{PATH}/request/{caller}/{options['handle_token'][1]}", self.response
        if method == "CreateSession":
            self._session = f"{PATH}/session/{caller}/{options['session_handle_token'][1]}"
            response, results = 0, {"session_handle": ("s", self._session)}
        elif method == "BindShortcuts":
            self._shortcut = call.body[1][0][0]
            bound = [(self._shortcut, {"trigger_description": ("s", "Super+K")})]
            results = {"shortcuts": ("a(sa{sv})", bound)}
        else:
            results = {"uri": ("s", self.picture.as_uri())}
        await self.connection.send(new_method_return(call, "o", (handle,)))
        if response is not None:
            body = (response, {} if response else results)
            await self._emit(handle, "Request", "Response", "ua{sv}", body)
        return None

    async def _emit(self, path, interface, name, signature, body):
        emitter = DBusAddress(path, interface=f"{PREFIX}.{interface}")
        await self.connection.send(new_signal(emitter, name, signature, body))


@contextlib.asynccontextmanager
async def wayland_desktop(monkeypatch):
    with tempfile.TemporaryDirectory() as folder:
        (config := Path(folder, "bus.conf")).write_text(BUS.format(folder=folder))
        command = ["dbus-daemon", f"--config-file={config}", "--print-address"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as bus:
            try:
                monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", bus.stdout.readline().strip())
                monkeypatch.setenv("XDG_SESSION_TYPE", "wayland")
                portal = StandInPortal(await open_dbus_connection())
                await portal.connection.send(message_bus.RequestName(f"{PREFIX}.Desktop"))
                serving = asyncio.ensure_future(portal.serve())
                try:
                    yield portal
                finally:
                    serving.cancel()
                    await asyncio.gather(serving, return_exceptions=True)
                    await portal.connection.close()
            finally:
                bus.terminate()
