"""The rules on addresses, as pure functions: nothing here is called."""

from ipaddress import ip_network

import pytest

from bonsai_desktop.tools.web.addresses import addresses_in, is_public, may_connect

PUBLIC, PRIVATE = "93.184.216.34", "192.168.1.1"
NOT_PUBLIC = """
    127.0.0.1 127.9.9.9 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 192.0.0.8
    198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 fe80::1%eth0 fd00::1 fec0::1 ff02::1 ::127.0.0.1
    ::ffff:127.0.0.1 ::ffff:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:c0a8:101::1 2001::1
"""


def test_only_the_open_internet_is_public():
    assert [ip for ip in NOT_PUBLIC.split() if is_public(ip)] == []
    assert all(map(is_public, [PUBLIC, "2606:2800::1", f"::ffff:{PUBLIC}", f"64:ff9b::{PUBLIC}"]))


def test_this_computers_own_networks_are_not_public_though_their_addresses_are_global():
    own = [ip_network("2606:2800::/64"), ip_network("93.184.216.0/24")]
    assert not any(is_public(ip, own) for ip in ("2606:2800::7", PUBLIC, f"::ffff:{PUBLIC}"))
    assert is_public("2606:2801::7", own)


@pytest.mark.parametrize(
    ("address", "ips", "typed", "allowed"),
    [
        ("https://a.example/", [PUBLIC], "", True),
        ("https://a.example/", [PRIVATE], "", False),
        ("https://a.example/", [PUBLIC, PRIVATE], "", False),
        ("https://a.example/", [], "", False),
        ("http://nas/wiki", [PRIVATE], "http://nas/wiki", True),
        ("http://nas/wiki/start", [PRIVATE], "http://nas/wiki", True),
        ("https://nas/wiki", [PRIVATE], "http://nas/wiki", True),
        ("http://nas:8080/", [PRIVATE], "http://nas/wiki", False),
        ("http://router/", [PRIVATE], "https://a.example/", False),
        ("https://a.example@router/", [PRIVATE], "https://a.example/", False),
    ],
)
def test_a_private_place_is_reached_only_on_the_site_that_was_typed(address, ips, typed, allowed):
    assert may_connect(address, ips, typed) is allowed


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("See https://a.example/x?q=1&r=2.", ["https://a.example/x?q=1&r=2"]),
        ("(https://a.example/Go_(game)), or", ["https://a.example/Go_(game)"]),
        ("[it](http://a.example/x) <http://b.example>", ["http://a.example/x", "http://b.example"]),
        ("看https://a.example/页。好", ["https://a.example/页"]),
        ("www.a.example/x and https://www.a.example/x", ["https://www.a.example/x"]),
        ("http://[::1]:8080/x", ["http://[::1]:8080/x"]),
        ("https:// ftp://a.example file:///x me@www.a.example http://a:port/ notes.txt", []),
    ],
)
def test_addresses_are_found_as_people_write_them(text, found):
    assert addresses_in(text) == found
