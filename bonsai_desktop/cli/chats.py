"""`bonsai chats`: the window's chats, whether it is open or not."""

import argparse
import datetime
import json
import sys
import time
from pathlib import Path

from bonsai_desktop.chat.records import Chat
from bonsai_desktop.cli import terminal
from bonsai_desktop.cli.keeping import check_free
from bonsai_desktop.owner import protocol
from bonsai_desktop.services import Services
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.files import write_atomically
from bonsai_desktop.system.i18n import _

SHORT_ID = 12


async def chats(services: Services, arguments: argparse.Namespace) -> str:
    if arguments.action == "import":
        return await _import(services, arguments.file)
    # Not `open`, which would mark a reply that the window is writing as interrupted.
    await services.chats.reload()
    kept = [chat for chat in services.chats.all if not chat.deleted]
    if arguments.action == "export":
        return await _export(services, _find(kept, arguments.chat), arguments)
    if arguments.json:
        facts = [
            {"id": c.id, "title": c.title, "created": c.created, "updated": c.updated} for c in kept
        ]
        return json.dumps(facts, indent=2)
    rows = [(chat.id[:SHORT_ID], _when(chat.updated), chat.title) for chat in kept]
    return terminal.table([(_("ID"), _("UPDATED"), _("TITLE")), *rows])


async def _import(services: Services, file: Path) -> str:
    from bonsai_desktop.chat.transfer.importer import import_chats

    told = time.monotonic()

    def show(done: int, total: int) -> None:
        nonlocal told
        # Mending gives messages new ids, which an open window must not be long without.
        if time.monotonic() - told > 1:
            protocol.call_if_running(services.home, {"ask": "chats changed"})
            told = time.monotonic()
        terminal.status(_("Importing… {percent}%").format(percent=100 * done // max(total, 1)))

    try:
        return (await import_chats(services.chats, file, show)).sentence()
    finally:
        protocol.call_if_running(services.home, {"ask": "chats changed"})


async def _export(services: Services, chat: Chat, arguments: argparse.Namespace) -> str:
    from bonsai_desktop.chat.transfer import export

    file: Path | None = arguments.output
    if not (conversation := await services.chats.conversation(chat.id)):
        raise _no_such_chat(chat.id)
    if arguments.json or (file and file.suffix.lower() == ".json"):
        text = await export.as_json(conversation, services.chats.attachments)
    else:
        text = export.as_markdown(conversation)
    if not file and sys.stdout.isatty():
        return text
    if not file:
        # Whole: what is redirected to a file may be imported again.
        print(text, flush=True)
        return ""
    check_free(file)
    write_atomically(file, text.encode())
    return _("Wrote {file}").format(file=file)


def _find(kept: list[Chat], name: str) -> Chat:
    found = (
        [chat for chat in kept if chat.id == name]
        or [chat for chat in kept if chat.title.casefold() == name.casefold()]
        or [chat for chat in kept if name and chat.id.startswith(name)]
    )
    if len(found) > 1:
        what = _("“{name}” fits several chats.").format(name=name)
        raise BonsaiError(what, _("Give its id, from “bonsai chats list”."))
    if not found:
        raise _no_such_chat(name)
    return found[0]


def _when(moment: float) -> str:
    return datetime.datetime.fromtimestamp(moment).strftime("%Y-%m-%d %H:%M")


def _no_such_chat(name: str) -> BonsaiError:
    what = _("There is no chat called “{name}”.").format(name=name)
    return BonsaiError(what, _("“bonsai chats list” shows them."))
