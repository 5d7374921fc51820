"""Open WebUI's export: an array of chats, each bare or wrapped in its record."""

import html
import re

from bonsai_desktop.chat.transfer.imported_chat import (
    File,
    ImportedChat,
    foreign_chat,
    inline_file,
    text_file,
)
from bonsai_desktop.chat.transfer.json_values import Fields, at, fields, items, joined, key, text
from bonsai_desktop.chat.transfer.outcome import Skip

# It writes thinking and tool calls into the reply as folded blocks.
_BLOCK = re.compile(
    r'<details type="(reasoning|tool_calls)"[^<>]*>\s*(?:<summary>[^<]*</summary>)?'
    r"(.*?)(?:</details>\s*|\Z)",
    re.DOTALL,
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
    found.instruct(text(at(chat, "params", "system")) or text(chat.get("system")))
    if tree := fields(at(chat, "history", "messages")):
        for name, message in tree.items():
            _add(found, text(name), key(at(message, "parentId")), message)
    else:
        found.lasting_keys = False
        for index, message in enumerate(items(chat.get("messages"))):
            _add(found, str(index), str(index - 1) if index else "", message)
    return found


def _add(found: ImportedChat, name: str, parent: str, message: object) -> None:
    role, content, thoughts = at(message, "role"), at(message, "content"), []
    if not isinstance(message, dict) or not isinstance(content, str | None):
        found.skipped[Skip.DAMAGED] += 1

    def take(block: re.Match[str]) -> str:
        if block[1] == "reasoning":
            thoughts.append(html.unescape(re.sub(r"(?m)^> ?", "", block[2])).strip())
        else:
            found.skipped[Skip.TOOL] += 1
        return ""

    said = _BLOCK.sub(take, text(content)) if role == "assistant" else text(content)
    found.add(
        name,
        parent,
        role,
        said,
        files=[_file(file) for file in items(at(message, "files"))],
        thinking=text(joined(thoughts)),
        created=at(message, "timestamp"),
        model=at(message, "model"),
    )


def _file(file: object) -> File:
    if content := at(file, "file", "data", "content"):
        return text_file(at(file, "name"), content)
    address = text(at(file, "url"))
    return inline_file(at(file, "name"), address if address.startswith("data:") else "")
