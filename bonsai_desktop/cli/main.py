"""Arguments, and how a command ends."""

import argparse
import asyncio
import io
import os
import sys
from pathlib import Path

from bonsai_desktop import __version__
from bonsai_desktop.cli.doctor import doctor
from bonsai_desktop.cli.plan import RECIPE_NAMES, plan
from bonsai_desktop.services import Services
from bonsai_desktop.system import i18n
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.i18n import _


def main(argv: list[str] | None = None) -> int:
    i18n.use_languages()
    arguments = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        print(asyncio.run(_run(arguments)), flush=True)
    except BonsaiError as problem:
        print(problem, file=sys.stderr)
        return 1
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 130
    return 0


async def _run(arguments: argparse.Namespace) -> str:
    services = Services(Home.from_environment())
    for problem in await services.look():
        print(problem, file=sys.stderr)
    if arguments.command == "doctor":
        return await doctor(services, as_json=arguments.json)
    return await plan(
        services, arguments.model, arguments.hardware, arguments.recipe, as_json=arguments.json
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("bonsai", description=_("Bonsai Desktop's command."))
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    planning = commands.add_parser(
        "plan", help=_("show how a model would be run, and start nothing")
    )
    planning.add_argument(
        "model", nargs="?", default="", metavar="MODEL", help=_("default: the recommended one")
    )
    planning.add_argument(
        "--hardware", type=Path, metavar="FILE", help=_("plan for this computer instead")
    )
    recipes = "automatic, most-exact, very-long-chats, leave-room"
    planning.add_argument("--recipe", type=_recipe, default="", metavar="NAME", help=recipes)
    checking = commands.add_parser("doctor", help=_("describe this computer and its engines"))
    for command in (planning, checking):
        command.add_argument("--json", action="store_true", help=_("print JSON"))
    return parser


def _recipe(name: str) -> str:
    key = "-".join(name.lower().replace("_", " ").split())
    if key and key not in {*RECIPE_NAMES, *RECIPE_NAMES.values()}:
        raise argparse.ArgumentTypeError(
            _("choose from {names}").format(names=", ".join(RECIPE_NAMES))
        )
    return RECIPE_NAMES.get(key, key)
