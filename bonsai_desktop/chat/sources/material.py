"""The files that a question is put to, whether they are attached or lie in a folder."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from bonsai_desktop.chat.citations import place_of
from bonsai_desktop.chat.parts import Coverage, Source
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.documents.attachments import Attachments
from bonsai_desktop.documents.index.folder import Folder, trouble_with
from bonsai_desktop.documents.index.index_file import IndexedFile, IndexFile, Passage
from bonsai_desktop.documents.index.listing import PICTURE
from bonsai_desktop.documents.index.ranking import Scope
from bonsai_desktop.documents.readers.refusals import RefusalCause
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.home import Home

# A project's page lists these, but nobody expects an answer from them.
_NO_DOCUMENTS = (
    PICTURE,
    RefusalCause.RECORDING,
    RefusalCause.NOT_TRANSCRIBED,
    RefusalCause.PROGRAM,
)


@dataclass(frozen=True, eq=False)
class SourceFile:
    """A document in an index, and those of its pages that count."""

    name: str
    index: IndexFile
    entry: IndexedFile
    pages: range
    # Where it comes from.
    origin: Attachment | Folder

    @property
    def tokens(self) -> int:
        return self.entry.tokens * len(self.pages) // max(1, self.entry.pages)

    def source(self, passage: Passage) -> Source:
        place = place_of(passage.page, passage.page, self.entry.pages)
        where = (self.entry.sha256, passage.page, passage.start, passage.end)
        return Source(self.name, place, passage.text, *where)

    async def opened(self, home: Home, files: Attachments) -> tuple[Attachments, Attachment]:
        """For drawing its pages. A folder's file is read as it is now, and only into memory."""
        if isinstance(self.origin, Attachment):
            return files, self.origin
        own = Attachments(home)
        path, is_pdf = self.origin.path / self.entry.name, self.name.lower().endswith(".pdf")
        # Any page of a PDF can be drawn without reading the others.
        return own, await own.add_file(path, temporary=True, last_page=int(is_pdf))


@dataclass(frozen=True)
class Material:
    """All the files of one question, and what is missing of them."""

    files: Sequence[SourceFile] = ()
    folders: Sequence[Folder] = ()
    # A sentence on each attached file that could not be opened.
    lost: Sequence[str] = ()
    pages_left_out: int = 0

    @staticmethod
    async def of(
        files: Attachments, attached: Iterable[Attachment], folders: Sequence[Folder]
    ) -> "Material":
        found: list[SourceFile] = []
        lost, left_out = [], 0
        for document in {(a.sha256, a.page_range): a for a in attached}.values():
            try:
                index, entry = await files.index(document)
            except BonsaiError as problem:
                lost.append(problem.what)
                continue
            pages = document.chosen_among(entry.pages)
            found.append(SourceFile(document.name, index, entry, pages, document))
            left_out += entry.pages + document.unread_pages - len(pages)
        for folder in folders:
            entries = sorted(folder.readable)
            found += (
                SourceFile(e.name, folder.index, e, range(1, e.pages + 1), folder) for e in entries
            )
        return Material(found, folders, lost, left_out)

    @property
    def pages(self) -> int:
        return sum(len(file.pages) for file in self.files)

    @property
    def tokens(self) -> int:
        return sum(file.tokens for file in self.files)

    def narrowed(self, files: Sequence[SourceFile]) -> "Material":
        left_out = self.pages_left_out + self.pages - sum(len(file.pages) for file in files)
        return replace(self, files=files, pages_left_out=left_out)

    def scopes(self, favoured: Sequence[SourceFile] = ()) -> list[Scope]:
        groups = defaultdict[tuple[IndexFile, range | None], list[SourceFile]](list)
        for file in self.files:
            is_all = len(file.pages) == file.entry.pages
            groups[file.index, None if is_all else file.pages].append(file)
        scopes, meant = [], set(favoured)
        for (index, pages), files in groups.items():
            scope = Scope(
                index,
                frozenset(file.entry.id for file in files),
                favoured=frozenset(file.entry.id for file in files if file in meant),
            )
            scopes.append(replace(scope, first=pages[0], last=pages[-1]) if pages else scope)
        return scopes

    def file_of(self, index: IndexFile, passage: Passage) -> SourceFile | None:
        """None for one that was indexed just now."""
        return next(
            (f for f in self.files if f.index is index and f.entry.id == passage.file), None
        )

    async def scans(self) -> list[tuple[SourceFile, int]]:
        """Each page that is only a picture so far."""

        def look() -> list[tuple[SourceFile, int]]:
            by_file = defaultdict[tuple[IndexFile, int], list[int]](list)
            for index in {file.index for file in self.files}:
                for file_id, page in index.scans():
                    by_file[index, file_id].append(page)
            return [
                (f, n) for f in self.files for n in by_file[f.index, f.entry.id] if n in f.pages
            ]

        return await asyncio.to_thread(look)

    async def coverage(self) -> Coverage:
        return Coverage(
            files=len({(file.index, file.entry.id) for file in self.files}),
            pages=self.pages,
            tokens=self.tokens,
            pages_left_out=self.pages_left_out,
            scans=len(await self.scans()),
            waiting=sum(len(folder.waiting) for folder in self.folders),
            unreadable=sum(
                cause not in _NO_DOCUMENTS for f in self.folders for cause in f.problems.values()
            ),
            trouble=" ".join([*filter(None, map(trouble_with, self.folders)), *self.lost]),
        )
