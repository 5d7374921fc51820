"""Which chat a window shows. Its composer is given that chat's draft in the same moment."""

from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from bonsai_desktop.chat.conversation import Conversation
from bonsai_desktop.chat.drafts.draft import ChatDraft
from bonsai_desktop.chat.records import PROJECT, TEMPORARY, Draft, Message
from bonsai_desktop.chat.store.queries import NEW_CHAT
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.composer.composer import Composer
from bonsai_desktop.ui.markdown.incremental import load_parser

# While a chat loads, the one before stays on screen this long, rather than blink.
BLANK_AFTER_MS = 150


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
        self.own_draft = own_draft
        # Whether the app may next start on this window's chat.
        self.remembers = True
        self._context = context
        self._chats, self._drafts = context.services.chats, context.services.drafts
        self._composer = composer
        self._check = check
        # Takes what is typed before the app has found out which chat to show.
        self._first_draft: ChatDraft | None = composer.chat_draft
        context.draft = composer.chat_draft
        # As the signals last told them.
        self._conversation: Conversation | None = None
        self._editing: tuple[Message | None, bool] = (None, False)
        self._blank = QTimer(self, singleShot=True, interval=BLANK_AFTER_MS)
        self._blank.timeout.connect(self._tell_switched)
        composer.submitted.connect(lambda: self.draft.submit())
        for early in (composer.typed, self.sent):
            early.connect(lambda: context.start(load_parser()))
        context.listen(self._drafts.changed, self._on_change)
        context.listen(self._drafts.sent, self._on_sent)
        context.listen(self._chats.listed, self._leave_if_deleted)
        context.listen(self._chats.projects.changed, self._leave_if_deleted)

    @property
    def draft(self) -> ChatDraft:
        return self._composer.chat_draft

    @property
    def conversation(self) -> Conversation | None:
        """None in a new chat, and while a chat is being loaded."""
        return self.draft.conversation

    @property
    def chat_id(self) -> str:
        if self.draft.is_new and not self.draft.chat.project:
            return TEMPORARY * self.temporary + self.own_draft
        return self.draft.id

    @property
    def temporary(self) -> bool:
        return self.draft.temporary

    @property
    def editing(self) -> Message | None:
        return self.draft.editing

    @property
    def answers(self) -> dict[str, str]:
        return self.draft.chat.answers

    def set_answers(self, answers: dict[str, str]) -> None:
        self.draft.set_answers(answers)
        self.answers_changed.emit()

    async def begin(self, *, on_last_chat: bool) -> None:
        """Call once the services are open. What was typed before then is kept."""
        chat_id = NEW_CHAT
        try:
            chat_id = await self._chats.last_open() if on_last_chat else NEW_CHAT
        finally:
            if self._first_draft and self.draft.is_new and not self.draft.is_sending:
                (draft := self._draft_of(chat_id)).absorb(self.draft)
                self._show(draft)
        await self._load(self.draft)

    def switch(self, chat_id: str, *, remember: bool = True) -> None:
        """NEW_CHAT and TEMPORARY each begin one. The app next starts on the chat remembered."""
        self._show(draft := self._draft_of(chat_id))
        self._context.start(self._load(draft))
        if remember and self.remembers:
            self._context.start(self._chats.set_last_open(self.chat_id))

    async def open(self, chat_id: str, *, remember: bool = True) -> None:
        """Like `switch`, and returns once the chat is loaded."""
        self._show(draft := self._draft_of(chat_id))
        await self._load(draft)
        if remember and self.remembers and draft is self.draft:
            await self._chats.set_last_open(self.chat_id)

    async def open_with(self, files: Sequence[Path], prompt: str) -> None:
        """A new chat with those files, sent if there is a prompt and nothing stands in its way."""
        # What is unsent in the usual new chat must not go along with a prompt.
        self._show(
            draft := self._drafts.another_new() if prompt.strip() else self._draft_of(NEW_CHAT)
        )
        draft.put_back(Draft(prompt.strip() and prompt))
        draft.attach(files)
        await self._load(draft)
        readable = await draft.files_read()
        self._choose_model_that_sees(draft)
        if not prompt.strip():
            return
        await load_parser()
        await self._check()
        if readable:
            draft.submit()
            await draft.save()
        elif draft.refusals:
            *others, last = draft.refusals
            advice = f"{last.advice} {_('Your message has not been sent yet.')}"
            draft.refusals = [*others, BonsaiError(last.what, advice)]
        if draft.is_new:
            (usual := self._draft_of(NEW_CHAT)).absorb(draft)
            if draft is self.draft:
                self.switch(NEW_CHAT)
            await usual.load()

    async def start_over_with(self, draft: Draft) -> None:
        self.switch(TEMPORARY if self.temporary else PROJECT + self.draft.chat.project)
        self.draft.put_back(draft)

    async def save_draft(self) -> None:
        if self._drafts.is_open:
            await self.draft.save()

    async def finish(self) -> None:
        self.draft.leave()
        await self.save_draft()

    def _draft_of(self, chat_id: str) -> ChatDraft:
        project = self._chats.projects.find(chat_id.removeprefix(PROJECT))
        if project or self._chats.chat_list.find(chat_id):
            return self._drafts.get(chat_id)
        return self._drafts.get(TEMPORARY * (chat_id == TEMPORARY) + self.own_draft)

    def _show(self, draft: ChatDraft) -> None:
        if draft is self.draft:
            return
        early, self._first_draft = self._first_draft, None
        if early and early.is_new and not early.is_sending and early.content:
            self._draft_of(NEW_CHAT).absorb(early)
        self.draft.leave()
        self._context.draft = draft
        self._composer.show_draft(draft)
        self._context.model_changed.notify()
        if draft.is_new or draft.is_loaded:
            self._tell_switched()
        else:
            self._blank.start()

    async def _load(self, draft: ChatDraft) -> None:
        if not draft.is_new:
            await load_parser()
        await draft.load()

    def _choose_model_that_sees(self, draft: ChatDraft) -> None:
        library = self._context.services.library
        model, seeing = draft.model(), library.best_that_sees()
        to_see = any(a.scans or not a.is_document for a in draft.content.attachments)
        if to_see and model and not model.sees and seeing and not library.wanted:
            draft.choose(seeing)
            self._context.start(library.choose(seeing))

    def _tell_switched(self) -> None:
        self._blank.stop()
        self._conversation = self.conversation
        self._editing = self.editing, self.draft.can_undo_cancel
        self.switched.emit()

    def _on_change(self, draft: ChatDraft) -> None:
        if draft is not self.draft:
            return
        if draft.is_gone:
            self.switch(TEMPORARY if draft.temporary else NEW_CHAT)
            self.draft.absorb(draft)
        elif draft.conversation and draft.conversation is not self._conversation:
            self._tell_switched()
        elif self._editing != (editing := (draft.editing, draft.can_undo_cancel)):
            self._editing = editing
            self.editing_changed.emit()

    def _on_sent(self, draft: ChatDraft) -> None:
        if draft is self.draft:
            self.sent.emit()
        if draft is self.draft and self.remembers:
            self._context.start(self._chats.set_last_open(self.chat_id))

    def _leave_if_deleted(self) -> None:
        chat = self.draft.chat
        is_orphan = (
            self.draft.is_new and chat.project and not self._chats.projects.find(chat.project)
        )
        if chat.deleted or is_orphan:
            self.switch(NEW_CHAT)
