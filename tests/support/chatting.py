from bonsai_desktop.chat.records import Draft
from tests.support.waiting import until


async def said(services, text, conversation=None, attachments=()):
    conversation = await services.chats.send(conversation, Draft(text, attachments))
    await until(lambda: not services.chats.is_busy(conversation), 200)
    return conversation


def texts(conversation):
    return [message.text for message in conversation.branch()]


def sent(engine):
    """What a scripted engine was last asked, without the instructions."""
    return [(m["role"], m["content"]) for m in engine.noted("requests")[-1]["messages"][1:]]


def files_holding(folder, content):
    return [path for path in folder.rglob("*") if path.is_file() and content in path.read_bytes()]
