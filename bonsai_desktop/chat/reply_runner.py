"""Runs the replies of all chats: each in its turn, stored as it grows, and then named."""

import asyncio
import contextlib
import functools
from dataclasses import dataclass

from bonsai_desktop.chat.about_you import AboutYou
from bonsai_desktop.chat.chat_list import ChatList
from bonsai_desktop.chat.conversation import Conversation
from bonsai_desktop.chat.projects import Projects
from bonsai_desktop.chat.records import Chat, Message, ReplyState
from bonsai_desktop.chat.reply.budget import Budget
from bonsai_desktop.chat.reply.generator import ReplyGenerator
from bonsai_desktop.chat.reply.history import with_summarised
from bonsai_desktop.chat.reply.read_ahead import ReadAhead
from bonsai_desktop.chat.reply.requests import RequestBuilder
from bonsai_desktop.chat.reply.titles import LAST_CHANCE, ask_for_title
from bonsai_desktop.chat.reply.tool_loop import ToolLoop
from bonsai_desktop.chat.reply.writer import OnPartOrEvent, ReplyWriter
from bonsai_desktop.chat.sources.meaning import Meaning
from bonsai_desktop.chat.sources.researcher import Researcher, Shared
from bonsai_desktop.chat.sources.scans import ScanReader
from bonsai_desktop.chat.store import queries
from bonsai_desktop.chat.window_toolbox import WindowToolbox
from bonsai_desktop.documents.attachments import Attachments
from bonsai_desktop.engine.manager import Engine
from bonsai_desktop.models.library import Library
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.notifier import Notifier
from bonsai_desktop.system.settings import Settings
from bonsai_desktop.system.tasks import Tasks


@dataclass(frozen=True)
class ReplySetup:
    """The model and the settings that a reply gets, as they were at Send."""

    # Or why there is none, with which the reply fails.
    model: Model | BonsaiError
    requests: RequestBuilder


