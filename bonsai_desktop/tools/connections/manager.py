"""The person's MCP servers, and the tools that they offer."""

import asyncio
import json
from dataclasses import replace
from pathlib import Path

from bonsai_desktop.documents import tokens
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.notifier import Notifier
from bonsai_desktop.system.secrets import Secrets
from bonsai_desktop.system.settings import Settings
from bonsai_desktop.system.tasks import Tasks
from bonsai_desktop.tools.connections import keys
from bonsai_desktop.tools.connections.connected_tool import ConnectedTool, names_for
from bonsai_desktop.tools.connections.definitions import Definition
from bonsai_desktop.tools.connections.server import Keys, Server
from bonsai_desktop.tools.connections.session import Session
from bonsai_desktop.tools.connections.tool_lists import Listing, ToolLists
from bonsai_desktop.tools.tool import Arguments, Tool, ToolError


class Connections:
    """A server is started, or reached, only by `call` and `check`."""

    def __init__(self, settings: Settings, secrets: Secrets, cache: Path) -> None:
        self._settings, self._secrets = settings, secrets
        self._lists = ToolLists(cache / "connections.json")
        # By the server's identity.
        self._sessions: dict[str, Session] = {}
        self._tasks = Tasks()
        self._editing = asyncio.Lock()
        self.lists_changed: Notifier[[]] = Notifier()
        settings.changed.listen(self._follow_settings)

    @property
    def servers(self) -> list[Server]:
        stored = self._settings.values.connections
        return [Server.from_stored(name, stored[name]) for name in sorted(stored)]

    def named(self, name: str) -> Server | None:
        return next((server for server in self.servers if server.name == name), None)

    async def tools(self) -> list[Tool]:
        return await self._offered([server for server in self.servers if server.is_on])

    async def listings(self, server: Server) -> list[Listing] | None:
        """None if it has not been reached yet."""
        await self._lists.load()
        return self._lists.known.get(server.identity)

    async def tokens(self, server: Server) -> int:
        """About how much its tools add to every prompt."""
        schemas = [tool.schema() for tool in await self._offered([server])]
        return sum(tokens.estimate(json.dumps(each, ensure_ascii=False)) for each in schemas)

    async def keys_are_in_file(self, server: Server) -> bool:
        return await self._secrets.in_file(keys.secret_name(server))

    async def add(self, definition: Definition, replacing: str = "") -> Server:
        """Takes the place of a server of the same name, or of the one named `replacing`."""
        async with self._editing:
            server = definition.server
            earlier = [each for each in self.servers if each.name in (server.name, replacing)]
            saved = await self._saved_keys(earlier, server)
            values = {name: value or saved.get(name, "") for name, value in definition.keys.items()}
            if any(not values[name] for name in values if replacing and name not in saved):
                raise keys.value_missing()
            await keys.store(self._secrets, server, values)
            # A variable can change what a program does as much as its command can.
            gone = [e for e in earlier if e.identity != server.identity or values != saved]
            await self._replace(gone, server)
            return server

    async def remove(self, server: Server) -> None:
        async with self._editing:
            await self._replace([server], None)

    async def switch(self, server: Server, is_on: bool) -> None:
        if current := self._current(server):
            changed = {server.name: replace(current, is_on=is_on).stored()}
            await self._settings.update(connections=self._settings.values.connections | changed)

    def is_allowed(self, server: Server, tool: str) -> bool:
        return _approval(server, tool) in self._settings.values.allowed_tools

    async def set_allowed(self, server: Server, tool: str, allowed: bool) -> None:
        entry = _approval(server, tool)
        others = [each for each in self._settings.values.allowed_tools if each != entry]
        added = [entry] if allowed and self._current(server) else []
        await self._settings.update(allowed_tools=others + added)

    async def check(self, server: Server) -> None:
        """Asks it afresh for its tools, and leaves nothing running."""
        await self._end(server.identity)
        await self._reach(server)
        await self._end(server.identity)

    async def call(self, server: Server, tool: str, arguments: Arguments) -> str:
        session = await self._reach(server)
        if tool not in [each.name for each in await session.tools()]:
            raise ToolError("The server no longer has this tool.")
        return await session.call(tool, arguments)

    async def close(self) -> None:
        await asyncio.gather(*map(self._end, list(self._sessions)))
        await self._tasks.finish()

    async def _offered(self, servers: list[Server]) -> list[Tool]:
        found = [(server, each) for server in servers for each in await self.listings(server) or []]
        names = names_for([(server.name, listing.name) for server, listing in found])
        return [ConnectedTool(name, *each, self) for name, each in zip(names, found, strict=True)]

    def _current(self, server: Server) -> Server | None:
        return next((each for each in self.servers if each.identity == server.identity), None)

    async def _reach(self, server: Server) -> Session:
        await self._lists.load()
        values = {} if self._open_session(server) else await keys.load(self._secrets, server)
        # It may have been changed while a call waited for the person's answer.
        if not (current := self._current(server)) or not current.is_on:
            what = _("{name} was changed or switched off.").format(name=server.name)
            raise BonsaiError(what, _("See Settings, Connections."))
        session = self._open_session(server) or Session(server, values)
        self._sessions[server.identity] = session
        tools = await session.tools()
        if self._current(server) and self._lists.known.get(server.identity) != tools:
            self._lists.known[server.identity] = tools
            self.lists_changed.notify()
            await asyncio.shield(self._tasks.start(self._lists.save()))
        return session

    def _open_session(self, server: Server) -> Session | None:
        session = self._sessions.get(server.identity)
        return session if session and session.is_open else None

    async def _end(self, identity: str) -> None:
        if session := self._sessions.pop(identity, None):
            await session.close()

    async def _saved_keys(self, earlier: list[Server], server: Server) -> Keys:
        """Those that were given to this very command or address."""
        for each in earlier:
            if (each.target, each.folder) == (server.target, server.folder):
                try:
                    return await keys.load(self._secrets, each)
                except BonsaiError:
                    break
        return {}

    async def _replace(self, gone: list[Server], new: Server | None) -> None:
        await self._lists.load()
        values, names = self._settings.values, {each.name for each in gone}
        prefixes = tuple(_approval(each, "") for each in gone)
        kept = {name: each for name, each in values.connections.items() if name not in names}
        await self._settings.update(
            connections=kept | ({new.name: new.stored()} if new else {}),
            allowed_tools=[each for each in values.allowed_tools if not each.startswith(prefixes)],
        )
        for each in gone:
            await self._end(each.identity)
            if not self._current(each):
                await keys.store(self._secrets, each, {})

    def _follow_settings(self) -> None:
        servers = self.servers
        for identity in self._sessions.keys() - {each.identity for each in servers if each.is_on}:
            self._tasks.start(self._sessions.pop(identity).close())
        if self._lists.keep_only({each.identity for each in servers}):
            self._tasks.start(self._lists.save())


def _approval(server: Server, tool: str) -> str:
    return f"mcp {server.identity} {tool}"
