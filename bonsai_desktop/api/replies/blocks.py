"""Responses and Messages both give a reply as blocks, of which one is open at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from bonsai_desktop.api.shaping import Body

Kind = Literal["thought", "text", "call"]


@dataclass
class Block:
    kind: Kind
    index: int
    # Of a call, its arguments.
    text: str = ""
    call_id: str = ""
    name: str = ""
    logprobs: list[Body] = field(default_factory=list)


class BlockWriter(ABC):
    """The part of a `Writer` that reads a chat completion."""

    def __init__(self, given: Body, model: str) -> None:
        self.given = given
        self.model = model
        self.blocks: list[Block] = []
        self.finish_reason = ""
        self.stopping_word = ""
        self.usage: Body = {"prompt_tokens": 0, "completion_tokens": 0}
        self._begun = False

    @abstractmethod
    def begun(self) -> Iterator[Body]: ...

    @abstractmethod
    def opened(self, block: Block) -> Iterator[Body]: ...

    @abstractmethod
    def grown(self, block: Block, text: str, logprobs: list[Body]) -> Iterator[Body]: ...

    @abstractmethod
    def closed(self, block: Block) -> Iterator[Body]: ...

    @abstractmethod
    def ended(self) -> Iterator[Body]: ...

    @abstractmethod
    def result(self) -> Body: ...

    def add(self, chunk: Body, choice: int) -> Iterator[Body]:
        self.usage = chunk.get("usage") or self.usage
        self.stopping_word = chunk.get("__verbose", {}).get("stopping_word") or self.stopping_word
        if not self._begun:
            self._begun = True
            yield from self.begun()
        for each in chunk["choices"]:
            said = each.get("delta") or each.get("message") or {}
            if thought := said.get("reasoning_content"):
                yield from self._write("thought", thought, [])
            if text := said.get("content"):
                yield from self._write(
                    "text", text, (each.get("logprobs") or {}).get("content", [])
                )
            for call in said.get("tool_calls") or ():
                function = call["function"]
                if function.get("name"):
                    yield from self._open("call", call.get("id", ""), function["name"])
                if function.get("arguments"):
                    yield from self._write("call", function["arguments"], [])
            self.finish_reason = each.get("finish_reason") or self.finish_reason

    def end(self) -> Iterator[Body]:
        if self.blocks:
            yield from self.closed(self.blocks[-1])
        yield from self.ended()

    def whole(self, completions: list[Body]) -> Body:
        for _event in self.add(completions[0], 0):
            pass
        return self.result()

    def _open(self, kind: Kind, call_id: str = "", name: str = "") -> Iterator[Body]:
        if self.blocks:
            yield from self.closed(self.blocks[-1])
        self.blocks.append(Block(kind, len(self.blocks), "", call_id, name))
        yield from self.opened(self.blocks[-1])

    def _write(self, kind: Kind, text: str, logprobs: list[Body]) -> Iterator[Body]:
        if not self.blocks or self.blocks[-1].kind != kind:
            yield from self._open(kind)
        block = self.blocks[-1]
        block.text += text
        block.logprobs += logprobs
        yield from self.grown(block, text, logprobs)
