"""Shows a source beside the chat: its page with the passage marked, with paging and Find."""

import asyncio
from collections.abc import Coroutine
from pathlib import Path, PurePosixPath
from typing import Any

from PySide6.QtCore import QUrl, Signal
from PySide6.QtGui import QDesktopServices, QImage
from PySide6.QtWidgets import QFrame, QLineEdit, QStackedWidget

from bonsai_desktop.chat.drafts.draft import ChatDraft
from bonsai_desktop.chat.parts import Source
from bonsai_desktop.chat.sources.viewing import OpenFile, Spot
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.documents.index.folder import Folder, trouble_with
from bonsai_desktop.system.files import write_atomically
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.dialogs import choose_destination
from bonsai_desktop.ui.common.widgets import (
    Button,
    ElidedLabel,
    Label,
    column,
    frame,
    icon_button,
    row,
)
from bonsai_desktop.ui.sources.page_views import DrawnPage, TextPage, boxes_of

# Any other kind might be run rather than shown, so only its folder is opened.
_SAFE_TO_OPEN = ".pdf .docx .xlsx .pptx .odt .ods .odp .rtf .txt .md .csv .eml .msg .epub"


class SourcePanel(QFrame):
    closed = Signal()

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.file: OpenFile | None = None
        self.spot = Spot(1)
        self.title, self.number = ElidedLabel(kind="strong"), Label(kind="quiet")
        self.remark = Label(kind="quiet", wrap=True)
        self.text, self.drawn = TextPage(), DrawnPage()
        self.find_field = QLineEdit(placeholderText=_("Find"), clearButtonEnabled=True)
        self._context = context
        self._passage: Spot | None = None
        self._address = QUrl()
        self._matches: list[Spot] = []
        self._match_count = Label(kind="quiet")
        self._work: asyncio.Task[None] | None = None
        self._back = icon_button("chevron-left", _("Previous page"), lambda: self._turn(-1))
        self._ahead = icon_button("chevron-right", _("Next page"), lambda: self._turn(1))
        self._open = Button("", self._open_file)
        self._enlarge = Button(_("Enlarge"), kind="switch")
        self._enlarge.setCheckable(True)
        self._enlarge.toggled.connect(self.drawn.enlarge)
        self._views = QStackedWidget()
        for view in (self.text, self.drawn):
            view.setAccessibleName(_("Page"))
            self._views.addWidget(view)
        self.find_field.setAccessibleName(_("Find in this file"))
        self.find_field.textEdited.connect(lambda: self._start(self._find()))
        self.find_field.returnPressed.connect(self._next_match)
        close = icon_button("x", _("Close the source"), self.closed.emit, "tool")
        bar = row(
            self.title,
            self._back,
            self.number,
            self._ahead,
            close,
            spacing=2,
            margins=(18, 8, 8, 8),
        )
        bar.setStretch(0, 1)
        tools = row(self._open, self._enlarge, self.find_field, self._match_count)
        body = column(self.remark, self._views, tools, spacing=12, margins=(18, 16, 18, 16))
        self.setProperty("kind", "panel")
        self.setLayout(column(frame("panel-bar", bar), body, spacing=0))

    def show_source(self, source: Source, draft: ChatDraft) -> None:
        self.clear()
        self.title.setText(source.title if source.address else PurePosixPath(source.title).name)
        if source.address:
            self.text.show_page(source.excerpt, (0, 0))
            self._address = QUrl(source.address)
            # In https://bank.example@other.example the first name is only a disguise.
            self._address.setUserInfo("")
            said = _("This is what the model was given of a page on {host}.")
            self.remark.show_text(said.format(host=self._address.host()))
            self._show_controls()
        else:
            self._start(self._open_source(source, draft))

    def clear(self) -> None:
        if self._work:
            self._work.cancel()
        self.file, self._passage, self._matches, self._address = None, None, [], QUrl()
        self.text.clear()
        self.find_field.clear()
        self.remark.hide()
        self._views.setCurrentWidget(self.text)
        self._show_controls()

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        if self._work:
            self._work.cancel()
        self._work = self._context.tasks.start(work)

    async def _open_source(self, source: Source, draft: ChatDraft) -> None:
        services = self._context.services
        messages = draft.conversation.messages() if draft.conversation else []
        if found := await services.chats.lookup.file_of(source, draft.chat, messages):
            self.file = await OpenFile.of(found, services.home, services.chats.attachments)
        if not self.file:
            gone = _("This is what the model was given. Its file is not in this chat any more.")
            self.remark.show_text(gone if source.sha256 else _("This is what the model was given."))
            self.text.show_page(source.excerpt, (0, 0))
            return
        self._passage, origin = await self.file.spot_of(source), self.file.file.origin
        said = [trouble_with(origin)] if isinstance(origin, Folder) else []
        if source.last_page:
            said.append(_("The model read this part from here on, and took notes."))
        elif not self._passage:
            said.append(_("The file has changed since, and has that passage no more."))
        self.remark.show_text(" ".join(said).strip())
        await self._show(self._passage or Spot(max(1, min(source.page, len(self.file.pages)))))

    async def _show(self, spot: Spot) -> None:
        if not (file := self.file):
            return
        self.spot, text, span = spot, file.pages[spot.page - 1], (spot.start, spot.end)
        self._show_controls()
        if drawn := await file.drawn(spot.page):
            image = await asyncio.to_thread(QImage.fromData, drawn[0])
            self._views.setCurrentWidget(self.drawn)
            self.drawn.show_page(image, boxes_of(span, drawn[1]), text[slice(*span)] or text)
        else:
            self._views.setCurrentWidget(self.text)
            self.text.show_page(text, span)
        self._show_controls()

    def _show_controls(self) -> None:
        count, page = len(self.file.pages) if self.file else 0, self.spot.page
        self.number.setText(_("{number} of {count}").format(number=page, count=count))
        for control in (self._back, self.number, self._ahead):
            control.setVisible(count > 1)
        self._back.setEnabled(page > 1)
        self._ahead.setEnabled(page < count)
        self._enlarge.setVisible(self._views.currentWidget() is self.drawn)
        for tool in (self._open, self.find_field):
            tool.setVisible(bool(self.file))
        path = self._path()
        label = _("Open the file") if path and _is_safe(path) else _("Show folder")
        self._open.set_label(label if path else _("Save a copy…"))
        if self._address.scheme() in ("http", "https"):
            self._open.set_label(_("Open the page in your browser"))
            self._open.show()
        at = self._matches.index(self.spot) + 1 if self.spot in self._matches else 0
        found = _("{number} / {count}").format(number=at, count=len(self._matches))
        self._match_count.show_text(found if self.find_field.text().strip() else "")

    def _turn(self, by: int) -> None:
        page = self.spot.page + by
        self._start(
            self._show(
                self._passage if self._passage and self._passage.page == page else Spot(page)
            )
        )

    async def _find(self) -> None:
        wanted = self.find_field.text().strip()
        self._matches = await self.file.find(wanted) if self.file and wanted else []
        ahead = [match for match in self._matches if match.page >= self.spot.page]
        await self._show(next(iter(ahead or self._matches), Spot(self.spot.page)))

    def _next_match(self) -> None:
        if self._matches:
            at = self._matches.index(self.spot) + 1 if self.spot in self._matches else 0
            self._start(self._show(self._matches[at % len(self._matches)]))

    def _path(self) -> Path | None:
        file = self.file.file if self.file else None
        return file.origin.path / file.name if file and isinstance(file.origin, Folder) else None

    def _open_file(self) -> None:
        if not self._address.isEmpty():
            QDesktopServices.openUrl(self._address)
        elif path := self._path():
            QDesktopServices.openUrl(QUrl.fromLocalFile(path if _is_safe(path) else path.parent))
        elif self.file and isinstance(document := self.file.file.origin, Attachment):

            async def save(to: Path) -> None:
                data = await self._context.services.chats.attachments.original(document)
                await asyncio.to_thread(write_atomically, to, data)

            choose_destination(
                self, _("Save a copy"), document.name, lambda to: self._context.start(save(to))
            )


def _is_safe(path: Path) -> bool:
    return path.suffix.lower() in _SAFE_TO_OPEN.split()
