"""BONSAI_PORT, and a BONSAI_HOST that means Bonsai's own engine."""

import argparse
import os
import re
import socket

from bonsai_desktop.cli.arguments import port
from bonsai_desktop.owner import protocol
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.i18n import _

SERVE_PORT = 8081
_HERE = re.compile(r"(?:http://)?(?:127\.0\.0\.1|localhost):(\d{1,5})(?:/v1)?/?", re.IGNORECASE)


def serve_port() -> int:
    try:
        return port(os.environ.get("BONSAI_PORT", "").strip() or str(SERVE_PORT))
    except argparse.ArgumentTypeError as error:
        what = _("BONSAI_PORT cannot be “{value}”.").format(value=os.environ["BONSAI_PORT"])
        raise BonsaiError(what, _("Make it a number from 1 to 65535.")) from error


def drop_host_if_ours(arguments: argparse.Namespace) -> None:
    """For the Go `bonsai` command, BONSAI_HOST usually names the engine that it starts itself."""
    here = _HERE.fullmatch(os.environ.get("BONSAI_HOST", "").strip())
    number = int(here[1]) if here else 0
    own = arguments.command == "serve" or (arguments.command == "api" and number == arguments.port)
    if own or (here and number == serve_port() and not _is_anothers(number)):
        os.environ.pop("BONSAI_HOST", None)


def _is_anothers(number: int) -> bool:
    status = protocol.call_if_running(Home.from_environment(), {"ask": "status"}) or {}
    if number in status.get("ports", ()):
        return False
    with socket.socket() as probe:
        probe.settimeout(0.5)
        return probe.connect_ex(("127.0.0.1", number)) == 0
