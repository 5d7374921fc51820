import io
import os
import tracemalloc
import zipfile
from pathlib import Path

import pytest

from bonsai_desktop.chat.transfer import inner_zips
from bonsai_desktop.chat.transfer.importer import import_chats
from bonsai_desktop.chat.transfer.outcome import Outcome, Skip
from bonsai_desktop.system.errors import BonsaiError
from tests.support.exports import APPS, write_folder, write_zip


def zipped(files):
    return write_zip(io.BytesIO(), files).getvalue()


async def test_chatgpts_zip_in_a_zip_comes_with_its_picture(open_services, home):
    chats = (await open_services()).chats
    outcome = await import_chats(chats, Path(__file__).with_name("files") / "chatgpt-nested.zip")
    assert outcome.sentence() == "Added 2 chats."
    branches = [(await chats.conversation(chat.id)).branch() for chat in chats.all]
    said = [[(m.text, [(a.name, a.width) for a in m.attachments]) for m in b] for b in branches]
    assert sorted(said) == [
        [("What colour?", [("red.png", 40)]), ("Red.", [])],
        [("Where should we go?", []), ("Porto.", [])],
    ]
    assert not [path for path in home.cache.iterdir() if path.is_file()]


async def test_a_zip_that_cannot_be_opened_costs_only_itself(open_services, tmp_path):
    locked = bytearray(zipped(APPS["jan"]()))
    locked[locked.rindex(b"PK\1\2") + 8] |= 1
    files = {
        "a.ZIP": zipped({"b.zip": zipped(APPS["claude"]() | {"deep.zip": zipped(APPS["jan"]())})}),
        "cut.zip": zipped(APPS["jan"]())[:90],
        "locked.zip": bytes(locked),
        "__MACOSX/._a.zip": b"\0\5",
        "file-abc123-uploaded.zip": zipped(APPS["jan"]()),
    }
    chats = (await open_services()).chats
    outcome = await import_chats(chats, write_zip(tmp_path / "x", files))
    assert (
        outcome.sentence() == "Added 1 chat. Skipped: 3 zip files that have to be unpacked first."
    )
    folder = write_folder(tmp_path / "folder", files)
    assert await import_chats(chats, folder) == Outcome(already_there=1, skipped={Skip.ZIP: 3})


@pytest.mark.parametrize("limit", ["MAX_DEPTH", "MAX_ZIPS", "MAX_UNPACKED_BYTES", "MAX_LIST_BYTES"])
async def test_past_a_limit_it_says_to_unpack(limit, open_services, tmp_path, monkeypatch):
    path = write_zip(tmp_path / "x", {"a.zip": zipped({"b.zip": zipped(APPS["jan"]())})})
    monkeypatch.setattr(inner_zips, limit, 100 if "BYTES" in limit else 1)
    with pytest.raises(BonsaiError, match="A zip inside x is too large"):
        await import_chats((await open_services()).chats, path)


async def test_an_inner_zip_is_not_held_in_memory(open_services, tmp_path):
    chats, inner = (await open_services()).chats, write_zip(tmp_path / "in", APPS["claude"]())
    with zipfile.ZipFile(inner, "a") as archive:
        archive.writestr("film.mp4", os.urandom(1_000) * 40_000)
    path = write_zip(tmp_path / "x", {"in.zip": inner.read_bytes()})
    tracemalloc.start()
    try:
        assert await import_chats(chats, path) == Outcome(added=1)
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()
