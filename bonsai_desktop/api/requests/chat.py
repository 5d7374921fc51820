"""What OpenAI's chat completions need changed, and the parts that all protocols turn into."""

from typing import Any

from bonsai_desktop.api.requests.fields import SAMPLING, THINKING
from bonsai_desktop.api.shaping import Body

# These mean the same in every protocol.
_SHARED = {*SAMPLING, *THINKING, "stream", "response_format", "parallel_tool_calls"}
_CHATS_OWN = {"n", "stream_options", "max_completion_tokens", "logprobs", "top_logprobs", "echo"}


def from_chat(body: Body) -> Body:
    chat = {name: body[name] for name in body.keys() & (_SHARED | _CHATS_OWN)}
    chat["messages"] = [_message(m, f"messages[{at}]") for at, m in enumerate(body["messages"])]
    chat["tools"] = [function_tool(tool["function"]) for tool in body.get("tools", ())]
    match body.get("tool_choice"):
        case {"type": "function", "function": {"name": name}}:
            chat["tool_choice"] = {"mode": "named", "names": [name]}
        case {"allowed_tools": allowed}:
            names = [tool["function"]["name"] for tool in allowed["tools"]]
            chat["tool_choice"] = {"mode": allowed.get("mode") or "auto", "names": names}
        case mode:
            chat["tool_choice"] = {"mode": mode or "auto"}
    return chat


def shared_fields(body: Body) -> Body:
    return {name: body[name] for name in body.keys() & _SHARED}


def function_tool(function: Body) -> Body:
    parameters = function.get("parameters") or {"type": "object", "properties": {}}
    described = {"name": function["name"], "description": function.get("description") or ""}
    return {"type": "function", "function": described | {"parameters": parameters}}


def tool_call(call_id: str, name: str, arguments: str) -> Body:
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def text_part(text: str) -> Body:
    return {"type": "text", "text": text}


def picture_part(url: str) -> Body:
    return {"type": "image_url", "image_url": {"url": url}}


def file_part(data: str, name: str | None, param: str) -> Body:
    """Stands in until the file is read. `param` is where the client put it."""
    return {"type": "file", "data": data, "name": name or "document", "param": param}


def _message(message: Body, path: str) -> Body:
    content = message.get("content") or []
    if isinstance(content, str):
        parts = [text_part(content)]
    else:
        parts = [_part(part, f"{path}.content[{at}]") for at, part in enumerate(content)]
    if message.get("refusal"):
        parts.append(text_part(message["refusal"]))
    kept: dict[str, Any] = {
        name: message[name] for name in ("role", "name", "tool_call_id") if message.get(name)
    }
    if thought := message.get("reasoning_content") or message.get("reasoning"):
        kept["reasoning_content"] = thought
    if calls := message.get("tool_calls"):
        kept["tool_calls"] = [
            tool_call(
                c.get("id") or "", c["function"]["name"], c["function"].get("arguments") or "{}"
            )
            for c in calls
        ]
    return kept | {"content": parts}


def _part(part: Body, path: str) -> Body:
    match part["type"]:
        case "text" | "refusal" as kind:
            return text_part(part[kind])
        case "image_url":
            picture = part["image_url"]
            return picture_part(picture if isinstance(picture, str) else picture["url"])
        case "file":
            return file_part(part["file"]["file_data"], part["file"].get("filename"), path)
    return part
