"""Exports of llama.cpp's web page: JSON Lines, or the older `{conv, messages}`."""

from collections.abc import Sequence

from bonsai_desktop.chat.transfer.imported_chat import (
    File,
    ImportedChat,
    foreign_chat,
    inline_file,
    text_file,
)
from bonsai_desktop.chat.transfer.json_values import Fields, at, joined, key
from bonsai_desktop.chat.transfer.outcome import Skip

_MESSAGE_FIELDS = ("content", "reasoningContent", "thinking", "toolCalls", "extra", "model")


def recognises(item: Fields) -> bool:
    return "conv" in item and "messages" in item


def begins_session(item: Fields) -> bool:
    return item.get("type") == "session"


def continues_session(item: Fields) -> bool:
    return item.get("type") == "message" and "message" in item


def read(session: object, messages: Sequence[object]) -> ImportedChat:
    chat_key = key(at(session, "id")) or next((key(at(m, "convId")) for m in messages), "")
    title, updated = at(session, "name"), at(session, "lastModified")
    found = ImportedChat(foreign_chat("llama.cpp", chat_key, title, None, updated))
    found.chat.pinned, found.leaf = at(session, "pinned") is True, key(at(session, "currNode"))
    previous = ""
    for index, message in enumerate(messages):
        if not isinstance(message, dict):
            found.skipped[Skip.DAMAGED] += 1
            continue
        name = key(message.get("id")) or f"line {index}"
        found.fields(message, _MESSAGE_FIELDS)
        thoughts = (found.text(message.get(field)) for field in ("reasoningContent", "thinking"))
        if message.get("toolCalls"):
            found.skipped[Skip.TOOL] += 1
        found.add(
            name,
            key(message.get("parent", previous)),
            message.get("role"),
            found.text(message.get("content")),
            files=[_file(extra) for extra in found.items(message.get("extra"))],
            thinking=joined([*dict.fromkeys(thoughts)]),
            created=message.get("timestamp"),
            model=message.get("model"),
        )
        previous = name
    return found


def _file(extra: object) -> File:
    if encoded := at(extra, "base64Url") or at(extra, "base64Data"):
        return inline_file(at(extra, "name"), encoded)
    return text_file(at(extra, "name"), at(extra, "content"))
