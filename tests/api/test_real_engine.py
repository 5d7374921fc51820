"""Each route through OpenAI's own package, on the real engine."""

import asyncio
import base64
import json
from typing import Literal

import httpx
import openai
import psutil
import pydantic
import pytest

from tests.support.asking import ENDLESS, FRANCE
from tests.support.pictures import COLOUR_QUESTION, solid
from tests.support.waiting import engine_pid

CHAT, VISION, HYBRID = "smollm2-135m-q8_0", "smolvlm-256m-q8_0", "tiny-hybrid"
ASKED = [{"role": "user", "content": FRANCE}]
CITY = {
    "type": "object",
    "properties": {"city": {"enum": ["Paris", "Rome"]}},
    "required": ["city"],
    "additionalProperties": False,
}


def only(text):
    """The one reply that the engine can give, so that a mix-up shows."""
    return {"messages": ASKED, "grammar": f'root ::= "{text}"'}


def test_models_and_health(client, raw):
    assert [model.id for model in client.models.list()] == [CHAT, VISION, HYBRID]
    assert client.models.retrieve(CHAT.upper()).id == CHAT
    assert raw.get(raw.base_url.join("/health")).json() == {"status": "ok"}
    with pytest.raises(openai.NotFoundError) as refused:
        client.chat.completions.create(model="smollm2", messages=ASKED)
    assert (refused.value.code, refused.value.param) == ("model_not_found", "model")


def test_embeddings_say_how_to_get_the_embedder(client):
    with pytest.raises(openai.NotFoundError, match=r"Search by meaning.*Settings, General"):
        client.embeddings.create(model="any", input="Hello")


def test_chat_whole_and_streamed(client):
    asking = {"model": CHAT, "messages": ASKED, "temperature": 0, "max_tokens": 7}
    whole = client.chat.completions.create(**asking)
    assert "Paris" in whole.choices[0].message.content
    assert whole.model == CHAT
    options = {"stream": True, "stream_options": {"include_usage": True}}
    *chunks, last = client.chat.completions.create(**asking, **options)
    text = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
    assert (text, last.model) == (whole.choices[0].message.content, CHAT)
    assert last.usage.total_tokens == whole.usage.total_tokens > 10


