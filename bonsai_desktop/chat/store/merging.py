"""Adds a chat from elsewhere to the store, without doubling or overwriting what is there."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from sqlite3 import Connection

from bonsai_desktop.chat.conversation import Conversation
from bonsai_desktop.chat.records import Chat, Draft, Message, ReplyState, Role
from bonsai_desktop.chat.store import queries
from bonsai_desktop.chat.store.renumbering import move_below
from bonsai_desktop.chat.store.search import index_message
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
    # By id, for messages that Bonsai once read less well: the text that it stored then, if any.
    earlier_texts: dict[int, str] = field(default_factory=dict)
    # Set by `merge`: how many of those it made whole.
    mended: int = 0


class Merged(Enum):
    """What merging did with one chat."""

    ADDED = auto()
    UPDATED = auto()
    SAME = auto()
    IN_BIN = auto()
    # Messages would have to move, and a reply is being written.
    BUSY = auto()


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
    moves = _moves(db, stored, arrival, twins)
    if moves and any(message.state is ReplyState.WRITING for message in stored.messages()):
        return Merged.BUSY
    mended = _missed(stored.chat, arrival, twins) | set(moves.values())
    for message in arrival.messages:
        if twin := twins.get(message.id):
            is_holed = _is_holed(twin, message, arrival.earlier_texts.get(message.id))
            _complete(db, twin, message, is_holed)
            if is_holed:
                mended.add(message.id)
    arrival.mended = len(mended)
    ids = _insert(db, arrival, twins)
    if len(twins) < len(arrival.messages):
        db.execute(
            "UPDATE chats SET updated = max(updated, ?) WHERE id = ?", [chat.updated, chat.id]
        )
        # Someone who has gone on with the chat here stays on their own branch.
        if any(twin.id == stored.leaf_id for twin in twins.values()):
            queries.set_leaf(db, chat.id, ids.get(arrival.leaf_id))
    if moves:
        parents = {child: ids[parent] for child, parent in moves.items()}
        move_below(db, chat.id, parents, origins_of(db, chat.id))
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
    by_place, below_reply = defaultdict(list), defaultdict(list)
    for message in stored.messages():
        by_place[message.parent_id, message.role, message.created].append(message)
        if (reply := stored.parent(message)) and reply.role is Role.ASSISTANT:
            below_reply[reply.parent_id, message.role, message.created].append(message)
    arriving = {message.id: message for message in arrival.messages}

    def candidates(message: Message) -> list[Message]:
        """An earlier import may have missed the reply before a question, on either side."""
        parent = arriving.get(message.parent_id or 0)
        is_question = message.role is Role.USER
        is_new = parent and parent.id not in twins
        if parent and is_new and is_question and parent.role is Role.ASSISTANT:
            parent = arriving.get(parent.parent_id or 0)
        if parent and parent.id not in twins:
            return []
        place = twins[parent.id].id if parent else None, message.role, message.created
        return by_place[place] + (
            below_reply[place] if is_question and parent and not is_new else []
        )

    for message in (message for message in arrival.messages if message.id not in twins):
        alike = (
            other
            for other in candidates(message)
            if other.id not in taken
            and not (other.id in origins and message.id in arrival.origins)
            and (
                other.text.startswith(message.text)
                or message.text.startswith(other.text)
                or other.text == arrival.earlier_texts.get(message.id)
            )
        )
        if twin := next(alike, None):
            twins[message.id] = twin
            taken.add(twin.id)
    return twins


def _missed(chat: Chat, arrival: IncomingChat, twins: dict[int, Message]) -> set[int]:
    """The arriving messages that an earlier import met, and left out."""
    missed: set[int] = set()
    for message in (m for m in arrival.messages if m.id not in twins):
        was_there = message.parent_id in twins or message.parent_id in missed
        if was_there and message.id in arrival.earlier_texts and message.created <= chat.updated:
            missed.add(message.id)
    return missed


def _moves(
    db: Connection, stored: Conversation, arrival: IncomingChat, twins: dict[int, Message]
) -> dict[int, int]:
    """For each stored message that took the place of a missed one, that arriving message."""
    moves, replies = {}, {}
    # The nearest stored message at or above each arriving one.
    above: dict[int | None, int | None] = {None: None}
    shown = {m.id for m in Conversation(arrival.chat, arrival.messages, arrival.leaf_id).branch()}
    for message in arrival.messages:
        twin, parent = twins.get(message.id), message.parent_id
        above[message.id] = twin.id if twin else above[parent]
        if twin and parent and parent not in twins and twin.parent_id == above[parent]:
            moves[twin.id] = parent
        is_reply = message.role is Role.ASSISTANT and parent in twins
        if is_reply and not twin and (message.id in shown or above[parent] not in replies):
            replies[above[parent]] = message.id
    # What the person asked here, straight after a question whose reply was missing.
    imported = origins_of(db, stored.chat.id).keys() | {twin.id for twin in twins.values()}
    for own in (m for m in stored.messages() if m.id not in imported and m.parent_id in replies):
        if own.role is Role.USER and (asked := stored.parent(own)) and asked.role is Role.USER:
            moves[own.id] = replies[own.parent_id]
    return moves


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


def _is_holed(twin: Message, message: Message, earlier_text: str | None) -> bool:
    """Whether it is just as an earlier import stored it. An edit is a message of its own, and a
    reply that was continued here has other text, or a time for its thinking.
    """
    is_untouched = twin.text == earlier_text and not (twin.steps or twin.thinking_seconds)
    differs = (twin.text, twin.thinking, ()) != (message.text, message.thinking, message.steps)
    return is_untouched and differs and twin.state is not ReplyState.WRITING


def _complete(db: Connection, twin: Message, message: Message, is_holed: bool) -> None:
    if twin.state is ReplyState.WRITING:
        return
    if message.attachments and not twin.attachments:
        twin.attachments = message.attachments
        queries.attach(db, twin.attachments, twin.id, None)
        index_message(db, twin)
    if message.summary and not twin.summary:
        queries.set_summary(db, twin.id, message.summary)
    if is_holed or (_length(message) > _length(twin) and message.text.startswith(twin.text)):
        state = ReplyState.INTERRUPTED if message.state is ReplyState.WRITING else message.state
        whole = replace(message, id=twin.id, state=state, attachments=twin.attachments)
        queries.update_reply(db, whole)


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
