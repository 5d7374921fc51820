"""The tool that reads a page, and a page that the person attaches."""

import asyncio
import base64
from dataclasses import dataclass

from bonsai_desktop.system.i18n import _, pgettext
from bonsai_desktop.system.net.network import host_of
from bonsai_desktop.system.settings import Settings
from bonsai_desktop.tools.tool import (
    Arguments,
    Excerpt,
    Outcome,
    Question,
    Surroundings,
    Tool,
    ToolError,
    strings,
)
from bonsai_desktop.tools.web.addresses import is_typed, with_scheme
from bonsai_desktop.tools.web.consent import must_ask, require_web
from bonsai_desktop.tools.web.jobs import run_job


class ReadPage(Tool):
    name = "read_page"
    description = "Read a web page whose address the user wrote or a search returned."
    parameters = strings(address="That address, unchanged")

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def doing(self, arguments: Arguments) -> str:
        return _("Reading a page…")

    def question(self, arguments: Arguments, chat: Surroundings) -> Question | None:
        asks, address = must_ask(self._settings.values, chat), _address_in(arguments, chat)
        text = _("“{address}” goes to {host}. Your chat and files do not.")
        text = text.format(address=address, host=host_of(address))
        return (
            Question(
                _("Read this page?"), text, pgettext("button: allow reading this page", "Read")
            )
            if asks
            else None
        )

    async def run(self, arguments: Arguments, chat: Surroundings) -> Outcome:
        require_web(self._settings.values)
        address = _address_in(arguments, chat)
        host, typed = host_of(address), is_typed(address, chat.typed)
        # The words of an address say nothing of what is looked for on its page.
        asked = "".join(chat.typed[-1:]).replace(address, " ")
        found = await run_job("page_worker", host, address=address, typed=typed, asked=asked)
        excerpts = [Excerpt(*fields) for fields in found]
        line = _("Read a page at {host}").format(host=host)
        return Outcome(f"Read {excerpts[0].title}: {address}", line, excerpts=excerpts)


@dataclass(frozen=True)
class WebPage:
    """One that the person typed the address of, and asked to attach."""

    address: str

    @property
    def name(self) -> str:
        """Until its title is known."""
        return host_of(self.address)

    async def fetch(self) -> tuple[bytes, str]:
        """A file and its name: the clean text of HTML, and any other kind as it came."""
        name, data = await run_job("page_worker", self.name, address=self.address, typed=True)
        return await asyncio.to_thread(base64.b64decode, data), name


def _address_in(arguments: Arguments, chat: Surroundings) -> str:
    address = with_scheme(arguments["address"].strip())
    if address not in chat.found and not is_typed(address, chat.typed):
        raise ToolError(
            "Only an address that the user wrote or a search returned can be read, "
            "and only exactly as it was written."
        )
    return address
