"""HTTP to the outside world: obeys proxy variables and the system's certificates."""

from __future__ import annotations

import os
import ssl
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from bonsai_desktop import __version__
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _

if TYPE_CHECKING:
    import httpx

LOOPBACK = ("127.0.0.1", "localhost", "::1")


def host_of(url: str) -> str:
    try:
        return urlsplit(url).hostname or url
    except ValueError:
        return url


def open_client(url: str, seconds: float) -> httpx.Client:
    """A blocking client for that address, which gives up after `seconds` of silence."""
    import httpx

    try:
        return httpx.Client(
            verify=_certificates(),
            trust_env=host_of(url) not in LOOPBACK,
            follow_redirects=True,
            timeout=seconds,
            headers={"User-Agent": f"bonsai-desktop/{__version__}", "Accept-Encoding": "identity"},
        )
    except (ValueError, httpx.InvalidURL) as error:
        raise BonsaiError(
            _("This computer's proxy setting is not an address that Bonsai understands."),
            _("Check HTTPS_PROXY and ALL_PROXY: they start with http://, https:// or socks5://."),
            details=type(error).__name__,
        ) from error


def _certificates() -> ssl.SSLContext:
    import truststore

    if os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR"):
        return ssl.create_default_context()
    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class UnreachableError(BonsaiError):
    """The server could not be reached or would not serve the file, so another source may."""


def unreachable(url: str, error: Exception) -> UnreachableError:
    import httpx

    host = host_of(url)
    what = _("Bonsai cannot reach {host}.").format(host=host)
    advice = _("Check your internet connection and try again.")
    if isinstance(error, httpx.ProxyError):
        advice = _("This network's proxy refused. Check the proxy settings and try again.")
    elif "CERTIFICATE_VERIFY_FAILED" in str(error):
        what = _("The connection to {host} could not be verified.").format(host=host)
        advice = _("Check this computer's date, and sign in to the network if it asks you to.")
    elif isinstance(error, httpx.ReadTimeout | httpx.ReadError | httpx.RemoteProtocolError):
        what = _("The connection to {host} keeps breaking off.").format(host=host)
    elif isinstance(error, httpx.UnsupportedProtocol | httpx.InvalidURL):
        what = _("{address} is not a web address.").format(address=url)
        advice = _("It should start with https:// or http://.")
    return UnreachableError(what, advice, details=repr(error))


def refused(url: str, status: int) -> UnreachableError:
    if status in (401, 403):
        what = _("{host} does not allow this download.")
        advice = _("The file may need an account, or this network may block it. Try another one.")
    elif status in (404, 410):
        what = _("{host} does not have this file.")
        advice = _("It may have been moved. Look for a newer version of Bonsai.")
    elif status == 429:
        what, advice = _("{host} is limiting downloads."), _("Try again in a few minutes.")
    else:
        what, advice = _("{host} is having trouble."), _("Try again in a few minutes.")
    return UnreachableError(what.format(host=host_of(url)), advice, details=f"HTTP {status}")
