"""One reply as a file of its own, with nothing of the chat around it."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtGui import QImage

from bonsai_desktop.chat.citations import labels_of, with_labels
from bonsai_desktop.chat.records import Message
from bonsai_desktop.system.files import write_atomically
from bonsai_desktop.ui.charts.picture import as_png, chart_image
from bonsai_desktop.ui.chat.print_layout import paper_colours
from bonsai_desktop.ui.chat.printing import save_reply_pdf, uses_letter_paper
from bonsai_desktop.ui.markdown.chips import with_chips


async def save_reply(reply: Message, ending: str, path: Path) -> None:
    if ending == ".pdf":
        await save_reply_pdf(reply, path)
    elif ending == ".docx":
        charts = [chart_image(chart, paper_colours()) for chart in reply.charts]
        await asyncio.to_thread(_save_word, reply, charts, uses_letter_paper(), path)
    else:
        await asyncio.to_thread(_save_markdown, reply, path)


def _save_word(reply: Message, charts: Sequence[QImage], letter_paper: bool, path: Path) -> None:
    from bonsai_desktop.chat.transfer.word import as_docx
    from bonsai_desktop.markdown.blocks import parse, pieces_of

    pieces = with_chips(pieces_of(parse(reply.text), coloured=False), labels_of(reply.citable))
    write_atomically(path, as_docx(pieces, [*map(as_png, charts)], letter_paper=letter_paper))


def _save_markdown(reply: Message, path: Path) -> None:
    from bonsai_desktop.chat.transfer.inert_markdown import inert_text

    text = inert_text(with_labels(reply.text, reply.citable))
    write_atomically(path, f"{text}\n".encode(errors="replace"))
