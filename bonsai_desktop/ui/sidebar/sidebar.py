"""Puts the sidebar together. Folded, it is a strip of two buttons."""

from collections.abc import Sequence

from PySide6.QtWidgets import QFrame

from bonsai_desktop.chat.records import Chat
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.widgets import Action, Button, Label, column, frame, icon_button, row
from bonsai_desktop.ui.sidebar.chat_list import ROW_HEIGHT, EntryList, grouped
from bonsai_desktop.ui.sidebar.searching import SearchField


class Sidebar(QFrame):
    def __init__(self, context: Context, flip: Action) -> None:
        super().__init__()
        self.new_chat = Button(_("New chat"), kind="wide", icon_name="plus")
        self.search = SearchField(context)
        self.list = EntryList(_("Chats"), ROW_HEIGHT)
        self.chats = self.list.entries
        self.bin = Button(_("Bin"), kind="nav")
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
        scrolled = self.list.verticalScrollBar().value()
        self.chats.set_items(grouped(chats))
        self.list.doItemsLayout()
        self.mark(current)
        self.list.verticalScrollBar().setValue(scrolled)
        if self.search.in_use:
            self.search.search()

    def show_lively(self, chat_ids: set[str]) -> None:
        if chat_ids != self.chats.lively:
            self.chats.lively = chat_ids
            self.list.viewport().update()

    def mark(self, chat_id: str) -> None:
        items = enumerate(self.chats.items)
        at = next((n for n, item in items if isinstance(item, Chat) and item.id == chat_id), -1)
        self.list.setCurrentIndex(self.chats.index(at))

    def _show_results(self) -> None:
        searching = self.search.in_use
        self.list.setVisible(not searching)
        self._foot.setVisible(not searching)
        self.search.results.setVisible(searching)
        self._nothing.setVisible(searching and not self.search.results.entries.items)
