"""Turns a branch of a chat into the messages that the engine gets."""

import base64
import re
from collections.abc import Sequence
from typing import Any

from bonsai_desktop.chat.attachments import FOR_MODEL, Attachments
from bonsai_desktop.chat.records import Attachment, Message, Role
from bonsai_desktop.models.model import Model
from bonsai_desktop.system.errors import Mend

Part = dict[str, Any]

_CONTROL_TOKEN = re.compile(r"<(?=\|[^\s<>]{1,40}\|>|__media)")
_ZERO_WIDTH_SPACE = "\u200b"


async def messages_for(branch: Sequence[Message], model: Model, files: Attachments) -> list[Part]:
    """`branch` ends with the reply; if that has text already, the engine continues it."""
    turns: list[tuple[Role, list[Part]]] = []
    # A message that the engine refused would have it refuse every later one too.
    refused = {
        m.parent_id for m in branch if m.problem and m.problem.mend is Mend.NEW_CHAT and not m.text
    }
    for message in (message for message in branch if message.id not in refused):
        # Pictures first: small vision models answer best with the question after the picture.
        parts = [await _picture(picture, model, files) for picture in message.attachments]
        if message.text.strip():
            parts.append(_text(message.text))
        # Many templates insist on alternating roles, and a failed reply leaves two in a row.
        if turns and turns[-1][0] is message.role:
            turns[-1][1].extend(parts)
        elif parts:
            turns.append((message.role, parts))
    return [{"role": role, "content": _content(parts)} for role, parts in turns]


def _text(text: str) -> Part:
    """The engine would obey a `<|im_end|>` in the text, unless something invisible splits it."""
    return {"type": "text", "text": _CONTROL_TOKEN.sub(f"<{_ZERO_WIDTH_SPACE}", text)}


async def _picture(attachment: Attachment, model: Model, files: Attachments) -> Part:
    if not model.sees:
        return _text(f"[A picture that you cannot see: {attachment.name}]")
    data = await files.picture(attachment, FOR_MODEL)
    kind = "png" if data.startswith(b"\x89PNG") else "jpeg"
    url = f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}


def _content(parts: list[Part]) -> str | list[Part]:
    if all(part["type"] == "text" for part in parts):
        return "\n\n".join(part["text"] for part in parts)
    return parts
