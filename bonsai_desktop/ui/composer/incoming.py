"""What a drop or a paste brings."""

import base64
import contextlib
import time
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QBuffer, QMimeData
from PySide6.QtGui import QImage, QImageWriter

from bonsai_desktop.system.i18n import _

# Characters: about three pages.
LONG_PASTE = 8_000
# How browsers hand over the file of a dragged picture, so that it need not be fetched.
_CARRIED = (
    "image/",
    "application/octet-stream",
    'application/x-qt-windows-mime;value="FileContents"',
)


@dataclass(frozen=True)
class Pasted:
    """What has no file: a screenshot, a picture from a web page, or a long text."""

    content: bytes | QImage | str
    name: str

    def encoded(self) -> bytes:
        """Slow for a large picture: call it on a thread."""
        if isinstance(self.content, bytes):
            return self.content
        assert isinstance(self.content, QImage)
        buffer = QBuffer()
        QImageWriter(buffer, b"png").write(self.content)
        return bytes(buffer.data().data())


Incoming = Path | Pasted


def brings_attachments(data: QMimeData) -> bool:
    return bool(_files(data)) or _is_picture(data) or len(data.text()) >= LONG_PASTE


def attachments_in(data: QMimeData) -> list[Incoming]:
    """A web address is never fetched: it stays text."""
    if files := _files(data):
        return [*files]
    now = time.strftime("%H.%M.%S")
    if _is_picture(data) and (picture := _picture(data)):
        return [Pasted(picture, _("Pasted picture {time}").format(time=now))]
    if len(text := data.text()) >= LONG_PASTE:
        return [Pasted(text, _("Pasted text {time}").format(time=now) + ".txt")]
    return []


def _files(data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]


def _is_picture(data: QMimeData) -> bool:
    """Office programs put a picture of the copied text beside it, and the text is what is meant."""
    words = data.text().split(maxsplit=1)
    if words and (len(words) > 1 or not words[0].startswith(("http", "data:", "blob:"))):
        return False
    # A dragged link carries a file too: a shortcut to its address.
    carried = "<img" in data.html() and any(kind.startswith(_CARRIED) for kind in data.formats())
    return data.hasImage() or carried or data.text().startswith("data:image/")


def _picture(data: QMimeData) -> bytes | QImage:
    for kind in ("image/png", "image/jpeg"):
        if data.hasFormat(kind) and (content := bytes(data.data(kind).data())):
            return content
    if data.hasImage():
        return QImage(data.imageData())
    if data.text().startswith("data:image/"):
        with contextlib.suppress(ValueError):
            return base64.b64decode(data.text().partition(";base64,")[2])
    kinds = (kind for kind in data.formats() if kind.startswith(_CARRIED))
    return bytes(data.data(next(kinds, "")).data())
