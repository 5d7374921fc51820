"""What must hold for any input to each parser that the project wrote.

The seeded tests, the fuzzer and the scaling benchmark all run these.
"""

import contextlib
import io
import json
import math
import re
import tempfile
from collections.abc import Callable
from dataclasses import astuple, dataclass
from pathlib import Path

from bonsai_desktop.api.errors import ApiError
from bonsai_desktop.api.requests import preparing
from bonsai_desktop.api.requests.schema import check
from bonsai_desktop.api.shaping import read_body
from bonsai_desktop.chat.store import salvage
from bonsai_desktop.chat.transfer.bundle import Member
from bonsai_desktop.chat.transfer.imported_chat import arranged
from bonsai_desktop.chat.transfer.reading import Reading
from bonsai_desktop.engine import faults
from bonsai_desktop.engine.builds import evidence
from bonsai_desktop.engine.events import Progress, Text, Thinking
from bonsai_desktop.engine.protocol.stream import ReplyStream
from bonsai_desktop.engine.protocol.think_tags import ThinkTags
from bonsai_desktop.markdown import blocks
from bonsai_desktop.markdown.as_markdown import as_markdown
from bonsai_desktop.markdown.as_speech import as_speech
from bonsai_desktop.markdown.as_text import as_text
from bonsai_desktop.markdown.for_viewers import for_viewers
from bonsai_desktop.models.header import parse_header
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.tools.connections.definitions import from_json
from bonsai_desktop.ui.markdown.incremental import GrowingMarkdown
from tests.parsers import document_targets as documents
from tests.support import exports
from tests.support.headers import write_model


@dataclass(frozen=True)
class Target:
    check: Callable[[bytes], None]
    # A usual input, of that many units.
    usual: Callable[[int], bytes]
    # Worth splicing into one.
    words: tuple[bytes, ...]


def in_pieces(whole, size):
    return [whole[at : at + size] for at in range(0, len(whole), size)]


def piece_size(data):
    return 1 + len(data) % 23


def said(events):
    return ["".join(e.text for e in events if isinstance(e, kind)) for kind in (Thinking, Text)]


def check_header(data):
    with contextlib.suppress(BonsaiError):
        header = parse_header(io.BytesIO(data), len(data), "m.gguf")
        assert min(astuple(header.geometry)) >= 0
        assert type(header).from_dict(json.loads(json.dumps(header.to_dict()))).role is header.role


def usual_header(units):
    with tempfile.TemporaryDirectory() as folder:
        more = {f"key.{n}": f"value {n}" for n in range(units)}
        return write_model(Path(folder, "m"), more=more, shapes=((32, 1),) * units).read_bytes()


def check_stream(data):
    outcomes = []
    for pieces in ([data], in_pieces(data, piece_size(data))):
        stream = ReplyStream()
        events = [event for piece in pieces for event in stream.feed(piece)]
        outcomes.append((said(events), done := stream.result(), str(stream.refusal)))
        "".join(said(events)).encode()
        counted = [*(e for e in events if isinstance(e, Progress)), *filter(None, [done])]
        assert all(math.isfinite(n) and 0 <= n < 2**53 for each in counted for n in astuple(each))
    assert outcomes[0] == outcomes[1]


def usual_stream(units):
    chunks = [
        {"prompt_progress": {"total": 9, "cache": 1, "processed": 5, "time_ms": 3}},
        {"choices": [{"delta": {"reasoning_content": "Hm"}}]},
        *[{"choices": [{"delta": {"content": "word é "}}]}] * units,
        {"choices": [{"finish_reason": "stop"}], "timings": {"predicted_n": 7, "cache_n": 2}},
    ]
    return b"".join(b"data: %s\n\n" % json.dumps(chunk).encode() for chunk in chunks)


def check_think_tags(data):
    text, tags = data.decode(errors="replace"), ThinkTags()
    events = [event for piece in in_pieces(text, piece_size(data)) for event in tags.feed(piece)]
    whole = ThinkTags()
    outcome = said([*events, *tags.end()])
    assert outcome == said([*whole.feed(text), *whole.end()])
    thought, answer = "", text
    # A tag that is spoken of opens nothing, and one in quotes closes nothing.
    if opening := re.match(r"\s*<think>(?! and | or | is a| tags? |\.{3}</think> )", text):
        quoted = "|".join(f"(?<={a}</think>){b}" for a, b in ("``", '""', "''", "“”", "「」"))
        thought, *rest = re.split(f"</think>(?!{quoted})", text[opening.end() :], maxsplit=1)
        answer = "".join(rest)
    assert outcome == [thought, answer]


def check_markdown(data):
    text = data.decode(errors="replace").replace("\r", "")
    growing, found = GrowingMarkdown(), []
    for end in range(0, len(text), piece_size(data) * 4):
        found += growing.extend(text[:end], whole=False)[0]
    finished, unfinished = growing.extend(text, whole=True)
    assert found + finished + unfinished == blocks.pieces_of(blocks.parse(text))


MARKDOWN = (
    b"# Title\n\nSome **bold** $x$.\n\n- a\n  1. b\n\n```py\nx = 1\n```\n\n|a|b|\n|-|-|\n|1|2|\n\n"
)


def check_importers(data):
    for found in Reading({"a.json": Member(len(data), lambda: io.BytesIO(data))}).chats():
        arrival, _files = arranged(found)
        arrival.chat.title.encode()
        assert math.isfinite(arrival.chat.created)


def usual_export(units):
    files = [content for make in exports.APPS.values() for content in make().values()]
    return "\n".join(json.dumps(content) for content in files * units).encode()


