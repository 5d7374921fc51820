"""HTTP to the outside world: obeys proxy variables and the system's certificates."""

from __future__ import annotations

import ipaddress
import os
import ssl
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import urlsplit

from bonsai_desktop import __version__
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _

if TYPE_CHECKING:
    import httpx

T = TypeVar("T")

BROKEN_OFF = ("ReadTimeout", "ReadError", "RemoteProtocolError")
LOOPBACK = ("127.0.0.1", "localhost", "::1")


def host_of(url: str) -> str:
    try:
        return urlsplit(url).hostname or url
    except ValueError:
        return url


def is_this_computer(url: str) -> bool:
    try:
        address = ipaddress.ip_address(host_of(url))
    except ValueError:
        return host_of(url) == "localhost"
    return address.is_loopback or address.is_unspecified


def open_client(url: str, seconds: float) -> httpx.Client:
    """A blocking client for that address, which gives up after `seconds` of silence."""
    import httpx

    return make_client(httpx.Client, url, seconds)


def bearer(key: str) -> dict[str, str]:
    """httpx drops this header when a redirect leads to another host."""
    return {"Authorization": f"Bearer {key}"} if key else {}


def make_client(kind: Callable[..., T], url: str, timeout: object) -> T:
    import httpx

    try:
        return kind(
            verify=_certificates(),
            trust_env=host_of(url) not in LOOPBACK,
            follow_redirects=True,
            timeout=timeout,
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


class GoneError(UnreachableError):
    """The server does not have the file."""

    pass


class LinkDownError(UnreachableError):
    """No answer at all, which may well mend itself."""


def unreachable(url: str, error: BaseException) -> UnreachableError:
    # By name, because huggingface_hub has its own fork of httpx with the same errors.
    host, kind = host_of(url), type(error).__name__
    what = _("Bonsai cannot reach {host}.").format(host=host)
    advice = _("Check your internet connection and try again.")
    if kind == "ProxyError":
        advice = _("This network's proxy refused. Check the proxy settings and try again.")
    elif "CERTIFICATE_VERIFY_FAILED" in str(error):
        what = _("The connection to {host} could not be verified.").format(host=host)
        advice = _("Check this computer's date, and sign in to the network if it asks you to.")
    elif kind in BROKEN_OFF:
        what = _("The connection to {host} keeps breaking off.").format(host=host)
    elif kind in ("UnsupportedProtocol", "InvalidURL"):
        what = _("{address} is not a web address.").format(address=url)
        advice = _("It should start with https:// or http://.")
    return LinkDownError(what, advice, details=repr(error))


def refused(url: str, status: int) -> UnreachableError:
    if status in (401, 403):
        what = _("{host} does not allow this download.")
        advice = _("This network may block it, or it may need a Hugging Face token.")
    elif status in (404, 410):
        what = _("{host} does not have this file.").format(host=host_of(url))
        advice = _("Check the address, if you gave one. Otherwise try again later.")
        return GoneError(what, advice, details=f"HTTP {status} for {url.partition('?')[0]}")
    elif status == 429:
        what, advice = _("{host} is limiting downloads."), _("Try again in a few minutes.")
    else:
        what, advice = _("{host} is having trouble."), _("Try again in a few minutes.")
    return UnreachableError(what.format(host=host_of(url)), advice, details=f"HTTP {status}")


def login_page() -> UnreachableError:
    return UnreachableError(
        _("A web page came instead of the file."),
        _("This network may want you to sign in. Open your browser, then try again."),
    )
