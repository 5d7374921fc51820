"""Anthropic's Messages, as a chat completion."""

import json
import re
from typing import Any

from bonsai_desktop.api.requests import chat
from bonsai_desktop.api.shaping import Body

# The protocol requires a limit. For a client that sends none, this is llama-server's.
USUAL_MAX_TOKENS = 4_096
# Claude Code begins its instructions with a stamp that changes each time, which would have the
# engine read the whole prompt anew.
_STAMP = re.compile(r"\A(x-anthropic-billing-header:[^\n]*?cch=)\w{5};")
# These are read by the model.
_FAILED = "The tool failed:"
_EXAMPLES = "Examples of its arguments:"


def from_messages(body: Body) -> Body:
    extras = {name: v for name, v in body.get("extra_params", {}).items() if v is not None}
    made: Body = {"max_tokens": USUAL_MAX_TOKENS} | chat.shared_fields(extras | body)
    if body.get("stop_sequences"):
        # Only in its verbose answer does the engine say which one it met.
        made |= {"stop": body["stop_sequences"], "verbose": True}
    output = body.get("output_config", {})
    if output.get("effort"):
        made["reasoning_effort"] = output["effort"]
    if shape := output.get("format") or body.get("output_format"):
        made["response_format"] = shape
    system = [
        chat.text_part(_STAMP.sub(r"\1fffff;", part["text"]))
        for part in _parts(body.get("system") or [], "system")
    ]
    made["messages"] = [{"role": "system", "content": system}] if system else []
    for at, message in enumerate(body["messages"]):
        for turn in _turns(message, f"messages[{at}].content"):
            _append(made["messages"], turn)
    made["tools"] = [*map(_tool, body.get("tools", ()))]
    choice = body.get("tool_choice", {"type": "auto"})
    if choice["type"] == "tool":
        made["tool_choice"] = {"mode": "named", "names": [choice["name"]]}
    else:
        made["tool_choice"] = {"mode": "required" if choice["type"] == "any" else choice["type"]}
    if choice.get("disable_parallel_tool_use"):
        made["parallel_tool_calls"] = False
    return made


def for_counting(body: Body) -> Body:
    """A finished chat completion, for the one route on which every engine counts tokens. That takes
    a message of plain text as it is, and only pictures and tools in Anthropic's shape.
    """

    def block(part: Body) -> Body:
        if part["type"] != "image_url":
            return part
        return {"type": "image", "source": {"type": "url", "url": part["image_url"]["url"]}}

    messages = [
        m if isinstance(m["content"], str) else m | {"content": [*map(block, m["content"])]}
        for m in body["messages"]
    ]
    functions = [tool["function"] for tool in body.get("tools", ())]
    tools = [function | {"input_schema": function["parameters"]} for function in functions]
    arguments = body["chat_template_kwargs"]
    return {"messages": messages, "tools": tools, "chat_template_kwargs": arguments}


def _append(messages: list[Body], turn: Body) -> None:
    """In this protocol, neighbours of one role are one turn."""
    last = messages[-1] if messages else {}
    if last.get("role") != turn["role"] or turn["role"] in ("tool", "system"):
        messages.append(turn)
        return
    for name in turn.keys() - {"role"}:
        last[name] = last[name] + turn[name] if name in last else turn[name]


def _turns(message: Body, path: str) -> list[Body]:
    """The results of tools come first, since they must follow their calls without a break."""
    blocks = message["content"]
    results: list[Body] = []
    turn: Body = {"role": message["role"], "content": []}
    for at, block in enumerate([chat.text_part(blocks)] if isinstance(blocks, str) else blocks):
        match block["type"]:
            case "thinking":
                turn["reasoning_content"] = turn.get("reasoning_content", "") + block["thinking"]
            case "tool_use":
                arguments = json.dumps(block.get("input") or {}, ensure_ascii=False)
                call = chat.tool_call(block["id"], block["name"], arguments)
                turn.setdefault("tool_calls", []).append(call)
            case "tool_result":
                parts = [chat.text_part(_FAILED)] if block.get("is_error") else []
                parts += _parts(block.get("content") or [], f"{path}[{at}].content")
                results.append(
                    {"role": "tool", "tool_call_id": block["tool_use_id"], "content": parts}
                )
            case _:
                turn["content"] += _block(block, f"{path}[{at}]")
    return results if results and not turn["content"] else [*results, turn]


def _parts(content: Any, path: str) -> list[Body]:
    if isinstance(content, str):
        return [chat.text_part(content)]
    return [part for at, block in enumerate(content) for part in _block(block, f"{path}[{at}]")]


def _block(block: Body, path: str) -> list[Body]:
    if block["type"] == "text":
        return [chat.text_part(block["text"])]
    source = block["source"]
    if block["type"] == "image":
        # The bytes say what kind it is.
        return [
            chat.picture_part(source.get("url") or f"data:image/png;base64,{source.get('data')}")
        ]
    title = block.get("title")
    context = [chat.text_part(block["context"])] if block.get("context") else []
    if source["type"] == "content":
        heading = [chat.text_part(title)] if title else []
        return [*heading, *context, *_parts(source["content"], f"{path}.source.content")]
    is_text = {"is_text": source["type"] == "text"}
    return [*context, chat.file_part(source["data"], title, path) | is_text]


def _tool(tool: Body) -> Body:
    description = tool.get("description") or ""
    if examples := tool.get("input_examples"):
        description += f"\n{_EXAMPLES} {json.dumps(examples, ensure_ascii=False)}"
    function = {"description": description.strip(), "parameters": tool.get("input_schema")}
    return chat.function_tool(function | {"name": tool["name"]})
