"""Gives a reply what it needs of the chat's long documents, before the model is asked."""

import asyncio
import contextlib
import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from bonsai_desktop.chat.conversation import Conversation
from bonsai_desktop.chat.parts import Coverage, Sources
from bonsai_desktop.chat.records import Chat, Draft, Message, Role
from bonsai_desktop.chat.reply.budget import Budget
from bonsai_desktop.chat.reply.requests import RequestBuilder
from bonsai_desktop.chat.reply.writer import OnPartOrEvent
from bonsai_desktop.chat.sources import finder, question
from bonsai_desktop.chat.sources.delivery import FEWEST_PASSAGES, Delivery
from bonsai_desktop.chat.sources.in_parts import PartReader
from bonsai_desktop.chat.sources.material import Material
from bonsai_desktop.chat.sources.meaning import Meaning
from bonsai_desktop.chat.sources.scans import ScanReader
from bonsai_desktop.chat.support import supporting
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.documents.attachments import Attachments
from bonsai_desktop.documents.index.folder import Folder
from bonsai_desktop.documents.index.passages import PASSAGE_TOKENS
from bonsai_desktop.engine.events import Progress
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.notifier import Subscriptions

# After this, a question is put to as much of a folder as has been read.
FOLDER_SECONDS = 30.0
# Pages that a question names go whole up to this many tokens, and scanned ones up to this count.
NAMED_TOKENS, NAMED_SCANS = 4_000, 3
# What is said to the model around the passages.
_FRAME_TOKENS = 80

Shared = tuple[Sequence[Attachment], Sequence[Folder]]


