"""The attachments of the message being written."""

import asyncio
import time
from pathlib import Path

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QScrollArea

from bonsai_desktop.chat.attachments import Attachments
from bonsai_desktop.chat.records import Attachment
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.tasks import Tasks
from bonsai_desktop.ui.composer.incoming import Incoming
from bonsai_desktop.ui.pictures import PictureLoader, Thumbnail
from bonsai_desktop.ui.widgets import frame, icon_button, row

CHIP = 64
SCROLL_BAR = 12


class Chip(Thumbnail):
    def __init__(self, name: str) -> None:
        super().__init__(name, QSize(CHIP, CHIP))
        # None while the file is being read.
        self.attachment: Attachment | None = None
        self.reading: asyncio.Task[None] | None = None
        self.remove = icon_button("x", _("Remove {name}").format(name=name), None, "round")
        self.remove.setParent(self)
        self.remove.setGeometry(CHIP - 23, 3, 20, 20)


class Tray(QScrollArea):
    changed = Signal()
    removed = Signal(Attachment)
    refused = Signal(BonsaiError)

    def __init__(self, files: Attachments, pictures: PictureLoader, tasks: Tasks) -> None:
        super().__init__()
        self.chips: list[Chip] = []
        self._files = files
        self._pictures = pictures
        self._tasks = tasks
        self._strip = row(None)
        self.setWidget(strip := frame("", self._strip))
        strip.setAutoFillBackground(False)
        self.setWidgetResizable(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.horizontalScrollBar().rangeChanged.connect(self._fit)
        self._fit()
        self.hide()

    @property
    def attachments(self) -> tuple[Attachment, ...]:
        return tuple(chip.attachment for chip in self.chips if chip.attachment)

    def add(self, incoming: Incoming) -> None:
        pasted = _("Pasted picture {time}").format(time=time.strftime("%H.%M.%S"))
        chip = self._new_chip(
            incoming.name if isinstance(incoming, Path) else pasted, len(self.chips)
        )
        chip.reading = self._tasks.start(self._read(chip, incoming))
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
            self._fill(self._new_chip(attachment.name, index), attachment)
        self.changed.emit()

    def _new_chip(self, name: str, index: int) -> Chip:
        chip = Chip(name)
        chip.remove.clicked.connect(lambda: self._remove(chip))
        self._strip.insertWidget(index, chip)
        self.chips.insert(index, chip)
        self.show()
        return chip

    def _fill(self, chip: Chip, attachment: Attachment) -> None:
        chip.attachment = attachment
        self._pictures.fill(chip, attachment)

    async def _read(self, chip: Chip, incoming: Incoming) -> None:
        try:
            if isinstance(incoming, Path):
                attachment = await self._files.add_file(incoming)
            else:
                data = await asyncio.to_thread(incoming.encoded)
                attachment = await self._files.add(data, chip.accessibleName())
        except BonsaiError as problem:
            self._drop(chip)
            self.refused.emit(problem)
        else:
            self._fill(chip, attachment)
        self.changed.emit()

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
        self.setFixedHeight(CHIP + SCROLL_BAR * bool(self.horizontalScrollBar().maximum()))
