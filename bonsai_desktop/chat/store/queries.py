"""Every statement that reads or writes chats. Run them through `Database.run`."""

import itertools
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from sqlite3 import Connection, Cursor, Row

from bonsai_desktop.chat.conversation import Conversation
from bonsai_desktop.chat.parts import steps_from_json, steps_to_json
from bonsai_desktop.chat.records import PROJECT, TEMPORARY, Chat, Draft, Message, ReplyState, Role
from bonsai_desktop.chat.store import index
from bonsai_desktop.chat.store.search import index_message, index_title
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.system.errors import BonsaiError

NEW_CHAT = ""
# How the id of a new chat's draft begins in any window but the first.
OTHER_WINDOW = "window:"
# After a chat's id, for the draft that is an edit in progress.
EDIT = "/edit"
# In the order of Message's fields, with NULL for those that are not in the table.
_MESSAGE_FIELDS = """id, parent_id, role, text, NULL, state, thinking, thinking_seconds, model,
    tokens_per_second, problem, created, NULL, summary, tokens, 0, steps, summarised"""
_ROLES: dict[str, Role] = {role.value: role for role in Role}
_STATES: dict[str, ReplyState] = {state.value: state for state in ReplyState}


def is_new_chat(draft_id: str) -> bool:
    """Whether that draft's chat has no message yet."""
    draft_id = draft_id.removeprefix(TEMPORARY)
    return draft_id == NEW_CHAT or draft_id.startswith((OTHER_WINDOW, PROJECT))


def mark_interrupted(db: Connection) -> None:
    for reply in _messages(db, "WHERE state = 'writing'"):
        reply.state = ReplyState.INTERRUPTED
        update_reply(db, reply)


def list_chats(db: Connection) -> list[Chat]:
    """Those in the bin too."""
    return _chats(db, "ORDER BY updated DESC")


def load_conversation(db: Connection, chat_id: str) -> Conversation | None:
    if not (chat := db.execute("SELECT leaf_id FROM chats WHERE id = ?", [chat_id]).fetchone()):
        return None
    conversation = Conversation(
        _chats(db, "WHERE id = ?", chat_id)[0],
        _messages(db, "WHERE chat_id = ? ORDER BY id", chat_id),
        chat["leaf_id"],
    )
    for row in db.execute(
        """SELECT attachments.* FROM attachments JOIN messages ON messages.id = message_id
           WHERE chat_id = ? ORDER BY attachments.id""",
        [chat_id],
    ):
        if message := conversation.find(row["message_id"]):
            message.attachments += (_attachment(row),)
    return conversation


def append(db: Connection, chat: Chat, messages: Sequence[Message], draft_id: str | None) -> None:
    """Store a chain of new messages, giving each its id, and drop the draft that they came from."""
    if not db.execute(
        "UPDATE chats SET updated = ?, model = ? WHERE id = ?", [chat.updated, chat.model, chat.id]
    ).rowcount:
        insert_chat(db, chat)
    parent_id = messages[0].parent_id
    for message in messages:
        message.parent_id = parent_id
        parent_id = insert_message(db, chat.id, message)
    set_leaf(db, chat.id, parent_id)
    db.execute("DELETE FROM drafts WHERE chat_id = ?", [draft_id])


def insert_chat(db: Connection, chat: Chat) -> None:
    db.execute(
        """INSERT INTO chats VALUES (:id, :title, :created, :updated, NULL, :answers, :pinned,
           :deleted, :named, :model, :project)""",
        asdict(chat) | {"answers": json.dumps(chat.answers)},
    )
    index_title(db, chat)


def insert_message(db: Connection, chat_id: str, message: Message, origin: str = "") -> int:
    """Gives the message its id. A parent must be stored before its children."""
    cursor = db.execute(
        """INSERT INTO messages VALUES (NULL, :chat_id, :parent_id, :role, :text, :state,
           :thinking, :thinking_seconds, :model, :tokens_per_second, :problem, :created,
           :summary, :tokens, :origin, :steps, :summarised)""",
        _columns(message) | {"chat_id": chat_id, "origin": origin},
    )
    message.id = cursor.lastrowid or 0
    attach(db, message.attachments, message.id, None)
    index_message(db, message)
    return message.id


