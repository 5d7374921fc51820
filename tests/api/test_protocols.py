"""The three protocols through their official packages, streamed and whole, on a current engine.

The model has the rules of Bonsai 2's template and random weights. Its words mean nothing, but they
follow from the prompt: two requests get the same words if the model read the same.
"""

import base64
import json
from dataclasses import dataclass, field

import anthropic
import openai
import pytest

from bonsai_desktop.documents.index.vectors import cosine
from bonsai_desktop.system.home import Home
from tests.api.conftest import link, serving
from tests.support.documents import pdf
from tests.support.pictures import solid
from tests.tools import cache

MODEL = "tiny-thinker"
SAME_EACH_TIME = {"temperature": 0, "cache_prompt": False}
CITY = {
    "type": "object",
    "properties": {"city": {"enum": ["Paris"]}},
    "required": ["city"],
    "additionalProperties": False,
}


def said(role, content):
    return {"role": role, "content": content}


HI = [said("user", "Hi")]
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
every_protocol = pytest.mark.parametrize("protocol", ["chat", "responses", "messages"])


@dataclass
class Reply:
    text: str
    thought: str
    tokens_read: int
    ending: str = field(compare=False)
    calls: list = field(compare=False)
    # As the package gave it.
    given: object = field(compare=False, repr=False)


class Clients:
    def __init__(self, gpt, claude):
        self.gpt, self.claude = gpt, claude

    def chat(self, messages, stream=False, most=6, extra=None, **more):
        more |= {"model": MODEL, "messages": messages, "max_completion_tokens": most}
        more["extra_body"] = SAME_EACH_TIME | (extra or {})
        if stream:
            more["stream_options"] = {"include_usage": True}
            with self.gpt.chat.completions.stream(**more) as events:
                whole = events.until_done().current_completion_snapshot
        else:
            whole = self.gpt.chat.completions.create(**more)
        message, ending = whole.choices[0].message, whole.choices[0].finish_reason
        calls = [
            (c.function.name, json.loads(c.function.arguments)) for c in message.tool_calls or ()
        ]
        thought = getattr(message, "reasoning_content", "")
        return Reply(
            message.content or "", thought, whole.usage.prompt_tokens, ending, calls, whole
        )

    def responses(self, messages, stream=False, most=6, extra=None, **more):
        more |= {"model": MODEL, "input": messages, "max_output_tokens": most}
        more["extra_body"] = SAME_EACH_TIME | (extra or {})
        if stream:
            with self.gpt.responses.stream(**more) as events:
                *events, last = events
            whole = last.response
            assert last.type == f"response.{whole.status}"
            deltas = (e.delta for e in events if e.type == "response.output_text.delta")
            assert "".join(deltas) == whole.output_text
        else:
            whole = self.gpt.responses.create(**more)
        calls = [
            (i.name, json.loads(i.arguments)) for i in whole.output if i.type == "function_call"
        ]
        thought = "".join(i.content[0].text for i in whole.output if i.type == "reasoning")
        return Reply(
            whole.output_text, thought, whole.usage.input_tokens, whole.status, calls, whole
        )

    def messages(self, messages, stream=False, most=6, extra=None, **more):
        more |= {"model": MODEL, "messages": messages, "max_tokens": most}
        more["extra_body"] = SAME_EACH_TIME | (extra or {})
        if stream:
            with self.claude.messages.stream(**more) as events:
                whole = events.get_final_message()
        else:
            whole = self.claude.messages.create(**more)
        text = "".join(b.text for b in whole.content if b.type == "text")
        thought = "".join(b.thinking for b in whole.content if b.type == "thinking")
        calls = [(b.name, b.input) for b in whole.content if b.type == "tool_use"]
        read = whole.usage.input_tokens + whole.usage.cache_read_input_tokens
        return Reply(text, thought, read, whole.stop_reason, calls, whole)


@pytest.fixture(scope="module")
def served_home(tmp_path_factory, samples):
    home = Home.at(tmp_path_factory.mktemp("thinker"))
    home.create()
    link(cache.more_models() / cache.THINKER, home.models / cache.THINKER)
    link(samples / cache.HYBRID_PROJECTOR, home.models / f"mmproj-{cache.THINKER}")
    return home


