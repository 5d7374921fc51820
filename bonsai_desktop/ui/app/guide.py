"""Help, Guide: the guide and its pictures, from inside the app."""

import asyncio
import re

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QImage, QResizeEvent, QTextCursor, QTextDocument
from PySide6.QtWidgets import QDialog, QLayout, QTextBrowser, QWidget

from bonsai_desktop.system.i18n import _
from bonsai_desktop.system.resources import guide
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.context import Context
from bonsai_desktop.ui.common.dialogs import open_dialog
from bonsai_desktop.ui.common.widgets import Button, column, row

_PICTURE = re.compile(r"!\[[^]]*]\(([^)]+)\)")
# They lead to the rest of the manual, which is not inside.
_LINK = re.compile(r"(?<!!)\[([^]]*)]\([^)]+\)")
MARGIN = 20


class GuideView(QTextBrowser):
    def __init__(self) -> None:
        super().__init__()
        self.setTabChangesFocus(True)
        self.setAccessibleName(_("Guide"))
        self.setProperty("kind", "guide")
        self._pictures: dict[str, QImage] = {}

    def show_guide(self, text: str, pictures: dict[str, QImage]) -> None:
        self._pictures = pictures
        self.document().setDocumentMargin(MARGIN)
        self.document().setMarkdown(text)
        block = self.document().begin()
        while block.isValid():
            cursor, shape = QTextCursor(block), block.blockFormat()
            shape.setTopMargin(theme.px(24 if shape.headingLevel() > 1 else 4))
            shape.setBottomMargin(theme.px(4 if block.textList() or cursor.currentTable() else 10))
            cursor.setBlockFormat(shape)
            block = block.next()
        self._fit_pictures()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_pictures()

    def _fit_pictures(self) -> None:
        document, room = self.document(), max(100, self.viewport().width() - 2 * MARGIN)
        for name, picture in self._pictures.items():
            width = min(picture.width(), round(room * self.devicePixelRatio()))
            fitted = picture.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
            fitted.setDevicePixelRatio(max(1, width / room))
            document.addResource(QTextDocument.ResourceType.ImageResource, QUrl(name), fitted)
        document.markContentsDirty(0, document.characterCount())


def show_guide(window: QWidget, context: Context) -> None:
    view = GuideView()

    def build(dialog: QDialog) -> QLayout:
        dialog.resize(min(theme.px(theme.COLUMN), window.width() - 40), window.height() - 60)
        close = row(None, Button(_("Close"), dialog.accept), margins=(12, 0, 12, 12))
        return column(view, close)

    async def fill() -> None:
        view.show_guide(*await asyncio.to_thread(_read))

    dialog, reading = open_dialog(window, _("Guide"), build), context.tasks.start(fill())
    dialog.finished.connect(lambda: reading.cancel())


def _read() -> tuple[str, dict[str, QImage]]:
    text = guide().read_text(encoding="utf-8")
    pictures = {name: QImage(str(guide().parent / name)) for name in _PICTURE.findall(text)}
    return _LINK.sub(r"\1", text), pictures
