"""What a drop or a paste brings."""

from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QBuffer, QMimeData
from PySide6.QtGui import QImage, QImageWriter


@dataclass(frozen=True)
class Pixels:
    """A picture with no file: a screenshot, or one copied from a web page."""

    content: bytes | QImage

    def encoded(self) -> bytes:
        """Slow for a large picture: call it on a thread."""
        if isinstance(self.content, bytes):
            return self.content
        buffer = QBuffer()
        QImageWriter(buffer, b"png").write(self.content)
        return bytes(buffer.data().data())


Incoming = Path | Pixels


def brings_attachments(data: QMimeData) -> bool:
    return bool(_files(data)) or _is_picture(data)


def attachments_in(data: QMimeData) -> list[Incoming]:
    """A web address is never fetched: it stays text."""
    if files := _files(data):
        return [*files]
    if not _is_picture(data):
        return []
    for kind in ("image/png", "image/jpeg"):
        if data.hasFormat(kind) and (content := bytes(data.data(kind).data())):
            return [Pixels(content)]
    return [Pixels(QImage(data.imageData()))]


def _files(data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]


def _is_picture(data: QMimeData) -> bool:
    """Office programs put a picture of the copied text beside it, and the text is what is meant."""
    if not data.hasImage():
        return False
    words = data.text().split()
    return not words or (len(words) == 1 and words[0].startswith(("http", "data:", "blob:")))
