"""Joins several completions into one reply with several choices."""

from collections.abc import Iterator

from bonsai_desktop.api.shaping import Body
from bonsai_desktop.engine.protocol.sse import DONE


class ChoicesWriter:
    """A `Writer` for OpenAI's chat completions, and its older completions of plain text."""

    def __init__(self, given: Body, bodies: list[Body], model: str) -> None:
        self._per_prompt = given.get("n") or 1
        self._alternatives = given.get("logprobs") or 0
        self._wants_usage = (given.get("stream_options") or {}).get("include_usage")
        self._echoes = [body.get("prompt", "") if given.get("echo") else "" for body in bodies]
        self._offsets = [0] * len(bodies)
        self._head: Body = {"model": model}
        self._prompt_tokens = self._completion_tokens = self._cached_tokens = 0

    def add(self, chunk: Body, choice: int) -> Iterator[Body]:
        if choices := self._choices_of(chunk, choice):
            yield (
                {k: v for k, v in chunk.items() if k != "usage"} | self._head | {"choices": choices}
            )

    def end(self) -> Iterator[Body | str]:
        if self._wants_usage:
            yield self._head | {"choices": [], "usage": self._usage()}
        yield DONE

    def whole(self, completions: list[Body]) -> Body:
        choices = [c for at, each in enumerate(completions) for c in self._choices_of(each, at)]
        return completions[0] | self._head | {"choices": choices, "usage": self._usage()}

    def failed(self, error: Body) -> Body:
        return {"error": error}

    def _choices_of(self, completion: Body, at: int) -> list[Body]:
        for name in ("id", "object", "created"):
            self._head.setdefault(name, completion.get(name))
        if usage := completion.get("usage"):
            self._completion_tokens += usage["completion_tokens"]
            if at % self._per_prompt == 0:
                self._prompt_tokens += usage["prompt_tokens"]
                self._cached_tokens += cached_tokens(usage)
        choices = [choice | {"index": at} for choice in completion["choices"]]
        for choice in choices:
            if "text" in choice:
                choice["text"], self._echoes[at] = self._echoes[at] + choice["text"], ""
                if choice.get("logprobs"):
                    choice["logprobs"] |= self._in_columns(choice["logprobs"]["content"], at)
        return choices

    def _in_columns(self, tokens: list[Body], at: int) -> Body:
        """The engine gives a plain completion the chat's shape of them."""
        offsets = []
        for token in tokens:
            offsets.append(self._offsets[at])
            self._offsets[at] += len(token["token"])
        likeliest = [token["top_logprobs"][: int(self._alternatives)] for token in tokens]
        return {
            "tokens": [token["token"] for token in tokens],
            "token_logprobs": [token["logprob"] for token in tokens],
            "top_logprobs": [{t["token"]: t["logprob"] for t in top} for top in likeliest],
            "text_offset": offsets,
        }

    def _usage(self) -> Body:
        return {
            "prompt_tokens": self._prompt_tokens,
            "completion_tokens": self._completion_tokens,
            "total_tokens": self._prompt_tokens + self._completion_tokens,
            "prompt_tokens_details": {"cached_tokens": self._cached_tokens},
        }


def cached_tokens(usage: Body) -> int:
    return int(usage.get("prompt_tokens_details", {}).get("cached_tokens", 0))
