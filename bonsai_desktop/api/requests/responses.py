"""OpenAI's Responses, as a chat completion."""

from collections.abc import Iterator
from typing import Any

from bonsai_desktop.api.requests import chat
from bonsai_desktop.api.shaping import Body


def from_responses(body: Body) -> Body:
    made = chat.shared_fields(body)
    if "max_output_tokens" in body:
        made["max_tokens"] = body["max_output_tokens"]
    if body.get("top_logprobs") or "message.output_text.logprobs" in body.get("include", ()):
        made |= {"logprobs": True, "top_logprobs": body.get("top_logprobs") or 1}
    if shape := body.get("text", {}).get("format"):
        made["response_format"] = shape
    made["messages"] = _messages(body)
    made["tools"] = [*map(chat.function_tool, functions_of(body))]
    match body.get("tool_choice"):
        case {"type": "function", "name": name}:
            made["tool_choice"] = {"mode": "named", "names": [name]}
        case {"tools": tools, **allowed}:
            names = [tool["name"] for tool in tools]
            made["tool_choice"] = {"mode": allowed.get("mode") or "auto", "names": names}
        case mode:
            made["tool_choice"] = {"mode": mode or "auto"}
    return made


def functions_of(body: Body) -> Iterator[Body]:
    """Templates know no namespaces, so each becomes part of its functions' names."""
    for tool in body.get("tools") or ():
        if tool["type"] != "namespace":
            yield tool
            continue
        for function in tool["tools"]:
            own = {"name": function["name"], "namespace": tool["name"]}
            described = " ".join(filter(None, (t.get("description") for t in (tool, function))))
            yield function | {"name": _full_name(own), "description": described, "own": own}


def _full_name(function: Body) -> str:
    return "__".join(filter(None, (function.get("namespace"), function["name"])))


def _messages(body: Body) -> list[Body]:
    messages: list[Body] = []
    if body.get("instructions"):
        messages.append({"role": "system", "content": [chat.text_part(body["instructions"])]})

    def answer() -> Body:
        """A thought, a text and calls are items of their own, and one turn of the model."""
        if not messages or messages[-1]["role"] != "assistant":
            messages.append({"role": "assistant", "content": []})
        return messages[-1]

    items = body["input"]
    if isinstance(items, str):
        items = [{"role": "user", "content": items}]
    for at, item in enumerate(items):
        match item.get("type"):
            case "function_call":
                call = chat.tool_call(item["call_id"], _full_name(item), item["arguments"] or "{}")
                answer().setdefault("tool_calls", []).append(call)
            case "function_call_output":
                output = _parts(item["output"], f"input[{at}].output")
                messages.append(
                    {"role": "tool", "tool_call_id": item["call_id"], "content": output}
                )
            case "reasoning":
                texts = [part["text"] for part in item.get("content") or item.get("summary") or ()]
                if texts:
                    earlier = answer().get("reasoning_content", "")
                    answer()["reasoning_content"] = "\n\n".join([earlier, *texts]).strip()
            case _:
                parts = _parts(item["content"], f"input[{at}].content")
                if item["role"] == "assistant":
                    answer()["content"] += parts
                else:
                    messages.append({"role": item["role"], "content": parts})
    return messages


def _parts(content: Any, path: str) -> list[Body]:
    if isinstance(content, str):
        return [chat.text_part(content)]
    return [_part(part, f"{path}[{at}]") for at, part in enumerate(content)]


def _part(part: Body, path: str) -> Body:
    match part["type"]:
        case "input_image":
            return chat.picture_part(part["image_url"])
        case "input_file":
            return chat.file_part(part["file_data"], part.get("filename"), path)
        case "refusal":
            return chat.text_part(part["refusal"])
    return chat.text_part(part["text"])
