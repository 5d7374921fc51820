"""Adds a chat from elsewhere to the store, without doubling or overwriting what is there."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from sqlite3 import Connection

from bonsai_desktop.chat.conversation import Conversation
from bonsai_desktop.chat.records import Chat, Draft, Message, ReplyState
from bonsai_desktop.chat.store import queries
from bonsai_desktop.chat.store.words import folded

_WORD = re.compile(r"\w+")
_MOST_WORDS = 0.75


@dataclass
class IncomingChat:
    """A chat from an import or a backup."""

    chat: Chat
    # Parents first. Their ids count only here.
    messages: list[Message] = field(default_factory=list)
    # What the app that they come from calls them, by id.
    origins: dict[int, str] = field(default_factory=dict)
    leaf_id: int | None = None


class Merged(Enum):
    """What merging did with one chat."""

    ADDED = auto()
    UPDATED = auto()
    SAME = auto()
    IN_BIN = auto()


def lacking_files(db: Connection, arrival: IncomingChat) -> set[int]:
    """The arrival's messages that merging would take attachments from."""
    stored = queries.load_conversation(db, arrival.chat.id)
    if stored and stored.chat.deleted:
        return set()
    twins = _twins(db, stored, arrival) if stored else {}
    return {m.id for m in arrival.messages if m.id not in twins or not twins[m.id].attachments}


def merge(db: Connection, arrival: IncomingChat, *, restoring: bool = False) -> Merged:
    """`restoring` also brings back a known chat's pin, settings and place outside the bin."""
    chat = arrival.chat
    if not (stored := queries.load_conversation(db, chat.id)):
        queries.insert_chat(db, chat)
        queries.set_leaf(db, chat.id, _insert(db, arrival, {}).get(arrival.leaf_id))
        return Merged.ADDED
    if stored.chat.deleted and not restoring:
        return Merged.IN_BIN
    before = db.total_changes
    twins = _twins(db, stored, arrival)
    for message in arrival.messages:
        if twin := twins.get(message.id):
            _complete(db, twin, message)
    ids = _insert(db, arrival, twins)
    if len(twins) < len(arrival.messages):
        db.execute(
            "UPDATE chats SET updated = max(updated, ?) WHERE id = ?", [chat.updated, chat.id]
        )
        # Someone who has gone on with the chat here stays on their own branch.
        if any(twin.id == stored.leaf_id for twin in twins.values()):
            queries.set_leaf(db, chat.id, ids.get(arrival.leaf_id))
    _complete_chat(db, stored.chat, chat, restoring)
    return Merged.UPDATED if db.total_changes > before else Merged.SAME


def merge_draft(db: Connection, draft_id: str, draft: Draft, since: float = 0.0) -> None:
    """Unless it has been sent since. An edit in progress comes as a draft of its chat: its
    message has another id here.
    """
    draft_id = draft_id.removesuffix(queries.EDIT)
    if _was_sent(db, draft_id, draft, since):
        return
    here = queries.load_draft(db, draft_id)
    texts = [here.text] if draft.text in here.text else [here.text, draft.text]
    text = draft.text if here.text in draft.text else "\n\n".join(texts)
    files = {each.sha256: each for each in (*draft.attachments, *here.attachments)}
    queries.save_draft(db, draft_id, replace(here, text=text, attachments=tuple(files.values())))


def _was_sent(db: Connection, draft_id: str, draft: Draft, since: float) -> bool:
    """Whether a later message has most of its words, or all of its files and it has no words.
    A person goes on typing after a backup, and mends what they had.
    """
    where = "parent_id IS NULL" if queries.is_new_chat(draft_id) else "chat_id = :chat"
    later = db.execute(
        f"SELECT id, text FROM messages WHERE created >= :since AND {where}"
        + " AND role = 'user'" * (not draft.editing),
        {"since": since, "chat": draft_id},
    )
    words, files = set(_WORD.findall(folded(draft.text))), {a.sha256 for a in draft.attachments}
    for message_id, text in later:
        if words:
            sent = folded(text)
            if sum(word in sent for word in words) >= _MOST_WORDS * len(words):
                return True
        else:
            rows = db.execute("SELECT sha256 FROM attachments WHERE message_id = ?", [message_id])
            if draft.text.strip() in text and files <= {sha256 for (sha256,) in rows}:
                return True
    return False


def origins_of(db: Connection, chat_id: str) -> dict[int, str]:
    rows = db.execute(
        "SELECT id, origin FROM messages WHERE chat_id = ? AND origin != ''", [chat_id]
    )
    return {row["id"]: row["origin"] for row in rows}


def _twins(db: Connection, stored: Conversation, arrival: IncomingChat) -> dict[int, Message]:
    """The stored message that each arriving one is: by its origin, or else by its place in the
    tree, its time and its text, which may have grown on either side.
    """
    origins = origins_of(db, stored.chat.id)
    by_origin = {origins[m.id]: m for m in stored.messages() if m.id in origins}
    twins = {at: by_origin[origin] for at, origin in arrival.origins.items() if origin in by_origin}
    taken = {twin.id for twin in twins.values()}
    free = defaultdict(list)
    for message in stored.messages():
        if message.id not in taken:
            free[message.parent_id, message.role, message.created].append(message)
    for message in arrival.messages:
        parent = twins.get(message.parent_id or 0)
        if message.id in twins or (message.parent_id and not parent):
            continue
        near = free[parent.id if parent else None, message.role, message.created]
        alike = (
            other
            for other in near
            if not (other.id in origins and message.id in arrival.origins)
            and (other.text.startswith(message.text) or message.text.startswith(other.text))
        )
        if twin := next(alike, None):
            near.remove(twin)
            twins[message.id] = twin
    return twins


def _insert(
    db: Connection, arrival: IncomingChat, twins: dict[int, Message]
) -> dict[int | None, int]:
    """Returns each message's id in the store."""
    ids: dict[int | None, int] = {at: twin.id for at, twin in twins.items()}
    for message in (message for message in arrival.messages if message.id not in twins):
        row = replace(message, parent_id=ids.get(message.parent_id))
        row.state = ReplyState.INTERRUPTED if row.state is ReplyState.WRITING else row.state
        origin = arrival.origins.get(message.id, "")
        ids[message.id] = queries.insert_message(db, arrival.chat.id, row, origin)
    return ids


def _complete(db: Connection, twin: Message, message: Message) -> None:
    if twin.state is ReplyState.WRITING:
        return
    if message.attachments and not twin.attachments:
        queries.attach(db, message.attachments, twin.id, None)
    if message.summary and not twin.summary:
        queries.set_summary(db, twin.id, message.summary)
    if _length(message) > _length(twin) and message.text.startswith(twin.text):
        state = ReplyState.INTERRUPTED if message.state is ReplyState.WRITING else message.state
        queries.update_reply(db, replace(message, id=twin.id, state=state))


def _length(message: Message) -> tuple[int, int, int]:
    return len(message.text), len(message.thinking), len(message.steps)


def _complete_chat(db: Connection, here: Chat, other: Chat, restoring: bool) -> None:
    chat = replace(here, title=other.title, named=True) if other.named and not here.named else here
    if restoring:
        deleted = here.deleted if other.deleted else 0.0
        chat = replace(chat, pinned=here.pinned or other.pinned, deleted=deleted)
        if (answers := other.answers | here.answers) != here.answers:
            queries.set_answers(db, here.id, answers)
    if chat != here:
        queries.update_chat(db, chat)
