"""Draws the attachments of the message being written."""

import functools
from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QEvent, QPoint, QRect, QSize, Qt, Signal
from PySide6.QtWidgets import QCheckBox, QFrame, QScrollArea, QWidget

from bonsai_desktop.chat.drafts.content import DraftFile
from bonsai_desktop.chat.drafts.draft import ChatDraft
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.documents.attachments import PIXELS, ReadProgress
from bonsai_desktop.system.i18n import _, ngettext
from bonsai_desktop.ui.attachments.document_chip import FOLDED_FROM, DocumentChip, files_text
from bonsai_desktop.ui.attachments.thumbnails import PictureLoader, Thumbnail
from bonsai_desktop.ui.attachments.viewers import show_document, show_picture
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.mirroring import visual
from bonsai_desktop.ui.common.widgets import Button, frame, icon_button, row, set_tip

CHIP = 64
GAP = 8


class Chip(QFrame):
    """A file being read looks like a document until it turns out to be a picture."""

    opened = Signal()

    def __init__(self, name: str) -> None:
        super().__init__()
        # None while the file is being read.
        self.attachment: Attachment | None = None
        self.progress: ReadProgress | None = None
        self.transcribed: int | None = None
        self.document = DocumentChip(name)
        self.document.clicked.connect(self.opened)
        self.remove = icon_button("x", _("Remove {name}").format(name=name), None)
        self._line = row(self.document, self.remove, spacing=0)
        self.setProperty("kind", "chip")
        self.setLayout(self._line)

    def fill(self, attachment: Attachment, pictures: PictureLoader) -> None:
        earlier, self.attachment = self.attachment, attachment
        if attachment.is_document:
            self.document.describe(attachment)
        if attachment.is_document or earlier:
            return
        thumbnail = Thumbnail(attachment.name, QSize(CHIP, CHIP))
        thumbnail.clicked.connect(self.opened)
        self.document.hide()
        self._line.addWidget(thumbnail)
        # Qt would show it only later, and until then measure the chip without it.
        thumbnail.show()
        self._line.removeWidget(self.remove)
        self.remove.setParent(thumbnail)
        self.remove.setProperty("kind", "round")
        self.remove.style().polish(self.remove)
        self.remove.setGeometry(CHIP - 23, 3, 20, 20)
        self.remove.show()
        pictures.fill(thumbnail, attachment)


