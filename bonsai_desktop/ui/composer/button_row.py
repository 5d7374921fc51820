"""The composer's buttons."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QBoxLayout, QFrame, QWidget

from bonsai_desktop.ui.common.widgets import column, row


class ButtonRow(QFrame):
    """The switches follow the first button, or go above it when they would squeeze the rest."""

    def __init__(
        self, first: QWidget, switches: Sequence[QWidget], last: Sequence[QWidget]
    ) -> None:
        super().__init__()
        self._switches, self._others = switches, (first, *last)
        self._above = row(None)
        self._line = self._holder = row(first, *switches, None, *last)
        self.setLayout(column(self._above, self._line))
        # Or the width side by side would be the least that it can have.
        self.setMinimumWidth(1)

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.LayoutRequest):
            self._arrange()
        return super().event(event)

    def _arrange(self) -> None:
        holder = self._line if self._fit(*self._switches, *self._others) else self._above
        if holder is not self._holder:
            for at, switch in enumerate(self._switches, int(holder is self._line)):
                self._holder.removeWidget(switch)
                holder.insertWidget(at, switch)
            self._holder = holder
        across, down = QBoxLayout.Direction.LeftToRight, QBoxLayout.Direction.TopToBottom
        self._above.setDirection(across if self._fit(*self._switches) else down)

    def _fit(self, *parts: QWidget) -> bool:
        widths = [part.minimumSizeHint().width() for part in parts if not part.isHidden()]
        return sum(widths) + self._line.spacing() * (len(widths) - 1) <= self.width()
