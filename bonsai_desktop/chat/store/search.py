"""Finds chats by the words in them."""

import re
from dataclasses import dataclass
from sqlite3 import Connection

from bonsai_desktop.chat.parts import Source, steps_from_json, words_in
from bonsai_desktop.chat.records import Chat, Message
from bonsai_desktop.chat.store import index
from bonsai_desktop.chat.store.words import places, searchable

MOST_HITS = 40
MOST_WORDS = 12
_BEFORE, _AFTER = 30, 130
_WORD = re.compile(r"[^\W_]+")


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


def index_message(db: Connection, message: Message) -> None:
    names = (attachment.name for attachment in message.attachments)
    index.add(db, message.id, " ".join([message.text, *words_in(message.steps), *names]))


def index_title(db: Connection, chat: Chat) -> None:
    """For a chat whose title is not in the index."""
    db.execute("INSERT INTO title_words VALUES (?, ?)", [chat.id, searchable(chat.title)])


def search(db: Connection, typed: str) -> list[Hit]:
    """Titles, then the newest messages. Punctuation counts if anything has it just so."""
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
    titles = db.execute(
        f"""SELECT id, title FROM title_words CROSS JOIN chats ON id = chat_id WHERE {where}
            ORDER BY title_words.rowid DESC LIMIT {MOST_HITS // 4}""",
        values,
    ).fetchall()
    found: list[Hit] = []
    for shard in index.shards(db):
        for chat, title, at, text, steps in db.execute(
            f"""SELECT chat_id, title, messages.id, text, steps FROM {shard}
                CROSS JOIN messages ON messages.id = {shard}.rowid
                CROSS JOIN chats ON chats.id = chat_id WHERE {where}
                ORDER BY {shard}.rowid DESC LIMIT ?""",
            [*values, MOST_HITS - len(found)],
        ):
            whole = " ".join([text, *words_in(steps_from_json(steps))])
            found.append(Hit(chat, title, at, excerpt_of(whole, terms)))
        if len(found) == MOST_HITS:
            break
    return [*(Hit(*row) for row in titles), *found]


def excerpt_of(text: str, terms: list[str]) -> str:
    at = next((spans[0][0] for term in terms if (spans := places(text, term))), 0)
    words = text[max(0, at - _BEFORE) : at + _AFTER].split()
    # The first may be the end of a longer word.
    return "…" + " ".join(words[len(words) > 2 :]) if at > _BEFORE else " ".join(words)
