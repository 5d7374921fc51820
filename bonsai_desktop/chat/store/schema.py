"""The store's tables. `PRAGMA user_version` counts the steps that a file has been through."""

import contextlib
import sqlite3
from pathlib import Path

from bonsai_desktop.chat.store import index
from bonsai_desktop.chat.store.words import searchable
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _

# A released step never changes: add another.
STEPS = (
    """
    CREATE TABLE chats (
        id TEXT PRIMARY KEY,
        title TEXT NOT NULL,
        created REAL NOT NULL,
        updated REAL NOT NULL,
        leaf_id INTEGER,
        answers TEXT NOT NULL
    );
    CREATE TABLE messages (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        chat_id TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
        parent_id INTEGER,
        role TEXT NOT NULL,
        text TEXT NOT NULL,
        state TEXT NOT NULL,
        thinking TEXT NOT NULL,
        thinking_seconds REAL NOT NULL,
        model TEXT NOT NULL,
        tokens_per_second REAL NOT NULL,
        problem TEXT,
        created REAL NOT NULL
    );
    CREATE INDEX messages_of_chat ON messages (chat_id);
    CREATE INDEX messages_being_written ON messages (state) WHERE state = 'writing';
    -- The draft of a chat that has no message yet has the empty id.
    CREATE TABLE drafts (chat_id TEXT PRIMARY KEY, text TEXT NOT NULL);
    -- Each belongs to a message or to a draft. The file is attachments/<sha256>.
    CREATE TABLE attachments (
        id INTEGER PRIMARY KEY,
        message_id INTEGER REFERENCES messages ON DELETE CASCADE,
        draft_id TEXT REFERENCES drafts ON DELETE CASCADE,
        sha256 TEXT NOT NULL,
        facts TEXT NOT NULL
    );
    CREATE INDEX attachments_of_message ON attachments (message_id);
    CREATE INDEX attachments_of_draft ON attachments (draft_id);
    CREATE INDEX attachments_by_file ON attachments (sha256);
    CREATE TABLE remembered (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    """,
    """
    ALTER TABLE chats ADD pinned INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE chats ADD deleted REAL NOT NULL DEFAULT 0;
    ALTER TABLE chats ADD named INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE messages ADD summary TEXT NOT NULL DEFAULT '';
    ALTER TABLE messages ADD tokens INTEGER NOT NULL DEFAULT 0;
    -- What an imported message was called where it came from, so that it comes only once.
    ALTER TABLE messages ADD origin TEXT NOT NULL DEFAULT '';
    -- Both hold `words.searchable` of the text. A message's row has the message's id.
    CREATE VIRTUAL TABLE message_words USING fts5 (words, prefix = '1 2 3', columnsize = 0);
    CREATE VIRTUAL TABLE title_words USING fts5 (chat_id UNINDEXED, words, columnsize = 0);
    INSERT INTO message_words (rowid, words) SELECT id, searchable(text) FROM messages;
    INSERT INTO title_words SELECT id, searchable(title) FROM chats;
    CREATE TRIGGER message_gone AFTER DELETE ON messages BEGIN
        DELETE FROM message_words WHERE rowid = old.id;
    END;
    CREATE TRIGGER chat_gone AFTER DELETE ON chats BEGIN
        DELETE FROM title_words WHERE chat_id = old.id;
        DELETE FROM drafts WHERE chat_id = old.id;
    END;
    """,
    """
    ALTER TABLE chats ADD model TEXT NOT NULL DEFAULT '';
    UPDATE chats SET model = coalesce((SELECT model FROM messages
        WHERE chat_id = chats.id AND model != '' ORDER BY id DESC LIMIT 1), '');
    -- `parts.steps_to_json`.
    ALTER TABLE messages ADD steps TEXT NOT NULL DEFAULT '';
    ALTER TABLE messages ADD summarised INTEGER;
    -- An edit in progress is a second draft of its chat, with the id `<chat_id>/edit`.
    ALTER TABLE drafts ADD editing INTEGER;
    ALTER TABLE drafts ADD unread TEXT NOT NULL DEFAULT '[]';
    -- See `index.py`. A shard's id is the first message id that it covers.
    CREATE TABLE shards (id INTEGER PRIMARY KEY, last INTEGER NOT NULL, size INTEGER NOT NULL);
    DROP TRIGGER message_gone;
    DROP TABLE message_words;
    """,
    """
    CREATE TABLE projects (
        id TEXT PRIMARY KEY,
        title TEXT NOT NULL,
        instructions TEXT NOT NULL,
        created REAL NOT NULL,
        archived INTEGER NOT NULL,
        deleted REAL NOT NULL,
        folders TEXT NOT NULL
    );
    ALTER TABLE chats ADD project TEXT NOT NULL DEFAULT '';
    ALTER TABLE attachments ADD project_id TEXT REFERENCES projects ON DELETE CASCADE;
    CREATE INDEX attachments_of_project ON attachments (project_id) WHERE project_id NOTNULL;
    """,
)
_SHARDED = 3


def migrate(connection: sqlite3.Connection, path: Path) -> None:
    version = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > len(STEPS):
        raise BonsaiError(
            _("Your chats were saved by a newer version of Bonsai, and are left as they are."),
            _("Install the newest version to open them."),
            details=f"format {version}; this version reads up to {len(STEPS)}",
        )
    connection.create_function("searchable", 1, searchable, deterministic=True)
    # A table that is dropped must leave no text behind.
    connection.execute("PRAGMA secure_delete = ON")
    for done, step in enumerate(STEPS[version:], version):
        if version:
            backup = path.with_name(f"{path.stem}-format-{done}{path.suffix}")
            with contextlib.closing(sqlite3.connect(backup)) as copy:
                connection.backup(copy)
        with connection:
            connection.executescript(f"BEGIN; {step}; PRAGMA user_version = {done + 1};")
            if done + 1 == _SHARDED:
                index.fill(connection)
