"""A chat completion, as one of OpenAI's Responses. `Numbering` gives the events their sequence."""

import secrets
import time
from collections.abc import Iterator

from bonsai_desktop.api.replies.blocks import Block, BlockWriter
from bonsai_desktop.api.replies.choices import cached_tokens
from bonsai_desktop.api.requests.responses import functions_of
from bonsai_desktop.api.shaping import Body

_EVENTS = {"thought": "reasoning_text", "text": "output_text", "call": "function_call_arguments"}
_ID_PREFIXES = {"thought": "rs", "text": "msg", "call": "fc"}
# A response repeats these of its request. With each, what it says if that was left out.
_REPEATED: Body = {
    "instructions": None,
    "max_output_tokens": None,
    "metadata": {},
    "parallel_tool_calls": True,
    "tool_choice": "auto",
    "tools": [],
}


class ResponseWriter(BlockWriter):
    def __init__(self, given: Body, model: str) -> None:
        super().__init__(given, model)
        self._id = secrets.token_hex(16)
        self._created = int(time.time())
        self._own_names = {each["name"]: each.get("own", {}) for each in functions_of(given)}

    def begun(self) -> Iterator[Body]:
        for kind in ("response.created", "response.in_progress"):
            yield {"type": kind, "response": self._response("in_progress")}

    def opened(self, block: Block) -> Iterator[Body]:
        item = self._item(block) | {"status": "in_progress"}
        item |= {} if block.kind == "call" else {"content": []}
        yield {"type": "response.output_item.added", "output_index": block.index, "item": item}
        if block.kind == "text":
            yield self._event(block, "content_part.added") | {"part": _part(block)}

    def grown(self, block: Block, text: str, logprobs: list[Body]) -> Iterator[Body]:
        event = self._event(block, f"{_EVENTS[block.kind]}.delta") | {"delta": text}
        yield event | {"logprobs": logprobs} if block.kind == "text" else event

    def closed(self, block: Block) -> Iterator[Body]:
        done = self._event(block, f"{_EVENTS[block.kind]}.done")
        match block.kind:
            case "call":
                yield done | self._name_of(block) | {"arguments": block.text}
            case "thought":
                yield done | {"text": block.text}
            case "text":
                yield done | {"text": block.text, "logprobs": block.logprobs}
                yield self._event(block, "content_part.done") | {"part": _part(block)}
        item = self._item(block)
        yield {"type": "response.output_item.done", "output_index": block.index, "item": item}

    def ended(self) -> Iterator[Body]:
        response = self.result()
        yield {"type": f"response.{response['status']}", "response": response}

    def result(self) -> Body:
        read, written = self.usage["prompt_tokens"], self.usage["completion_tokens"]
        is_cut = self.finish_reason == "length"
        return self._response("incomplete" if is_cut else "completed") | {
            "incomplete_details": {"reason": "max_output_tokens"} if is_cut else None,
            "completed_at": None if is_cut else int(time.time()),
            "output": [*map(self._item, self.blocks)],
            "usage": {
                "input_tokens": read,
                "output_tokens": written,
                "total_tokens": read + written,
                "input_tokens_details": {"cached_tokens": cached_tokens(self.usage)},
                # The engine does not count them apart, and some clients need the field.
                "output_tokens_details": {"reasoning_tokens": 0},
            },
        }

    def failed(self, error: Body) -> Body:
        return {"type": "error", "message": error.get("message"), "error": error}

    def _response(self, status: str) -> Body:
        repeated = {
            name: usual if self.given.get(name) is None else self.given[name]
            for name, usual in _REPEATED.items()
        }
        return repeated | {
            "id": f"resp_{self._id}",
            "object": "response",
            "created_at": self._created,
            "model": self.model,
            "status": status,
            "store": False,
            "error": None,
            "output": [],
        }

    def _item(self, block: Block) -> Body:
        is_cut = self.finish_reason == "length" and block is self.blocks[-1]
        item = {"id": self._id_of(block), "status": "incomplete" if is_cut else "completed"}
        match block.kind:
            case "call":
                call = {"call_id": block.call_id, **self._name_of(block), "arguments": block.text}
                return item | {"type": "function_call", **call}
            case "thought":
                content = [{"type": "reasoning_text", "text": block.text}]
                return {**item, "type": "reasoning", "summary": [], "content": content}
        return {**item, "type": "message", "role": "assistant", "content": [_part(block)]}

    def _name_of(self, call: Block) -> Body:
        return self._own_names.get(call.name) or {"name": call.name}

    def _event(self, block: Block, kind: str) -> Body:
        place = {"item_id": self._id_of(block), "output_index": block.index}
        return {"type": f"response.{kind}", **place}

    def _id_of(self, block: Block) -> str:
        return f"{_ID_PREFIXES[block.kind]}_{self._id}{block.index}"


def _part(block: Block) -> Body:
    logprobs = list(block.logprobs)
    return {"type": "output_text", "text": block.text, "annotations": [], "logprobs": logprobs}
