"""Turns a branch of a chat into the messages that the engine gets."""

import asyncio
import base64
import functools
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from bonsai_desktop.chat.citations import quoted, without_citations
from bonsai_desktop.chat.parts import Sources, ToolResult, from_the_web
from bonsai_desktop.chat.records import Message, Role
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.documents.attachments import PIXELS, Attachments
from bonsai_desktop.documents.tokens import estimate
from bonsai_desktop.engine.events import Text, Thinking, ToolCall
from bonsai_desktop.models.model import Model
from bonsai_desktop.models.vocabulary import control_tokens
from bonsai_desktop.system.errors import Remedy

ContentPart = dict[str, Any]

# A server's vocabulary is not known, so the usual shapes are always looked for.
_USUAL_TOKENS = r"<\|[^\s<>]{1,40}\|>|<__media"
_ZERO_WIDTH_SPACE = "\u200b"
FOUND_FIGURES = 2
_ANSWER_NOW = "No tool can be used any more. Answer now from these results."


@dataclass(eq=False, slots=True)
class SpelledMessage(Message):
    """One whose content is kept as the engine got it, as a terminal keeps its history."""

    content: Sequence[ContentPart] = ()


@dataclass
class _Turn:
    role: str
    content: list[ContentPart] = field(default_factory=list)
    thought: str = ""
    # The fields that a call or its result adds.
    tools: dict[str, Any] = field(default_factory=dict)


def split_at_summary(branch: Sequence[Message]) -> tuple[str, Sequence[Message]]:
    """The newest summary, and the messages after the one that it ends with."""
    at = next((at for at in reversed(range(len(branch))) if branch[at].summary), -1)
    live = branch[at + 1 :]
    # A message that the engine refused would have it refuse every later one too.
    refused = {
        m.parent_id
        for m in live
        if m.problem and m.problem.remedy is Remedy.NEW_CHAT and not m.text
    }
    return (branch[at].summary if at >= 0 else ""), [m for m in live if m.id not in refused]


def sends_thoughts(live: Sequence[Message], model: Model, context: int) -> bool:
    """Whether earlier answers go with their thoughts, just as they were written. Once those
    take a quarter of the context they all give way, rather than have the chat summarised.
    """
    if not model.header.keeps_thoughts:
        return False
    return not context or sum(estimate(m.thinking) for m in live if m.text) <= context // 4


async def messages_for(
    branch: Sequence[Message],
    model: Model,
    files: Attachments,
    context: int = 0,
    tables: Mapping[str, str] | None = None,
) -> list[ContentPart]:
    """`branch` ends with the reply; if that has begun already, the engine continues it.
    `tables` says by a file's hash what can be queried of it.
    """
    summary, live = split_at_summary(branch)
    turns: list[_Turn] = []
    if summary.strip():
        said = f"[Summary of the earlier part of our chat: {summary}]"
        turns.append(_Turn(Role.USER, [_text(said)]))
    # Only the last question gets its passages, so that the history stays short and the same.
    given = live[-1].given if live else None
    asked = next((m for m in reversed(live) if m.role is Role.USER), None)
    for message in live:
        found = await _found(given, branch, model, files) if given and message is asked else []
        found[:0] = (_text(t) for a in message.attachments if (t := (tables or {}).get(a.sha256)))
        is_history = message is not live[-1]
        for turn in await _turns_of(message, model, files, found, is_history=is_history):
            # Many templates insist on alternating roles, and a failed reply leaves two in a row.
            if turns and turns[-1].role == turn.role and not (turn.tools or turns[-1].tools):
                turns[-1].content += turn.content
            elif turn.content or turn.tools:
                turns.append(turn)

    def spelled_out() -> list[ContentPart]:
        made = [{"role": t.role, "content": _content(t.content, model), **t.tools} for t in turns]
        if sends_thoughts(live, model, context):
            for message, turn in zip(made, turns, strict=True):
                if turn.role is Role.ASSISTANT:
                    message["reasoning_content"] = _defused(turn.thought, model)
        return made

    messages = await asyncio.to_thread(spelled_out)
    last = live[-1].parts[-1:] if live else []
    if last and isinstance(last[0], Thinking) and not live[-1].text and not model.server:
        # A thought that is still going on is continued.
        messages.append({"role": Role.ASSISTANT, "content": "", "reasoning_content": last[0].text})
    return messages


