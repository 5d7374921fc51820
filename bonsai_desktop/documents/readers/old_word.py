"""A Word 97-2003 file, turned into a .docx in memory."""

import contextlib
import io
import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace

from doc2docx import converter, errors
from doc2docx.ooxml import package

from bonsai_desktop.documents.readers.refusals import RefusalCause, UnreadableFileError

# The converter's warnings that words or the cells of a table were lost.
_LOSSES = {"GROUPED_MAIN_TEXTBOXES_DEFERRED", "TABLE_MARKER_DEFERRED", "NOTE_REFERENCE_DEFERRED"}


def as_docx(data: bytes) -> bytes:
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
        ):
            report = converter.convert(Path(folder, "file.doc")).report
    except errors.EncryptedDocumentError as error:
        raise UnreadableFileError(RefusalCause.LOCKED) from error
    except errors.InvalidCompoundFile as error:
        raise UnreadableFileError(RefusalCause.DAMAGED) from error
    except errors.Doc2DocxError as error:
        raise UnreadableFileError(RefusalCause.OLD_WORD) from error
    if _LOSSES & {each.code for each in report.diagnostics}:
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
