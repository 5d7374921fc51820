"""A field is honoured or refused by name. The owner is a stand-in, so no engine runs."""

import json
import re
import typing

import anthropic
import httpx
import openai
import pytest
from anthropic.types import message_create_params
from openai.types import completion_create_params
from openai.types.chat import completion_create_params as chat_create_params
from openai.types.responses import response_create_params

from bonsai_desktop.api import server
from bonsai_desktop.api.errors import ApiError
from bonsai_desktop.api.replies.responses import ResponseWriter
from bonsai_desktop.api.requests import fields
from bonsai_desktop.api.requests.preparing import prepare
from bonsai_desktop.api.shaping import read_body
from bonsai_desktop.system.api_switch import ApiAddress
from tests.support.command import ROOT, free_port

CHAT, RESPONSES, MESSAGES, PLAIN = "chat/completions", "responses", "messages", "completions"
MODEL = {"name": "m", "file": "m.gguf", "host": "", "sees": True, "calls_tools": True}
MODEL |= {"sampling": {"min_p": 0.0, "presence_penalty": 1.5}, "thinking_sampling": {}}
HI = [{"role": "user", "content": "Hi"}]
LEAST = {CHAT: {"messages": HI}, RESPONSES: {"input": "Hi"}, MESSAGES: {"messages": HI}}
LEAST[PLAIN] = {"prompt": "Hi"}
TOOLS = {
    CHAT: [{"type": "function", "function": {"name": name}} for name in "ab"],
    RESPONSES: [{"type": "function", "name": name} for name in "ab"],
    MESSAGES: [{"name": name, "input_schema": {}} for name in "ab"],
}


async def prepared(route, more, **facts):
    body = read_body(route, json.dumps(LEAST[route] | more).encode())
    return await prepare(route, body, None, {}, MODEL | facts)


async def sent(route, more, **facts):
    [body] = (await prepared(route, more, **facts)).bodies
    return body


def holding(route, part, role="user"):
    return {"input" if route == RESPONSES else "messages": [{"role": role, "content": [part]}]}


TEXT_SOURCE = {"type": "text", "data": "a"}
PICTURE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
BEGUN = [*HI, {"role": "assistant", "content": "Sure"}]
REFUSED = [
    (CHAT, {"temprature": 1}, "temprature"),
    (CHAT, {"temperature": "hot"}, "temperature"),
    (CHAT, {"n": 129}, "n"),
    (CHAT, {"reasoning_effort": "utmost"}, "reasoning_effort"),
    (CHAT, {"modalities": ["text", "audio"]}, "modalities[1]"),
    (CHAT, {"verbosity": "low"}, "verbosity"),
    (CHAT, {"web_search_options": {}}, "web_search_options"),
    (CHAT, {"functions": [{"name": "a"}]}, "functions"),
    (CHAT, {"tools": [{"type": "custom"}]}, "tools[0].type"),
    (CHAT, {"tool_choice": "required"}, "tool_choice"),
    (CHAT, {"tools": TOOLS[CHAT][:1], "tool_choice": TOOLS[CHAT][1]}, "tool_choice"),
    (CHAT, {"tools": TOOLS[CHAT], "response_format": {"type": "json_object"}}, "tools"),
    (CHAT, {"messages": [HI[0] | {"images": ["AAAA"]}]}, "messages[0].images"),
    (CHAT, {"messages": [{"content": "Hi"}]}, "messages[0].role"),
    (CHAT, {"messages": [None]}, "messages[0]"),
    (CHAT, holding(CHAT, PICTURE, "system"), "role"),
    (CHAT, holding(CHAT, {"type": []}), "messages[0].content[0].type"),
    (
        CHAT,
        holding(CHAT, {"type": "file", "file": {"file_id": "1"}}),
        "messages[0].content[0].file.file_id",
    ),
    (CHAT, {"tools": TOOLS[CHAT], "json_schema": {"type": "object"}}, "json_schema"),
    (CHAT, {"response_format": {"type": "json_object"}, "grammar": "root ::= 'a'"}, "grammar"),
    (CHAT, {"tools": TOOLS[CHAT], "tool_choice": TOOLS[CHAT][0], "messages": BEGUN}, "tool_choice"),
    (PLAIN, {"suffix": "end"}, "suffix"),
    (PLAIN, {"best_of": 2}, "best_of"),
    (PLAIN, {"echo": True, "logprobs": 1}, "echo"),
    (PLAIN, {"prompt": ["a"] * 17, "n": 128}, "prompt"),
    (RESPONSES, {"previous_response_id": "1"}, "previous_response_id"),
    (RESPONSES, {"background": True}, "background"),
    (RESPONSES, {"text": {"verbosity": "high"}}, "text.verbosity"),
    (RESPONSES, {"tools": [*TOOLS[RESPONSES], {"type": "web_search"}]}, "tools[2].type"),
    (RESPONSES, {"input": [{"type": "item_reference", "id": "1"}]}, "input[0].type"),
    (
        RESPONSES,
        {"input": [{"type": "reasoning", "encrypted_content": "x"}]},
        "input[0].encrypted_content",
    ),
    (
        RESPONSES,
        holding(RESPONSES, {"type": "input_image", "file_id": "1"}),
        "input[0].content[0].file_id",
    ),
    (MESSAGES, {"container": "1"}, "container"),
    (MESSAGES, {"mcp_servers": [{"name": "a"}]}, "mcp_servers"),
    (MESSAGES, {"extra_params": {"messages": HI}}, "extra_params.messages"),
    (MESSAGES, {"tools": [{"type": "bash_20250124", "name": "bash"}]}, "tools[0].type"),
    (
        MESSAGES,
        {"context_management": {"edits": [{"type": "x"}]}},
        "context_management.edits[0].type",
    ),
    (MESSAGES, holding(MESSAGES, {"type": "redacted_thinking"}), "messages[0].content[0].type"),
    (
        MESSAGES,
        holding(
            MESSAGES, {"type": "document", "source": TEXT_SOURCE, "citations": {"enabled": True}}
        ),
        "messages[0].content[0].citations.enabled",
    ),
]


