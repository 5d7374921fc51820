"""The attachments of the message being written."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QEvent, QSize, Qt, Signal
from PySide6.QtWidgets import QCheckBox, QFrame, QScrollArea

from bonsai_desktop.chat.attachments import PIXELS
from bonsai_desktop.chat.records import Attachment
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.composer.incoming import Incoming
from bonsai_desktop.ui.context import Context
from bonsai_desktop.ui.document_chip import DocumentChip
from bonsai_desktop.ui.pictures import PictureLoader, Thumbnail
from bonsai_desktop.ui.viewers import show_document, show_picture
from bonsai_desktop.ui.widgets import frame, icon_button, plain_tip, row

CHIP = 64
SCROLL_BAR = 12


class Chip(QFrame):
    """A file being read looks like a document until it turns out to be a picture."""

    opened = Signal()

    def __init__(self, name: str) -> None:
        super().__init__()
        # None while the file is being read.
        self.attachment: Attachment | None = None
        self.reading: asyncio.Task[None] | None = None
        self.document = DocumentChip(name)
        self.document.clicked.connect(self.opened)
        self.remove = icon_button("x", _("Remove {name}").format(name=name), None)
        self._line = row(self.document, self.remove, spacing=0)
        self.setProperty("kind", "chip")
        self.setLayout(self._line)

    def fill(self, attachment: Attachment, pictures: PictureLoader) -> None:
        self.attachment = attachment
        if attachment.is_document:
            self.document.describe(attachment)
            return
        thumbnail = Thumbnail(attachment.name, QSize(CHIP, CHIP))
        thumbnail.clicked.connect(self.opened)
        self.document.hide()
        self._line.addWidget(thumbnail)
        self._line.removeWidget(self.remove)
        self.remove.setParent(thumbnail)
        self.remove.setProperty("kind", "round")
        self.remove.style().polish(self.remove)
        self.remove.setGeometry(CHIP - 23, 3, 20, 20)
        self.remove.show()
        pictures.fill(thumbnail, attachment)


class Tray(QScrollArea):
    changed = Signal()
    removed = Signal(Attachment)
    refused = Signal(BonsaiError)

    def __init__(self, context: Context, pictures: PictureLoader) -> None:
        super().__init__()
        self.chips: list[Chip] = []
        # Whether what is added must stay off the disk.
        self.temporary = False
        self._context = context
        self._pictures = pictures
        self.small_print = QCheckBox(_("Read small print"))
        self.small_print.setToolTip(plain_tip(_("Also sends enlarged parts, which takes longer.")))
        self.small_print.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.small_print.clicked.connect(self._set_small_print)
        self._strip = row(self.small_print, None)
        self.setWidget(strip := frame("", self._strip))
        strip.setAutoFillBackground(False)
        self.setWidgetResizable(True)
        self.setAccessibleName(_("Attachments"))
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.horizontalScrollBar().rangeChanged.connect(self._fit)
        # The newest is at the end.
        self.horizontalScrollBar().rangeChanged.connect(
            lambda _least, most: self.horizontalScrollBar().setValue(most)
        )
        self.changed.connect(self._show_small_print)
        self.hide()

    @property
    def attachments(self) -> tuple[Attachment, ...]:
        return tuple(chip.attachment for chip in self.chips if chip.attachment)

    def add(self, incoming: Incoming) -> None:
        chip = self._new_chip(incoming.name, len(self.chips))
        chip.reading = self._context.tasks.start(self._read(chip, incoming))
        self.changed.emit()

    async def settled(self) -> bool:
        """Waits for files still being read, and returns whether all of them could be."""
        chips = [chip for chip in self.chips if not chip.attachment]
        if reading := [chip.reading for chip in chips if chip.reading]:
            await asyncio.wait(reading)
        return all(chip.attachment for chip in chips)

    def set_attachments(self, attachments: tuple[Attachment, ...]) -> None:
        for chip in list(self.chips):
            self._drop(chip)
        self.restore(attachments)

    def restore(self, attachments: tuple[Attachment, ...]) -> None:
        for index, attachment in enumerate(attachments):
            self._new_chip(attachment.name, index).fill(attachment, self._pictures)
        self.changed.emit()

    def change(self, old: Attachment, new: Attachment) -> None:
        if chip := next((chip for chip in self.chips if chip.attachment is old), None):
            chip.attachment = new
            if new.is_document:
                chip.document.describe(new)
            self.changed.emit()

    def show_shares(self, share_of: Callable[[Attachment], float]) -> None:
        for chip in self.chips:
            if chip.attachment and chip.attachment.is_document:
                chip.document.describe(chip.attachment, share_of(chip.attachment))

    def event(self, event: QEvent) -> bool:
        if event.type() is QEvent.Type.LayoutRequest:
            self._fit()
        return super().event(event)

    def _new_chip(self, name: str, index: int) -> Chip:
        chip = Chip(name)
        chip.remove.clicked.connect(lambda: self._remove(chip))
        chip.opened.connect(lambda: self._open(chip))
        self._strip.insertWidget(index, chip, alignment=Qt.AlignmentFlag.AlignVCenter)
        self.chips.insert(index, chip)
        chip.show()
        self.show()
        return chip

    async def _read(self, chip: Chip, incoming: Incoming) -> None:
        files, temporary = self._context.services.chats.attachments, self.temporary
        try:
            if isinstance(incoming, Path):
                attachment = await files.add_file(incoming, temporary=temporary)
            elif isinstance(incoming.content, str):
                attachment = await files.add_text(incoming.content, incoming.name, temporary)
            else:
                data = await asyncio.to_thread(incoming.encoded)
                attachment = await files.add(data, incoming.name, temporary=temporary)
        except BonsaiError as problem:
            self._drop(chip)
            self.refused.emit(problem)
        else:
            chip.fill(attachment, self._pictures)
        self.changed.emit()

    def _open(self, chip: Chip) -> None:
        if (attachment := chip.attachment) and attachment.is_document:
            show_document(self, self._context, attachment, lambda new: self.change(attachment, new))
        elif attachment:
            show_picture(self, self._context, attachment)

    def _detailed(self) -> list[Attachment]:
        return [a for a in self.attachments if a.width * a.height > PIXELS]

    def _set_small_print(self, on: bool) -> None:
        for picture in self._detailed():
            self.change(picture, replace(picture, small_print=on))

    def _show_small_print(self) -> None:
        pictures = self._detailed()
        self.small_print.setVisible(bool(pictures))
        self.small_print.setChecked(all(picture.small_print for picture in pictures))
        self._fit()

    def _remove(self, chip: Chip) -> None:
        if chip.reading:
            chip.reading.cancel()
        self._drop(chip)
        self.changed.emit()
        if chip.attachment:
            self.removed.emit(chip.attachment)

    def _drop(self, chip: Chip) -> None:
        if chip in self.chips:
            self.chips.remove(chip)
            chip.hide()
            chip.deleteLater()
            self.setVisible(bool(self.chips))

    def _fit(self) -> None:
        bar = SCROLL_BAR * bool(self.horizontalScrollBar().maximum())
        self.setFixedHeight(self._strip.sizeHint().height() + bar)
