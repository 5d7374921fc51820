"""Downloads one page into memory, and checks every hop. Blocking, so it is for a worker."""

import socket
import urllib.request
from ipaddress import ip_network
from typing import Any, NamedTuple

import httpx
import psutil

from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.network import LOOPBACK, host_of, make_client, unreachable
from bonsai_desktop.system.units import size_text
from bonsai_desktop.tools.web import addresses

MAX_PAGE_BYTES = 20_000_000
MAX_REDIRECTS = 5
SILENT_SECONDS = 15.0
CONNECT_SECONDS = 5.0
_ACCEPT = "text/html, application/xhtml+xml, application/pdf;q=0.9, */*;q=0.8"


class Download(NamedTuple):
    # After any redirects.
    address: str
    data: bytes
    media_type: str
    charset: str | None


def download(address: str, *, typed: bool) -> Download:
    start = address if typed else ""
    # A name is resolved once, so that a redirect within a site cannot lead to another computer.
    resolved: dict[str, list[str]] = {}
    for _hop in range(1 + MAX_REDIRECTS):
        try:
            answer = _hop_to(address, start, resolved)
        except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
            raise unreachable(address, error) from error
        if isinstance(answer, Download):
            return answer
        address = answer
    what = _("{host} keeps sending Bonsai on to other pages.").format(host=host_of(address))
    raise BonsaiError(what, save_it_instead())


def save_it_instead() -> str:
    return _("Open the page in your browser, save it as a PDF, and attach that.")


def body_of(response: httpx.Response, host: str) -> bytes:
    """Counted as it arrives and is unpacked, whatever length the server announced."""
    data = bytearray()
    for block in response.iter_bytes():
        data += block
        if len(data) > MAX_PAGE_BYTES:
            what = _("What {host} sent is larger than {size}.")
            advice = _("Download it in your browser, and attach the file.")
            raise BonsaiError(what.format(host=host, size=size_text(MAX_PAGE_BYTES)), advice)
    return bytes(data)


def _hop_to(address: str, start: str, resolved: dict[str, list[str]]) -> Download | str:
    """The page, or the address that it has moved to."""
    if not addresses.is_web_address(address):
        raise BonsaiError(_("That address does not lead to a web page."), _("Check the address."))
    url = httpx.URL(address)
    host, proxy = url.raw_host.decode(), _proxy_for(url)
    # Behind a proxy, names may not resolve here at all.
    if not (proxy and addresses.is_same_site(address, start)):
        ips = resolved[host] = resolved.get(host) or _resolve(host)
        if not addresses.may_connect(address, ips, start, _own_networks()):
            what = _("{host} is on this computer or a private network, so it was not read.")
            advice = _("To read a page there, type its address yourself.")
            raise BonsaiError(what.format(host=url.host), advice)
    # A proxy must be given the name, and makes the connection itself.
    *others, last = [host] if proxy else resolved[host]
    for ip in others:
        try:
            return _get(url, ip, proxy)
        except (httpx.ConnectError, httpx.ConnectTimeout):
            continue
    return _get(url, last, proxy)


def _get(url: httpx.URL, connect_to: str, proxy: str | None) -> Download | str:
    """With a client of its own, so that no cookie reaches the next hop."""

    def client_with(**options: Any) -> httpx.Client:
        options.update(trust_env=False, proxy=proxy)
        return httpx.Client(**options)

    timeout = httpx.Timeout(SILENT_SECONDS, connect=CONNECT_SECONDS)
    with (
        make_client(client_with, str(url), timeout) as client,
        client.stream(
            "GET",
            url.copy_with(host=connect_to),
            headers={"Host": url.netloc.decode(), "Accept": _ACCEPT},
            # The certificate is checked against this name too.
            extensions={"sni_hostname": url.raw_host.decode()},
            follow_redirects=False,
        ) as response,
    ):
        if response.has_redirect_location:
            return str(url.join(response.headers["Location"]))
        if not response.is_success:
            raise _refusal(url.host, response.status_code)
        media_type = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
        data = body_of(response, url.host)
        return Download(str(url), data, media_type, response.charset_encoding)


def _resolve(host: str) -> list[str]:
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [*dict.fromkeys(str(place[0]) for *_kind, place in found)]


def _own_networks() -> list[addresses.Network]:
    networks = []
    for each in (each for card in psutil.net_if_addrs().values() for each in card):
        if each.family == socket.AF_INET:
            networks.append(f"{each.address}/{each.netmask or 32}")
        elif each.family == socket.AF_INET6:
            networks.append(f"{each.address.partition('%')[0]}/64")
    return [ip_network(network, strict=False) for network in networks]


def _proxy_for(url: httpx.URL) -> str | None:
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or url.host in LOOPBACK or urllib.request.proxy_bypass(url.netloc.decode()):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _refusal(host: str, status: int) -> BonsaiError:
    if status in (404, 410):
        what, advice = _("{host} has no such page."), _("Check the address.")
    elif status == 429 or status >= 500:
        what, advice = _("{host} is busy or having trouble."), _("Try again in a few minutes.")
    else:
        what, advice = _("{host} does not let Bonsai read this page."), save_it_instead()
    return BonsaiError(what.format(host=host), advice, details=f"HTTP {status}")
