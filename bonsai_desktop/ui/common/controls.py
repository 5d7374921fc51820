"""Qt's controls as the pages want them: a switch, a slider and a search box."""

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QCheckBox, QLineEdit, QSizePolicy, QSlider

from bonsai_desktop.ui.common import theme

# With room around it for the focus ring.
WIDTH, HEIGHT, RING = 46, 28, 3


class Switch(QCheckBox):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        return QSize(theme.px(WIDTH), theme.px(HEIGHT))

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def hitButton(self, point: QPoint) -> bool:
        return self.rect().contains(point)

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, whole, ring = theme.colours(), QRectF(self.rect()), theme.px(RING)
        track = whole.adjusted(ring, ring, -ring, -ring)
        radius, is_on = track.height() / 2, self.isChecked()
        knob = QPointF(
            track.right() - radius if is_on != self.isRightToLeft() else track.left() + radius,
            track.center().y(),
        )
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setOpacity(1 if self.isEnabled() else 0.4)
            if self.hasFocus():
                painter.setPen(QPen(QColor(colours.text), 1, Qt.PenStyle.DashLine))
                painter.drawRoundedRect(whole.adjusted(1, 1, -1, -1), radius + ring, radius + ring)
            painter.setPen(QColor(colours.accent if is_on else colours.quiet))
            painter.setBrush(QColor(colours.accent if is_on else colours.card))
            painter.drawRoundedRect(track, radius, radius)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colours.on_accent if is_on else colours.quiet))
            painter.drawEllipse(knob, radius * 0.65, radius * 0.65)


class Slider(QSlider):
    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)

    def wheelEvent(self, event: QEvent) -> None:
        event.ignore()


class SearchBox(QLineEdit):
    """Wide enough for its invitation, at any text size and in any language."""

    def __init__(self, invitation: str) -> None:
        super().__init__(placeholderText=invitation, clearButtonEnabled=True)
        self.setAccessibleName(invitation)

    def sizeHint(self) -> QSize:
        width = self.fontMetrics().horizontalAdvance(self.placeholderText()) + 56
        return QSize(width, super().sizeHint().height())