def with_results_as_text(branch: Sequence[Message]) -> list[Message]:
    """For a request without tools. The last reply's results become words of the person."""
    *earlier, reply = branch
    plain = [replace(m, steps=m.steps[: bool(m.given)]) if m.steps else m for m in branch]
    calls = {part.id: part for part in reply.parts if isinstance(part, ToolCall)}
    results = [
        f"{call.name} {call.arguments} gave:\n{part.text}"
        for part in reply.parts
        if isinstance(part, ToolResult) and (call := calls.get(part.call_id))
    ]
    if not (results and earlier):
        return plain
    found = Sources(tuple(from_the_web(reply.steps)))
    passages = quoted(found, 1 + len(reply.citable.sources) - len(found.sources))
    text = "\n\n".join(filter(None, [plain[-2].text, *results, passages, _ANSWER_NOW]))
    answer = reply.text[reply.steps[-1].text_end :].lstrip()
    return [
        *plain[:-2],
        replace(plain[-2], text=text),
        replace(plain[-1], text=answer, thinking=""),
    ]


async def _found(
    given: Sources, branch: Sequence[Message], model: Model, files: Attachments
) -> list[ContentPart]:
    """The passages, and the pictures on their pages if the person wanted those sent."""
    pages = {(source.sha256, source.page) for source in given.sources if source.end}
    wanted = (a for m in branch for a in m.attachments if a.searched and a.with_figures)
    figures = [(a, n) for a in wanted for n, page in a.chosen_figures if (a.sha256, page) in pages]
    pictures = [await files.figure(*each) for each in figures[: FOUND_FIGURES * model.sees]]
    text = quoted(given)
    return [*map(_picture, filter(None, pictures)), *([_text(text)] if text else [])]


async def _turns_of(
    message: Message,
    model: Model,
    files: Attachments,
    found: list[ContentPart],
    *,
    is_history: bool,
) -> list[_Turn]:
    if isinstance(message, SpelledMessage):
        return [_Turn(message.role, list(message.content), message.thinking)]
    if message.uses_tools and model.takes_tools:
        return await asyncio.to_thread(_rounds_of, message, model, is_history)
    # Attachments first: small models answer best with the question after the picture.
    content = [
        part for a in message.attachments for part in await _attached(a, message.role, model, files)
    ]
    content += found
    if (text := message.text).strip():
        content.append(_text(without_citations(text, message.citable) if is_history else text))
    return [_Turn(message.role, content, message.thinking)]


def _rounds_of(reply: Message, model: Model, is_history: bool) -> list[_Turn]:
    """Blocking. Servers refuse a call that has no result, and a result that has no call."""
    parts, turns = reply.parts, [_Turn(Role.ASSISTANT)]
    whole = {p.id for p in parts if isinstance(p, ToolCall)}
    whole &= {p.call_id for p in parts if isinstance(p, ToolResult)}
    citable, number = reply.citable, 1 + len(reply.given.sources if reply.given else ())
    for part in parts:
        if isinstance(part, Text | Thinking | ToolCall) and turns[-1].role is not Role.ASSISTANT:
            turns.append(_Turn(Role.ASSISTANT))
        match part:
            case Text(text):
                said = without_citations(text, citable) if is_history else text
                turns[-1].content.append(_text(said))
            case Thinking(text):
                turns[-1].thought += text
            case ToolCall(call_id, name, arguments) if call_id in whole:
                # Servers also refuse arguments that are no object. Its result says what was wrong.
                arguments = arguments if is_object(arguments) else "{}"
                function = {"name": _defused(name, model), "arguments": _defused(arguments, model)}
                call = {"id": call_id, "type": "function", "function": function}
                turns[-1].tools.setdefault("tool_calls", []).append(call)
            case ToolResult(call_id, text) if call_id in whole:
                turns.append(_Turn("tool", [_text(text)], tools={"tool_call_id": call_id}))
            case Sources(sources, None) if turns[-1].role == "tool" and not is_history:
                turns[-1].content.append(_text(quoted(part, number)))
                number += len(sources)
    return turns


