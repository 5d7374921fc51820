"""The attachments of the message being written."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QEvent, QSize, Qt, Signal
from PySide6.QtWidgets import QCheckBox, QFrame, QScrollArea, QWidget

from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.documents.attachments import PIXELS
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.attachments.document_chip import DocumentChip
from bonsai_desktop.ui.attachments.thumbnails import PictureLoader, Thumbnail
from bonsai_desktop.ui.attachments.viewers import show_document, show_picture
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.widgets import frame, icon_button, row, set_tip
from bonsai_desktop.ui.composer.incoming import Incoming

CHIP = 64
GAP = 8


class Chip(QFrame):
    """A file being read looks like a document until it turns out to be a picture."""

    opened = Signal()

    def __init__(self, name: str) -> None:
        super().__init__()
        # None while the file is being read.
        self.attachment: Attachment | None = None
        self.reading: asyncio.Task[Attachment | None] | None = None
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


class AttachmentStrip(QScrollArea):
    changed = Signal()
    removed = Signal(Attachment)
    refused = Signal(BonsaiError)

    def __init__(self, context: Context, pictures: PictureLoader) -> None:
        self.chips: list[Chip] = []
        super().__init__()
        # Whether what is added must stay off the disk.
        self.temporary = False
        self._context = context
        self._pictures = pictures
        self.small_print = QCheckBox(_("Read small print"))
        set_tip(self.small_print, _("Also sends enlarged parts, which takes longer."))
        self.small_print.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.small_print.clicked.connect(self._set_small_print)
        self._strip = frame("")
        self.small_print.setParent(self._strip)
        self.setWidget(self._strip)
        self._strip.setAutoFillBackground(False)
        self.setAccessibleName(_("Attachments"))
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.changed.connect(self._show_small_print)
        self.hide()

    @property
    def attachments(self) -> tuple[Attachment, ...]:
        return tuple(chip.attachment for chip in self.chips if chip.attachment)

    def add(self, incoming: Incoming) -> None:
        chip = self._new_chip(incoming.name, len(self.chips))
        chip.reading = self._context.tasks.start(self._read(chip, incoming))
        self.changed.emit()

    @property
    def is_reading(self) -> bool:
        return not all(chip.attachment for chip in self.chips)

    def hand_over_reading(self) -> list[asyncio.Task[Attachment | None]]:
        """The files that are still being read leave the tray, and go on being read."""
        chips = [chip for chip in self.chips if not chip.attachment]
        for chip in chips:
            self._drop(chip)
        return [chip.reading for chip in chips if chip.reading]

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
        self._fit()

    def event(self, event: QEvent) -> bool:
        handled = super().event(event)
        if event.type() in (QEvent.Type.Resize, QEvent.Type.StyleChange) and self.chips:
            self._fit()
        return handled

    def _new_chip(self, name: str, index: int) -> Chip:
        chip = Chip(name)
        chip.remove.clicked.connect(lambda: self._remove(chip))
        chip.opened.connect(lambda: self._open(chip))
        chip.setParent(self._strip)
        self.chips.insert(index, chip)
        chip.show()
        # Shown at the height of an empty strip, its viewport would stay that low.
        self._fit()
        self.show()
        return chip

    async def _read(self, chip: Chip, incoming: Incoming) -> Attachment | None:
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
            self.changed.emit()
            return None
        if chip in self.chips:
            chip.fill(attachment, self._pictures)
            self.changed.emit()
        return attachment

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
        """In lines, of which those beyond a quarter of the window scroll."""
        width = self.maximumViewportSize().width() - self.verticalScrollBar().sizeHint().width()
        parts: list[QWidget] = [
            *self.chips,
            *([] if self.small_print.isHidden() else [self.small_print]),
        ]
        lines: list[list[QWidget]] = []
        used = width
        for part in parts:
            if layout := part.layout():
                layout.activate()
            part.resize(part.sizeHint().boundedTo(QSize(width, CHIP * 4)))
            if not lines or used + part.width() > width:
                lines.append([])
                used = 0
            lines[-1].append(part)
            used += part.width() + GAP
        top = 0
        for line in lines:
            left, height = 0, max(part.height() for part in line)
            for part in line:
                part.move(left, top + (height - part.height()) // 2)
                left += part.width() + GAP
            top += height + GAP
        self._strip.resize(width, height := max(0, top - GAP))
        self.setFixedHeight(min(height, max(CHIP, self.window().height() // 4)))
