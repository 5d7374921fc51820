"""ChatGPT's export: `conversations.json`, with uploaded and drawn files beside it."""

import contextlib
import json
import re
from dataclasses import replace
from functools import partial

from bonsai_desktop.chat.parts import Sources
from bonsai_desktop.chat.transfer.bundle import READ_FAULTS, Bundle, Member
from bonsai_desktop.chat.transfer.fences import fenced
from bonsai_desktop.chat.transfer.formats import chatgpt_marks
from bonsai_desktop.chat.transfer.imported_chat import (
    File,
    ImportedChat,
    file_label,
    foreign_chat,
)
from bonsai_desktop.chat.transfer.json_stream import read_items
from bonsai_desktop.chat.transfer.json_values import (
    Fields,
    at,
    fields,
    holds_words,
    items,
    joined,
    key,
    text,
)
from bonsai_desktop.chat.transfer.outcome import Skip

FILE_ID = re.compile(r"file[-_][A-Za-z0-9]+")
# Says what each stored file was called when it was uploaded.
FILE_NAMES = "conversation_asset_file_names.json"
_INSTRUCTIONS = ("user_profile", "user_instructions")
# By the kind of content, its fields that are read. A recap says only how long the thinking took.
_CONTENT_FIELDS = {
    "": ("parts",),
    "text": ("parts",),
    "multimodal_text": ("parts",),
    "code": ("text",),
    "thoughts": ("thoughts",),
    "reasoning_recap": ("content",),
    "user_editable_context": _INSTRUCTIONS,
}

Assets = dict[str, File]


def recognises(item: Fields) -> bool:
    return "mapping" in item


def assets_of(bundle: Bundle) -> Assets:
    """The export's files, by the id that their names begin with."""
    uploaded_as: Fields = {}
    for listing in (member for name, member in bundle.items() if file_label(name) == FILE_NAMES):
        with contextlib.suppress(*READ_FAULTS), listing.open() as file:
            uploaded_as |= fields(next(read_items(file), [None])[0])
    named = ((file_label(name), member) for name, member in bundle.items())
    return {
        found[0]: File(
            file_label(uploaded_as.get(name) or name), partial(_content, member), member.size
        )
        for name, member in named
        if (found := FILE_ID.match(name))
    }


def read(item: Fields, assets: Assets) -> ImportedChat:
    chat_key = key(item.get("conversation_id")) or key(item.get("id"))
    times = item.get("create_time"), item.get("update_time")
    found = ImportedChat(foreign_chat("chatgpt", chat_key, item.get("title"), *times))
    found.chat.pinned = bool(item.get("pinned_time") or item.get("is_starred"))
    found.leaf = key(item.get("current_node"))
    for name, entry in found.fields(item["mapping"]).items():
        node = found.fields(entry, ["message"])
        message = found.fields(node.get("message"), ("content", "metadata", "author"))
        _add(found, text(name), key(node.get("parent")), message, assets)
    return found


def _add(found: ImportedChat, name: str, parent: str, message: Fields, assets: Assets) -> None:
    content, metadata = message.get("content"), message.get("metadata")
    kind, role = text(at(content, "content_type")), at(message, "author", "role")
    recipient = message.get("recipient") or "all"
    files = _files(found, message, assets)
    is_hidden = at(metadata, "is_visually_hidden_from_conversation") or kind.endswith("_context")
    said, earlier, thought = "", None, ""
    if kind == "user_editable_context":
        found.instruct(found.lines([content], *_INSTRUCTIONS))
    elif is_hidden and role != "system" and kind != "thoughts":
        if files or holds_words(content):
            found.skipped[Skip.HIDDEN] += 1
        files = []
    elif role == "tool" and files:
        # A picture that was drawn for the person.
        role = "assistant"
        if holds_words(content):
            found.skipped[Skip.TOOL] += 1
    elif canvas := _canvas(recipient, content):
        said, earlier = canvas, ""
    elif role == "tool" or not (recipient == "all" or (kind, recipient) == ("code", "python")):
        found.skipped[Skip.TOOL] += 1
        files = []
    elif kind in _CONTENT_FIELDS or at(content, "parts"):
        content = found.fields(content, _CONTENT_FIELDS.get(kind, ["parts"]))
        if kind == "thoughts":
            steps = found.items(content.get("thoughts"))
            steps = [found.fields(step, ("summary", "content", "chunks")) for step in steps]
            thought = joined([found.text(at(s, n)) for s in steps for n in ("summary", "content")])
        elif kind == "code":
            code = found.text(content.get("text"))
            said = code and fenced(code, text(content.get("language")))
        else:
            texts = _texts(found, content.get("parts"))
            said = joined([chatgpt_marks.spelled_out(each, found.skipped) for each in texts])
            earlier = joined([*map(chatgpt_marks.without_marks, texts)])
    else:
        found.skipped[Skip.UNKNOWN_CONTENT] += 1
    sources = chatgpt_marks.cited(metadata) if said else ()
    found.add(
        name,
        parent,
        role,
        said,
        files=files,
        created=message.get("create_time"),
        model=at(metadata, "model_slug"),
        parts=[Sources(sources)] if sources else (),
        earlier_text=earlier if sources or earlier != said else None,
    ).thought = thought


def _texts(found: ImportedChat, parts: object) -> list[str]:
    texts = []
    for part in [parts] if isinstance(parts, str) else found.items(parts):
        if at(part, "text"):
            texts.append(found.text(found.fields(part, ["text"])["text"]))
        elif not _picture_id(part):
            texts.append(found.text(part))
    return texts


def _picture_id(part: object) -> str:
    is_audio = "audio" in text(at(part, "content_type"))
    return "" if is_audio else text(at(part, "asset_pointer")).rpartition("/")[2]


def _files(found: ImportedChat, message: Fields, assets: Assets) -> list[File]:
    pictures = map(_picture_id, items(at(message, "content", "parts")))
    names = dict.fromkeys(filter(None, pictures), "")
    for upload in found.items(at(message, "metadata", "attachments")):
        names[key(at(upload, "id"))] = text(at(upload, "name"))
    files = (assets.get(file_id, File(file_label(file_id), None)) for file_id in names)
    return [
        replace(file, name=file_label(name)) if name else file
        for file, name in zip(files, names.values(), strict=True)
    ]


def _canvas(recipient: object, content: object) -> str:
    """A document as it was first written beside the chat."""
    if recipient != "canmore.create_textdoc":
        return ""
    try:
        call = json.loads(
            text(at(content, "text")) or "".join(map(text, items(at(content, "parts"))))
        )
    except (ValueError, RecursionError):
        return ""
    written, (kind, _slash, language) = (
        text(at(call, "content")),
        text(at(call, "type")).partition("/"),
    )
    shown = fenced(written, language) if kind == "code" else written
    return written and joined([text(at(call, "name")), shown])


def _content(member: Member) -> bytes:
    with member.open() as file:
        return file.read(member.size)