def is_object(arguments: str) -> bool:
    try:
        return isinstance(json.loads(arguments), dict)
    except (ValueError, RecursionError):
        return False


async def document_text(attachment: Attachment, files: Attachments) -> str:
    """Of the chosen pages."""
    pages = await files.pages(attachment)
    return "".join(pages[number - 1] for number in attachment.chosen_among(len(pages)))


async def _attached(
    attachment: Attachment, role: Role, model: Model, files: Attachments
) -> list[ContentPart]:
    if attachment.searched:
        name = json.dumps(attachment.name, ensure_ascii=False)
        return [_text(f"[I attached {name}. It is long, so you get only parts of it.]")]
    if attachment.is_document:
        return await _document(attachment, model, files)
    # An imported reply can have a picture, which chat templates do not provide for.
    if not model.sees or role is Role.ASSISTANT:
        return [_text(f"[A picture that you cannot see: {attachment.name}]")]
    whole, *enlarged = map(_picture, await files.views(attachment, PIXELS))
    return [whole, *([_text("Enlarged parts of that picture:"), *enlarged] if enlarged else [])]


async def _document(attachment: Attachment, model: Model, files: Attachments) -> list[ContentPart]:
    pages, scans = await files.pages(attachment), set(attachment.scans)
    chosen, count = attachment.chosen_among(len(pages)), len(pages) + attachment.unread_pages
    figures = attachment.chosen_figures if attachment.with_figures and model.sees else []
    texts = [f"<document name={json.dumps(attachment.name, ensure_ascii=False)}"]
    if len(chosen) < count:
        texts.append(f' pages="{chosen[0]} to {chosen[-1]} of {count}"')
    texts.append(">\n")
    parts: list[ContentPart] = []
    for number in chosen:
        texts.append(pages[number - 1])
        pictures = [await files.figure(attachment, n) for n, page in figures if page == number]
        if number in scans and model.sees:
            pictures.insert(0, await files.scan(attachment, number, PIXELS))
        elif number in scans:
            texts.append("[A scanned page that you cannot see]\n")
        if not all(pictures):
            texts.append("[A picture on this page is damaged]\n")
        if any(pictures):
            parts += [_text("".join(texts)), *map(_picture, filter(None, pictures))]
            texts = []
    return [*parts, _text(f"{''.join(texts).rstrip()}\n</document>")]


def with_picture(picture: bytes, text: str) -> list[ContentPart]:
    return [_picture(picture), _text(text)]


def _text(text: str) -> ContentPart:
    return {"type": "text", "text": text}


def _picture(data: bytes) -> ContentPart:
    kind = "png" if data.startswith(b"\x89PNG") else "jpeg"
    url = f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}


def _content(parts: list[ContentPart], model: Model) -> str | list[ContentPart]:
    """Blocking."""
    parts = [_text(_defused(p["text"], model)) if p["type"] == "text" else p for p in parts]
    if all(part["type"] == "text" for part in parts):
        return "\n\n".join(part["text"] for part in parts)
    return parts


def _defused(text: str, model: Model) -> str:
    """The engine would obey a `<|im_end|>` in the text, unless something invisible splits it."""
    pattern = _pattern(() if model.server else control_tokens(model))
    return pattern.sub(lambda token: f"{token[0][0]}{_ZERO_WIDTH_SPACE}{token[0][1:]}", text)


@functools.lru_cache(maxsize=4)
def _pattern(tokens: tuple[str, ...]) -> re.Pattern[str]:
    unusual = (token for token in tokens if not re.fullmatch(_USUAL_TOKENS, token))
    return re.compile("|".join([_USUAL_TOKENS, *map(re.escape, unusual)]))
