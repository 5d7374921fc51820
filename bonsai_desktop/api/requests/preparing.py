"""From a client's request for a model on this computer to what the engine gets."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from bonsai_desktop.api.errors import unsupported
from bonsai_desktop.api.pictures import convert_pictures
from bonsai_desktop.api.requests import fields
from bonsai_desktop.api.requests.chat import from_chat
from bonsai_desktop.api.requests.files import read_files
from bonsai_desktop.api.requests.messages import for_counting, from_messages
from bonsai_desktop.api.requests.responses import from_responses
from bonsai_desktop.api.requests.schema import check
from bonsai_desktop.api.requests.tools import choose_tools
from bonsai_desktop.api.shaping import CHAT, COUNT, Body, for_model, lift_from_tool_messages
from bonsai_desktop.owner.protocol import Ask, Frame
from bonsai_desktop.system.i18n import _

MOST_COMPLETIONS = 2_048
_PROTOCOLS: dict[str, tuple[fields.Fields, Callable[[Body], Body]]] = {
    CHAT: (fields.CHAT, from_chat),
    "responses": (fields.RESPONSES, from_responses),
    "messages": (fields.MESSAGES, from_messages),
    COUNT: (fields.MESSAGES, from_messages),
}


@dataclass(frozen=True)
class Prepared:
    # The engine's, which need not be the client's.
    route: str
    # One for each choice. The engine has one slot, so it writes them in turn.
    bodies: list[Body]
    # The function whose arguments the model writes, if the client named one.
    forced: str = ""


async def prepare(route: str, given: Body, ask: Ask, naming: Frame, model: Frame) -> Prepared:
    given = _in_usual_words(given)
    if route == "completions":
        return Prepared(route, _completions(given, model))
    schema, convert = _PROTOCOLS[route]

    def converted() -> tuple[Body, str]:
        check(given, schema)
        body = convert(given)
        return body, choose_tools(body, model)

    # An agent's history has thousands of parts.
    body, forced = await asyncio.to_thread(converted)
    await read_files(body["messages"], ask, naming)
    messages = lift_from_tool_messages(_one_system_message(body["messages"]), model["sees"])
    body = for_model(CHAT, body | {"messages": [*map(_plain, messages)]}, model)
    if model["sees"]:
        await convert_pictures(CHAT, body)
    if route == COUNT:
        return Prepared(COUNT, [for_counting(body)])
    if route != CHAT and body.get("stream"):
        body["stream_options"] = {"include_usage": True}
    return Prepared(CHAT, _choices(body), forced)


def _in_usual_words(given: Body) -> Body:
    """Other servers' names for the same things, and their ways to leave a field out."""
    body = {name: value for name, value in given.items() if value is not None}
    for name in ("reasoning_effort", "response_format"):
        if not body.get(name):
            body.pop(name, None)
    if isinstance(body.get("repetition_penalty"), int | float):
        body.setdefault("repeat_penalty", body.pop("repetition_penalty"))
    reasoning = body.get("reasoning")
    if body.get("think") is True or (isinstance(reasoning, dict) and reasoning.get("enabled")):
        body.setdefault("enable_thinking", True)
    return body


def _one_system_message(messages: list[Body]) -> list[Body]:
    """Bonsai 2's template takes one, and only at the start."""
    texts: list[str] = []
    others: list[Body] = []
    for message in messages:
        if message["role"] not in ("system", "developer"):
            others.append(message)
        elif isinstance(text := _plain(message)["content"], str):
            texts.append(text)
        else:
            raise unsupported("role", _("A system message can hold only text."))
    system = {"role": "system", "content": "\n\n".join(filter(None, texts))}
    return [system, *others] if texts else others


def _plain(message: Body) -> Body:
    """Every template takes a string, and only some a list."""
    parts = message["content"]
    if isinstance(parts, str) or any(part["type"] != "text" for part in parts):
        return message
    return message | {"content": "\n".join(part["text"] for part in parts)}


def _choices(body: Body) -> list[Body]:
    count, seed = int(body.pop("n", 1)), body.get("seed", -1)
    # With one seed they would all be the same.
    return [body | {"seed": seed + at} if seed >= 0 else body for at in range(count)]


def _completions(given: Body, model: Frame) -> list[Body]:
    check(given, fields.COMPLETIONS)
    if given.get("best_of", 1) > given.get("n", 1):
        raise unsupported("best_of")
    prompts = given["prompt"]
    # A list with numbers in it is one prompt, of tokens.
    if not isinstance(prompts, list) or any(isinstance(each, int) for each in prompts):
        prompts = [prompts]
    if len(prompts) * given.get("n", 1) > MOST_COMPLETIONS:
        advice = _("Ask for at most {count} at once.").format(count=MOST_COMPLETIONS)
        raise unsupported("prompt", advice)
    if given.get("echo") and ("logprobs" in given or not all(isinstance(p, str) for p in prompts)):
        raise unsupported("echo", _("It takes a prompt of text, and no “logprobs”."))
    body = {name: given[name] for name in given.keys() - {*fields.NO_EFFECT, "best_of", "echo"}}
    if "logprobs" in body:
        # At 0 the engine would leave out the chosen token's too.
        body["logprobs"] = max(1, body["logprobs"])
    body = for_model("completions", body, model)
    return [each for prompt in prompts for each in _choices(body | {"prompt": prompt})]
