"""All that was said comes in, or is counted."""

import io
import json
import random
import re
from functools import partial
from pathlib import Path

import pytest

from bonsai_desktop.chat.parts import Source, Sources, ToolResult, words_in
from bonsai_desktop.chat.transfer.bundle import Member
from bonsai_desktop.chat.transfer.imported_chat import arranged
from bonsai_desktop.chat.transfer.importer import import_chats
from bonsai_desktop.chat.transfer.outcome import Skip
from bonsai_desktop.chat.transfer.reading import Reading
from bonsai_desktop.engine.events import Text, Thinking, ToolCall
from tests.support import exports
from tests.support.exports import APPS, mark, output_item

FILES = Path(__file__).with_name("files")
QUESTION = [("q", None, "user", "Why?")]
EGG = ["How long for a soft egg?", "Six minutes."]
TRIP = ["Where should we go?", "Go to Porto and book at Rail tickets (https://example.org)."]


def read(files):
    """The messages of all chats, all that is kept as one string, and the counts."""
    data = {name: exports.encoded(name, content) for name, content in files.items()}
    reading = Reading({name: Member(len(b), partial(io.BytesIO, b)) for name, b in data.items()})
    messages, kept = [], []
    for found in reading.chats():
        arrival, attached = arranged(found)
        reading.skipped += found.skipped
        messages += arrival.messages
        kept += [f.read().decode() for each in attached.values() for f in each if f.read]
        reading.skipped.update(
            Skip.FILE_MISSING for e in attached.values() for f in e if not f.read
        )
        kept += arrival.chat.answers.values()
    kept += [words for m in messages for words in (m.text, m.thinking, *words_in(m.steps))]
    return messages, " ".join(kept), reading.skipped


def open_webui_reply(**fields):
    chat = exports.open_webui([*QUESTION, ("b", "q", "assistant", "")])
    chat["chat"]["history"]["messages"]["b"] |= fields
    return {"x.json": [chat]}


def chatgpt_reply(content, **more):
    chat = exports.chatgpt(QUESTION)
    chat["mapping"]["a"] = exports.gpt_node("thought", "assistant", content, **more)
    return {"x.json": [chat]}


def claude_reply(**fields):
    chat = exports.claude([*QUESTION, ("b", "q", "assistant", "")])
    chat["chat_messages"][1] |= fields
    return {"x.json": [chat]}


@pytest.mark.parametrize(
    ("name", "said"),
    [("openwebui-output.json", EGG), ("chatgpt-entity.json", TRIP), ("claude.json", EGG)],
)
async def test_small_exports(name, said, open_services):
    chats = (await open_services()).chats
    assert (await import_chats(chats, FILES / name)).sentence() == "Added 1 chat."
    assert [m.text for m in (await chats.conversation(chats.all[0].id)).branch()] == said


OUTPUT = [
    output_item("reasoning", "word1 first"),
    output_item("message", "word2 said"),
    {"type": "function_call", "call_id": "c", "name": "add", "arguments": '{"a": "word3 x"}'},
    {"type": "function_call_output", "call_id": "c", "output": [{"text": "word4 got"}]},
    {"type": "reasoning", "summary": [{"type": "summary_text", "text": "word5 then"}]},
    {"type": "open_webui:code_interpreter", "code": "word6 = 1", "output": "word7 out"},
    output_item("message", "word8 last"),
]
SOURCES = [{"source": {"name": "a.pdf"}, "document": ["word9 passage"]}]


@pytest.mark.parametrize(
    "content",
    ["", None, 'word2 said\n<details type="tool_calls" name="add">\n</details>\nword8 last'],
)
def test_open_webuis_output_comes_in_order_and_once(content):
    (_q, reply), _kept, skipped = read(
        open_webui_reply(content=content, output=OUTPUT, sources=SOURCES)
    )
    assert not skipped
    assert reply.parts == [
        Thinking("word1 first"),
        Text("word2 said"),
        ToolCall("c", "add", '{"a": "word3 x"}'),
        ToolResult("c", "word4 got"),
        Thinking("\n\nword5 then"),
        ToolCall("call_5", "code_interpreter", '{"code": "word6 = 1"}'),
        ToolResult("call_5", "word7 out"),
        Text("word8 last"),
        Sources((Source("a.pdf", "", "word9 passage"),)),
    ]


