"""Who may ask. A web page can reach loopback too, but it cannot hide its origin or host."""

import hmac
from collections.abc import Mapping
from urllib.parse import urlsplit

from bonsai_desktop.api.errors import ApiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.network import LOOPBACK


def check_source(headers: Mapping[str, str], *, has_key: bool) -> None:
    """With a key, the API is meant to be reached under whatever name the network gives it."""
    origin, host = headers.get("Origin"), headers.get("Host")
    if origin is not None and not is_local_page(origin):
        raise ApiError(403, "foreign_origin", _("Web pages from elsewhere may not use this API."))
    if not has_key and host is not None and not _is_here(f"//{host}"):
        raise ApiError(403, "foreign_host", _("This API answers to 127.0.0.1 and localhost only."))


def check_key(headers: Mapping[str, str], key: str) -> None:
    scheme, _space, token = headers.get("Authorization", "").partition(" ")
    given = (token.strip() if scheme.lower() == "bearer" else "", headers.get("X-Api-Key", ""))
    if key and not any(
        hmac.compare_digest(g.encode(errors="replace"), key.encode()) for g in given
    ):
        raise ApiError(401, "invalid_api_key", _("This API needs the key that Bonsai shows."))


def is_local_page(origin: str) -> bool:
    return origin.startswith(("http://", "https://")) and _is_here(origin)


def _is_here(address: str) -> bool:
    try:
        return urlsplit(address).hostname in LOOPBACK and "@" not in address
    except ValueError:
        return False