@dataclass(frozen=True)
class Researcher:
    budget: Budget
    files: Attachments
    # Without it, nothing is done in the background.
    meaning: Meaning | None
    scans: ScanReader
    # The files and folders that a chat has through its project.
    shared_with: Callable[[Chat], Shared]
    # Whether that model can query a long table, so that it needs no passages of it.
    calculates: Callable[[Model], bool]
    folder_seconds: float | None = FOLDER_SECONDS

    async def material(self, chat: Chat, branch: Sequence[Message], model: Model) -> Material:
        """With documents that went whole, once a summary has taken their place."""
        gone = next((m.summarised for m in reversed(branch) if m.summarised is not None), 0)
        attached = [
            a
            for at, m in enumerate(branch)
            for a in m.attachments
            if a.searched or (a.is_document and at < gone)
        ]
        if self.calculates(model):
            attached = [a for a in attached if a.read_all or not a.rows]
        files, folders = self.shared_with(chat)
        return await Material.of(self.files, [*files, *attached], folders)

    async def preview(self, chat: Chat, branch: Sequence[Message], model: Model) -> Sources | None:
        """What the last message, which is not sent yet, would be given now."""
        material = await self.material(chat, branch, model)
        try:
            await self._work_on(material)
            is_searched = not (_wants_all(branch[-1], None) or _is_about_the_reply(branch))
            if not (material.files and branch[-1].text.strip() and is_searched):
                return None
            return await self._search(material, branch, model)
        except sqlite3.Error:
            return None

    async def prepare(
        self,
        requests: RequestBuilder,
        conversation: Conversation,
        reply: Message,
        model: Model,
        on_event: OnPartOrEvent,
    ) -> None:
        chat, branch = conversation.chat, conversation.path_to(reply.parent_id)
        files, folders = self.shared_with(chat)
        has_documents = any(a.is_document for m in branch for a in m.attachments)
        if not (branch and branch[-1].role is Role.USER and (has_documents or files or folders)):
            return None

        def tell(line: str) -> None:
            reply.preparing = line
            on_event(Progress(0, 0))

        await self.budget.plan_context(model)
        await self.budget.plan_speed(model)
        self._search_what_does_not_fit(branch, model)
        try:
            for is_last_try in (False, True):
                await self._catch_up(folders, tell)
                material = await self.material(chat, branch, model)
                try:
                    await self._give(material, requests, conversation, reply, model, on_event, tell)
                    return await self._work_on(material)
                except sqlite3.Error as error:
                    if is_last_try:
                        what = _("Bonsai could not search your documents.")
                        raise BonsaiError(
                            what, _("Check that the disk has room."), details=repr(error)
                        ) from error
                    await _forget(material)
        finally:
            reply.preparing = ""

    async def _give(
        self,
        material: Material,
        requests: RequestBuilder,
        conversation: Conversation,
        reply: Message,
        model: Model,
        on_event: OnPartOrEvent,
        tell: Callable[[str], None],
    ) -> None:
        branch = conversation.path_to(reply.parent_id)
        asked, so_far = branch[-1], reply.given
        if not (material.files or material.folders or material.lost):
            if coverage := _of_whole_documents(asked, model):
                on_event(Sources((), coverage))
            return None
        wants_all = _wants_all(asked, so_far)
        if _is_about_the_reply(branch) and not wants_all:
            return None
        named = finder.narrowed(material, asked.text, by_any_name=wants_all)
        if wants_all and (own := [f for f in named.files if f.origin in asked.attachments]):
            # "Summarise this" means the file that came with it, not the whole project.
            named = named.narrowed(own)
        scans = await named.scans() if model.sees else []
        if wants_all or (question.named_pages(asked.text) and len(scans) <= NAMED_SCANS):
            for done, scan in enumerate(scans):
                line = _("Reading scanned page {number} of {count}…")
                tell(line.format(number=done + 1, count=len(scans)))
                await self.scans.read_now(scan, model)
        if not wants_all:
            tell(_("Searching…"))
            return on_event(await self._search(material, branch, model))
        room, coverage = self._room(model, branch), replace(await named.coverage(), whole=True)
        if (passages := await finder.every_passage(named, room)) is not None:
            return on_event(Sources(tuple(passages), replace(coverage, read=coverage.pages)))

        def show(notes: Sources, line: str) -> None:
            on_event(notes)
            tell(line)

        earlier = so_far.coverage if so_far else None
        has_notes = so_far and all(source.last_page for source in so_far.sources)
        if not (
            so_far and earlier and has_notes and earlier.whole and earlier.pages == coverage.pages
        ):
            so_far = Sources((), coverage)
        reader = PartReader(requests, conversation.chat, model, asked.text, room, show)
        seconds = Delivery(self.budget).seconds_to_read(model, named.tokens)
        return on_event(await reader.read(named, so_far, seconds))

    async def _search(self, material: Material, branch: Sequence[Message], model: Model) -> Sources:
        text, most = _with_page_numbers(material, branch), Delivery(self.budget).passages(model)
        named, room = finder.narrowed(material, text, by_any_name=False), self._room(model, branch)
        coverage, pages = await named.coverage(), question.named_pages(text)
        is_on_pages = any(
            n in file.pages for file in named.files for span in pages for n in span[:1]
        )
        if pages and not is_on_pages:
            absent = _("Page {number} is not among those pages.").format(number=pages[0].start)
            coverage = replace(coverage, trouble=f"{coverage.trouble} {absent}".strip())
        few = NAMED_TOKENS if is_on_pages else most * PASSAGE_TOKENS
        if (passages := await finder.every_passage(named, min(room, few))) is not None:
            return Sources(tuple(passages), replace(coverage, read=coverage.pages))
        earlier = [message.text for message in branch[:-1] if message.role is Role.USER]
        query = finder.query_for(text, earlier)
        query = await self.meaning.added_to(query, text) if self.meaning else query
        found = await finder.find(named, text, query, most, room)
        if question.asks_which_files(text):
            found[-1:] = [finder.list_of_files(material, room - finder.size_of(found[:-1]))]
        if not found and len(named.files) == 1:
            # It may say what is asked in other words, as a title page names its author.
            found = await asyncio.to_thread(finder.opening_of, named.files[0])
            return Sources(tuple(found), replace(coverage, no_match=True))
        return Sources(tuple(found), replace(coverage, no_match=not found))

    async def attribute(self, conversation: Conversation, reply: Message) -> Sources | None:
        """Where a finished reply's words stand in the documents that the model got whole."""
        branch = conversation.path_to(reply.parent_id)[reply.summarised or 0 :]
        whole = [a for m in branch for a in m.attachments if a.is_document and not a.searched]
        is_of_all = branch and question.is_about_the_whole(branch[-1].text)
        if is_of_all or reply.uses_tools or sum(len(a.chosen_pages) for a in whole) < 2:
            return None
        with contextlib.suppress(sqlite3.Error):
            material = await Material.of(self.files, whole, [])
            query = finder.query_for(reply.text, [])
            found = await finder.find(material, "", query, FEWEST_PASSAGES, NAMED_TOKENS)
            if best := await asyncio.to_thread(supporting, reply.text, found):
                return Sources(tuple(best))
        return None

    def _room(self, model: Model, branch: Sequence[Message]) -> int:
        room = Delivery(self.budget).room(model, first=len(branch) == 1)
        return room - self.budget.message(model, branch[-1]) - _FRAME_TOKENS

    def _search_what_does_not_fit(self, branch: Sequence[Message], model: Model) -> None:
        """It was sent to a model that holds more, or was imported."""
        delivery = Delivery(self.budget)
        for message in (m for m in branch if any(a.is_document for a in m.attachments)):
            draft, first = Draft(message.text, message.attachments), message is branch[0]
            if not delivery.fits(model, draft, first=first):
                message.attachments = delivery.decide(model, draft, first=first).attachments

    async def _catch_up(self, folders: Sequence[Folder], tell: Callable[[str], None]) -> None:
        def on_change() -> None:
            if left := sum(len(folder.waiting) for folder in folders):
                tell(_("Reading the folder… Files left: {count}").format(count=left))

        listening = Subscriptions()
        try:
            for folder in folders:
                listening.add(folder.changed, on_change)
            await asyncio.gather(*(folder.catch_up(self.folder_seconds) for folder in folders))
        finally:
            listening.close()

    async def _work_on(self, material: Material) -> None:
        if self.meaning:
            self.meaning.embed_soon({file.index for file in material.files})
            self.scans.read_soon(await material.scans())