class ReplyRunner:
    def __init__(
        self,
        home: Home,
        settings: Settings,
        library: Library,
        engine: Engine,
        chat_list: ChatList,
        files: Attachments,
        projects: Projects,
    ) -> None:
        self.budget = Budget(engine, files)
        self.changed: Notifier[[Conversation, Message]] = Notifier()
        self.ended: Notifier[[Conversation, Message]] = Notifier()
        self.summarised: Notifier[[Conversation]] = Notifier()
        self.unsaved: Notifier[[BonsaiError]] = Notifier()
        self.about_you = AboutYou(settings)
        self.toolbox = WindowToolbox(files, settings, chat_list, self.about_you)
        self._requests = RequestBuilder(
            settings, engine, files, projects.instructions_for, self.toolbox
        )
        self.read_ahead = ReadAhead(self._requests, self.budget, library, engine)
        self.meaning = Meaning(home, engine, self.should_rest)
        self.scans = ScanReader(home, files, engine, self._requests, self.should_rest)
        self.researcher = Researcher(
            self.budget, files, self.meaning, self.scans, self._shared_with, self.toolbox.calculates
        )
        engine.changed.listen(self.scans.go_on)
        self.read_ahead.preview = self.researcher.preview
        self._projects = projects
        self._library = library
        self._engine = engine
        self._chat_list = chat_list
        self._files = files
        self._running: dict[str, dict[ReplyWriter, asyncio.Task[None]]] = {}
        self._tasks = Tasks(self.unsaved.notify)
        self._naming = Tasks()
        self._retrying = Tasks()

    @property
    def busy(self) -> set[str]:
        """The ids of the chats in which a reply is being written."""
        return {
            chat_id
            for chat_id, writers in self._running.items()
            if any(writer.reply.state is ReplyState.WRITING for writer in writers)
        }

    async def should_rest(self) -> bool:
        """For work in the background: it gives way to a reply, and to battery saver."""
        return bool(self._running) or await self.read_ahead.power.saving()

    def set_up(self, chat: Chat, model: Model | None) -> ReplySetup:
        """None means the model that a new chat would get."""
        try:
            model = model or self._library.in_place_of(chat.model)
            return ReplySetup(model, self._requests.as_now(chat))
        except BonsaiError as problem:
            return ReplySetup(problem, self._requests)

    def begin(self, conversation: Conversation, reply: Message, setup: ReplySetup) -> None:
        chat = conversation.chat
        running = self._running.setdefault(chat.id, {})
        earlier = list(running.values())

        async def ask(on_event: OnPartOrEvent) -> None:
            # An earlier reply in this chat is part of this one's history.
            if earlier:
                await asyncio.wait(earlier)
            if isinstance(model := setup.model, BonsaiError):
                raise model
            if model.server:
                # The engine's queue sets a title aside by itself; a server's does not.
                await self._naming.cancel()
            research = functools.partial(self.researcher.prepare, setup.requests)
            generator = ReplyGenerator(
                setup.requests, self.budget, self._files, self._keep_summary, research=research
            )
            loop = ToolLoop(generator, self.toolbox, conversation, reply, model, on_event)
            await loop.run(writer.save)
            if writer.is_done and reply.revision:
                # The engine's count includes the draft, which later prompts leave out.
                reply.text, reply.tokens = reply.revision.applied(reply.text), 0
                reply.revision = None
            if writer.is_done and (found := await self.researcher.attribute(conversation, reply)):
                on_event(found)

        async def see_through(task: asyncio.Task[None]) -> None:
            await asyncio.wait([task])
            del running[writer]
            if not running:
                del self._running[chat.id]
            if not await writer.finish():
                self._retrying.start(writer.keep_trying_to_save())
            self.ended.notify(conversation, reply)
            if reply.state in (ReplyState.DONE, ReplyState.HIT_LIMIT) and chat.id not in self.busy:
                naming = self._naming.start(self._name(conversation, reply))
                self.read_ahead.after_reply(chat, conversation.path_to(reply.id), naming)
            if not chat.temporary:
                await self._chat_list.backups.make_if_due()

        def changed() -> None:
            self.changed.notify(conversation, reply)

        if isinstance(setup.model, Model):
            # Another model's count is of no use to this one.
            reply.tokens *= reply.model == setup.model.name
            reply.model = setup.model.name
        writer = ReplyWriter(reply, self._chat_list.store_of(chat.id), changed, self.unsaved.notify)
        running[writer] = self._tasks.start(writer.run(ask))
        self._tasks.start(see_through(running[writer]))
        changed()

    def stop(self, chat_id: str) -> None:
        for task in self._running.get(chat_id, {}).values():
            task.cancel()

    async def end_all(self) -> None:
        for running in self._running.values():
            for writer, task in running.items():
                writer.ending = ReplyState.INTERRUPTED
                task.cancel()
        await self._tasks.finish()
        await self._retrying.cancel()
        await self._naming.cancel()
        await self.read_ahead.close()
        await self.end_background_work()

    async def end_background_work(self) -> None:
        """It begins again for the chat that the person is in."""
        await self.meaning.forget()
        await self.scans.forget()

    def _shared_with(self, chat: Chat) -> Shared:
        project = self._projects.find(chat.project)
        return (project.files, self._projects.folders_of(project)) if project else ((), ())

    async def _name(self, conversation: Conversation, reply: Message) -> None:
        chat, branch = conversation.chat, conversation.path_to(reply.id)
        with contextlib.suppress(BonsaiError):
            model = self._library.for_chat(chat.model)
            due = not chat.named and len(branch) <= LAST_CHANCE
            if due and reply.text and model.name == reply.model:
                branch = with_summarised(branch, reply.summarised or 0)
                title = await ask_for_title(self._engine, self._requests, chat, branch, model)
                if not chat.named:
                    await self._chat_list.rename(chat, title)

    async def _keep_summary(self, conversation: Conversation, last: Message, summary: str) -> None:
        conversation.set_summary(last.id, summary)
        self.summarised.notify(conversation)
        store = self._chat_list.store_of(conversation.chat.id)
        await store.run(queries.set_summary, last.id, summary)