@pytest.mark.parametrize(("route", "more", "param"), REFUSED, ids=[row[2] for row in REFUSED])
async def test_a_refusal_names_the_field(route, more, param):
    with pytest.raises(ApiError) as refused:
        await prepared(route, more)
    assert (refused.value.status, refused.value.param) == (400, param)
    assert param in str(refused.value)


@pytest.mark.parametrize(
    ("more", "advice"),
    [
        ({"temprature": 1}, "Did you mean “temperature”?"),
        ({"temperature": "0.5"}, "It takes a number."),
        ({"n": 0}, "It takes 1 to 128."),
        ({"tool_choice": "any"}, 'It takes "auto", "none", "required" or an object.'),
    ],
)
async def test_a_refusal_says_what_would_do(more, advice):
    with pytest.raises(ApiError, match=re.escape(advice)):
        await prepared(CHAT, more)


async def test_other_servers_words_are_understood():
    for more in ({"think": True}, {"reasoning": {"enabled": True, "exclude": False}}):
        assert (await sent(CHAT, more))["chat_template_kwargs"]["enable_thinking"]
    more = {"repetition_penalty": 1.2, "reasoning_effort": "", "response_format": {}}
    assert await sent(CHAT, more) == await sent(CHAT, {"repeat_penalty": 1.2})


async def test_a_stop_string_does_not_cut_a_named_call():
    more = {"tools": TOOLS[CHAT], "tool_choice": TOOLS[CHAT][0], "stop": ["c"]}
    assert "stop" not in await sent(CHAT, more)


async def test_a_function_in_a_namespace_is_called_and_sent_back():
    given = {"tools": [{"type": "namespace", "name": "n", "tools": TOOLS[RESPONSES]}]}
    name = (await sent(RESPONSES, given))["tools"][1]["function"]["name"]
    call = {"id": "1", "function": {"name": name, "arguments": "{}"}}
    answer = {"choices": [{"message": {"tool_calls": [call]}}]}
    [item] = ResponseWriter(given, "m").whole([answer])["output"]
    assert (item["namespace"], item["name"]) == ("n", "b")
    again = await sent(RESPONSES, given | {"input": [*HI, item]})
    assert again["messages"][-1]["tool_calls"][0]["function"] == call["function"]


