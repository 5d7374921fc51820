"""Rows that rearrange themselves in a narrow window, or with large text."""

from PySide6.QtCore import QEvent, QPoint, QRect, QSize
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QFrame, QLabel, QWidget

from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.mirroring import visual
from bonsai_desktop.ui.common.widgets import Item, Margins, row

NARROWEST_WORDS = 220


class WordsAndControls(QFrame):
    """The controls are at the right, or under the words when they would squeeze them."""

    def __init__(self, words: Item, *controls: Item, margins: Margins = (0, 0, 0, 0)) -> None:
        super().__init__()
        self._controls = row(*controls, None)
        self._layout = row(words, self._controls, spacing=12, margins=margins)
        self._layout.setStretch(0, 1)
        self.setLayout(self._layout)
        # Or the width side by side would be the least that it can have.
        self.setMinimumWidth(1)

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.LayoutRequest):
            self._arrange()
        return super().event(event)

    def _arrange(self) -> None:
        items = (self._controls.itemAt(index) for index in range(self._controls.count()))
        widths = [item.sizeHint().width() for item in items if item and not item.isEmpty()]
        needed = sum(widths) + self._controls.spacing() * (len(widths) - 1)
        margins = self._layout.contentsMargins()
        left_over = self.contentsRect().width() - margins.left() - margins.right() - needed
        across, down = QBoxLayout.Direction.LeftToRight, QBoxLayout.Direction.TopToBottom
        self._layout.setDirection(down if left_over < theme.px(NARROWEST_WORDS) else across)
        self._controls.setDirection(down if left_over < 0 else across)


class TwoEnds(QFrame):
    """One widget at the left and the rest at the right, or under it if that would cut any."""

    def __init__(self, first: QWidget, *rest: QWidget) -> None:
        super().__init__()
        self._parts = (first, *rest)
        self._layout = row(row(first, None), row(None, *rest))
        self.setLayout(self._layout)
        self.setMinimumWidth(1)

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.LayoutRequest):
            gap = self._layout.spacing()
            fits = sum(part.sizeHint().width() + gap for part in self._parts) - gap <= self.width()
            across, down = QBoxLayout.Direction.LeftToRight, QBoxLayout.Direction.TopToBottom
            self._layout.setDirection(across if fits else down)
        return super().event(event)


class WrappingRow(QFrame):
    """Widgets from left to right, in as many lines as it takes."""

    def __init__(self, *parts: QWidget, gap: int = 6) -> None:
        super().__init__()
        self._parts, self._gap = parts, gap
        for part in parts:
            part.setParent(self)

    def hasHeightForWidth(self) -> bool:
        return True

    def heightForWidth(self, width: int) -> int:
        return max((place.bottom() + 1 for place in self._places(width)), default=0)

    def sizeHint(self) -> QSize:
        width = sum(_unwrapped_width(part) + self._gap for part in self._parts)
        return QSize(width, self.heightForWidth(width))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def event(self, event: QEvent) -> bool:
        if event.type() is QEvent.Type.LayoutRequest:
            self.updateGeometry()
            self._arrange()
        return super().event(event)

    def _arrange(self) -> None:
        for part, place in zip(self._parts, self._places(self.width()), strict=True):
            part.setGeometry(visual(place, self.rect()))

    def _places(self, width: int) -> list[QRect]:
        sizes = [_size_within(part, width) for part in self._parts]
        lines: list[list[QSize]] = []
        left = 0
        for size in sizes:
            if not lines or left + size.width() > width:
                lines.append([])
                left = 0
            lines[-1].append(size)
            left += size.width() + self._gap
        places, top = [], 0
        for line in lines:
            left, height = 0, max(size.height() for size in line)
            for size in line:
                places.append(QRect(QPoint(left, top + (height - size.height()) // 2), size))
                left += size.width() + self._gap
            top += height + self._gap
        return places


def _size_within(part: QWidget, width: int) -> QSize:
    width = min(width, _unwrapped_width(part))
    wraps = part.hasHeightForWidth()
    return QSize(width, part.heightForWidth(width) if wraps else part.sizeHint().height())


def _unwrapped_width(part: QWidget) -> int:
    part.ensurePolished()
    if isinstance(part, QLabel) and part.wordWrap():
        # Its own hint is for a block of several lines.
        return part.fontMetrics().horizontalAdvance(part.text()) + 2
    return part.sizeHint().width()
