"""A chat completion, as one of Anthropic's Messages."""

import contextlib
import json
import secrets
from collections.abc import Iterator

from bonsai_desktop.api.replies.blocks import Block, BlockWriter
from bonsai_desktop.api.replies.choices import cached_tokens
from bonsai_desktop.api.shaping import Body

_DELTAS = {
    "thought": ("thinking_delta", "thinking"),
    "text": ("text_delta", "text"),
    "call": ("input_json_delta", "partial_json"),
}
_STOP_REASONS = {"length": "max_tokens", "tool_calls": "tool_use"}


class MessageWriter(BlockWriter):
    def __init__(self, given: Body, model: str, last_message: Body) -> None:
        super().__init__(given, model)
        self._id = f"msg_{secrets.token_hex(16)}"
        self._hides_thoughts = (given.get("thinking") or {}).get("display") == "omitted"
        self._last_message = last_message

    def begun(self) -> Iterator[Body]:
        yield {"type": "message_start", "message": self.result() | {"stop_reason": None}}

    def opened(self, block: Block) -> Iterator[Body]:
        start = self._content(block)
        yield {"type": "content_block_start", "index": block.index, "content_block": start}

    def grown(self, block: Block, text: str, logprobs: list[Body]) -> Iterator[Body]:
        if not (block.kind == "thought" and self._hides_thoughts):
            kind, name = _DELTAS[block.kind]
            delta = {"type": kind, name: text}
            yield {"type": "content_block_delta", "index": block.index, "delta": delta}

    def closed(self, block: Block) -> Iterator[Body]:
        if block.kind == "thought":
            delta = {"type": "signature_delta", "signature": ""}
            yield {"type": "content_block_delta", "index": block.index, "delta": delta}
        yield {"type": "content_block_stop", "index": block.index}

    def ended(self) -> Iterator[Body]:
        yield {"type": "message_delta", "delta": self._stop(), "usage": self._usage()}
        yield {"type": "message_stop"}

    def whole(self, completions: list[Body]) -> Body:
        # In a whole answer the engine repeats the words that it was to continue.
        said, begun = completions[0]["choices"][0]["message"], self._last_message["content"]
        if self._last_message["role"] == "assistant" and isinstance(begun, str):
            said["content"] = (said.get("content") or "").removeprefix(begun)
        return super().whole(completions)

    def result(self) -> Body:
        return {
            "id": self._id,
            "type": "message",
            "role": "assistant",
            "model": self.model,
            "content": [*map(self._content, self.blocks)],
            "usage": self._usage(),
            **self._stop(),
        }

    def failed(self, error: Body) -> Body:
        return {"type": "error", "error": error}

    def _content(self, block: Block) -> Body:
        if block.kind == "thought":
            thought = "" if self._hides_thoughts else block.text
            return {"type": "thinking", "thinking": thought, "signature": ""}
        if block.kind == "text":
            return {"type": "text", "text": block.text}
        arguments = {}
        # They are unfinished at the start, and if the limit cut them.
        with contextlib.suppress(ValueError):
            arguments = json.loads(block.text)
        return {"type": "tool_use", "id": block.call_id, "name": block.name, "input": arguments}

    def _stop(self) -> Body:
        word = self.stopping_word if self.finish_reason == "stop" else ""
        if word and word in (self.given.get("stop_sequences") or ()):
            return {"stop_reason": "stop_sequence", "stop_sequence": word}
        reason = _STOP_REASONS.get(self.finish_reason, "end_turn")
        return {"stop_reason": reason, "stop_sequence": None}

    def _usage(self) -> Body:
        cached = cached_tokens(self.usage)
        return {
            "input_tokens": self.usage["prompt_tokens"] - cached,
            "cache_read_input_tokens": cached,
            "output_tokens": self.usage["completion_tokens"],
        }
