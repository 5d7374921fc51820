"""A picture on screen, loaded and decoded off the interface thread."""

import asyncio

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QBrush, QColor, QImage, QKeyEvent, QPainter, QPaintEvent, QPen, QTransform
from PySide6.QtWidgets import QAbstractButton
from shiboken6 import isValid

from bonsai_desktop.documents.attachment import Attachment
from bonsai_desktop.documents.attachments import THUMBNAIL, Attachments
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.tasks import Tasks
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.icons import icon
from bonsai_desktop.ui.common.widgets import set_tip

CORNER = 8


class Thumbnail(QAbstractButton):
    """Fills its size, cropping what is over. Shows a placeholder until the picture is there."""

    def __init__(self, name: str, size: QSize) -> None:
        super().__init__()
        self.image: QImage | None = None
        self.setFixedSize(size)
        self.setAccessibleName(name)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        set_tip(self, name)

    def show_image(self, image: QImage) -> None:
        size = self.size() * self.devicePixelRatioF()
        fill = Qt.AspectRatioMode.KeepAspectRatioByExpanding
        self.image = image.scaled(size, fill, Qt.TransformationMode.SmoothTransformation)
        self.update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.click()
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, area = theme.colours(), QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5)
        brush = QBrush(QColor(colours.sidebar))
        if image := self.image:
            scale = max(self.width() / image.width(), self.height() / image.height())
            left = (self.width() - image.width() * scale) / 2
            top = (self.height() - image.height() * scale) / 2
            brush = QBrush(image)
            brush.setTransform(QTransform(scale, 0, 0, scale, left, top))
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(
                QPen(QColor(colours.accent), 3) if self.hasFocus() else QColor(colours.line)
            )
            painter.setBrush(brush)
            painter.drawRoundedRect(area, CORNER, CORNER)
            if not self.image:
                middle = self.rect().center()
                icon("image", colours.quiet).paint(painter, middle.x() - 8, middle.y() - 8, 18, 18)


class PictureLoader:
    def __init__(self, attachments: Attachments, tasks: Tasks) -> None:
        self._attachments = attachments
        self._tasks = tasks

    def fill(self, thumbnail: Thumbnail, attachment: Attachment) -> None:
        self._tasks.start(self._fill(thumbnail, attachment))

    async def _fill(self, thumbnail: Thumbnail, attachment: Attachment) -> None:
        try:
            data = await self._attachments.picture(attachment, THUMBNAIL)
        except BonsaiError as problem:
            if isValid(thumbnail):
                set_tip(thumbnail, problem.what)
            return
        image = await asyncio.to_thread(QImage.fromData, data)
        if isValid(thumbnail) and not image.isNull():
            thumbnail.show_image(image)
