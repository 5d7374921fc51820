"""The part of a chat's next prompt that is the same whatever the person goes on to type."""

import asyncio
import hashlib
import os.path
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bonsai_desktop.engine.events import Request
from bonsai_desktop.engine.process.supervisor import Supervisor

# Stands for the words yet to be typed, at the very end of a request's last message.
UNTYPED = "A"
_OTHER = "7"
# The last tokens may merge with what is typed, and a hybrid model cannot step back from them.
_UNSURE_TOKENS = 2


@dataclass(frozen=True)
class Prefix:
    """Tokens; or, with pictures, which only the engine can turn into tokens, text."""

    tokens: Sequence[int] = ()
    text: str = ""
    pictures: Sequence[str] = ()

    @property
    def digest(self) -> str:
        return hashlib.sha256(
            ascii((list(self.tokens), self.text, self.pictures)).encode()
        ).hexdigest()

    @property
    def prompt(self) -> object:
        if self.pictures:
            return {"prompt_string": self.text, "multimodal_data": self.pictures}
        return self.tokens

    def cut(self, length: int) -> "Prefix":
        return self if self.pictures else Prefix(self.tokens[:length])

    def extends(self, other: "Prefix") -> bool:
        if self.pictures or other.pictures:
            return self == other
        return self.tokens[: len(other.tokens)] == other.tokens


def pictures_in(messages: Sequence[Mapping[str, Any]]) -> list[str]:
    """In base64."""
    parts = (part for m in messages if isinstance(m.get("content"), list) for part in m["content"])
    return [p["image_url"]["url"].partition(",")[2] for p in parts if p["type"] == "image_url"]


async def stable_prefix(supervisor: Supervisor, request: Request) -> Prefix:
    """`request` ends in UNTYPED. Raises RefusedError."""
    *earlier, last = request.messages
    prompts = []
    for message in (last, _with_other_ending(last)):
        body = {**supervisor.features.fit(request).options, "messages": [*earlier, message]}
        prompts.append((await supervisor.post("/apply-template", body))["prompt"])
    text = await asyncio.to_thread(os.path.commonprefix, prompts)
    if pictures := pictures_in(request.messages):
        return Prefix(text=text.rstrip(), pictures=pictures)
    body = {"content": text, "add_special": True, "parse_special": True}
    return Prefix((await supervisor.post("/tokenize", body))["tokens"][:-_UNSURE_TOKENS])


def _with_other_ending(message: Mapping[str, Any]) -> Mapping[str, Any]:
    if isinstance(content := message["content"], str):
        return {**message, "content": content.removesuffix(UNTYPED) + _OTHER}
    ending = {"type": "text", "text": content[-1]["text"].removesuffix(UNTYPED) + _OTHER}
    return {**message, "content": [*content[:-1], ending]}
