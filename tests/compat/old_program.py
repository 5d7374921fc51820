"""Uses only names of 7f4f0d1, on which it prints the same."""

import asyncio

from bonsai_desktop.ui.launch import create_application, create_loop
from bonsai_desktop.ui.windows import Windows

from bonsai_desktop.chat.records import Draft, State
from bonsai_desktop.engine.status import State as EngineState
from bonsai_desktop.services import Services
from bonsai_desktop.system.errors import BonsaiError, Mend
from bonsai_desktop.system.home import Home
from bonsai_desktop.ui.composer.incoming import Pasted
from bonsai_desktop.ui.transcript.document import MessageDocument
from bonsai_desktop.ui.transcript.rows import make_row
from bonsai_desktop.ui.transcript.view import Transcript


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


async def without_a_window(services):
    chats, engine = services.chats, services.engine
    conversation = await chats.send(None, Draft("Hi"))
    await until(lambda: conversation.branch()[-1].state is State.DONE)
    await chats.shelf.pin(conversation.chat, True)
    assert await chats.shelf.search("hello") and engine.status.state is EngineState.READY
    assert await engine.supply.installed() and await engine.survey.known()
    assert engine.launcher.knobs(services.library.current()) and engine.running.attempt.rung
    assert engine.remote and engine.squeeze and engine.lessons and engine.slot and chats.ahead
    assert services.getter and services.keeper and services.outfitter
    assert BonsaiError("", mend=Mend.NEW_CHAT).mend is Mend.NEW_CHAT
    with_its_own_desk(conversation.branch())
    print(conversation.branch()[-1].text)


class OwnDesk:
    pictures = None
    waiting_text = offers = versions = other_models = staticmethod(lambda message: [])


def with_its_own_desk(messages):
    transcript = Transcript(desk=OwnDesk())
    transcript.show_messages(messages)
    transcript.show()
    assert transcript.rows[1].spoken() == "Bonsai said: Hello there."
    assert make_row(messages[1], MessageDocument(markdown=True), OwnDesk()).fit(400)
    transcript.close()


async def in_the_window(page):
    composer, session, refused, removed = page.composer, page.session, [], []
    composer.tray.refused.connect(refused.append)
    composer.tray.removed.connect(removed.append)
    composer.set_draft(Draft("One"))
    composer.send.click()
    await until(lambda: [m.state for m in page.transcript.messages] == [State.DONE] * 2)
    for name, content in (("a.txt", "Words"), ("b.txt", "More"), ("empty", b"")):
        composer.tray.add(Pasted(content, name))
    assert composer.tray.is_reading and composer.tray.chips[0].reading
    assert not await composer.tray.settled() and len(refused) == 1
    composer.tray.chips[1].remove.click()
    assert [attachment.name for attachment in removed] == ["b.txt"]
    composer.put_back(Draft("kept"))
    await session.edit(page.transcript.messages[0], Draft("Two"))
    assert session.editing.text == "One" and composer.draft == Draft("Two")
    session.stop_editing()
    draft = composer.draft
    print(page.transcript.messages[-1].text, draft.text, draft.attachments[0].name)


async def main():
    services = Services(Home.from_environment())
    windows = Windows(services)
    windows.first.show()
    try:
        await windows.open([], "")
        await without_a_window(services)
        await in_the_window(windows.first.chat)
    finally:
        await windows.finish()
        await services.close()


loop = create_loop(create_application())
loop.run_until_complete(main())
loop.close()
