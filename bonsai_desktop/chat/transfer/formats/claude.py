"""Claude's export: `conversations.json`. Of uploaded files it holds only the text."""

import re
from collections.abc import Iterator

from bonsai_desktop.chat.parts import Part, Source, Sources, ToolResult
from bonsai_desktop.chat.transfer.fences import fenced
from bonsai_desktop.chat.transfer.imported_chat import (
    File,
    ImportedChat,
    file_label,
    foreign_chat,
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
from bonsai_desktop.system.i18n import _

_NO_PARENT = "00000000-0000-4000-8000-000000000000"
# In `text`, it stands for a tool's block.
_PLACEHOLDER = re.compile(r"`*\n?This block is not supported on your current device yet\.\n?`*")
_MESSAGE_FIELDS = ("text", "content", "attachments", "files", "files_v2")
# Beside the content, what labelled it in Claude's own page.
_LABELS = ("summaries", "message", "display_content", "integration_name", "meta", "context")
# By an artifact's type. Any other has a `language` of its own, or none.
_LANGUAGES = {
    "text/html": "html",
    "image/svg+xml": "svg",
    "application/vnd.ant.react": "jsx",
    "application/vnd.ant.mermaid": "mermaid",
}


def recognises(item: Fields) -> bool:
    return "chat_messages" in item


def is_manifest(item: Fields) -> bool:
    """The list of an export's zips, which is all that the link in Claude's e-mail downloads."""
    return any(at(part, "export_url") for part in items(item.get("data_files")))


def read(item: Fields) -> ImportedChat:
    times = item.get("created_at"), item.get("updated_at")
    found = ImportedChat(foreign_chat("claude", key(item.get("uuid")), item.get("name"), *times))
    found.chat.pinned = item.get("is_starred") is True
    found.leaf, previous = key(item.get("current_leaf_message_uuid")), ""
    for index, entry in enumerate(found.items(item["chat_messages"])):
        message = found.fields(entry, _MESSAGE_FIELDS)
        name = key(message.get("uuid")) or f"place {index}"
        # Older exports have no branches.
        parent = key(message.get("parent_message_uuid")) or previous
        sender = message.get("sender")
        found.add(
            name,
            "" if parent == _NO_PARENT else parent,
            "user" if sender == "human" else sender,
            "",
            parts=_parts(found, message),
            files=_files(found, message),
            created=message.get("created_at"),
            model=item.get("model") if sender == "assistant" else None,
        )
        previous = name
    return found


def _parts(found: ImportedChat, message: Fields) -> list[Part]:
    blocks = found.items(message.get("content"))
    parts: list[Part] = []
    for index, block in enumerate(blocks):
        # Older exports give a call no id, and its result follows it.
        call_id = key(at(block, "id")) or key(at(block, "tool_use_id"))
        call_id = call_id or f"call_{index - (at(block, 'type') == 'tool_result')}"
        parts += _parts_of_block(found, block, call_id)
    # `text` repeats the blocks, and stands alone in older exports.
    rest = found.text(message.get("text"))
    for part in (part for part in parts if isinstance(part, Text | Thinking)):
        rest = rest.replace(part.text.strip(), "", 1)
    rest = _PLACEHOLDER.sub("", rest)
    if not any(at(block, "text") for block in blocks):
        parts.append(Text(rest))
    elif rest.strip():
        found.skipped[Skip.UNKNOWN_CONTENT] += 1
    citations = (each for block in blocks for each in items(at(block, "citations")))
    addresses = dict.fromkeys(text(at(each, "details", "url")) for each in citations)
    if sources := tuple(Source(address) for address in addresses if address):
        parts.append(Sources(sources))
    return parts


def _parts_of_block(found: ImportedChat, block: object, call_id: str) -> Iterator[Part]:
    def read_fields(*names: str) -> list[object]:
        return [*map(found.fields(block, (*names, *_LABELS)).get, names)]

    match at(block, "type"):
        case "text" | "voice_note":
            title, said, _citations = read_fields("title", "text", "citations")
            yield Text(joined([found.text(title), found.text(said)]))
        case "thinking":
            thought = found.text(*read_fields("thinking"))
            yield Thinking(thought or found.lines(at(block, "summaries"), "summary"))
        case "tool_use":
            name, given = read_fields("name", "input")
            artifact = _artifact(fields(given)) if name == "artifacts" else ""
            if artifact:
                given = {field: v for field, v in fields(given).items() if field != "content"}
            yield ToolCall(call_id, text(name), as_text(given or {}))
            yield Text(artifact)
        case "tool_result":
            content, structured, _name = read_fields("content", "structured_content", "name")
            results = map(_result, content if isinstance(content, list) else [content])
            yield ToolResult(call_id, joined([*results]) or as_text(structured))
        case "injected_prompt_block":
            found.skipped[Skip.HIDDEN] += 1
        case "token_budget":
            read_fields()
        case _:
            found.skipped[Skip.UNKNOWN_CONTENT] += 1


def _result(item: object) -> str:
    said = text(at(item, "text"))
    return joined([text(at(item, "title")), text(at(item, "url")), said]) if said else as_text(item)


def _artifact(given: Fields) -> str:
    """It was shown beside the reply, so it is not left folded away in its call."""
    if not (content := text(given.get("content"))):
        return ""
    kind = text(given.get("type"))
    language = _LANGUAGES.get(kind) or text(given.get("language"))
    shown = content if kind == "text/markdown" else fenced(content, language)
    return joined([text(given.get("title")), shown])


def _files(found: ImportedChat, message: Fields) -> list[File]:
    files, names = [], set()
    for entry in found.items(message.get("attachments")):
        upload = found.fields(entry, ("file_name", "extracted_content"))
        names.add(name := text(upload.get("file_name")))
        content = found.text(upload.get("extracted_content"))
        files.append(text_file(name or _("Pasted text"), content))
    listed = (text(at(entry, "file_name")) for entry in found.items(message.get("files")))
    return [*files, *(File(file_label(name), None) for name in listed if name not in names)]
