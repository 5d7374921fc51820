"""Attachments through the real worker: what is kept where, and what a failure costs."""

import asyncio
import io
import math
import shutil
import subprocess
import sys
from dataclasses import replace

import psutil
import pytest
from PIL import Image

from bonsai_desktop.chat.records import Draft
from bonsai_desktop.documents import attachments
from bonsai_desktop.documents.attachments import (
    FULL_SIZE,
    MAX_FILE_BYTES,
    PIXELS,
    THUMBNAIL,
    Attachments,
)
from bonsai_desktop.engine.status import Deadlines
from bonsai_desktop.system.errors import BonsaiError
from tests.support.documents import locked_pdf, pdf, saved
from tests.support.pictures import WORD_QUESTION, heic, word
from tests.support.process import always_the_same_answers
from tests.support.waiting import until
from tests.tools import cache

PHOTO = saved(Image.new("RGB", (2_000, 1_500), "red"), format="JPEG")
SCAN = pdf("Hello", Image.new("RGB", (60, 80), "red"))


@pytest.fixture
def files(home):
    return Attachments(home)


@pytest.fixture
def workers(monkeypatch):
    started, run = [], attachments.run_worker

    def counted(*arguments):
        started.append(arguments[0])
        return run(*arguments)

    monkeypatch.setattr(attachments, "run_worker", counted)
    return started


def opened(data):
    return Image.open(io.BytesIO(data))


def command_of(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return []


def stored(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


async def test_sending_starts_no_worker_and_delete_leaves_nothing(files, workers, home):
    photo, document = await files.add(PHOTO, "a.txt"), await files.add(SCAN, "b.png")
    (view,) = await files.views(photo, PIXELS)
    assert opened(view).size == (1_182, 886)
    assert opened(await files.picture(photo, THUMBNAIL)).size == (480, 360)
    assert await files.pages(document) == ["[Page 1]\nHello\n\n", "[Page 2]\n\n"]
    assert (photo.is_document, document.scans, len(workers)) == (False, (2,), 2)
    whole, *parts = await files.views(replace(photo, small_print=True), PIXELS)
    assert (whole, len(parts)) == (view, 4)
    assert opened(await files.picture(photo, FULL_SIZE)).size == (photo.width, photo.height)
    for each in (photo, document):
        files.delete(each.sha256)
    assert not stored(home.root)
    with pytest.raises(BonsaiError, match=r"b\.png is missing"):
        await files.pages(document)


@pytest.mark.parametrize("order", [1, -1])
async def test_a_long_scan_is_drawn_by_one_worker(files, workers, order):
    shades = range(0, 240, 8)
    document = await files.add(pdf(*(Image.new("RGB", (9, 9), (n, n, n)) for n in shades)), "a")
    asked = (files.scan(document, page, 9_000) for page in document.scans[::order])
    drawn = (await asyncio.gather(*asked))[::order]
    assert [opened(page).getpixel((9, 9))[0] for page in drawn] == pytest.approx(shades, abs=3)
    assert all(8_500 < math.prod(opened(page).size) <= 9_000 for page in drawn)
    assert len(workers) == 2


async def test_lost_and_damaged_copies_are_made_again(files, home):
    photo, text = await files.add(PHOTO, "a"), await files.add_text("<html>" + "é\n" * 999, "b")
    before = await files.views(photo, PIXELS), await files.pages(text)
    assert "".join(before[1]) == "<html>" + "é\n" * 999
    for path in stored(home.cache):
        path.write_bytes(path.read_bytes()[:-9])
    assert (await files.views(photo, PIXELS), await files.pages(text)) == before
    shutil.rmtree(home.cache)
    assert await files.pages(text) == before[1]


async def test_a_temporary_one_touches_no_disk_until_it_is_kept(files, home, tmp_path, monkeypatch):
    for name in ("TMPDIR", "TEMP", "HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    photo, document = await files.add(PHOTO, "a", True), await files.add(SCAN, "b", True)
    assert len(await files.views(replace(photo, small_print=True), PIXELS)) == 5
    page = await files.scan(document, 2, PIXELS)
    assert await files.original(photo) == PHOTO
    assert not stored(tmp_path)
    await files.keep(document)
    files.forget_temporary([photo.sha256, document.sha256])
    assert await Attachments(home).scan(document, 2, PIXELS) == page
    with pytest.raises(BonsaiError, match="a is missing"):
        await files.original(photo)


async def test_a_file_in_both_kinds_of_chat_outlives_either(files):
    kept, passing = await files.add(b"Hi", "a"), await files.add(b"Hi", "a", temporary=True)
    files.delete(kept.sha256)
    assert await files.pages(passing) == ["Hi"]
    await files.add(b"Hi", "a")
    files.forget_temporary([passing.sha256])
    assert await files.pages(kept) == ["Hi"]


async def test_what_cannot_be_attached_is_named_with_its_cause(files, tmp_path, home):
    (tmp_path / "empty").touch()
    (tmp_path / "locked").write_bytes(locked_pdf())
    with (tmp_path / "heavy").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    (tmp_path / "folder").mkdir()
    for words in ("empty is empty", "locked is locked", "heavy is larger than 200 MB"):
        with pytest.raises(BonsaiError, match=words):
            await files.add_file(tmp_path / words.split()[0])
    for words in ("gone was not found", "folder is a folder"):
        with pytest.raises(BonsaiError, match=words):
            await files.add_file(tmp_path / words.split()[0])
    assert not stored(home.root)


@pytest.mark.parametrize(("fault", "words"), [("kill", "is damaged"), ("suspend", "too long")])
async def test_a_crash_or_a_hang_costs_one_attachment(files, monkeypatch, fault, words):
    def readers():
        children = psutil.Process().children()
        return [c for c in children if "documents.readers.worker" in command_of(c)]

    with monkeypatch.context() as patch:
        patch.setattr(attachments, "READER_SECONDS", 1.5 if fault == "suspend" else 60)
        adding = asyncio.ensure_future(files.add(b"<svg viewBox='0 0 9 9'></svg>", "a"))
        getattr((await until(readers))[0], fault)()
        with pytest.raises(BonsaiError, match=words):
            await adding
    assert not readers()
    assert (await files.add(b"Hi", "b")).is_document


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS has no cap on a process's memory")
def test_a_worker_cannot_take_more_memory_than_its_cap():
    program = (
        "from bonsai_desktop.system.processes.memory_cap import cap_memory; cap_memory(2**27);"
    )
    program += "bytearray(2**24); print('fits'); bytearray(2**28)"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (result.stdout.strip(), result.stderr.split()[-1]) == ("fits", "MemoryError")


async def test_the_real_model_reads_a_sideways_heic(on_real_engine, install, home, open_services):
    always_the_same_answers(home)
    install(cache.VISION, cache.PROJECTOR)
    chats = (await open_services(Deadlines())).chats
    sideways = word("HELLO").transpose(Image.Transpose.ROTATE_90)
    photo = await chats.attachments.add(heic(sideways, orientation=6), "IMG_0001.HEIC")
    (view,) = await chats.attachments.views(photo, PIXELS)
    left, top, right, bottom = opened(view).convert("1", dither=0).point(lambda v: not v).getbbox()
    assert right - left > 3 * (bottom - top)
    chat = await chats.send(None, Draft(WORD_QUESTION, (photo,)))
    await until(lambda: not chats.is_busy(chat), 120)
    assert "hello" in chat.branch()[-1].text.lower()
