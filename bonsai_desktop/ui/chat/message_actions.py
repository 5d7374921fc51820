"""Answers the transcript's rows: what a reply is waiting for, and what can be done with it."""

import functools
from collections.abc import Callable, Coroutine
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QMenu, QWidget

from bonsai_desktop.chat.conversation import Conversation
from bonsai_desktop.chat.drafts.draft import ChatDraft
from bonsai_desktop.chat.parts import Source
from bonsai_desktop.chat.records import Draft, Message, ReplyState, Role
from bonsai_desktop.chat.reply.history import is_summary_in_use
from bonsai_desktop.chat.revision import Revision, Span
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.engine import status
from bonsai_desktop.engine.events import ToolCall
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.errors import Remedy
from bonsai_desktop.system.i18n import _, pgettext
from bonsai_desktop.system.notifier import Notifier
from bonsai_desktop.system.units import duration_text, time_left_text
from bonsai_desktop.ui.attachments.thumbnails import PictureLoader
from bonsai_desktop.ui.attachments.viewers import show_attachment
from bonsai_desktop.ui.chat.problem_actions import ProblemActions
from bonsai_desktop.ui.chat.read_aloud import ReadAloud
from bonsai_desktop.ui.chat.revising import offer_wishes, show_changes
from bonsai_desktop.ui.chat.session import Session
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.dialogs import choose_destination
from bonsai_desktop.ui.common.notice import Offer
from bonsai_desktop.ui.common.widgets import add_item

# A shorter read is over before a percentage could be taken in.
LONG_READ_TOKENS = 512


