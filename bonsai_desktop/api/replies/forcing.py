"""Presents a JSON answer as the call of the function that the client named."""

import secrets
from collections.abc import Iterable

from bonsai_desktop.api.replies.translating import Writer
from bonsai_desktop.api.requests.chat import tool_call
from bonsai_desktop.api.shaping import Body


class ForcedCall:
    """A `Writer` in front of another."""

    def __init__(self, name: str, writer: Writer) -> None:
        self._name = name
        self._writer = writer
        self._begun: set[int] = set()

    def add(self, chunk: Body, choice: int) -> Iterable[Body]:
        for each in chunk["choices"]:
            self._as_call(each, each["delta"], choice, {"index": 0})
        return self._writer.add(chunk, choice)

    def end(self) -> Iterable[Body | str]:
        return self._writer.end()

    def whole(self, completions: list[Body]) -> Body:
        for choice, completion in enumerate(completions):
            for each in completion["choices"]:
                self._as_call(each, each["message"], choice, {})
        return self._writer.whole(completions)

    def failed(self, error: Body) -> Body:
        return self._writer.failed(error)

    def _as_call(self, each: Body, said: Body, choice: int, index: Body) -> None:
        text, said["content"] = said.get("content") or "", None
        if choice in self._begun:
            if text:
                said["tool_calls"] = [index | {"function": {"arguments": text}}]
        elif text.strip():
            self._begun.add(choice)
            call = tool_call(f"call_{secrets.token_hex(12)}", self._name, text.lstrip())
            said["tool_calls"] = [index | call]
        if choice in self._begun and each.get("finish_reason") == "stop":
            each["finish_reason"] = "tool_calls"
