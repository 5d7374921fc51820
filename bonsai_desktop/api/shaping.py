"""Reads a request's body, and fits its pictures, sampling and thinking to the model."""

import itertools
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from bonsai_desktop.api.errors import ApiError, missing
from bonsai_desktop.system.i18n import _

Body = dict[str, Any]

CHAT, COUNT, EMBEDDINGS = "chat/completions", "messages/count_tokens", "embeddings"
# Route: the field that holds its prompt, and that field's types.
ROUTES: dict[str, tuple[str, tuple[type, ...]]] = {
    "chat/completions": ("messages", (list,)),
    "completions": ("prompt", (str, list, dict)),
    "responses": ("input", (str, list)),
    "messages": ("messages", (list,)),
    "messages/count_tokens": ("messages", (list,)),
    "embeddings": ("input", (str, list)),
}
_PICTURES = ("image_url", "input_image", "image")
_MEDIA_FIELDS = ("image_url", "input_audio", "audio_url", "input_video", "video_url", "file_url")
# Base64 has no colon or full stop, so this is neither an address nor a file's name.
_INLINE = re.compile(r"data:|(?!http)[^:.]*\Z")
_TOOL_OUTPUTS = ("function_call_output", "custom_tool_call_output")
# These are read by the model.
_FOLLOWS = "[The picture is in the next message.]"
_RETURNED = "The picture above is what the tool returned."
_UNSEEN = "[A picture that you cannot see.]"


def read_body(route: str, data: bytes) -> Body:
    try:
        body = json.loads(data, parse_constant=_no_such_number)
        if not isinstance(body, dict):
            raise ValueError
        field, kinds = ROUTES[route]
        if not isinstance(body.get(field), kinds) or body[field] == []:
            raise missing(field)
        if not isinstance(body.get("model") or "", str):
            raise _bad(_("“model” must be a name."), "model")
        for part in parts_in([body[field], body.get("system")]):
            _check_inline(part, field)
    except (ValueError, RecursionError):
        raise _bad(_("The request is not a JSON object."), None) from None
    return body


def for_model(route: str, body: Body, model: Mapping[str, Any]) -> Body:
    """`model` is as the owner describes it."""
    field = ROUTES[route][0]
    if isinstance(items := body[field], list) and route not in ("completions", EMBEDDINGS):
        if route == "responses":
            items = _lift_from_outputs(items, model["sees"])
        elif route.startswith("messages"):
            items = [_lift_from_results(item, model["sees"]) for item in items]
            items = [message for pair in items for message in pair]
        if not model["sees"] and any(map(_is_picture, parts_in(items))):
            what = _("{model} cannot see pictures.").format(model=model["name"])
            raise ApiError(400, "model_cannot_see", what, field)
        body = body | {field: items}
    if model["host"]:
        return body
    given = {name: value for name, value in body.items() if value is not None}
    given |= _json_format(given)
    thinks = _asks_for_thinking(given)
    if isinstance(arguments := given.get("chat_template_kwargs", {}), dict):
        given["chat_template_kwargs"] = arguments = {"enable_thinking": thinks} | arguments
        thinks = arguments["enable_thinking"]
        if thinks:
            # Older engines take an effort only here.
            effort = _effort(given) if _effort(given) != "none" else None
            if effort := effort or model.get("effort"):
                arguments.setdefault("reasoning_effort", effort)
            given = _thinking_budget(given) | given
        if thinks and model.get("keeps_thoughts") and not any(map(_is_thought, parts_in(items))):
            # Or each earlier answer would get an empty think block.
            arguments.setdefault("preserve_thinking", False)
    return dict(model["thinking_sampling" if thinks else "sampling"]) | given


def _json_format(body: Body) -> Body:
    """The engine ignores Responses' `text.format`, and a `json_object` that has no schema."""
    text = body.get("text")
    asked = text.get("format") if isinstance(text, dict) else body.get("response_format")
    if not isinstance(asked, dict) or "json_schema" in asked:
        return {}
    if asked.get("type") not in ("json_object", "json_schema"):
        return {}
    schema = asked.get("schema") or {"type": "object"}
    return {"response_format": {"type": "json_schema", "json_schema": {"schema": schema}}}


def _effort(body: Body) -> Any:
    reasoning = body.get("reasoning")
    inside = reasoning.get("effort") if isinstance(reasoning, dict) else None
    return body.get("reasoning_effort", inside)


def _asks_for_thinking(body: Body) -> bool:
    if isinstance(thinking := body.get("thinking"), dict):
        return thinking.get("type") != "disabled"
    return _effort(body) not in (None, "none") or body.get("enable_thinking") is True


