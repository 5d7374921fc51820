"""A source's file, opened for the person: its pages, and where the passage stands now."""

import asyncio
import contextlib
import re
import sqlite3
from dataclasses import dataclass

from bonsai_desktop.chat.parts import Source
from bonsai_desktop.chat.sources.material import SourceFile
from bonsai_desktop.chat.store.words import places
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.documents.attachments import Attachments
from bonsai_desktop.documents.readers.document import Place
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.home import Home

MOST_MATCHES = 1_000
_CODE = re.compile(r"([^\W\d]{1,4})[- ]?(\d+)")


@dataclass(frozen=True)
class Spot:
    page: int
    start: int = 0
    end: int = 0


class OpenFile:
    def __init__(self, file: SourceFile, pages: list[str], home: Home, files: Attachments) -> None:
        self.file, self.pages = file, pages
        self._home, self._files = home, files
        self._opened: tuple[Attachments, Attachment] | None = None
        self._can_draw = True

    @staticmethod
    async def of(file: SourceFile, home: Home, files: Attachments) -> "OpenFile | None":
        with contextlib.suppress(sqlite3.Error):
            if pages := await asyncio.to_thread(
                file.index.pages, file.entry.id, 1, file.entry.pages
            ):
                return OpenFile(file, pages, home, files)
        return None

    async def spot_of(self, source: Source) -> Spot | None:
        """None if the file has changed, and has that passage no more."""
        if source.last_page:
            return Spot(max(1, min(source.page, len(self.pages))))
        # Before it may stand a table's headings, from further up.
        words = source.excerpt[source.start - source.end :]

        def look() -> Spot | None:
            nearest = sorted(range(len(self.pages)), key=lambda at: abs(at + 1 - source.page))
            for at in nearest if words else ():
                text = self.pages[at]
                start = source.start if text.startswith(words, source.start) else text.find(words)
                if start >= 0:
                    return Spot(at + 1, start, start + len(words))
            return None

        return await asyncio.to_thread(look)

    async def find(self, wanted: str) -> list[Spot]:
        # E24 also finds E-24.
        code = _CODE.fullmatch(wanted)
        spellings = [code[1] + joint + code[2] for joint in ("", "-", " ")] if code else [wanted]

        def look() -> list[Spot]:
            spots: list[Spot] = []
            for number, text in enumerate(self.pages, 1):
                if len(spots) < MOST_MATCHES:
                    line = text.replace("\n", " ")
                    spans = sorted(span for each in spellings for span in places(line, each))
                    spots += (Spot(number, *span) for span in spans)
            return spots[:MOST_MATCHES]

        return await asyncio.to_thread(look)

    async def drawn(self, page: int) -> tuple[bytes, list[Place]] | None:
        """None for a kind that has no drawn pages, and for a file that is gone or has changed."""
        with contextlib.suppress(BonsaiError, LookupError):
            if self._can_draw:
                self._opened = self._opened or await self.file.opened(self._home, self._files)
                files, document = self._opened
                if document.sha256 == self.file.entry.sha256:
                    drawn = await files.drawn_page(document, page)
                    self._can_draw = bool(drawn or document.scans)
                    return drawn
        return None
