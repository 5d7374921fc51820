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
from bonsai_desktop.chat.parts import Coverage, Sources, Step
from bonsai_desktop.chat.projects import Projects
from bonsai_desktop.chat.records import PROJECT, TEMPORARY, Chat, Draft, Message, ReplyState, Role
from bonsai_desktop.chat.reply.titles import first_words
from bonsai_desktop.chat.reply_runner import ReplyRunner, ReplySetup
from bonsai_desktop.chat.revision import Revision
from bonsai_desktop.chat.sources.lookup import Lookup
from bonsai_desktop.chat.store import queries
from bonsai_desktop.chat.store.recovery import Recovery, check_if_small
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.documents.attachments import Attachments
from bonsai_desktop.engine.manager import Engine
from bonsai_desktop.models.library import Library
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.notifier import Notifier
from bonsai_desktop.system.settings import Settings
from bonsai_desktop.system.tasks import Tasks, call_on, until_it_works

_LAST_OPEN = "last_open"

log = logging.getLogger(__name__)


class Chats:
    def __init__(self, home: Home, settings: Settings, library: Library, engine: Engine) -> None:
        self.home = home
        self.attachments = files = Attachments(home)
        self.chat_list = ChatList(home, files)
        self.database = self.chat_list.database
        self.projects = Projects(home, self.chat_list, files)
        self.lookup = Lookup(self.chat_list, self.projects, files)
        self._replies = ReplyRunner(
            home, settings, library, engine, self.chat_list, files, self.projects
        )
        self.projects.should_rest = self._replies.should_rest
        self.meaning, self.scans = self._replies.meaning, self._replies.scans
        self.about_you, self.toolbox = self._replies.about_you, self._replies.toolbox
        self.budget = self._replies.budget
        self.read_ahead = self._replies.read_ahead
        self.listed = self.chat_list.listed
        # Its branch on show has other messages now.
        self.reshaped: Notifier[[Conversation]] = Notifier()
        self.reply_changed = self._replies.changed
        self.reply_ended = self._replies.ended
        self.reply_ended.listen(self._go_back_from_stopped_revision)
        self.reloaded: Notifier[[]] = Notifier()
        self.unsaved = self._replies.unsaved
        # Everything is about to be erased.
        self.erasing: Notifier[[]] = Notifier()
        self._settings, self._engine = settings, engine
        # One object for each chat in use, so that a reply goes on while another chat is shown.
        self._in_use: weakref.WeakValueDictionary[str, Conversation] = weakref.WeakValueDictionary()
        self._tasks = Tasks(self.unsaved.notify)
        self._retrying = Tasks()
        self._replies.summarised.listen(self.reshaped.notify)
        self.chat_list.purging.listen(lambda gone: [*map(self._replies.stop, gone)])
        self.chat_list.purged.listen(lambda gone: self._tasks.start(engine.forget_chats(gone)))
        self.chat_list.purging.listen(
            lambda gone: gone and self._tasks.start(self._replies.end_background_work())
        )

    @property
    def all(self) -> list[Chat]:
        """The most recently used first."""
        return self.chat_list.all

    @property
    def busy(self) -> set[str]:
        """The ids of the chats in which a reply is being written."""
        return self._replies.busy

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
        await self.projects.load()
        self._tasks.start(self.projects.purge_deleted())
        self._tasks.start(self.chat_list.purge_expired())
        self._tasks.start(self.chat_list.sweep())

    async def reload(self) -> None:
        """After the store was changed from outside this class, as by an import."""
        await self.chat_list.load()
        await self.projects.load()
        for conversation in list(self._in_use.values()):
            chat_id = conversation.chat.id
            stored = await self.database.run(queries.load_conversation, chat_id)
            if stored and chat_id not in self.busy and conversation.take_in(stored):
                self.reshaped.notify(conversation)
        self.reloaded.notify()

    async def close(self) -> None:
        await self._end_all_work()
        await self.projects.close()
        with contextlib.suppress(BonsaiError):
            if self.projects.has_deleted:
                await self.projects.purge_deleted()
        await self._tasks.finish()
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
        last_id = await self.database.run(queries.recall, _LAST_OPEN)
        if self.projects.find(last_id.removeprefix(PROJECT)):
            return last_id
        last = self.chat_list.find(last_id)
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

    def set_up_reply(self, chat: Chat, model: Model | None = None) -> ReplySetup:
        """Fixes a reply's model and settings as they are now. The model becomes the chat's own.
        With none, that is the one which a new chat would get.
        """
        setup = self._replies.set_up(chat, model)
        if isinstance(setup.model, Model):
            chat.model = setup.model.name
        return setup

    async def send(
        self,
        conversation: Conversation | None,
        draft: Draft,
        *,
        keep_draft: bool = False,
        answers: Mapping[str, str] | None = None,
        new_id: str = queries.NEW_CHAT,
        model: Model | None = None,
    ) -> Conversation:
        """Returns once the message is stored. None starts a chat, with those `answers`, from the
        draft `new_id`; if that begins with TEMPORARY, so does the chat's id.
        """
        draft_id = conversation.chat.id if conversation else new_id
        conversation = conversation or Conversation(new_chat(new_id, answers or {}))
        setup = self.set_up_reply(conversation.chat, model)
        await self.submit(conversation, draft, setup, None if keep_draft else draft_id)
        return conversation

    async def edit(
        self, conversation: Conversation, message: Message, draft: Draft, model: Model | None = None
    ) -> None:
        """A new version beside the old one. A changed question gets a new reply."""
        setup = self.set_up_reply(conversation.chat, model)
        await self.submit(conversation, replace(draft, editing=message.id), setup, None)

    async def submit(
        self, conversation: Conversation, draft: Draft, setup: ReplySetup, draft_id: str | None
    ) -> None:
        """Stores a message or an edit, drops the stored draft of that id, and begins the reply."""
        if edited := conversation.find(draft.editing):
            message = _new_message(edited.parent_id, edited.role, draft)
            message.model = edited.model
            message.steps = _steps_before_text(edited)
            self.stop(conversation)
        else:
            message = _new_message(conversation.leaf_id, Role.USER, draft)
        conversation.chat.title = conversation.chat.title or first_words(draft)
        replies = [_new_reply(None)] if message.role is Role.USER else []
        await self._append(conversation, [message, *replies], setup, draft_id)
        if replies and self.about_you.hear(conversation.chat, message.text):
            self._tasks.start(self._settings.save())

    async def try_again(
        self,
        conversation: Conversation,
        reply: Message,
        model: Model | None = None,
        *,
        read_all: bool = False,
        without_tools: bool = False,
    ) -> None:
        """A new version of the reply; one that never got a word is simply asked for again.
        With `read_all`, the chat's long documents are read from end to end.
        """
        if not (reply.has_begun or read_all):
            return self.resume(conversation, reply, model)
        self.stop(conversation)
        setup, again = self.set_up_reply(conversation.chat, model), _new_reply(reply.parent_id)
        again.without_tools, given = without_tools, reply.given
        if given and given.coverage and given.coverage.whole and not read_all:
            # Its notes took long to take, and stay good for the same model.
            is_same = conversation.chat.model == reply.model
            again.add(given if is_same else Sources((), Coverage(whole=True)))
        elif read_all:
            again.add(Sources((), Coverage(whole=True)))
        return await self._append(conversation, [again], setup, None)

    async def revise(
        self, conversation: Conversation, reply: Message, revision: Revision, model: Model | None
    ) -> None:
        """A new version of a reply that follows a question."""
        self.stop(conversation)
        again = _new_reply(reply.parent_id)
        again.steps, again.revision = _steps_before_text(reply), revision
        await self._append(conversation, [again], self.set_up_reply(conversation.chat, model), None)

    def resume(
        self, conversation: Conversation, reply: Message, model: Model | None = None
    ) -> None:
        """Have the model go on from where the reply ends."""
        if reply.state is not ReplyState.WRITING:
            reply.state, reply.problem = ReplyState.WRITING, None
            self._replies.begin(conversation, reply, self.set_up_reply(conversation.chat, model))
            self._tasks.start(self.chat_list.store(conversation.chat))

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
        await self._engine.forget_chats([chat.id])

    async def erase_all(self) -> None:
        """Every chat and draft, for good."""
        self.erasing.notify()
        await self._end_all_work()
        await self.projects.purge_deleted(all_of_them=True)
        await self.chat_list.purge_all()
        self._in_use.clear()

    def is_busy(self, conversation: Conversation) -> bool:
        return conversation.chat.id in self.busy

    def stop(self, conversation: Conversation) -> None:
        self._replies.stop(conversation.chat.id)

    def _go_back_from_stopped_revision(self, conversation: Conversation, reply: Message) -> None:
        """Nothing, or half a passage, must not stand in the place of the whole text."""
        revision, is_on_show = reply.revision, conversation.leaf_id == reply.id
        is_fragment = revision and (revision.passage or not reply.text)
        if revision and is_fragment and is_on_show and reply.state is ReplyState.STOPPED:
            drafts = (each for each in conversation.versions(reply) if each.text == revision.text)
            if draft := next(drafts, None):
                self._tasks.start(self.show(conversation, draft))

    def _on_recovery(self, recovery: Recovery) -> None:
        log.warning("The store was rebuilt: %s", recovery)
        self.unsaved.notify(recovery.as_problem())
        self._tasks.start(self.reload())

    async def _end_all_work(self) -> None:
        await self._replies.end_all()
        await self._tasks.finish()
        await self._retrying.cancel()

    async def _append(
        self,
        conversation: Conversation,
        messages: list[Message],
        setup: ReplySetup,
        draft_id: str | None,
    ) -> None:
        chat = conversation.chat
        chat.updated = time.time()
        await self.chat_list.store_of(chat.id).run(queries.append, chat, messages, draft_id)
        for message in messages:
            conversation.add(message)
        self._in_use[chat.id] = conversation
        self.chat_list.put(chat)
        if messages[-1].state is ReplyState.WRITING:
            self._replies.begin(conversation, messages[-1], setup)
        self.listed.notify()
        self.reshaped.notify(conversation)


def new_chat(draft_id: str, answers: Mapping[str, str]) -> Chat:
    """It gets its title, and is stored, with its first message."""
    chat_id, now = TEMPORARY * draft_id.startswith(TEMPORARY) + uuid.uuid4().hex, time.time()
    project = draft_id.removeprefix(PROJECT) if draft_id.startswith(PROJECT) else ""
    return Chat(chat_id, "", now, now, dict(answers), project=project)


def _new_message(parent_id: int | None, role: Role, draft: Draft) -> Message:
    text = _storable(draft).text.strip("\n").rstrip()
    return Message(0, parent_id, role, text, draft.attachments, created=time.time())


def _steps_before_text(reply: Message) -> tuple[Step, ...]:
    """So that a version with other words keeps its sources, steps and charts."""
    return tuple(Step(0, 0, step.part) for step in reply.steps if step.part)


def _new_reply(parent_id: int | None) -> Message:
    return Message(0, parent_id, Role.ASSISTANT, state=ReplyState.WRITING, created=time.time())


def _storable(draft: Draft) -> Draft:
    """A paste or an argument can hold half a surrogate pair, which SQLite refuses."""
    return replace(draft, text=draft.text.encode(errors="replace").decode())