async def test_no_address_of_a_file_reaches_the_engine(web):
    source = {"type": "url", "url": f"{web.url}/a"}
    inside = {"type": "content", "content": [{"type": "image", "source": source}]}
    for route, part in (
        (RESPONSES, {"type": "input_file", "file_url": source["url"]}),
        (MESSAGES, {"type": "document", "source": source}),
        (MESSAGES, {"type": "document", "source": inside}),
    ):
        with pytest.raises(ApiError, match="fetches nothing"):
            await prepared(route, holding(route, part))
    assert not web.requests


@pytest.mark.parametrize(
    ("params", "schema"),
    [
        (chat_create_params.CompletionCreateParamsBase, fields.CHAT),
        (completion_create_params.CompletionCreateParamsBase, fields.COMPLETIONS),
        (response_create_params.ResponseCreateParamsBase, fields.RESPONSES),
        (message_create_params.MessageCreateParamsBase, fields.MESSAGES),
    ],
)
def test_the_manual_names_each_field_of_the_packages_that_is_not_honoured(params, schema):
    named = set(re.findall(r"`([\w.]+)`", (ROOT / "docs/api.md").read_text(encoding="utf-8")))
    assert typing.get_type_hints(params).keys() - schema.keys() <= named
    assert {*fields.NO_EFFECT, *fields.NO_EFFECT_INSIDE} <= named


@pytest.mark.parametrize("route", LEAST)
async def test_what_cannot_change_an_answer_is_accepted(route):
    more = dict.fromkeys(fields.NO_EFFECT, "any") | {"unknown": None, "audio": {}}
    assert {k: v for k, v in (await sent(route, more)).items() if v} == {
        k: v for k, v in (await sent(route, {})).items() if v
    }


@pytest.mark.parametrize("route", TOOLS)
async def test_a_template_without_tools_refuses_them_unless_one_is_named(route):
    with pytest.raises(ApiError, match=r"“tools”.*has no tool calls"):
        await prepared(route, {"tools": TOOLS[route]}, calls_tools=False)
    named = {"type": "tool", "name": "b"} if route == MESSAGES else TOOLS[route][1]
    made = await prepared(route, {"tools": TOOLS[route], "tool_choice": named}, calls_tools=False)
    assert made.forced == "b" and '"name": "b"' in made.bodies[0]["messages"][0]["content"]
    none = {"type": "none"} if route == MESSAGES else "none"
    assert "tools" not in await sent(route, {"tools": TOOLS[route], "tool_choice": none})


async def test_allowed_tools_and_one_call_at_a_time():
    for route in (CHAT, RESPONSES):
        allowed = {"mode": "required", "tools": TOOLS[route][1:]}
        choice = {"type": "allowed_tools"} | (
            {"allowed_tools": allowed} if route == CHAT else allowed
        )
        body = await sent(route, {"tools": TOOLS[route], "tool_choice": choice})
        assert [tool["function"]["name"] for tool in body["tools"]] == ["b"]
        assert body["tool_choice"] == "required"
    choice = {"type": "any", "disable_parallel_tool_use": True}
    body = await sent(MESSAGES, {"tools": TOOLS[MESSAGES], "tool_choice": choice})
    assert (body["tool_choice"], body["parallel_tool_calls"]) == ("required", False)


