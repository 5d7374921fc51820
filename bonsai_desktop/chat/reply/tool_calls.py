"""Runs one call of a tool: checks it, asks the person if need be, and makes its result."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from bonsai_desktop.chat.parts import Part, Source, Sources, ToolResult
from bonsai_desktop.chat.records import Approval, Message
from bonsai_desktop.chat.reply.prompt import is_object
from bonsai_desktop.engine.events import ToolCall
from bonsai_desktop.system.errors import explained
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.net.network import host_of
from bonsai_desktop.tools.tool import Arguments, Outcome, Question, Surroundings, Tool, ToolError

REPEATED = "You have made this very call already. Answer from its result."
_INTERRUPTED = "This call was interrupted, and may or may not have run. It is not run again."
_DECLINED = "The user did not allow this. Go on without it, and do not ask again."
_UNSAVED = "The call was not run, because the chat cannot be saved."


@dataclass(frozen=True)
class CallRunner:
    """For one reply."""

    reply: Message
    tools: Sequence[Tool]
    # Call when the reply's `preparing` or `approval` has changed.
    tell: Callable[[], None]
    # Returns whether the reply is in the store as it is now.
    save: Callable[[], Awaitable[bool]]

    async def run(self, call: ToolCall, chat: Surroundings) -> list[Part]:
        """Also for one that was left without a result by Stop or a kill."""
        try:
            outcome = await self._outcome(call, chat)
        except ToolError as error:
            outcome = Outcome(f"Error: {error}", _("A step went wrong"))
        except Exception as error:
            problem = explained(error)
            outcome = Outcome(f"Error: {problem.what}", _("A step went wrong"), remark=str(problem))
        finally:
            self.reply.preparing, self.reply.approval = "", None
        text, line, remark = map(_storable, (outcome.text, outcome.line, outcome.remark))
        chart = _storable(outcome.chart.to_json()) if outcome.chart else ""
        sources = tuple(
            Source(_storable(e.title), host_of(e.address), _storable(e.text), address=e.address)
            for e in outcome.excerpts
        )
        return [ToolResult(call.id, text, line, remark, chart), *[Sources(sources)] * bool(sources)]

    async def _outcome(self, call: ToolCall, chat: Surroundings) -> Outcome:
        if self._was_made_before(call):
            return Outcome(REPEATED, _("Skipped a step that was done already"))
        if not (tool := next((tool for tool in self.tools if tool.name == call.name), None)):
            names = ", ".join(tool.name for tool in self.tools) or "none"
            raise ToolError(f"There is no tool of that name. The tools are: {names}.")
        arguments = _arguments(call, tool)
        if call.begun:
            return Outcome(_INTERRUPTED, _("A step was interrupted, and is not run again"))
        if (question := tool.question(arguments, chat)) and not await self._is_allowed(question):
            return Outcome(_DECLINED, _("Skipped a step that you did not allow"))
        if not (tool.repeatable or await self._store_as_begun(call)):
            raise ToolError(_UNSAVED)
        self.reply.preparing = tool.doing(arguments)
        self.tell()
        return await tool.run(arguments, chat)

    async def _store_as_begun(self, call: ToolCall) -> bool:
        """So that it is known after a kill, and cannot be made a second time."""
        begun, steps = replace(call, begun=True), self.reply.steps
        self.reply.steps = tuple(s._replace(part=begun) if s.part == call else s for s in steps)
        return await self.save()

    def _was_made_before(self, call: ToolCall) -> bool:
        calls = [step.part for step in self.reply.steps if isinstance(step.part, ToolCall)]
        return _essence(call) in map(_essence, calls[: calls.index(call)])

    async def _is_allowed(self, question: Question) -> bool:
        self.reply.approval = Approval(question, asyncio.get_running_loop().create_future())
        self.tell()
        allowed, self.reply.approval = await self.reply.approval.allowed, None
        return allowed


def _arguments(call: ToolCall, tool: Tool) -> Arguments:
    if not is_object(written := call.arguments.strip() or "{}"):
        raise ToolError("The arguments were not a JSON object.")
    arguments, properties = json.loads(written), tool.parameters.get("properties") or {}
    if missing := [name for name in tool.parameters.get("required", ()) if name not in arguments]:
        raise ToolError(f"These arguments are missing: {', '.join(missing)}.")
    for name, value in [*arguments.items()]:
        is_text = isinstance(known := properties.get(name), dict) and known.get("type") == "string"
        if is_text and value is None and name not in tool.parameters.get("required", ()):
            del arguments[name]
        elif is_text and not isinstance(value, str):
            raise ToolError(f"{name} must be a string.")
    return dict(arguments)


def _essence(call: ToolCall) -> tuple[str, object]:
    return call.name, json.loads(call.arguments) if is_object(call.arguments) else call.arguments


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()
