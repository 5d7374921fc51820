"""One turn of a terminal's chat. The terminal keeps the history, so any owner can go on with it."""

from pathlib import Path
from typing import Any

from bonsai_desktop.chat.conversation import Conversation
from bonsai_desktop.chat.records import Chat, Message, ReplyState, Role
from bonsai_desktop.chat.reply.generator import ReplyGenerator
from bonsai_desktop.chat.reply.prompt import SpelledMessage, messages_for
from bonsai_desktop.chat.reply.requests import RequestBuilder
from bonsai_desktop.chat.reply.summaries import Forgetter
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.documents.attachments import Attachments
from bonsai_desktop.engine.events import Done, Event, Failed, Progress, Text, Thinking
from bonsai_desktop.models.model import Model
from bonsai_desktop.owner.protocol import Frame, OnFrame
from bonsai_desktop.services import Services
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _, ngettext

LONG_READ_TOKENS = 512

Turns = list[dict[str, Any]]


async def take_turn(services: Services, model: Model, request: Frame, send: OnFrame) -> Frame:
    # A store of its own, so that the files leave memory with it.
    files = Attachments(services.home)
    attached = [await _attached(services, model, files, Path(name)) for name in request["files"]]
    conversation = _conversation(request, model)
    question = _add(conversation, Message(0, None, Role.USER, request["text"], tuple(attached)))
    reply = _add(conversation, Message(0, None, Role.ASSISTANT, state=ReplyState.WRITING))
    asked = await messages_for([question], model, files) if request["goes_on"] else []
    ending: Event | None = None

    def begin() -> None:
        """Not before the first word: until then the terminal may have to ask another owner."""
        if dropped := (reply.summarised or 0) // 2:
            said = ngettext(
                "The chat was too long for the model, so it forgot the first exchange.",
                "The chat was too long for the model, so it forgot the first {count} exchanges.",
                dropped,
            )
            send({"note": said.format(count=dropped)})
        if request["goes_on"]:
            send({"dropped": 2 * dropped, "asked": asked})

    def on_event(event: Event) -> None:
        nonlocal ending
        ending = event
        if isinstance(event, Text | Thinking):
            if not (reply.text or reply.thinking):
                begin()
            reply.add(event)
            send({"text" if isinstance(event, Text) else "thinking": event.text})
        elif isinstance(event, Progress) and event.total >= LONG_READ_TOKENS:
            percent = 100 * event.done // event.total
            send({"status": _("Reading… {percent}%").format(percent=percent)})

    requests = RequestBuilder(services.settings, services.engine, files)
    requests = requests.as_now(conversation.chat, request["variables"])
    generator = ReplyGenerator(requests, services.chats.budget, files, _keep_summary, Forgetter)
    await generator.write(conversation, reply, model, on_event)
    if isinstance(ending, Failed):
        raise ending.problem
    assert isinstance(ending, Done)
    return {"hit_limit": ending.hit_limit, "tokens": ending.tokens_in_context}


def _conversation(request: Frame, model: Model) -> Conversation:
    """The chat has no id, so the engine saves no state of it."""
    conversation = Conversation(Chat("", "", request["began"], 0, request["answers"]))
    history: Turns = request["history"]
    for turn in history:
        content = turn["content"]
        content = [{"type": "text", "text": content}] if isinstance(content, str) else content
        text = "".join(part.get("text", "") for part in content)
        message = SpelledMessage(0, None, Role(turn["role"]), text, content=content)
        message.thinking = turn.get("reasoning_content", "")
        _add(conversation, message)
    if last := conversation.find(conversation.leaf_id):
        last.model, last.tokens = model.name, request["tokens"]
    return conversation


def _add(conversation: Conversation, message: Message) -> Message:
    message.parent_id, message.id = conversation.leaf_id, (conversation.leaf_id or 0) + 1
    conversation.add(message)
    return message


async def _keep_summary(conversation: Conversation, last: Message, summary: str) -> None:
    conversation.set_summary(last.id, summary)


async def _attached(services: Services, model: Model, files: Attachments, path: Path) -> Attachment:
    attachment = await files.add_file(path, temporary=True)
    if model.sees or attachment.is_document:
        return attachment
    what = _("{model} cannot see pictures.").format(model=model.title)
    advice = _("“bonsai models” shows those that can.")
    if other := services.library.best_that_sees():
        advice = _("{name} can.").format(name=services.library.short_name(other))
    raise BonsaiError(what, advice)
