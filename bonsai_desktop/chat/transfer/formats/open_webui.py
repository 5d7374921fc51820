"""Open WebUI's export: an array of chats, each bare or wrapped in its record."""

import html
import re
from collections.abc import Iterator

from bonsai_desktop.chat.parts import Part, Source, Sources, ToolResult
from bonsai_desktop.chat.transfer.imported_chat import (
    File,
    ImportedChat,
    foreign_chat,
    inline_file,
    text_file,
)
from bonsai_desktop.chat.transfer.json_values import (
    Fields,
    as_text,
    at,
    fields,
    items,
    joined,
    key,
    text,
)
from bonsai_desktop.chat.transfer.outcome import Skip
from bonsai_desktop.engine.events import Text, Thinking, ToolCall

# In `content`, it writes thinking and tool calls as folded blocks.
_BLOCK = re.compile(
    r'<details type="(reasoning|tool_calls)"[^<>]*>\s*(?:<summary>[^<]*</summary>)?'
    r"(.*?)(?:</details>\s*|\Z)",
    re.DOTALL,
)
_CODE_BLOCK = re.compile(r'<details type="code_interpreter".*?(?:</details>|\Z)', re.DOTALL)
_MESSAGE_FIELDS = (
    *("content", "output", "files", "sources"),
    # Labels, figures, suggested questions, and the text before an edit.
    *("model", "models", "modelName", "statusHistory", "usage", "info", "annotation"),
    *("followUps", "lastSentence", "originalContent"),
)


def recognises(item: Fields) -> bool:
    chat = fields(item.get("chat")) or item
    return "history" in chat or ("messages" in chat and ("models" in chat or chat is not item))


def read(item: Fields) -> ImportedChat:
    chat = fields(item.get("chat")) or item
    chat_key = key(item.get("id")) or key(chat.get("id"))
    times = item.get("created_at") or chat.get("timestamp"), item.get("updated_at")
    found = ImportedChat(
        foreign_chat("open-webui", chat_key, item.get("title") or chat.get("title"), *times)
    )
    found.chat.pinned = item.get("pinned") is True
    found.leaf = key(at(chat, "history", "currentId"))
    found.instruct(found.text(at(chat, "params", "system")) or found.text(chat.get("system")))
    history = found.fields(chat.get("history"), ["messages"])
    tree, listed = found.fields(history.get("messages")), found.items(chat.get("messages"))
    # The list repeats the tree's branch on show, and stands alone in older exports.
    if tree:
        tree = tree | {name: m for m in listed if (name := key(at(m, "id"))) and name not in tree}
        for name, message in tree.items():
            _add(found, text(name), key(at(message, "parentId")), message)
    else:
        found.lasting_keys = False
        for index, message in enumerate(listed):
            _add(found, str(index), str(index - 1) if index else "", message)
    return found


def _add(found: ImportedChat, name: str, parent: str, entry: object) -> None:
    message = found.fields(entry, _MESSAGE_FIELDS)
    role, content = message.get("role"), _content(found, message.get("content"))
    blocks = _BLOCK.findall(content) if role == "assistant" else []
    said = _BLOCK.sub("", content) if blocks else content
    earlier = said if said.strip() and isinstance(message.get("content"), str) else ""
    quoted = (body for kind, body in blocks if kind == "reasoning")
    thinking = text(joined([html.unescape(re.sub(r"(?m)^> ?", "", q)).strip() for q in quoted]))
    output = enumerate(found.items(message.get("output")))
    parts = [part for index, item in output for part in _parts(found, item, f"call_{index}")]
    if any(isinstance(part, Thinking) and part.text.strip() for part in parts):
        thinking = ""
    if not any(isinstance(part, ToolCall) for part in parts):
        found.skipped.update(Skip.TOOL for kind, _body in blocks if kind == "tool_calls")
    if parts:
        said, parts = "", _with_content(parts, said)
    if sources := tuple(map(_source, found.items(message.get("sources")))):
        parts.append(Sources(sources))
    found.add(
        name,
        parent,
        role,
        said,
        files=[_file(file) for file in found.items(message.get("files"))],
        thinking=thinking,
        created=message.get("timestamp"),
        model=message.get("model"),
        parts=parts,
        earlier_text=earlier if parts or (said and not earlier) else None,
    )


def _with_content(parts: list[Part], content: str) -> list[Part]:
    """`content` is empty, or repeats the output's text. If it has other words, it was edited."""
    written = "".join(part.text for part in parts if isinstance(part, Text))
    if "".join(_CODE_BLOCK.sub("", content).split()) in "".join(written.split()):
        return parts
    is_repeated = "".join(written.split()) in "".join(content.split())
    return [*(p for p in parts if not (is_repeated and isinstance(p, Text))), Text(content)]


def _parts(found: ImportedChat, item: object, call_id: str) -> Iterator[Part]:
    """Of one item of `output`, which has the form of OpenAI's Responses API."""

    def read_fields(*names: str) -> list[object]:
        return [*map(found.fields(item, (*names, "reasoning_details")).get, names)]

    call_id = key(at(item, "call_id")) or call_id
    match at(item, "type"):
        case "message":
            yield Text(_content(found, *read_fields("content")))
        case "reasoning":
            thoughts = (_content(found, each) for each in read_fields("summary", "content"))
            yield Thinking(joined([*dict.fromkeys(thoughts)]).strip())
        case "function_call":
            name, arguments = read_fields("name", "arguments")
            yield ToolCall(call_id, text(name), as_text(arguments))
        case "function_call_output":
            (result,) = read_fields("output")
            is_listed = isinstance(result, list)
            yield ToolResult(call_id, _content(found, result) if is_listed else as_text(result))
        case "open_webui:code_interpreter":
            code, result, _tag = read_fields("code", "output", "start_tag")
            yield ToolCall(call_id, "code_interpreter", as_text({"code": code}))
            yield ToolResult(call_id, as_text(result))
        case _:
            found.skipped[Skip.UNKNOWN_CONTENT] += 1


def _content(found: ImportedChat, content: object) -> str:
    """A string, or a list of parts."""
    if not isinstance(content, list):
        return found.text(content)
    texts = []
    for part in content:
        if name := next((n for n in ("text", "refusal") if n in fields(part)), ""):
            texts.append(found.text(found.fields(part, [name])[name]))
        else:
            texts.append(found.text(part))
    return "".join(texts)


def _source(source: object) -> Source:
    title = text(at(source, "source", "name")) or text(at(source, "source", "id"))
    passages = items(at(source, "document"))
    return Source(title, excerpt=joined([*map(as_text, passages)]))


def _file(file: object) -> File:
    if content := at(file, "file", "data", "content"):
        return text_file(at(file, "name"), content)
    address = text(at(file, "url"))
    return inline_file(at(file, "name"), address if address.startswith("data:") else "")
