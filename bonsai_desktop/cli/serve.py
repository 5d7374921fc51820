"""`bonsai serve` and `bonsai api`."""

import argparse
import asyncio
import functools

from bonsai_desktop.cli import addresses, terminal
from bonsai_desktop.cli.talk import naming, show_wait
from bonsai_desktop.owner.async_client import OwnerClient
from bonsai_desktop.owner.background import on_terminate
from bonsai_desktop.owner.model_names import model_called
from bonsai_desktop.owner.ownership import OpenApi
from bonsai_desktop.services import Services
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.logs import start_app_log
from bonsai_desktop.system.net.network import host_of


async def serve(services: Services, arguments: argparse.Namespace, open_api: OpenApi) -> None:
    client, stop_log = OwnerClient(services), start_app_log(services.home.app_log)
    work = asyncio.ensure_future(_answer(services, client, arguments, open_api))
    on_terminate(work.cancel)
    try:
        await asyncio.wait([work])
        if not work.cancelled():
            work.result()
    finally:
        work.cancel()
        await asyncio.wait([work])
        await services.sharing.close()
        await client.close()
        stop_log()


async def _answer(
    services: Services, client: OwnerClient, arguments: argparse.Namespace, open_api: OpenApi
) -> None:
    loads = arguments.command == "serve"
    named, port = naming(arguments.model if loads else ""), arguments.port or addresses.serve_port()
    await services.ask_server()
    # Before another owner is asked to make way for nothing.
    model = (
        await model_called(services.library, named["model"]) if loads or named["model"] else None
    )
    services.sharing.offer(functools.partial(open_api, client.ask))
    place = await services.sharing.start(arguments.host, port, named["model"])
    await client.open()
    if loads:
        await client.ask(named | {"ask": "load"}, show_wait)
    terminal.say(_("Listening on {url}").format(url=f"{place.url}/v1"))
    if place.key:
        terminal.say(_("Key: {key}").format(key=place.key))
        terminal.note(_("What is sent to this address is not encrypted."))
    if model and model.server:
        terminal.note(_("What you send here goes to {host}.").format(host=host_of(model.server)))
    terminal.note(_("Ctrl+C ends it."))
    await client.attend(place)
    while not loads:
        await client.attend(place)
