"""Picks the writer for a request."""

from bonsai_desktop.api.replies.choices import ChoicesWriter
from bonsai_desktop.api.replies.forcing import ForcedCall
from bonsai_desktop.api.replies.messages import MessageWriter
from bonsai_desktop.api.replies.responses import ResponseWriter
from bonsai_desktop.api.replies.translating import Writer
from bonsai_desktop.api.requests.preparing import Prepared
from bonsai_desktop.api.shaping import Body


def writer_for(route: str, given: Body, prepared: Prepared, model: str) -> Writer | None:
    """None where the engine's own bytes are the reply."""
    writer: Writer
    is_decorated = route == "completions" and (
        given.get("echo") or "logprobs" in prepared.bodies[0]
    )
    if route == "responses":
        writer = ResponseWriter(given, model)
    elif route == "messages":
        writer = MessageWriter(given, model, prepared.bodies[0]["messages"][-1])
    elif len(prepared.bodies) > 1 or prepared.forced or is_decorated:
        writer = ChoicesWriter(given, prepared.bodies, model)
    else:
        return None
    return ForcedCall(prepared.forced, writer) if prepared.forced else writer
