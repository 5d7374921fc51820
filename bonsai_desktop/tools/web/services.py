"""The search services that can be chosen. Each has a function in `search_worker`."""

from enum import StrEnum

from bonsai_desktop.system.net.network import host_of
from bonsai_desktop.system.settings import Values

EXA_ADDRESS = "https://mcp.exa.ai/mcp"
# Its name among the secrets.
KEY = "search-key"


class Service(StrEnum):
    """The values are stored as `search_service`."""

    EXA = ""
    EXA_WITH_KEY = "exa-key"
    SEARXNG = "searxng"


def service_name(values: Values) -> str:
    """Who gets the queries."""
    host = host_of(values.search_address)
    if values.search_service == Service.SEARXNG:
        return f"SearXNG ({host})" if host else "SearXNG"
    return host or "Exa"
