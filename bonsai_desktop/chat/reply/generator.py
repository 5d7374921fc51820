"""Gets one reply from the model, making room for it whenever the context is full."""

import copy
import functools
from collections.abc import Awaitable, Callable

from bonsai_desktop.chat.conversation import Conversation
from bonsai_desktop.chat.records import Message
from bonsai_desktop.chat.reply.budget import Budget
from bonsai_desktop.chat.reply.history import summarised_in, with_summarised
from bonsai_desktop.chat.reply.loops import LoopWatch
from bonsai_desktop.chat.reply.prompt import split_at_summary, with_results_as_text
from bonsai_desktop.chat.reply.requests import RequestBuilder
from bonsai_desktop.chat.reply.summaries import Summariser
from bonsai_desktop.chat.reply.toolbox import ToolUse
from bonsai_desktop.chat.reply.writer import OnPartOrEvent
from bonsai_desktop.documents.attachments import Attachments
from bonsai_desktop.documents.tokens import estimate
from bonsai_desktop.engine.events import Done, Event, Failed, OnEvent, Progress
from bonsai_desktop.engine.protocol.stream import ContextFullError
from bonsai_desktop.models.model import Model

KeepSummary = Callable[[Conversation, Message, str], Awaitable[None]]
# Gives the reply its passages, or those that fit a context which has turned out smaller.
Research = Callable[[Conversation, Message, Model, OnPartOrEvent], Awaitable[None]]

# The engine stops a token or two short of its context.
_SLACK = 4


class ReplyGenerator:
    """Gets a reply from the model, for the window and the terminal alike."""

    def __init__(
        self,
        requests: RequestBuilder,
        budget: Budget,
        files: Attachments,
        keep: KeepSummary,
        summariser: type[Summariser] = Summariser,
        research: Research | None = None,
    ) -> None:
        self._research = research
        self._requests = requests
        self._budget = budget
        self._summariser = summariser(requests, budget, files)
        self._keep = keep

    async def write(
        self,
        conversation: Conversation,
        reply: Message,
        model: Model,
        on_event: OnPartOrEvent,
        tools: ToolUse = ToolUse.ALLOWED,
    ) -> None:
        """`on_event` adds each part to the reply. The last event is Done or Failed."""
        loops, chat = LoopWatch(reply), conversation.chat

        def on_part(event: Event) -> None:
            on_event(event)
            loops.check()

        async def fit() -> tuple[list[Message], bool]:
            branch = [*_history(conversation, reply), self._end_of(reply, model)]
            return await self._requests.fit(self._budget, chat, branch, model)

        async def shorter(branch: list[Message], *, all_of_them: bool) -> list[Message]:
            count = summarised_in(branch)
            if turns := self._summariser.oldest_turns(model, branch, all_of_them=all_of_them):
                summary = split_at_summary(branch)[0]
                await self._summarise(conversation, reply, model, summary, turns, on_event)
                count = len(conversation.path_to(turns[-1].id))
            return with_summarised([*_history(conversation, reply), branch[-1]], count)

        async def begin() -> list[Message]:
            if self._research and not (reply.has_begun or reply.revision):
                await self._research(conversation, reply, model, on_event)
            branch, fits = await fit()
            return branch if fits else await shorter(branch, all_of_them=False)

        branch = await begin()
        for all_of_them in (False, True, True):
            reply.summarised, reply.tokens = summarised_in(branch), 0
            told = with_results_as_text(branch) if tools is ToolUse.LEFT_OUT else branch
            request = await self._requests.request(chat, told, model, {"tools": tools})
            context = self._budget.context(model)
            ending = await self._requests.ask(request, on_part)
            if not self._is_full(ending, model, branch):
                break
            if reply.given and not reply.has_begun and self._budget.context(model) != context:
                branch = await begin()
                continue
            sent, (branch, fits) = branch, await fit()
            if summarised_in(branch) <= reply.summarised:
                # The engine knows better than an estimate. But a reply that has filled the
                # context by itself is no reason to lose the history.
                branch, fits = [*sent[:-1], branch[-1]], fits and isinstance(ending, Done)
            if not fits:
                branch = await shorter(branch, all_of_them=all_of_them)
            if summarised_in(branch) <= reply.summarised:
                break
        on_event(ending)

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
        end.steps, end.tokens = reply.steps[: bool(reply.given)], 0
        end.text, end.thinking = (t[-len(t) * most // size :] for t in (reply.text, reply.thinking))
        return end

    async def _summarise(
        self,
        conversation: Conversation,
        reply: Message,
        model: Model,
        summary: str,
        turns: list[Message],
        on_event: OnEvent,
    ) -> None:
        reply.summarising = True
        on_event(Progress(0, 0))
        try:
            keep = functools.partial(self._keep, conversation)
            await self._summariser.summarise(conversation.chat, model, summary, turns, keep)
        finally:
            reply.summarising = False


def _history(conversation: Conversation, reply: Message) -> list[Message]:
    history = conversation.path_to(reply.parent_id)
    if reply.revision:
        # Within the question, so that the messages and their summaries stay as they are counted.
        history[-1] = asked = copy.copy(history[-1])
        asked.text = f"{asked.text}\n\n{reply.revision.request()}"
    return history
