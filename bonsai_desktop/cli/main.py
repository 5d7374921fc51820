"""Picks the command, and sees to how it ends. A warm `run` must not pay for the others' imports."""

from __future__ import annotations

import argparse
import contextlib
import os
import sys
from typing import TYPE_CHECKING

from bonsai_desktop.cli import addresses, terminal
from bonsai_desktop.cli.arguments import parse
from bonsai_desktop.system.errors import explained
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.languages import use_persons_language

if TYPE_CHECKING:
    from bonsai_desktop.owner.ownership import OpenApi


def main(argv: list[str] | None = None, open_api: OpenApi | None = None) -> int:
    use_persons_language(Home.from_environment())
    terminal.prepare()
    argv = sys.argv[1:] if argv is None else argv
    arguments = parse(argv)
    try:
        if arguments.command in ("serve", "api") and not open_api:
            return _through_the_package(argv)
        addresses.drop_host_if_ours(arguments)
        return _run(Home.from_environment(), arguments, open_api)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        with contextlib.suppress(OSError):
            terminal.complain(explained(error))
        return 1
    finally:
        with contextlib.suppress(OSError):
            terminal.status("")


def _run(home: Home, arguments: argparse.Namespace, open_api: OpenApi | None) -> int:
    if arguments.command == "run":
        from bonsai_desktop.cli.run import run

        return run(home, arguments)

    import asyncio

    from bonsai_desktop.cli.commands import carry_out

    return asyncio.run(carry_out(home, arguments, open_api))


def _through_the_package(argv: list[str]) -> int:
    """Only the package's own entry point may join the command to the API."""
    import subprocess

    # -P: the working folder is the person's, and must not be searched for modules.
    command = [sys.executable, "-P", "-m", "bonsai_desktop", "--command", *argv]
    if sys.platform != "win32":
        os.execv(sys.executable, command)
    return subprocess.call(command)
