"""All chats, and what a person can do with one."""

import asyncio
import contextlib
import logging
import time
import uuid
import weakref
from collections.abc import Mapping
from dataclasses import replace

from bonsai_desktop.chat.chat_list import ChatList
from bonsai_desktop.chat.conversation import Conversation
from bonsai_desktop.chat.records import TEMPORARY, Chat, Draft, Message, ReplyState, Role
from bonsai_desktop.chat.reply.budget import Budget
from bonsai_desktop.chat.reply.generator import ReplyGenerator
from bonsai_desktop.chat.reply.read_ahead import ReadAhead
from bonsai_desktop.chat.reply.requests import RequestBuilder
from bonsai_desktop.chat.reply.titles import LAST_CHANCE, ask_for_title, first_words
from bonsai_desktop.chat.reply.writer import ReplyWriter
from bonsai_desktop.chat.store import queries
from bonsai_desktop.chat.store.recovery import Recovery, check_if_small
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.documents.attachments import Attachments
from bonsai_desktop.engine.events import OnEvent
from bonsai_desktop.engine.manager import Engine
from bonsai_desktop.models.library import Library
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.notifier import Notifier
from bonsai_desktop.system.settings import Settings
from bonsai_desktop.system.tasks import Tasks, call_on, until_it_works

_LAST_OPEN = "last_open"

log = logging.getLogger(__name__)


