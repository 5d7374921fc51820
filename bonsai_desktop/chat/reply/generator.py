"""Gets one reply from the model, making room for it whenever the context is full."""

import copy
from collections.abc import Awaitable, Callable

from bonsai_desktop.chat.conversation import Conversation
from bonsai_desktop.chat.records import Message
from bonsai_desktop.chat.reply.budget import Budget, room
from bonsai_desktop.chat.reply.prompt import split_at_summary
from bonsai_desktop.chat.reply.requests import RequestBuilder
from bonsai_desktop.chat.reply.summaries import Summariser
from bonsai_desktop.documents.attachments import Attachments
from bonsai_desktop.documents.tokens import estimate
from bonsai_desktop.engine.events import Done, Failed, OnEvent, Progress
from bonsai_desktop.engine.protocol.stream import ContextFullError
from bonsai_desktop.models.model import Model

KeepSummary = Callable[[Conversation, Message, str], Awaitable[None]]

# The engine stops a token or two short of its context.
_SLACK = 4


class ReplyGenerator:
    """Gets one reply from the model, and makes room in a chat that is full."""

    def __init__(
        self, requests: RequestBuilder, budget: Budget, files: Attachments, keep: KeepSummary
    ) -> None:
        self._requests = requests
        self._budget = budget
        self._summariser = Summariser(requests, budget, files)
        self._keep = keep

    async def write(
        self, conversation: Conversation, reply: Message, model: Model, on_event: OnEvent
    ) -> None:
        """The last event is Done or Failed."""
        if await self._needs_room(conversation, reply, model):
            await self._make_room(conversation, reply, model, on_event, all_of_them=False)
        for all_of_them in (False, True, True):
            branch = conversation.path_to(reply.id)
            branch[-1] = self._end_of(reply, model)
            request = await self._requests.request(conversation.chat, branch, model)
            ending = await self._requests.ask(request, on_event)
            if not self._is_full(ending, model, branch) or not await self._make_room(
                conversation, reply, model, on_event, all_of_them=all_of_them
            ):
                break
        on_event(ending)

    async def _needs_room(self, conversation: Conversation, reply: Message, model: Model) -> bool:
        """Near the limit a guess is not good enough, where the engine can count."""
        branch, most = conversation.path_to(reply.id), room(self._budget.context(model))
        used = self._budget.used(model, branch)
        if 0 < most < 2 * used:
            used = await self._requests.count(conversation.chat, branch, model) or used
        return 0 < most < used

    def _is_full(self, ending: Done | Failed, model: Model, branch: list[Message]) -> bool:
        if isinstance(ending, Done):
            return (
                ending.hit_limit
                and 0 < self._budget.context(model) <= ending.tokens_in_context + _SLACK
            )
        if not isinstance(ending.problem, ContextFullError):
            return False
        # A server that does not name its limit has one below what it was sent.
        self._budget.learn_context(
            model, ending.problem.context or self._budget.used(model, branch)
        )
        return True

    def _end_of(self, reply: Message, model: Model) -> Message:
        """A reply that fills the context by itself can still be continued, from its last part."""
        most, size = self._budget.context(model) // 3, estimate(reply.text or reply.thinking)
        if not 0 < most < size:
            return reply
        end = copy.copy(reply)
        end.text, end.thinking = (t[-len(t) * most // size :] for t in (reply.text, reply.thinking))
        return end

    async def _make_room(
        self,
        conversation: Conversation,
        reply: Message,
        model: Model,
        on_event: OnEvent,
        *,
        all_of_them: bool,
    ) -> bool:
        """False if there is nothing left to summarise."""
        branch = conversation.path_to(reply.id)
        if not (turns := self._summariser.oldest_turns(model, branch, all_of_them=all_of_them)):
            return False
        reply.summarising = True
        on_event(Progress(0, 0))
        try:
            await self._summariser.summarise(
                conversation.chat,
                model,
                split_at_summary(branch)[0],
                turns,
                lambda last, summary: self._keep(conversation, last, summary),
            )
        finally:
            reply.summarising = False
        return True
