"""Which chat a window shows, and its unsent draft. Nothing typed is lost between the two."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from bonsai_desktop.chat.conversation import Conversation
from bonsai_desktop.chat.records import Attachment, Draft
from bonsai_desktop.chat.store.queries import NEW_CHAT
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.composer.composer import Composer
from bonsai_desktop.ui.context import Context

DRAFT_SAVE_MS = 400


class Session(QObject):
    switched = Signal()
    sent = Signal()
    answers_changed = Signal()

    def __init__(self, context: Context, composer: Composer) -> None:
        super().__init__(composer)
        self.conversation: Conversation | None = None
        # Those of a chat that has no message yet.
        self._new_answers: dict[str, str] = {}
        self._context = context
        self._chats = context.services.chats
        self._composer = composer
        self._saved = Draft()
        self._opened = asyncio.Event()
        # Switching, sending and saving each wait for the one before.
        self._in_order = asyncio.Lock()
        self._save_timer = QTimer(self, singleShot=True, interval=DRAFT_SAVE_MS)
        self._save_timer.timeout.connect(lambda: context.start(self.save_draft()))
        composer.changed.connect(self._on_edit)
        composer.submitted.connect(self._submit)
        composer.tray.removed.connect(lambda gone: context.start(self._release(gone)))

    @property
    def chat_id(self) -> str:
        return self.conversation.chat.id if self.conversation else NEW_CHAT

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
                self.conversation = await self._chats.conversation(await self._chats.last_open())
            self._saved = await self._chats.draft(self.chat_id)
            self._composer.put_back(self._saved)
        finally:
            self._opened.set()
            self.switched.emit()

    async def open(self, chat_id: str) -> None:
        await self._opened.wait()
        async with self._in_order:
            await self._switch(chat_id)

    async def open_with(self, files: Sequence[Path], prompt: str) -> None:
        """A new chat with those files, sent if there is a prompt and nothing stands in its way."""
        await self._opened.wait()
        composer, library = self._composer, self._context.services.library
        async with self._in_order:
            await self._switch(NEW_CHAT)
            unsent = composer.draft if prompt.strip() else Draft()
            if unsent:
                await self._save()
                composer.set_draft(Draft())
            composer.attach(files)
            readable = await composer.tray.settled()
            model, seeing = self._context.model(), library.best_that_sees()
            if composer.tray.chips and model and not model.sees and seeing and not library.wanted:
                await library.choose(seeing)
            composer.put_back(Draft(prompt))
            if prompt.strip() and readable and composer.obstacle.isHidden():
                await self._send(self._take_text(), keep_draft=True)
            else:
                composer.put_back(unsent)
                if prompt.strip() and not readable:
                    held = _("Your message has not been sent yet.")
                    composer.refusals.label.setText(f"{composer.refusals.label.text()} {held}")

    async def start_over_with(self, draft: Draft) -> None:
        await self.open(NEW_CHAT)
        self._composer.put_back(draft)

    async def save_draft(self) -> None:
        if self._opened.is_set():
            async with self._in_order:
                await self._save()

    def _on_edit(self) -> None:
        # Not restarted while it runs, so that unbroken typing is saved too.
        if not self._save_timer.isActive():
            self._save_timer.start()

    def _submit(self) -> None:
        self._context.start(self._send_in_order(self._take_text()))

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
        if not await composer.tray.settled() or not composer.obstacle.isHidden():
            composer.put_back(Draft(text))
            return
        if not (draft := Draft(text, composer.tray.attachments)):
            return
        composer.tray.set_attachments(())
        try:
            conversation = await self._chats.send(
                self.conversation, draft, keep_draft=keep_draft, answers=self._new_answers
            )
        except BonsaiError:
            composer.put_back(draft)
            raise
        self._saved = Draft()
        if conversation is not self.conversation:
            self.conversation, self._new_answers = conversation, {}
            self.switched.emit()
            await self._chats.set_last_open(self.chat_id)
        self.sent.emit()

    async def _switch(self, chat_id: str) -> None:
        if chat_id == self.chat_id:
            return
        await self._composer.tray.settled()
        conversation = await self._chats.conversation(chat_id)
        draft = await self._chats.draft(chat_id if conversation else NEW_CHAT)
        await self._save()
        self._composer.set_draft(draft)
        self.conversation, self._saved = conversation, draft
        self._composer.refusals.hide()
        self.switched.emit()
        await self._chats.set_last_open(self.chat_id)

    async def _save(self) -> None:
        while (draft := self._composer.draft) != self._saved:
            await self._chats.save_draft(self.chat_id, draft)
            self._saved = draft

    async def _release(self, attachment: Attachment) -> None:
        await self.save_draft()
        await self._chats.release(attachment)
