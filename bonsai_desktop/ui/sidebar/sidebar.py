"""Puts the sidebar together. Folded, it is a strip of two buttons."""

from collections.abc import Sequence

from PySide6.QtCore import QItemSelectionModel, QTimer
from PySide6.QtWidgets import QFrame

from bonsai_desktop.chat.records import PROJECT, Chat
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.attachments.document_chip import files_text
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.widgets import Action, Button, Label, column, frame, icon_button, row
from bonsai_desktop.ui.sidebar.chat_list import ROW_HEIGHT, EntryList
from bonsai_desktop.ui.sidebar.entries import ARCHIVE, Fold, with_projects
from bonsai_desktop.ui.sidebar.searching import SearchField

PROGRESS_MS = 500


class Sidebar(QFrame):
    def __init__(self, context: Context, flip: Action) -> None:
        super().__init__()
        self.new_chat = Button(_("New chat"), kind="wide", icon_name="plus")
        self.search = SearchField(context)
        self.list = EntryList(_("Chats"), ROW_HEIGHT)
        self.list.setSelectionMode(EntryList.SelectionMode.ExtendedSelection)
        self.list.setDragDropMode(EntryList.DragDropMode.DragDrop)
        self.list.flipped.connect(self._flip)
        self.chats = self.list.entries
        self.chats.note_on = self._note_on
        self.new_project = icon_button("plus", _("New project"), None)
        heading = row(
            Label(_("Projects"), "section"), None, self.new_project, margins=(10, 4, 2, 0)
        )
        self._heading = frame("", heading)
        self._projects = context.services.chats.projects
        self._all: Sequence[Chat] = []
        self._current = ""
        self._unfolded: set[str] = set()
        self._progress = QTimer(self, singleShot=True, interval=PROGRESS_MS)
        self._progress.timeout.connect(self.list.viewport().update)
        context.listen(
            self._projects.progressed, lambda: self._progress.isActive() or self._progress.start()
        )
        self.bin = Button(_("Trash"), kind="nav")
        self.models = Button(_("Models"), kind="nav")
        self.settings = Button(_("Settings"), kind="nav")
        self._nothing = Label(_("No chat has these words."), "quiet", wrap=True)
        self._nothing.setMargin(10)
        self.fold = icon_button("panel-left", _("Hide the chats"), flip, "tool")
        for button in (self.bin, self.models):
            button.setCheckable(True)
        self.bin.hide()
        last = row(self.settings, self.fold, spacing=0)
        last.setStretch(0, 1)
        self._foot = frame(
            "foot", column(self.bin, self.models, last, spacing=2, margins=(0, 6, 0, 0))
        )
        parts = (
            self.new_chat,
            self.search,
            self._nothing,
            self.search.results,
            self._heading,
            self.list,
            self._foot,
        )
        self._whole = frame("", column(*parts, spacing=4, margins=(12,) * 4))
        unfold = icon_button("panel-left", _("Show the chats"), flip, "tool")
        new_chat = icon_button("plus", _("New chat"), self.new_chat.click, "tool")
        self._strip = frame("", column(unfold, new_chat, None, spacing=4, margins=(6, 10, 6, 10)))
        self._strip.hide()
        self.setProperty("kind", "sidebar")
        self.setLayout(row(self._whole, self._strip, spacing=0))
        self.search.answered.connect(self._show_results)
        self._show_results()

    def set_width(self, width: int) -> None:
        """0 folds it."""
        self._whole.setVisible(bool(width))
        self._strip.setVisible(not width)
        self.setFixedWidth(width or self._strip.sizeHint().width() + 1)

    def show_chats(self, chats: Sequence[Chat], current: str) -> None:
        self._all = chats
        self._unfold_for(current)
        self._list()
        if self.search.in_use:
            self.search.search()

    def show_lively(self, chat_ids: set[str]) -> None:
        if chat_ids != self.chats.lively:
            self.chats.lively = chat_ids
            self.list.viewport().update()

    def mark(self, chat_id: str) -> None:
        is_choosing_several = chat_id == self._current and self.list.selected_chats()[1:]
        if self._unfold_for(chat_id):
            self._list()
        if not is_choosing_several:
            self._select([chat_id])

    def _unfold_for(self, chat_id: str) -> bool:
        """The project of a chat that the person has gone to. Returns whether it was folded."""
        own = next((chat.project for chat in self._all if chat.id == chat_id), "")
        project = self._projects.find(own or chat_id.removeprefix(PROJECT))
        is_new, self._current, count = chat_id != self._current, chat_id, len(self._unfolded)
        if project and is_new:
            self._unfolded |= {PROJECT + project.id, *[ARCHIVE] * project.archived}
        return len(self._unfolded) > count

    def _list(self) -> None:
        scrolled, several = self.list.verticalScrollBar().value(), self.list.selected_chats()
        self.chats.set_items(with_projects(self._all, self._projects.all, self._unfolded))
        self.list.doItemsLayout()
        self._select([chat.id for chat in several if several[1:]])
        if not self.list.selected_chats()[1:]:
            self._select([self._current])
        self.list.verticalScrollBar().setValue(scrolled)

    def _select(self, ids: Sequence[str]) -> None:
        selection, items = self.list.selectionModel(), enumerate(self.chats.items)
        selection.clear()
        for at in (n for n, item in items if isinstance(item, Chat | Fold) and item.id in ids):
            selection.setCurrentIndex(
                self.chats.index(at), QItemSelectionModel.SelectionFlag.Select
            )

    def _flip(self, fold: Fold) -> None:
        self._unfolded ^= {fold.id}
        self._list()
        if self.list.hasFocus():
            self._select([fold.id])

    def _note_on(self, project_id: str) -> str | None:
        if not (project := self._projects.find(project_id)):
            return None
        if any(folder.waiting for folder in self._projects.folders_of(project)):
            return _("reading…")
        return files_text(count) if (count := self._projects.file_count(project)) else ""

    def _show_results(self) -> None:
        searching = self.search.in_use
        self.list.setVisible(not searching)
        self._heading.setVisible(not searching)
        self._foot.setVisible(not searching)
        self.search.results.setVisible(searching)
        self._nothing.setVisible(searching and not self.search.results.entries.items)
