"""What the engine on this computer and a server elsewhere both do."""

from typing import Protocol

from bonsai_desktop.engine.events import Done, OnEvent, Request
from bonsai_desktop.engine.protocol.relay import Call, OnPart
from bonsai_desktop.engine.queue import Priority
from bonsai_desktop.models.model import Model


class Provider(Protocol):
    """Answers for a model. Each method raises BonsaiError, and cancelling ends its work."""

    async def load(self, model: Model) -> None:
        """Returns once the model is ready."""

    async def chat(self, request: Request, on_event: OnEvent, priority: Priority) -> Done: ...

    async def chat_if_spare(self, request: Request, on_event: OnEvent) -> Done | None:
        """None if that would have kept someone waiting."""

    async def relay(self, call: Call, on_part: OnPart) -> None: ...
