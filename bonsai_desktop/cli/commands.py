"""The commands that need the services in this process."""

import argparse

from bonsai_desktop.cli import chats, keeping, listing, state, terminal
from bonsai_desktop.cli.doctor import doctor
from bonsai_desktop.cli.plan import plan
from bonsai_desktop.cli.pull import pull
from bonsai_desktop.cli.serve import serve
from bonsai_desktop.owner.ownership import OpenApi
from bonsai_desktop.services import Services
from bonsai_desktop.system.home import Home

_COMMANDS = {
    "pull": pull,
    "list": listing.installed,
    "models": listing.available,
    "show": listing.show,
    "rm": keeping.remove,
    "cp": keeping.copy,
    "ps": state.ps,
    "status": state.status,
    "stop": state.stop,
    "plan": plan,
    "doctor": doctor,
    "chats": chats.chats,
}


async def carry_out(home: Home, arguments: argparse.Namespace, open_api: OpenApi | None) -> int:
    if arguments.command not in ("plan", "doctor", "ps", "status", "stop"):
        home.create()
    services = Services(home, passing=True)
    services.trouble.listen(terminal.complain)
    for problem in await services.look():
        terminal.complain(problem)
    if arguments.command in ("serve", "api"):
        assert open_api
        await serve(services, arguments, open_api)
        return 0
    try:
        if text := await _COMMANDS[arguments.command](services, arguments):
            terminal.say(text)
    finally:
        await services.close()
    return 0
