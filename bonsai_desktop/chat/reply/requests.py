"""Makes the request for a stretch of a chat, with that chat's settings."""

import copy
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from bonsai_desktop.chat.records import Chat, Message
from bonsai_desktop.chat.reply.budget import Budget, room
from bonsai_desktop.chat.reply.history import ways_to_give
from bonsai_desktop.chat.reply.prompt import messages_for
from bonsai_desktop.chat.reply.toolbox import Toolbox, ToolUse
from bonsai_desktop.chat.reply_settings import (
    DEFAULT_INSTRUCTIONS,
    ReplySettings,
    build_request,
    layered,
    read_reply_settings,
)
from bonsai_desktop.documents.attachments import Attachments
from bonsai_desktop.engine.events import Done, Event, Failed, OnEvent, Request, Text
from bonsai_desktop.engine.manager import Engine
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.settings import Settings


class RequestBuilder:
    def __init__(
        self,
        settings: Settings,
        engine: Engine,
        files: Attachments,
        project_instructions: Callable[[Chat], str] = lambda chat: "",
        toolbox: Toolbox | None = None,
    ) -> None:
        self.toolbox = toolbox
        self._project_instructions = project_instructions
        self._settings = settings
        self._engine = engine
        self._files = files
        # The settings as typed, and the variables that outrank them.
        self._fixed: tuple[Mapping[str, str], Mapping[str, str]] | None = None

    def as_now(self, chat: Chat, variables: Mapping[str, str] = os.environ) -> "RequestBuilder":
        """For one reply: settings that change afterwards do not reach it."""
        fixed = copy.copy(self)
        fixed._fixed = self._typed(chat), variables
        return fixed

    async def request(
        self,
        chat: Chat,
        branch: Sequence[Message],
        model: Model,
        changes: ReplySettings | None = None,
    ) -> Request:
        answers = read_reply_settings(*(self._fixed or (self._typed(chat), os.environ)))
        answers |= changes or {}
        use = answers.get("tools", ToolUse.ALLOWED)
        is_offering = use is not ToolUse.LEFT_OUT
        tools = await self.toolbox.tools(branch, model) if self.toolbox and is_offering else []
        tables = await self.toolbox.tables(branch, model) if self.toolbox else {}
        context, effort = self._engine.context_of(model), self._engine.knobs(model).effort
        messages = await messages_for(branch, model, self._files, context, tables)
        if self.toolbox and chat.id:
            usual = answers.get("instructions", DEFAULT_INSTRUCTIONS)
            answers["instructions"] = self.toolbox.instructions(usual, tools, model)
        made = build_request(model, messages, answers, chat.created, effort)
        if tools:
            offer = {"tools": [tool.schema() for tool in tools], "tool_choice": use.value}
            made = replace(made, options={**made.options, **offer})
        return replace(made, chat=chat.id, private=chat.temporary)

    async def fit(
        self, budget: Budget, chat: Chat, branch: Sequence[Message], model: Model
    ) -> tuple[list[Message], bool]:
        """The branch with no more of it summarised than has to be, and whether that fits."""
        most = room(budget.context(model))
        for way in ways_to_give(branch):
            used = budget.used(model, way)
            # Near the limit a guess is not good enough, where the engine can count.
            if most / 2 < used < 2 * most:
                request = await self.request(chat, way, model)
                used = await self._engine.count_prompt(request) or used
            if not 0 < most < used:
                return way, True
        return way, False

    async def ask(self, request: Request, on_event: OnEvent) -> Done | Failed:
        """Passes on all but the last event, and returns that."""
        ending: Done | Failed = Done()

        def relay(event: Event) -> None:
            nonlocal ending
            if isinstance(event, Done | Failed):
                ending = event
            else:
                on_event(event)

        await self._engine.reply(request, relay)
        return ending

    async def answer(
        self, request: Request, on_event: OnEvent = lambda event: None
    ) -> tuple[str, Done]:
        """For what the app asks by itself. Raises if it fails."""
        pieces: list[str] = []

        def collect(event: Event) -> None:
            pieces.append(event.text if isinstance(event, Text) else "")
            on_event(event)

        if isinstance(ending := await self.ask(request, collect), Failed):
            raise ending.problem
        return "".join(pieces).strip(), ending

    def _typed(self, chat: Chat) -> dict[str, str]:
        typed = layered(self._settings.values.answers, chat.answers)
        if more := self._project_instructions(chat).strip():
            usual = typed.get("instructions", DEFAULT_INSTRUCTIONS)
            typed["instructions"] = f"{usual}\n\n{more}".strip()
        return typed


def background_settings(longest: int, tools: ToolUse = ToolUse.LISTED) -> ReplySettings:
    """For what the app asks by itself. Thinking is cut short rather than switched off, which some
    templates note at the chat's start, so that all of it would be read again.
    """
    limits = {"max_tokens": longest, "thinking_budget": 1}
    return limits | {"temperature": 0.2, "stop": [], "tools": tools}
