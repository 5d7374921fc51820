"""The text and files of one message that is being written."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

from bonsai_desktop.chat.records import Draft
from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.documents.attachments import Attachments, ReadProgress
from bonsai_desktop.system.errors import BonsaiError, explained
from bonsai_desktop.tools.web.read import WebPage


class Paste(Protocol):
    """What is attached and has no file. Its content is a text, or else `encoded` gives it."""

    @property
    def name(self) -> str: ...
    @property
    def content(self) -> object: ...
    def encoded(self) -> bytes: ...


Attachable = Path | Paste | WebPage


@dataclass(eq=False)
class DraftFile:
    name: str
    # None while it is being read.
    attachment: Attachment | None = None
    path: Path | None = None
    reading: asyncio.Task[None] | None = None
    # Set by the draft that has it. Called as the reading goes on and ends, with any problem.
    on_read: Callable[["DraftFile", BonsaiError | None], None] = lambda file, problem: None
    # Of a long document, while it is being read.
    progress: ReadProgress | None = None
    # The percentage of a recording, while it is being written down.
    transcribed: int | None = None
    # Of a web page.
    address: str = ""

    async def read(
        self, source: Attachable, files: Attachments, *, temporary: bool, pages: range = range(0)
    ) -> None:
        """With `pages`, those are chosen, and none after them is read."""

        def on_progress(progress: ReadProgress) -> None:
            if not (pages or self.attachment):
                self.progress = progress
                self.on_read(self, None)

        def on_transcribing(percent: int) -> None:
            self.transcribed = percent
            self.on_read(self, None)

        problem = None
        try:
            if isinstance(source, Path):
                last = max(pages, default=0)
                read = await files.add_file(
                    source,
                    temporary,
                    last_page=last,
                    on_progress=on_progress,
                    on_transcribing=on_transcribing,
                )
                self.attachment = replace(read, page_range=(pages[0], last)) if pages else read
            elif isinstance(source, WebPage):
                data, name = await source.fetch()
                self.attachment = await files.add(data, name, temporary)
            elif isinstance(source.content, str):
                self.attachment = await files.add_text(source.content, source.name, temporary)
            else:
                data = await asyncio.to_thread(source.encoded)
                self.attachment = await files.add(data, source.name, temporary)
        except Exception as error:
            # A copy, since the traceback holds the file's bytes.
            problem = BonsaiError.from_dict(explained(error).to_dict())
        self.progress = self.transcribed = None
        self.on_read(self, problem)

    def stop_reading(self) -> None:
        if self.reading:
            self.reading.cancel()


@dataclass(eq=False)
class Content:
    """What a `Draft` is while it still changes."""

    text: str = ""
    files: list[DraftFile] = field(default_factory=list)
    # The id of the message of which this is to be a new version.
    editing: int | None = None

    @staticmethod
    def of(draft: Draft) -> "Content":
        return Content(draft.text, [DraftFile(a.name, a) for a in draft.attachments], draft.editing)

    def __bool__(self) -> bool:
        return bool(self.files or self.text.strip())

    @property
    def attachments(self) -> tuple[Attachment, ...]:
        return tuple(file.attachment for file in self.files if file.attachment)

    @property
    def unread(self) -> list[DraftFile]:
        return [file for file in self.files if not file.attachment]

    def as_draft(self) -> Draft:
        unread = tuple(str(file.path or file.name) for file in self.unread)
        return Draft(self.text, self.attachments, self.editing, unread)


def joined(contents: Iterable[Content], editing: int | None = None) -> Content:
    whole = Content(editing=editing)
    for content in contents:
        whole.text = "\n".join(filter(None, (whole.text, content.text)))
        whole.files += content.files
    return whole
