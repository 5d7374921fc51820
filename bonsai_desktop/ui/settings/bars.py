"""A bar of labelled parts."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPaintEvent
from PySide6.QtWidgets import QWidget

from bonsai_desktop.ui.common import theme
from bonsai_desktop.ui.common.mirroring import visual
from bonsai_desktop.ui.common.widgets import set_tip

# Label, amount, and the name of a theme colour.
Part = tuple[str, float, str]


class Bar(QWidget):
    """A bar of coloured shares."""

    def __init__(self) -> None:
        super().__init__()
        self.parts: Sequence[Part] = ()
        self._total = 1.0
        self.setFixedHeight(theme.px(30))

    def show_parts(self, parts: Sequence[Part], total: float, description: str) -> None:
        self.parts, self._total = parts, max(total, sum(part[1] for part in parts), 1e-9)
        self.setAccessibleName(description)
        set_tip(self, description)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, outline, left = theme.colours(), QPainterPath(), 0.0
        outline.addRoundedRect(QRectF(self.rect()), 6, 6)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillPath(outline, QColor(colours.hover))
            painter.setFont(theme.font(12))
            for label, amount, colour in self.parts:
                box, shape = (
                    QRectF(left, 0, self.width() * amount / self._total, self.height()),
                    QPainterPath(),
                )
                left, box = box.right(), visual(box, QRectF(self.rect()))
                shape.addRect(box)
                painter.setPen(QColor(colours.text if colour == "unrelated" else colours.on_accent))
                painter.fillPath(outline.intersected(shape), QColor(getattr(colours, colour)))
                if painter.fontMetrics().horizontalAdvance(label) + 12 <= box.width():
                    painter.drawText(
                        box.adjusted(8, 0, -4, 0), Qt.AlignmentFlag.AlignVCenter, label
                    )