def _is_about_the_reply(branch: Sequence[Message]) -> bool:
    asked = branch[-1]
    return len(branch) > 1 and not asked.attachments and question.is_about_the_reply(asked.text)


def _with_page_numbers(material: Material, branch: Sequence[Message]) -> str:
    if (text := branch[-1].text) == question.with_page_numbers(text, 2, 2):
        return text
    files = finder.narrowed(material, text, by_any_name=True).files
    before = next((m.given.sources for m in reversed(branch) if m.given and m.given.sources), ())
    last = files[0].pages[-1] if len(files) == 1 else 0
    return question.with_page_numbers(text, last, before[0].page if before else 0)


def _wants_all(asked: Message, so_far: Sources | None) -> bool:
    return (
        bool(so_far and so_far.coverage and so_far.coverage.whole)
        or any(a.read_all and a.searched for a in asked.attachments)
        or (
            question.is_about_the_whole(asked.text)
            and (bool(asked.text.strip()) or any(a.searched for a in asked.attachments))
        )
    )


def _of_whole_documents(asked: Message, model: Model) -> Coverage | None:
    if not (documents := [a for a in asked.attachments if a.is_document and not a.searched]):
        return None
    pages = sum(len(a.chosen_pages) for a in documents)
    unseen = sum(n in a.chosen_pages for a in documents for n in a.scans) * (not model.sees)
    left_out = sum(a.page_count for a in documents) - pages
    return Coverage(len(documents), pages, read=pages, pages_left_out=left_out, scans=unseen)


async def _forget(material: Material) -> None:
    """One of its indexes is lost or damaged, and all are made again."""
    for folder in material.folders:
        await folder.forget()
    for file in (f for f in material.files if isinstance(f.origin, Attachment)):
        await asyncio.to_thread(file.index.delete)