async def test_a_request_as_a_coding_agent_writes_it():
    hint = {"cache_control": {"type": "ephemeral"}}
    use = {"type": "tool_use", "id": "1", "name": "a", "input": {}}
    result = {"type": "tool_result", "tool_use_id": "1", "content": "No file", "is_error": True}
    more = {
        "system": [
            {"type": "text", "text": "x-anthropic-billing-header: cch=12345;Be brief", **hint}
        ],
        "context_management": {"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]},
        "messages": [
            *HI,
            {
                "role": "assistant",
                "content": [{"type": "thinking", "thinking": "Hm", "signature": ""}],
            },
            {"role": "assistant", "content": [use]},
            {"role": "user", "content": [{"type": "text", "text": "Go on"}, result | hint]},
        ],
    }
    system, _hi, answer, tool, user = (await sent(MESSAGES, more))["messages"]
    assert system["content"] == "x-anthropic-billing-header: cch=fffff;Be brief"
    assert (answer["reasoning_content"], len(answer["tool_calls"])) == ("Hm", 1)
    assert (tool["content"], user["content"]) == ("The tool failed:\nNo file", "Go on")


def chunk(delta, finish=None):
    return {"id": "1", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def calling(index, **function):
    named = {"id": f"call{index}"} if "name" in function else {}
    return chunk({"tool_calls": [{"index": index, "function": function, **named}]})


class Owner:
    """Streams `chunks` in pieces of a few bytes, and notes each body."""

    def __init__(self):
        self.chunks, self.bodies = [chunk({"content": "Hello"}, "stop")], []

    async def ask(self, request, send):
        if request["ask"] == "find":
            return MODEL
        self.bodies.append(request["body"])
        send({"code": 200, "streams": True})
        events = (f"data: {json.dumps(c, ensure_ascii=False)}\n\n" for c in self.chunks)
        data = "".join(events).encode().decode("latin-1")
        for at in range(0, len(data), 7):
            send({"bytes": data[at : at + 7]})
        return {}


async def open_owner(cleanup):
    made, place = Owner(), ApiAddress("127.0.0.1", free_port())
    cleanup.push_async_callback(await server.listen(made.ask, place))
    made.url, options = place.url, {"api_key": "unused", "max_retries": 0}
    http = openai.DefaultAsyncHttpxClient(trust_env=False)
    gpt = openai.AsyncOpenAI(base_url=f"{place.url}/v1", http_client=http, **options)
    http = anthropic.DefaultAsyncHttpxClient(trust_env=False)
    claude = anthropic.AsyncAnthropic(base_url=place.url, http_client=http, **options)
    made.gpt = await cleanup.enter_async_context(gpt)
    made.claude = await cleanup.enter_async_context(claude)
    return made


async def test_messages_keep_the_publishers_sampling(cleanup):
    owner = await open_owner(cleanup)
    async with owner.claude.messages.stream(model="m", messages=HI, max_tokens=9) as stream:
        assert await stream.get_final_text() == "Hello"
    for body in (*owner.bodies, await sent(MESSAGES, {})):
        assert (body["min_p"], body["presence_penalty"]) == (0, 1.5)


async def test_a_thought_a_text_and_two_calls_in_one_stream(cleanup):
    owner = await open_owner(cleanup)
    owner.chunks = [chunk({"reasoning_content": "Hm"}), chunk({"content": "Voilà"})]
    owner.chunks += [calling(0, name="a", arguments='{"x"'), calling(0, arguments=": 1}")]
    owner.chunks += [calling(1, name="b"), calling(1, arguments="{}"), chunk({}, "tool_calls")]
    async with owner.claude.messages.stream(model="m", messages=HI, max_tokens=9) as stream:
        message = await stream.get_final_message()
    thought, text, *calls = message.content
    assert (thought.thinking, text.text, message.stop_reason) == ("Hm", "Voilà", "tool_use")
    assert [(c.id, c.name, c.input) for c in calls] == [
        ("call0", "a", {"x": 1}),
        ("call1", "b", {}),
    ]
    async with owner.gpt.responses.stream(model="m", input="Hi") as stream:
        thought, text, *calls = (await stream.get_final_response()).output
    assert (thought.content[0].text, text.content[0].text) == ("Hm", "Voilà")
    assert [(c.call_id, c.arguments) for c in calls] == [("call0", '{"x": 1}'), ("call1", "{}")]


async def test_an_error_in_the_engines_stream_reaches_each_client(cleanup):
    owner = await open_owner(cleanup)
    owner.chunks = [chunk({"content": "Hel"}), {"error": {"message": "Too much", "code": 500}}]
    asking = {"model": "m", "stream": True}
    for stream in (
        await owner.claude.messages.create(messages=HI, max_tokens=9, **asking),
        await owner.gpt.responses.create(input="Hi", **asking),
        await owner.gpt.chat.completions.create(messages=HI, n=2, **asking),
    ):
        with pytest.raises((anthropic.APIError, openai.APIError), match="Too much"):
            async for _event in stream:
                pass
    assert len(owner.bodies) == 3


async def test_a_refusal_comes_before_the_engine_and_in_either_shape(cleanup):
    owner = await open_owner(cleanup)
    with pytest.raises(anthropic.BadRequestError, match="container"):
        await owner.claude.messages.create(model="m", messages=HI, max_tokens=9, container="1")
    async with httpx.AsyncClient(trust_env=False) as http:
        refused = await http.post(
            f"{owner.url}/v1/responses", json={"input": "Hi", "prompt": {"id": "1"}}
        )
    assert (refused.status_code, refused.json()["error"]["param"]) == (400, "prompt")
    assert not owner.bodies