@pytest.mark.parametrize(
    ("content", "said"), [("Six. Or so.", "Six. Or so."), ("Seven.", "Six.\n\nSeven.")]
)
def test_open_webuis_content_is_kept_where_it_differs_from_the_output(content, said):
    files = open_webui_reply(content=content, output=[output_item("message", "Six.")])
    assert read(files)[0][1].text == said


@pytest.mark.parametrize(
    ("values", "words", "counted"),
    [
        (["entity", '["people","Zoë \\"Z\\" Li","author"]'], 'Zoë "Z" Li', 0),
        (["entity", '["city","Porto",0]'], "Porto", 0),
        (["entity", '["city","Por'], '["city","Por', 0),
        (["product_entity", '["turn0product1","Kettle"]'], "Kettle", 0),
        (["products", '{"selections":[["turn0product1","A"],["turn0product2","B"]]}'], "A, B", 0),
        (["url", "Rail", "turn0search3"], "Rail", 0),
        (["url", "https://a.example", "https://a.example"], "https://a.example", 0),
        (["video", "How to poach", "turn1youtube2"], "How to poach", 0),
        (["navlist", "News", "turn0news1,turn0news2"], "News", 0),
        (["new_kind", "Some words", "more"], "Some words (more)", 0),
        (["cite", "turn0search1", "turn0search2"], "", 0),
        (["filecite", "turn0file1", "L1-L9"], "", 0),
        (["image_group", '{"query":["eggs"]}'], "", 1),
        (["finance", "turn0finance0"], "", 1),
    ],
)
def test_chatgpts_marks(values, words, counted):
    (_q, reply), _kept, skipped = read(chatgpt_reply(f"<\ue203{mark(*values)}\ue204>"))
    assert (reply.text, skipped.total()) == (f"<{words}>", counted)


def test_chatgpts_cited_pages_and_canvas():
    page = {"title": "Eggs", "url": "https://a.example"}
    files = chatgpt_reply("So.", metadata={"content_references": [{"items": [page, page]}]})
    assert read(files)[0][1].parts == [
        Thinking("Hmm."),
        Text("So."),
        Sources((Source("Eggs", "https://a.example"),)),
    ]
    canvas = json.dumps({"name": "Timer", "type": "code/python", "content": "wait(6)"})
    files = chatgpt_reply(canvas, recipient="canmore.create_textdoc")
    assert read(files)[0][1].text == "Timer\n\n```python\nwait(6)\n```"


ARTIFACT = {"command": "create", "type": "text/html", "title": "word3 page"}
BLOCKS = [
    {"type": "thinking", "thinking": "word1 first", "summaries": [{"summary": "A label"}]},
    {"type": "text", "text": "word2 said", "citations": [{"details": {"url": "https://a.b"}}]},
    {"type": "tool_use", "name": "artifacts", "input": ARTIFACT | {"content": "<p>word4 x"}},
    {"type": "tool_result", "name": "artifacts", "content": [{"type": "text", "text": "word5 OK"}]},
    {"type": "token_budget", "remaining": 7},
    {"type": "text", "text": "word6 last"},
]
UPLOADS = [{"file_name": "a.pdf", "extracted_content": "word7 in a file"}]


def test_claudes_blocks_and_files():
    placeholder = "```\nThis block is not supported on your current device yet.\n```"
    files = claude_reply(
        text=f"word1 first\nword2 said\n{placeholder}\n\n{placeholder}\nword6 last",
        content=BLOCKS,
        attachments=UPLOADS,
        files=[{"file_name": "a.pdf"}, {"file_name": "photo.png"}],
    )
    (_q, reply), kept, skipped = read(files)
    assert reply.parts == [
        Thinking("word1 first"),
        Text("word2 said"),
        ToolCall("call_2", "artifacts", json.dumps(ARTIFACT)),
        Text("word3 page\n\n```html\n<p>word4 x\n```"),
        ToolResult("call_2", "word5 OK"),
        Text("word6 last"),
        Sources((Source("https://a.b"),)),
    ]
    assert "word7 in a file" in kept and skipped == {Skip.FILE_MISSING: 1}


