"""What can be done with a whole chat: rename, pin, export, print and delete."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtWidgets import QMenu, QWidget

from bonsai_desktop.chat.records import Chat
from bonsai_desktop.system.files import write_atomically
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.dialogs import ask_for_line, choose_destination, confirm
from bonsai_desktop.ui.common.notice import Offer
from bonsai_desktop.ui.common.widgets import add_item


class ChatCommands:
    def __init__(
        self,
        context: Context,
        window: QWidget,
        tell: Callable[[str, Sequence[Offer]], None],
        open_chat: Callable[[str], None],
        open_apart: Callable[[str], None],
    ) -> None:
        self._context, self._chats = context, context.services.chats
        self._window = window
        self._tell = tell
        self._open_chat = open_chat
        self._open_apart = open_apart

    def fill(self, menu: QMenu, chat: Chat) -> None:
        add_item(menu, _("Rename…"), lambda: self.rename(chat))
        if not chat.temporary:
            add_item(menu, _("Unpin") if chat.pinned else _("Pin"), lambda: self.pin(chat))
        add_item(menu, _("Open in a new window"), lambda: self._open_apart(chat.id))
        menu.addSeparator()
        add_item(menu, _("Export as Markdown…"), lambda: self.export(chat, ".md"))
        add_item(menu, _("Export as PDF…"), lambda: self.export(chat, ".pdf"))
        add_item(menu, _("Export as JSON…"), lambda: self.export(chat, ".json"))
        add_item(menu, _("Print…"), lambda: self.print(chat))
        menu.addSeparator()
        add_item(menu, _("Delete"), lambda: self.delete(chat))

    def rename(self, chat: Chat) -> None:
        def keep(title: str) -> None:
            self._context.start(self._chats.chat_list.rename(chat, title))

        ask_for_line(self._window, _("Rename"), _("Title"), chat.title, keep)

    def pin(self, chat: Chat) -> None:
        self._context.start(self._chats.chat_list.pin(chat, not chat.pinned))

    def delete(self, chat: Chat) -> None:
        if chat.temporary:
            question = _("A temporary chat does not go to the bin. Delete it for good?")
            confirm(
                self._window,
                question,
                _("Delete for good"),
                lambda: self._context.start(self._purge(chat)),
            )
        else:
            self._context.start(self._put_in_bin(chat))

    def export(self, chat: Chat, ending: str) -> None:
        def take(path: Path) -> None:
            self._context.start(self._export(chat, ending, path))

        choose_destination(self._window, _("Export"), chat.title + ending, take)

    def print(self, chat: Chat) -> None:
        async def show_dialog() -> None:
            from bonsai_desktop.ui.chat.printing import print_chat

            if conversation := await self._chats.conversation(chat.id):
                print_chat(self._window, conversation, self._chats.attachments, self._context.start)

        self._context.start(show_dialog())

    async def _purge(self, chat: Chat) -> None:
        await self._chats.delete(chat)
        await self._chats.chat_list.purge([chat])

    async def _put_in_bin(self, chat: Chat) -> None:
        async def undo() -> None:
            await self._chats.chat_list.restore(chat)
            self._open_chat(chat.id)

        await self._chats.delete(chat)
        said = _("“{title}” is in the bin.").format(title=chat.title)
        self._tell(said, [(_("Undo"), lambda: self._context.start(undo()))])

    async def _export(self, chat: Chat, ending: str, path: Path) -> None:
        from bonsai_desktop.chat.transfer.export import as_json, as_markdown
        from bonsai_desktop.ui.chat.printing import save_pdf

        if not (conversation := await self._chats.conversation(chat.id)):
            return
        files = self._chats.attachments
        self._tell(_("Saving {name}…").format(name=path.name), [])
        if ending == ".pdf":
            await save_pdf(conversation, files, path)
        else:
            text = await (
                as_json(conversation, files)
                if ending == ".json"
                else asyncio.to_thread(as_markdown, conversation)
            )
            await asyncio.to_thread(lambda: write_atomically(path, text.encode()))
        show = (_("Show folder"), lambda: self._context.show_folder(path.parent))
        self._tell(_("Saved as {name}.").format(name=path.name), [show])
