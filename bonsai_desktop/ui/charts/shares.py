"""Shares of a whole, as a ring."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPen

from bonsai_desktop.system.i18n import _
from bonsai_desktop.tools.chart import Chart, ChartKind
from bonsai_desktop.ui.charts.canvas import MOST_COLOURS, RIGHT, Canvas
from bonsai_desktop.ui.charts.numbers import percent, written

# Qt counts sixteenths of a degree, against the clock from three.
TURN, TOP = 360 * 16, 90 * 16
HOLE = 0.55


def shares_of(chart: Chart) -> list[float] | None:
    """None where the values are no parts of one whole, and are drawn as bars."""
    if chart.kind is not ChartKind.SHARES or len(chart.series) != 1:
        return None
    values = [value or 0 for value in chart.series[0]]
    if min(values) < 0 or not (largest := max(values)):
        return None
    total = sum(value / largest for value in values)
    return [value / largest / total for value in values]


def paint_shares(canvas: Canvas, box: QRectF, chart: Chart, shares: list[float]) -> None:
    painter, values = canvas.painter, chart.series[0]
    order = sorted(range(len(shares)), key=lambda index: -shares[index])
    room = min(MOST_COLOURS, int(box.height() // canvas.line))
    shown = order if len(order) <= room else order[: room - 1]
    slices = [(chart.labels[i], shares[i], canvas.colour(n)) for n, i in enumerate(shown)]
    amounts = ["" if (value := values[i]) is None else written(value) for i in shown]
    if rest := order[len(shown) :]:
        name = _("{count} others").format(count=written(len(rest)))
        slices.append((name, sum(shares[i] for i in rest), QColor(canvas.colours.unrelated)))

    size, space = min(box.height(), box.width() * 0.33), 3 * canvas.gap
    percents = canvas.width(percent(0.999)) + canvas.gap
    numbers = max(map(canvas.width, amounts)) + space
    names = max(canvas.width(name) for name, _share, _colour in slices) + canvas.line + 1
    left_over = box.width() - size - space - percents
    numbers = numbers if left_over - numbers >= min(names, canvas.line * 7) else 0
    names = min(names, left_over - numbers)
    left = box.left() + (left_over - names - numbers) / 2
    ring = QRectF(left, box.center().y() - size / 2, size, size)
    height = min(box.height() / len(slices), canvas.line * 1.4)
    top, done = box.center().y() - height * len(slices) / 2, 0.0
    for number, (name, share, colour) in enumerate(slices):
        is_cut = 0.005 < share < 1
        painter.setPen(QPen(QColor(canvas.colours.card), 1.5) if is_cut else Qt.PenStyle.NoPen)
        painter.setBrush(colour)
        painter.drawPie(ring, round(TOP - done * TURN), -round(share * TURN))
        done += share
        entry = QRectF(ring.right() + space, top + number * height, names, height)
        canvas.key(entry, name, colour)
        whole = entry.adjusted(0, 0, numbers + percents, 0)
        canvas.write(whole, percent(share), RIGHT, canvas.colours.text)
        if number < len(shown):
            canvas.places[shown[number]] = whole
            if numbers:
                canvas.write(entry.adjusted(0, 0, numbers, 0), amounts[number], RIGHT)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(canvas.colours.card))
    painter.drawEllipse(ring.center(), size * HOLE / 2, size * HOLE / 2)
