"""Finds documents for the sidebar's search, and the file that a source came from."""

import asyncio
import contextlib
import sqlite3
from collections.abc import Sequence

from bonsai_desktop.chat.chat_list import ChatList
from bonsai_desktop.chat.citations import label_of
from bonsai_desktop.chat.parts import Source
from bonsai_desktop.chat.projects import Projects
from bonsai_desktop.chat.records import PROJECT, Chat, Message
from bonsai_desktop.chat.sources.material import Material, SourceFile
from bonsai_desktop.chat.store import queries
from bonsai_desktop.chat.store.search import MOST_WORDS, Hit, excerpt_of
from bonsai_desktop.documents.attachments import Attachments
from bonsai_desktop.documents.index.ranking import first_with_all
from bonsai_desktop.documents.index.terms import words_of

MOST_HITS = 20


class Lookup:
    def __init__(self, chat_list: ChatList, projects: Projects, files: Attachments) -> None:
        self._chat_list, self._projects, self._files = chat_list, projects, files

    async def search(self, typed: str) -> list[Hit]:
        """In projects, then in the newest attachments. One with no index yet gets it now."""
        words, hits = words_of(typed)[:MOST_WORDS], list[Hit]()

        async def look(material: Material, chat_id: str, message_id: int | None) -> None:
            for index in dict.fromkeys(file.index for file in material.files):
                with contextlib.suppress(sqlite3.Error):
                    for found in await asyncio.to_thread(first_with_all, index, words, MOST_HITS):
                        if file := material.file_of(index, found):
                            source, excerpt = (
                                file.source(found),
                                excerpt_of(found.text, typed.split()),
                            )
                            hits.append(Hit(chat_id, label_of(source), message_id, excerpt, source))

        for project in self._projects.all if words else ():
            shared = await Material.of(
                self._files, project.files, self._projects.folders_of(project)
            )
            await look(shared, PROJECT + project.id, None)
        attached = await self._chat_list.database.run(queries.attached_documents) if words else []
        seen = set()
        for chat_id, message_id, document in attached:
            if len(hits) < MOST_HITS and document.sha256 not in seen:
                seen.add(document.sha256)
                await look(await Material.of(self._files, [document], []), chat_id, message_id)
        return hits[:MOST_HITS]

    async def file_of(
        self, source: Source, chat: Chat, messages: Sequence[Message]
    ) -> SourceFile | None:
        """Only among that chat's own files: an imported source may name any path."""
        project = self._projects.find(chat.project)
        attached = [
            *(a for m in messages for a in m.attachments),
            *(project.files if project else ()),
        ]
        meant = [
            a
            for a in attached
            if a.is_document and (a.sha256 == source.sha256 or a.name == source.title)
        ]
        folders = self._projects.folders_of(project) if project else []
        files = (await Material.of(self._files, meant, folders)).files
        same = [file for file in files if file.entry.sha256 == source.sha256]
        named = [file for file in same or files if file.name == source.title]
        return next(iter(named or same), None)
