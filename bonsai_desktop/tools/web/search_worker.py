"""A worker: asks a search service, and reports the best passages of its results."""

import asyncio
import json
import re
from typing import Any

from bonsai_desktop.documents.readers.document import cut
from bonsai_desktop.system.errors import BonsaiError, Remedy
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.network import bearer, host_of, make_client, open_client, unreachable
from bonsai_desktop.system.processes.workers import Report
from bonsai_desktop.tools.web.addresses import is_web_address
from bonsai_desktop.tools.web.jobs import not_understood, serve_job
from bonsai_desktop.tools.web.passages import WebText, best_passages, short_title
from bonsai_desktop.tools.web.services import Service

RESULTS = 8
LONGEST_RESULT = 50_000
SILENT_SECONDS = 30.0

# A title, an address and a text, as the service gave them.
Result = tuple[object, object, object]

# Exa has also put the author and the date before the address.
_EXA_HEAD = re.compile(
    r"(?:\A|(?<=\n\n))Title: (.*)\n(?:(?:Author|Published Date): .*\n){0,2}URL: (.*)\n?"
)
_EXA_LABELS = re.compile(r"^(?:(?:Published|Author): N/A\n?|Highlights:\n|Text: )", re.MULTILINE)
_EXA_NOTHING = "No search results found"


def work(arguments: list[str], report: Report) -> None:
    serve_job(search, report)


def search(service: str, address: str, key: str, query: str, asked: str) -> object:
    if service == Service.SEARXNG:
        results = _ask_searxng(address, query)
    else:
        results = exa_results(asyncio.run(_ask_exa(address, key, query)), address)
    texts: dict[str, WebText] = {}
    for title, place, text in results:
        if isinstance(place, str) and is_web_address(place) and len(texts) < RESULTS:
            name = short_title(_words(title)) or host_of(place)
            pages = [*cut(_words(text)[:LONGEST_RESULT].strip() or name)]
            texts.setdefault(place, WebText(name, place, pages))
    return best_passages([*texts.values()], asked, query)


def exa_results(text: str, address: str) -> list[Result]:
    before, *fields = _EXA_HEAD.split(text)
    if not fields and before.strip() and not before.startswith(_EXA_NOTHING):
        raise not_understood(host_of(address), before[:300])
    return [
        (title.removeprefix("N/A"), url.strip(), _EXA_LABELS.sub("", body).rstrip("\n-"))
        for title, url, body in zip(fields[::3], fields[1::3], fields[2::3], strict=True)
    ]


async def _ask_exa(address: str, key: str, query: str) -> str:
    import httpx2
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    # The package's own errors do not tell the status.
    statuses: list[int] = []

    async def note(response: httpx2.Response) -> None:
        if response.request.method == "POST":
            statuses.append(response.status_code)

    http = make_client(httpx2.AsyncClient, address, SILENT_SECONDS)
    http.headers.update(bearer(key))
    http.event_hooks["response"].append(note)
    transport = streamable_http_client(address, http_client=http)
    try:
        async with http, Client(transport, validate_tool_results=False) as client:
            arguments = {"query": query, "numResults": RESULTS}
            result = await client.call_tool("web_search_exa", arguments)
    except Exception as error:
        cause: BaseException = error
        while isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        if not statuses or isinstance(cause, httpx2.TransportError):
            raise unreachable(address, cause) from error
        raise _refusal(address, statuses[-1], repr(cause)) from error
    text = "\n\n".join(part.text for part in result.content if part.type == "text")
    if result.is_error:
        status = re.search(r"\((\d{3})\)", text)
        is_limited = "rate limit" in text.lower()
        raise _refusal(address, 429 if is_limited else int(status[1]) if status else 0, text[:300])
    return text


def _ask_searxng(address: str, query: str) -> list[Result]:
    import httpx

    from bonsai_desktop.tools.web.fetch import body_of

    url, host = address.rstrip("/").removesuffix("/search") + "/search", host_of(address)
    # A query that starts with "!!" is redirected to another engine, which must not get it.
    options: dict[str, Any] = {"params": {"q": query, "format": "json"}, "follow_redirects": False}
    try:
        with open_client(url, SILENT_SECONDS) as http, http.stream("GET", url, **options) as answer:
            if answer.status_code == 403:
                what = _("{host} does not answer searches from programs.").format(host=host)
                advice = _('Add "json" to search.formats in its settings.yml.')
                raise BonsaiError(what, advice, details="HTTP 403")
            if not answer.is_success:
                raise _refusal(address, answer.status_code, f"HTTP {answer.status_code}")
            results = json.loads(body_of(answer, host))["results"]
            return [(each.get("title"), each.get("url"), each.get("content")) for each in results]
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise unreachable(address, error) from error
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise not_understood(host, type(error).__name__) from error


def _refusal(address: str, status: int, details: str) -> BonsaiError:
    what = _("{host} could not do this search.")
    advice = _("Try again later, or check the search service in Settings, Servers and sharing.")
    if status in (402, 429):
        what = _("{host} allows no more searches for now.")
    elif status in (401, 403):
        what = _("{host} wants a valid key.")
        advice = _("Enter one in Settings, Servers and sharing.")
    what = what.format(host=host_of(address))
    return BonsaiError(what, advice, details=details, remedy=Remedy.SERVER_SETTINGS)


def _words(value: object) -> str:
    """JSON can hold half of a character, which SQLite refuses."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""
