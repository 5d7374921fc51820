"""One turn of a terminal's chat. The terminal keeps the history, so any owner can go on with it."""

import functools
from typing import Any

from bonsai_desktop.chat.citations import cited, without_citations
from bonsai_desktop.chat.conversation import Conversation
from bonsai_desktop.chat.parts import Part, Sources, ToolResult
from bonsai_desktop.chat.records import Chat, Draft, Message, ReplyState, Role
from bonsai_desktop.chat.reply.budget import passage_tokens
from bonsai_desktop.chat.reply.generator import ReplyGenerator
from bonsai_desktop.chat.reply.prompt import SpelledMessage, messages_for
from bonsai_desktop.chat.reply.requests import RequestBuilder
from bonsai_desktop.chat.reply.summaries import Forgetter
from bonsai_desktop.chat.reply.tool_loop import ToolLoop
from bonsai_desktop.chat.reply.toolbox import Toolbox
from bonsai_desktop.chat.sources.researcher import Researcher
from bonsai_desktop.chat.sources.scans import ScanReader
from bonsai_desktop.chat.sources.wording import extent_of, gaps_in
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.documents.index.folder import Folder
from bonsai_desktop.engine.events import Done, Event, Failed, Progress, Text, Thinking
from bonsai_desktop.models.model import Model
from bonsai_desktop.owner.protocol import Frame, OnFrame
from bonsai_desktop.owner.terminal_files import KeptFiles, TerminalFiles, problems_of
from bonsai_desktop.services import Services
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _, ngettext

LONG_READ_TOKENS = 512
# A shorter message fits any model, which need not be planned for it.
LONG_TEXT_CHARACTERS = 2_000

Turns = list[dict[str, Any]]


async def take_turn(
    services: Services, model: Model, request: Frame, send: OnFrame, kept: KeptFiles | None = None
) -> Frame:
    """The terminal names under "searched" the long files and folders of its earlier turns."""
    files = kept.take(request["began"]) if kept else TerminalFiles(services.home)
    try:
        outcome = await _take_turn(services, model, request, send, files)
    finally:
        await files.close()
    if kept and request["goes_on"] and (outcome["searched"] or outcome["attached"]):
        kept.keep(request["began"], files)
    return outcome


async def _take_turn(
    services: Services, model: Model, request: Frame, send: OnFrame, own: TerminalFiles
) -> Frame:
    files, conversation = own.attachments, _conversation(request, model)
    draft, folders = await _read(services, model, request, own, send)
    earlier = [*request.get("searched", ()), *folders]
    shared = await own.shared(earlier)
    question = _add(conversation, Message(0, None, Role.USER, draft.text, draft.attachments))
    reply = _add(conversation, Message(0, None, Role.ASSISTANT, state=ReplyState.WRITING))
    attached = [await own.get(name, afresh=False) for name in request.get("attached", ())]
    earlier_documents = [a for a in attached if isinstance(a, Attachment) and a.is_document]
    toolbox = Toolbox(files, earlier_documents) if request.get("tools") else None
    tables = await toolbox.tables([question], model) if toolbox else {}
    asked = await messages_for([question], model, files, 0, tables) if request["goes_on"] else []
    ending: Part | Event | None = None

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

    def on_event(event: Part | Event) -> None:
        nonlocal ending
        ending = event
        if isinstance(event, Text | Thinking):
            if not (reply.text or reply.thinking):
                begin()
            written = len(reply.text)
            reply.add(event)
            is_text = isinstance(event, Text)
            send({"text": reply.text[written:]} if is_text else {"thinking": event.text})
        elif isinstance(event, Part):
            reply.add(event)
        elif reply.preparing:
            send({"status": reply.preparing})
        elif isinstance(event, Progress) and event.total >= LONG_READ_TOKENS:
            percent = 100 * event.done // event.total
            send({"status": _("Reading… {percent}%").format(percent=percent)})

    def calculates(model: Model) -> bool:
        return bool(toolbox and toolbox.calculates(model))

    if toolbox and not calculates(model):
        send({"note": _("{model} cannot use tools.").format(model=model.title)})
    requests = RequestBuilder(services.settings, services.engine, files, toolbox=toolbox)
    requests = requests.as_now(conversation.chat, request["variables"])
    # Nothing of it is read in the background, since its files do not outlast the turn.
    scans = ScanReader(services.home, files, services.engine, requests)
    researcher = Researcher(
        services.chats.budget, files, None, scans, lambda chat: shared, calculates, None
    )
    research = functools.partial(researcher.prepare, requests)
    generator = ReplyGenerator(
        requests, services.chats.budget, files, _keep_summary, Forgetter, research
    )
    if toolbox:
        await ToolLoop(generator, toolbox, conversation, reply, model, on_event).run()
    else:
        await generator.write(conversation, reply, model, on_event)
    if isinstance(ending, Failed):
        raise ending.problem
    assert isinstance(ending, Done)
    documents = (name for name in request["files"] if name not in folders)
    named = dict(zip(documents, question.attachments, strict=False))
    long = [name for name, a in named.items() if a.searched and not (a.rows and calculates(model))]
    results = [part for part in reply.parts if isinstance(part, ToolResult)]
    given = reply.given or Sources(())
    return {
        "hit_limit": ending.hit_limit,
        "tokens": max(0, ending.tokens_in_context - passage_tokens(reply)),
        "searched": [*dict.fromkeys(earlier + long)],
        "attached": [*dict.fromkeys([*request.get("attached", ()), *named])] if toolbox else [],
        "steps": [f"{result.line}. {result.remark}".strip() for result in results],
        "sources": _source_lines(reply.text, given) if given.sources or earlier or long else [],
        "remembered": without_citations(reply.text, given) if given.sources else "",
    }


async def _read(
    services: Services, model: Model, request: Frame, own: TerminalFiles, send: OnFrame
) -> tuple[Draft, list[str]]:
    """The message as it is to be sent, and the folders that came with it."""

    def tell(percent: int) -> None:
        send({"status": _("Writing the recording down… {percent}%").format(percent=percent)})

    attached, folders = [], []
    for name in request["files"]:
        if isinstance(found := await own.get(name, afresh=True, on_transcribing=tell), Folder):
            send({"status": _("Reading the folder {name}…").format(name=found.name)})
            await found.catch_up(None)
            for problem in problems_of(found):
                send({"note": problem})
            folders.append(name)
        else:
            attached.append(_if_seen(services, model, found))
    draft, checker = Draft(request["text"], tuple(attached)), services.drafts.checker
    if attached or len(draft.text) > LONG_TEXT_CHARACTERS:
        await services.chats.budget.plan_context(model)
        await services.chats.budget.plan_speed(model)
    first = not request["history"]
    return await checker.as_sent(
        model, draft, own.attachments, first=first, temporary=True
    ), folders


def _source_lines(text: str, given: Sources) -> list[str]:
    sources = cited(text, given).items()
    lines = (f"[{n}] {', '.join(filter(None, (s.title, s.place)))}" for n, s in sources)
    return [f"{extent_of(given)}. {gaps_in(given)}".strip(), *lines]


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


def _if_seen(services: Services, model: Model, attachment: Attachment) -> Attachment:
    if model.sees or attachment.is_document:
        return attachment
    what = _("{model} cannot see pictures.").format(model=model.title)
    advice = _("“bonsai models” shows those that can.")
    if other := services.library.best_that_sees():
        advice = _("{name} can.").format(name=services.library.short_name(other))
    raise BonsaiError(what, advice)
