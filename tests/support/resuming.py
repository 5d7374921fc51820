"""For tests that count the tokens which the engine has to read."""

import asyncio

from bonsai_desktop.chat.reply.read_ahead import Focus
from tests.support.chatting import said
from tests.support.waiting import until

LONG = " ".join(f"Tree {n} stands by the river." for n in range(40))
OTHER = " ".join(f"Boat {n} lies in the harbour." for n in range(40))
FEW = 64


async def settled(services):
    """Once the reply is written and its chat saved: how many tokens were read for it."""
    await until(lambda: not services.chats.busy, 200)
    read = services.engine.last_done.tokens_read
    await asyncio.sleep(0.05)
    await services.chats.read_ahead.settled()
    return read


async def turn(services, text, chat=None, attachments=()):
    """Returns the chat, and how many tokens the engine read for the reply."""
    chat = await said(services, text, chat, attachments)
    assert not chat.branch()[-1].problem
    return chat, await settled(services)


async def look_at(services, chat, attachments=(), writing=False):
    chat = await services.chats.conversation(chat.chat.id)
    services.chats.read_ahead.follow(Focus(chat.chat, chat.branch(), attachments, writing))
    await services.chats.read_ahead.settled()
    return chat


def saved(home):
    return sorted(home.states.glob("*.state"))