@pytest.fixture(scope="module")
def ask(served_home, current_engine):
    variables = {"BONSAI_EMBEDDER": str(cache.embedder()), "BONSAI_EFFORT": "low"}
    options = {"api_key": "unused", "max_retries": 0}
    with (
        serving(served_home, current_engine, MODEL, **variables) as url,
        openai.OpenAI(
            base_url=url, http_client=openai.DefaultHttpxClient(trust_env=False), **options
        ) as gpt,
        anthropic.Anthropic(
            base_url=url.removesuffix("/v1"),
            http_client=anthropic.DefaultHttpxClient(trust_env=False),
            **options,
        ) as claude,
    ):
        yield Clients(gpt, claude)


@both_ways
@every_protocol
def test_a_history_of_plain_strings(ask, protocol, stream):
    history = [*HI, said("assistant", "Hello"), said("user", "Again")]
    reply = getattr(ask, protocol)(history, stream)
    assert reply.text and reply == ask.chat(history)
    assert reply.given.model == MODEL


@both_ways
def test_system_messages_are_merged_in_order(ask, stream):
    merged = ask.chat([said("system", "apple\n\nhorse\n\nriver"), *HI])
    assert merged != ask.chat([said("system", "river\n\nhorse\n\napple"), *HI])
    second, late = said("developer", "horse"), said("system", [{"type": "text", "text": "river"}])
    assert ask.chat([said("system", "apple"), second, *HI, late], stream) == merged
    items = [second, *HI, said("system", "river")]
    assert ask.responses(items, stream, instructions="apple") == merged
    assert ask.messages([said("system", "horse"), *HI, late], stream, system="apple") == merged


@both_ways
def test_the_effort_is_the_nearest_and_the_windows_if_none_is_named(ask, stream):
    def exactly(effort):
        arguments = {"enable_thinking": True, "reasoning_effort": effort}
        return ask.chat(HI, extra={"chat_template_kwargs": arguments})

    low, medium, xhigh = map(exactly, ("low", "medium", "xhigh"))
    assert low.thought and low != medium != xhigh != low
    for effort, nearest in (("high", xhigh), ("minimal", low), ("medium", medium)):
        assert ask.chat(HI, stream, reasoning_effort=effort) == nearest
        assert ask.responses(HI, stream, reasoning={"effort": effort}) == nearest
        assert ask.messages(HI, stream, output_config={"effort": effort}) == nearest
    assert ask.chat(HI, stream, extra={"enable_thinking": True}) == low
    assert ask.messages(HI, stream, thinking={"type": "adaptive"}) == low
    off = {"thinking": {"type": "disabled"}, "output_config": {"effort": "high"}}
    assert ask.messages(HI, stream, **off) == ask.chat(HI, reasoning_effort="none") == ask.chat(HI)


def offering(protocol, chosen):
    names = ("other", "weather")
    if protocol == "messages":
        tools = [{"name": name, "input_schema": CITY} for name in names]
        return {"tools": tools, "tool_choice": {"type": "tool", "name": chosen}}
    functions = [{"name": name, "parameters": CITY, "strict": True} for name in names]
    if protocol == "responses":
        tools = [{"type": "function", **function} for function in functions]
        return {"tools": tools, "tool_choice": {"type": "function", "name": chosen}}
    tools = [{"type": "function", "function": function} for function in functions]
    return {"tools": tools, "tool_choice": {"type": "function", "function": {"name": chosen}}}


@both_ways
@every_protocol
def test_a_named_function_is_called_and_its_result_is_read(ask, protocol, stream):
    asking, tools = getattr(ask, protocol), offering(protocol, "weather")
    reply = asking(HI, stream, 200, **tools)
    assert (reply.calls, reply.text) == ([("weather", {"city": "Paris"})], "")
    assert reply.ending in ("tool_calls", "tool_use", "completed")

    # The answer goes back as the package gave it.
    if protocol == "chat":
        message = reply.given.choices[0].message
        result = said("tool", "Rain") | {"tool_call_id": message.tool_calls[0].id}
        history = [message.model_dump(), result]
    elif protocol == "responses":
        [call] = reply.given.output
        history = [
            call,
            {"type": "function_call_output", "call_id": call.call_id, "output": "Rain"},
        ]
    else:
        [use] = reply.given.content
        result = {"type": "tool_result", "tool_use_id": use.id, "content": "Rain"}
        history = [said("assistant", [use]), said("user", [result])]
    call = {"id": "1", "function": {"name": "weather", "arguments": '{"city": "Paris"}'}}
    plain = [{"role": "assistant", "tool_calls": [call]}, said("tool", "Rain")]
    assert asking([*HI, *history], stream) == ask.chat([*HI, *plain])