class AttachmentStrip(QScrollArea):
    changed = Signal()

    def __init__(self, context: Context, pictures: PictureLoader) -> None:
        self.chips: list[Chip] = []
        super().__init__()
        self.context = context
        # Until a chat is shown, for what is typed before the app has found out which.
        self.draft = context.services.drafts.another_new()
        self._chip_of: dict[DraftFile, Chip] = {}
        self._pictures = pictures
        self.small_print = QCheckBox(_("Read small print"))
        set_tip(self.small_print, _("Also sends enlarged parts, which takes longer."))
        self.small_print.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.small_print.clicked.connect(self._set_small_print)
        self.figures = QCheckBox()
        self.figures.hide()
        set_tip(self.figures, _("The model then sees them too, which takes longer."))
        self.figures.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.figures.clicked.connect(self._set_figures)
        self._strip = frame("")
        self.fold = Button(_("Attachments"), self._show_chips, "chip", "file-text")
        self.fold.setCheckable(True)
        self.remove_all = Button(_("Remove all"), lambda: self.draft.remove_all(), "quiet")
        for part in (self.fold, self.remove_all, self.figures):
            part.setParent(self._strip)
        self.small_print.setParent(self._strip)
        self.setWidget(self._strip)
        self._strip.setAutoFillBackground(False)
        self.setAccessibleName(_("Attachments"))
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.hide()

    @property
    def attachments(self) -> tuple[Attachment, ...]:
        return tuple(chip.attachment for chip in self.chips if chip.attachment)

    def draw(self, draft: ChatDraft) -> None:
        self.draft, files = draft, draft.content.files
        for file, chip in self._chip_of.items():
            if file.progress and file.progress is not chip.progress:
                chip.progress = file.progress
                chip.document.show_progress(file.progress.done, file.progress.count)
                self._fit()
            if file.transcribed is not None and file.transcribed != chip.transcribed:
                chip.transcribed = file.transcribed
                chip.document.show_transcribed(file.transcribed)
                self._fit()
        shown = [(file, chip.attachment) for file, chip in self._chip_of.items()]
        if shown == [(file, file.attachment) for file in files]:
            return
        earlier = self._chip_of
        self._chip_of = {f: earlier.pop(f) if f in earlier else self._new_chip(f) for f in files}
        self.chips[:] = self._chip_of.values()
        for chip in earlier.values():
            chip.hide()
            chip.deleteLater()
        for file, chip in self._chip_of.items():
            if file.attachment and file.attachment is not chip.attachment:
                chip.fill(file.attachment, self._pictures)
        pictures = self._detailed()
        self.small_print.setVisible(bool(pictures))
        self.small_print.setChecked(all(picture.small_print for picture in pictures))
        count = sum(len(a.chosen_figures) for a in self.attachments)
        label = ngettext("Send the picture inside", "Send the {count} pictures inside", count)
        self.figures.setText(label.format(count=count))
        self.figures.setVisible(bool(count))
        self.figures.setChecked(all(a.with_figures for a in self.attachments if a.chosen_figures))
        # Shown at the height of an empty strip, its viewport would stay that low.
        self._show_chips()
        self.setVisible(bool(files))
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

    def _new_chip(self, file: DraftFile) -> Chip:
        chip = Chip(file.name)
        chip.remove.clicked.connect(lambda: self.draft.remove(file))
        chip.opened.connect(lambda: self._open(file))
        chip.setParent(self._strip)
        return chip

    def _show_chips(self) -> None:
        many, unread = len(self.chips) >= FOLDED_FROM, len(self.draft.content.unread)
        facts = [files_text(len(self.chips)), *[_("reading…")] * bool(unread)]
        self.fold.set_label(" · ".join(facts))
        self.fold.setChecked(many and self.fold.isChecked())
        for part in (self.fold, self.remove_all):
            part.setVisible(many)
        for chip in self.chips:
            chip.setVisible(not many or self.fold.isChecked())
        self._fit()

    def _open(self, file: DraftFile) -> None:
        if (attachment := file.attachment) and attachment.is_document:
            change = functools.partial(self.draft.change, attachment)
            show_document(self, self.context, attachment, change)
        elif attachment:
            show_picture(self, self.context, attachment)
        elif progress := file.progress:
            choose = functools.partial(self.draft.choose_early, file)
            show_document(
                self,
                self.context,
                progress.first,
                lambda part: choose(part.chosen_pages),
                progress.first_pages,
            )

    def _detailed(self) -> list[Attachment]:
        return [a for a in self.attachments if a.width * a.height > PIXELS]

    def _set_small_print(self, on: bool) -> None:
        for picture in self._detailed():
            self.draft.change(picture, replace(picture, small_print=on))

    def _set_figures(self, on: bool) -> None:
        for document in (a for a in self.attachments if a.figures):
            self.draft.change(document, replace(document, with_figures=on))

    def _fit(self) -> None:
        """In lines, of which those beyond a quarter of the window scroll."""
        width = self.maximumViewportSize().width() - self.verticalScrollBar().sizeHint().width()
        every = (self.fold, self.remove_all, *self.chips, self.small_print, self.figures)
        parts = [part for part in every if not part.isHidden()]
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
                place = QRect(QPoint(left, top + (height - part.height()) // 2), part.size())
                part.setGeometry(visual(place, QRect(0, 0, width, 1)))
                left += part.width() + GAP
            top += height + GAP
        self._strip.resize(width, height := max(0, top - GAP))
        self.setFixedHeight(min(height, max(CHIP, self.window().height() // 4)))
