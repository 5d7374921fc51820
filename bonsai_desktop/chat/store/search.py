"""Finds chats by the words in them."""

import re
from dataclasses import dataclass, replace
from sqlite3 import Connection

from bonsai_desktop.chat.parts import Source, steps_from_json, words_in
from bonsai_desktop.chat.records import Chat, Message
from bonsai_desktop.chat.store import index
from bonsai_desktop.chat.store.words import places, searchable

MOST_HITS = 40
MOST_WORDS = 12
_BEFORE, _AFTER = 30, 130
_WORD = re.compile(r"[^\W_]+")
# Bold, code and headings, but not the power in 2**3.
_MARKUP = re.compile(r"(?<!\w)\*{2,3}(?=\S)|(?<=\S)\*{2,3}(?!\w)|`+|(?<!\S)#{1,6} ")


@dataclass(frozen=True)
class Hit:
    """A title or a message that a search found."""

    chat_id: str
    title: str
    # None if it is the title that matches.
    message_id: int | None = None
    excerpt: str = ""
    # For a passage of a document. With no chat of its own, `chat_id` is its project's new chat.
    source: Source | None = None
    # Its chat's last change; 0 for a passage.
    updated: float = 0.0


def index_message(db: Connection, message: Message) -> None:
    names = (attachment.name for attachment in message.attachments)
    index.add(db, message.id, " ".join([message.text, *words_in(message.steps), *names]))


def index_title(db: Connection, chat: Chat) -> None:
    """For a chat whose title is not in the index."""
    db.execute("INSERT INTO title_words VALUES (?, ?)", [chat.id, searchable(chat.title)])


def search(db: Connection, typed: str) -> list[Hit]:
    """Each chat once, the newest first. Punctuation counts if anything has it just so."""
    terms = typed.encode(errors="replace").decode().replace('"', " ").split()[:MOST_WORDS]
    wanted = [searchable(term).strip() for term in terms]
    # Nothing of what was typed reaches FTS5's own query language but letters and digits.
    phrases = " ".join(f'"{" ".join(words)}"*' for term in wanted if (words := _WORD.findall(term)))
    exact = [term for term in wanted if term and not term.replace(" ", "").isalnum()]
    if not (phrases or exact):
        return []
    hits = _matching(db, phrases, exact, terms)
    return _matching(db, phrases, [], terms) if phrases and exact and not hits else hits


def _matching(db: Connection, phrases: str, exact: list[str], terms: list[str]) -> list[Hit]:
    tests = ["words MATCH ?"] * bool(phrases) + ["instr(words, ?)"] * len(exact)
    where, values = " AND ".join([*tests, "NOT deleted"]), [*filter(None, [phrases]), *exact]
    titles = f"""SELECT id, title, updated FROM title_words CROSS JOIN chats ON id = chat_id
        WHERE {where} ORDER BY updated DESC LIMIT {MOST_HITS}"""
    found = {chat: Hit(chat, title, updated=at) for chat, title, at in db.execute(titles, values)}
    for shard, newest in index.shards_by_newest_chat(db):
        if sum(hit.updated > newest for hit in found.values()) >= MOST_HITS:
            break
        for chat, title, updated, message in db.execute(
            f"""SELECT chat_id, title, updated, max(messages.id) FROM {shard}
                CROSS JOIN messages ON messages.id = {shard}.rowid
                CROSS JOIN chats ON chats.id = chat_id WHERE {where} GROUP BY chat_id""",
            values,
        ):
            if chat not in found or (found[chat].message_id or 0) < message:
                found[chat] = Hit(chat, title, message, updated=updated)
    hits = sorted(found.values(), key=lambda hit: (hit.updated, hit.message_id or 0), reverse=True)
    return [_with_excerpt(db, hit, terms) for hit in hits[:MOST_HITS]]


def _with_excerpt(db: Connection, hit: Hit, terms: list[str]) -> Hit:
    if hit.message_id is None:
        return hit
    stored = db.execute("SELECT text, steps FROM messages WHERE id = ?", [hit.message_id])
    text, steps = stored.fetchone()
    excerpt = excerpt_of(" ".join([text, *words_in(steps_from_json(steps))]), terms)
    is_sought = any(mark in term for term in terms for mark in "*`#")
    return replace(hit, excerpt=excerpt if is_sought else _MARKUP.sub("", excerpt))


def excerpt_of(text: str, terms: list[str]) -> str:
    at = next((spans[0][0] for term in terms if (spans := places(text, term))), 0)
    words = text[max(0, at - _BEFORE) : at + _AFTER].split()
    # The first may be the end of a longer word.
    return "…" + " ".join(words[len(words) > 2 :]) if at > _BEFORE else " ".join(words)
