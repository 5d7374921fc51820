"""Makes `tool_choice` hold, whatever the engine and the model's template know of tools."""

import json
from collections.abc import Mapping
from typing import Any

from bonsai_desktop.api.errors import unsupported
from bonsai_desktop.api.requests.chat import text_part
from bonsai_desktop.api.shaping import Body
from bonsai_desktop.system.i18n import _

# These are read by the model.
_ARGUMENTS_OF = "Answer with the arguments, in JSON, for this function:"
_CALLED = "I call this function:"


def choose_tools(body: Body, model: Mapping[str, Any]) -> str:
    """In place. `tool_choice` comes as a mode and perhaps names. Returns the function, if one is
    named: the engine cannot force a call, so the model writes its arguments as a JSON answer.
    """
    choice, tools = body.pop("tool_choice"), body.pop("tools")
    mode = choice["mode"]
    if "names" in choice:
        if set(choice["names"]) - {tool["function"]["name"] for tool in tools}:
            raise unsupported("tool_choice", _("It names a function that is not among the tools."))
        tools = [tool for tool in tools if tool["function"]["name"] in choice["names"]]
    if not model["calls_tools"]:
        _spell_calls(body["messages"])
    if mode == "required" and not tools:
        raise unsupported("tool_choice", _("It asks for a call, and there are no tools."))
    _refuse_conflicts(body, mode if tools else "none")
    if mode == "none" or not tools:
        return ""
    if mode == "named":
        function = tools[0]["function"]
        # They end text, and would cut the arguments short.
        body.pop("stop", None)
        body["response_format"] = {"type": "json_schema", "schema": _arguments_of(function)}
        if model["calls_tools"]:
            body |= {"tools": tools[:1], "tool_choice": "none"}
        else:
            asked = text_part(f"{_ARGUMENTS_OF} {json.dumps(function, ensure_ascii=False)}")
            body["messages"].insert(0, {"role": "system", "content": [asked]})
        return str(function["name"])
    if not model["calls_tools"]:
        advice = _("The template of {model} has no tool calls.").format(model=model["name"])
        raise unsupported("tools", advice)
    if _has_format(body):
        advice = _(
            "With a format for its answer, the model could call none of them. "
            "Ask for the format in a last request, without tools."
        )
        raise unsupported("tools", advice)
    body |= {"tools": tools, "tool_choice": mode}
    return ""


def _has_format(body: Body) -> bool:
    return bool(body.get("response_format", {}).get("type", "text") != "text")


def _refuse_conflicts(body: Body, mode: str) -> None:
    """The engine binds an answer to one grammar, and only from its first word."""
    for name in ("grammar", "json_schema"):
        if body.get(name) and (mode != "none" or _has_format(body)):
            raise unsupported(name, _("It cannot hold beside tools or a format. Leave one out."))
    is_begun = body["messages"] and body["messages"][-1]["role"] == "assistant"
    if is_begun and (mode == "named" or _has_format(body)):
        name = "tool_choice" if mode == "named" else "response_format"
        raise unsupported(name, _("It cannot hold for an answer that is already begun."))


def _arguments_of(function: Body) -> Body:
    """Given an object with no fields, a small model fills it with white space up to its limit."""
    schema: Body = function["parameters"]
    asked = {name for name, value in schema.items() if value}
    return {"const": {}} if asked <= {"type", "title", "description", "$schema"} else schema


def _spell_calls(messages: list[Body]) -> None:
    """Such a template would leave earlier calls out."""
    for message in messages:
        for call in message.pop("tool_calls", ()):
            said = f"{_CALLED} {json.dumps(call['function'], ensure_ascii=False)}"
            message["content"].append(text_part(said))
