"""Bonsai's own JSON export, as `export.as_json` writes it."""

import re
from dataclasses import replace

from bonsai_desktop.chat.parts import part_from_dict
from bonsai_desktop.chat.records import Message, ReplyState, Role
from bonsai_desktop.chat.reply_settings import READERS
from bonsai_desktop.chat.transfer.imported_chat import (
    File,
    ImportedChat,
    Node,
    foreign_chat,
    inline_file,
)
from bonsai_desktop.chat.transfer.json_values import (
    Fields,
    at,
    items,
    key,
    moment,
    number,
    text,
)
from bonsai_desktop.chat.transfer.outcome import Skip
from bonsai_desktop.chat.transfer.portable_settings import usable_answers
from bonsai_desktop.system.errors import BonsaiError, Remedy
from bonsai_desktop.system.i18n import _, first_known

FORMAT, VERSION = "bonsai-chat", 2
_CHAT_FIELDS = ("title", "model", "answers", "messages", "files")
_MESSAGE_FIELDS = ("text", "thinking", "summary", "parts", "attachments", "problem", "model")


def recognises(item: Fields) -> bool:
    return item.get("format") == FORMAT


def read(item: Fields) -> ImportedChat:
    if number(item.get("version")) > VERSION:
        raise BonsaiError(
            _("This chat was exported by a newer version of Bonsai."),
            _("Install the newest version to import it."),
        )
    chat_id = key(item.get("id"))
    chat = foreign_chat(
        FORMAT, chat_id, item.get("title"), item.get("created"), item.get("updated")
    )
    # A temporary chat's id is of another form, and must not be stored.
    chat.id = chat_id if re.fullmatch(r"[0-9a-f]{32}", chat_id) else chat.id
    chat.pinned, chat.named = item.get("pinned") is True, item.get("named") is True
    chat.answers = usable_answers(item.get("answers"))
    found = ImportedChat(chat, leaf=key(item.get("shown")), lasting_keys=False)
    found.fields(item, _CHAT_FIELDS)
    # Only to count them, if they are no text.
    found.text(found.fields(item.get("answers"), READERS).get("instructions"))
    for each in found.items(item.get("messages")):
        entry = found.fields(each, _MESSAGE_FIELDS) if isinstance(each, dict) else {}
        message = _message(found, entry)
        if not (message and _take_parts(found, message, entry.get("parts"))):
            found.skipped[Skip.DAMAGED] += 1
        files = [_file(file, item.get("files")) for file in found.items(entry.get("attachments"))]
        name = key(entry.get("id")) or f"place {len(found.nodes)}"
        found.nodes.append(Node(name, key(entry.get("parent")), message, files))
    models = (node.message.model for node in reversed(found.nodes) if node.message)
    chat.model = text(item.get("model")) or next(filter(None, models), "")
    return found


def _take_parts(found: ImportedChat, message: Message, stored: object) -> bool:
    """False if they cannot be read, which leaves it its text and thinking."""
    try:
        parts = [*map(part_from_dict, found.items(stored))]
    except (LookupError, TypeError):
        return False
    if parts:
        message.text = message.thinking = ""
    for part in parts:
        message.add(part)
    return True


def _message(found: ImportedChat, entry: Fields) -> Message | None:
    role, state = (text(entry.get(name)).lower() for name in ("role", "state"))
    if role not in list(Role):
        return None
    summarised = entry.get("summarised")
    return Message(
        id=0,
        parent_id=None,
        role=Role(role),
        text=found.text(entry.get("text")),
        state=ReplyState(state) if state in list(ReplyState) else ReplyState.DONE,
        thinking=found.text(entry.get("thinking")),
        thinking_seconds=number(entry.get("thinking_seconds")),
        model=text(entry.get("model")),
        tokens_per_second=number(entry.get("tokens_per_second")),
        problem=_problem(found, found.fields(entry.get("problem"))),
        created=moment(entry.get("created")),
        summary=found.text(entry.get("summary")),
        tokens=int(number(entry.get("tokens"))),
        summarised=None if summarised is None else int(number(summarised)),
    )


def _problem(found: ImportedChat, stored: Fields) -> BonsaiError | None:
    data = {n: found.text(stored.get(n)) for n in ("what", "advice", "details", "mend", "language")}
    data["mend"] = data["mend"] if data["mend"] in list(Remedy) else Remedy.RETRY
    data["language"] = first_known([data["language"]])
    return BonsaiError.from_dict(data) if data["what"] else None


def _file(attachment: object, contents: object) -> File:
    file = inline_file(at(attachment, "name"), at(contents, text(at(attachment, "sha256"))))
    pages = tuple(int(number(page)) for page in items(at(attachment, "page_range")))
    return replace(
        file,
        page_range=pages,
        small_print=at(attachment, "small_print") is True,
        with_figures=at(attachment, "with_figures") is True,
        searched=at(attachment, "searched") is True,
    )