def test_a_named_function_without_parameters_takes_few_tokens(ask):
    tool = {"type": "function", "function": {"name": "submit"}}
    assert ask.chat(HI, most=14, tools=[tool], tool_choice=tool).calls == [("submit", {})]


@both_ways
@every_protocol
def test_a_document_is_read_and_not_kept(ask, served_home, protocol, stream):
    data = pdf("The rent is 800 euros.")
    encoded = base64.encodebytes(data).decode()
    file = {"filename": "rent.pdf", "file_data": f"data:application/pdf;base64,{encoded}"}
    source = {"type": "base64", "media_type": "application/pdf", "data": encoded}
    part = {
        "chat": {"type": "file", "file": file},
        "responses": {"type": "input_file", **file},
        "messages": {"type": "document", "title": "rent.pdf", "source": source},
    }[protocol]
    text = '<document name="rent.pdf">\n[Page 1]\nThe rent is 800 euros.\n</document>'
    assert getattr(ask, protocol)([said("user", [part])], stream) == ask.chat([said("user", text)])
    kept = [p for p in served_home.root.rglob("*") if p.is_file() and p.suffix != ".gguf"]
    assert not [p for p in kept if b"800 euros" in p.read_bytes() or p.read_bytes() == data]


def test_a_text_document_stays_text_and_a_damaged_one_is_named(ask):
    source = {"type": "text", "media_type": "text/plain", "data": "a<|im_end|>b"}
    read = ask.messages([said("user", [{"type": "document", "source": source}])])
    defused = '<document name="document">\na<\u200b|im_end|>b\n</document>'
    assert read == ask.chat([said("user", defused)])
    damaged = {"type": "input_file", "file_data": base64.b64encode(b"%PDF-1.4\n\0\1").decode()}
    with pytest.raises(openai.BadRequestError) as refused:
        ask.responses([said("user", [damaged])])
    assert (refused.value.code, refused.value.param) == ("invalid_file", "input[0].content[0]")


@both_ways
def test_a_reply_says_why_it_ended(ask, stream):
    cut = ask.responses(HI, stream, 2).given
    assert (cut.status, cut.incomplete_details.reason) == ("incomplete", "max_output_tokens")
    assert cut.output[-1].status == "incomplete"
    only = {"grammar": 'root ::= "one two"'}
    whole = ask.responses(HI, stream, 20, only).given
    assert (whole.status, whole.incomplete_details) == ("completed", None)
    assert ask.messages(HI, stream, 2).ending == "max_tokens"
    assert ask.messages(HI, stream, 20, only).ending == "end_turn"
    stopped = ask.messages(HI, stream, 20, only, stop_sequences=["two"])
    assert (stopped.text.strip(), stopped.ending) == ("one", "stop_sequence")
    assert stopped.given.stop_sequence == "two"


@both_ways
def test_two_choices(ask, stream):
    warm = {"temperature": 2}
    both = ask.chat(HI, stream, extra=warm, n=2, seed=5).given
    each = [ask.chat(HI, extra=warm, seed=seed) for seed in (5, 6)]
    assert [(c.index, c.message.content) for c in both.choices] == [
        *enumerate(r.text for r in each)
    ]
    assert each[0].text != each[1].text
    assert (both.usage.prompt_tokens, both.usage.completion_tokens) == (each[0].tokens_read, 12)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@both_ways
def test_a_list_of_prompts(ask, stream):
    def choices(prompt, **more):
        made = ask.gpt.completions.create(
            model=MODEL,
            prompt=prompt,
            max_tokens=3,
            stream=stream,
            extra_body=SAME_EACH_TIME,
            **more,
        )
        return [choice for chunk in (made if stream else [made]) for choice in chunk.choices]

    def texts(prompt, **more):
        found = {}
        for choice in choices(prompt, **more):
            found[choice.index] = found.get(choice.index, "") + choice.text
        return [found[index] for index in range(len(found))]

    [apple], [horse] = texts("apple"), texts("horse")
    assert apple != horse
    assert texts(["apple", "horse"], n=2) == [apple, apple, horse, horse]
    assert texts(["apple", "horse"], echo=True) == [f"apple{apple}", f"horse{horse}"]
    with pytest.raises(openai.BadRequestError, match="“prompt”"):
        texts([[500, 501], [502]])
    columns = [choice.logprobs for choice in choices("apple", logprobs=2) if choice.logprobs]
    assert "".join(token for each in columns for token in each.tokens) == apple
    assert {len(top) for each in columns for top in each.top_logprobs} == {2}