def update_chat(db: Connection, chat: Chat) -> None:
    """Its title, its model, and where it is listed."""
    if db.execute(
        """UPDATE chats SET title = :title, named = :named, pinned = :pinned, deleted = :deleted,
           model = :model, project = :project WHERE id = :id""",
        asdict(chat),
    ).rowcount:
        db.execute("DELETE FROM title_words WHERE chat_id = ?", [chat.id])
        index_title(db, chat)


def purge(db: Connection, chat_ids: Sequence[str]) -> list[str]:
    """Deletes these chats for good, and returns the files that nothing has attached any more."""
    files: set[str] = set()
    messages: list[int] = []
    for chat_id in chat_ids:
        rows = db.execute(
            """SELECT sha256 FROM attachments WHERE draft_id IN (?1, ?2)
               OR message_id IN (SELECT id FROM messages WHERE chat_id = ?1)""",
            [chat_id, chat_id + EDIT],
        )
        files.update(sha256 for (sha256,) in rows)
        messages += (
            i for (i,) in db.execute("SELECT id FROM messages WHERE chat_id = ?", [chat_id])
        )
        db.execute("DELETE FROM chats WHERE id = ?", [chat_id])
        db.execute("DELETE FROM drafts WHERE chat_id IN (?, ?)", [chat_id, chat_id + EDIT])
    index.remove(db, messages)
    # An index only marks words as deleted until it is merged, and the log keeps old pages.
    db.execute("INSERT INTO title_words (title_words) VALUES ('optimize')")
    db.commit()
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return [sha256 for sha256 in files if not is_attached(db, sha256)]


def update_reply(db: Connection, reply: Message) -> None:
    stored = db.execute(
        """UPDATE messages SET text = :text, state = :state, thinking = :thinking,
           thinking_seconds = :thinking_seconds, model = :model, tokens = :tokens,
           tokens_per_second = :tokens_per_second, problem = :problem, steps = :steps,
           summarised = :summarised WHERE id = :id""",
        _columns(reply),
    ).rowcount
    if stored and reply.state is not ReplyState.WRITING:
        index_message(db, reply)


def set_summary(db: Connection, message_id: int, summary: str) -> None:
    # A count that does not say which summary it was taken with goes by the newest.
    db.execute(
        """UPDATE messages SET tokens = 0 WHERE summarised IS NULL
           AND id > ?1 AND chat_id = (SELECT chat_id FROM messages WHERE id = ?1)""",
        [message_id],
    )
    db.execute("UPDATE messages SET summary = ? WHERE id = ?", [summary, message_id])


def set_leaf(db: Connection, chat_id: str, leaf_id: int | None) -> None:
    db.execute("UPDATE chats SET leaf_id = ? WHERE id = ?", [leaf_id, chat_id])


def set_answers(db: Connection, chat_id: str, answers: dict[str, str]) -> None:
    db.execute("UPDATE chats SET answers = ? WHERE id = ?", [json.dumps(answers), chat_id])


def load_draft(db: Connection, draft_id: str) -> Draft:
    if not (row := db.execute("SELECT * FROM drafts WHERE chat_id = ?", [draft_id]).fetchone()):
        return Draft()
    rows = db.execute("SELECT * FROM attachments WHERE draft_id = ? ORDER BY id", [draft_id])
    unread = tuple(json.loads(row["unread"]))
    return Draft(row["text"], tuple(map(_attachment, rows)), row["editing"], unread)


def save_draft(db: Connection, draft_id: str, draft: Draft) -> None:
    db.execute("DELETE FROM drafts WHERE chat_id = ?", [draft_id])
    if draft or draft.editing:
        values = [draft_id, draft.text, draft.editing, json.dumps(draft.unread)]
        db.execute("INSERT INTO drafts VALUES (?, ?, ?, ?)", values)
        attach(db, draft.attachments, None, draft_id)


