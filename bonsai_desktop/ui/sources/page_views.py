"""One page with a passage marked: as it is drawn, or as text where a kind has no such pages."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QResizeEvent, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit, QScrollArea, QTextEdit, QWidget

from bonsai_desktop.documents.readers.document import Place
from bonsai_desktop.system.i18n import _
from bonsai_desktop.ui.common import theme

Span = tuple[int, int]

# A drawn page is white in either theme.
MARKER = "#FBE7A3"
PADDING = 2
ZOOM = 2


def boxes_of(span: Span, places: Sequence[Place]) -> list[QRectF]:
    """In shares of the page. Within a line, all letters count as equally wide."""
    boxes = []
    for place in places:
        start, end = max(span[0], place.start), min(span[1], place.end)
        if start < end:
            each = (place.right - place.left) / (place.end - place.start)
            left = place.left + each * (start - place.start)
            boxes.append(QRectF(left, place.top, each * (end - start), place.bottom - place.top))
    return boxes


class _Sheet(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.image = QImage()
        self.boxes: list[QRectF] = []

    def on_screen(self, box: QRectF) -> QRectF:
        width, height = self.width(), self.height()
        scaled = QRectF(
            box.x() * width, box.y() * height, box.width() * width, box.height() * height
        )
        return scaled.adjusted(-PADDING, -PADDING, PADDING, PADDING)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.drawImage(self.rect(), self.image)
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_Darken)
            for box in self.boxes:
                painter.fillRect(self.on_screen(box), QColor(MARKER))


class DrawnPage(QScrollArea):
    """As wide as the panel, or enlarged."""

    def __init__(self) -> None:
        super().__init__()
        self.sheet = _Sheet()
        self._image = QImage()
        self._zoom = 1
        self.setWidget(self.sheet)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)

    def show_page(self, image: QImage, boxes: list[QRectF], text: str) -> None:
        self._image, self.sheet.boxes = image, boxes
        self.setAccessibleDescription(text)
        self._fit()

    def enlarge(self, on: bool) -> None:
        self._zoom = ZOOM if on else 1
        self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        if self._image.isNull():
            return
        ratio, smooth = self.devicePixelRatioF(), Qt.TransformationMode.SmoothTransformation
        width = max(1, self.viewport().width() * self._zoom)
        self.sheet.image = self._image.scaledToWidth(round(width * ratio), smooth)
        self.sheet.resize(width, round(self.sheet.image.height() / ratio))
        self.sheet.update()
        first = self.sheet.on_screen(self.sheet.boxes[0]) if self.sheet.boxes else QRectF()
        self.verticalScrollBar().setValue(round(first.top() - self.viewport().height() / 3))
        self.horizontalScrollBar().setValue(round(first.left() - self.viewport().width() / 8))


class TextPage(QPlainTextEdit):
    def __init__(self) -> None:
        super().__init__(readOnly=True, placeholderText=_("Opening…"), tabChangesFocus=True)
        self.setTextInteractionFlags(
            self.textInteractionFlags() | Qt.TextInteractionFlag.TextSelectableByKeyboard
        )

    def show_page(self, text: str, span: Span) -> None:
        self.setPlainText(text)
        # Qt counts in UTF-16.
        start, end = (len(text[:at].encode("utf-16-le", "replace")) // 2 for at in span)
        cursor, mark = self.textCursor(), QTextEdit.ExtraSelection()
        cursor.setPosition(min(start, last := self.document().characterCount() - 1))
        self.setTextCursor(cursor)
        self.centerCursor()
        cursor.setPosition(min(end, last), QTextCursor.MoveMode.KeepAnchor)
        mark.cursor = cursor
        mark.format.setBackground(QColor(theme.colours().marker))
        self.setExtraSelections([mark])
