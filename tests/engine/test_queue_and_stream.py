import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bonsai_desktop.engine.events import Done, Progress, Text, Thinking, ToolCall
from bonsai_desktop.engine.protocol.stream import ReplyStream
from bonsai_desktop.engine.protocol.think_tags import ThinkTags
from bonsai_desktop.engine.queue import Priority, Queue


async def test_the_person_goes_first_and_a_cancelled_job_blocks_nobody():
    queue, order = Queue(), []

    async def job(name, priority):
        async with queue.turn(priority):
            order.append(name)
            await asyncio.sleep(0)

    names = ["BACKGROUND", "API", "PERSON called", "PERSON a", "PERSON gone", "PERSON b"]
    async with queue.turn(Priority.BACKGROUND):
        jobs = [asyncio.ensure_future(job(name, Priority[name.split()[0]])) for name in names]
        await asyncio.sleep(0)
        jobs[4].cancel()
    jobs[2].cancel()
    await asyncio.wait(jobs)
    assert order == ["PERSON a", "PERSON b", "API", "BACKGROUND"]
    assert not queue.busy


def event(**chunk):
    return f"data: {json.dumps(chunk, ensure_ascii=False)}\r\n\r\n".encode()


@given(st.lists(st.text(min_size=1) | st.just("a\u2028b\x85")), st.integers(1, 40))
def test_a_stream_in_any_pieces_reads_the_same(texts, size):
    data = event(choices=[], prompt_progress={"total": 9, "cache": 4, "processed": 6})
    data += b"".join(event(choices=[{"delta": {"content": text}}]) for text in texts)
    data += (
        event(choices=[{"delta": {}, "finish_reason": "length"}]) + b": ping\n\ndata: [DONE]\n\n"
    )
    stream = ReplyStream()
    events = [e for at in range(0, len(data), size) for e in stream.feed(data[at : at + size])]
    assert events == [Progress(2, 5), *map(Text, texts)]
    assert stream.result().hit_limit


def test_an_error_inside_the_stream_never_quotes_the_reply():
    stream = ReplyStream()
    assert not list(stream.feed(event(error={"message": "Failed to parse input at pos 2: secret"})))
    assert "secret" not in f"{stream.refusal} {stream.refusal.details}"
    assert stream.result() is None


@given(
    st.lists(st.sampled_from(["<think>", "</think>", "<", "</t", "a", " ", "\n", ">"])).map(
        "".join
    ),
    st.integers(1, 9),
)
def test_think_tags_are_found_however_the_stream_splits_them(text, step):
    tags = ThinkTags()
    events = [e for at in range(0, len(text), step) for e in tags.feed(text[at : at + step])]
    events += tags.end()
    thought, answer = "", text
    if text.lstrip().startswith("<think>"):
        thought, _tag, answer = text.lstrip().removeprefix("<think>").partition("</think>")
    assert "".join(e.text for e in events if isinstance(e, Thinking)) == thought
    assert "".join(e.text for e in events if isinstance(e, Text)) == answer


HELLO = b'{"choices": [{"delta": {"content": "Hello"}}], "error": null}'


@pytest.mark.parametrize("size", [1, 5, 1_000])
@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize(
    "lines",
    [
        [b"data: " + HELLO, b""],
        [b"\xef\xbb\xbfdata:" + HELLO, b"id: 7", b"", b"data:", b"", b"retry: 9", b""],
        [b"event: message", b"data: " + HELLO[:12], b": ping", b"data: " + HELLO[12:], b""],
        [b"data: " + HELLO],
    ],
    ids=["plain", "other fields", "in two lines", "no empty line"],
)
def test_done_alone_ends_a_whole_reply_however_the_events_are_laid_out(lines, end, size):
    data = end.join([*lines, b"data: [DONE]", b"", b"data: " + HELLO, b"", b""])
    stream = ReplyStream()
    events = [e for at in range(0, len(data), size) for e in stream.feed(data[at : at + size])]
    assert (events, stream.result(), stream.refusal) == ([Text("Hello")], Done(), None)


def test_a_call_comes_at_done_but_not_from_a_reply_that_was_broken_off():
    call = {"index": 0, "id": "1", "function": {"name": "a", "arguments": "{}"}}
    begun = event(choices=[{"delta": {"tool_calls": [call]}}])
    assert [*ReplyStream().feed(begun + b"data: [DONE]\n\n")] == [ToolCall("1", "a", "{}")]
    stream = ReplyStream()
    assert not [
        *stream.feed(begun + event(choices=[{"finish_reason": "abort"}]) + b"data: [DONE]\n\n")
    ]
    assert stream.refusal and stream.result() is None


@pytest.mark.parametrize(
    "lines",
    [
        b'event: error\ndata: {"message": "No"}',
        b'error: {"message": "No"}',
        b'data: {"error": "No"}',
    ],
)
def test_done_after_an_error_is_no_whole_reply(lines):
    stream = ReplyStream()
    assert not [*stream.feed(lines + b"\n\ndata: [DONE]\n\n")]
    assert (stream.refusal.details, stream.result()) == ("No", None)