def draft_ids(db: Connection) -> list[str]:
    return [row["chat_id"] for row in db.execute("SELECT chat_id FROM drafts")]


def gather_drafts(db: Connection) -> None:
    """What was left unsent in other windows' new chats joins that of the first."""
    for draft_id in (i for i in draft_ids(db) if i.startswith(OTHER_WINDOW)):
        first, other = load_draft(db, NEW_CHAT), load_draft(db, draft_id)
        text = "\n".join(filter(None, (first.text, other.text)))
        files, unread = first.attachments + other.attachments, first.unread + other.unread
        save_draft(db, NEW_CHAT, Draft(text, files, unread=unread))
        save_draft(db, draft_id, Draft())


def is_attached(db: Connection, sha256: str) -> bool:
    return bool(db.execute("SELECT 1 FROM attachments WHERE sha256 = ?", [sha256]).fetchone())


def attached_files(db: Connection) -> set[str]:
    return {sha256 for (sha256,) in db.execute("SELECT DISTINCT sha256 FROM attachments")}


def attached_documents(db: Connection) -> list[tuple[str, int, Attachment]]:
    """With its chat and its message, newest first. Those in the bin are left out."""
    rows = db.execute(
        """SELECT chat_id, message_id, facts FROM attachments
           JOIN messages ON messages.id = message_id JOIN chats ON chats.id = chat_id
           WHERE NOT deleted AND json_array_length(facts, '$.page_tokens')
           ORDER BY attachments.id DESC"""
    )
    return [(row["chat_id"], row["message_id"], _attachment(row)) for row in rows]


def recall(db: Connection, name: str) -> str:
    row = db.execute("SELECT value FROM remembered WHERE name = ?", [name]).fetchone()
    return str(row["value"]) if row else ""


def remember(db: Connection, name: str, value: str) -> None:
    db.execute("INSERT OR REPLACE INTO remembered VALUES (?, ?)", [name, value])


def attach(
    db: Connection, attachments: Iterable[Attachment], message_id: int | None, draft_id: str | None
) -> None:
    db.executemany(
        "INSERT INTO attachments VALUES (NULL, ?, ?, ?, ?, NULL)",
        [(message_id, draft_id, a.sha256, json.dumps(asdict(a))) for a in attachments],
    )


def _columns(message: Message) -> dict[str, object]:
    columns = {name: getattr(message, name) for name in Message.__slots__}
    problem = json.dumps(message.problem.to_dict()) if message.problem else None
    return columns | {"problem": problem, "steps": steps_to_json(message.steps)}


def _chats(db: Connection, which: str, *values: str) -> list[Chat]:
    columns = "id, title, created, updated, answers, pinned, deleted, named, model, project"
    rows = _tuples(db, f"SELECT {columns} FROM chats {which}", values)
    chats = list(itertools.starmap(Chat, rows))
    for chat in chats:
        chat.answers = {} if (own := str(chat.answers)) == "{}" else json.loads(own)
        chat.pinned, chat.named = bool(chat.pinned), bool(chat.named)
    return chats


def _attachment(row: Row) -> Attachment:
    return Attachment.from_dict(json.loads(row["facts"]))


def _messages(db: Connection, which: str, *values: str) -> list[Message]:
    """Without their attachments."""
    rows = _tuples(db, f"SELECT {_MESSAGE_FIELDS} FROM messages {which}", values)
    messages = list(itertools.starmap(Message, rows))
    for message in messages:
        message.role, message.state = _ROLES[message.role], _STATES[message.state]
        message.attachments, message.summarising = (), False
        message.steps = steps_from_json(str(message.steps)) if message.steps else ()
        if message.problem:
            message.problem = BonsaiError.from_dict(json.loads(str(message.problem)))
    return messages


def _tuples(db: Connection, statement: str, values: Sequence[str]) -> Cursor:
    """Over thousands of rows, looking columns up by name would take most of the time."""
    cursor = db.cursor()
    cursor.row_factory = None
    return cursor.execute(statement, values)
