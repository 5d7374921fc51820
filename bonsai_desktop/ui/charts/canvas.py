"""What every kind of chart is painted with."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter

from bonsai_desktop.ui.common.theme import Colours

LEFT = Qt.AlignmentFlag.AlignLeft
CENTRE = Qt.AlignmentFlag.AlignHCenter
RIGHT = Qt.AlignmentFlag.AlignRight
# More cannot be told apart.
MOST_COLOURS = 10
LONGEST_LABEL = 200


class Canvas:
    def __init__(self, painter: QPainter, colours: Colours) -> None:
        self.painter, self.colours = painter, colours
        self._metrics = QFontMetricsF(painter.font())
        self.line = self._metrics.height() + 2
        self.gap = self.line / 3
        # Where each label's values are, by its index, for the tool tip.
        self.places: dict[int, QRectF] = {}

    def colour(self, index: int) -> QColor:
        now = self.colours
        hues = (now.accent, now.blue, now.warning, now.purple, now.quiet)
        colour = QColor(hues[index % len(hues)])
        if index >= len(hues):
            colour.setAlphaF(0.5)
        return colour

    def width(self, text: str) -> float:
        return self._metrics.horizontalAdvance(one_line(text)) + 1

    def write(self, box: QRectF, text: str, side: Qt.AlignmentFlag, colour: str = "") -> None:
        """Shortened in the middle, since long labels often differ only at their ends."""
        shown = self._metrics.elidedText(one_line(text), Qt.TextElideMode.ElideMiddle, box.width())
        self.painter.setPen(QColor(colour or self.colours.quiet))
        flags = side | Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignAbsolute
        self.painter.drawText(box, flags | Qt.TextFlag.TextDontClip, shown)

    def block(self, box: QRectF, colour: QColor) -> None:
        radius = min(3.0, box.width() / 4, box.height() / 4)
        self.painter.setPen(Qt.PenStyle.NoPen)
        self.painter.setBrush(colour)
        self.painter.drawRoundedRect(box, radius, radius)

    def key(self, box: QRectF, text: str, colour: QColor) -> None:
        """An entry of a legend. Its patch of colour takes the width of a line's height."""
        side = self.line * 0.6
        self.block(QRectF(box.left(), box.center().y() - side / 2, side, side), colour)
        self.write(box.adjusted(self.line, 0, 0, 0), text, LEFT, self.colours.text)


def one_line(text: str) -> str:
    return " ".join(text[:LONGEST_LABEL].split())
