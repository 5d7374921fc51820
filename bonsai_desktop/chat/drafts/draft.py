"""One chat's draft. Whatever is typed into it, and whenever it is sent, it stays that chat's."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from bonsai_desktop.chat.chats import Chats, new_chat
from bonsai_desktop.chat.conversation import Conversation
from bonsai_desktop.chat.drafts.autosave import Autosave
from bonsai_desktop.chat.drafts.check import DraftChecker, LongDocuments, Obstacle
from bonsai_desktop.chat.drafts.content import Attachable, Content, DraftFile, joined
from bonsai_desktop.chat.drafts.unsent import Unsent
from bonsai_desktop.chat.records import TEMPORARY, Chat, Draft, Message, Role
from bonsai_desktop.chat.reply_runner import ReplySetup
from bonsai_desktop.chat.store.queries import EDIT, is_new_chat
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.models.library import Library
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.errors import BonsaiError, Remedy
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.notifier import Notifier
from bonsai_desktop.system.tasks import Tasks
from bonsai_desktop.tools.web.read import WebPage


@dataclass(frozen=True)
class DraftServices:
    """What all drafts share."""

    chats: Chats
    library: Library
    checker: DraftChecker
    tasks: Tasks
    # Set once the store and the library are open. Typing may begin before.
    ready: asyncio.Event = field(default_factory=asyncio.Event)
    changed: Notifier[["ChatDraft"]] = field(default_factory=Notifier)
    sent: Notifier[["ChatDraft"]] = field(default_factory=Notifier)


class ChatDraft:
    """Every change is made at once. Loading, sending and saving follow, one after the other."""

    def __init__(self, draft_id: str, services: DraftServices) -> None:
        # Its chat's id. A new chat's draft has one of its own until its first message is stored.
        self.id = draft_id
        self.conversation: Conversation | None = None
        self.is_loaded = False
        # Its chat has been deleted for good.
        self.is_gone = False
        # Why files were left out, until the person has seen that.
        self.refusals: list[BonsaiError] = []
        # Those of them that are folders, for which a project is offered.
        self.folders: dict[BonsaiError, Path] = {}
        # And those that are recordings, for which the speech model is offered.
        self.recordings: dict[BonsaiError, Path] = {}
        self._services, self._chats = services, services.chats
        self._unsent = Unsent()
        # The chat to be, which holds a new chat's settings and model.
        self._new_chat = new_chat(draft_id, {})
        # The draft that took over this one's id while its first message was being stored.
        self._successor: ChatDraft | None = None
        # By id, what the store holds; None if it holds what another draft left.
        self._stored: dict[str, Draft | None] = {}
        # The files that it has had since it was last saved.
        self._had: set[str] = set()
        self._in_order = asyncio.Lock()
        self._autosave = Autosave(services.tasks, services.chats.unsaved.notify)
        self._waiting: asyncio.Task[None] | None = None
        self._last_send: asyncio.Task[None] | None = None

    # What it is.

    @property
    def content(self) -> Content:
        """What a composer shows, and what `submit` sends. Change it through the methods below."""
        return self._unsent.shown

    @property
    def is_new(self) -> bool:
        return is_new_chat(self.id)

    @property
    def has_its_id(self) -> bool:
        """False once another draft may stand for that id."""
        return not (self.is_gone or self._successor)

    @property
    def chat(self) -> Chat:
        if self.conversation:
            return self.conversation.chat
        return self._chats.chat_list.find(self.id) or self._new_chat

    @property
    def temporary(self) -> bool:
        return self.id.startswith(TEMPORARY)

    @property
    def editing(self) -> Message | None:
        return self.conversation.find(self.content.editing) if self.conversation else None

    @property
    def edited_reply(self) -> Message | None:
        """It is edited in its place, takes no files, and is saved without asking a model."""
        return self._reply_edited_in(self.content)

    @property
    def can_undo_cancel(self) -> bool:
        return self._unsent.cancelled is not None

    @property
    def is_waiting(self) -> bool:
        """Whether it is to be sent once its files are read."""
        return self._waiting is not None

    @property
    def is_sending(self) -> bool:
        return bool(self._unsent.sending)

    @property
    def all_files(self) -> list[DraftFile]:
        """Also those that are not on show."""
        return self._unsent.files

    def history(self) -> list[Message]:
        """The messages that it comes after."""
        return self.conversation.path_to(self._parent_id(self.content)) if self.conversation else []

    def model(self) -> Model | None:
        with contextlib.suppress(BonsaiError):
            return self._services.library.for_chat(self.chat.model)
        return None

    def obstacle(self) -> Obstacle | None:
        return self._obstacle_to(self.content, self.model())

    def long_documents(self) -> LongDocuments | None:
        model, first = self.model(), self._parent_id(self.content) is None
        checker, draft = self._services.checker, self.content.as_draft()
        return checker.long_documents(model, draft, first=first) if model else None

    def delivered(self) -> Draft:
        """With those documents marked that would be searched."""
        model, first = self.model(), self._parent_id(self.content) is None
        delivery, draft = self._services.checker.delivery, self.content.as_draft()
        return delivery.decide(model, draft, first=first) if model else draft

    # Changing it.

    def set_text(self, text: str) -> None:
        if text != self.content.text:
            self._chats.scans.give_way()
            self.content.text = text
            self._on_change()

    def attach(self, sources: Iterable[Attachable]) -> None:
        self.refusals = []
        self._begin_reading(self._unsent.own if self.edited_reply else self.content, sources)
        self._on_change()

    def remove(self, file: DraftFile) -> None:
        if file in self.content.files:
            file.stop_reading()
            self.content.files.remove(file)
            self._on_change()

    def remove_all(self) -> None:
        """Its files."""
        for file in self.content.files:
            file.stop_reading()
        self.content.files = []
        self._on_change()

    def change(self, old: Attachment, new: Attachment) -> None:
        """For another choice of pages, or of small print."""
        if file := next((file for file in self.content.files if file.attachment is old), None):
            file.attachment = new
            self._on_change()

    def choose_early(self, file: DraftFile, pages: range) -> None:
        """Takes those of a long document's first pages, and does not wait for the rest."""
        if file.attachment:
            self.change(file.attachment, replace(file.attachment, page_range=(pages[0], pages[-1])))
        elif file.path and file in self.content.files:
            file.stop_reading()
            files = self._chats.attachments
            reading = file.read(file.path, files, temporary=self.temporary, pages=pages)
            file.reading = self._services.tasks.start(reading)

    def put_back(self, draft: Draft) -> None:
        """In front of what is on show."""
        self.content.text = joined([Content(draft.text), self.content]).text
        self.content.files[:0] = Content.of(draft).files
        self._on_change()

    def clear(self) -> None:
        """What is on show."""
        self.content.text = ""
        self.remove_all()

    def absorb(self, other: "ChatDraft") -> None:
        """Takes over what was typed and attached there."""
        moved, other._unsent.own = other._unsent.own, Content()
        self._unsent.own = joined([self._unsent.own, moved])
        self.refusals, other.refusals = self.refusals + other.refusals, []
        self.folders |= other.folders
        self.recordings |= other.recordings
        for file in moved.files:
            file.on_read = self._on_read
        if moved or self.refusals:
            self._on_change()
            other._on_change()

    def dismiss_refusals(self) -> None:
        self.refusals = []
        self._services.changed.notify(self)

    def set_answers(self, answers: Mapping[str, str]) -> None:
        self.chat.answers = dict(answers)
        if not self.is_new:
            self._services.tasks.start(self._chats.set_answers(self.chat, answers))
        self._services.changed.notify(self)

    def choose(self, model: Model) -> None:
        self.chat.model = model.name
        if not self.is_new:
            self._services.tasks.start(self._chats.chat_list.store(self.chat))
        self._on_change()

    def edit(self, message: Message) -> None:
        """The chat's own draft waits meanwhile. Another edit that was half done joins it."""
        is_own = self.conversation and self.conversation.find(message.id) is message
        if is_own and message is not self.editing:
            self._begin_edit(Content.of(Draft(message.text, message.attachments, message.id)))

    def cancel_edit(self) -> None:
        if (edit := self._unsent.edit) is not None:
            self._stop_waiting()
            self._unsent.cancelled = edit if self._is_edit_changed() else None
            self._unsent.edit = None
            self._on_change()

    def undo_cancel(self) -> None:
        if (cancelled := self._unsent.cancelled) is not None:
            self._begin_edit(cancelled)

    def leave(self) -> None:
        """The person has gone elsewhere. Files go on being read, but nothing more is sent."""
        unsent = _("You left while its files were being read, so this was not sent.")
        self.refusals = [BonsaiError(unsent)] * self.is_waiting
        self._stop_waiting()
        # The window leaves a draft that is gone whenever it hears of it.
        if not self.is_gone:
            self._services.changed.notify(self)
        if (cancelled := self._unsent.cancelled) is not None:
            for file in cancelled.files:
                file.stop_reading()
            self._unsent.cancelled = None
            self._on_change()

    def erase(self) -> None:
        """Its chat is being deleted for good, or everything is."""
        self._stop_waiting()
        for file in self.all_files:
            file.stop_reading()
        self._unsent, self._new_chat, self.refusals = Unsent(), new_chat(self.id, {}), []
        self.is_gone = not self.is_new
        self._on_change()

    # Sending it.

    async def files_read(self) -> bool:
        """Waits for those on show, and returns whether all of them could be read."""
        readable = True
        while unread := self.content.unread:
            await asyncio.wait(readings := [file.reading for file in unread if file.reading])
            if readings != [file.reading for file in unread if file.reading]:
                continue
            readable = readable and all(file.attachment for file in unread)
            if any(file in self.content.unread for file in unread):
                return False
        return readable

    def submit(self) -> None:
        """Sends what is on show, with the chat's model and settings as they are now."""
        if self.is_gone or not self.content:
            return
        self.refusals = []
        if self.content.unread:
            self._waiting = self._waiting or self._services.tasks.start(self._submit_once_read())
        elif not self.obstacle():
            setup = self._set_up() if self._services.ready.is_set() else None
            self._stop_waiting()
            self._unsent.sending.append(content := self._unsent.take_shown())
            self._unsent.cancelled = None
            self._last_send = self._services.tasks.start(self._send(content, setup))
        self._on_change()

    # Storing it.

    async def load(self) -> None:
        async with self._turn():
            pass

    async def save(self) -> None:
        """Also waits for what was submitted before."""
        if self._last_send:
            await asyncio.wait([self._last_send])
        async with self._turn():
            await self._save()

    async def take_in_stored(self) -> None:
        """After the store was changed from outside, by a restore or a recovery."""
        async with self._turn():
            if not self.has_its_id:
                return
            stored, own = await self._chats.draft(self.id), self._unsent.own
            self._stored[self.id + EDIT] = await self._chats.draft(self.id + EDIT)
            known, self._stored[self.id] = self._stored.get(self.id, Draft()), stored
            is_news = stored.text not in own.text or {*stored.attachments} - {*own.attachments}
            if stored != known and is_news:
                # A restore has merged what the store held, so that must not come twice.
                if known and own.text == known.text and known.text in stored.text:
                    own.text = ""
                own.files = [f for f in own.files if f.attachment not in stored.attachments]
                self._unsent.put_back(Content.of(stored))
            self._keep_edit_if_possible()
            self._on_change()

    def hand_on_id(self) -> "ChatDraft":
        """For another new chat, while this one's first message is still being stored."""
        self._successor = fresh = ChatDraft(self.id, self._services)
        fresh.is_loaded, fresh._stored = self.is_loaded, {self.id: None}
        fresh._on_change()
        return fresh

    @contextlib.asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        async with self._in_order:
            await self._services.ready.wait()
            if not (self.is_loaded or self.is_gone):
                await self._load()
            yield

    async def _load(self) -> None:
        conversation = None if self.is_new else await self._chats.conversation(self.id)
        rows = {i: await self._chats.draft(i) for i in (self.id, self.id + EDIT)}
        self.conversation, self.is_loaded = conversation, True
        self.is_gone = self.is_gone or not (conversation or self.is_new)
        if self.has_its_id:
            self._stored = dict(rows)
            is_typing = bool(self.content) or self.is_sending
            for stored in rows.values():
                self._unsent.put_back(self._read_again(stored))
            # What was typed meanwhile must not vanish behind an edit.
            if is_typing:
                self._unsent.give_up_edit()
            self._keep_edit_if_possible()
        self._on_change()

    def _read_again(self, stored: Draft) -> Content:
        """With the files that were still being read when the app ended."""
        content, places = Content.of(stored), [Path(place) for place in stored.unread]
        self._begin_reading(content, [place for place in places if place.is_absolute()])
        what = _("{name} was still being read when Bonsai closed.")
        for name in (str(place) for place in places if not place.is_absolute()):
            self.refusals.append(BonsaiError(what.format(name=name), _("Attach it again.")))
        return content

    async def _save(self) -> None:
        for at, ending in enumerate(("", EDIT)):
            draft, row = self._unsent.to_store()[at], self.id + ending
            if self.has_its_id and draft != self._stored.get(row, Draft()):
                await self._chats.save_draft(row, draft)
                self._stored[row] = draft
        dropped = self._had - self._hashes()
        await self._chats.chat_list.release(list(dropped))
        self._had -= dropped - self._hashes()

    def _set_up(self) -> ReplySetup:
        return self._chats.set_up_reply(self.chat, self.model())

    async def _submit_once_read(self) -> None:
        readable = await self.files_read()
        self._waiting = None
        if readable:
            self.submit()
        self._services.changed.notify(self)

    async def _send(self, content: Content, setup: ReplySetup | None) -> None:
        try:
            async with self._turn():
                setup = setup or self._set_up()
                model = setup.model if isinstance(setup.model, Model) else None
                draft, checker = content.as_draft(), self._services.checker
                if model and content.files:
                    await checker.measure(model, draft)
                if model and not self._reply_edited_in(content):
                    draft = await checker.as_sent(
                        model,
                        draft,
                        self._chats.attachments,
                        first=self._parent_id(content) is None,
                        temporary=self.temporary,
                    )
                    self._had |= {attached.sha256 for attached in draft.attachments}
                # It may have been erased meanwhile.
                if content in self._unsent.sending and not self._obstacle_to(content, model):
                    await self._store(content, draft, setup)
        finally:
            if content in self._unsent.sending:
                self._unsent.sending.remove(content)
                self._unsent.put_back(content)
                if self._successor:
                    self._successor.absorb(self)
            self._on_change()

    async def _store(self, content: Content, draft: Draft, setup: ReplySetup) -> None:
        if self.is_gone:
            return
        conversation, unsent = self.conversation or Conversation(self._new_chat), self._unsent
        row = None if self._successor else self.id + EDIT * bool(content.editing)
        await self._chats.submit(conversation, draft, setup, row)
        unsent.sending.remove(content)
        if row is not None:
            self._stored[row] = Draft()
        if self.is_new and unsent is self._unsent:
            self.id, self.conversation, self._successor = conversation.chat.id, conversation, None
        self._services.changed.notify(self)
        self._services.sent.notify(self)
        await self._save()

    def _parent_id(self, content: Content) -> int | None:
        if not self.conversation:
            return None
        edited = self.conversation.find(content.editing)
        return edited.parent_id if edited else self.conversation.leaf_id

    def _reply_edited_in(self, content: Content) -> Message | None:
        edited = self.conversation.find(content.editing) if self.conversation else None
        return edited if edited and edited.role is Role.ASSISTANT else None

    def _obstacle_to(self, content: Content, model: Model | None) -> Obstacle | None:
        if not model or self._reply_edited_in(content):
            return None
        first = self._parent_id(content) is None
        return self._services.checker.obstacle(model, content.as_draft(), first=first)

    def _begin_reading(self, content: Content, sources: Iterable[Attachable]) -> None:
        for source in sources:
            path = source.absolute() if isinstance(source, Path) else None
            address = source.address if isinstance(source, WebPage) else ""
            file = DraftFile(source.name, path=path, on_read=self._on_read, address=address)
            reading = file.read(source, self._chats.attachments, temporary=self.temporary)
            file.reading = self._services.tasks.start(reading)
            content.files.append(file)

    def _on_read(self, file: DraftFile, problem: BonsaiError | None) -> None:
        if problem:
            self.refusals.append(problem)
            if problem.remedy is Remedy.PROJECT and file.path:
                self.folders[problem] = file.path
            elif problem.remedy is Remedy.GET_SPEECH_MODEL and file.path:
                self.recordings[problem] = file.path
            for content in (c for c in self._unsent.contents if file in c.files):
                content.files.remove(file)
        self._on_change()

    def _begin_edit(self, content: Content) -> None:
        self._stop_waiting()
        if self._is_edit_changed():
            self._unsent.give_up_edit()
        self._unsent.edit, self._unsent.cancelled = content, None
        self._on_change()

    def _is_edit_changed(self) -> bool:
        if not (message := self.editing):
            return False
        return self.content.as_draft() != Draft(message.text, message.attachments, message.id)

    def _keep_edit_if_possible(self) -> None:
        if not self.editing:
            self._unsent.give_up_edit()

    def _stop_waiting(self) -> None:
        if self._waiting:
            self._waiting.cancel()
            self._waiting = None

    def _hashes(self) -> set[str]:
        return {file.attachment.sha256 for file in self.all_files if file.attachment}

    def _on_change(self) -> None:
        if self.is_new and not self.is_sending:
            # A new chat follows the latest choice of model only until its message is begun.
            model = self.model() if self.content else None
            self._new_chat.model = (self._new_chat.model or model.name) if model else ""
        self._had |= self._hashes()
        self._autosave.soon(self.save)
        self._services.changed.notify(self)
