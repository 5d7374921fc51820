"""Projects: a name, instructions, files and folders that several chats share."""

import asyncio
import contextlib
import copy
import hashlib
import os
import time
import uuid
from collections.abc import Awaitable, Callable, Iterable, Sequence
from pathlib import Path

from bonsai_desktop.chat.chat_list import ChatList
from bonsai_desktop.chat.records import PROJECT, Chat, Project
from bonsai_desktop.chat.reply.titles import tidied
from bonsai_desktop.chat.store import projects as stored
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.documents.attachments import Attachments
from bonsai_desktop.documents.index.folder import Folder, never
from bonsai_desktop.documents.index.index_file import IndexFile
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.notifier import Notifier
from bonsai_desktop.system.tasks import in_daemon_thread


class Projects:
    """Each change shows at once, and returns when it is stored."""

    def __init__(self, home: Home, chat_list: ChatList, files: Attachments) -> None:
        self.changed: Notifier[[]] = Notifier()
        # More of a folder has been read.
        self.progressed: Notifier[[]] = Notifier()
        self.should_rest: Callable[[], Awaitable[bool]] = never
        self._home = home
        self._chat_list = chat_list
        self._files = files
        self._projects: dict[str, Project] = {}
        self._typed: set[Project] = set()
        # By project and path.
        self._folders: dict[tuple[str, str], Folder] = {}

    @property
    def all(self) -> list[Project]:
        return [project for project in self._projects.values() if not project.deleted]

    @property
    def has_deleted(self) -> bool:
        return len(self.all) < len(self._projects)

    def find(self, project_id: str) -> Project | None:
        project = self._projects.get(project_id)
        return project if project and not project.deleted else None

    def instructions_for(self, chat: Chat) -> str:
        return project.instructions if (project := self.find(chat.project)) else ""

    def folders_of(self, project: Project) -> list[Folder]:
        return [self._folder(project, path) for path in project.folders]

    def file_count(self, project: Project) -> int:
        folders = self.folders_of(project)
        return len(project.files) + sum(len(f.files.keys() | f.waiting.keys()) for f in folders)

    def refresh(self, projects: Iterable[Project]) -> None:
        """Has changes to their folders noticed."""
        for folder in (f for project in projects for f in self.folders_of(project)):
            folder.refresh()

    async def load(self) -> None:
        await self.save_typed()
        found = await self._chat_list.database.run(stored.list_projects)
        earlier, self._projects = self._projects, {}
        for project in found:
            if known := earlier.get(project.id):
                for name in Project.__slots__:
                    setattr(known, name, getattr(project, name))
            self._projects[project.id] = known or project
        self.changed.notify()
        self.refresh(project for project in self.all if not project.archived)

    async def close(self) -> None:
        for folder in list(self._folders.values()):
            await folder.close()
        with contextlib.suppress(BonsaiError):
            await self.save_typed()

    async def create(self, title: str) -> Project:
        project = Project(uuid.uuid4().hex, tidied(title) or _("New project"), time.time())
        self._projects[project.id] = project
        await self._store(project)
        return project

    async def rename(self, project: Project, title: str) -> None:
        project.title = tidied(title) or project.title
        await self._store(project)

    async def set_instructions(self, project: Project, text: str) -> None:
        self.type_instructions(project, text)
        await self.save_typed()

    def type_instructions(self, project: Project, text: str) -> None:
        """The next message gets them, even before `save_typed` or `close` has stored them."""
        project.instructions = text.encode(errors="replace").decode()
        self._typed.add(project)

    async def save_typed(self) -> None:
        while self._typed:
            await self._store(self._typed.pop())

    async def archive(self, project: Project, archived: bool) -> None:
        project.archived = archived
        await self._store(project)

    async def add(self, project: Project, paths: Sequence[Path]) -> list[BonsaiError]:
        """Folders are used in place, and files are copied. Returns why any were left out."""

        async def add_one(path: Path) -> BonsaiError | None:
            try:
                if await in_daemon_thread(path.is_dir):
                    await self._add_folder(project, await in_daemon_thread(path.resolve))
                else:
                    await self._add_file(project, await self._files.add_file(path))
            except BonsaiError as problem:
                return BonsaiError.from_dict(problem.to_dict())
            return None

        return [*filter(None, await asyncio.gather(*map(add_one, paths)))]

    async def remove_file(self, project: Project, file: Attachment) -> None:
        project.files = tuple(each for each in project.files if each != file)
        await self._store(project)
        await self._chat_list.release([file.sha256])

    async def remove_folder(self, project: Project, path: str) -> None:
        project.folders = tuple(each for each in project.folders if each != path)
        await self._store(project)
        await self._drop_indexes()

    async def move(self, chats: Iterable[Chat], project: Project | None) -> None:
        """A temporary chat stays where it is."""
        for chat in [chat for chat in chats if not chat.temporary]:
            chat.project = project.id if project else ""
            await self._chat_list.store(chat)

    async def delete(self, project: Project) -> None:
        """`restore` undoes it, until `purge_deleted`."""
        project.deleted = time.time()
        await self._store(project)
        await self._drop_indexes()

    async def restore(self, project: Project) -> None:
        project.deleted = 0.0
        await self._store(project)
        self.refresh([project])

    async def purge_deleted(self, *, all_of_them: bool = False) -> None:
        gone = [p for p in self._projects.values() if p.deleted or all_of_them]
        for project in gone:
            del self._projects[project.id]
            for chat in (*self._chat_list.all, *self._chat_list.bin):
                chat.project = "" if chat.project == project.id else chat.project
            await self._chat_list.database.run(stored.purge, project.id)
            await self._chat_list.purge([], [PROJECT + project.id])
            await self._chat_list.release([file.sha256 for file in project.files])
        await self._drop_indexes()
        if gone:
            self.changed.notify()
            await self._chat_list.backups.forget_deleted()

    async def _add_folder(self, project: Project, path: Path) -> None:
        if path.is_relative_to(await asyncio.to_thread(self._home.root.resolve)):
            raise BonsaiError(_("That is Bonsai's own folder."), _("Choose another folder."))
        if not any(map(path.is_relative_to, project.folders)):
            outside = (each for each in project.folders if not Path(each).is_relative_to(path))
            project.folders = (*outside, str(path))
            await self._store(project)
            await self._drop_indexes()
        self.refresh([project])

    async def _add_file(self, project: Project, file: Attachment) -> None:
        replaced = [each for each in project.files if each.name == file.name]
        if file.is_document and project.id in self._projects:
            project.files = (*(each for each in project.files if each not in replaced), file)
            await self._store(project)
        await self._chat_list.release([each.sha256 for each in (file, *replaced)])
        if not file.is_document:
            what = _("{name} is a picture.").format(name=file.name)
            raise BonsaiError(what, _("Attach it to a message to ask about it."))

    async def _store(self, project: Project) -> None:
        self.changed.notify()
        # It may have been erased while its page was still on show.
        if project.id in self._projects:
            await self._chat_list.database.run(stored.save, copy.copy(project))

    def _folder(self, project: Project, path: str) -> Folder:
        if not (folder := self._folders.get((project.id, path))):
            name = hashlib.sha256(os.fsencode(project.id + path)).hexdigest()[:32]
            index = IndexFile(self._home.folder_indexes / f"{name}.db")
            folder = Folder(Path(path), index, self._home.root, lambda: self.should_rest())
            folder.changed.listen(self.progressed.notify)
            self._folders[project.id, path] = folder
        return folder

    async def _drop_indexes(self) -> None:
        """Those of no project's folder."""
        for (project_id, path), folder in list(self._folders.items()):
            if not (project := self.find(project_id)) or path not in project.folders:
                self._folders.pop((project_id, path), None)
                await folder.forget()
        found = await asyncio.to_thread(lambda: list(self._home.folder_indexes.glob("*.db")))
        wanted = {folder.index.path for p in self.all for folder in self.folders_of(p)}
        for unwanted in (path for path in found if path not in wanted):
            with contextlib.suppress(OSError):
                await asyncio.to_thread(IndexFile(unwanted).delete)
