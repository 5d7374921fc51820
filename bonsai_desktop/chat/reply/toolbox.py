"""Which tools a chat's model is offered. Their order is fixed, so that the prompt's start holds."""

from collections.abc import Sequence
from enum import StrEnum

from bonsai_desktop.chat.parts import from_the_web
from bonsai_desktop.chat.records import Chat, Message, Role
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.documents.attachments import Attachments
from bonsai_desktop.models.model import Model
from bonsai_desktop.tools.python import RunPython
from bonsai_desktop.tools.sql import RunSql, describe_tables
from bonsai_desktop.tools.tool import Surroundings, Tool


class ToolUse(StrEnum):
    """For one request. The first two are values of `tool_choice`."""

    ALLOWED = "auto"
    # The prompt begins as the chat's others do, but no call is wanted.
    LISTED = "none"
    LEFT_OUT = "left out"


class Toolbox:
    """The tools that work offline, and ask nothing."""

    def __init__(self, files: Attachments, earlier: Sequence[Attachment] = ()) -> None:
        """`earlier` are documents of messages that are no longer held as such."""
        # The names of servers' models that have turned out to take no tools.
        self.declined_by: set[str] = set()
        self._files, self._earlier = files, earlier

    def is_taken_by(self, model: Model) -> bool:
        return model.takes_tools and model.name not in self.declined_by

    def calculates(self, model: Model) -> bool:
        return self.is_taken_by(model)

    async def tools(self, branch: Sequence[Message], model: Model) -> list[Tool]:
        if not self.calculates(model):
            return []
        has_tables = any(document.rows for document in self._documents(branch))
        return [RunPython(), RunSql()] if has_tables else [RunPython()]

    async def tables(self, branch: Sequence[Message], model: Model) -> dict[str, str]:
        """What the model is told of each, by its file's hash."""
        documents = self._documents(branch)
        if self.calculates(model) and any(document.rows for document in documents):
            return await describe_tables(documents, self._files)
        return {}

    def instructions(self, usual: str, tools: Sequence[Tool], model: Model) -> str:
        return usual

    def surroundings(self, chat: Chat, branch: Sequence[Message], model: Model) -> Surroundings:
        return Surroundings(
            self._files,
            self._documents(branch),
            [message.text for message in branch if message.role is Role.USER],
            frozenset(source.address for m in branch for source in from_the_web(m.steps)),
        )

    def _documents(self, branch: Sequence[Message]) -> list[Attachment]:
        attached = (a for message in branch for a in message.attachments if a.is_document)
        return [*{a.sha256: a for a in (*self._earlier, *attached)}.values()]