def _thinking_budget(body: Body) -> Body:
    thinking = body.get("thinking")
    budget = thinking.get("budget_tokens") if isinstance(thinking, dict) else None
    # The second name is the patched engine's.
    return {"thinking_budget_tokens": budget, "reasoning_budget_tokens": budget} if budget else {}


def lift_from_tool_messages(messages: list[Body], sees: bool) -> list[Body]:
    """What `_lift_from_outputs` does, for a chat completion."""
    lifted: list[Body] = []
    for is_tool, run in itertools.groupby(messages, lambda message: message["role"] == "tool"):
        pictures: list[Any] = []
        for message in run:
            changed = (
                _without_pictures(message, "content", "text", pictures, sees) if is_tool else {}
            )
            lifted.append(message | changed)
        if pictures:
            content = [*pictures, {"type": "text", "text": _RETURNED}]
            lifted.append({"role": "user", "content": content})
    return lifted


def _lift_from_outputs(items: list[Any], sees: bool) -> list[Any]:
    """Older engines refuse a picture in a tool's output, and every one takes it from the user.
    It comes after the last of the outputs, which must follow their calls without a break.
    """
    lifted: list[Any] = []
    pictures: list[Any] = []
    for item in [*items, None]:
        if isinstance(item, dict) and item.get("type") in _TOOL_OUTPUTS:
            item = item | _without_pictures(item, "output", "input_text", pictures, sees)
        elif pictures:
            content = [*pictures, {"type": "input_text", "text": _RETURNED}]
            lifted.append({"type": "message", "role": "user", "content": content})
            pictures = []
        lifted.append(item)
    return lifted[:-1]


def _lift_from_results(message: Any, sees: bool) -> list[Any]:
    """Older engines drop a picture in a tool's result without a word."""
    if not isinstance(message, dict) or not isinstance(message.get("content"), list):
        return [message]
    pictures: list[Any] = []
    blocks = [
        block | _without_pictures(block, "content", "text", pictures, sees)
        if _type_of(block) == "tool_result"
        else block
        for block in message["content"]
    ]
    if not pictures:
        return [message | {"content": blocks}]
    results = [block for block in blocks if _type_of(block) == "tool_result"]
    rest = [block for block in blocks if _type_of(block) != "tool_result"]
    content = [*pictures, {"type": "text", "text": _RETURNED}, *rest]
    return [message | {"content": results}, {"role": "user", "content": content}]


def _without_pictures(result: Body, field: str, text: str, pictures: list[Any], sees: bool) -> Body:
    if not isinstance(parts := result.get(field), list):
        return {}
    pictures += filter(_is_picture, parts) if sees else ()
    stand_in = {"type": text, "text": _FOLLOWS if sees else _UNSEEN}
    return {field: [stand_in if _is_picture(part) else part for part in parts]}


def parts_in(value: Any) -> Iterator[Body]:
    """Every message and part of one, however deep in a tool's result."""
    if isinstance(value, list):
        for item in value:
            yield from parts_in(item)
    elif isinstance(value, dict):
        yield value
        source = value.get("source")
        inside = source.get("content") if isinstance(source, dict) else None
        yield from parts_in([value.get("content"), value.get("output"), inside])


def _check_inline(part: Body, field: str) -> None:
    """The engine would fetch an address, and open a file."""
    for name in (*_MEDIA_FIELDS, "source"):
        source = part.get(name)
        if isinstance(source, dict):
            # A text document's "data" is its text.
            sources = [source.get("url"), source.get("data") if name != "source" else None]
        else:
            sources = [source if name != "source" else None]
        if any(isinstance(text, str) and not _INLINE.match(text) for text in sources):
            if _type_of(part) in ("input_file", "document"):
                what = _("Bonsai fetches nothing. Send the file itself in base64, not “{field}”.")
                named = "source.url" if name == "source" else name
                raise ApiError(400, "invalid_image_url", what.format(field=named), field)
            what = _("Bonsai fetches nothing. Send the picture itself, as a data: URL in base64.")
            raise ApiError(400, "invalid_image_url", what, field)


def _type_of(part: Any) -> Any:
    return part.get("type") if isinstance(part, dict) else None


def _is_picture(part: Any) -> bool:
    return _type_of(part) in _PICTURES


def _is_thought(part: Body) -> bool:
    return bool(part.get("reasoning_content")) or _type_of(part) in ("reasoning", "thinking")


def _no_such_number(name: str) -> None:
    raise ValueError(name)


def _bad(message: str, param: str | None) -> ApiError:
    return ApiError(400, "invalid_request", message, param)
