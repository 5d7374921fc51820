"""Search as you type: a field, and the list of what it finds."""

import asyncio

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QLineEdit

from bonsai_desktop.chat.store.search import Hit
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.widgets import Label, row
from bonsai_desktop.ui.sidebar.chat_list import HIT_HEIGHT, EntryList

SHORTCUT = "Ctrl+K"
DOCUMENTS_AFTER_SECONDS = 0.15


class SearchField(QLineEdit):
    # Results have come, or the field is empty again.
    answered = Signal()
    left = Signal()

    def __init__(self, context: Context) -> None:
        super().__init__(placeholderText=_("Search chats"), clearButtonEnabled=True)
        self.results = EntryList(_("Search results"), HIT_HEIGHT)
        self._context = context
        self._searching = False
        self._in_documents: asyncio.Task[None] | None = None
        self._hint = Label(
            QKeySequence(SHORTCUT).toString(QKeySequence.SequenceFormat.NativeText), "hint"
        )
        self.setLayout(row(None, self._hint, margins=(0, 0, 8, 0)))
        self.setAccessibleName(_("Search chats"))
        self.setProperty("kind", "search")
        context.listen(context.services.chats.erasing, self.clear)
        self.textChanged.connect(self.search)
        self.returnPressed.connect(lambda: self.results.choose(self.results.currentIndex()))

    @property
    def in_use(self) -> bool:
        return bool(self.text().strip())

    def search(self) -> None:
        self._show_hint()
        if not self._searching:
            self._searching = True
            self._context.start(self._search())

    async def _search(self) -> None:
        """One search at a time, and then one more for what was typed meanwhile."""
        searched = None
        try:
            while searched != self.text():
                searched = self.text()
                hits = (
                    await self._context.services.chats.chat_list.search(searched)
                    if self.in_use
                    else []
                )
                self.results.entries.terms = searched.replace('"', " ").split()
                self.results.entries.set_items(hits)
                self.results.setCurrentIndex(self.results.entries.index(0))
                self.answered.emit()
                if self._in_documents:
                    self._in_documents.cancel()
                self._in_documents = self._context.tasks.start(self._add_documents(searched, hits))
        finally:
            self._searching = False

    async def _add_documents(self, searched: str, hits: list[Hit]) -> None:
        """They take longer, and come after the chats."""
        await asyncio.sleep(DOCUMENTS_AFTER_SECONDS)
        found = await self._context.services.chats.lookup.search(searched)
        if found and searched == self.text():
            at = max(0, self.results.currentIndex().row())
            self.results.entries.set_items([*hits, *found])
            self.results.setCurrentIndex(self.results.entries.index(at))
            self.answered.emit()

    def event(self, event: QEvent) -> bool:
        if event.type() is QEvent.Type.ShortcutOverride and _is_escape(event):
            event.accept()
            return True
        if event.type() is QEvent.Type.Resize:
            self._show_hint()
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if _is_escape(event):
            self.clear()
            self.left.emit()
        elif event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            QApplication.sendEvent(
                self.results, QKeyEvent(event.type(), event.key(), event.modifiers())
            )
        else:
            super().keyPressEvent(event)

    def _show_hint(self) -> None:
        words = self.fontMetrics().horizontalAdvance(self.placeholderText())
        self._hint.setVisible(
            not self.text() and self.width() > words + self._hint.sizeHint().width() + 32
        )


def _is_escape(event: QEvent) -> bool:
    return isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape
