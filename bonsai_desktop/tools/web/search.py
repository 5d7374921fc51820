"""The tool that searches the web."""

import re

from bonsai_desktop.system.errors import BonsaiError, Remedy
from bonsai_desktop.system.i18n import _, pgettext
from bonsai_desktop.system.secrets import Secrets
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
from bonsai_desktop.tools.web.consent import must_ask, require_web
from bonsai_desktop.tools.web.jobs import run_job
from bonsai_desktop.tools.web.services import EXA_ADDRESS, KEY, Service
from bonsai_desktop.tools.web.services import service_name as service_name

LONGEST_QUERY = 300
# Python calls these printable, though they draw nothing.
_BLANKS = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\U000e0100-\U000e01ef]"
)


class SearchWeb(Tool):
    name = "search_web"
    description = "Search the web for recent or specific facts. Returns passages to cite."
    parameters = strings(query="A short query, with nothing private in it")

    def __init__(self, settings: Settings, secrets: Secrets) -> None:
        self._settings, self._secrets = settings, secrets

    def doing(self, arguments: Arguments) -> str:
        return _("Searching the web…")

    def question(self, arguments: Arguments, chat: Surroundings) -> Question | None:
        asks, query = must_ask(self._settings.values, chat), _query_in(arguments)
        text = _("“{query}” goes to {service}. Your chat and files do not.")
        text = text.format(query=query, service=service_name(self._settings.values))
        return (
            Question(_("Search the web?"), text, pgettext("button: allow this search", "Search"))
            if asks
            else None
        )

    async def run(self, arguments: Arguments, chat: Surroundings) -> Outcome:
        require_web(self._settings.values)
        query, whom = _query_in(arguments), service_name(self._settings.values)
        service, asked = await self._service(), "".join(chat.typed[-1:])
        found = await run_job("search_worker", whom, query=query, asked=asked, **service)
        excerpts = [Excerpt(*fields) for fields in found]
        if not excerpts:
            line = _("Found nothing on the web for “{query}”").format(query=query)
            return Outcome("Nothing was found. Try other words.", line)
        listed = dict.fromkeys(f"- {each.title}: {each.address}" for each in excerpts)
        line = _("Searched the web for “{query}”").format(query=query)
        return Outcome("\n".join(["Found:", *listed]), line, excerpts=excerpts)

    async def _service(self) -> dict[str, str]:
        """A choice that cannot be used never falls back on another service."""
        kind, address = self._settings.values.search_service, self._settings.values.search_address
        key = await self._secrets.get(KEY) if kind == Service.EXA_WITH_KEY else ""
        if not (kind == Service.EXA or key or (kind == Service.SEARXNG and address)):
            raise BonsaiError(
                _("The search service is missing its address or its key."),
                _("Enter it in Settings, Servers and sharing."),
                remedy=Remedy.SERVER_SETTINGS,
            )
        return {"service": kind, "address": address or EXA_ADDRESS, "key": key}


def _query_in(arguments: Arguments) -> str:
    """Without signs that cannot be seen, so that the person approves all that is sent."""
    signs = (sign if sign.isprintable() else " " for sign in _BLANKS.sub("", arguments["query"]))
    query = " ".join("".join(signs).split())
    if not 0 < len(query) <= LONGEST_QUERY:
        raise ToolError(f"Give a query of 1 to {LONGEST_QUERY} characters.")
    return query
