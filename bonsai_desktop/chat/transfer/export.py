"""One chat as Markdown to read, or as JSON to import again."""

import asyncio
import base64
import itertools
import json
from collections.abc import Iterator
from typing import Any

from bonsai_desktop.chat.citations import cited
from bonsai_desktop.chat.conversation import Conversation
from bonsai_desktop.chat.parts import Part, Source, Sources, ToolResult, part_to_dict
from bonsai_desktop.chat.records import Message, Role
from bonsai_desktop.chat.sources.wording import extent_of, gaps_in
from bonsai_desktop.chat.transfer.fences import fenced
from bonsai_desktop.chat.transfer.formats.bonsai import FORMAT, VERSION
from bonsai_desktop.chat.transfer.inert_markdown import inert_line, inert_place, inert_text
from bonsai_desktop.chat.transfer.json_stream import MAX_ITEM_LETTERS
from bonsai_desktop.documents.attachments import Attachments
from bonsai_desktop.engine.events import Text, Thinking, ToolCall
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _


def as_markdown(conversation: Conversation) -> str:
    """The branch on show, without thinking."""
    blocks = [f"# {inert_line(conversation.chat.title)}"]
    for message in conversation.branch():
        if not (message.text.strip() or message.attachments or message.steps):
            continue
        speaker = _("You") if message.role is Role.USER else message.model or _("Assistant")
        blocks.append(f"## {inert_line(speaker)}")
        blocks += [
            _("Attached: {name}").format(name=inert_line(a.name)) for a in message.attachments
        ]
        blocks += _blocks_of(message)
    return "\n\n".join(filter(None, blocks)) + "\n"


async def as_json(conversation: Conversation, attachments: Attachments) -> str:
    """Every branch, with the attached files inside."""
    chat, messages = conversation.chat, conversation.messages()
    contents: dict[str, str] = {}
    document = {
        "format": FORMAT,
        "version": VERSION,
        "id": chat.id,
        "title": chat.title,
        "named": chat.named,
        "created": chat.created,
        "updated": chat.updated,
        "pinned": chat.pinned,
        "model": chat.model,
        "answers": dict(chat.answers),
        "shown": conversation.leaf_id,
        "messages": [_entry(message) for message in messages],
        "files": contents,
    }
    room = MAX_ITEM_LETTERS - len(await asyncio.to_thread(json.dumps, document, indent=1))
    for sha256, attachment in {a.sha256: a for m in messages for a in m.attachments}.items():
        try:
            data = await attachments.original(attachment)
        except BonsaiError:
            # Its name stays, and an import counts it as missing.
            continue
        contents[sha256] = (await asyncio.to_thread(base64.b64encode, data)).decode()
        if (room := room - len(contents[sha256]) - 100) < 0:
            what = _("This chat's attachments are too large for one file.")
            raise BonsaiError(what, _("Make a backup in Settings, under Your data."))
    return await asyncio.to_thread(json.dumps, document, indent=1, ensure_ascii=False) + "\n"


def _entry(message: Message) -> dict[str, Any]:
    attached = [
        {
            "sha256": a.sha256,
            "name": a.name,
            "small_print": a.small_print,
            "page_range": a.page_range,
            "with_figures": a.with_figures,
            "searched": a.searched,
        }
        for a in message.attachments
    ]
    return {
        "id": message.id,
        "parent": message.parent_id,
        "role": message.role,
        "created": message.created,
        "text": message.text,
        "attachments": attached,
        "state": message.state,
        "model": message.model,
        "thinking": message.thinking,
        "thinking_seconds": message.thinking_seconds,
        "tokens_per_second": message.tokens_per_second,
        "tokens": message.tokens,
        "summary": message.summary,
        "summarised": message.summarised,
        # Without them, a message is its thinking and then its text.
        "parts": [*map(part_to_dict, message.parts)] if message.steps else None,
        "problem": message.problem.to_dict() if message.problem else None,
    }


def _blocks_of(message: Message) -> Iterator[str]:
    given, citable = message.given, message.citable
    shown = (part for part in message.parts if _stands_in_its_place(part))
    answered = {part.call_id for part in message.parts if isinstance(part, ToolResult)}
    # Thinking may have cut the text in two, even inside a block of code.
    for kind, parts in itertools.groupby(shown, type):
        if kind is Text:
            text = "".join(part.text for part in parts if isinstance(part, Text))
            yield inert_text(text, as_typed=message.role is Role.USER)
        else:
            yield from (_markdown_of(part, answered) for part in parts)
    if given:
        yield f"{extent_of(given)}. {inert_line(gaps_in(given))}".strip()
    yield "\n".join(f"- \\[{n}] {_line_of(s)}" for n, s in cited(message.text, citable).items())


def _stands_in_its_place(part: Part) -> bool:
    """Sources that the text can cite are listed after it."""
    if isinstance(part, Sources):
        return not (part.coverage or any(source.address for source in part.sources))
    return not isinstance(part, Thinking)


def _markdown_of(part: Part, answered: set[str]) -> str:
    match part:
        case ToolCall(call_id, name, arguments):
            said = _("Used {tool}:") if call_id in answered else _("Asked for {tool}:")
            return said.format(tool=inert_line(name)) + f"\n\n{fenced(arguments)}"
        case ToolResult(_id, text):
            return _("Result:") + f"\n\n{fenced(text)}"
        case Sources(sources):
            return _("Sources:") + "\n" + "".join(f"\n- {_line_of(s)}" for s in sources)
    return ""


def _line_of(source: Source) -> str:
    return ", ".join(
        filter(None, (inert_line(source.title), inert_place(source.address or source.place)))
    )
