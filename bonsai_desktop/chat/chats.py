"""All chats, and what a person can do with one."""

import asyncio
import os
import time
import uuid
import weakref
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from bonsai_desktop.chat.answers import build_request, layered, read_answers
from bonsai_desktop.chat.attachments import Attachments
from bonsai_desktop.chat.conversation import Conversation
from bonsai_desktop.chat.prompt import messages_for
from bonsai_desktop.chat.records import Attachment, Chat, Draft, Message, Role, State
from bonsai_desktop.chat.store import queries
from bonsai_desktop.chat.store.database import Database
from bonsai_desktop.chat.turn import Turn
from bonsai_desktop.engine.events import OnEvent
from bonsai_desktop.engine.manager import Engine
from bonsai_desktop.models.library import Library
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.notifier import Notifier
from bonsai_desktop.system.settings import Settings
from bonsai_desktop.system.tasks import Tasks

TITLE_LENGTH = 80
_LAST_OPEN = "last_open"


class Chats:
    def __init__(self, home: Home, settings: Settings, library: Library, engine: Engine) -> None:
        # The most recently used first.
        self.all: list[Chat] = []
        self.attachments = Attachments(home)
        self.listed: Notifier[[]] = Notifier()
        # Its branch on show has other messages now.
        self.reshaped: Notifier[[Conversation]] = Notifier()
        self.reply_changed: Notifier[[Conversation, Message]] = Notifier()
        self.unsaved: Notifier[[BonsaiError]] = Notifier()
        self._settings = settings
        self._library = library
        self._engine = engine
        self.database = Database(home.store)
        # One object for each chat in use, so that a reply goes on while another chat is shown.
        self._in_use: weakref.WeakValueDictionary[str, Conversation] = weakref.WeakValueDictionary()
        self._turns: defaultdict[str, dict[Turn, asyncio.Task[None]]] = defaultdict(dict)
        self._tasks = Tasks(self.unsaved.notify)

    async def open(self) -> None:
        await self.database.run(queries.mark_interrupted)
        self.all = await self.database.run(queries.list_chats)
        self.listed.notify()

    async def reload(self) -> None:
        """After the store was changed from outside this class, as by an import."""
        self.all = await self.database.run(queries.list_chats)
        self.listed.notify()

    async def close(self) -> None:
        for turns in self._turns.values():
            for turn, task in turns.items():
                turn.ending = State.INTERRUPTED
                task.cancel()
        await self._tasks.finish()
        await self.database.close()

    async def conversation(self, chat_id: str) -> Conversation | None:
        if not (found := self._in_use.get(chat_id)):
            found = await self.database.run(queries.load_conversation, chat_id)
        return self._in_use.setdefault(chat_id, found) if found else None

    async def last_open(self) -> str:
        """The chat to start on: a new one only if something was left unsent in it."""
        chat_id = await self.database.run(queries.recall, _LAST_OPEN)
        if chat_id or not self.all or await self.draft(queries.NEW_CHAT):
            return chat_id
        return self.all[0].id

    async def set_last_open(self, chat_id: str) -> None:
        await self.database.run(queries.remember, _LAST_OPEN, chat_id)

    async def draft(self, chat_id: str) -> Draft:
        return await self.database.run(queries.load_draft, chat_id)

    async def save_draft(self, chat_id: str, draft: Draft) -> None:
        await self.database.run(queries.save_draft, chat_id, _storable(draft))

    async def release(self, attachment: Attachment) -> None:
        """Delete its files, unless a message or a draft still has it."""
        if not await self.database.run(queries.is_attached, attachment.sha256):
            await asyncio.to_thread(self.attachments.delete, attachment.sha256)

    async def send(
        self,
        conversation: Conversation | None,
        draft: Draft,
        *,
        keep_draft: bool = False,
        answers: Mapping[str, str] | None = None,
    ) -> Conversation:
        """None starts a chat, with those `answers`. Returns once the message is stored."""
        draft, now = _storable(draft), time.time()
        draft_id = conversation.chat.id if conversation else queries.NEW_CHAT
        conversation = conversation or Conversation(
            Chat(uuid.uuid4().hex, _title(draft), now, now, dict(answers or {}))
        )
        asked = Message(0, conversation.leaf_id, Role.USER, draft.text.strip("\n").rstrip())
        asked.attachments, asked.created = draft.attachments, now
        await self._append(
            conversation, [asked, _new_reply(None)], None if keep_draft else draft_id
        )
        return conversation

    async def try_again(self, conversation: Conversation, reply: Message) -> None:
        """A new version of the reply; one that never got a word is simply asked for again."""
        if reply.text or reply.thinking:
            await self._append(conversation, [_new_reply(reply.parent_id)], None)
        else:
            self.resume(conversation, reply)

    def resume(self, conversation: Conversation, reply: Message) -> None:
        """Have the model go on from where the reply ends."""
        if reply.state is not State.WRITING:
            reply.state, reply.problem = State.WRITING, None
            self._begin_turn(conversation, reply)

    async def show(self, conversation: Conversation, version: Message) -> None:
        conversation.show(version)
        self.reshaped.notify(conversation)
        await self.database.run(queries.set_leaf, conversation.chat.id, conversation.leaf_id)

    async def set_answers(self, chat: Chat, answers: Mapping[str, str]) -> None:
        chat.answers = dict(answers)
        await self.database.run(queries.set_answers, chat.id, chat.answers)

    def is_busy(self, conversation: Conversation) -> bool:
        turns = self._turns.get(conversation.chat.id, ())
        return any(turn.reply.state is State.WRITING for turn in turns)

    def stop(self, conversation: Conversation) -> None:
        for task in self._turns.get(conversation.chat.id, {}).values():
            task.cancel()

    async def _append(
        self, conversation: Conversation, messages: list[Message], draft_id: str | None
    ) -> None:
        chat = conversation.chat
        chat.updated = time.time()
        await self.database.run(queries.append, chat, messages, draft_id)
        for message in messages:
            conversation.add(message)
        self._in_use[chat.id] = conversation
        self.all = [chat, *(other for other in self.all if other.id != chat.id)]
        self._begin_turn(conversation, messages[-1])
        self.listed.notify()
        self.reshaped.notify(conversation)

    def _begin_turn(self, conversation: Conversation, reply: Message) -> None:
        turns = self._turns[conversation.chat.id]
        earlier = list(turns.values())

        async def ask(on_event: OnEvent) -> None:
            # An earlier reply in this chat is part of this one's history.
            if earlier:
                await asyncio.wait(earlier)
            model = self._library.current()
            reply.model = model.name
            chat = conversation.chat
            answers = read_answers(layered(self._settings.values.answers, chat.answers), os.environ)
            messages = await messages_for(conversation.path_to(reply.id), model, self.attachments)
            effort = "medium" if model.server else self._engine.launcher.knobs(model).effort
            request = build_request(model, messages, answers, chat.created, effort)
            await self._engine.reply(request, on_event)

        async def see_through(task: asyncio.Task[None]) -> None:
            await asyncio.wait([task])
            del turns[turn]
            await turn.finish()

        def changed() -> None:
            self.reply_changed.notify(conversation, reply)

        turn = Turn(reply, self.database, changed, self.unsaved.notify)
        turns[turn] = self._tasks.start(turn.run(ask))
        self._tasks.start(see_through(turns[turn]))
        changed()


def _new_reply(parent_id: int | None) -> Message:
    return Message(0, parent_id, Role.ASSISTANT, state=State.WRITING, created=time.time())


def _storable(draft: Draft) -> Draft:
    """A paste or an argument can hold half a surrogate pair, which SQLite refuses."""
    return replace(draft, text=draft.text.encode(errors="replace").decode())


def _title(draft: Draft) -> str:
    words = " ".join(draft.text[: TITLE_LENGTH * 8].split()) or draft.text.strip()
    title = words or draft.attachments[0].name
    return title if len(title) <= TITLE_LENGTH else f"{title[: TITLE_LENGTH - 1].rstrip()}…"
