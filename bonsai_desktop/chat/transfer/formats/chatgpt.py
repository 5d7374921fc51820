"""ChatGPT's export: `conversations.json`, with uploaded and drawn files beside it."""

import re
from dataclasses import replace
from functools import partial

from bonsai_desktop.chat.transfer.bundle import Bundle, Member
from bonsai_desktop.chat.transfer.imported_chat import (
    File,
    ImportedChat,
    Node,
    file_label,
    foreign_chat,
)
from bonsai_desktop.chat.transfer.json_values import Fields, at, fields, items, joined, key, text
from bonsai_desktop.chat.transfer.outcome import Skip

_FILE_ID = re.compile(r"file[-_][A-Za-z0-9]+")
# Marks for citations and widgets, between private-use signs.
_MARK = re.compile("\ue200[^\ue200\ue201]*\ue201|[\ue203\ue204\ue206]")
# Kinds that lose nothing when they have no text.
_SILENT = (
    None,
    "text",
    "multimodal_text",
    "code",
    "thoughts",
    "reasoning_recap",
    "user_editable_context",
    "model_editable_context",
)

Assets = dict[str, File]


def recognises(item: Fields) -> bool:
    return "mapping" in item


def assets_of(bundle: Bundle) -> Assets:
    """The export's files, by the id that their names begin with."""
    named = ((file_label(name), member) for name, member in bundle.items())
    return {
        found[0]: File(name, partial(_content, member), member.size)
        for name, member in named
        if (found := _FILE_ID.match(name))
    }


def read(item: Fields, assets: Assets) -> ImportedChat:
    chat_key = key(item.get("conversation_id")) or key(item.get("id"))
    times = item.get("create_time"), item.get("update_time")
    found = ImportedChat(foreign_chat("chatgpt", chat_key, item.get("title"), *times))
    found.chat.pinned = bool(item.get("pinned_time") or item.get("is_starred"))
    found.leaf = key(item.get("current_node"))
    for name, entry in fields(item["mapping"]).items():
        message = at(entry, "message")
        if not isinstance(entry, dict) or not isinstance(message, dict | None):
            found.skipped[Skip.DAMAGED] += 1
        _add(found, Node(text(name), key(at(entry, "parent"))), fields(message), assets)
    return found


def _add(found: ImportedChat, node: Node, message: Fields, assets: Assets) -> None:
    content, role = fields(message.get("content")), at(message, "author", "role")
    kind, recipient = content.get("content_type"), message.get("recipient") or "all"
    said, files = _parts(found, message, assets)
    if kind == "user_editable_context":
        found.instruct(
            joined([text(content.get(n)) for n in ("user_profile", "user_instructions")])
        )
    elif kind == "thoughts":
        steps = items(content.get("thoughts"))
        node.thought = joined([text(at(s, name)) for s in steps for name in ("summary", "content")])
    elif kind == "code" and recipient in ("all", "python") and role != "tool":
        said, recipient = _fenced(text(content.get("text")), text(content.get("language"))), "all"
    if role == "tool" and files:
        # A picture that was drawn for the person.
        role, said = "assistant", ""
    if at(message, "metadata", "is_visually_hidden_from_conversation") and role != "system":
        said, files = "", []
    elif role == "tool" or recipient != "all":
        found.skipped[Skip.TOOL] += 1
        said, files = "", []
    elif not (said or files or node.thought or kind in _SILENT):
        found.skipped[Skip.UNKNOWN_CONTENT] += 1
    model, created = at(message, "metadata", "model_slug"), message.get("create_time")
    added = found.add(node.key, node.parent, role, said, files=files, created=created, model=model)
    added.thought = node.thought


def _parts(found: ImportedChat, message: Fields, assets: Assets) -> tuple[str, list[File]]:
    texts, names = [], {}
    parts = at(message, "content", "parts")
    for part in [parts] if isinstance(parts, str) else items(parts):
        if isinstance(part, str) or at(part, "text"):
            texts.append(_MARK.sub("", text(part) or text(at(part, "text"))))
        elif (pointer := text(at(part, "asset_pointer"))) and "audio" not in text(
            at(part, "content_type")
        ):
            names[pointer.rpartition("/")[2]] = ""
        elif part is not None:
            found.skipped[Skip.UNKNOWN_CONTENT] += 1
    for upload in items(at(message, "metadata", "attachments")):
        names[key(at(upload, "id"))] = text(at(upload, "name"))
    files = (assets.get(file_id, File(file_label(file_id), None)) for file_id in names)
    return joined(texts), [
        replace(file, name=file_label(name)) if name else file
        for file, name in zip(files, names.values(), strict=True)
    ]


def _fenced(code: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    language = language if language.isalnum() and language != "unknown" else ""
    return f"{fence}{language}\n{code}\n{fence}" if code else ""


def _content(member: Member) -> bytes:
    with member.open() as file:
        return file.read(member.size)
