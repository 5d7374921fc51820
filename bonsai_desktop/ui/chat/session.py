"""Which chat a window shows, and its unsent draft. Nothing typed is lost between the two."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from bonsai_desktop.chat.conversation import Conversation
from bonsai_desktop.chat.records import TEMPORARY, Draft, Message
from bonsai_desktop.chat.store.queries import NEW_CHAT
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.tasks import Tasks, until_it_works
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.composer.composer import Composer
from bonsai_desktop.ui.markdown.incremental import load_parser

DRAFT_SAVE_MS = 400
# At quitting, for files that are still being read.
LAST_READ_SECONDS = 3.0


class Session(QObject):
    """The chat and the draft that one window shows."""

    switched = Signal()
    sent = Signal()
    answers_changed = Signal()
    editing_changed = Signal()

    def __init__(
        self,
        context: Context,
        composer: Composer,
        check: Callable[[], Awaitable[None]],
        own_draft: str = NEW_CHAT,
    ) -> None:
        """`check` brings the composer's obstacle up to date. `own_draft` is the id under which
        this window keeps a new chat's draft.
        """
        super().__init__(composer)
        self.conversation: Conversation | None = None
        # The message whose text the composer holds, in place of the draft.
        self.editing: Message | None = None
        self._set_aside = Draft()
        # Those of a chat that has no message yet.
        self._new_answers: dict[str, str] = {}
        self._own_draft = self._new_id = own_draft
        self._context = context
        self._chats = context.services.chats
        self._composer = composer
        self._check = check
        self._saved = Draft()
        # A message that was submitted while its files were still being read.
        self._waiting: asyncio.Task[None] | None = None
        self._adopting = Tasks(self._chats.unsaved.notify)
        self._opened = asyncio.Event()
        # Switching, sending and saving each wait for the one before.
        self._in_order = asyncio.Lock()
        self._failing = False
        self._save_timer = QTimer(self, singleShot=True, interval=DRAFT_SAVE_MS)
        self._save_timer.timeout.connect(lambda: context.start(self._save_or_keep_trying()))
        composer.changed.connect(self._on_edit)
        composer.submitted.connect(self._submit)
        composer.strip.removed.connect(lambda gone: context.start(self._release(gone)))
        self._chats.listed.listen(self._leave_if_deleted)
        self._chats.reloaded.listen(lambda: context.start(self._take_restored_draft()))
        self._chats.chat_list.purged.listen(self._on_purge)

    @property
    def chat_id(self) -> str:
        return self.conversation.chat.id if self.conversation else self._new_id

    @property
    def temporary(self) -> bool:
        return self.chat_id.startswith(TEMPORARY)

    @property
    def answers(self) -> dict[str, str]:
        return self.conversation.chat.answers if self.conversation else self._new_answers

    def set_answers(self, answers: dict[str, str]) -> None:
        if self.conversation:
            self.conversation.chat.answers = answers
            self._context.start(self._chats.set_answers(self.conversation.chat, answers))
        else:
            self._new_answers = answers
        self.answers_changed.emit()

    async def begin(self, *, on_last_chat: bool) -> None:
        """Call once the services are open. What was typed before then is kept."""
        try:
            if on_last_chat:
                self.conversation = await self._load(await self._chats.last_open())
            self._saved = await self._chats.draft(self.chat_id)
            self._composer.put_back(self._saved)
        finally:
            self._opened.set()
            self.switched.emit()

    async def open(self, chat_id: str, *, remember: bool = True) -> None:
        """NEW_CHAT and TEMPORARY each begin one. The app next starts on the chat remembered."""
        await self._opened.wait()
        async with self._in_order:
            await self._switch(chat_id)
            if remember:
                await self._chats.set_last_open(self.chat_id)

    async def open_with(self, files: Sequence[Path], prompt: str) -> None:
        """A new chat with those files, sent if there is a prompt and nothing stands in its way."""
        await self.open(NEW_CHAT)
        composer = self._composer
        if not prompt.strip():
            await self._attach(files)
            return
        async with self._in_order:
            if unsent := composer.draft:
                await self._save()
                composer.set_draft(Draft())
            readable = await self._attach(files)
            composer.put_back(Draft(prompt))
            await self._check()
            if readable and composer.obstacle.isHidden():
                await self._send(self._take_text(), keep_draft=True)
                return
            composer.put_back(unsent)
            if not readable:
                held = _("Your message has not been sent yet.")
                composer.refusals.label.setText(f"{composer.refusals.label.text()} {held}")

    async def _attach(self, files: Sequence[Path]) -> bool:
        """Changes to a model that sees if they need one, and returns whether all could be read."""
        strip, library = self._composer.strip, self._context.services.library
        self._composer.attach(files)
        readable = await strip.settled()
        model, seeing = self._context.model(), library.best_that_sees()
        to_see = any(a.scans or not a.is_document for a in strip.attachments)
        if to_see and model and not model.sees and seeing and not library.wanted:
            await library.choose(seeing)
        return readable

    async def start_over_with(self, draft: Draft) -> None:
        await self.open(TEMPORARY if self.temporary else NEW_CHAT)
        self._composer.put_back(draft)

    async def edit(self, message: Message, begun: Draft | None = None) -> None:
        self._stop_waiting()
        await self._composer.strip.settled()
        async with self._in_order:
            if not self.conversation or self.conversation.find(message.id) is not message:
                return
            self._set_aside, self.editing = self._unsent(), message
            self._composer.set_draft(
                Draft(message.text, message.attachments) if begun is None else begun
            )
            self.editing_changed.emit()

    def stop_editing(self) -> None:
        if self.editing:
            self.editing = None
            self._composer.set_draft(self._set_aside)
            self.editing_changed.emit()

    async def finish(self) -> None:
        self._stop_waiting()
        self._leave_files_to_be_read()
        await self.save_draft()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._adopting.finish(), LAST_READ_SECONDS)
        await self._adopting.cancel()
        await self.save_draft()

    async def save_draft(self) -> None:
        if self._opened.is_set():
            async with self._in_order:
                await self._save()

    def _unsent(self) -> Draft:
        """An edit that is left half done becomes part of the chat's draft."""
        draft, aside = self._composer.draft, self._set_aside
        if not self.editing:
            return draft
        if draft == Draft(self.editing.text, self.editing.attachments):
            return aside
        return Draft(
            "\n".join(filter(None, (aside.text, draft.text))), aside.attachments + draft.attachments
        )

    def _on_edit(self) -> None:
        # Not restarted while it runs, so that unbroken typing is saved too.
        if not self._save_timer.isActive():
            self._save_timer.start()
            if self._composer.draft:
                self._context.start(load_parser())

    async def _save_or_keep_trying(self) -> None:
        """A failure is told once, not at every key."""
        try:
            await self.save_draft()
        except BonsaiError:
            if not self._failing:
                self._failing = True
                self._context.start(until_it_works(self.save_draft))
                raise

    async def _take_restored_draft(self) -> None:
        await self._opened.wait()
        async with self._in_order:
            if self.editing or (stored := await self._chats.draft(self.chat_id)) == self._saved:
                return
            if self._composer.draft == self._saved:
                self._composer.set_draft(Draft())
            self._composer.put_back(stored)
            self._saved = stored

    def _leave_if_deleted(self) -> None:
        if self.conversation and self.conversation.chat.deleted:
            self._context.start(self.open(NEW_CHAT))

    def _on_purge(self, chat_ids: Sequence[str]) -> None:
        if self.chat_id in chat_ids:
            self.editing, self._saved = None, Draft()
            self._composer.set_draft(Draft())
            self._context.start(self.open(NEW_CHAT))

    def _submit(self) -> None:
        if not self._composer.strip.is_reading:
            self._context.start(self._send_in_order(self._take_text()))
        elif not self._waiting:
            self._waiting = self._context.tasks.start(self._send_once_read())

    async def _send_once_read(self) -> None:
        """The text stays in the box until then."""
        composer = self._composer
        composer.waiting.show_text(_("It will be sent once its files are read."))
        try:
            readable = await composer.strip.settled()
        finally:
            self._waiting = None
            composer.waiting.hide()
        if readable:
            self._submit()

    def _stop_waiting(self) -> None:
        if self._waiting:
            self._waiting.cancel()
            self._waiting = None

    def _take_text(self) -> str:
        text = self._composer.editor.toPlainText()
        self._composer.editor.clear()
        return text

    async def _send_in_order(self, text: str) -> None:
        await self._opened.wait()
        async with self._in_order:
            await self._send(text, keep_draft=False)

    async def _send(self, text: str, *, keep_draft: bool) -> None:
        composer = self._composer
        await load_parser()
        if composer.strip.chips:
            await self._check()
        if composer.strip.is_reading or not composer.obstacle.isHidden():
            composer.put_back(Draft(text))
            return
        if not (draft := Draft(text, composer.strip.attachments)):
            return
        composer.strip.set_attachments(())
        try:
            await self._store(draft, keep_draft=keep_draft)
        except BonsaiError:
            composer.put_back(draft)
            raise
        self.sent.emit()

    async def _store(self, draft: Draft, *, keep_draft: bool) -> None:
        if self.editing and self.conversation:
            await self._chats.edit(self.conversation, self.editing, draft)
            self.stop_editing()
            return
        conversation = await self._chats.send(
            self.conversation,
            draft,
            keep_draft=keep_draft,
            answers=self._new_answers,
            new_id=self._new_id,
        )
        self._saved = Draft()
        if conversation is not self.conversation:
            self.conversation, self._new_answers = conversation, {}
            self.switched.emit()
            await self._chats.set_last_open(self.chat_id)

    async def _load(self, chat_id: str) -> Conversation | None:
        if conversation := await self._chats.conversation(chat_id):
            await load_parser()
        return conversation

    async def _switch(self, chat_id: str) -> None:
        new_id = TEMPORARY * (chat_id == TEMPORARY) + self._own_draft
        if self.chat_id == (new_id if chat_id in (NEW_CHAT, TEMPORARY) else chat_id):
            return
        self._stop_waiting()
        conversation = await self._load(chat_id)
        draft = await self._chats.draft(chat_id if conversation else new_id)
        await self._save()
        self._leave_files_to_be_read()
        self.conversation, self._new_id, self._saved, self.editing = (
            conversation,
            new_id,
            draft,
            None,
        )
        self._composer.strip.temporary = self.temporary
        self._composer.set_draft(draft)
        self._composer.refusals.hide()
        self.switched.emit()

    def _leave_files_to_be_read(self) -> None:
        for reading in self._composer.strip.hand_over_reading():
            self._adopting.start(self._adopt(self.chat_id, reading))

    async def _adopt(self, chat_id: str, reading: asyncio.Task[Attachment | None]) -> None:
        """A file joins the draft that it was meant for, wherever the person has gone meanwhile."""
        if attachment := await reading:
            async with self._in_order:
                if chat_id == self.chat_id:
                    self._composer.strip.restore((attachment,))
                else:
                    draft = await self._chats.draft(chat_id)
                    await self._chats.save_draft(
                        chat_id, Draft(draft.text, (*draft.attachments, attachment))
                    )

    async def _save(self) -> None:
        while (draft := self._unsent()) != self._saved:
            await self._chats.save_draft(self.chat_id, draft)
            self._saved = draft
        self._failing = False

    async def _release(self, attachment: Attachment) -> None:
        await self.save_draft()
        await self._chats.release(attachment)
