"""What a running engine offers for its model. Builds differ, so it is asked."""

import contextlib
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from bonsai_desktop.engine.events import Request
from bonsai_desktop.engine.protocol.relay import Call
from bonsai_desktop.engine.protocol.stream import RequestRefusedError

# Least first. A template takes only some, and answers any other with an error.
EFFORT_SCALE = ("minimal", "low", "medium", "high", "xhigh", "max")
COUNT_ROUTE = "/v1/chat/completions/input_tokens"
CONTROL_ROUTE = "/v1/chat/completions/control"
END_THOUGHT = "reasoning_end"
_EFFORTS_IN = {
    "reasoning": "effort",
    "output_config": "effort",
    "chat_template_kwargs": "reasoning_effort",
}
_HELLO: dict[str, Any] = {"messages": [{"role": "user", "content": "Hello"}]}

Post = Callable[[str, Mapping[str, Any]], Awaitable[Any]]


@dataclass(frozen=True)
class Features:
    """What only some engines and templates can do."""

    # Those that the model's template takes.
    efforts: tuple[str, ...] = ()
    counts_prompts: bool = False
    ends_thoughts: bool = False

    def fit(self, request: Request) -> Request:
        """With the options that only some engines and templates take."""
        options = dict(request.options)
        arguments = options.get("chat_template_kwargs", {})
        if not arguments.get("enable_thinking"):
            return request
        if self.efforts and request.effort in EFFORT_SCALE:
            effort = nearest_effort(request.effort, self.efforts)
            options["chat_template_kwargs"] = arguments | {"reasoning_effort": effort}
        if self.ends_thoughts:
            options["reasoning_control"] = True
        return replace(request, options=options)

    def fit_call(self, call: Call) -> Call:
        """With an effort that the template takes, wherever the API's client named one."""

        def fitted(fields: Any, name: str) -> Any:
            if self.efforts and isinstance(fields, dict) and fields.get(name) in EFFORT_SCALE:
                return fields | {name: nearest_effort(fields[name], self.efforts)}
            return fields

        body = fitted(dict(call.body), "reasoning_effort")
        inside = {key: fitted(body[key], name) for key, name in _EFFORTS_IN.items() if key in body}
        return replace(call, body=body | inside)


def nearest_effort(wanted: str, taken: tuple[str, ...]) -> str:
    """Between two that are as near, the higher."""
    at = EFFORT_SCALE.index
    return min(taken, key=lambda effort: (abs(at(effort) - at(wanted)), -at(effort)))


async def probe_features(post: Post, template: str) -> Features:
    """`post` raises RefusedError."""

    async def answer(route: str, body: Mapping[str, Any]) -> Any:
        with contextlib.suppress(RequestRefusedError):
            return await post(route, body)
        return None

    async def prompt_at(effort: str) -> Any:
        arguments = {"enable_thinking": True, "reasoning_effort": effort}
        return await answer("/apply-template", _HELLO | {"chat_template_kwargs": arguments})

    efforts: tuple[str, ...] = ()
    if "reasoning_effort" in template:
        # Only the newest builds list them. One that reads the same as nonsense is not taken.
        ignored = (None, await prompt_at("nonsense"))
        efforts = tuple([e for e in EFFORT_SCALE if await prompt_at(e) not in ignored])
    return Features(
        efforts,
        counts_prompts=bool(await answer(COUNT_ROUTE, _HELLO)),
        ends_thoughts=bool(await answer(CONTROL_ROUTE, {"id": "probe", "action": END_THOUGHT})),
    )
