"""`bonsai chats`, beside an open window."""

import asyncio
import json

from bonsai_desktop.chat.records import Draft
from bonsai_desktop.owner.ownership import Ownership
from bonsai_desktop.owner.protocol import OwnerKind
from bonsai_desktop.services import Services
from tests.support.command import bonsai
from tests.support.process import finished_replies, stored_replies
from tests.support.waiting import until


async def test_list_export_and_import(engine, home, tmp_path, cleanup):
    async def chats(*words, **options):
        return await asyncio.to_thread(bonsai, "chats", *words, **options)

    services = Services(home)
    window = Ownership(services, OwnerKind.WINDOW)
    cleanup.push_async_callback(window.close)
    await asyncio.gather(window.begin(), services.open())
    await services.chats.send(None, Draft("About trees"))
    await until(lambda: finished_replies(home))
    engine.change(pause=60)
    await services.chats.send(None, Draft("Still being written"))

    listed = json.loads((await chats("list", "--json")).stdout)
    assert [chat["title"] for chat in listed] == ["Still being written", "About trees"]
    assert stored_replies(home)[-1][0] == "writing"
    assert "Hello there." in (await chats("export", "about TREES")).stdout
    await chats("export", listed[1]["id"][:6], "-o", file := tmp_path / "trees.json")
    assert "there already" in (await chats("export", "About trees", "-o", file, fails=True)).stderr

    file.write_text(file.read_text().replace(listed[1]["id"], "f" * 32).replace("trees", "moss"))
    assert (await chats("import", file)).stdout == "Added 1 chat.\n"
    assert "About moss" in [chat.title for chat in services.chats.all]