def test_response_format_and_tool_calls(client):
    asking = {"model": CHAT, "messages": ASKED, "temperature": 0, "max_tokens": 40}
    schema = {"type": "json_schema", "json_schema": {"name": "city", "schema": CITY}}
    shaped = client.chat.completions.create(**asking, response_format=schema)
    assert json.loads(shaped.choices[0].message.content) == {"city": "Paris"}

    tools = [{"type": "function", "function": {"name": "weather", "parameters": CITY}}]
    asking |= {"tools": tools, "tool_choice": "required"}
    # So small a model needs to be shown how.
    example = {"name": "weather", "arguments": '{"city": "Rome"}'}
    asking["messages"] = [
        {"role": "user", "content": "Weather in Rome?"},
        {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": example}]},
        {"role": "user", "content": "Weather in Paris?"},
    ]
    [call] = client.chat.completions.create(**asking).choices[0].message.tool_calls
    assert call.function.name == "weather"
    with client.chat.completions.stream(**asking) as stream:
        [streamed] = stream.get_final_completion().choices[0].message.tool_calls
    assert json.loads(streamed.function.arguments) == json.loads(call.function.arguments)


def test_responses_completions_and_messages(client, raw):
    asking = {"model": CHAT, "input": FRANCE, "temperature": 0, "max_output_tokens": 7}
    assert "Paris" in client.responses.create(**asking).output_text
    events = list(client.responses.create(**asking, stream=True))
    assert "Paris" in "".join(e.delta for e in events if e.type == "response.output_text.delta")
    assert events[-1].type == "response.incomplete"
    with pytest.deprecated_call():
        plain = client.completions.create(
            model=CHAT, prompt="1, 2, 3,", max_tokens=4, temperature=0
        )
    assert "4" in plain.choices[0].text
    of_tokens = raw.post(
        "completions", json={"prompt": [[500, 501], [502]], "max_tokens": 1}
    ).json()
    assert (len(of_tokens["choices"]), of_tokens["usage"]["prompt_tokens"]) == (2, 3)
    body = {"model": CHAT, "messages": ASKED, "max_tokens": 7, "temperature": 0}
    assert "Paris" in raw.post("messages", json=body).json()["content"][0]["text"]
    assert "event: message_stop" in raw.post("messages", json=body | {"stream": True}).text
    assert raw.post("messages/count_tokens", json=body).json()["input_tokens"] > 5


def test_json_on_either_route_and_the_packages_own_response_stream(client):
    asking = {"model": CHAT, "temperature": 0}
    whole = client.chat.completions.create(
        **asking, messages=ASKED, max_tokens=60, response_format={"type": "json_object"}
    )
    assert isinstance(json.loads(whole.choices[0].message.content), dict)

    class Answer(pydantic.BaseModel):
        city: Literal["Paris", "Rome"]

    with client.responses.stream(
        **asking, input=FRANCE, text_format=Answer, max_output_tokens=30
    ) as stream:
        numbers = [event.sequence_number for event in stream]
        assert stream.get_final_response().output_parsed.city in ("Paris", "Rome")
    assert numbers == sorted(set(numbers))


def test_the_engines_refusals_come_through(client, raw):
    with pytest.raises(openai.BadRequestError, match="exceeds the available context"):
        client.responses.create(model=CHAT, input="tree " * 20_000)
    for body in ({"messages": [5]}, {"messages": ASKED, "tools": [5]}):
        assert raw.post("chat/completions", json=body | {"max_tokens": 1}).status_code == 400


async def test_fifty_clients_of_which_some_hang_up(url):
    async def ask(number):
        stream = bool(number % 2)
        if number % 10 < 2:
            body = {"messages": ASKED, "stream": stream} | ENDLESS
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(http.post("chat/completions", json=body), 0.5 + number / 20)
            return True
        body = only(f"n{number}") | {"stream": stream}
        answer = await http.post("chat/completions", json=body)
        if not stream:
            return answer.json()["choices"][0]["message"]["content"] == f"n{number}"
        *chunks, done = (line[6:] for line in answer.text.splitlines() if line)
        pieces = (json.loads(chunk)["choices"][0]["delta"].get("content") or "" for chunk in chunks)
        return ("".join(pieces), done) == (f"n{number}", "[DONE]")

    async with httpx.AsyncClient(base_url=url, trust_env=False, timeout=50) as http:
        assert await asyncio.gather(*map(ask, range(50))) == [True] * 50


@pytest.mark.parametrize("stream", [False, True])
def test_a_client_that_hangs_up_frees_the_engine(raw, stream):
    """The reply that is given up would take minutes."""
    body = {"messages": ASKED, "stream": stream} | ENDLESS
    if stream:
        with raw.stream("POST", "chat/completions", json=body) as answer:
            next(answer.iter_lines())
    else:
        with pytest.raises(httpx.ReadTimeout):
            raw.post("chat/completions", json=body, timeout=1)
    assert "free" in raw.post("chat/completions", json=only("free"), timeout=30).text


def test_an_engine_that_dies_is_reported_in_the_stream_and_comes_back(client, raw, served_home):
    chunks = client.chat.completions.create(
        model=CHAT, messages=ASKED, stream=True, extra_body=ENDLESS
    )
    next(chunks)
    psutil.Process(engine_pid(served_home)).kill()
    with pytest.raises(openai.APIError) as broken:
        list(chunks)
    assert broken.value.code == "engine_failed"
    assert "back" in raw.post("chat/completions", json=only("back")).text


def test_a_switch_of_model_cuts_no_reply_and_a_repeat_kills_no_engine(client, raw, served_home):
    long = {"ignore_eos": True, "max_tokens": 30, "stream": True}
    short = {"model": HYBRID, "messages": ASKED, "max_tokens": 1, "grammar": "root ::= [a-z]+"}
    with raw.stream("POST", "chat/completions", json={"messages": ASKED} | long) as first:
        assert raw.post("chat/completions", json=short).json()["model"] == HYBRID
        assert b'"finish_reason":"length"' in first.read()
    engine = engine_pid(served_home)
    for _ in range(3):
        assert raw.post("chat/completions", json=short).status_code == 200
    assert engine_pid(served_home) == engine


def test_a_picture_reaches_the_model_from_the_user_or_from_a_tool(client, raw, tmp_path):
    # In lines, and under the wrong label.
    data = base64.encodebytes(solid(tmp_path / "blue.webp", "blue").read_bytes()).decode()
    address, same = f"data:image/jpeg;base64,{data}", {"model": VISION, "temperature": 0}
    parts = [{"type": "image_url", "image_url": {"url": address}}]
    messages = [{"role": "user", "content": [*parts, {"type": "text", "text": COLOUR_QUESTION}]}]
    seen = client.chat.completions.create(messages=messages, **same)
    assert "blue" in seen.choices[0].message.content.lower()
    with pytest.raises(openai.BadRequestError, match="cannot see pictures"):
        client.chat.completions.create(model=CHAT, messages=messages)

    output = [{"type": "input_image", "image_url": address}]
    items = [
        {"role": "user", "content": "Take a photo."},
        {"type": "function_call", "call_id": "1", "name": "photo", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "1", "output": output},
        {"role": "user", "content": COLOUR_QUESTION},
    ]
    assert "blue" in client.responses.create(input=items, **same).output_text.lower()

    source = {"type": "base64", "media_type": "image/webp", "data": data}
    result = {
        "type": "tool_result",
        "tool_use_id": "1",
        "content": [{"type": "image", "source": source}],
    }
    use = {"type": "tool_use", "id": "1", "name": "photo", "input": {}}
    messages = [
        {"role": "user", "content": "Take a photo."},
        {"role": "assistant", "content": [use]},
        {"role": "user", "content": [result, {"type": "text", "text": COLOUR_QUESTION}]},
    ]
    answer = raw.post("messages", json=same | {"messages": messages, "max_tokens": 20}).json()
    assert "blue" in answer["content"][0]["text"].lower()
