"""Freezes every screen, and lets the person drag over a part of one."""

import asyncio
from collections.abc import Callable

from PySide6.QtCore import QMargins, QPointF, QRectF, Qt
from PySide6.QtGui import (
    QCloseEvent,
    QColor,
    QCursor,
    QGuiApplication,
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QPixmap,
    QRegion,
    QScreen,
)
from PySide6.QtWidgets import QWidget

from bonsai_desktop.system.desktop.screenshot import no_picture
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.widgets import Label, column, frame, row

# A smaller drag is a click that slipped.
SMALLEST = 6
SHADE = QColor(0, 0, 0, 110)


async def choose_region() -> QImage | None:
    """In the screen's own pixels. None if the person cancels."""
    chosen: asyncio.Future[QImage | None] = asyncio.get_running_loop().create_future()

    def finish(picture: QImage | None) -> None:
        if not chosen.done():
            chosen.set_result(picture)

    pictures = {screen: screen.grabWindow(0) for screen in QGuiApplication.screens()}
    if any(picture.isNull() for picture in pictures.values()):
        raise no_picture("QScreen.grabWindow")
    overlays = {screen: Overlay(screen, picture, finish) for screen, picture in pictures.items()}
    try:
        for overlay in overlays.values():
            overlay.show()
        pointed_at = QGuiApplication.screenAt(QCursor.pos()) or QGuiApplication.primaryScreen()
        overlays[pointed_at].activateWindow()
        return await chosen
    finally:
        for overlay in overlays.values():
            overlay.hide()
            overlay.deleteLater()


class Overlay(QWidget):
    """Covers one screen with its picture."""

    def __init__(
        self, screen: QScreen, picture: QPixmap, finish: Callable[[QImage | None], None]
    ) -> None:
        kind = Qt.WindowType
        # A window manager would keep it clear of the task bar.
        flags = kind.FramelessWindowHint | kind.WindowStaysOnTopHint | kind.BypassWindowManagerHint
        super().__init__(None, kind.Tool | flags)
        self._picture, self._finish = picture, finish
        self._start: QPointF | None = None
        self._region = QRectF()
        words = _("Drag over a part of the screen. Enter takes all of it, and Esc cancels.")
        self._hint = frame("info", row(Label(words, wrap=True), margins=(16, 10, 16, 10)))
        self._hint.setFixedWidth(min(theme.px(540), screen.geometry().width() - 48))
        self.setLayout(column(row(None, self._hint, None), None, margins=(0, 24, 0, 0)))
        self.setAccessibleName(words)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setScreen(screen)
        self.setGeometry(screen.geometry())
        screen.geometryChanged.connect(self.close)
        screen.destroyed.connect(self.close)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() is Qt.MouseButton.LeftButton:
            self._start = event.position()
            self._hint.hide()
            self.activateWindow()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._start is not None:
            self._select(QRectF(self._start, event.position()).normalized() & QRectF(self.rect()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)
        if event.button() is not Qt.MouseButton.LeftButton:
            self._finish(None)
        elif min(self._region.width(), self._region.height()) >= SMALLEST:
            self._finish(self._cut(self._region))
        else:
            self._start = None
            self._select(QRectF())
            self._hint.show()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._finish(None)
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and not event.isAutoRepeat():
            self._finish(self._cut(QRectF(self.rect())))

    def closeEvent(self, event: QCloseEvent) -> None:
        self._finish(None)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.drawPixmap(self.rect(), self._picture)
            painter.setClipRegion(QRegion(self.rect()) - QRegion(self._region.toRect()))
            painter.fillRect(self.rect(), SHADE)
            if self._region.isValid():
                painter.setPen(QPen(QColor(theme.colours().accent), 4))
                painter.drawRect(self._region)

    def _select(self, region: QRectF) -> None:
        changed, self._region = self._region | region, region
        self.update(changed.toAlignedRect() + QMargins(4, 4, 4, 4))

    def _cut(self, region: QRectF) -> QImage:
        ratio = self._picture.width() / self.width()
        pixels = QRectF(region.topLeft() * ratio, region.size() * ratio).toRect()
        return self._picture.copy(pixels).toImage()
