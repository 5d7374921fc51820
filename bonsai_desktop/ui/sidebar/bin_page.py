"""Deleted chats, until they are gone for good."""

import math

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame

from bonsai_desktop.chat.chat_list import BIN_DAYS, days_left
from bonsai_desktop.chat.records import Chat
from bonsai_desktop.system.i18n import _, ngettext, pgettext
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.dialogs import confirm
from bonsai_desktop.ui.common.scroll_page import ScrollPage, card, described
from bonsai_desktop.ui.common.widgets import Button, clear, fill

STEP = 50


class BinPage(ScrollPage):
    def __init__(self, context: Context) -> None:
        self._empty = Button(_("Empty the Trash"), lambda: self._purge(self._chat_list.bin))
        super().__init__(_("Trash"), self._empty)
        self._context, self._chat_list = context, context.services.chats.chat_list
        self._shown = STEP
        context.listen(self._chat_list.listed, self._show)

    def showEvent(self, event: QShowEvent) -> None:
        self._show()

    def _show(self) -> None:
        if not self.isVisible():
            return
        chats = self._chat_list.bin
        kept = _("Deleted chats stay here for {days} days.").format(days=BIN_DAYS)
        self.subtitle.show_text(kept if chats else " ".join([_("The Trash is empty."), kept]))
        self._empty.setVisible(bool(chats))
        clear(self.content)
        fill(self.content, *map(self._card, chats[: self._shown]))
        if len(chats) > self._shown:
            fill(self.content, Button(_("Show more"), self._show_more))

    def _show_more(self) -> None:
        self._shown += STEP
        self._show()

    def _card(self, chat: Chat) -> QFrame:
        days = max(1, math.ceil(days_left(chat)))
        left = ngettext("{count} day left", "{count} days left", days).format(count=days)
        restore = Button(
            pgettext("a deleted chat", "Restore"),
            lambda: self._context.start(self._chat_list.restore(chat)),
        )
        purge = Button(_("Delete for good"), lambda: self._purge([chat]), "quiet")
        made = card(described(chat.title, left, purge, restore))
        made.setAccessibleName(chat.title)
        return made

    def _purge(self, chats: list[Chat]) -> None:
        question = ngettext(
            "Delete {count} chat for good? This cannot be undone.",
            "Delete {count} chats for good? This cannot be undone.",
            len(chats),
        ).format(count=len(chats))
        confirm(
            self,
            question,
            _("Delete for good"),
            lambda: self._context.start(self._chat_list.purge(chats)),
        )
