"""A request of the API, which the engine gets as it is and answers in its own words."""

import asyncio
import hashlib
import json
import re
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote

from bonsai_desktop.models.model import Model

_PROMPT_FIELDS = ("messages", "input", "prompt", "system", "instructions", "tools")
_PICTURE_TYPES = ("image_url", "input_image", "image")
_WROTE_SEVERAL = re.compile(rb'"(?:completion_tokens|output_tokens|predicted_n)": ?(?:[2-9]|\d\d)')
REMEMBERED_PROMPTS = 64


@dataclass(frozen=True)
class Call:
    """A request of the API, for one model."""

    model: Model
    # Below /v1/, such as "chat/completions".
    route: str
    body: Mapping[str, Any]

    @property
    def has_pictures(self) -> bool:
        waiting = [self.body.get(name) for name in _PROMPT_FIELDS]
        while waiting:
            if isinstance(value := waiting.pop(), dict):
                if value.get("type") in _PICTURE_TYPES or "multimodal_data" in value:
                    return True
                waiting += value.values()
            elif isinstance(value, list):
                waiting += value
        return False


@dataclass(frozen=True)
class Head:
    """Comes once, before the bytes. Unless `streams`, all of them follow in one piece."""

    status: int
    streams: bool


OnPart = Callable[[Head | bytes], None]


def alias_of(file_name: str) -> str:
    """What the engine is told to call a model, or it would name its whole path in each answer.
    It splits the word at commas, and on Windows some builds garble all but ASCII.
    """
    return quote(file_name, errors="replace")


class Repeats:
    """Build 9222 aborts when a model with a recurrent state gets the very tokens that it holds,
    which is so when a prompt comes again whose answer was one token or none.
    """

    def __init__(self) -> None:
        self._risky: deque[bytes] = deque(maxlen=REMEMBERED_PROMPTS)
        self._last = b""

    async def made_safe(self, call: Call) -> Call:
        self._last = b""
        if not call.model.header.geometry.state_bytes:
            return call
        prompt = [call.body.get(name) for name in _PROMPT_FIELDS]
        self._last = await asyncio.to_thread(
            lambda: hashlib.sha256(json.dumps(prompt).encode()).digest()
        )
        if self._last in self._risky:
            return replace(call, body={**call.body, "cache_prompt": False})
        self._risky.append(self._last)
        return call

    def hear(self, answer: bytes) -> None:
        if self._last in self._risky and _WROTE_SEVERAL.search(answer):
            self._risky.remove(self._last)
