"""The automatic backup, and the way back from a damaged store. Everything here blocks."""

import contextlib
import json
import os
import shutil
import sqlite3
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bonsai_desktop.chat.parts import steps_from_json
from bonsai_desktop.chat.records import ReplyState, Role
from bonsai_desktop.chat.store import index, queries
from bonsai_desktop.chat.store.salvage import Value, rows_in
from bonsai_desktop.chat.store.schema import STEPS, migrate
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _, ngettext

DAY = 86_400
FORMAT_BACKUP_DAYS = 30
# A larger store is checked whole only with its daily backup, so that the app opens at once.
CHECKED_AT_OPENING = 10_000_000
# A window may still hold lost messages, whose ids must not be given out again.
_ID_GAP = 1_000_000
_STEPS_AT = 15
_TEXT, _NUMBER, _NONE = (str,), (int, float), (type(None),)
# The types of the columns that a table has had in every format.
_SHAPES: dict[str, tuple[tuple[type, ...], ...]] = {
    "chats": (_TEXT, _TEXT, _NUMBER, _NUMBER, (int, *_NONE), _TEXT),
    "messages": (
        _NONE,
        _TEXT,
        (int, *_NONE),
        *[_TEXT] * 4,
        _NUMBER,
        _TEXT,
        _NUMBER,
        (str, *_NONE),
        _NUMBER,
    ),
    "attachments": (_NONE, (int, *_NONE), (str, *_NONE), _TEXT, _TEXT),
    "drafts": (_TEXT, _TEXT),
    "projects": (*[_TEXT] * 3, *[_NUMBER] * 3, _TEXT),
}


class DamagedStoreError(sqlite3.DatabaseError):
    sqlite_errorcode = sqlite3.SQLITE_CORRUPT


@dataclass(frozen=True)
class Recovery:
    """What came of rebuilding a damaged store."""

    aside: Path
    chats: int
    # Chats of which messages are known to be missing, and chats of which only the title was left.
    with_gaps: int
    emptied: int
    # When the backup was made; 0 if there was none.
    backup_time: float

    def as_problem(self) -> BonsaiError:
        back = ngettext("{count} chat is back.", "{count} chats are back.", self.chats)
        said = [_("The file that holds your chats was damaged."), back.format(count=self.chats)]
        for text, count in (
            (
                ngettext(
                    "{count} has messages missing.",
                    "{count} have messages missing.",
                    self.with_gaps,
                ),
                self.with_gaps,
            ),
            (
                ngettext("{count} other is lost.", "{count} others are lost.", self.emptied),
                self.emptied,
            ),
        ):
            said += [text.format(count=count)] if count else []
        if self.backup_time:
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(self.backup_time))
            said.append(
                _("What was written after the backup of {time} may be missing.").format(time=when)
            )
        else:
            said.append(_("There was no backup yet, so more may be missing."))
        kept = _("The damaged file is kept as {name}.").format(name=self.aside)
        return BonsaiError(" ".join(said), kept)


def backup_of(store: Path) -> Path:
    return store.with_stem(f"{store.stem}-backup")


def is_damage(error: sqlite3.Error) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or "Could not decode" in str(
        error
    )


def refuse_emptied(store: Path) -> None:
    """SQLite would take a file cut to nothing for a new store, and delete its log."""
    with contextlib.suppress(OSError):
        if store.stat().st_size <= 1 and (
            backup_of(store).exists() or Path(f"{store}-wal").stat().st_size
        ):
            raise DamagedStoreError("the file is empty")


def check(db: sqlite3.Connection) -> None:
    if (verdict := db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
        raise DamagedStoreError(verdict)


def check_if_small(db: sqlite3.Connection) -> None:
    pages, size = (
        db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "page_size")
    )
    if pages * size <= CHECKED_AT_OPENING:
        check(db)


def is_backup_due(store: Path) -> bool:
    try:
        return not 0 <= time.time() - backup_of(store).stat().st_mtime < DAY
    except OSError:
        return True


def back_up(store: Path) -> None:
    """On a connection of its own. A damaged store raises, and leaves the last backup as it is."""
    partial = store.with_stem(f"{store.stem}-backup-unfinished")
    try:
        partial.unlink(missing_ok=True)
        with contextlib.closing(sqlite3.connect(store, timeout=10)) as db:
            check(db)
            db.execute("PRAGMA temp_store = MEMORY")
            db.execute("VACUUM INTO ?", [str(partial)])
        _put_in_place(partial, backup_of(store))
    finally:
        partial.unlink(missing_ok=True)
    for earlier in earlier_formats(store):
        if time.time() - earlier.stat().st_mtime > FORMAT_BACKUP_DAYS * DAY:
            earlier.unlink()


def earlier_formats(store: Path) -> list[Path]:
    """The copies that were made before each migration."""
    return list(store.parent.glob(f"{store.stem}-format-*"))


def purge_backup(store: Path, chat_ids: Sequence[str]) -> None:
    """In place. It keeps its date, which says what it holds and when the next is due."""
    backup = backup_of(store)
    made = backup.stat()
    with contextlib.closing(sqlite3.connect(backup)) as db:
        if db.execute("PRAGMA user_version").fetchone()[0] != len(STEPS):
            raise sqlite3.NotSupportedError("it is of another format")
        for pragma in ("foreign_keys = ON", "secure_delete = ON", "temp_store = MEMORY"):
            db.execute(f"PRAGMA {pragma}")
        # What was a new chat's draft when the backup was made may since be one of those chats.
        drafts = [row[0] for row in db.execute("SELECT chat_id FROM drafts")]
        queries.purge(db, [*chat_ids, *filter(queries.is_new_chat, drafts)])
    os.utime(backup, ns=(made.st_atime_ns, made.st_mtime_ns))


