"""Files within a file, as in a zip or an e-mail: one document, under one set of limits."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial

from bonsai_desktop.documents.readers.document import (
    Allowance,
    Document,
    Figure,
    Page,
    one_line,
    picture_label,
)
from bonsai_desktop.documents.readers.jobs import Markup, markup_of
from bonsai_desktop.documents.readers.layout import Load, Pictures, formatted
from bonsai_desktop.documents.readers.refusals import (
    MAX_DEPTH,
    MAX_FILES,
    MAX_UNPACKED_BYTES,
    RefusalCause,
    UnreadableFileError,
    refusal,
)

# These refuse the outermost file. Any other cause costs only the file that has it.
_LIMITS = (
    RefusalCause.UNPACKED_SIZE,
    RefusalCause.TEXT_SIZE,
    RefusalCause.FILE_COUNT,
    RefusalCause.DEPTH,
    RefusalCause.MEMORY,
)


class Budget:
    """What the outermost file may still unpack to."""

    def __init__(self) -> None:
        self._bytes, self._files = MAX_UNPACKED_BYTES, MAX_FILES

    def spend(self, size: int = 0, files: int = 0) -> None:
        self._bytes -= size
        self._files -= files
        if self._bytes < 0:
            raise UnreadableFileError(RefusalCause.UNPACKED_SIZE)
        if self._files < 0:
            raise UnreadableFileError(RefusalCause.FILE_COUNT)


@dataclass(frozen=True)
class Container:
    """A file that may hold others. `opener` gives a Document, or anything else for a picture."""

    opener: Callable[[bytes, Markup, "Container"], object]
    budget: Budget = field(default_factory=Budget)
    path: str = ""
    depth: int = 0
    # Why each of its own members was not read.
    refused: list[RefusalCause] = field(default_factory=list)

    def file(self, name: str, load: Load) -> Document:
        return self.member(name, partial(_read_file, name, load))

    def unread(self, name: str, cause: RefusalCause) -> Document:
        self.refused.append(cause)
        why = refusal(cause, one_line(name).rpartition("/")[2]).what
        return _note(f"[File: {self.path}{one_line(name)}]\n[Not read: {why}]")

    def member(self, name: str, read: Callable[["Container"], Document]) -> Document:
        """What `read` gives, under a heading, or else the cause in its place."""
        if self.depth >= MAX_DEPTH:
            raise UnreadableFileError(RefusalCause.DEPTH)
        path = self.path + one_line(name)
        inner = replace(self, path=f"{path}/", depth=self.depth + 1, refused=[])
        try:
            return titled(f"[File: {path}]\n", read(inner))
        except UnreadableFileError as error:
            if error.cause in _LIMITS:
                raise
            return self.unread(name, error.cause)
        except (MemoryError, ImportError):
            raise
        except Exception:
            # Decoders meet damage with errors of every type.
            return self.unread(name, RefusalCause.DAMAGED)


def titled(heading: str, document: Document | None) -> Document:
    """With `heading` at the top of its first page."""
    if document is None:
        return _note(heading)
    first, *rest = document.pages()
    pages = [first._replace(text=heading + first.text), *rest]
    return Document(lambda: pages, document.draw, figures=document.figures)


def joined(documents: Iterable[Document]) -> Document:
    """One after the other, each from a new page."""
    allowance = Allowance()
    pages: list[Page] = []
    parts: list[Document] = []
    before: list[int] = []
    for document in documents:
        parts.append(document)
        before.append(len(pages))
        pages += [page._replace(text=allowance.spend(page.text)) for page in document.pages()]
        pages[-1] = pages[-1]._replace(text=pages[-1].text.rstrip("\n") + "\n\n")

    def draw(page: int, pixels: int) -> bytes:
        at = bisect_left(before, page) - 1
        if not (draw_own := parts[at].draw):
            raise LookupError(f"page {page} is text alone")
        return draw_own(page - before[at], pixels)

    def figures() -> list[Figure]:
        return [
            figure._replace(page=start + figure.page)
            for start, part in zip(before, parts, strict=True)
            for figure in part.figures()
        ]

    return Document(lambda: pages, draw, figures=figures)


def unless_blank(read: Callable[[], Document]) -> list[Document]:
    try:
        return [read()]
    except UnreadableFileError as error:
        if error.cause == RefusalCause.ONLY_PICTURES:
            return [_note(picture_label())]
        if error.cause == RefusalCause.NO_TEXT:
            return []
        raise


def _read_file(name: str, load: Load, container: Container) -> Document:
    if not (data := load()):
        raise UnreadableFileError(RefusalCause.EMPTY)
    content = container.opener(data, markup_of(name), container)
    if isinstance(content, Document):
        return content
    pictures = Pictures()
    label = pictures.label(load)
    try:
        return formatted(label, pictures)
    except UnreadableFileError:
        # An icon or a drawing, which makes no figure.
        return _note(picture_label())


def _note(text: str) -> Document:
    return Document(lambda: [Page(text)])
