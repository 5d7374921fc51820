"""Has the files in a request read, as those of a chat are."""

from bonsai_desktop.api.errors import ApiError
from bonsai_desktop.api.shaping import Body
from bonsai_desktop.owner.protocol import Ask, Frame, ignore
from bonsai_desktop.system.errors import BonsaiError


async def read_files(messages: list[Body], ask: Ask, naming: Frame) -> None:
    """In place. `naming` names the model to the owner."""
    for message in messages:
        parts: list[Body] = []
        for part in message["content"]:
            if part["type"] != "file":
                parts.append(part)
                continue
            try:
                parts += (await ask(naming | {"ask": "read", "file": part}, ignore))["parts"]
            except BonsaiError as problem:
                what = f"{part['param']}: {problem.what}"
                raise ApiError(400, "invalid_file", what, part["param"]) from problem
        message["content"] = parts
