"""The model calls tools, the app runs them outside the engine's queue, and the reply goes on."""

import itertools
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import replace

from bonsai_desktop.chat.conversation import Conversation
from bonsai_desktop.chat.parts import Part, ToolResult
from bonsai_desktop.chat.records import Message
from bonsai_desktop.chat.reply.generator import ReplyGenerator
from bonsai_desktop.chat.reply.tool_calls import REPEATED, CallRunner
from bonsai_desktop.chat.reply.toolbox import Toolbox, ToolUse
from bonsai_desktop.chat.reply.writer import OnPartOrEvent
from bonsai_desktop.engine.events import Done, Event, Failed, Progress, Text, ToolCall
from bonsai_desktop.engine.protocol.stream import RequestRefusedError
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.errors import Remedy

MOST_ROUNDS = 8


async def unsaved() -> bool:
    """For a reply that is kept nowhere."""
    return True


class ToolLoop:
    """For one reply, which may have been stopped anywhere in the loop before."""

    def __init__(
        self,
        generator: ReplyGenerator,
        toolbox: Toolbox,
        conversation: Conversation,
        reply: Message,
        model: Model,
        on_event: OnPartOrEvent,
    ) -> None:
        self._generator, self._toolbox = generator, toolbox
        self._conversation, self._reply, self._model = conversation, reply, model
        self._on_event = on_event

    async def run(self, save: Callable[[], Awaitable[bool]] = unsaved) -> None:
        """The last event is Done or Failed."""
        reply, model = self._reply, self._model
        if reply.without_tools:
            return self._on_event(await self._write(ToolUse.LEFT_OUT))
        tools = await self._toolbox.tools(self._conversation.path_to(reply.parent_id), model)
        runner = CallRunner(reply, tools, lambda: self._on_event(Progress(0, 0)), save)
        await self._run_calls(runner)
        if not (tools or _calls(reply)):
            return self._on_event(await self._write(ToolUse.ALLOWED))
        while not _must_answer(reply):
            ending = await self._write(ToolUse.ALLOWED)
            if isinstance(ending, Failed) or not await self._run_calls(runner):
                break
        else:
            # Also after a Continue, so that the answer which had begun goes on.
            return self._on_event(await self._write(ToolUse.LEFT_OUT))
        if self._needs_plain_request(ending):
            said = ending.problem.details if isinstance(ending, Failed) else ""
            # Any other refusal may have been chance.
            was_refused = "tool" in said.lower() and not reply.has_begun
            ending = await self._write(ToolUse.LEFT_OUT)
            if was_refused and model.server and isinstance(ending, Done):
                self._toolbox.declined_by.add(model.name)
        return self._on_event(ending)

    def _needs_plain_request(self, ending: Done | Failed) -> bool:
        """Whether the model is to be asked once more, with no tools and its results as text."""
        ends_in_text = isinstance(next(reversed(self._reply.parts), None), Text)
        if isinstance(ending, Failed):
            # A server that takes no tools, or a call that the engine could not parse.
            problem = ending.problem
            is_refusal = isinstance(problem, RequestRefusedError) and problem.remedy is Remedy.RETRY
            return is_refusal and not ends_in_text
        return bool(_calls(self._reply)) and not (ends_in_text or ending.hit_limit)

    async def _write(self, use: ToolUse) -> Done | Failed:
        ending: Done | Failed = Done()

        def relay(event: Part | Event) -> None:
            nonlocal ending
            if isinstance(event, Done | Failed):
                ending = event
            elif not isinstance(event, ToolCall):
                self._on_event(event)
            elif use is ToolUse.ALLOWED:
                # Some servers give no id, or the same one each time.
                is_own = event.id and all(event.id != call.id for call in _calls(self._reply))
                self._on_event(event if is_own else replace(event, id=uuid.uuid4().hex[:9]))

        await self._generator.write(self._conversation, self._reply, self._model, relay, use)
        return ending

    async def _run_calls(self, runner: CallRunner) -> bool:
        """Those that have no result. Returns whether there were any."""
        reply, conversation = self._reply, self._conversation
        answered = {result.call_id for result in _results(reply)}
        waiting = [call for call in _calls(reply) if call.id not in answered]
        for call in waiting:
            branch = [*conversation.path_to(reply.parent_id), reply]
            chat = self._toolbox.surroundings(conversation.chat, branch, self._model)
            for part in await runner.run(call, chat):
                self._on_event(part)
        return bool(waiting)


def _calls(reply: Message) -> list[ToolCall]:
    return [step.part for step in reply.steps if isinstance(step.part, ToolCall)]


def _results(reply: Message) -> list[ToolResult]:
    return [step.part for step in reply.steps if isinstance(step.part, ToolResult)]


def _must_answer(reply: Message) -> bool:
    kinds = (type(step.part) for step in reply.steps if step.part)
    rounds = sum(kind is ToolCall for kind, _parts in itertools.groupby(kinds))
    return rounds >= MOST_ROUNDS or any(result.text == REPEATED for result in _results(reply))