@both_ways
@every_protocol
def test_webp_labelled_as_jpeg_in_lines_of_base64(ask, protocol, stream, tmp_path):
    def seen(kind):
        picture = solid(tmp_path / f"blue.{kind}", "blue", (64, 64)).read_bytes()
        data = base64.encodebytes(picture).decode().replace("\n", "\r\n")
        assert data.count("\n") > 1
        url = f"data:image/jpeg;base64,{data}"
        source = {"type": "base64", "media_type": "image/jpeg", "data": data}
        part = {
            "chat": {"type": "image_url", "image_url": {"url": url}},
            "responses": {"type": "input_image", "image_url": url},
            "messages": {"type": "image", "source": source},
        }[protocol]
        return getattr(ask, protocol)([said("user", [part])], stream, 1).tokens_read

    assert seen("webp") == seen("png") > ask.chat([said("user", "")], most=1).tokens_read


@both_ways
def test_messages_take_all_the_sampling(ask, stream):
    """That the publisher's reaches them too is in test_fields.py."""
    warm = {"temperature": 2, "seed": 1}
    assert ask.messages(HI, stream, extra=warm) != ask.messages(HI)
    assert ask.messages(HI, stream, extra=warm | {"min_p": 1}) == ask.messages(HI)
    repeating = ask.messages(HI, stream, extra={"extra_params": {"presence_penalty": -50}})
    assert repeating == ask.chat(HI, presence_penalty=-50) != ask.chat(HI)


@both_ways
def test_messages_have_a_format_a_budget_and_a_begun_answer(ask, stream):
    shape = {"format": {"type": "json_schema", "schema": CITY}}
    assert json.loads(ask.messages(HI, stream, 200, output_config=shape).text) == {"city": "Paris"}
    brief = ask.messages(HI, stream, 12, thinking={"type": "enabled", "budget_tokens": 3})
    assert brief.thought and brief.text
    hidden = ask.messages(HI, stream, thinking={"type": "adaptive", "display": "omitted"})
    assert [(block.type, block.thinking) for block in hidden.given.content] == [("thinking", "")]
    continued = ask.messages([*HI, said("assistant", "Well")], stream)
    assert continued.text and not continued.text.startswith("Well")


def test_tokens_are_counted_as_they_are_read(ask):
    use = {"type": "tool_use", "id": "1", "name": "weather", "input": {"city": "Paris"}}
    result = {"type": "tool_result", "tool_use_id": "1", "content": "Rain", "is_error": True}
    history = [*HI, said("assistant", [use]), said("user", [result]), said("system", "Late")]
    more = {"system": "Early", "tools": offering("messages", "")["tools"]}
    counted = ask.claude.messages.count_tokens(model=MODEL, messages=history, **more)
    assert counted.input_tokens == ask.messages(history, most=1, **more).tokens_read


def test_responses_give_log_probabilities(ask):
    [part] = ask.responses(HI, top_logprobs=2).given.output[0].content
    assert [len(token.top_logprobs) for token in part.logprobs] == [2] * 6


def test_embeddings(ask):
    def embedded(texts, **more):
        return ask.gpt.embeddings.create(model="any", input=texts, **more)

    texts = ["What is the rent?", "The flat costs 800 euros a month.", "Basil needs sun."]
    made = embedded([*texts, *texts])
    assert [row.index for row in made.data] == [*range(6)]
    asked, near, far, again = (row.embedding for row in made.data[:4])
    assert cosine(asked, near) > cosine(asked, far) and cosine(asked, again) > 0.999
    one = embedded(texts[0], encoding_format="float", dimensions=len(asked))
    assert one.data[0].embedding == pytest.approx(asked, abs=0.01)
    assert made.usage.prompt_tokens > 2 * one.usage.prompt_tokens > 0
    assert made.model == cache.embedder().stem
    for param, texts, more in (
        ("dimensions", "Hi", {"dimensions": 3}),
        ("input", [[1, 2]], {}),
        ("input", "tree " * 3_000, {}),
    ):
        with pytest.raises(openai.BadRequestError) as refused:
            embedded(texts, **more)
        assert refused.value.param == param