class Chats:
    def __init__(self, home: Home, settings: Settings, library: Library, engine: Engine) -> None:
        self.attachments = files = Attachments(home)
        self.chat_list = ChatList(home, files)
        self.database = self.chat_list.database
        self.budget = Budget(engine, files)
        self.listed = self.chat_list.listed
        # Its branch on show has other messages now.
        self.reshaped: Notifier[[Conversation]] = Notifier()
        self.reply_changed: Notifier[[Conversation, Message]] = Notifier()
        self.reply_ended: Notifier[[Conversation, Message]] = Notifier()
        self.reloaded: Notifier[[]] = Notifier()
        self.unsaved: Notifier[[BonsaiError]] = Notifier()
        self._library = library
        self._engine = engine
        self._requests = RequestBuilder(settings, engine, files)
        self.read_ahead = ReadAhead(self._requests, self.budget, library, engine)
        self._generator = ReplyGenerator(self._requests, self.budget, files, self._keep_summary)
        # One object for each chat in use, so that a reply goes on while another chat is shown.
        self._in_use: weakref.WeakValueDictionary[str, Conversation] = weakref.WeakValueDictionary()
        self._turns: dict[str, dict[ReplyWriter, asyncio.Task[None]]] = {}
        self._tasks = Tasks(self.unsaved.notify)
        self._naming = Tasks()
        self._retrying = Tasks()
        self.chat_list.purged.listen(lambda gone: self._tasks.start(engine.slot.forget(gone)))

    @property
    def all(self) -> list[Chat]:
        """The most recently used first."""
        return self.chat_list.all

    @property
    def busy(self) -> set[str]:
        """The ids of the chats in which a reply is being written."""
        turns = self._turns.items()
        return {
            i for i, own in turns if any(turn.reply.state is ReplyState.WRITING for turn in own)
        }

    async def open(self) -> None:
        """Only for the process that owns the home folder."""
        loop = asyncio.get_running_loop()
        self.database.on_recovery = lambda done: call_on(loop, self._on_recovery, done)

        async def open_late() -> None:
            await self._take_up()
            await self.reload()

        try:
            await self._take_up()
        except BonsaiError:
            self._retrying.start(until_it_works(open_late))
            raise

    async def _take_up(self) -> None:
        await self.database.run(check_if_small)
        await self.database.run(queries.mark_interrupted)
        await self.database.run(queries.gather_drafts)
        await self.chat_list.load()
        self._tasks.start(self.chat_list.purge_expired())

    async def reload(self) -> None:
        """After the store was changed from outside this class, as by an import."""
        await self.chat_list.load()
        for conversation in list(self._in_use.values()):
            chat_id = conversation.chat.id
            stored = await self.database.run(queries.load_conversation, chat_id)
            if stored and chat_id not in self.busy and conversation.take_in(stored):
                self.reshaped.notify(conversation)
        self.reloaded.notify()

    async def close(self) -> None:
        await self._end_all_work()
        await self.chat_list.close()

    async def conversation(self, chat_id: str) -> Conversation | None:
        if not (found := self._in_use.get(chat_id)):
            found = await self.chat_list.store_of(chat_id).run(queries.load_conversation, chat_id)
        if not found:
            return None
        found.chat = self.chat_list.put(found.chat)
        return self._in_use.setdefault(chat_id, found)

    async def last_open(self) -> str:
        """The chat to start on: a new one only if something was left unsent in it."""
        last = self.chat_list.find(await self.database.run(queries.recall, _LAST_OPEN))
        if last and not last.deleted:
            return last.id
        if not self.all or await self.draft(queries.NEW_CHAT):
            return queries.NEW_CHAT
        return self.all[0].id

    async def set_last_open(self, chat_id: str) -> None:
        if not chat_id.startswith(TEMPORARY):
            await self.database.run(queries.remember, _LAST_OPEN, chat_id)

    async def draft(self, chat_id: str) -> Draft:
        return await self.chat_list.store_of(chat_id).run(queries.load_draft, chat_id)

    async def save_draft(self, chat_id: str, draft: Draft) -> None:
        await self.chat_list.store_of(chat_id).run(queries.save_draft, chat_id, _storable(draft))

    async def release(self, attachment: Attachment) -> None:
        """Delete its files, unless a message or a draft still has it."""
        await self.chat_list.release([attachment.sha256])

    async def send(
        self,
        conversation: Conversation | None,
        draft: Draft,
        *,
        keep_draft: bool = False,
        answers: Mapping[str, str] | None = None,
        new_id: str = queries.NEW_CHAT,
    ) -> Conversation:
        """Returns once the message is stored. None starts a chat, with those `answers`, from the
        draft `new_id`; if that begins with TEMPORARY, so does the chat's id.
        """
        draft_id = conversation.chat.id if conversation else new_id
        if not conversation:
            chat_id, now = TEMPORARY * new_id.startswith(TEMPORARY) + uuid.uuid4().hex, time.time()
            conversation = Conversation(
                Chat(chat_id, first_words(draft), now, now, dict(answers or {}))
            )
        asked = _new_message(conversation.leaf_id, Role.USER, draft)
        await self._append(
            conversation, [asked, _new_reply(None)], None if keep_draft else draft_id
        )
        return conversation

    async def edit(self, conversation: Conversation, message: Message, draft: Draft) -> None:
        """A new version beside the old one. A changed question gets a new reply."""
        changed = _new_message(message.parent_id, message.role, draft)
        changed.model = message.model
        replies = [_new_reply(None)] if message.role is Role.USER else []
        self.stop(conversation)
        await self._append(conversation, [changed, *replies], None)

    async def try_again(self, conversation: Conversation, reply: Message) -> None:
        """A new version of the reply; one that never got a word is simply asked for again."""
        if reply.text or reply.thinking:
            self.stop(conversation)
            await self._append(conversation, [_new_reply(reply.parent_id)], None)
        else:
            self.resume(conversation, reply)

    def resume(self, conversation: Conversation, reply: Message) -> None:
        """Have the model go on from where the reply ends."""
        if reply.state is not ReplyState.WRITING:
            reply.state, reply.problem = ReplyState.WRITING, None
            self._begin_turn(conversation, reply)

    async def show(self, conversation: Conversation, version: Message) -> None:
        conversation.show(version)
        self.reshaped.notify(conversation)
        chat_id = conversation.chat.id
        await self.chat_list.store_of(chat_id).run(queries.set_leaf, chat_id, conversation.leaf_id)

    async def set_answers(self, chat: Chat, answers: Mapping[str, str]) -> None:
        chat.answers = dict(answers)
        await self.chat_list.store_of(chat.id).run(queries.set_answers, chat.id, chat.answers)

    async def delete(self, chat: Chat) -> None:
        """Into the bin."""
        if conversation := self._in_use.get(chat.id):
            self.stop(conversation)
        await self.chat_list.put_in_bin(chat)
        await self._engine.slot.forget([chat.id])

    async def erase_all(self) -> None:
        """Every chat and draft, for good."""
        await self._end_all_work()
        drafts = [*await self.database.run(queries.draft_ids), queries.NEW_CHAT]
        await self.chat_list.purge([*self.chat_list.all, *self.chat_list.bin], drafts)
        self._in_use.clear()

    def is_busy(self, conversation: Conversation) -> bool:
        return conversation.chat.id in self.busy

    def stop(self, conversation: Conversation) -> None:
        for task in self._turns.get(conversation.chat.id, {}).values():
            task.cancel()

    def _on_recovery(self, recovery: Recovery) -> None:
        log.warning("The store was rebuilt: %s", recovery)
        self.unsaved.notify(recovery.as_problem())
        self._tasks.start(self.reload())

    async def _end_all_work(self) -> None:
        for turns in self._turns.values():
            for turn, task in turns.items():
                turn.ending = ReplyState.INTERRUPTED
                task.cancel()
        await self._tasks.finish()
        await self._retrying.cancel()
        await self._naming.cancel()
        await self.read_ahead.close()

    async def _append(
        self, conversation: Conversation, messages: list[Message], draft_id: str | None
    ) -> None:
        chat = conversation.chat
        chat.updated = time.time()
        await self.chat_list.store_of(chat.id).run(queries.append, chat, messages, draft_id)
        for message in messages:
            conversation.add(message)
        self._in_use[chat.id] = conversation
        self.chat_list.put(chat)
        if messages[-1].state is ReplyState.WRITING:
            self._begin_turn(conversation, messages[-1])
        self.listed.notify()
        self.reshaped.notify(conversation)

    def _begin_turn(self, conversation: Conversation, reply: Message) -> None:
        chat = conversation.chat
        turns = self._turns.setdefault(chat.id, {})
        earlier = list(turns.values())

        async def ask(on_event: OnEvent) -> None:
            # An earlier reply in this chat is part of this one's history.
            if earlier:
                await asyncio.wait(earlier)
            model = self._library.current()
            if model.server:
                # The engine's queue sets a title aside by itself; a server's does not.
                await self._naming.cancel()
            reply.model = model.name
            await self._generator.write(conversation, reply, model, on_event)

        async def see_through(task: asyncio.Task[None]) -> None:
            await asyncio.wait([task])
            del turns[turn]
            if not turns:
                del self._turns[chat.id]
            if not await turn.finish():
                self._retrying.start(turn.keep_trying_to_save())
            self.reply_ended.notify(conversation, reply)
            if reply.state in (ReplyState.DONE, ReplyState.HIT_LIMIT) and chat.id not in self.busy:
                naming = self._naming.start(self._name(conversation, reply))
                self.read_ahead.after_reply(chat, conversation.path_to(reply.id), naming)
            if not chat.temporary:
                await self.chat_list.backups.make_if_due()

        def changed() -> None:
            self.reply_changed.notify(conversation, reply)

        turn = ReplyWriter(reply, self.chat_list.store_of(chat.id), changed, self.unsaved.notify)
        turns[turn] = self._tasks.start(turn.run(ask))
        self._tasks.start(see_through(turns[turn]))
        changed()

    async def _name(self, conversation: Conversation, reply: Message) -> None:
        chat, branch = conversation.chat, conversation.path_to(reply.id)
        with contextlib.suppress(BonsaiError):
            model = self._library.current()
            due = not chat.named and len(branch) <= LAST_CHANCE
            if due and reply.text and model.name == reply.model:
                title = await ask_for_title(self._engine, self._requests, chat, branch, model)
                if not chat.named:
                    await self.chat_list.rename(chat, title)

    async def _keep_summary(self, conversation: Conversation, last: Message, summary: str) -> None:
        for message in conversation.messages():
            message.summary = summary if message.id == last.id else message.summary
            # Later counts were taken with the whole text in the context.
            message.tokens *= message.id <= last.id
        self.reshaped.notify(conversation)
        await self.chat_list.store_of(conversation.chat.id).run(
            queries.set_summary, last.id, summary
        )


def _new_message(parent_id: int | None, role: Role, draft: Draft) -> Message:
    text = _storable(draft).text.strip("\n").rstrip()
    return Message(0, parent_id, role, text, draft.attachments, created=time.time())


def _new_reply(parent_id: int | None) -> Message:
    return Message(0, parent_id, Role.ASSISTANT, state=ReplyState.WRITING, created=time.time())


def _storable(draft: Draft) -> Draft:
    """A paste or an argument can hold half a surrogate pair, which SQLite refuses."""
    return replace(draft, text=draft.text.encode(errors="replace").decode())
