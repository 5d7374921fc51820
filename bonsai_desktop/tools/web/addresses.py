"""Which addresses may be fetched, and where they may lead. Nothing here uses the network."""

import re
from collections.abc import Iterable, Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address
from urllib.parse import urlsplit

LONGEST_ADDRESS = 2_000

Network = IPv4Network | IPv6Network

_PORTS = {"http": 80, "https": 443}
# Chinese punctuation follows an address without a space. Brackets count only in pairs.
_SIGN = r"[^\s<>`\"“”«»()\[\]\u3000-\u303f\uff00-\uff65]"
_ADDRESS = re.compile(
    rf"(?:(?<![a-z\d])https?://|(?<![a-z\d@./-])www\.)(?:{_SIGN}|\({_SIGN}*+\)|\[{_SIGN}*+])++",
    re.IGNORECASE,
)
_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")
# Older versions of Python call most of it global.
_PROTOCOL_ASSIGNMENTS = IPv4Network("192.0.0.0/24")


def addresses_in(text: str) -> list[str]:
    """In their order, without the punctuation of the sentence around them."""
    written = (match[0].rstrip(".,;:!?'*\u2019…") for match in _ADDRESS.finditer(text))
    return [*dict.fromkeys(filter(is_web_address, map(with_scheme, written)))]


def with_scheme(address: str) -> str:
    return f"https://{address}" if address.lower().startswith("www.") else address


def is_web_address(address: str) -> bool:
    is_plain = address.isprintable() and " " not in address and len(address) <= LONGEST_ADDRESS
    return is_plain and _origin(address) is not None


def is_typed(address: str, messages: Iterable[str]) -> bool:
    return any(address in addresses_in(message) for message in messages)


def may_connect(address: str, ips: Sequence[str], typed: str, own: Sequence[Network] = ()) -> bool:
    """For one hop, whose host resolves to `ips`. `typed` is where the fetch began, if the person
    typed that. `own` are the networks that this computer is on.
    """
    return is_same_site(address, typed) or (bool(ips) and all(is_public(ip, own) for ip in ips))


def is_same_site(address: str, typed: str) -> bool:
    """A site may redirect within itself, and from http to https."""
    if not (origin := _origin(typed)):
        return False
    _scheme, host, port = origin
    return _origin(address) in (origin, ("https", host, 443 if port == 80 else port))


def is_public(text: str, own: Sequence[Network] = ()) -> bool:
    """With IPv6, this computer and its neighbours have global addresses, hence `own`."""
    ip = ip_address(text)
    if any(ip in network for network in own):
        return False
    if isinstance(ip, IPv4Address):
        return ip.is_global and not ip.is_multicast and ip not in _PROTOCOL_ASSIGNMENTS
    if inner := _carried(ip):
        return is_public(str(inner), own)
    return ip.is_global and ip in _GLOBAL_UNICAST


def _carried(ip: IPv6Address) -> IPv4Address | None:
    return IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour


def _origin(address: str) -> tuple[str, str, int] | None:
    try:
        parts = urlsplit(address)
        port = parts.port or _PORTS.get(parts.scheme, 0)
    except ValueError:
        return None
    is_web = parts.scheme in _PORTS
    return (parts.scheme, parts.hostname, port) if is_web and parts.hostname else None
