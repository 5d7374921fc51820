"""Bars and lines."""

import itertools
import math

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPen

from bonsai_desktop.system.i18n import _
from bonsai_desktop.tools.chart import Chart, ChartKind
from bonsai_desktop.ui.charts.canvas import CENTRE, LEFT, MOST_COLOURS, RIGHT, Canvas
from bonsai_desktop.ui.charts.numbers import Scale, written

LEGEND_ROWS = 3
# Of the room that a label has.
BAR_SHARE = 0.7
# How far down a label at 45 degrees reaches, for its length.
SLANT = math.sqrt(0.5)
NO_VALUE = "\N{EN DASH}"


class AxesPlot:
    def __init__(self, canvas: Canvas, chart: Chart) -> None:
        self._canvas, self._chart = canvas, chart
        self._labels, self._series = chart.labels, chart.series[:MOST_COLOURS]
        self._is_lines = chart.kind is ChartKind.LINES
        self._values = [value for each in self._series for value in each if value is not None]
        self._scale = Scale.around(self._values, from_zero=not self._is_lines)

    def paint(self, box: QRectF) -> None:
        canvas, count = self._canvas, len(self._labels)
        if len(self._series) > 1:
            box = box.adjusted(0, self._paint_legend(box), 0, 0)
        fits_lying = count * len(self._series) * (canvas.line - 3) <= box.height()
        if fits_lying and not self._is_lines and self._widest_label() > box.width() / count - 4:
            self._paint_lying(box)
        else:
            self._paint_upright(box)

    def _widest_label(self) -> float:
        # A sample is enough where only a few of them can be shown.
        return max(map(self._canvas.width, self._labels[:: 1 + len(self._labels) // 200]))

    def _widest_value(self) -> float:
        return max((self._canvas.width(written(value)) for value in self._values), default=0)

    def _paint_legend(self, box: QRectF) -> float:
        """Returns its height."""
        canvas, names = self._canvas, self._chart.headings[1 : 1 + len(self._series)]
        widest = max(map(canvas.width, names)) + canvas.line + 2 * canvas.gap
        columns = max(int(box.width() // widest), math.ceil(len(names) / LEGEND_ROWS))
        width = min(widest, box.width() / columns)
        for index, name in enumerate(names):
            row, column = divmod(index, columns)
            corner = box.topLeft() + QPointF(column * width, row * canvas.line)
            entry = QRectF(corner.x(), corner.y(), width - canvas.gap, canvas.line)
            canvas.key(entry, name, canvas.colour(index))
        height = math.ceil(len(names) / columns) * canvas.line
        if (total := len(self._chart.series)) > len(names):
            note = _("The first {shown} of {total} series").format(shown=len(names), total=total)
            canvas.write(
                QRectF(box.left(), box.top() + height, box.width(), canvas.line), note, LEFT
            )
            height += canvas.line
        return height + canvas.gap

    def _paint_upright(self, box: QRectF) -> None:
        canvas, count = self._canvas, len(self._labels)
        room = (
            box.width() / count * (1 if len(self._series) == 1 else BAR_SHARE / len(self._series))
        )
        # Where each bar can carry its number, an axis would only repeat them.
        numbered = not self._is_lines and room > canvas.gap and self._widest_value() + 2 <= room
        plot = box.adjusted(0, canvas.line if numbered else canvas.line / 2, 0, -canvas.line - 2)
        # A bar's name cannot be guessed from those beside it, so all are shown if possible.
        slot = box.width() / count
        slanted = (
            not self._is_lines and canvas.line * 1.2 <= slot < self._widest_label() + canvas.gap
        )
        depth = min(self._widest_label() * SLANT + canvas.line, box.height() * 0.4)
        if slanted:
            plot.setBottom(box.bottom() - depth)
        if numbered:
            self._scale = self._scale.tight(self._values)
            plot.adjust(0, 0, 0, -canvas.line if self._scale.ticks[0] < 0 else 0)
        else:
            plot = self._paint_axis(plot)
        slot = plot.width() / count
        for index in range(count):
            canvas.places[index] = QRectF(plot.left() + index * slot, box.top(), slot, box.height())
        if self._is_lines:
            self._paint_lines(plot)
        else:
            self._paint_bars(plot, numbered)
        if slanted:
            self._paint_slanted_labels(box, depth)
        else:
            self._paint_labels(box, slot)

    def _height_of(self, value: float, plot: QRectF) -> float:
        return plot.bottom() - self._scale.share(value) * plot.height()

    def _paint_axis(self, plot: QRectF) -> QRectF:
        """Returns the room beside it."""
        canvas = self._canvas
        texts = {tick: written(tick, exact=True) for tick in self._scale.ticks}
        width = min(max(map(canvas.width, texts.values())), plot.width() / 2)
        beside = plot.adjusted(width + canvas.gap, 0, 0, 0)
        for tick, text in texts.items():
            y = round(self._height_of(tick, plot)) + 0.5
            canvas.write(QRectF(plot.left(), y - canvas.line / 2, width, canvas.line), text, RIGHT)
            canvas.painter.setPen(QColor(canvas.colours.line if tick else canvas.colours.unrelated))
            canvas.painter.drawLine(QLineF(beside.left(), y, beside.right(), y))
        return beside

    def _paint_bars(self, plot: QRectF, numbered: bool) -> None:
        canvas, zero = self._canvas, self._height_of(0, plot)
        slot = plot.width() / len(self._labels)
        width = min(slot * BAR_SHARE / len(self._series), canvas.line * 5)
        if numbered and self._scale.ticks[0] < 0:
            canvas.painter.setPen(QColor(canvas.colours.unrelated))
            canvas.painter.drawLine(QLineF(plot.left(), zero, plot.right(), zero))
        for number, values in enumerate(self._series):
            colour, offset = canvas.colour(number), (number - len(self._series) / 2) * width
            for index, value in enumerate(values):
                left, end = (
                    canvas.places[index].center().x() + offset,
                    self._height_of(value or 0, plot),
                )
                if value is not None:
                    # Never too thin or too low to be seen.
                    size = max(1, width - (len(self._series) > 1)), max(1, abs(zero - end))
                    canvas.block(QRectF(left, min(zero, end), *size), colour)
                if numbered:
                    top = end if (value or 0) < 0 else end - canvas.line
                    place = QRectF(left + width / 2 - slot / 2, top, slot, canvas.line)
                    canvas.write(place, NO_VALUE if value is None else written(value), CENTRE)

    def _paint_lines(self, plot: QRectF) -> None:
        canvas, painter = self._canvas, self._canvas.painter
        has_dots = plot.width() / len(self._labels) >= canvas.line
        for number, values in enumerate(self._series):
            points = [
                None
                if value is None
                else QPointF(canvas.places[index].center().x(), self._height_of(value, plot))
                for index, value in enumerate(values)
            ]
            pen = QPen(canvas.colour(number), canvas.line / 8, c=Qt.PenCapStyle.RoundCap)
            dot = QPen(canvas.colour(number), canvas.line / 3, c=Qt.PenCapStyle.RoundCap)
            # A missing value breaks the line.
            for is_gap, group in itertools.groupby(points, lambda point: point is None):
                run = [point for point in group if point is not None]
                painter.setPen(pen)
                # One long polyline that crosses itself takes Qt seconds.
                for start, end in itertools.pairwise(run):
                    painter.drawLine(start, end)
                if not is_gap and (has_dots or len(run) == 1):
                    painter.setPen(dot)
                    painter.drawPoints(run)

    def _paint_labels(self, box: QRectF, slot: float) -> None:
        """Every one if they fit, and else every second, third and so on."""
        canvas = self._canvas
        wanted = min(self._widest_label(), canvas.line * 5) + canvas.gap
        step = math.ceil(wanted / slot)
        for index in range(step // 2, len(self._labels), step):
            middle = canvas.places[index].center().x()
            half = min((slot * step - canvas.gap) / 2, box.right() - middle, middle - box.left())
            if step == 1 or 2 * half + 1 >= wanted - canvas.gap:
                place = QRectF(middle - half, box.bottom() - canvas.line, 2 * half, canvas.line)
                canvas.write(place, self._labels[index], CENTRE)

    def _paint_slanted_labels(self, box: QRectF, depth: float) -> None:
        canvas, painter = self._canvas, self._canvas.painter
        for index, label in enumerate(self._labels):
            middle = canvas.places[index].center().x()
            length = min(depth - canvas.line * 0.8, middle - box.left()) / SLANT
            painter.save()
            painter.translate(middle, box.bottom() - depth + canvas.gap)
            painter.rotate(-45)
            canvas.write(QRectF(-length, -canvas.line / 2, length, canvas.line), label, RIGHT)
            painter.restore()

    def _paint_lying(self, box: QRectF) -> None:
        """Long labels are read best beside their bars."""
        canvas, share = self._canvas, self._scale.tight(self._values).share
        names = min(self._widest_label(), box.width() * 0.4)
        numbers = min(max(self._widest_value(), canvas.line), box.width() * 0.35)
        plot = box.adjusted(names + canvas.gap, 0, -numbers - canvas.gap, 0)
        slot = min(box.height() / len(self._labels), canvas.line * (len(self._series) + 1))
        each = min(slot / len(self._series), canvas.line * 1.2)
        zero = plot.left() + share(0) * plot.width()
        for index, label in enumerate(self._labels):
            place = canvas.places[index] = QRectF(
                box.left(), box.top() + index * slot, box.width(), slot
            )
            canvas.write(QRectF(box.left(), place.top(), names, slot), label, RIGHT)
            for number, values in enumerate(self._series):
                top = place.center().y() + (number - len(self._series) / 2) * each
                end = plot.left() + share(values[index] or 0) * plot.width()
                text = NO_VALUE
                if (value := values[index]) is not None:
                    bar = QRectF(min(zero, end), top + 2, max(1, abs(end - zero)), each - 4)
                    canvas.block(bar, canvas.colour(number))
                    text = written(value)
                canvas.write(QRectF(max(zero, end) + canvas.gap, top, numbers, each), text, LEFT)
