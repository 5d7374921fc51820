"""Brings in chats from other apps, and from Bonsai's own JSON."""

import asyncio
import contextlib
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from pathlib import Path

from bonsai_desktop.chat.chats import Chats
from bonsai_desktop.chat.store import merging, queries
from bonsai_desktop.chat.store.orphans import importing
from bonsai_desktop.chat.transfer import bundle
from bonsai_desktop.chat.transfer.imported_chat import File, arranged
from bonsai_desktop.chat.transfer.inner_zips import InnerZips
from bonsai_desktop.chat.transfer.outcome import Outcome, Skip, Skipped
from bonsai_desktop.chat.transfer.reading import Reading
from bonsai_desktop.chat.transfer.threaded import on_thread
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.documents.readers.refusals import MAX_FILE_BYTES
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.downloads import OnProgress


@dataclass(frozen=True)
class _Step:
    arrival: merging.IncomingChat
    files: dict[int, list[File]]
    skipped: Skipped
    done: int
    total: int


async def import_chats(
    chats: Chats, path: Path, on_progress: OnProgress = lambda done, total: None
) -> Outcome:
    """`path` is a zip, a JSON or JSON Lines file, or a folder. Each chat is one transaction, so
    cancelling keeps those that are in, and another run brings the rest.
    """
    outcome, unread, task = Outcome(), Skipped(), asyncio.current_task()

    def is_wanted() -> bool:
        return not (task and task.cancelling())

    try:
        async with on_thread(_steps(chats.home, path, unread, is_wanted)) as steps:
            async for step in steps:
                on_progress(min(step.done, step.total), step.total)
                await _take(chats, step, outcome)
    finally:
        await asyncio.shield(chats.reload())
    outcome.skipped += unread
    return outcome


def _steps(
    home: Home, path: Path, unread: Skipped, is_wanted: Callable[[], bool]
) -> Generator[_Step, None, None]:
    zips = InnerZips(home.cache, unread, is_wanted)
    with importing(home), bundle.opened(path) as files, zips:
        if bundle.BACKUP_MARK in files:
            what = _("{name} is a backup of Bonsai.").format(name=path.name)
            raise BonsaiError(what, _("Restore it in Settings, under Your data."))
        reading, any_found = Reading(bundle.limited(zips.members(files), path), is_wanted), False
        for found in reading.chats():
            any_found = True
            yield _Step(*arranged(found), found.skipped, reading.done, reading.total)
        unread.update(reading.skipped)
    if not any_found and reading.met_claude_manifest:
        what = _("{name} only lists the files of Claude's export.").format(name=path.name)
        raise BonsaiError(what, _("Download conversations-000.zip from it, and choose that."))
    if not any_found:
        raise _nothing_in(path, unread)


def _nothing_in(path: Path, unread: Skipped) -> BonsaiError:
    if unread[Skip.TOO_LARGE]:
        what = _("A chat in {name} is too large for Bonsai.").format(name=path.name)
        return BonsaiError(what, _("Export the other chats without it."))
    if unread[Skip.ZIP]:
        what = _("A zip inside {name} is too large, too deep inside, locked or damaged.")
        return BonsaiError(what.format(name=path.name), _("Unpack it, then choose the folder."))
    what = _("{name} is damaged, or is not a file of chats.") if unread[Skip.DAMAGED] else ""
    return BonsaiError(
        (what or _("Bonsai found no chats in {name}.")).format(name=path.name),
        _(
            "Choose an export from ChatGPT, Claude, Open WebUI, LM Studio, Jan, llama.cpp "
            "or Bonsai."
        ),
    )


async def _take(chats: Chats, step: _Step, outcome: Outcome) -> None:
    arrival = step.arrival
    if not arrival.messages:
        outcome.skipped += step.skipped or Skipped([Skip.EMPTY])
        return
    wanted = await chats.database.run(merging.lacking_files, arrival) if step.files else set()
    try:
        for message in (m for m in arrival.messages if m.id in wanted):
            for file in step.files.get(message.id, ()):
                if isinstance(kept := await _keep(chats, file), Skip):
                    step.skipped[kept] += 1
                else:
                    message.attachments += (kept,)
        merged = await chats.database.run(merging.merge, arrival)
    except BaseException:
        with contextlib.suppress(BonsaiError):
            for attachment in (each for m in arrival.messages for each in m.attachments):
                await chats.release(attachment)
        raise
    outcome.count(merged)
    outcome.mended += arrival.mended
    if merged not in (merging.Merged.IN_BIN, merging.Merged.BUSY):
        outcome.skipped += step.skipped
    if arrival.mended:
        await _refresh(chats, arrival.chat.id)


async def _refresh(chats: Chats, chat_id: str) -> None:
    """Mending gives messages new ids, which an open chat must have before anything is sent."""
    conversation = await chats.conversation(chat_id)
    stored = await chats.database.run(queries.load_conversation, chat_id)
    if conversation and stored and chat_id not in chats.busy and conversation.take_in(stored):
        chats.reshaped.notify(conversation)


async def _keep(chats: Chats, file: File) -> Attachment | Skip:
    if not file.read:
        return Skip.FILE_MISSING
    if file.size > MAX_FILE_BYTES:
        return Skip.TOO_LARGE
    try:
        data = await asyncio.to_thread(file.read)
    except bundle.READ_FAULTS:
        return Skip.FILE_REFUSED
    try:
        kept = await chats.attachments.add(data, file.name)
    except BonsaiError as problem:
        # A full disk is no fault of this file.
        if isinstance(problem.__cause__, OSError) and problem.__cause__.errno:
            raise
        return Skip.FILE_REFUSED
    pages = file.page_range
    fits = len(pages) == 2 and 1 <= pages[0] <= pages[1] <= len(kept.page_tokens)
    return replace(
        kept,
        page_range=pages if fits else (),
        small_print=file.small_print,
        with_figures=file.with_figures,
        searched=file.searched and kept.is_document,
    )
