"""The tools of a chat in the window: those that the person's settings allow."""

from collections.abc import Sequence
from dataclasses import replace

from bonsai_desktop.chat.about_you import AboutYou
from bonsai_desktop.chat.chat_list import ChatList
from bonsai_desktop.chat.earlier_chats import SearchChats
from bonsai_desktop.chat.parts import ToolResult
from bonsai_desktop.chat.records import Chat, Message, Role
from bonsai_desktop.chat.reply.toolbox import Toolbox
from bonsai_desktop.chat.reply_settings import NO_INTERNET
from bonsai_desktop.chat.sources.question import asks_for_chart, is_about_earlier_chats
from bonsai_desktop.documents.attachments import Attachments
from bonsai_desktop.engine.events import ToolCall
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.settings import Settings
from bonsai_desktop.tools.calculating.charting import offer_charts
from bonsai_desktop.tools.python import RunPython
from bonsai_desktop.tools.tool import OutsideTools, Surroundings, Tool
from bonsai_desktop.tools.web.read import ReadPage
from bonsai_desktop.tools.web.search import SearchWeb

# Their results hold nothing but what the model wrote, or what is public.
_IMPERSONAL = (RunPython.name, SearchWeb.name, ReadPage.name)


class WindowToolbox(Toolbox):
    def __init__(
        self, files: Attachments, settings: Settings, chat_list: ChatList, about_you: AboutYou
    ) -> None:
        super().__init__(files)
        self.web: Sequence[Tool] = ()
        self.connected: OutsideTools | None = None
        self._settings, self._about_you = settings, about_you
        self._search_chats = SearchChats(chat_list)

    def calculates(self, model: Model) -> bool:
        return self._settings.values.calculates and super().calculates(model)

    async def tools(self, branch: Sequence[Message], model: Model) -> list[Tool]:
        if not self.is_taken_by(model):
            return []
        tools = await super().tools(branch, model)
        asked = [message.text for message in branch if message.role is Role.USER]
        # A small model that is offered charts draws one for every sum, and gets fewer right.
        if any(map(asks_for_chart, asked)):
            for tool in tools:
                offer_charts(tool)
        if self._settings.values.web in ("ask", "on"):
            tools += self.web
        if self._about_you.may_go_to(model) and any(map(is_about_earlier_chats, asked)):
            tools.append(self._search_chats)
        return tools + (await self.connected() if self.connected else [])

    def instructions(self, usual: str, tools: Sequence[Tool], model: Model) -> str:
        if any(tool in self.web for tool in tools):
            usual = usual.replace(NO_INTERNET, "")
        return "\n\n".join(filter(None, (usual, self._about_you.for_model(model))))

    def surroundings(self, chat: Chat, branch: Sequence[Message], model: Model) -> Surroundings:
        parts = [step.part for message in branch for step in message.steps]
        personal = {p.id for p in parts if isinstance(p, ToolCall) and p.name not in _IMPERSONAL}
        is_confidential = (
            chat.project
            or self._about_you.for_model(model)
            or any(message.attachments or message.given for message in branch)
            or any(isinstance(part, ToolResult) and part.call_id in personal for part in parts)
        )
        known = super().surroundings(chat, branch, model)
        return replace(known, chat_id=chat.id, is_confidential=bool(is_confidential))
