"""What a scripted engine writes to call tools."""

import json

from tests.support.headers import write_model


def write_tool_model(home):
    write_model(home.models / "m.gguf", more={"tokenizer.chat_template": "{{ tool_calls }}"})


def call(name, arguments):
    written = arguments if isinstance(arguments, str) else json.dumps(arguments)
    function = {"name": name, "arguments": written}
    return {"tool_calls": [{"index": 0, "id": "same", "function": function}]}


def python(code, **more):
    return call("run_python", {"code": code, **more})


def rounds(*writes, **more):
    """Rules for one request each. The engine's usual reply comes after them."""
    return [{"at": "reply", "times": 1, "write": [write], **more} for write in writes]


def offered(request):
    return [tool["function"]["name"] for tool in request.get("tools", ())]