def set_aside(store: Path) -> Path:
    """A copy, so that there is a file to recover from at whatever moment the app is killed."""
    names = (f"{store.stem}-damaged-{time.strftime('%Y%m%d-%H%M%S')}-{n}" for n in range(1, 1_000))
    aside = next(path for name in names if not (path := store.with_stem(name)).exists())
    try:
        shutil.copyfile(store, aside)
        with contextlib.suppress(FileNotFoundError):
            shutil.copyfile(f"{store}-wal", f"{aside}-wal")
    except OSError:
        aside.unlink(missing_ok=True)
        raise
    return aside


def rebuild(store: Path, aside: Path) -> Recovery:
    """From what can be read of the damaged file, and the rest from the backup."""
    partial, backup = store.with_stem(f"{store.stem}-rebuilt"), backup_of(store)
    partial.unlink(missing_ok=True)
    backup_time = backup.stat().st_mtime if backup.exists() else 0.0
    with contextlib.closing(sqlite3.connect(partial)) as db:
        migrate(db, partial)
        with db:
            _take_rows(db, aside, tables=("chats", "messages", "attachments", "drafts", "projects"))
            if backup_time:
                # Its drafts have been sent or changed since.
                _take_rows(db, backup, tables=("chats", "messages", "attachments", "projects"))
            with_gaps, emptied = _mend_trees(db)
            chats = db.execute("SELECT count(*) FROM chats").fetchone()[0]
    for ending in ("-wal", "-shm"):
        Path(f"{store}{ending}").unlink(missing_ok=True)
    _put_in_place(partial, store)
    return Recovery(aside, chats, with_gaps, emptied, backup_time)


def _put_in_place(partial: Path, path: Path) -> None:
    with partial.open("rb+") as file:
        os.fsync(file.fileno())
    partial.replace(path)


def _take_rows(db: sqlite3.Connection, source: Path, tables: tuple[str, ...]) -> None:
    columns = {t: [row[1] for row in db.execute(f"PRAGMA table_info({t})")] for t in tables}
    owners = db.execute("SELECT coalesce(message_id, project_id) FROM attachments")
    earlier = {owner for (owner,) in owners}
    for rowid, values in rows_in(source):
        table = next((t for t in tables if len(values) <= len(columns[t]) and _fits(t, values)), "")
        if table == "attachments":
            # Their own ids are given out again, so they go by what they belong to.
            if (values[1] or values[-1]) in earlier or (
                values[2] is not None and "drafts" not in tables
            ):
                continue
        elif table == "messages":
            values[0] = rowid
            if len(values) > _STEPS_AT and not _is_read_by(steps_from_json, values[_STEPS_AT]):
                # Its text is worth having without them.
                del values[_STEPS_AT:]
        elif table == "drafts" and not _is_read_by(json.loads, values[-1]):
            del values[2:]
        if table:
            names, marks = ", ".join(columns[table][: len(values)]), ", ".join("?" * len(values))
            db.execute(f"INSERT OR IGNORE INTO {table} ({names}) VALUES ({marks})", values)


def _fits(table: str, values: list[Value]) -> bool:
    shape = _SHAPES[table]
    if len(values) < len(shape) or not all(map(isinstance, values, shape)):
        return False
    if table == "messages":
        return (
            values[3] in set(Role) and values[5] in set(ReplyState) and _is_json(values[10] or "{}")
        )
    if table == "projects":
        return _is_read_by(json.loads, values[-1])
    return values[0] != "last_open" if table == "drafts" else _is_json(values[len(shape) - 1])


def _is_read_by(read: Callable[[str], object], text: Value) -> bool:
    try:
        read(str(text))
    except (ValueError, LookupError, TypeError):
        return False
    return True


def _is_json(text: Value) -> bool:
    try:
        return isinstance(json.loads(str(text)), dict)
    except ValueError:
        return False


def _mend_trees(db: sqlite3.Connection) -> tuple[int, int]:
    """Returns how many chats have gaps, and how many had no message left."""
    db.execute(
        """INSERT INTO chats (id, title, created, updated, answers)
           SELECT chat_id, ?, min(created), max(created), '{}' FROM messages
           WHERE chat_id NOT IN (SELECT id FROM chats) GROUP BY chat_id""",
        [_("Recovered chat")],
    )
    emptied = db.execute(
        "DELETE FROM chats WHERE id NOT IN (SELECT chat_id FROM messages)"
    ).rowcount
    (with_gaps,) = db.execute(
        """SELECT count(*) FROM (
           SELECT chat_id FROM messages WHERE parent_id NOT IN (SELECT id FROM messages)
           UNION SELECT id FROM chats WHERE leaf_id NOT IN (SELECT id FROM messages))"""
    ).fetchone()
    for statement in (
        """UPDATE messages AS lost SET parent_id =
           (SELECT max(id) FROM messages WHERE chat_id = lost.chat_id AND id < lost.id)
           WHERE parent_id NOT IN (SELECT id FROM messages)""",
        # A chat's row from the backup knows nothing of its newer messages.
        """UPDATE chats SET leaf_id = (SELECT max(id) FROM messages WHERE chat_id = chats.id)
           WHERE leaf_id IN (SELECT parent_id FROM messages)""",
        """DELETE FROM attachments WHERE message_id NOT IN (SELECT id FROM messages)
           OR draft_id NOTNULL AND draft_id NOT IN (SELECT chat_id FROM drafts)
           OR project_id NOTNULL AND project_id NOT IN (SELECT id FROM projects)""",
        "INSERT INTO title_words SELECT id, searchable(title) FROM chats",
        f"UPDATE sqlite_sequence SET seq = seq + {_ID_GAP}",
    ):
        db.execute(statement)
    index.fill(db)
    return with_gaps, emptied
