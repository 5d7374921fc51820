"""A reply's parts, on their way through the stream, store, prompt, search, export and backup."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bonsai_desktop.chat.parts import ToolResult, steps_from_json, steps_to_json
from bonsai_desktop.chat.records import Message, ReplyState, Role
from bonsai_desktop.chat.transfer.backup import back_up
from bonsai_desktop.chat.transfer.export import as_json, as_markdown
from bonsai_desktop.chat.transfer.importer import import_chats
from bonsai_desktop.chat.transfer.restore import restore
from bonsai_desktop.engine.events import Text, Thinking, ToolCall
from bonsai_desktop.services import Services
from tests.support.chatting import said, sent
from tests.support.headers import write_model
from tests.support.parts import PARTS, store_reply_with_parts

WORD = st.text("ab山", min_size=1, max_size=3)


@pytest.fixture
def engine(scripted, home):
    write_model(home.models / "m.gguf")
    return scripted.install()


@given(
    st.lists(st.builds(Text, WORD) | st.builds(Thinking, WORD) | st.builds(ToolResult, WORD, WORD))
)
def test_parts_keep_their_order_in_whatever_pieces_they_come(pieces):
    reply, expected = Message(0, None, Role.ASSISTANT), []
    for piece in pieces:
        reply.add(piece)
        if expected and type(piece) is type(expected[-1]) is not ToolResult:
            piece = type(piece)(expected.pop().text + piece.text)
        expected.append(piece)
    assert reply.parts == expected
    assert steps_from_json(steps_to_json(reply.steps)) == reply.steps


async def test_a_streamed_call_is_stored_in_its_place(engine, open_services):
    def call(**fields):
        return {"tool_calls": [{"index": 0, **fields}]}

    begun = call(id="c", function={"name": "add", "arguments": '{"a"'})
    engine.change(
        reply=[{"reasoning_content": "Hm"}, "Wait.", begun, call(function={"arguments": ": 1}"})]
    )
    chat = await said(await open_services(), "Add")
    stored = await (await open_services()).chats.conversation(chat.chat.id)
    assert stored.branch()[-1].parts == [
        Thinking("Hm"),
        Text("Wait."),
        ToolCall("c", "add", '{"a": 1}'),
    ]


async def test_a_model_gets_calls_and_results_only_if_its_template_has_them(
    engine, open_services, home
):
    services = await open_services()
    chat = await said(services, "And then?", await store_reply_with_parts(services.chats))
    assert sent(engine)[1] == ("assistant", "Let me add.\n\nIt is **62**.")
    write_model(home.models / "m.gguf", more={"tokenizer.chat_template": "{{ tool_calls }}"})
    await services.library.refresh()
    await said(services, "More", chat)
    asking, result, answer = engine.noted("requests")[-1]["messages"][2:5]
    assert (asking["content"], asking["tool_calls"][0]["function"]["name"]) == (
        "Let me add.",
        "calculate",
    )
    assert result == {"role": "tool", "content": PARTS[3].text, "tool_call_id": "call1"}
    assert answer == {"role": "assistant", "content": "It is **62**."}


async def test_parts_are_found_exported_backed_up_and_recovered(
    open_services, home, tmp_path, cleanup
):
    services = await open_services()
    chats, conversation = services.chats, await store_reply_with_parts(services.chats)
    for word in ("sixtytwo", "tiramisu", "calculate"):
        assert [hit.chat_id for hit in await chats.chat_list.search(word)] == ["parts"]
    markdown = as_markdown(conversation)
    places = [
        markdown.index(words) for words in ("Let me", "40 + 22", "sixtytwo", "It is", "Receipt")
    ]
    assert places == sorted(places)
    (tmp_path / "e.json").write_text(await as_json(conversation, chats.attachments), "utf-8")
    await back_up(home, chats, services.settings, tmp_path / "b.zip")

    async def only_reply(chats):
        [chat] = chats.all
        return (await chats.conversation(chat.id)).branch()[-1]

    await chats.erase_all()
    await import_chats(chats, tmp_path / "e.json")
    assert (await only_reply(chats)).parts == PARTS
    await chats.erase_all()
    await restore(home, chats, services.settings, tmp_path / "b.zip")
    assert (await only_reply(chats)).parts == PARTS
    await cleanup.aclose()
    home.store.write_bytes(bytes(100) + home.store.read_bytes()[100:])
    cleanup.push_async_callback((services := Services(home)).close)
    await services.open()
    assert (await only_reply(services.chats)).parts == PARTS
    assert await services.chats.chat_list.search("tiramisu")


async def test_a_reply_that_loops_is_stopped_and_says_so(engine, open_services):
    engine.change(reply=["Well. ", *["And so it goes on, and on. " * 10] * 500])
    reply = (await said(await open_services(), "Go")).branch()[-1]
    assert reply.state is ReplyState.FAILED and "repeat itself" in reply.problem.what
    assert reply.text.startswith("Well. And so") and len(reply.text) < 5_000


async def test_a_long_table_is_no_loop(engine, open_services):
    engine.change(reply=[f"| {number} | 0 | 0 | 0 |\n" for number in range(1_000)])
    assert (await said(await open_services(), "Go")).branch()[-1].state is ReplyState.DONE
