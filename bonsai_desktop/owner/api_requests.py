"""What the API needs of the owner besides a reply."""

import asyncio
import base64
import contextlib

from bonsai_desktop.chat.records import Message, Role
from bonsai_desktop.chat.reply.prompt import messages_for
from bonsai_desktop.documents.attachments import Attachments
from bonsai_desktop.engine.planning.knobs import Knobs
from bonsai_desktop.models.model import Model
from bonsai_desktop.owner.protocol import Frame
from bonsai_desktop.services import Services
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _


def template_facts(services: Services, model: Model) -> Frame:
    template, effort = model.header.template, Knobs().effort
    # A bad value is reported when the model loads.
    with contextlib.suppress(BonsaiError):
        effort = services.engine.knobs(model).effort
    return {"calls_tools": "tools" in template or "tool_calls" in template, "effort": effort}


async def read_file(services: Services, model: Model, file: Frame) -> Frame:
    """The parts that a chat would send of it. It stays in memory, and only for this call."""
    files, name = Attachments(services.home), file["name"]
    if file.get("is_text"):
        attachment = await files.add_text(file["data"], name, temporary=True)
    else:
        try:
            # With or without the head of a data: URL, and its padding.
            data = await asyncio.to_thread(base64.b64decode, file["data"].split(",", 1)[-1] + "==")
        except ValueError as error:
            raise BonsaiError(_("{name} is not in base64.").format(name=name)) from error
        attachment = await files.add(data, name, temporary=True)
    if not model.sees and len(attachment.scans) == len(attachment.page_tokens):
        raise BonsaiError(
            _("{name} is all pictures, which this model cannot see.").format(name=name)
        )
    [turn] = await messages_for([Message(0, None, Role.USER, "", (attachment,))], model, files)
    content = turn["content"]
    return {"parts": [{"type": "text", "text": content}] if isinstance(content, str) else content}
