"""A server's tool, as the model is offered it."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Sequence
from typing import Protocol

from bonsai_desktop.system.i18n import _
from bonsai_desktop.tools.connections.server import Server, visible
from bonsai_desktop.tools.connections.tool_lists import Listing
from bonsai_desktop.tools.tool import Arguments, Outcome, Question, Surroundings, Tool

# The most that OpenAI's protocol allows.
LONGEST_NAME = 64


class Caller(Protocol):
    def is_allowed(self, server: Server, tool: str) -> bool: ...

    async def set_allowed(self, server: Server, tool: str, allowed: bool) -> None: ...

    async def call(self, server: Server, tool: str, arguments: Arguments) -> str: ...


class ConnectedTool(Tool):
    def __init__(self, name: str, server: Server, listing: Listing, caller: Caller) -> None:
        self.name, self.description, self.parameters = name, listing.description, listing.parameters
        self._server, self._tool, self._caller = server, listing.name, caller
        self._names = {"tool": visible(listing.name), "server": server.name}

    def doing(self, arguments: Arguments) -> str:
        return _("Using {tool} of {server}…").format(**self._names)

    def question(self, arguments: Arguments, chat: Surroundings) -> Question | None:
        if self._caller.is_allowed(self._server, self._tool):
            return None
        if self._server.address:
            whom = _("This goes to {target}:")
        else:
            whom = _("This goes to a program on this computer, {target}:")
        lines = json.dumps(dict(arguments), ensure_ascii=False, indent=2).split("\n")
        sent = lines if arguments else [_("Only the tool's name.")]
        return Question(
            _("Use {tool} of {server}?").format(**self._names),
            "\n".join(map(visible, [whom.format(target=self._server.target), *sent])),
            _("Allow"),
            always=lambda: self._caller.set_allowed(self._server, self._tool, True),
        )

    async def run(self, arguments: Arguments, chat: Surroundings) -> Outcome:
        text = await self._caller.call(self._server, self._tool, arguments)
        return Outcome(text, _("Used {tool} of {server}").format(**self._names))


def names_for(tools: Sequence[tuple[str, str]]) -> list[str]:
    """For each (server, tool). The prefix keeps them apart from the app's own tools."""
    plain = [re.sub(r"[^A-Za-z0-9_-]+", "_", f"mcp_{server}_{tool}") for server, tool in tools]
    counts = Counter(plain)
    names = []
    for name, pair in zip(plain, tools, strict=True):
        if counts[name] > 1 or len(name) > LONGEST_NAME:
            mark = hashlib.sha256(json.dumps(pair).encode()).hexdigest()[:8]
            name = f"{name[: LONGEST_NAME - len(mark) - 1]}_{mark}"
        names.append(name)
    return names
