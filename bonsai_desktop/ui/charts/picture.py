"""A chart as a picture."""

from PySide6.QtCore import QBuffer, QRectF, QSize
from PySide6.QtGui import QColor, QFont, QGuiApplication, QImage, QPainter

from bonsai_desktop.tools.chart import Chart
from bonsai_desktop.ui.charts.axes import AxesPlot
from bonsai_desktop.ui.charts.canvas import LEFT, Canvas
from bonsai_desktop.ui.charts.shares import paint_shares, shares_of
from bonsai_desktop.ui.charts.words import title_of
from bonsai_desktop.ui.common.theme import Colours

TEXT_SIZE = 13
MARGIN = 16


def chart_image(
    chart: Chart, colours: Colours, width: int = 720, height: int = 300, scale: float = 2
) -> QImage:
    """With its title, for a file or for paper. It has `scale` pixels to each of the size."""
    image = _blank(QSize(width, height), scale, colours)
    box = QRectF(MARGIN, MARGIN, width - 2 * MARGIN, height - 2 * MARGIN)
    with QPainter(image) as painter:
        painter.setFont(_font(TEXT_SIZE + 1, QFont.Weight.DemiBold))
        heading = Canvas(painter, colours)
        place = QRectF(MARGIN, MARGIN, box.width(), heading.line)
        heading.write(place, title_of(chart), LEFT, colours.text)
        _paint(painter, box.adjusted(0, heading.line * 1.5, 0, 0), chart, colours, TEXT_SIZE)
    return image


def plot_image(
    chart: Chart, colours: Colours, size: QSize, scale: float, text_size: int
) -> tuple[QImage, dict[int, QRectF]]:
    """Without a title. Also returns where each label's values are."""
    image = _blank(size, scale, colours)
    with QPainter(image) as painter:
        box = QRectF(0, 0, size.width(), size.height())
        return image, _paint(painter, box, chart, colours, text_size)


def as_png(image: QImage) -> bytes:
    buffer = QBuffer()
    # The stubs ask for bytes, and the binding for a string.
    image.save(buffer, "PNG")  # type: ignore[call-overload]
    return bytes(buffer.data().data())


def _paint(
    painter: QPainter, box: QRectF, chart: Chart, colours: Colours, text_size: int
) -> dict[int, QRectF]:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setFont(_font(text_size))
    canvas = Canvas(painter, colours)
    if shares := shares_of(chart):
        paint_shares(canvas, box, chart, shares)
    else:
        AxesPlot(canvas, chart).paint(box)
    return canvas.places


def _blank(size: QSize, scale: float, colours: Colours) -> QImage:
    # With an alpha channel text is smoothed in grey, which suits paper and other screens.
    image = QImage(size * scale, QImage.Format.Format_ARGB32_Premultiplied)
    image.setDevicePixelRatio(scale)
    image.fill(QColor(colours.card))
    return image


def _font(size: int, weight: QFont.Weight = QFont.Weight.Normal) -> QFont:
    font = QGuiApplication.font()
    font.setPixelSize(size)
    font.setWeight(weight)
    return font
