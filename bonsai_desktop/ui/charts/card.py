"""A chart in a reply, with the buttons that take it elsewhere."""

import asyncio
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

from PySide6.QtCore import QEvent, QLocale, QRectF, QSize, Qt
from PySide6.QtGui import QHelpEvent, QImage, QKeyEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QFrame, QToolTip, QWidget

from bonsai_desktop.system.files import write_atomically
from bonsai_desktop.system.i18n import _
from bonsai_desktop.tools.chart import Chart
from bonsai_desktop.ui.charts import picture, table, words
from bonsai_desktop.ui.common import dialogs, theme
from bonsai_desktop.ui.common.accessibility import announce
from bonsai_desktop.ui.common.mirroring import drop_menu
from bonsai_desktop.ui.common.widgets import (
    Button,
    ElidedLabel,
    add_item,
    column,
    copy_button,
    icon_button,
    plain_tip,
    popup_menu,
    row,
)

HEIGHT = 260
NARROWEST_TITLE = 120
MARGINS = (16, 10, 16, 14)

Start = Callable[[Coroutine[Any, Any, object]], object]


class ChartCard(QFrame):
    """Its height depends on the text size alone."""

    def __init__(self, chart: Chart, context_start: Start) -> None:
        super().__init__()
        self.chart, self._start = chart, context_start
        self.setProperty("kind", "card")
        self.setAccessibleName(words.title_of(chart))
        self.plot = Plot(chart)
        self._saves = {
            _("Save as picture"): self._save_picture,
            _("Save as spreadsheet"): self._save_spreadsheet,
        }
        self._copy = copy_button(
            _("Copy"), lambda: table.as_text(chart, QLocale.system().decimalPoint())
        )
        self._buttons = [Button(label, action, "quiet") for label, action in self._saves.items()]
        # In their place, where there is no room for them.
        self._more = icon_button("ellipsis", _("Save the chart"), self._show_menu)
        title = ElidedLabel(words.title_of(chart), "strong")
        heading = row(title, self._copy, *self._buttons, self._more, spacing=0)
        heading.setStretch(0, 1)
        layout = column(heading, self.plot, spacing=6, margins=MARGINS)
        layout.setStretch(1, 1)
        layout.setSizeConstraint(layout.SizeConstraint.SetNoConstraint)
        self.setLayout(layout)
        self._arrange()

    def sizeHint(self) -> QSize:
        return QSize(theme.px(theme.COLUMN), theme.px(HEIGHT))

    def minimumSizeHint(self) -> QSize:
        return QSize(0, theme.px(HEIGHT))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() is QEvent.Type.StyleChange and self.layout():
            self._arrange()
        super().changeEvent(event)

    def _arrange(self) -> None:
        self.setFixedHeight(theme.px(HEIGHT))
        needed = sum(button.sizeHint().width() for button in (self._copy, *self._buttons))
        fits = self.width() - MARGINS[0] - MARGINS[2] - needed >= theme.px(NARROWEST_TITLE)
        for button in self._buttons:
            button.setVisible(fits)
        self._more.setVisible(not fits)

    def _show_menu(self) -> None:
        menu = popup_menu(self)
        for label, action in self._saves.items():
            add_item(menu, label, action)
        drop_menu(menu, self._more)

    def _save_picture(self) -> None:
        image = picture.chart_image(self.chart, theme.colours())
        self._save(_("Save as picture"), "png", lambda: picture.as_png(image))

    def _save_spreadsheet(self) -> None:
        chart = self.chart
        self._save(_("Save as spreadsheet"), "xlsx", lambda: table.as_workbook(chart))

    def _save(self, title: str, ending: str, content: Callable[[], bytes]) -> None:
        # The card may have scrolled away, and be gone, by the time a name is chosen.
        start = self._start

        def write(path: Path) -> None:
            start(asyncio.to_thread(lambda: write_atomically(path, content())))

        dialogs.choose_destination(self, title, f"{words.title_of(self.chart)}.{ending}", write)


class Plot(QWidget):
    """The pointer and the arrow keys give each label's exact values."""

    def __init__(self, chart: Chart) -> None:
        super().__init__()
        self._chart, self._index = chart, -1
        self._image = QImage()
        self._drawn_for: tuple[object, ...] = ()
        self._places: dict[int, QRectF] = {}
        self.setAccessibleName(words.name_of(chart))
        self.setAccessibleDescription(words.description(chart))
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def paintEvent(self, event: QPaintEvent) -> None:
        look = theme.colours(), self.size(), self.devicePixelRatioF(), theme.px(picture.TEXT_SIZE)
        if look != self._drawn_for:
            self._image, self._places = picture.plot_image(self._chart, *look)
            self._drawn_for = look
        with QPainter(self) as painter:
            painter.drawImage(0, 0, self._image)
            if self.hasFocus():
                painter.setPen(theme.colours().accent)
                place = self._places.get(self._index, QRectF(self.rect()))
                painter.drawRect(place.adjusted(0, 0, -1, -1))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        steps: dict[int, int] = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}
        if event.key() not in steps:
            super().keyPressEvent(event)
            return
        self._index = max(0, min(len(self._chart.labels) - 1, self._index + steps[event.key()]))
        text = words.entry(self._chart, self._index)
        announce(self, text)
        place = self._places.get(self._index, QRectF(self.rect()))
        QToolTip.showText(self.mapToGlobal(place.center().toPoint()), plain_tip(text), self)
        self.update()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            under = (index for index, box in self._places.items() if box.contains(event.pos()))
            index = next(under, None)
            tip = "" if index is None else plain_tip(words.entry(self._chart, index))
            QToolTip.showText(event.globalPos(), tip, self)
            return True
        return super().event(event)
