import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bonsai_desktop.documents.readers.jobs import Copy, Form, Markup, ReadRequest
from bonsai_desktop.documents.readers.refusals import RefusalCause, UnreadableFileError
from bonsai_desktop.documents.readers.worker import read
from tests.parsers.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_a_usual_input_with_anything_spliced_in(name):
    target, usual = TARGETS[name], TARGETS[name].usual(1)
    numbers = [match.span() for match in re.finditer(rb"\d+", usual)] or [(0, 0)]
    anywhere = st.tuples(st.integers(0, len(usual)), st.integers(0, 9)).map(
        lambda s: (s[0], sum(s))
    )
    splice = st.tuples(
        anywhere | st.sampled_from(numbers), st.sampled_from(target.words) | st.binary(max_size=4)
    )

    @settings(max_examples=200)
    @given(st.lists(splice, max_size=5))
    def holds(splices):
        data = usual
        for (start, end), word in sorted(splices, reverse=True):
            data = data[:start] + word + data[end:]
        target.check(data)

    holds()


@pytest.mark.parametrize("name", ["open-text", "open-sheet"])
def test_an_open_document_with_an_empty_body_is_damaged(name):
    data = re.sub(rb"(?s)<office:body>.*</office:body>", b"<office:body/>", TARGETS[name].usual(1))
    with pytest.raises(UnreadableFileError) as refused:
        read(data, ReadRequest([Copy(Form.TEXT, Markup.UNKNOWN)], Markup.UNKNOWN))
    assert refused.value.cause is RefusalCause.DAMAGED
    assert not isinstance(refused.value.__cause__, IndexError)


ENDLESS = {
    "stream": """
from bonsai_desktop.engine.protocol.stream import RefusedError, ReplyStream
stream = ReplyStream()
try:
    while True:
        list(stream.feed(b"a" * 65536))
except RefusedError:
    print("refused")
""",
    "header": """
import struct
from bonsai_desktop.models.header import parse_header
class Endless:
    def seek(self, at): self.at = at
    def read(self, size):
        start = b"GGUF" + struct.pack("<IQQQ", 3, 0, 1, 1) + b"k" + struct.pack("<IIQ", 9, 8, 2**27)
        return (start[self.at :] + bytes(size))[:size]
try:
    parse_header(Endless(), 2**60, "m.gguf")
except Exception as error:
    print("refused" if "damaged" in str(error) else error)
""",
    "importers": """
import io
from bonsai_desktop.chat.transfer.json_stream import read_items
class Endless(io.RawIOBase):
    def readable(self): return True
    def seek(self, *where): return 0
    def readinto(self, buffer):
        buffer[:] = (b'{"a":[' * len(buffer))[: len(buffer)]
        return len(buffer)
print("refused" if list(read_items(Endless()))[-1][0].name == "TOO_LARGE" else "read")
""",
}


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory with RLIMIT_AS")
@pytest.mark.parametrize("name", ENDLESS)
def test_endless_input_is_refused_under_a_memory_cap(name):
    cap = "import resource; resource.setrlimit(resource.RLIMIT_AS, (300 << 20, 300 << 20))"
    done = subprocess.run(
        [sys.executable, "-c", cap + ENDLESS[name]], capture_output=True, timeout=60
    )
    assert done.stdout.strip() == b"refused", done.stderr
