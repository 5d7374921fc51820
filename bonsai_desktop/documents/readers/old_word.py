"""A Word 97-2003 file, turned into a .docx in memory."""

import contextlib
import io
import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from types import SimpleNamespace

from doc2docx import converter, errors
from doc2docx.model import document as model
from doc2docx.ooxml import package

from bonsai_desktop.documents.readers.document import Document, Page, picture_label
from bonsai_desktop.documents.readers.refusals import RefusalCause, UnreadableFileError

# The converter's warnings that it lost words, numbers, a table or what was chosen in a form.
_LOSSES = re.compile(
    r"(?:HEADER_FOOTER|MAIN_TEXTBOX|NUMBERING|STYLE)_TABLE_MALFORMED|MALFORMED_TABLE_FLATTENED"
    r"|(?:GROUPED_MAIN_TEXTBOXES|TABLE_MARKER|NOTE_REFERENCE|INLINE_BINARY_DATA)_DEFERRED"
    r"|UNTERMINATED_FIELD"
)


class _EveryKind:
    def __contains__(self, kind: object) -> bool:
        return True


def opened(data: bytes, open_docx: Callable[[bytes], Document]) -> Document:
    document = open_docx(_as_docx(data))
    # The converter's sign for a drawing or an object that it left out.
    pages = [Page(page.text.replace("\ufffc", picture_label())) for page in document.pages()]
    return Document(lambda: pages, figures=document.figures)


def _as_docx(data: bytes) -> bytes:
    """The converter knows only paths, but a temporary chat's file must not reach the disk.

    So its reading and writing are swapped, and all that it saves is an empty file.
    """
    output, container = io.BytesIO(), converter.CompoundFile
    source = SimpleNamespace(from_path=lambda _path, limits: container(data))
    try:
        with (
            tempfile.TemporaryDirectory() as folder,
            _swapped(converter, "CompoundFile", source),
            _swapped(package, "Path", lambda _path: output),
            _swapped(converter, "validate_docx", lambda _path: None),
            # In other fields than a table of contents, paragraphs would run together.
            _swapped(model, "_MULTIPARAGRAPH_CACHED_FIELD_TYPES", _EveryKind()),
        ):
            report = converter.convert(Path(folder, "file.doc")).report
    except errors.EncryptedDocumentError as error:
        raise UnreadableFileError(RefusalCause.LOCKED) from error
    except errors.InvalidCompoundFile as error:
        raise UnreadableFileError(RefusalCause.DAMAGED) from error
    except errors.Doc2DocxError as error:
        raise UnreadableFileError(RefusalCause.OLD_WORD) from error
    if any(_LOSSES.fullmatch(each.code) for each in report.diagnostics):
        raise UnreadableFileError(RefusalCause.OLD_WORD)
    return output.getvalue()


@contextlib.contextmanager
def _swapped(module: object, name: str, value: object) -> Iterator[None]:
    before = getattr(module, name)
    setattr(module, name, value)
    try:
        yield
    finally:
        setattr(module, name, before)