def test_a_file_of_another_shape_is_counted_but_not_the_accounts():
    others = {
        "group_chats.json": {"chats": [{"said": "Hello there"}]},
        "users.json": [{"full_name": "A B"}],
        "file-abc123-data.json": {"text": "uploaded"},
        "empty.json": [],
    }
    assert read(APPS["claude"]() | others)[2] == {Skip.OTHER_FILE: 1}


def own_reply(**fields):
    reply = {"id": 2, "parent": 1, "role": "assistant", "text": "So."} | fields
    messages = [{"id": 1, "role": "user", "text": "Why?"}, reply]
    return {"x.json": {"format": "bonsai-chat", "version": 2, "id": "x", "messages": messages}}


@pytest.mark.parametrize(
    "fields",
    [
        {"text": ["Six minutes."]},
        {"thinking": {"text": "Hmm."}},
        {"summary": 6},
        {"parts": {"type": "text", "text": "Six."}},
        {"attachments": "a.txt"},
        {"problem": "It stopped."},
        {"new": "Six minutes."},
    ],
)
def test_text_of_another_type_in_bonsais_own_export_is_counted(fields):
    (question, _reply), _kept, skipped = read(own_reply(**fields))
    assert (question.text, skipped) == ("Why?", {Skip.UNKNOWN_CONTENT: 1})


def test_instructions_of_another_type_in_bonsais_own_export_are_counted():
    files = own_reply()
    files["x.json"]["answers"] = {"instructions": ["Be brief."]}
    assert read(files)[2] == {Skip.UNKNOWN_CONTENT: 1}


WORDY = [
    (key, parent, role, f"word{n} here") for n, (key, parent, role, _) in enumerate(exports.ROWS)
]
SAMPLES = {app: make(WORDY) for app, make in APPS.items()} | {
    "open_webui_output": open_webui_reply(output=OUTPUT),
    "bonsai": own_reply(text="word1 said", thinking="word2 first"),
    "claude_blocks": claude_reply(content=BLOCKS, attachments=UPLOADS),
    "chatgpt_marks": chatgpt_reply(mark("entity", '["city","word1 a"]') + mark("url", "word2 b")),
}
LABELS = ("type", "content_type", "role", "sender", "recipient", "name")
OTHER_LABELS = ("new", "tool", "system", "user", "code", "text", "thinking", "message", None, 7)


def slots(value):
    if isinstance(value, dict | list):
        for name in value if isinstance(value, dict) else range(len(value)):
            yield value, name
            yield from slots(value[name])


def reshape(files, choose):
    """As a later version of the app might: no word is taken out."""
    holder, name = choose([slot for slot in slots(files) if slot[0] is not files])
    value = holder[name]
    if name in LABELS:
        holder[name] = choose(OTHER_LABELS)
    elif isinstance(holder, dict) and choose([True, False]):
        holder[f"new_{name}"] = holder.pop(name)
    else:
        holder[name] = choose([[value], {"new": value}, [{"text": value}], json.dumps(value)])


@pytest.mark.parametrize("app", SAMPLES)
def test_no_text_is_dropped_uncounted_whatever_shape_it_takes(app):
    source, choose = json.dumps(SAMPLES[app]), random.Random(app).choice
    words = set(re.findall(r"word\d", source))
    _messages, kept, skipped = read(SAMPLES[app])
    assert set(re.findall(r"word\d", kept)) == words and not skipped
    for _round in range(400):
        files = json.loads(source)
        for _change in range(choose([1, 1, 2, 3])):
            reshape(files, choose)
        _messages, kept, skipped = read(files)
        assert set(re.findall(r"word\d", kept)) == words or skipped.total(), json.dumps(files)


@pytest.mark.parametrize(
    ("value", "counted"),
    [
        ("2026-01-02 10:00:00", 0),
        ("msg_01", 0),
        ("Six minutes", 1),
        ("六分", 1),
        ({"text": "6"}, 1),
    ],
)
def test_a_new_field_is_counted_only_if_it_has_words(value, counted):
    assert read(open_webui_reply(content="So.", new=value))[2].total() == counted
