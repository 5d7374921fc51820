"""The branch on show, or one reply, as a PDF file, or on paper."""

import asyncio
import contextlib
import functools
from collections.abc import Awaitable, Callable, Coroutine
from pathlib import Path
from typing import Any

from PySide6.QtCore import QBuffer, QIODevice, QLocale, QMarginsF
from PySide6.QtGui import QImage, QPagedPaintDevice, QPageLayout, QPageSize, QPainter, QPdfWriter
from PySide6.QtWidgets import QDialog, QWidget

from bonsai_desktop.chat.citations import labels_of
from bonsai_desktop.chat.conversation import Conversation
from bonsai_desktop.chat.records import Message, Role
from bonsai_desktop.chat.sources.wording import extent_of, gaps_in
from bonsai_desktop.documents.attachments import THUMBNAIL, Attachments
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.files import write_atomically
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.chat.print_layout import PrintLayout

MARGIN_MM = 18
_MARGINS = QMarginsF(MARGIN_MM, MARGIN_MM, MARGIN_MM, MARGIN_MM / 2)

Content = Callable[[PrintLayout], Awaitable[None]]
Start = Callable[[Coroutine[Any, Any, None]], object]


def uses_letter_paper() -> bool:
    return QLocale.system().measurementSystem() is QLocale.MeasurementSystem.ImperialUSSystem


async def save_pdf(conversation: Conversation, attachments: Attachments, path: Path) -> None:
    await _save(conversation.chat.title, functools.partial(_chat, conversation, attachments), path)


async def save_reply_pdf(reply: Message, path: Path) -> None:
    # The chat's title may be the prompt's first words, which the file must not carry.
    await _save(path.stem, functools.partial(_lone_reply, reply), path)


def print_chat(
    parent: QWidget, conversation: Conversation, attachments: Attachments, start: Start
) -> None:
    content = functools.partial(_chat, conversation, attachments)
    _print(parent, conversation.chat.title, content, start)


def print_reply(parent: QWidget, reply: Message, start: Start) -> None:
    _print(parent, _("Reply"), functools.partial(_lone_reply, reply), start)


async def _save(title: str, content: Content, path: Path) -> None:
    buffer = QBuffer()
    buffer.open(QIODevice.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setTitle(title)
    writer.setCreator("Bonsai")
    sizes = QPageSize.PageSizeId
    writer.setPageSize(QPageSize(sizes.Letter if uses_letter_paper() else sizes.A4))
    writer.setPageMargins(_MARGINS, QPageLayout.Unit.Millimeter)
    await _draw(content, writer)
    await asyncio.to_thread(write_atomically, path, bytes(buffer.data().data()))


def _print(parent: QWidget, title: str, content: Content, start: Start) -> None:
    from PySide6.QtPrintSupport import QPrintDialog, QPrinter

    printer = QPrinter(QPrinter.PrinterMode.HighResolution)
    printer.setDocName(title)
    printer.setPageMargins(_MARGINS, QPageLayout.Unit.Millimeter)

    async def send() -> None:
        try:
            await _draw(content, printer)
        except asyncio.CancelledError:
            printer.abort()
            raise

    dialog = QPrintDialog(printer, parent.window())
    dialog.finished.connect(lambda accepted: start(send()) if accepted else None)
    dialog.finished.connect(dialog.deleteLater)
    # The dialog's own `open` wants a slot's name.
    QDialog.open(dialog)


async def _draw(content: Content, device: QPagedPaintDevice) -> None:
    painter = QPainter()
    if not painter.begin(device):
        raise BonsaiError(
            _("Bonsai could not start printing."),
            _("Check that the printer is on and connected, or save a PDF instead."),
        )
    try:
        await content(PrintLayout(device, painter))
    finally:
        painter.end()


async def _chat(conversation: Conversation, attachments: Attachments, paper: PrintLayout) -> None:
    await paper.title(conversation.chat.title)
    for message in conversation.branch():
        if message.text or message.attachments:
            await _message(paper, message, attachments)
    paper.finish()


async def _lone_reply(reply: Message, paper: PrintLayout) -> None:
    await _words_and_charts(paper, reply)
    # A letter of one page has no number.
    if paper.pages > 1:
        paper.finish()


async def _message(paper: PrintLayout, message: Message, attachments: Attachments) -> None:
    is_reply, pictures, names = message.role is Role.ASSISTANT, [], []
    for attachment in message.attachments:
        image = QImage()
        if not attachment.is_document:
            # A picture that has gone missing is named instead.
            with contextlib.suppress(BonsaiError):
                data = await attachments.picture(attachment, THUMBNAIL)
                image = await asyncio.to_thread(QImage.fromData, data)
        if image.isNull():
            names.append(_("Attached: {name}").format(name=attachment.name))
        else:
            pictures.append(image)
    await paper.speaker((message.model or _("Bonsai")) if is_reply else _("You"), pictures)
    await paper.note("\n".join(names))
    if given := message.given:
        await paper.note(f"{extent_of(given)}. {gaps_in(given)}")
    await _words_and_charts(paper, message)


async def _words_and_charts(paper: PrintLayout, message: Message) -> None:
    is_reply = message.role is Role.ASSISTANT
    await paper.text(message.text, markdown=is_reply, labels=labels_of(message.citable))
    for chart in message.charts:
        await paper.chart(chart)