def check_engine_output(data):
    text = data.decode(errors="replace")
    assert faults.what_happened(faults.diagnose(1, text, loading=True).cause)
    abilities = evidence.abilities_from(text, text, text, set())
    assert all(flag.startswith("-") for flag in abilities.flags)


ENGINE_OUTPUT = b"""version: 9222 (abc)
-ctk,  --cache-type-k TYPE  KV type
    allowed values: f16, q8_0
    (default: f16)
  CUDA0: NVIDIA GeForce RTX 4070 (12282 MiB, 11000 MiB free)
0.00.071.481 E Failed to parse input at pos 2: secret
0.00.072.000 E cudaMalloc failed: out of memory
"""


def check_salvage(data):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "a.db")).write_bytes(data)
        assert all(isinstance(rowid, int) for rowid, _values in salvage.rows_in(path))


def check_writers(data):
    """Whatever a model wrote can be copied, exported and read aloud."""
    pieces = blocks.pieces_of(blocks.parse(data.decode(errors="replace")))
    for written in (as_markdown(pieces), as_text(pieces), for_viewers(pieces), *as_speech(pieces)):
        written.encode()


def check_requests(data):
    """A request is taken, or refused with a reason."""
    for route, (schema, convert) in preparing._PROTOCOLS.items():
        with contextlib.suppress(ApiError):
            body = preparing._in_usual_words(read_body(route, data))
            body = {name: value for name, value in body.items() if name != _NOT_ITS.get(route)}
            check(body, schema)
            json.dumps(convert(body))


def usual_request(units):
    turns = [
        {"role": "user", "content": [{"type": "text", "text": "a"}]},
        {"role": "assistant", "content": "b"},
    ]
    inputs = [
        {"type": "function_call", "call_id": "1", "name": "f", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "1", "output": "2"},
    ]
    return json.dumps({"messages": turns * units, "input": inputs * units, "top_p": 1}).encode()


def check_connections(data):
    with contextlib.suppress(BonsaiError):
        assert all(each.server.name for each in from_json(data.decode(errors="replace")))


def usual_connections(units):
    local = {"command": "a", "args": ["-b", "1"], "env": {"KEY": "2"}}
    remote = {"url": "http://127.0.0.1:9/mcp?key=3", "headers": {"A": "4"}}
    servers = {f"s{n}{len(entry)}": entry for n in range(units) for entry in (local, remote)}
    return b"// Mine\n" + json.dumps({"mcpServers": servers}).encode()


_NOT_ITS = dict.fromkeys(preparing._PROTOCOLS, "input") | {"responses": "messages"}
STORE = Path(__file__).parents[1] / "formats" / "chats-2.db"
NUMBERS = (b"-1", b"1e999", b"NaN", b"9" * 30, b"9" * 5_000, b"null", b'"a"', b"[]", b"{}", b"true")
BINARY = (b"\0", b"\xff" * 8, b"\x7f\xff\xff\xff", b"\x09", b"\x08", b"\x0d")
MARKS = (b"\n", b"\n\n", b"```", b"$$", b"\\[", b"- ", b"> ", b"|", b"    ", b"===", b"1. ", b"*")

TARGETS = {
    "header": Target(check_header, usual_header, BINARY),
    "stream": Target(
        check_stream, usual_stream, (*NUMBERS, b"\\ud800", b"\n", b"error:", b"<think>")
    ),
    "think-tags": Target(
        check_think_tags,
        lambda n: b" <think>" + b"a < b " * n + b"</think>Yes",
        (b"<think>", b"</think>", b"<", b" "),
    ),
    "markdown": Target(check_markdown, lambda n: MARKDOWN * n, MARKS),
    "importers": Target(check_importers, usual_export, (*NUMBERS, b"\\ud800", b"[", b'"')),
    "engine-output": Target(
        check_engine_output, lambda n: ENGINE_OUTPUT * n, (*NUMBERS, b"\n-", b"(", b" ")
    ),
    "salvage": Target(check_salvage, lambda n: STORE.read_bytes()[: salvage.PAGE * 6] * n, BINARY),
    "writers": Target(check_writers, lambda n: MARKDOWN * n, MARKS),
    "requests": Target(check_requests, usual_request, (*NUMBERS, b'"type": "image", ')),
    "connections": Target(check_connections, usual_connections, (*NUMBERS, b"/*", b"[", b",")),
    "passages": Target(documents.check_passages, lambda n: b"One. Two words!\n\n" * 9 * n, MARKS),
    "csv": Target(documents.reader("a.csv"), documents.usual_csv, (*NUMBERS, b'"', b";", b"\n")),
    "rtf": Target(
        documents.reader("a.rtf"), documents.usual_rtf, (*NUMBERS, b"{", b"}", b"\\cell", b"\\bin")
    ),
    "html": Target(documents.reader("a.html"), documents.usual_page, (*NUMBERS, b"<td>", b"<li>")),
    "mail": Target(documents.reader("a.eml"), documents.usual_mail, (*NUMBERS, b"\n", b"=?", b";")),
    "word": Target(
        documents.reader("a.docx", documents.as_word_file), documents.usual_word, NUMBERS
    ),
    "open-text": Target(documents.reader("a.fodt"), documents.usual_open_text, NUMBERS),
    "open-sheet": Target(documents.reader("a.fods"), documents.usual_open_sheet, NUMBERS),
    "pdf": Target(documents.reader("a.pdf"), documents.usual_pdf, NUMBERS),
}
