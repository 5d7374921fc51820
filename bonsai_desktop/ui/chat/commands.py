"""What can be done with a whole chat: rename, pin, export, print and delete."""

import asyncio
import functools
from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtWidgets import QMenu, QWidget

from bonsai_desktop.chat.records import Chat, Project
from bonsai_desktop.system.files import write_atomically
from bonsai_desktop.system.i18n import _, ngettext, pgettext
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.dialogs import ask_for_line, choose_destination, confirm
from bonsai_desktop.ui.common.notice import Offer
from bonsai_desktop.ui.common.widgets import add_item
from bonsai_desktop.ui.projects.commands import ProjectCommands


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
        self.projects = ProjectCommands(context, window, tell, open_chat)

    def fill(self, menu: QMenu, chat: Chat | Project | list[Chat]) -> None:
        if isinstance(chat, Project):
            self.projects.fill(menu, chat)
        elif isinstance(chat, list):
            self.projects.offer_moves(menu, chat)
            label = ngettext("Delete {count} chat", "Delete {count} chats", len(chat))
            add_item(menu, label.format(count=len(chat)), functools.partial(self.delete, chat))
        else:
            self._fill_for_one(menu, chat)

    def _fill_for_one(self, menu: QMenu, chat: Chat) -> None:
        add_item(menu, _("Rename…"), lambda: self.rename(chat))
        if not chat.temporary:
            add_item(
                menu,
                _("Unpin") if chat.pinned else pgettext("verb: keep a chat at the top", "Pin"),
                lambda: self.pin(chat),
            )
        self.projects.offer_moves(menu, [chat])
        add_item(menu, _("Open in a new window"), lambda: self._open_apart(chat.id))
        menu.addSeparator()
        add_item(menu, _("Export as Markdown…"), lambda: self.export(chat, ".md"))
        add_item(menu, _("Export as PDF…"), lambda: self.export(chat, ".pdf"))
        add_item(menu, _("Export as JSON…"), lambda: self.export(chat, ".json"))
        add_item(menu, _("Print…"), lambda: self.print(chat))
        menu.addSeparator()
        add_item(menu, _("Delete"), lambda: self.delete(chat))

    def rename(self, chat: Chat | Project) -> None:
        if isinstance(chat, Project):
            self.projects.rename(chat)
            return

        def keep(title: str) -> None:
            self._context.start(self._chats.chat_list.rename(chat, title))

        ask_for_line(self._window, _("Rename"), _("Title"), chat.title, keep)

    def pin(self, chat: Chat) -> None:
        self._context.start(self._chats.chat_list.pin(chat, not chat.pinned))

    def delete(self, chat: Chat | Project | list[Chat]) -> None:
        if isinstance(chat, Project):
            self.projects.delete(chat)
            return
        chats = chat if isinstance(chat, list) else [chat]
        if temporary := [each for each in chats if each.temporary]:
            question = _("A temporary chat does not go to the Trash. Delete it for good?")
            confirm(
                self._window,
                question,
                _("Delete for good"),
                lambda: self._context.start(self._purge(temporary)),
            )
        if saved := [each for each in chats if not each.temporary]:
            self._context.start(self._put_in_bin(saved))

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

    async def _purge(self, chats: list[Chat]) -> None:
        for chat in chats:
            await self._chats.delete(chat)
        await self._chats.chat_list.purge(chats)

    async def _put_in_bin(self, chats: list[Chat]) -> None:
        async def undo() -> None:
            for chat in chats:
                await self._chats.chat_list.restore(chat)
            self._open_chat(chats[0].id)

        for chat in chats:
            await self._chats.delete(chat)
        said = ngettext(
            "{count} chat is in the Trash.", "{count} chats are in the Trash.", len(chats)
        )
        said = said if chats[1:] else _("“{title}” is in the Trash.")
        said = said.format(title=chats[0].title, count=len(chats))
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