class MessageActions:
    def __init__(
        self,
        context: Context,
        session: Session,
        problem_actions: ProblemActions,
        pictures: PictureLoader,
    ) -> None:
        self.pictures = pictures
        self.read_aloud = ReadAloud(context.tasks)
        # With text for the composer.
        self.quoted: Notifier[[str]] = Notifier()
        # What an offer says has changed.
        self.changed: Notifier[[]] = Notifier()
        self._timed: set[tuple[int, str]] = set()
        self._context = context
        self._chats = context.services.chats
        self._session = session
        self._problem_actions = problem_actions

    def waiting_text(self, reply: Message) -> str:
        engine = self._context.services.engine.status
        if reply.preparing:
            return reply.preparing
        if reply.revision and reply.revision.passage:
            return _("Rewriting the passage. The rest stays as it is.")
        if reply.summarising:
            return _("The chat is full. Summarising its oldest messages…")
        if any(m.server and m.name == reply.model for m in self._context.services.library.models):
            return _("Waiting for the server…")
        if reading := reply.reading:
            if reading.total < LONG_READ_TOKENS or not reading.done:
                return _("Reading…")
            left = reading.seconds * (reading.total - reading.done) / reading.done
            return _("Reading… {percent}% · {time_left}").format(
                percent=100 * reading.done // reading.total, time_left=time_left_text(left)
            )
        return (
            engine.text if engine.state is status.EngineState.STARTING else _("Waiting its turn…")
        )

    def offers(self, reply: Message) -> list[Offer]:
        conversation = self._conversation_of(reply)
        if (
            not conversation
            or conversation.leaf_id != reply.id
            or reply.state is ReplyState.WRITING
        ):
            return []
        if reply.problem and reply.problem.remedy is Remedy.NEW_CHAT:
            asked = conversation.parent(reply)
            draft = Draft(asked.text, asked.attachments) if asked else Draft()
            move = self._session.start_over_with
            return [(_("Move it to a new chat"), lambda: self._context.start(move(draft)))]
        resume = self._resumer(conversation, reply)
        if reply.text or (reply.has_begun and not reply.problem):
            return (
                [] if reply.state is ReplyState.DONE and reply.text else [(_("Continue"), resume)]
            )
        coverage = reply.given.coverage if reply.given else None
        if coverage and coverage.whole and coverage.read and not reply.problem:
            return [(_("Continue"), resume)]
        return (
            self._problem_actions.offers(reply.problem, resume)
            if reply.problem
            else [(_("Try again"), resume)]
        )

    def can_answer_now(self, reply: Message) -> bool:
        conversation, engine = self._session.conversation, self._context.services.engine
        return bool(conversation and engine.can_end_thought(conversation.chat.id))

    def answer_now(self, reply: Message) -> None:
        if conversation := self._session.conversation:
            self._context.start(self._context.services.engine.end_thought(conversation.chat.id))

    def versions(self, message: Message) -> list[Message]:
        conversation = self._conversation_of(message)
        return conversation.versions(message) if conversation else []

    def show_version(self, message: Message) -> None:
        if conversation := self._conversation_of(message):
            self._context.start(self._chats.show(conversation, message))

    def try_again(self, reply: Message, model: Model | None = None) -> None:
        if conversation := self._conversation_of(reply):
            if model:
                self._context.choose(model)
            self._context.start(self._chats.try_again(conversation, reply, self._context.model()))

    def other_models(self, reply: Message) -> list[Model]:
        models = self._context.services.library.models
        return [model for model in models if model.name != reply.model and not model.problem]

    def can_revise(self, reply: Message) -> bool:
        conversation = self._conversation_of(reply)
        asked = conversation.parent(reply) if conversation else None
        is_written = reply.role is Role.ASSISTANT and reply.state is not ReplyState.WRITING
        return bool(is_written and reply.text and asked and asked.role is Role.USER)

    def offer_revisions(
        self, menu: QMenu, window: QWidget, reply: Message, passage: Span | None = None
    ) -> None:
        if not ((conversation := self._conversation_of(reply)) and self.can_revise(reply)):
            return

        def revise(wish: str) -> None:
            revision = Revision(reply.text, wish, passage)
            self.start(self._chats.revise(conversation, reply, revision, self._context.model()))

        def try_without_tools() -> None:
            model = self._context.model()
            self.start(self._chats.try_again(conversation, reply, model, without_tools=True))

        offer_wishes(menu, window, revise)
        if not passage and any(isinstance(step.part, ToolCall) for step in reply.steps):
            add_item(menu, _("Try again without calculating or searching"), try_without_tools)
        versions = conversation.versions(reply)
        if not passage and (earlier := versions[: versions.index(reply)]):
            menu.addSeparator()
            show = functools.partial(show_changes, window, self._context, earlier, reply)
            add_item(menu, _("Show what changed"), show)

    def ask_about(self, passage: str) -> None:
        self.quoted.notify("".join(f"> {line}\n" for line in passage.strip().splitlines()) + "\n")

    def edit(self, message: Message) -> None:
        self._session.draft.edit(message)

    def draft_editing(self, reply: Message) -> ChatDraft | None:
        draft = self._session.draft
        return draft if draft.content.editing == reply.id and draft.editing is reply else None

    def save(
        self, reply: Message, ending: str, parent: QWidget, saved: Callable[[Path], None]
    ) -> None:
        from bonsai_desktop.ui.chat.reply_saving import save_reply

        async def write(path: Path) -> None:
            # A copy, since Continue changes a reply in place.
            await save_reply(replace(reply), ending, path)
            saved(path)

        conversation = self._conversation_of(reply)
        name = conversation.chat.title if conversation else _("Reply")
        choose_destination(
            parent, _("Save this reply"), name + ending, lambda path: self.start(write(path))
        )

    def is_read_aloud(self, reply: Message) -> bool:
        return self.read_aloud.reply is reply

    def flip_reading_aloud(self, reply: Message) -> None:
        self.read_aloud.flip(reply)

    def print(self, reply: Message, parent: QWidget) -> None:
        from bonsai_desktop.ui.chat.printing import print_reply

        print_reply(parent, replace(reply), self.start)

    def show_folder(self, folder: Path) -> None:
        self._context.show_folder(folder)

    def show_attachment(self, attachment: Attachment, parent: QWidget) -> None:
        show_attachment(parent, self._context, attachment)

    def start(self, work: Coroutine[Any, Any, object]) -> None:
        self._context.start(work)

    def show_source(self, source: Source) -> None:
        self._context.show_source(source)

    def offer_to_read_all(self, reply: Message) -> Offer | None:
        coverage, model = reply.given.coverage if reply.given else None, self._context.model()
        conversation = self._conversation_of(reply)
        if (
            not (conversation and model and coverage and coverage.pages)
            or coverage.read
            or coverage.whole
        ):
            return None
        if (reply.id, model.name) not in self._timed:
            self._timed.add((reply.id, model.name))
            self._context.start(self._learn_speed(model))
        delivery = self._context.services.drafts.checker.delivery
        seconds = delivery.seconds_to_read(model, coverage.tokens)
        label = _("Read all of it ({time})").format(time=duration_text(seconds))

        def read_all() -> None:
            self._context.start(self._chats.try_again(conversation, reply, model, read_all=True))

        return label if seconds else pgettext("button", "Read all of it"), read_all

    def is_summary_in_use(self, message: Message) -> bool:
        conversation = self._conversation_of(message)
        return bool(conversation and is_summary_in_use(conversation.branch(), message))

    async def _learn_speed(self, model: Model) -> None:
        """It is not known after a start, and the last reply may be the first to measure it."""
        await self._chats.budget.plan_speed(model)
        self.changed.notify()

    def _conversation_of(self, message: Message) -> Conversation | None:
        """None for a row of the chat before, which stays a moment while the next one loads."""
        conversation = self._session.conversation
        return conversation if conversation and conversation.find(message.id) is message else None

    def _resumer(self, conversation: Conversation, reply: Message) -> Callable[[], None]:
        draft = self._session.draft

        async def resume() -> None:
            # The person may just have put a model into the folder.
            await self._context.services.library.refresh()
            self._chats.resume(conversation, reply, draft.model())

        return lambda: self._context.start(resume())
