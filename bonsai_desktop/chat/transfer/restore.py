"""Merges a backup into what is there. All of it is checked before anything changes."""

import asyncio
import contextlib
import hashlib
import json
import re
import sqlite3
import time
from collections.abc import Generator, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bonsai_desktop.chat.chats import Chats
from bonsai_desktop.chat.records import Draft, Project
from bonsai_desktop.chat.store import copies, merging, projects, queries
from bonsai_desktop.chat.store.orphans import importing
from bonsai_desktop.chat.transfer import backup, bundle, json_values
from bonsai_desktop.chat.transfer.outcome import Outcome, Skip
from bonsai_desktop.chat.transfer.portable_settings import merge_settings, portable
from bonsai_desktop.chat.transfer.threaded import on_thread
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.system.errors import BonsaiError, write_failed
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.downloads import OnProgress, require_space
from bonsai_desktop.system.settings import Settings
from bonsai_desktop.system.units import MIB

_HASH = re.compile(r"[0-9a-f]{64}")
_LARGEST_MARK = 16 * MIB
# Shares of the progress bar: unpacking, checking and merging.
_UNPACKED, _CHECKED, _WHOLE = 250, 350, 1_000


@dataclass(frozen=True)
class _Step:
    done: int
    arrival: merging.IncomingChat | None = None
    # With its id, and when the backup was made.
    draft: tuple[str, Draft, float] | None = None
    settings: dict[str, Any] | None = None
    missing_files: int = 0
    project: Project | None = None


async def restore(
    home: Home,
    chats: Chats,
    settings: Settings,
    path: Path,
    on_progress: OnProgress = lambda done, total: None,
) -> Outcome:
    outcome = Outcome()
    try:
        async with on_thread(_steps(home, path)) as steps:
            async for step in steps:
                on_progress(step.done, _WHOLE)
                if step.arrival:
                    outcome.count(
                        await chats.database.run(merging.merge, step.arrival, restoring=True)
                    )
                if step.project:
                    await chats.database.run(projects.merge, step.project)
                if step.draft:
                    await chats.database.run(merging.merge_draft, *step.draft)
                if step.settings:
                    merged = deepcopy(settings.values)
                    merge_settings(merged, step.settings)
                    await settings.update(**portable(merged))
                if step.missing_files:
                    outcome.skipped[Skip.FILE_MISSING] += step.missing_files
    except OSError as error:
        raise write_failed(error, home.root) from error
    finally:
        await asyncio.shield(chats.reload())
    return outcome


def _steps(home: Home, path: Path) -> Generator[_Step, None, None]:
    with importing(home), bundle.opened(path) as files, backup.scratch_folder(home) as scratch:
        mark = _mark(files, path)
        yield from _unpacked(files, path, scratch)
        with contextlib.ExitStack() as stack:
            with _refusing(path):
                copy = stack.enter_context(contextlib.closing(_opened(scratch / backup.STORE)))
                ids = [chat.id for chat in queries.list_chats(copy)]
                drafts = {name: queries.load_draft(copy, name) for name in queries.draft_ids(copy)}
                _check(each for draft in drafts.values() for each in draft.attachments)
                kept = [p for p in projects.list_projects(copy) if not p.deleted]
                _check(file for project in kept for file in project.files)
                for count, chat_id in enumerate(ids):
                    _arrival(copy, chat_id)
                    if not count % 50:
                        yield _Step(_UNPACKED + (_CHECKED - _UNPACKED) * count // len(ids))
            for project in kept:
                missing = _move_in(project.files, scratch, home)
                yield _Step(_CHECKED, project=project, missing_files=missing)
            for count, chat_id in enumerate(ids):
                arrival = _arrival(copy, chat_id)
                attached = (each for message in arrival.messages for each in message.attachments)
                done = _CHECKED + (_WHOLE - _CHECKED) * count // len(ids)
                yield _Step(done, arrival, missing_files=_move_in(attached, scratch, home))
        for name, draft in drafts.items():
            missing = _move_in(draft.attachments, scratch, home)
            yield _Step(
                _WHOLE,
                draft=(name, draft, json_values.moment(mark.get("created"))),
                missing_files=missing,
            )
        yield _Step(_WHOLE, settings=json_values.fields(mark.get("settings")))


@contextlib.contextmanager
def _refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except (*bundle.READ_FAULTS, sqlite3.Error, LookupError, TypeError, AttributeError) as error:
        raise bundle.damaged(path, repr(error)) from error


def _mark(files: bundle.Bundle, path: Path) -> dict[str, Any]:
    if bundle.BACKUP_MARK not in files:
        what = _("{name} is not a backup of Bonsai.").format(name=path.name)
        raise BonsaiError(what, _("To bring in chats from another app, choose Import chats."))
    with _refusing(path), files[bundle.BACKUP_MARK].open() as file:
        mark: dict[str, Any] = json.loads(file.read(_LARGEST_MARK))
        if mark["version"] > backup.VERSION:
            raise _too_new()
    return mark


def _too_new() -> BonsaiError:
    what = _("This backup was made by a newer version of Bonsai.")
    return BonsaiError(what, _("Install the newest version to restore it."))


def _opened(store: Path) -> sqlite3.Connection:
    try:
        return copies.open_copy(store)
    except BonsaiError as problem:
        raise _too_new() from problem


def _unpacked(files: bundle.Bundle, path: Path, scratch: Path) -> Iterator[_Step]:
    """Only the store and files named by a hash, so no name in the zip can lead elsewhere."""
    names = {name: name.removeprefix(backup.ATTACHMENTS) for name in files}
    wanted = {to: files[n] for n, to in names.items() if n == backup.STORE or _HASH.fullmatch(to)}
    done, total = 0, sum(member.size for member in wanted.values())
    require_space(scratch, total)
    for name, member in wanted.items():
        digest = hashlib.sha256()
        with (scratch / name).open("wb") as target:
            for block in _blocks(member, path):
                digest.update(block)
                done += target.write(block)
                yield _Step(_UNPACKED * done // max(done, total))
        if name not in (backup.STORE, digest.hexdigest()):
            # The zip is sound, so this file was damaged before the backup was made.
            (scratch / name).unlink()


def _blocks(member: bundle.Member, path: Path) -> Iterator[bytes]:
    with _refusing(path), member.open() as source:
        while block := source.read(backup.BLOCK):
            yield block


def _arrival(copy: sqlite3.Connection, chat_id: str) -> merging.IncomingChat:
    if not (stored := queries.load_conversation(copy, chat_id)):
        raise LookupError(chat_id)
    messages = stored.messages()
    for message in messages:
        if (parent := stored.parent(message)) and parent.id >= message.id:
            raise ValueError(f"message {message.id} comes before its parent")
        _check(message.attachments)
    # Its days in the bin begin anew, or an old backup's bin would be emptied at once.
    stored.chat.deleted = stored.chat.deleted and time.time()
    return merging.IncomingChat(
        stored.chat, messages, merging.origins_of(copy, chat_id), stored.leaf_id
    )


def _check(attachments: Iterable[Attachment]) -> None:
    if not all(_HASH.fullmatch(attachment.sha256) for attachment in attachments):
        raise ValueError("an attachment is not named by its hash")


def _move_in(attachments: Iterable[Attachment], scratch: Path, home: Home) -> int:
    """Returns how many files are neither in the backup nor here."""
    missing = 0
    for sha256 in (attachment.sha256 for attachment in attachments):
        if not (target := home.attachments / sha256).exists():
            try:
                home.attachments.mkdir(exist_ok=True)
                (scratch / sha256).replace(target)
            except FileNotFoundError:
                missing += 1
    return missing
