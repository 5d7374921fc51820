"""Jan's stored chats: a folder each, with `thread.json` and `messages.jsonl`."""

from collections import defaultdict

from bonsai_desktop.chat.transfer.imported_chat import ImportedChat, foreign_chat, inline_file
from bonsai_desktop.chat.transfer.json_values import Fields, at, joined, key, text
from bonsai_desktop.chat.transfer.outcome import Skip


def recognises(item: Fields) -> bool:
    return "thread_id" in item and "role" in item


def read(thread: Fields, messages: list[Fields]) -> ImportedChat:
    chat_key = key(thread.get("id")) or key(messages[0].get("thread_id"))
    times = thread.get("created"), thread.get("updated")
    found = ImportedChat(foreign_chat("jan", chat_key, thread.get("title"), *times))
    found.chat.pinned = at(thread, "metadata", "is_favorite") is True
    for assistant in found.items(thread.get("assistants")):
        found.instruct(found.text(at(assistant, "instructions")))
    previous, active, children = "", {}, defaultdict(list)
    for index, message in enumerate(messages):
        name, links = key(message.get("id")) or f"line {index}", message.get("metadata")
        linked = isinstance(links, dict) and "parentId" in links
        parent = key(at(links, "parentId")) if linked else previous
        _add(found, name, parent, message, at(thread, "model", "id"))
        children[parent].append(name)
        previous, active[name] = name, key(at(links, "activeChildId"))
    while versions := children.pop(found.leaf, None):
        found.leaf = chosen if (chosen := active.get(found.leaf, "")) in versions else versions[-1]
    return found


def _add(found: ImportedChat, name: str, parent: str, message: Fields, model: object) -> None:
    content = found.fields(message, ("content", "metadata", "attachments")).get("content")
    said = [text(content)]
    thoughts: list[str] = []
    files = [inline_file("", "") for _each in found.items(message.get("attachments"))]
    for part in [] if isinstance(content, str) else found.items(content):
        kind = at(part, "type")
        if kind in ("text", "reasoning"):
            words = found.fields(part, ["text"]).get("text")
            if isinstance(words, dict):
                words = found.fields(words, ["value"]).get("value")
            (said if kind == "text" else thoughts).append(found.text(words))
        elif kind == "image_url":
            address = text(at(found.fields(part, ["image_url"]), "image_url", "url"))
            files.append(inline_file("", address if address.startswith("data:") else ""))
        else:
            found.skipped[Skip.TOOL if kind == "tool_call" else Skip.UNKNOWN_CONTENT] += 1
    # Earlier versions of Jan kept them here.
    if at(message, "metadata", "tool_calls"):
        found.skipped[Skip.TOOL] += 1
    found.add(
        name,
        parent,
        message["role"],
        joined(said),
        files=files,
        thinking=joined(thoughts),
        created=message.get("created_at"),
        model=model if message["role"] == "assistant" else None,
    )
