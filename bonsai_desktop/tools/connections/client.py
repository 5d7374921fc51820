"""Speaks to one server through the `mcp` package, which is slow to import."""

import contextlib
import json
import logging
from collections.abc import AsyncIterator, Callable
from typing import Any

import httpx2
import mcp
from mcp import types

from bonsai_desktop import __version__
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.network import LOOPBACK, host_of, unreachable
from bonsai_desktop.tools.connections.keys import hidden
from bonsai_desktop.tools.connections.server import Keys, Server
from bonsai_desktop.tools.connections.stdio import Program
from bonsai_desktop.tools.connections.streamable_http import Endpoint
from bonsai_desktop.tools.connections.tool_lists import Listing
from bonsai_desktop.tools.tool import Arguments, ToolError

LARGEST_MESSAGE = 8_000_000
LONGEST_RESULT = 12_000
LONGEST_DESCRIPTION = 1_000
MOST_TOOLS = 200

# The package logs under these two names, and quotes messages and addresses.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())
    logging.getLogger(_name).propagate = False


class Client:
    def __init__(self, server: Server, keys: Keys, on_exit: Callable[[], None]) -> None:
        self._server, self._keys = server, keys
        self._peer = (Endpoint if server.address else Program)(server, keys, LARGEST_MESSAGE)
        peer = self._peer
        self._client = mcp.Client(
            peer.transport(on_exit) if isinstance(peer, Program) else peer.transport(),
            client_info=types.Implementation(name="bonsai-desktop", version=__version__),
            cache=None,
            # A result is only ever read as text.
            validate_tool_results=False,
        )

    @contextlib.asynccontextmanager
    async def connected(self) -> AsyncIterator[list[Listing]]:
        async with self._client:
            yield await self._list_tools()

    async def call(self, name: str, arguments: Arguments) -> str:
        try:
            result = await self._client.call_tool(name, dict(arguments))
        except mcp.MCPError as error:
            is_lost = isinstance(error, mcp.ConnectionClosedError) or self._peer.said_too_much
            if is_lost or (isinstance(self._peer, Endpoint) and self._peer.status > 400):
                raise
            raise ToolError(self._cut(error.message)) from None
        text = "\n".join(map(_as_text, result.content))
        if not text and result.structured_content is not None:
            text = json.dumps(result.structured_content, ensure_ascii=False)
        if result.is_error:
            raise ToolError(self._cut(text) or "The tool failed.")
        return self._cut(text) or "Done. The tool returned nothing."

    def explain(self, error: BaseException | None) -> BonsaiError:
        """Why the connection failed. None stands for a program that ended by itself."""
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, BonsaiError):
            return error
        cause = error.__cause__ if isinstance(error, mcp.MCPError) else error
        details = repr(error) if error else ""
        if self._peer.said_too_much:
            what, advice = _("{name} sent more than Bonsai can take in."), _("Ask it for less.")
        elif isinstance(self._peer, Program):
            what = _("{name} stopped, or gave an answer that Bonsai cannot read.")
            advice = _("Try again, or check its command and keys in Settings, Connections.")
            details += f"\n{self._peer.last_words}"
        elif isinstance(cause, httpx2.TransportError):
            problem = unreachable(self._server.address, cause)
            what, advice = problem.what, problem.advice
            if host_of(self._server.address) in LOOPBACK:
                advice = _("Check its address, and that it is running.")
        elif self._peer.status in (401, 403):
            what = _("{name} wants a key, or does not accept this one.")
            advice = _("Enter it in Settings, Connections. Bonsai cannot sign in by browser.")
        else:
            what = _("{name} did not answer as an MCP server does.")
            advice = _("Try again, or check its address in Settings, Connections.")
            details += f"\nHTTP {self._peer.status}"
        details = hidden(details.strip(), self._keys, every_value=True)[-LONGEST_RESULT:]
        return BonsaiError(what.replace("{name}", self._server.name), advice, details=details)

    async def _list_tools(self) -> list[Listing]:
        if not self._client.server_capabilities.tools:
            return []
        found: dict[str, Listing] = {}
        cursor = None
        for _page in range(MOST_TOOLS):
            page = await self._client.list_tools(cursor=cursor)
            for tool in page.tools:
                description = hidden(tool.description or "", self._keys)[:LONGEST_DESCRIPTION]
                found[tool.name] = Listing(tool.name, description, _schema(tool.input_schema))
            if not (cursor := page.next_cursor) or len(found) >= MOST_TOOLS:
                break
        return [found[name] for name in sorted(found)[:MOST_TOOLS]]

    def _cut(self, text: str) -> str:
        text = hidden(text, self._keys)
        if (more := len(text) - LONGEST_RESULT) > 0:
            return f"{text[:LONGEST_RESULT]}\n[Cut here: {more} more characters.]"
        return text


def _schema(given: dict[str, Any]) -> dict[str, Any]:
    """Chat templates take `properties` and `required` for granted."""
    listed, wanted = given.get("properties"), given.get("required")
    pairs = listed.items() if isinstance(listed, dict) else ()
    properties = {name: each if isinstance(each, dict) else {} for name, each in pairs}
    required = [name for name in properties if isinstance(wanted, list) and name in wanted]
    rest = {name: value for name, value in given.items() if name != "$schema"}
    return rest | {"type": "object", "properties": properties, "required": required}


def _as_text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text):
            return text
        case types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"{block.name}: {block.uri}"
    return f"[Left out: content of the type {block.type}.]"
