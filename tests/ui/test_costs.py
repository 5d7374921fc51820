"""What drawing costs, in counts."""

import asyncio
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PySide6.QtCore import QEvent
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QWidget

from benchmarks.texts import long_reply
from bonsai_desktop.chat.records import Message, ReplyState, Role
from bonsai_desktop.markdown import blocks
from bonsai_desktop.ui.transcript import body
from tests.support.replies import document, streamed
from tests.support.waiting import until

CODE = "```python\n" + "def f():\n    return 1\n\n" * 12 + "x = 1\n" * 110
TABLE = "| a | b |\n|---|--:|\n" + "| c | **d** |\n" * 20
AFTER = (
    "\n",
    "```\n",
    "| שלום עולם | שלום |\n" * 30,
    "| e |",
    "text",
    "- f\n",
    "$$\n",
    '"""',
    "  ",
)


@settings(max_examples=25)
@given(st.lists(st.sampled_from((CODE, TABLE, *AFTER)), max_size=5), st.integers(23, 400))
def test_long_code_and_tables_finished_in_parts_equal_the_whole(parts, step):
    for start in (CODE, TABLE):
        text = start + "".join(parts)
        assert streamed(text, step) == blocks.pieces_of(blocks.parse(text))


@pytest.mark.parametrize(
    "text",
    [
        CODE + "y = 2\n" * 2_000,
        TABLE + "| g | h |\n" * 1_000,
        "```md\n" + "A\n\n```sh\nls\n```\n\n" * 300,
    ],
    ids=["code", "table", "markdown"],
)
def test_a_long_block_is_not_parsed_again_from_its_start(text, monkeypatch):
    sizes, parse = [], blocks.parse
    monkeypatch.setattr(blocks, "parse", lambda s, *env: sizes.append(len(s)) or parse(s, *env))
    streamed(text, 100)
    assert max(sizes) < 1_000


@pytest.mark.parametrize("unit", ["Some words. ", "A line.\n", "> Quoted.\n"])
def test_one_long_paragraph_is_parsed_a_few_times_when_opened(qt, unit, monkeypatch):
    sizes, parse, text = [], blocks.parse, unit * (100_000 // len(unit))
    monkeypatch.setattr(blocks, "parse", lambda s, *env: sizes.append(len(s)) or parse(s, *env))
    assert document(text).end() > len(text) * 0.75
    assert sum(sizes) < 5 * len(text)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the virtual screen")
async def test_a_growing_reply_paints_its_end_and_looks_as_if_painted_whole(
    open_window, monkeypatch
):
    heights, paint = [], body.paint
    monkeypatch.setattr(body, "paint", lambda *a: (heights.append(a[2].height()), paint(*a)))
    driver = await open_window()
    await driver.ask("Hi")
    view, text = driver.transcript, long_reply()[:3_000] + f"\n```\n\n> a\n>\n> b\n\n{TABLE}"
    view.show_messages([reply := Message(100, None, Role.ASSISTANT, state=ReplyState.WRITING)])
    heights.clear()

    def looks_right():
        area = view.viewport().rect().translated(view.mapTo(driver.window, view.rect().topLeft()))
        on_screen = view.screen().grabWindow(driver.window.winId(), *area.getRect())
        painted, whole = len(heights), driver.window.grab(area)
        del heights[painted:]
        return pixels(on_screen) == pixels(whole)

    for end in range(0, len(text), 37):
        reply.text = text[:end]
        view.refresh(reply)
        view.arrange()
        await asyncio.sleep(0.005)
        await until(looks_right, 3)
    assert sorted(heights)[len(heights) // 2] < view.height() / 3


def pixels(picture):
    return picture.toImage().convertToFormat(QImage.Format.Format_RGB32)


def test_the_window_opens_without_what_it_may_never_need():
    listing = "import sys, bonsai_desktop.ui.app.launch; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", listing], text=True).split()
    libraries = {"aiohttp", "httpx", "keyring", "markdown_it", "PIL", "pygments", "ziamath"}
    libraries |= {"numpy", "PySide6.QtMultimedia"}
    pages = {f"bonsai_desktop.ui.{name}" for name in ("settings.screen", "models.page")}
    assert not (libraries | pages | {"bonsai_desktop.chat.transfer.importer"}).intersection(loaded)


def test_the_window_keeps_no_source_of_what_it_imports():
    program = """
import contextlib, linecache
from bonsai_desktop.__main__ import main
with contextlib.suppress(SystemExit):
    main()
print(sum("bonsai_desktop/chat" in name.replace("\\\\", "/") for name in linecache.cache))
"""
    said = subprocess.check_output([sys.executable, "-c", program, "--version"], text=True)
    assert said.startswith("bonsai-desktop") and said.split()[-1] == "0"


async def test_a_chat_of_ten_thousand_messages_has_as_many_widgets_as_one_of_forty(open_window):
    driver = await open_window()
    await driver.ask("Hi")
    alive = []
    for count in (40, 10_000):
        view = driver.transcript
        view.show_messages([Message(100 + n, None, Role.ASSISTANT, "Yes.") for n in range(count)])
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        alive.append(len(view.findChildren(QWidget)))
    assert alive[0] == alive[1]
