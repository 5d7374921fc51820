"""One turn of a terminal's chat. The terminal keeps the history, so any owner can go on with it."""

from pathlib import Path
from typing import Any

from bonsai_desktop.chat import records
from bonsai_desktop.chat.reply.budget import room
from bonsai_desktop.chat.reply.prompt import messages_for
from bonsai_desktop.chat.reply_settings import build_request, layered, read_reply_settings
from bonsai_desktop.documents.attachments import Attachments
from bonsai_desktop.documents.tokens import estimate
from bonsai_desktop.engine.events import Done, Event, Failed, Progress, Text, Thinking
from bonsai_desktop.engine.protocol.stream import ContextFullError
from bonsai_desktop.models.model import Model
from bonsai_desktop.owner.protocol import Frame, OnFrame
from bonsai_desktop.services import Services
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _, ngettext

LONG_READ_TOKENS = 512

Turns = list[dict[str, Any]]


async def take_turn(services: Services, model: Model, request: Frame, send: OnFrame) -> Frame:
    typed = layered(services.settings.values.answers, request["answers"])
    answers = read_reply_settings(typed, request["variables"])
    effort = "medium" if model.server else services.engine.launcher.knobs(model).effort
    history: Turns = request["history"]
    asked = await _asked(services, model, request["text"], request["files"])
    context = services.engine.context_of(model)
    thoughts = sum(estimate(turn.get("reasoning_content", "")) for turn in history)
    if not model.header.keeps_thoughts or thoughts > context // 4 > 0:
        history = [{"role": turn["role"], "content": turn["content"]} for turn in history]
    if context and request["tokens"] + estimate(request["text"]) > room(context):
        history = _newer_half(history)
    last: Event | None = None
    begun = False

    def begin() -> None:
        """Not before the first word: until then the terminal may have to ask another owner."""
        if dropped := (len(request["history"]) - len(history)) // 2:
            said = ngettext(
                "The chat was too long for the model, so it forgot the first exchange.",
                "The chat was too long for the model, so it forgot the first {count} exchanges.",
                dropped,
            )
            send({"note": said.format(count=dropped)})
        if request["goes_on"]:
            send({"dropped": 2 * dropped, "asked": asked})

    def on_event(event: Event) -> None:
        nonlocal last, begun
        last = event
        if isinstance(event, Text | Thinking):
            if not begun:
                begin()
            begun = True
            send({"text" if isinstance(event, Text) else "thinking": event.text})
        elif isinstance(event, Progress) and event.total >= LONG_READ_TOKENS:
            percent = 100 * event.done // event.total
            send({"status": _("Reading… {percent}%").format(percent=percent)})

    while True:
        built = build_request(model, [*history, *asked], answers, request["began"], effort)
        await services.engine.reply(built, on_event)
        if isinstance(last, Done):
            return {"hit_limit": last.hit_limit, "tokens": last.tokens_in_context}
        assert isinstance(last, Failed)
        if begun or not history or not isinstance(last.problem, ContextFullError):
            raise last.problem
        history = _newer_half(history)


def _newer_half(history: Turns) -> Turns:
    """Much at once, because the engine reads all the rest again after each cut."""
    return history[len(history) - len(history) // 4 * 2 :]


async def _asked(services: Services, model: Model, text: str, files: list[str]) -> Turns:
    # A store of its own, so that the files leave memory with it.
    store, attached = Attachments(services.home), []
    for file in files:
        attached.append(attachment := await store.add_file(Path(file), temporary=True))
        if not (model.sees or attachment.is_document):
            what = _("{model} cannot see pictures.").format(model=model.title)
            other = services.library.best_that_sees()
            advice = _("“bonsai models” shows those that can.")
            if other:
                advice = _("{name} can.").format(name=services.library.short_name(other))
            raise BonsaiError(what, advice)
    message = records.Message(1, None, records.Role.USER, text, tuple(attached))
    return await messages_for([message], model, store)
