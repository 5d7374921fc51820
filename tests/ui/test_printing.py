import asyncio
import contextlib
import re
import sys

import pypdfium2
import pytest
from PySide6.QtWidgets import QApplication, QDialog, QWidget

from bonsai_desktop.chat.conversation import Conversation
from bonsai_desktop.chat.records import Chat, Message, Role
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.documents.attachments import Attachments
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.ui.chat.printing import MARGIN_MM, print_chat, save_pdf
from tests.support.pictures import solid
from tests.support.waiting import until


def chat(*texts, attached=()):
    roles = (Role.USER, Role.ASSISTANT)
    messages = [Message(n + 1, n or None, roles[n % 2], text) for n, text in enumerate(texts)]
    messages[0].attachments = attached
    return Conversation(Chat("c", "The <b>title</b>", 0, 0), messages)


def read(path):
    """Each page's text and picture."""
    with contextlib.closing(pypdfium2.PdfDocument(path)) as pdf:
        return [
            (p.get_textpage().get_text_range(), p.render().to_pil().convert("RGB")) for p in pdf
        ]


async def test_the_branch_on_show_is_black_on_white(qt, home, tmp_path, monkeypatch):
    monkeypatch.setenv("BONSAI_THEME", "dark")
    attachments = Attachments(home)
    solid(tmp_path / "red.png")
    attached = (
        await attachments.add_file(tmp_path / "red.png"),
        Attachment("0" * 64, "lease.pdf", page_tokens=(5,)),
        Attachment("1" * 64, "lost.png", 9, 9),
    )
    conversation = chat("A **question**", "The other branch", attached=attached)
    wide = "| 1234567.89 " * 12 + "| last |\n" + "|-" * 13 + "|"
    reply = f"An **answer**\n\n$$\\frac{{a}}{{b}}$$\n\n{wide}\n\n```python\nreturn 1\n```"
    conversation.add(Message(3, 1, Role.ASSISTANT, reply, thinking="Pondering", model="Tiny"))
    await save_pdf(conversation, attachments, tmp_path / "chat.pdf")
    [(text, picture)] = read(tmp_path / "chat.pdf")
    shown = ("The <b>title</b>", "You", "lease.pdf", "lost.png", "A **question**", "Tiny")
    assert [w for w in (*shown, "An answer", "last", "return 1") if w not in text] == []
    assert [words for words in ("other branch", "Pondering", "frac") if words in text] == []
    counts = {colour: count for count, colour in picture.getcolors(1 << 24)}
    assert max(counts, key=counts.get) == (255, 255, 255)
    assert (0, 0, 0) in counts
    assert sum(n for (red, green, _blue), n in counts.items() if red > 240 > 20 > green) > 10_000


async def test_each_line_is_whole_on_one_page_and_the_loop_keeps_turning(qt, home, tmp_path):
    words = (f"w{n}w" for n in range(10_000))
    prose = " ".join(next(words) for _ in range(600))
    code = "\n".join(next(words) for _ in range(70))
    rows = "\n".join(f"| {next(words)} | {next(words)} |" for _ in range(50))
    tall = " ".join(next(words) for _ in range(900))
    reply = f"{prose}\n\n```\n{code}\n```\n\n| a | b |\n|-|-|\n{rows}\n| c | {tall} |"
    conversation, turns = chat("Hi", reply, *(next(words) for _ in range(20))), 0
    saving = asyncio.ensure_future(save_pdf(conversation, Attachments(home), tmp_path / "a.pdf"))
    while not saving.done():
        turns += 1
        await asyncio.sleep(0)
    await saving
    pages = read(tmp_path / "a.pdf")
    text = "".join("".join(text.split()) for text, _picture in pages)
    found = [int(number) for number in re.findall(r"w(\d+)w", text)]
    assert found[:770] == list(range(770))
    assert set(found) == set(range(1_690))
    # Ink that touches the top margin would be the lower half of a cut line.
    for _text, picture in pages:
        top = picture.convert("L").point(lambda light: light < 100).getbbox()[1]
        assert top >= int(MARGIN_MM / 25.4 * 72) + 1
    assert turns > 22
    assert len(pages) > 6


async def test_a_folder_that_cannot_be_written_is_named(qt, home, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(BonsaiError, match="cannot write"):
        await save_pdf(chat("Hi"), Attachments(home), tmp_path / "file" / "a.pdf")


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the dialog is the system's own")
async def test_the_print_dialog_does_not_block_and_prints_the_chosen_pages(qt, home, tmp_path):
    parent, started = QWidget(), []
    print_chat(parent, chat("first\n" + "line\n" * 50 + "final"), Attachments(home), started.append)
    dialog = await until(QApplication.activeModalWidget)
    dialog.printer().setOutputFileName(str(tmp_path / "printed.pdf"))
    dialog.printer().setFromTo(2, 2)
    assert not started
    QDialog.done(dialog, QDialog.DialogCode.Accepted)
    await started[0]
    [(text, _picture)] = read(tmp_path / "printed.pdf")
    assert "final" in text
    assert "first" not in text
