"""What can be done with a project: make, fill, rename, archive and delete, and move chats."""

import functools
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from PySide6.QtWidgets import QMenu, QWidget

from bonsai_desktop.chat.records import PROJECT, Chat, Project
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.i18n import _, ngettext, pgettext
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.dialogs import ask_for_line
from bonsai_desktop.ui.common.notice import Offer
from bonsai_desktop.ui.common.widgets import add_item

NAMED_PROBLEMS = 8


class ProjectCommands:
    def __init__(
        self,
        context: Context,
        window: QWidget,
        tell: Callable[[str, Sequence[Offer]], None],
        open_chat: Callable[[str], None],
    ) -> None:
        self._context, self._chats = context, context.services.chats
        self._projects = self._chats.projects
        self._window, self._tell, self._open_chat = window, tell, open_chat

    def fill(self, menu: QMenu, project: Project) -> None:
        add_item(menu, _("New chat in it"), lambda: self._open_chat(PROJECT + project.id))
        add_item(menu, _("Rename…"), lambda: self.rename(project))
        label = _("Bring back") if project.archived else pgettext("verb", "Archive")
        add_item(menu, label, lambda: self._context.start(self._archive(project)))
        menu.addSeparator()
        add_item(menu, _("Delete"), lambda: self.delete(project))

    def offer_moves(self, menu: QMenu, chats: Sequence[Chat]) -> None:
        if chats := [chat for chat in chats if not chat.temporary]:
            inner = menu.addMenu(_("Move to project"))
            for project in (p for p in self._projects.all if not p.archived):
                add_item(inner, project.title, functools.partial(self.move, chats, project))
            add_item(inner, _("New project…"), lambda: self.create(chats))
            if any(self._projects.find(chat.project) for chat in chats):
                add_item(inner, _("No project"), lambda: self.move(chats, None))

    def create(self, chats: Sequence[Chat] = ()) -> None:
        async def make(title: str) -> None:
            project = await self._projects.create(title)
            await self._projects.move(chats, project)
            self._open_chat(PROJECT + project.id)

        ask_for_line(
            self._window,
            _("Make a project"),
            _("Name"),
            _("New project"),
            lambda title: self._context.start(make(title)),
        )

    def take_folders(self, folders: Sequence[Path]) -> None:
        """Into the project on show, or a new one, to which what was typed goes along."""
        if not (draft := self._context.draft):
            return
        draft.dismiss_refusals()

        async def take() -> None:
            if not (project := self._projects.find(draft.chat.project)):
                project = await self._projects.create(folders[0].name)
                if draft.is_new and not draft.temporary:
                    self._context.services.drafts.get(PROJECT + project.id).absorb(draft)
                self._open_chat(PROJECT + project.id)
            await self._add(project, folders)

        self._context.start(take())

    def add(self, project: Project, paths: Sequence[Path]) -> None:
        self._context.start(self._add(project, paths))

    def rename(self, project: Project) -> None:
        async def keep(title: str) -> None:
            before = project.title
            await self._projects.rename(project, title)
            if project.title != before:
                said = _("The project is now “{title}”.").format(title=project.title)
                self._offer_undo(said, lambda: self._projects.rename(project, before))

        ask_for_line(
            self._window,
            _("Rename"),
            _("Name"),
            project.title,
            lambda title: self._context.start(keep(title)),
        )

    def move(self, chats: Sequence[Chat], project: Project | None) -> None:
        before = [(chat, self._projects.find(chat.project)) for chat in chats]
        moved = [
            (chat, earlier)
            for chat, earlier in before
            if earlier is not project and not chat.temporary
        ]

        async def undo() -> None:
            for chat, earlier in moved:
                await self._projects.move([chat], earlier)

        async def move() -> None:
            await self._projects.move(chats, project)
            said = ngettext("{count} chat was moved.", "{count} chats were moved.", len(moved))
            self._offer_undo(said.format(count=len(moved)), undo)

        if moved:
            self._context.start(move())

    def delete(self, project: Project) -> None:
        chats = [chat for chat in self._chats.all if chat.project == project.id]

        async def undo() -> None:
            await self._projects.restore(project)
            for chat in chats:
                await self._chats.chat_list.restore(chat)

        async def delete() -> None:
            await self._projects.delete(project)
            for chat in chats:
                await self._chats.delete(chat)
            said = [_("“{title}” is deleted.").format(title=project.title)]
            said += [_("Its chats are in the Trash.")] * bool(chats)
            said += [_("Your folders are untouched.")] * bool(project.folders)
            self._offer_undo(" ".join(said), undo)

        self._context.start(delete())

    async def _archive(self, project: Project) -> None:
        await self._projects.archive(project, not project.archived)
        if project.archived:
            said = _("“{title}” is archived.").format(title=project.title)
            self._offer_undo(said, lambda: self._projects.archive(project, False))

    async def _add(self, project: Project, paths: Sequence[Path]) -> None:
        if problems := await self._projects.add(project, paths):
            what = " ".join(problem.what for problem in problems[:NAMED_PROBLEMS])
            left_out = _("{count} files were left out.").format(count=len(problems))
            raise BonsaiError(what, left_out if problems[1:] else problems[0].advice)

    def _offer_undo(self, text: str, undo: Callable[[], Awaitable[None]]) -> None:
        async def run() -> None:
            await undo()

        self._tell(text, [(_("Undo"), lambda: self._context.start(run()))])
