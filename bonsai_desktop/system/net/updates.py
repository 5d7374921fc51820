"""Asks the repository that published this copy for its newest release."""

import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from bonsai_desktop import __version__
from bonsai_desktop.system.edition import Edition, this_edition
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.files import read_cache, write_cache
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net import network

WEEK_SECONDS = 7 * 24 * 3_600
_PATIENCE_SECONDS = 20.0
_RECORD_VERSION = 1


@dataclass(frozen=True)
class Update:
    version: str
    page_url: str
    # Empty, and 0, if the release has no installer of this copy's kind.
    installer_url: str
    size: int


def find_update(home: Home) -> Update | None:
    """Blocking. None if this is the newest version."""
    import httpx

    edition = this_edition()
    if not edition or not (url := edition.latest_release_url):
        raise BonsaiError(
            _("This copy of Bonsai is not from a published release, so it has nowhere to ask."),
            _("Look for a newer version where you got this one."),
        )
    try:
        with network.open_client(url, _PATIENCE_SECONDS) as client:
            response = client.get(url)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise network.unreachable(url, error) from error
    try:
        update = _update_in(response.raise_for_status().json(), edition)
    except (httpx.HTTPError, ValueError, KeyError, TypeError) as error:
        raise BonsaiError(
            _("{host} did not say which version is the newest.").format(host=network.host_of(url)),
            _("Try again later. If this network wants you to sign in, do that first."),
            details=repr(error),
        ) from error
    write_cache(_record(home), _RECORD_VERSION, {"asked": time.time()})
    return update


def is_due(home: Home) -> bool:
    """Blocking. Whether the last answer is a week old, or the clock has been put back that far."""
    asked = read_cache(_record(home), _RECORD_VERSION).get("asked")
    return not isinstance(asked, int | float) or abs(time.time() - asked) >= WEEK_SECONDS


def _record(home: Home) -> Path:
    return home.cache / "updates.json"


def _update_in(release: Any, edition: Edition) -> Update | None:
    version = str(release["tag_name"]).removeprefix("v")
    if _numbers(version) <= _numbers(__version__):
        return None
    page = _web_address(release["html_url"])
    for asset in release["assets"]:
        if asset["name"] == edition.installer_name(version):
            address = _web_address(asset["browser_download_url"])
            return Update(version, page, address, int(asset["size"]))
    return Update(version, page, "", 0)


def _numbers(version: str) -> tuple[int, ...]:
    if not (found := re.match(r"\d+(\.\d+)*", version)):
        raise ValueError(f"not a version: {version!r}")
    return tuple(map(int, found[0].split(".")))


def _web_address(url: object) -> str:
    """The system opens it, and would run a program for other kinds of address."""
    parts = urlsplit(str(url))
    if parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in network.LOOPBACK):
        return str(url)
    raise ValueError(f"not a secure web address: {url!r}")
