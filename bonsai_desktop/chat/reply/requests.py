"""Makes the request for a stretch of a chat, with that chat's settings."""

import os
from collections.abc import Sequence
from dataclasses import replace

from bonsai_desktop.chat.records import Chat, Message
from bonsai_desktop.chat.reply.prompt import messages_for
from bonsai_desktop.chat.reply_settings import (
    ReplySettings,
    build_request,
    layered,
    read_reply_settings,
)
from bonsai_desktop.documents.attachments import Attachments
from bonsai_desktop.engine.events import Done, Event, Failed, OnEvent, Request
from bonsai_desktop.engine.manager import Engine
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.settings import Settings


class RequestBuilder:
    def __init__(self, settings: Settings, engine: Engine, files: Attachments) -> None:
        self._settings = settings
        self._engine = engine
        self._files = files

    async def request(
        self,
        chat: Chat,
        branch: Sequence[Message],
        model: Model,
        changes: ReplySettings | None = None,
    ) -> Request:
        answers = read_reply_settings(
            layered(self._settings.values.answers, chat.answers), os.environ
        )
        messages = await messages_for(branch, model, self._files, self._engine.context_of(model))
        effort = "medium" if model.server else self._engine.launcher.knobs(model).effort
        made = build_request(model, messages, answers | (changes or {}), chat.created, effort)
        return replace(made, chat=chat.id, private=chat.temporary)

    async def count(self, chat: Chat, branch: Sequence[Message], model: Model) -> int | None:
        """The prompt's tokens, where the engine can say."""
        return await self._engine.count_prompt(await self.request(chat, branch, model))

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


def background_settings(longest: int) -> ReplySettings:
    """For what the app asks by itself. Thinking is cut short rather than switched off, which some
    templates note at the chat's start, so that all of it would be read again.
    """
    return {"max_tokens": longest, "temperature": 0.2, "thinking_budget": 1, "stop": []}
