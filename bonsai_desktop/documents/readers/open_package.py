"""The parts of an OpenDocument file, packed in a zip or as one XML file."""

import posixpath

from bonsai_desktop.documents.readers.archive import Zip, parsed_xml
from bonsai_desktop.documents.readers.office import Element, find
from bonsai_desktop.documents.readers.refusals import RefusalCause, UnreadableFileError

_MANIFEST = "META-INF/manifest.xml"


class OpenPackage:
    """`common` holds the styles that have names, and `content` the others and the body."""

    def __init__(self, file: Zip | bytes) -> None:
        self._archive = file if isinstance(file, Zip) else None
        if not isinstance(file, Zip):
            self.content = self.common = parsed_xml(file)
        elif _is_locked(file):
            raise UnreadableFileError(RefusalCause.LOCKED)
        else:
            self.content = file.xml("content.xml")
            self.common = file.xml("styles.xml") if "styles.xml" in file else self.content
        if (body := find(self.content, "body/*")) is None:
            raise UnreadableFileError(RefusalCause.DAMAGED)
        self.body = body

    def part(self, path: str) -> bytes:
        return self._archive.data(posixpath.normpath(path)) if self._archive else b""

    def embedded(self, folder: str) -> Element | None:
        """The root of an object in it, such as a chart."""
        archive, path = self._archive, posixpath.normpath(f"{folder}/content.xml")
        return archive.xml(path) if archive and path in archive and "/" in path else None


def _is_locked(archive: Zip) -> bool:
    return "encrypted-package" in archive or (
        _MANIFEST in archive and b"encryption-data" in archive.data(_MANIFEST)
    )
